import { existsSync, statSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { SCAN_LIMITS } from "../../src/model/limits.ts";
import { numbered, project } from "../support/project.js";
import { hashes, until } from "../support/sandbox.js";

const pathsOf = ({ files }) => files.map(({ path }) => path);

/** A tool that has begun, and ends when told. */
async function begin(workspace, options) {
  let end;
  const ended = workspace.capture(() => new Promise((resolve) => (end = resolve)), options);
  await until(() => end);
  return () => end() ?? ended;
}

test("records what a command changed, even if it throws, and nothing for one that changed nothing", async () => {
  const box = await project({ a: "a", b: "b" });
  expect(await box.workspace.capture(() => 7)).toBe(7);
  box.write("b", "the person's own");
  const failing = () => {
    box.write("a", "half done");
    throw new Error("the tool failed");
  };
  await expect(box.workspace.capture(failing)).rejects.toThrow("the tool failed");
  expect(await box.checkpoints()).toMatchObject([
    { id: 1, observed: true, unconfirmed: false, files: [{ path: "a" }] },
  ]);
  expect(box.ok(["--checkpoint", "list"])).toContain("observed");
});

test("catches an edit that keeps the size and the time, made within a tick of the scan", async () => {
  const box = await project({ a: "000" });
  for (let round = 1; round <= 50; round++) {
    box.write("a", "old");
    const { atime, mtime } = statSync(box.path("a"));
    await box.workspace.capture(() => utimesSync(box.write("a", String(round).padStart(3)), atime, mtime));
  }
  expect((await box.workspace.checkpoints()).total).toBe(50);
});

test("covers nested repositories and small ignored files, shows what it skipped, and never touches .git", async () => {
  const box = await project({
    ".gitignore": ".env\ndist/\n*.log\n",
    ".env": "KEY=1",
    "dist/out": "built",
    "nested/file": "x",
    "node_modules/m/index.js": "m",
  });
  box.sh(
    "git init -q -b main; git -C nested init -q -b main; truncate -s 2G asset.bin; truncate -s 2M big.log; mkfifo pipe",
  );
  const repositories = () => [hashes(box.path(".git")), hashes(box.path("nested/.git"))];
  const before = repositories();
  await box.shell(
    "echo 2 > .env; echo y > nested/file; echo again > dist/out; echo x >> asset.bin; rm big.log; rm -r node_modules",
  );
  const [checkpoint] = await box.checkpoints();
  expect(pathsOf(checkpoint)).toEqual([".env", "nested/file"]);
  expect(checkpoint.skipped).toEqual([
    { path: "asset.bin", reason: "it is over 32 MiB" },
    { path: "big.log", reason: "it is ignored, and over 1 MiB" },
    { path: "node_modules", reason: "it is an ignored folder" },
  ]);
  expect(box.run(["--undo"])).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("asset.bin cannot be taken back"),
  });
  expect([box.read(".env"), box.read("nested/file"), existsSync(box.path("asset.bin"))]).toEqual([
    "KEY=1",
    "x",
    true,
  ]);
  expect(repositories()).toEqual(before);
  expect(Object.keys(hashes(join(box.home, "blobs"))).length).toBeLessThan(10);
});

test("what was not captured is never taken for absent", async () => {
  const box = await project({
    ".gitignore": "data/\n",
    "data/precious": "only copy",
    "src/code": "code",
    big: "",
  });
  truncateSync(box.path("big"), 40 * 2 ** 20);
  await box.shell("echo src/ > .gitignore");
  expect(await box.checkpoints()).toMatchObject([{ files: [{ path: ".gitignore" }], skipped: [] }]);
  await box.workspace.undo();
  await box.shell("echo small > big");
  expect(box.run(["--undo", "--force"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("big cannot be taken back"),
  });
  expect(["data/precious", "src/code", "big"].map((path) => box.read(path))).toEqual([
    "only copy",
    "code",
    "small\n",
  ]);
});

test("does not scan a home folder or a tree over the limit, says so, and still runs the command", async () => {
  const box = await project({ a: "1", b: "2", c: "3" });
  const limit = SCAN_LIMITS.files;
  onTestFinished(() => Object.assign(SCAN_LIMITS, { files: limit }) && undefined);
  SCAN_LIMITS.files = 2;
  writeFileSync(join(box.userHome, "private"), "never read");
  for (const [folder, reason] of [
    [box.userHome, "home or root folder"],
    [box.root, "home or root folder"],
    [box.cwd, "over 2 files"],
  ]) {
    const workspace = box.store.workspace(folder);
    expect(await workspace.capture(() => "ran")).toBe("ran");
    expect(box.warnings.pop().message).toContain(reason);
    expect(await workspace.checkpoints()).toMatchObject({
      total: 0,
      uncaptured: [{ commands: 1, reason: expect.stringContaining(reason) }],
    });
    box.sh(`rm -r ${folder}/.turnlog`);
  }
  expect(existsSync(join(box.home, "blobs"))).toBe(false);
});

test("stores equal files once, and past its quota of bytes says which files it left out", async () => {
  const box = await project({ a: "same", b: "same", c: "same" });
  const { totalBytes } = SCAN_LIMITS;
  onTestFinished(() => Object.assign(SCAN_LIMITS, { totalBytes }) && undefined);
  SCAN_LIMITS.totalBytes = 8;
  await box.shell("for name in a b c; do echo new > $name; done");
  const [{ files, skipped }] = await box.checkpoints();
  expect([files.length, skipped]).toMatchObject([
    2,
    [{ reason: expect.stringContaining("workspace is over") }],
  ]);
  expect(Object.keys(hashes(join(box.home, "blobs")))).toHaveLength(2);
  await box.workspace.undo();
  expect([...files, ...skipped].map(({ path }) => box.read(path))).toEqual(["same", "same", "new\n"]);
});

test("another session's write during a command stays that session's", async () => {
  const box = await project({ a: numbered(30) });
  const [one, two] = [await box.store.session("one"), await box.store.session("two")];
  const endCommand = await begin(one.workspace);
  box.edit("a", "line 1\n", "one, early\n");
  await two.workspace.writeFile("a", box.read("a").replace("line 15\n", "two\n"));
  const endEdit = await begin(two.workspace, { files: ["b"] });
  box.write("b", "two's");
  box.edit("a", "line 30\n", "one, late\n");
  await endCommand();
  await endEdit();
  await one.workspace.undo();
  expect([box.read("a"), box.read("b")]).toEqual([numbered(30).replace("line 15\n", "two\n"), "two's"]);
  await two.workspace.undo({ turn: true });
  expect(box.tree()).toEqual({ a: expect.stringContaining(numbered(30)) });
});

test("an edit that puts back what a running command changed does not hide the command's change", async () => {
  const box = await project({ a: "mine" });
  const session = await box.store.session("work");
  const endCommand = await begin(session.workspace);
  box.write("a", "the command's");
  await session.workspace.capture(() => box.write("a", "mine"), { files: ["a"] });
  await endCommand();
  await session.workspace.undo({ turn: true });
  expect([(await box.checkpoints()).length, box.read("a")]).toEqual([3, "mine"]);
});

test("a command is not blamed for a write that another tool made in two steps around its start", async () => {
  const box = await project({ a: "0" });
  const endEdit = await begin(box.workspace, { files: ["a"], tool: "edit" });
  box.write("a", "1");
  const endCommand = await begin(box.workspace, { tool: "shell" });
  box.write("a", "2");
  await endEdit();
  await endCommand();
  expect(await box.checkpoints()).toMatchObject([{ tool: "edit" }]);
  await box.workspace.undo();
  expect(box.read("a")).toBe("0");
});

test("commands that overlap record each change once", async () => {
  const box = await project();
  const endFirst = await begin(box.workspace, { tool: "first" });
  box.write("early", "1");
  await box.workspace.capture(() => box.write("middle", "2"), { tool: "second" });
  box.write("late", "3");
  await endFirst();
  expect((await box.checkpoints()).map((each) => [each.tool, pathsOf(each)])).toEqual([
    ["first", ["early", "late"]],
    ["second", ["middle"]],
  ]);
});

test.each([
  ["a command", "{}"],
  ["a named write", '{ files: ["a"] }'],
])("%s whose process was killed is unconfirmed: undo shows it, and needs --force", async (_, options) => {
  const box = await project({ a: "old\n", earlier: "" });
  await box.workspace.writeFile("earlier", "confirmed");
  await box.program(`
    import { writeFileSync } from "node:fs";
    await (await openStore()).workspace().capture(() => {
      writeFileSync("a", "new\\n");
      process.kill(process.pid, "SIGKILL");
    }, ${options});`).ended;
  expect((await box.checkpoints())[0]).toMatchObject({
    id: 2,
    unconfirmed: true,
    pending: true,
    files: [{ path: "a" }],
  });
  expect(box.run(["--undo"])).toMatchObject({ status: 3, stdout: expect.stringContaining("-new\n+old\n") });
  box.ok(["--undo", "--keep-unconfirmed"]);
  expect([box.read("a"), box.read("earlier")]).toEqual(["new\n", ""]);
  box.ok(["--undo", "--force"]);
  expect(box.read("a")).toBe("old\n");
});

test("a write that never reported back is taken back in its true place among later ones", async () => {
  const box = await project();
  const session = await box.store.session("work");
  await begin(session.workspace, { files: ["a"] });
  box.write("a", "created\n");
  await session.workspace.capture(() => box.write("a", "edited\n"), { files: ["a"] });
  expect((await session.workspace.undo({ turn: true, force: true })).conflicts).toEqual([]);
  expect(box.tree()).toEqual({});
});

test("an edit that failed does not claim what a command then did to its file", async () => {
  const box = await project({ a: "old" });
  const session = await box.store.session("work");
  await begin(session.workspace, { files: ["a"] });
  await box.shell("echo new > a", session.workspace);
  expect(await box.checkpoints()).toMatchObject([{ tool: "shell", unconfirmed: false }]);
});

test("a command that outlasts an undo still gets a checkpoint of what it does afterwards", async () => {
  const box = await project();
  await box.workspace.writeFile("a", "a");
  const end = await begin(box.workspace);
  await box.workspace.undo();
  box.write("b", "b");
  await end();
  expect((await box.checkpoints())[0]).toMatchObject({
    unconfirmed: false,
    files: [{ path: "b", change: "created" }],
  });
});

test.each([
  ["an ignored folder is renamed", "mv data dataset", "dataset/only"],
  ["a file leaves an ignored folder", "mv data/only here", "here"],
  ["a file comes from outside", "mv ../outside here", "here"],
  ["a large ignored file is compressed", "gzip big.db", "big.db.gz"],
  // APFS refuses such a name.
  ...(process.platform === "darwin" ? [] : [["a name that is not UTF-8 is mended", "mv caf* cafe", "cafe"]]),
])("when %s, undo leaves the only copy, and takes back the rest", async (_, script, kept) => {
  const box = await project({
    ".gitignore": "data/\n*.db\n",
    "data/only": "precious",
    "../outside": "downloaded",
    a: "old",
  });
  if (process.platform !== "darwin") box.sh("echo latin > $(printf 'caf\\351')");
  box.sh("truncate -s 2M big.db; sleep 0.05");
  await box.shell(`${script}; echo new > a`);
  expect(box.run(["--undo"])).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(`${kept} was left as it is: .*only copy`),
  });
  expect([existsSync(box.path(kept)), box.read("a")]).toEqual([true, "old"]);
  box.sh("rm -f caf*");
});

test.each([
  ["changes a folder and has it ignored", "echo out/ > .gitignore; rm out/a", {}],
  ["removes a folder that it named", "rm -r out", { files: ["out"] }],
])("a command that %s is taken back whole", async (_, script, options) => {
  const box = await project({ "out/a": "mine" });
  const before = box.tree();
  await box.workspace.capture(() => box.sh(script), options);
  await box.workspace.undo();
  expect(box.tree()).toEqual(before);
});

test.each([
  ["moved a repository", "mv lib vendor", "true"],
  ["made a file outgrow the scan", "truncate -s 33M lib/code", "true"],
  ["removed one empty file and made another, since written in", "rm empty; touch notes", "echo mine > notes"],
  ["edited a file that is now a pipe", "echo new > lib/code", "rm lib/code; mkfifo lib/code"],
])("undoing a command that %s is refused, and it still stands", async (_, agent, person) => {
  const box = await project({ "lib/.git/HEAD": "ref", "lib/code": "code", empty: "" });
  await box.shell(agent);
  box.sh(person);
  await expect(box.workspace.undo()).rejects.toMatchObject({ code: "conflict" });
  expect(await box.checkpoints()).toMatchObject([{ undone: false }]);
});

test("writes take effect in the order made, with the bytes that they were given", async () => {
  const box = await project();
  const bytes = Buffer.alloc(1);
  await Promise.all(
    [..."01234567"]
      .map((digit) => box.workspace.writeFile("a", bytes.fill(digit)))
      .concat(box.workspace.undo()),
  );
  expect(box.read("a")).toBe("6");
});
