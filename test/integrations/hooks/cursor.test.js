// Cursor cannot be run here, so its side is played from its documented payloads.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { hooks } from "../../../src/agents/cursor/hooks.ts";
import { BIN, hashes, jsonl, sandbox } from "../../support/sandbox.js";
import { checkpointsOf, hook, logged, pathsOf } from "./scene.js";

const CHAT = "7c1d2e3f-0000-4000-8000-00000000c0de";
const EMAIL = "someone@example.com";
const HOOKS = "../home/.cursor/hooks.json";

/** Plays one chat. `deliver` gives a payload to the hooks. */
function cursorChat(box, deliver, common = {}) {
  const transcript = `../home/.cursor/projects/work/agent-transcripts/${CHAT}/${CHAT}.jsonl`;
  const lines = [];
  let prompts = 0;
  let calls = 0;
  const send = (hook_event_name, fields) =>
    deliver({
      conversation_id: CHAT,
      generation_id: `generation-${prompts}`,
      cursor_version: "3.4.1",
      workspace_roots: [box.cwd],
      user_email: EMAIL,
      transcript_path: lines.length > 0 ? box.path(transcript) : null,
      hook_event_name,
      ...common,
      ...fields,
    });
  const line = (role, text) => ({ role, message: { content: [{ type: "text", text }] } });
  return {
    send,
    async turn(prompt, work) {
      prompts++;
      await send("beforeSubmitPrompt", { prompt });
      await work?.();
      lines.push(line("user", `<user_query>\n${prompt}\n</user_query>`), line("assistant", "Done."));
      box.write(transcript, jsonl(lines));
      await send("stop", { status: "completed" });
    },
    async tool(tool_name, tool_input, work, end = ["postToolUse"]) {
      const call = { tool_name, tool_input, tool_use_id: `call-${++calls}`, cwd: "" };
      await send("preToolUse", call);
      work();
      await send(end[0], { ...call, ...end[1] });
    },
    write(name, content) {
      return this.tool("Write", { file_path: box.path(name), content }, () => box.write(name, content));
    },
    shell(command) {
      return this.tool("Shell", { command }, () => box.exec("sh", ["-c", command]));
    },
  };
}

const through = (box, agent) => (payload) => hook(box, agent, `\ufeff${JSON.stringify(payload)}\r\n`);

const atOnce = (box) => (payload) =>
  Promise.all(
    ["cursor", "claude-code"].map((agent) => {
      const child = spawn(process.execPath, [BIN, "--hook", agent], { env: box.env, cwd: box.cwd });
      child.stdin.end(JSON.stringify(payload));
      return once(child, "close");
    }),
  );

/** Runs the installed commands that match an event, with the payload appended as Cursor's terminal agent does. */
function asInstalled(box, payload, file = HOOKS, event = payload.hook_event_name) {
  return (JSON.parse(box.read(file)).hooks[event] ?? [])
    .filter(({ matcher = "" }) => new RegExp(matcher).test(payload.tool_name))
    .flatMap((entry) => entry.hooks ?? entry)
    .map(({ command }) => {
      const run = box.exec("sh", ["-c", `${command} <<'PAYLOAD'\n${JSON.stringify(payload)}\nPAYLOAD`]);
      expect([run.status, run.stderr]).toEqual([0, ""]);
      return run.stdout;
    })
    .join("");
}

describe.each([
  ["its own hooks", (box) => through(box, "cursor")],
  ["Claude Code's hooks", (box) => through(box, "claude-code")],
  ["both at once", atOnce],
])("with %s", (_, deliverer) => {
  test("each call has one checkpoint, in its turn of the imported session, and the email is not stored", async () => {
    const box = sandbox();
    box.write("a.txt", "mine\n");
    const chat = cursorChat(box, deliverer(box));
    await chat.turn("look around");
    await chat.turn("change things", async () => {
      await chat.write("a.txt", "theirs\n");
      await chat.shell("echo new > b.txt");
    });

    const { sessions } = box.json(["--list-sessions"]);
    expect(sessions).toMatchObject([{ source: "cursor", sourceId: CHAT, messages: 4 }]);
    const [{ id }] = sessions;
    expect(pathsOf(box)).toEqual([["a.txt"], ["b.txt"]]);
    for (const checkpoint of checkpointsOf(box))
      expect(checkpoint).toMatchObject({ prompt: "change things", turnNumber: 2, unconfirmed: false });
    expect(box.ok(["--blame", "a.txt", "--json"])).toContain(id);
    expect(box.ok(["--changes", id])).toContain("b.txt");
    box.ok(["--undo", "--turn", "--session", id]);
    expect([box.read("a.txt"), existsSync(box.path("b.txt"))]).toEqual(["mine\n", false]);
    expect(logged(box)).toEqual([]);
    const holdsEmail = (path) => readFileSync(join(box.root, path)).includes(EMAIL);
    expect(Object.keys(hashes(box.root)).filter(holdsEmail)).toEqual([]);
  });
});

test("every root of a workspace is watched, whether or not it is a repository", async () => {
  const box = sandbox();
  const cwd = box.path("../second");
  mkdirSync(cwd);
  const chat = cursorChat(box, through(box, "cursor"), { workspace_roots: [box.cwd, cwd] });
  await chat.turn("go", async () => {
    await chat.write("../second/named", "x");
    await chat.shell("touch here ../second/there");
  });
  expect([pathsOf(box), pathsOf(box, { cwd })]).toEqual([[["here"]], [["named"], ["there"]]]);
});

test("a patch is captured by its files, and an edit made while a refused command waited is unconfirmed", async () => {
  const box = sandbox();
  const chat = cursorChat(box, through(box, "cursor"));
  await chat.tool("ApplyPatch", "*** Begin Patch\n*** Add File: a\n+a\n*** End Patch", () => {
    box.write("a", "a");
    box.write("by hand", "b");
  });
  const refusal = ["postToolUseFailure", { failure_type: "permission_denied" }];
  await chat.tool("Shell", { command: "make" }, () => box.write("also by hand", "c"), refusal);
  expect(checkpointsOf(box)).toMatchObject([
    { files: [{ path: "a" }], unconfirmed: false },
    { files: [{ path: "also by hand" }], unconfirmed: true },
  ]);
});

test("a window with no folder is passed over, and Windows folders lose their leading slash", async () => {
  const box = sandbox();
  await cursorChat(box, through(box, "cursor"), { workspace_roots: [] }).turn("hello");
  expect(logged(box)).toEqual([]);
  const payload = hooks.normalize({ cwd: "", workspace_roots: ["/c:/work/shop", "/D:/lib"] });
  expect([payload.cwd, hooks.project(payload), hooks.otherFolders(payload)]).toEqual([
    "c:/work/shop",
    "c:/work/shop",
    ["D:/lib"],
  ]);
});

test("installing keeps the user's hooks, changes nothing the second time, and can be taken back", () => {
  const box = sandbox();
  const own = { version: 1, hooks: { stop: [{ command: "./notify.sh" }] } };
  box.write(HOOKS, JSON.stringify(own, null, 2));
  box.ok(["--install-hooks"]);
  const installed = JSON.parse(box.read(HOOKS)).hooks;
  expect(installed.stop).toEqual([own.hooks.stop[0], { command: expect.any(String), timeout: 120 }]);
  expect(Object.keys(installed.preToolUse[0])).toEqual(["matcher", "command", "timeout"]);
  expect(box.json(["--install-hooks"]).agents).toMatchObject([{ agent: "cursor", change: "unchanged" }]);
  box.ok(["--uninstall-hooks"]);
  expect(box.read(HOOKS)).toBe(JSON.stringify(own, null, 2));
});

test("with both agents' hooks installed, no tool is approved, and the undo command takes back one turn", async () => {
  const box = sandbox();
  for (const agent of ["cursor", "claude-code"]) box.ok(["--install-hooks", agent]);
  expect(JSON.parse(box.read(HOOKS)).version).toBe(1);
  const inClaudeCode = {
    beforeSubmitPrompt: "UserPromptSubmit",
    preToolUse: "PreToolUse",
    postToolUse: "PostToolUse",
  };
  let printed = "";
  const chat = cursorChat(box, (payload) => {
    printed += asInstalled(
      box,
      payload,
      "../home/.claude/settings.json",
      inClaudeCode[payload.hook_event_name],
    );
    printed += asInstalled(box, payload);
  });
  await chat.turn("first", () => chat.write("a", "1"));
  await chat.turn("second", () => chat.shell("printf 2 > a"));
  expect([printed, pathsOf(box), logged(box)]).toEqual(["", [["a"], ["a"]], []]);

  await chat.send("beforeSubmitPrompt", { prompt: "turnlog-undo", generation_id: "undo" });
  expect(JSON.parse(printed)).toEqual({ continue: false, user_message: expect.stringContaining("a") });
  expect(box.read("a")).toBe("1");
});
