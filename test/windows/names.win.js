import assert from "node:assert/strict";
import {
  chmodSync,
  closeSync,
  existsSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { test } from "node:test";
import { jsonl, sandbox } from "./sandbox.js";

/** Runs `work` between the hooks of one of Claude Code's tools. */
function asTool(box, name, input, work, cwd = box.cwd) {
  const hook = (event) => {
    const payload = {
      session_id: "s1",
      cwd,
      hook_event_name: event,
      tool_name: name,
      tool_use_id: "t1",
      tool_input: input,
    };
    box.ok(["--hook", "claude-code"], { input: JSON.stringify(payload) });
  };
  hook("PreToolUse");
  work();
  hook("PostToolUse");
}
const asCommand = (box, work) => asTool(box, "Bash", { command: "make" }, work);
const withLowerDrive = (path) => path[0].toLowerCase() + path.slice(1);
const listing = (box) =>
  readdirSync(box.cwd, { recursive: true })
    .filter((path) => !path.startsWith("."))
    .sort();

test("renames that change only case, a save by rename and a long path are undone", (t) => {
  const box = sandbox(t);
  const long = `${`${"long".repeat(20)}/`.repeat(4)}file.txt`;
  for (const name of ["Components/a.ts", "button.tsx", "saved.txt", long]) box.write(name, `${name}\n`);
  const before = listing(box);
  asCommand(box, () => {
    renameSync(box.path("Components"), box.path("components"));
    renameSync(box.path("button.tsx"), box.path("Button.tsx"));
    renameSync(box.write("saved.tmp", "new\n"), box.path("saved.txt"));
    chmodSync(box.path("saved.txt"), 0o444);
    rmSync(dirname(box.path(long)), { recursive: true });
  });
  const after = listing(box);
  box.ok(["--undo"]);
  assert.deepEqual(listing(box), before);
  assert.deepEqual([box.read("saved.txt"), box.read(long)], ["saved.txt\n", `${long}\n`]);
  box.ok(["--redo"]);
  assert.deepEqual(listing(box), after);
});

test("a tool's path in another case, with a small drive letter, is the same file", (t) => {
  const box = sandbox(t);
  box.write("src/a.ts", "old\r\n");
  const input = { file_path: withLowerDrive(box.path("SRC/A.ts")) };
  asTool(box, "Edit", input, () => box.write("src/a.ts", "old\r\nnew\r\n"), withLowerDrive(box.cwd));
  const { path, lines } = box.json(["--blame", "src\\A.TS"]);
  assert.deepEqual([path, lines.map(({ checkpoint }) => checkpoint)], ["src/a.ts", [null, 1]]);
  box.ok(["--undo", "--path", "Src\\a.ts"]);
  assert.equal(box.read("src/a.ts"), "old\r\n");
});

test("a transcript with a small drive letter is in the project's list, changes and blame", (t) => {
  const box = sandbox(t);
  box.write(".turnlog/.gitignore", "*\n");
  const content = "A note of some length\n";
  const input = { file_path: withLowerDrive(box.write("docs/notes.md", content)), content };
  const messages = [
    { role: "user", content: "Write it" },
    { role: "assistant", content: [{ type: "tool_use", id: "t", name: "Write", input }] },
    {
      role: "user",
      content: [{ type: "tool_result", tool_use_id: "t", content: "File created successfully" }],
    },
  ];
  const entries = messages.map((message, index) => ({
    type: message.role,
    sessionId: "s2",
    uuid: `u${index}`,
    parentUuid: index > 0 ? `u${index - 1}` : null,
    timestamp: "2025-01-01T00:00:00.000Z",
    cwd: withLowerDrive(box.cwd),
    message,
  }));
  box.ok(["--import-session", box.write("../claude.jsonl", jsonl(entries))]);
  const [{ id }] = box.json(["--list-sessions"]).sessions;
  assert.deepEqual(
    box.json(["--changes", id]).files.map(({ path }) => path),
    ["docs/notes.md"],
  );
  assert.equal(box.json(["--blame", "docs/notes.md"]).lines[0].sessionId, id);
});

test("undo leaves a file that a program has open, and takes back the rest", (t) => {
  const box = sandbox(t);
  box.write("app.js", "one\n");
  let log;
  asCommand(box, () => {
    box.write("app.js", "two\n");
    log = openSync(box.path("server.txt"), "a");
    writeFileSync(log, "started\n");
  });
  const { status, stderr } = box.run(["--undo"]);
  closeSync(log);
  assert.deepEqual([status, box.read("app.js"), existsSync(box.path("server.txt"))], [0, "one\n", true]);
  assert.match(stderr, /server\.txt was left as it is: another program has it open/);
});
