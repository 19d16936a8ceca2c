import { cpSync, existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { numbered, project } from "../support/project.js";
import { BIN, hashes } from "../support/sandbox.js";

const write = (box, name, input, ...args) => box.ok(["--write-file", name, ...args], { input });
const user = (content) => ({ role: "user", content });

test("undo goes back a write at a time, redo forwards again, and a new write ends the redoing", async () => {
  const box = await project({ a: "0" });
  for (const content of ["1", "2", "3"]) write(box, "a", content);
  const contentAfter = (flag) => {
    box.ok([flag]);
    return box.read("a");
  };
  expect(["--undo", "--undo", "--undo"].map(contentAfter)).toEqual(["2", "1", "0"]);
  expect(["--redo", "--redo"].map(contentAfter)).toEqual(["1", "2"]);
  expect(contentAfter("--undo")).toBe("1");
  write(box, "a", "4");
  expect(box.run(["--redo"])).toMatchObject({ status: 0, stderr: "Nothing to redo.\n" });
  const writes = box.json(["--checkpoint", "list"]).checkpoints.filter(({ action }) => action === "write");
  expect(writes.map(({ id, undone }) => [id, undone])).toEqual([
    [10, false],
    [3, true],
    [2, true],
    [1, false],
  ]);
  expect(writes[0]).toMatchObject({
    sessionId: null,
    tool: "write-file",
    files: [{ path: "a", change: "modified", added: 1, removed: 1 }],
  });
});

test("undo takes back the agent's line and keeps the person's", async () => {
  const box = await project({ a: numbered(60) });
  write(box, "a", numbered(60).replace("line 1\n", "agent\n"));
  box.edit("a", "line 50\n", "person\n");
  expect(box.ok(["--undo"])).toContain("keeping later edits");
  expect(box.read("a")).toBe(numbered(60).replace("line 50\n", "person\n"));
});

test("a conflict shows its hunks and changes no file; --force overwrites, and --redo brings the edit back", async () => {
  const box = await project({ a: numbered(9), b: "old" });
  await box.shell("sed -i 's/line 5/agent/' a; echo new > b");
  box.edit("a", "agent", "person");
  const edited = box.tree();
  for (const dry of [[], ["--dry-run"]]) {
    const refused = box.run(["--undo", ...dry]);
    expect(refused).toMatchObject({
      status: 3,
      stdout: expect.stringMatching(/at line 5\n.*\n +person\n.*\n +agent\n.*\n +line 5\n/),
    });
  }
  expect(JSON.parse(box.run(["--undo", "--json"]).stdout).conflicts).toMatchObject([
    { path: "a", hunks: [{ line: 5, now: "person\n" }] },
  ]);
  await expect(box.workspace.undo()).rejects.toMatchObject({
    code: "conflict",
    details: { outcome: "conflict" },
  });
  expect(box.tree()).toEqual(edited);
  box.ok(["--undo", "--force"]);
  expect([box.read("a"), box.read("b")]).toEqual([numbered(9), "old"]);
  box.ok(["--redo"]);
  expect(box.tree()).toEqual(edited);
});

test.each([
  ["a created file was edited", "echo agent > new", "echo mine >> new"],
  ["a deleted file was made again", "rm a", "echo mine > a"],
  ["an edited file was deleted", "echo agent >> a", "rm a"],
  ["a binary file was edited", "printf '\\0\\n1\\n2\\n3\\n' > a", "echo mine >> a"],
  ["a file became a folder that holds the person's", "rm a; mkdir a; touch a/agent", "echo mine > a/mine"],
])("it is a conflict when %s, and forcing it loses nothing", async (_, agent, person) => {
  const box = await project({ a: "\0\n1\n2\n3\n4\n" });
  const before = box.tree();
  await box.shell(agent);
  box.sh(person);
  const edited = box.tree();
  await expect(box.workspace.undo()).rejects.toMatchObject({ code: "conflict" });
  expect(box.tree()).toEqual(edited);
  await box.workspace.undo({ force: true });
  expect(box.tree()).toEqual(before);
  await box.workspace.redo();
  expect(box.tree()).toEqual(edited);
});

test("a redo names the checkpoints that it puts back", async () => {
  const box = await project({ a: "0\n" });
  for (const content of ["1\n", "2\n"]) write(box, "a", content);
  box.ok(["--checkpoint", "restore", "1"]);
  expect(box.ok(["--redo", "--dry-run"])).toMatch(/^This would put back checkpoints 1, 2\.\n/);
  box.write("a", "mine\n");
  expect(box.run(["--redo"]).stderr).toContain("putting back checkpoints 1, 2 would erase later edits");
  box.write("a", "2\n");
  expect(box.run(["--redo"]).stderr).toMatch(/^Putting back checkpoints 1, 2 would change no file here/);
  box.write("a", "0\n");
  expect(box.ok(["--redo"])).toBe("Put back checkpoints 1, 2.\n  changed   a\n");
});

test("a dry run shows the patch, and changes neither the project nor the store", async () => {
  const box = await project({ a: "old\n" });
  write(box, "a", "new\n");
  const before = [box.tree(), hashes(box.home)];
  expect(box.ok(["--undo", "--dry-run"])).toMatch(/This would take back checkpoint 1.*-new\n\+old\n/s);
  expect([box.tree(), hashes(box.home)]).toEqual(before);
});

test("one session's undo leaves another's work, in the same file too", async () => {
  const box = await project({ a: numbered(60) });
  const [one, two] = [await box.store.session("one"), await box.store.session("two")];
  await one.workspace.writeFile("a", box.read("a").replace("line 1\n", "one\n"));
  await two.workspace.writeFile("a", box.read("a").replace("line 50\n", "two\n"));
  await one.workspace.undo();
  expect(box.read("a")).toBe(numbered(60).replace("line 50\n", "two\n"));
  expect((await one.workspace.undo()).outcome).toBe("nothing");
  await two.workspace.writeFile("b", "more");
  box.ok(["--redo", "--session", "one"]);
  expect(box.read("a")).toMatch(/^one\n.*two\n/s);

  expect(box.run(["--checkpoint", "restore", "1"])).toMatchObject({
    status: 3,
    stderr: expect.stringContaining("--all-sessions"),
  });
  box.ok(["--checkpoint", "restore", "1", "--session", "two"]);
  expect(box.tree()).toEqual({ a: expect.stringContaining(numbered(60).replace("line 1\n", "one\n")) });
  await Promise.all([one.close(), two.close()]);
  box.ok(["--delete-session", "one", "--yes"]);
  box.ok(["--undo", "--session", one.id]);
  expect(box.read("a")).toBe(numbered(60));
});

test("one session's redo does not bring back another's work", async () => {
  const box = await project();
  const [one, two] = [await box.store.session("one"), await box.store.session("two")];
  await one.workspace.writeFile("a", "one");
  await two.workspace.writeFile("b", "two");
  await box.workspace.restore(1, { allSessions: true });
  expect([(await one.workspace.redo()).outcome, box.tree()]).toEqual(["nothing", {}]);
  await box.workspace.redo();
  expect(Object.keys(box.tree())).toEqual(["a", "b"]);
});

test("a turn takes in its subagents' writes, and no other turn's", async () => {
  const box = await project();
  box.append("main", [user("first request")]);
  write(box, "first", "1", "--session", "main");
  box.append("main", [user("second request")]);
  write(box, "second", "2", "--session", "main");
  box.append("sub", [user("a brief")], "--parent", "main");
  write(box, "third", "3", "--session", "sub");
  write(box, "second", "22", "--session", "main");
  expect(box.ok(["--checkpoint", "list"])).toMatch(
    /^3 .* sub +second request +write-file +\+third +\+1 +-0$/m,
  );
  expect(box.ok(["--undo", "--turn"])).toContain('checkpoints 2, 3, 4 ("second request")');
  expect(Object.keys(box.tree())).toEqual(["first"]);
  box.ok(["--redo"]);
  expect([box.read("second"), box.read("third")]).toEqual(["22", "3"]);
});

test("revert takes back one checkpoint, restore all from it on, and numbers never shift", async () => {
  const box = await project();
  for (const name of "abcd") write(box, name, name);
  box.ok(["--checkpoint", "revert", "2"]);
  expect(Object.keys(box.tree())).toEqual([..."acd"]);
  expect(box.run(["--checkpoint", "revert", "2"]).stderr).toContain("already");
  box.ok(["--checkpoint", "restore", "3"]);
  expect(Object.keys(box.tree())).toEqual(["a"]);
  box.ok(["--checkpoint", "revert", "5"]);
  expect(Object.keys(box.tree())).toEqual([..."ab"]);
  expect([
    box.run(["--checkpoint", "diff", "99"]).status,
    box.run(["--checkpoint", "diff", "x"]).status,
  ]).toEqual([1, 2]);
});

test("a missing snapshot stops the undo before any file is touched", async () => {
  const box = await project({ a: "old a", z: "old z" });
  await box.shell("echo new > a; echo new > z");
  const [after, blob] = [box.tree(), (await import("node:crypto")).hash("sha256", "old z")];
  rmSync(join(box.home, "blobs", blob.slice(0, 2), blob));
  expect(box.run(["--undo", "--force"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("is missing"),
  });
  expect(box.tree()).toEqual(after);
});

test("an undo that fills the disk is rolled back", async () => {
  const box = await project({ a: "small", z: "x".repeat(400_000) });
  await box.shell("echo new > a; echo new > z");
  const after = box.tree();
  const full = box.exec("bash", ["-c", 'ulimit -f 100; exec "$@"', "-", process.execPath, BIN, "--undo"]);
  expect(full).toMatchObject({ status: 1, stderr: expect.stringContaining("No room to write") });
  expect(box.tree()).toEqual(after);
  box.ok(["--undo"]);
  expect(box.read("a")).toBe("small");
});

test("a write is refused outside the workspace, through a link that leaves it, and inside .git", async () => {
  const box = await project({ ".git/config": "mine", folder: "a file" });
  box.sh("ln -s ../outside escape; ln -s .. up; mkdir dir");
  for (const path of [
    "../outside",
    "escape",
    "up/outside",
    ".git/config",
    ".turnlog/workspace",
    "dir",
    "folder/x",
  ]) {
    expect(box.run(["--write-file", path], { input: "x" }), path).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("was not written"),
    });
  }
  expect([existsSync(join(box.root, "outside")), box.read(".git/config"), await box.checkpoints()]).toEqual([
    false,
    "mine",
    [],
  ]);
});

test("checkpoints outlive everything in the project being removed", async () => {
  const box = await project({ "src/a": "a", b: "b" });
  const before = box.tree();
  await box.shell("rm -rf src b .turnlog");
  box.ok(["--undo"]);
  expect(box.tree()).toEqual(before);
});

test("a project that moves keeps its sessions and checkpoints; a copy and a worktree get their own", async () => {
  const box = await project();
  const [first, second, moved, copy, worktree] = ["日本語", "中文字", "moved", "copy", "worktree"].map(
    (name) => join(box.root, name),
  );
  const known = (cwd) => [
    box.json(["--list-sessions"], { cwd }).sessions.map(({ name }) => name),
    box.json(["--checkpoint", "list"], { cwd }).total,
  ];
  for (const [index, cwd] of [first, second].entries()) {
    mkdirSync(cwd);
    box.ok(["--session", `s${index}`], { cwd });
    box.ok(["--write-file", "a"], { cwd, input: "a" });
  }
  renameSync(first, moved);
  cpSync(second, copy, { recursive: true });
  box.sh(
    `cd ${second}; git init -q -b main; git add .; git -c user.name=t -c user.email=t@example.com commit -qm a; git worktree add -q ${worktree}`,
  );
  expect([moved, second, copy, worktree].map(known)).toEqual([
    [["s0"], 1],
    [["s1"], 1],
    [[], 0],
    [[], 0],
  ]);
  expect(box.json(["--inspect-session", "s0"]).workdir).toBe(moved);
  expect(box.exec("git", ["status", "--porcelain"], { cwd: second }).stdout).toBe("");

  mkdirSync(first);
  box.ok(["--session", "newcomer"], { cwd: first });
  box.ok(["--write-file", "b"], { cwd: copy, input: "b" });
  expect([first, copy, second].map(known)).toEqual([
    [["newcomer"], 0],
    [[], 1],
    [["s1"], 1],
  ]);
  box.ok(["--undo"], { cwd: moved });
  expect(existsSync(join(moved, "a"))).toBe(false);
});

test("--relink joins a project to its past where no marker can", async () => {
  const box = await project();
  const [old, fresh] = ["old", "fresh"].map((name) => join(box.root, name));
  mkdirSync(old);
  box.ok(["--session", "work"], { cwd: old });
  box.ok(["--write-file", "a"], { cwd: old, input: "agent" });
  rmSync(old, { recursive: true });
  mkdirSync(fresh);
  writeFileSync(join(fresh, "a"), "agent");
  box.ok(["--session", "since"], { cwd: fresh });
  expect(box.json(["--relink", old, fresh])).toMatchObject({ sessions: 1, checkpoints: true });
  expect(box.json(["--list-sessions"], { cwd: fresh }).total).toBe(2);
  box.ok(["--undo"], { cwd: fresh });
  expect(existsSync(join(fresh, "a"))).toBe(false);

  expect([
    box.run(["--relink", "/never/was", fresh]).status,
    box.run(["--relink", fresh, "/not/there"]).status,
    box.run(["--relink", fresh]).status,
  ]).toEqual([1, 1, 2]);
});
