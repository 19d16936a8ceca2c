/** Whatever a hook meets, it exits 0 and prints nothing. `hook` checks both on every call. */
import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { MAX_RECORD_BYTES } from "../../../src/model/limits.ts";
import { jsonl, sandbox, until } from "../../support/sandbox.js";
import { claudeCode } from "../../support/transcripts.js";
import { agentSession, checkpointsOf, hook, logged, pathsOf, projectFiles } from "./scene.js";

const call = (box, fields) =>
  agentSession(box).payload("PreToolUse", {
    tool_name: "Write",
    tool_input: { file_path: "a" },
    tool_use_id: "1",
    ...fields,
  });

test.each([
  ["nothing", () => ""],
  ["text", () => "private words"],
  ["half a payload", () => '{"prompt": "private words'],
  ["random bytes", () => randomBytes(100_000)],
  ["null", () => "null"],
  ["deep nesting", () => "[".repeat(1e6)],
  ["no session", (box) => call(box, { session_id: 7 })],
  ["no folder", (box) => call(box, { cwd: undefined })],
  ["no tool", (box) => call(box, { tool_name: null })],
  ["a NUL in a path", (box) => call(box, { tool_input: { file_path: "a\0b" } })],
])("a payload of %s is logged as bad input, without its text", (_, payload) => {
  const box = sandbox();
  hook(box, "claude-code", payload(box));
  expect(logged(box)).toMatchObject([{ level: "error", code: "bad_input", agent: "claude-code" }]);
  expect(JSON.stringify(logged(box))).not.toContain("private");
});

test("a payload that is too large is read to its end and logged", () => {
  const box = sandbox();
  hook(box, "codex", Buffer.alloc(MAX_RECORD_BYTES + 200_000, " "));
  expect(logged(box)).toMatchObject([{ code: "too_large" }]);
});

test("a payload of many megabytes, with a byte order mark, is like any other", () => {
  const box = sandbox();
  hook(
    box,
    "claude-code",
    `\ufeff${JSON.stringify(call(box, { tool_input: { file_path: "a", content: "é".repeat(1e7) } }))}\r\n`,
  );
  box.write("a", "a");
  expect(pathsOf(box)).toEqual([["a"]]);
});

test.each([[["--hook"]], [["--hook", "emacs"]], [["--hook="]]])("%j is logged as wrong usage", (args) => {
  const box = sandbox();
  hook(box, "", call(box), { args });
  expect(logged(box)).toMatchObject([{ code: "bad_usage" }]);
});

test.each([
  [["--hook=claude-code"]],
  [["--no-such-flag", "--hook", "claude-code", "extra"]],
  [["--hook", "claude-code", "--json", "--print-logs", "--log-level", "loud", "--undo"]],
])("%j still makes the checkpoint", (args) => {
  const box = sandbox();
  hook(box, "", call(box), { args });
  box.write("a", "a");
  expect(pathsOf(box)).toEqual([["a"]]);
});

test("--hook is an ordinary word as a value or after --, and has its help", () => {
  const box = sandbox();
  expect(box.json(["--list-sessions", "--profile", "--hook"]).total).toBe(0);
  expect(JSON.parse(box.ok(["--search-sessions", "--json", "--literal", "--", "--hook"])).hits).toEqual([]);
  expect(box.ok(["--hook", "--help"])).toContain("payload on stdin");
});

test("a store that cannot be written stops nothing", () => {
  const box = sandbox();
  writeFileSync(box.home, "a file where the folder should be");
  const agent = agentSession(box);
  agent.prompt("Hello");
  agent.write("a", "a");
  agent.shell("touch b");
  agent.stop({ transcript_path: box.path("a") });
  expect(readFileSync(box.home, "utf8")).toBe("a file where the folder should be");
});

test("bad settings cost the import, and no checkpoint", () => {
  const box = sandbox();
  box.write(join(box.home, "turnlog.json"), "{ not json");
  const agent = agentSession(box);
  agent.prompt("Hello");
  agent.write("a", "a");
  const session = claudeCode();
  session.prompt("Hello");
  agent.stop({ transcript_path: box.write("../session.jsonl", jsonl(session.lines)) });
  expect(logged(box).map(({ code }) => code)).toEqual(["bad_config", "bad_config"]);
  box.write(join(box.home, "turnlog.json"), "{}");
  expect(checkpointsOf(box)).toMatchObject([{ prompt: "Hello" }]);
});

test.each([
  ["is missing", "not_found", () => "missing.jsonl"],
  ["is something else", "bad_input", (box) => box.write("notes.txt", "notes")],
  ["is a folder", "bad_input", (box) => box.cwd],
])("a transcript that %s is logged", (_, code, path) => {
  const box = sandbox();
  agentSession(box).stop({ transcript_path: path(box) });
  expect(logged(box)).toMatchObject([{ code }]);
});

test("a ledger with a torn end and a damaged baseline go on recording", () => {
  const box = sandbox();
  const agent = agentSession(box);
  agent.shell("touch a");
  const folder = join(box.home, "workspaces", box.read(".turnlog/workspace").trim());
  writeFileSync(
    join(folder, "ledger.msgpack"),
    readFileSync(join(folder, "ledger.msgpack")).subarray(0, 30),
    { flag: "a" },
  );
  writeFileSync(join(folder, "baseline"), "damaged");
  agent.shell("touch b");
  expect(pathsOf(box)).toEqual([["a"], ["b"]]);
  expect(logged(box).map(({ event }) => event)).toContain("damage");
});

test("a hook that is killed during its first scan holds up none after it", async () => {
  const box = sandbox();
  for (let index = 0; index < 500; index++) box.write(`f${index}`, `${index}`);
  const before = projectFiles(box);
  const child = box.start(["--hook", "claude-code"]);
  child.stdin.end(JSON.stringify(call(box, { tool_name: "Bash" })));
  await until(() => box.exec("test", ["-d", join(box.home, "blobs")]).status === 0);
  child.kill("SIGKILL");
  await child.ended;
  agentSession(box).shell("rm f*");
  box.ok(["--undo"]);
  expect(projectFiles(box)).toEqual(before);
});

test("a tool's hooks load no index, and keep nothing of the environment or of a command's secrets", () => {
  const box = sandbox({ GEMINI_API_KEY: "key-from-the-environment" });
  const spy = box.write(
    "../spy.cjs",
    'process.on("exit", () => require("node:fs").appendFileSync(__filename + ".out", Object.keys(require.cache).join("\\n")));',
  );
  const agent = agentSession(
    box,
    "claude-code",
    {},
    { env: { NODE_OPTIONS: `--require ${spy}` }, args: ["--hook", "claude-code", "--log-level", "debug"] },
  );
  agent.shell("touch a # --password words-of-the-command");
  expect(box.read("../spy.cjs.out")).toContain("fs-native-extensions");
  expect(box.read("../spy.cjs.out")).not.toContain("sqlite");
  expect(box.exec("grep", ["-rlE", "key-from-the-environment|words-of-the-command", box.home]).status).toBe(
    1,
  );
});
