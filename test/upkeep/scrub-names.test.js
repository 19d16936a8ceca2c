import { execFileSync } from "node:child_process";
import { linkSync, mkdirSync, readdirSync, readlinkSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { githubToken } from "../redaction/fakes.js";
import { sandbox } from "../support/sandbox.js";
import { filesHolding } from "../support/store-bytes.js";
import { uuid } from "../support/transcripts.js";

const KEY = githubToken("in a name");
const expectGone = (box) => expect(filesHolding(box.home, KEY.slice(4, 24))).toEqual([]);
const namesIn = (box) =>
  readdirSync(box.cwd, { recursive: true })
    .filter((name) => !/^\.(?:turnlog|git)/.test(name))
    .sort();

test("a secret in a file's, a folder's or a link's name goes, stays out, and is never undone as a mask", async () => {
  const box = sandbox();
  const store = await box.open();
  const workspace = store.workspace();
  box.write(`removed.${KEY}.txt`, "removed\n");
  box.write(`edited.${KEY}.txt`, "one\n");
  box.write("plain.txt", "one\n");
  linkSync(box.path(`edited.${KEY}.txt`), box.path("second-name.txt"));
  await workspace.capture(() => {
    rmSync(box.path(`removed.${KEY}.txt`));
    box.write(`edited.${KEY}.txt`, "two\n");
    box.write(`${KEY}/inner.txt`, "new\n");
    symlinkSync(`/vault/${KEY}`, box.path("link"));
    box.write("plain.txt", "two\n");
  });
  const { secrets, skipped } = await store.scrubSecrets();
  expect(skipped).toEqual([]);
  expect(JSON.stringify(secrets)).not.toContain(KEY.slice(8, 20));
  expect(secrets[0].elsewhere).toContain(box.path("edited.[REDACTED].txt"));
  expectGone(box);
  expect((await store.scanSecrets()).secrets).toEqual([]);

  const names = namesIn(box);
  const undone = await workspace.undo({ force: true });
  expect(undone.skipped.map(({ reason }) => reason)).toContain("its name held a secret that was scrubbed");
  expect(namesIn(box)).toEqual(names);
  expect([box.read("plain.txt"), readlinkSync(box.path("link"))]).toEqual(["one\n", `/vault/${KEY}`]);
  await workspace.redo({ force: true });
  expect(namesIn(box)).toEqual(names);

  await workspace.capture(() => {
    box.write(`later.${KEY}`, "new\n");
    box.write(`${KEY}/inner.txt`, "changed\n");
    symlinkSync(`/other/${KEY}`, box.path("later-link"));
  });
  const edit = { session_id: uuid(1), cwd: box.cwd, tool_name: "Write", tool_use_id: "t" };
  for (const event of ["PreToolUse", "PostToolUse"]) {
    const input = { ...edit, hook_event_name: event, tool_input: { file_path: box.path(`hooked.${KEY}`) } };
    box.ok(["--hook", "claude-code"], { input: JSON.stringify(input) });
    box.write(`hooked.${KEY}`, event);
  }
  expectGone(box);
  expect((await store.doctor()).findings).toEqual([]);
});

test("undo keeps a file that was renamed away from a secret name, since it is the only copy", async () => {
  const box = sandbox();
  const store = await box.open();
  box.write(`${KEY}.txt`, "my notes\n");
  await store.workspace().capture(() => renameSync(box.path(`${KEY}.txt`), box.path("notes.txt")));
  await store.scrubSecrets();
  expectGone(box);
  await store.workspace().undo();
  expect([namesIn(box), box.read("notes.txt")]).toEqual([["notes.txt"], "my notes\n"]);
});

test("a secret in a branch's name goes, and stays out", async () => {
  const box = sandbox();
  const git = (...args) => execFileSync("git", args, { cwd: box.cwd, env: box.env, stdio: "ignore" });
  git("init", "-b", `try/${KEY}`);
  const store = await box.open();
  await store.workspace().capture(() => box.write("a.txt", "one\n"));
  await store.scrubSecrets();
  await store.workspace().capture(() => box.write("a.txt", "two\n"));
  await store.workspace().undo();
  expect(box.read("a.txt")).toBe("one\n");
  expectGone(box);
});

test("a project whose folder is named with a secret keeps its undo and its experiences", async () => {
  const box = sandbox();
  const cwd = join(box.root, `clone.${KEY}`);
  mkdirSync(cwd);
  const store = await box.open({ cwd });
  const file = join(cwd, "a.txt");
  for (const text of ["one", "two"]) await store.workspace().capture(() => box.write(file, text));
  await store.addExperience("Run the tests first");
  expect((await store.scrubSecrets()).skipped).toEqual([]);
  expectGone(box);

  await store.workspace().undo();
  expect(box.read(file)).toBe("one");
  await store.addExperience("Then lint");
  expect(await store.experiences()).toHaveLength(2);
  for (const text of ["three", "four"]) await store.workspace().capture(() => box.write(file, text));
  expectGone(box);

  renameSync(cwd, join(box.root, "renamed"));
  await (await box.open({ cwd: join(box.root, "renamed") })).workspace().undo();
  expect(box.read(join(box.root, "renamed/a.txt"))).toBe("three");
  expectGone(box);
});
