// Input that is large, odd or in the wrong place gets a plain answer, and loses nothing.
import { cpSync, mkdirSync, readdirSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hashes, jsonl, ROOT, sandbox } from "../support/sandbox.js";

const smallHeap = { NODE_OPTIONS: "--max-old-space-size=64" };

function withArtifact() {
  const box = sandbox();
  box.append("work", [
    { role: "assistant", content: [{ type: "tool_call", id: "c", name: "bash", input: {} }] },
    { role: "tool", callId: "c", content: "error: disk a(?!b)\n".repeat(2000) },
  ]);
  return Object.assign(box, { artifact: /artifact=(\w+)/.exec(box.ok(["--session-log", "work"]))[1] });
}

test("gc frees nothing while a file among the sessions cannot be read", () => {
  const box = withArtifact();
  const { transcript } = box.json(["--inspect-session", "work"]);
  renameSync(transcript, `${transcript}.gz`);
  expect(box.run(["--gc", "--yes"])).toMatchObject({
    status: 3,
    stderr: expect.stringContaining(`${transcript}.gz`),
  });
  expect(Object.keys(hashes(join(box.home, "blobs")))).toHaveLength(1);
  expect(box.json(["--gc", "--force", "--yes"]).blobs).toBe(1);
});

test("a pattern that RE2 cannot run is refused, unless the text has it as it stands", () => {
  const box = withArtifact();
  const grep = (pattern) => box.run(["--grep-artifact", box.artifact, "--pattern", pattern]);
  for (const pattern of ["error(?!: timeout)", "(?<=error): disk", "(r)\\1"])
    expect(grep(pattern), pattern).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("RE2 has no lookahead"),
    });
  expect([grep("a(?!b)").stdout, grep("missing(").status]).toEqual([
    expect.stringContaining("error: disk"),
    0,
  ]);
});

test("millions of nested brackets are refused in a small heap, wherever they come in", () => {
  const box = sandbox(smallHeap);
  const deep = `{"role":"user","content":"x","y":${"[".repeat(4e6)}${"]".repeat(4e6)}}`;
  const refusal = { status: 1, stderr: expect.stringContaining("nests deeper") };
  expect(box.run(["--import-session", box.write("deep.json", `[${deep}]`)])).toMatchObject(refusal);
  expect(box.run(["--append", "work"], { input: deep })).toMatchObject(refusal);
  box.append("work", [{ role: "user", content: '\\"['.repeat(1e6) }]);
});

test("a literal search with a hit in every message fits in a small heap", async () => {
  const box = sandbox({ TURNLOG_CONFIG_CONTENT: '{"lid":false}' });
  const session = await (await box.open()).session("long");
  const content = `${"before ".repeat(400)}needle${" after".repeat(400)}`;
  for (let n = 0; n < 20; n++) await session.append(Array(1000).fill({ role: "assistant", content }));
  await session.close();
  expect(box.json(["--search-sessions", "--literal", "needle"], { env: smallHeap }).hits).toHaveLength(
    20_000,
  );
});

test("importing a store's folder takes its sessions, and none of its other logs", () => {
  const box = withArtifact();
  box.ok(["--write-file", "a.txt"], { input: "a" });
  const env = { TURNLOG_HOME: join(box.root, "other") };
  const { sessions, failed } = box.json(["--import-session", box.home], { env });
  expect([sessions.map(({ name }) => name), failed]).toEqual([["work"], []]);
  expect(box.ok(["--read-artifact", box.artifact], { env })).toContain("error: disk");
});

test("a workspace refuses to write once its store is closed", async () => {
  const box = sandbox();
  const store = await box.open();
  const workspace = store.workspace();
  await store.close();
  await expect(workspace.writeFile("a.txt", "a")).rejects.toMatchObject({ code: "closed" });
  expect(readdirSync(box.cwd)).toEqual([]);
});

test("permission.rules takes an object of tools", () => {
  const box = sandbox({
    TURNLOG_CONFIG_CONTENT: '{"continuity":true,"permission":{"rules":{"notes":"deny","nots":"deny"}}}',
  });
  const { stdout, stderr } = box.run(["--debug", "agent", "default", "--json"]);
  expect(JSON.parse(stdout).verdicts).toContainEqual(
    expect.objectContaining({ tool: "notes", state: "denied" }),
  );
  expect(stderr).toContain('"permission.rules.nots" names nothing');
});

/** A copy of the command, whose caches and packages a test may damage. */
function installed(box) {
  for (const name of ["bin", "dist/cli", "package.json"])
    cpSync(join(ROOT, name), join(box.root, name), {
      recursive: true,
      filter: (path) => !path.endsWith("bytecode"),
    });
  mkdirSync(join(box.root, "node_modules"));
  for (const name of ["@photostructure", "fs-native-extensions"])
    symlinkSync(join(ROOT, "node_modules", name), join(box.root, "node_modules", name));
  return (args, options) => box.exec(process.execPath, [join(box.root, "bin/turnlog.js"), ...args], options);
}

test("damaged bytecode is made again, and stops no command", () => {
  const box = withArtifact();
  const run = installed(box);
  const { stdout } = run(["--list-sessions", "--json"]);
  const [name] = readdirSync(join(box.root, "dist/cli/bytecode"));
  const path = join(box.root, "dist/cli/bytecode", name);
  for (const damage of [
    (bytes) => bytes.fill(0, 4096, 8192),
    (bytes) => bytes.subarray(0, 9000),
    () => Buffer.alloc(0),
  ]) {
    const damaged = damage(box.read(path, null));
    writeFileSync(path, damaged);
    expect(run(["--list-sessions", "--json"])).toMatchObject({ status: 0, stdout, stderr: "" });
    expect(box.read(path, null).equals(damaged)).toBe(false);
  }
});

test("a native package that does not load is named, with the way out", () => {
  const box = sandbox();
  const run = installed(box);
  const folder = join(box.root, "dist/node_modules/fs-native-extensions");
  box.write(
    join(folder, `prebuilds/${process.platform}-${process.arch}/fs-native-extensions.node`),
    "for another system",
  );
  box.write(
    join(folder, "index.js"),
    `module.exports = require(${JSON.stringify(join(ROOT, "node_modules/fs-native-extensions"))})`,
  );
  const append = () => run(["--append", "work"], { input: jsonl([{ role: "user", content: "hi" }]) });
  expect(append().status).toBe(0);
  box.write(join(folder, "index.js"), 'throw new Error("GLIBC_2.99 not found")');
  expect(append()).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/does not load .*GLIBC_2\.99.* npm rebuild/),
  });
});
