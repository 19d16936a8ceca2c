// Each installed hook is started as its agent's source starts it. The agents themselves do not run here.
import assert from "node:assert/strict";
import { cpSync, existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { CLAUDE_SESSION, giveClaudeSession, PACKAGE, sandbox } from "./sandbox.js";

/** Installs an agent's hooks, and returns a function that finds the entry for an event. */
function install(box, agent, options) {
  const [{ path }] = box.json(["--install-hooks", agent], options).agents;
  const { hooks } = JSON.parse(box.read(path));
  return (event) => hooks[event].at(-1).hooks[0];
}

function succeeded({ status, stdout, stderr }) {
  assert.deepEqual({ status, stderr }, { status: 0, stderr: "" });
  return stdout;
}

/** Returns a function that sends one of Claude Code's events to its entry, with no shell. */
function claudeCode(box, entryFor, common = {}) {
  return (event, fields) => {
    const { command, args } = entryFor(event);
    const payload = {
      hook_event_name: event,
      session_id: CLAUDE_SESSION,
      cwd: box.cwd,
      ...common,
      ...fields,
    };
    return succeeded(box.exec(command, args, { input: JSON.stringify(payload) }));
  };
}

test("Claude Code's turn is blamed, undone around a later edit, and redone", (t) => {
  const box = sandbox(t);
  const fire = claudeCode(box, install(box, "claude-code"), { transcript_path: giveClaudeSession(box) });
  const config = box.write("src/server.conf", "port 80\r\n\r\n\r\n\r\nhost a\r\n");
  box.write("docs/old.txt", "old\r\n");

  fire("UserPromptSubmit", { prompt: "Move to port 8080" });
  const edit = { tool_name: "Edit", tool_use_id: "1", tool_input: { file_path: config } };
  fire("PreToolUse", edit);
  box.write(config, "port 8080\r\n\r\n\r\n\r\nhost a\r\n");
  fire("PostToolUse", edit);
  const shell = { tool_name: "PowerShell", tool_use_id: "2", tool_input: { command: "./tidy.ps1" } };
  fire("PreToolUse", shell);
  rmSync(box.path("docs"), { recursive: true });
  box.write("build/new.txt", "new\r\n");
  fire("PostToolUse", shell);
  fire("Stop");
  box.write(config, "port 8080\r\n\r\n\r\n\r\nhost mine\r\n");

  assert.match(box.ok(["--blame", "src\\server.conf", "--lines", "1"]), /Move to port 8080/);
  assert.match(box.ok(["--changes", CLAUDE_SESSION]), /^\+\+\+ b\/src\/server\.conf/m);

  const reply = JSON.parse(fire("UserPromptSubmit", { prompt: "/turnlog-undo" }));
  assert.match(reply.systemMessage, /server\.conf/);
  assert.equal(box.read(config), "port 80\r\n\r\n\r\n\r\nhost mine\r\n");
  assert.equal(box.read("docs/old.txt"), "old\r\n");
  assert.ok(!existsSync(box.path("build/new.txt")));

  box.ok(["--redo"]);
  assert.equal(box.read(config), "port 8080\r\n\r\n\r\n\r\nhost mine\r\n");
  assert.equal(box.read("build/new.txt"), "new\r\n");
  assert.ok(!existsSync(box.path("docs/old.txt")));
  assert.deepEqual(box.json(["--doctor"]).findings, []);
});

test("two hooks that run at once each keep their checkpoint", async (t) => {
  const box = sandbox(t);
  const entryFor = install(box, "claude-code");
  const names = ["a.txt", "b.txt"];
  const fireBoth = (event) =>
    Promise.all(
      names.map((name) => {
        const call = { tool_name: "Write", tool_use_id: name, tool_input: { file_path: box.path(name) } };
        const child = box.spawn(entryFor(event).args);
        child.stdin.end(JSON.stringify({ hook_event_name: event, session_id: "s", cwd: box.cwd, ...call }));
        return child.ended;
      }),
    );
  await fireBoth("PreToolUse");
  for (const name of names) box.write(name, name);
  await fireBoth("PostToolUse");
  box.ok(["--undo"]);
  box.ok(["--undo"]);
  assert.deepEqual(readdirSync(box.cwd), [".turnlog"]);
});

const IN_POWERSHELL = [
  ["codex", "PreToolUse", "PostToolUse", "Bash"],
  ["gemini", "BeforeTool", "AfterTool", "run_shell_command"],
  ["qwen", "PreToolUse", "PostToolUse", "run_shell_command"],
  ["copilot-cli", "PreToolUse", "PostToolUse", "powershell"],
];

for (const [agent, before, after, tool] of IN_POWERSHELL) {
  test(`${agent}'s hooks run in PowerShell, with a store whose path looks like code`, (t) => {
    const box = sandbox(t);
    const env = { TURNLOG_HOME: join(box.root, "it’s $TEMP; [a] & `b` %TEMP% 'c'") };
    const entryFor = install(box, agent, { env });
    assert.equal(entryFor(before).shell, agent === "qwen" ? "powershell" : undefined);
    // Gemini CLI expands variables in its settings.
    assert.ok(!entryFor(before).command.includes("$TEMP"));
    const fire = (event) => {
      const call = { tool_name: tool, tool_use_id: "1", tool_input: { command: "make größe" } };
      const input = JSON.stringify({ hook_event_name: event, session_id: "s", cwd: box.cwd, ...call });
      assert.equal(succeeded(box.powerShell(entryFor(event).command, { input })), "");
    };
    fire(before);
    box.write("größe.txt", "made");
    fire(after);
    box.ok(["--undo"], { env });
    assert.ok(!existsSync(box.path("größe.txt")));
    assert.ok(!existsSync(box.home));
  });
}

test("Cursor's hooks take a payload that PowerShell pipes in from a file", (t) => {
  const box = sandbox(t);
  const [{ path }] = box.json(["--install-hooks", "cursor"]).agents;
  const { hooks } = JSON.parse(box.read(path));
  const asUri = (folder) => `/${folder[0].toLowerCase()}${folder.slice(1).replaceAll("\\", "/")}`;
  const fire = (event) => {
    const call = { tool_name: "Write", tool_use_id: "1", tool_input: { file_path: box.path("größe.txt") } };
    const where = { conversation_id: "s", cwd: "", workspace_roots: [asUri(box.cwd)] };
    box.write("../payload.json", `\ufeff${JSON.stringify({ hook_event_name: event, ...where, ...call })}`);
    const read = "$OutputEncoding = [Text.Encoding]::UTF8; Get-Content ../payload.json -Raw";
    succeeded(box.powerShell(`${read} | & { $input | ${hooks[event][0].command} }`));
  };
  fire("preToolUse");
  box.write("größe.txt", "made");
  fire("postToolUse");
  box.ok(["--undo"]);
  assert.ok(!existsSync(box.path("größe.txt")));
});

test("Kimi Code's hooks run in cmd.exe, and are uninstalled", (t) => {
  const box = sandbox(t);
  const env = { TURNLOG_HOME: join(box.root, "a & b (c)") };
  const [{ path }] = box.json(["--install-hooks", "kimi-code"], { env }).agents;
  const fire = (event) => {
    const [, quoted] = new RegExp(`event = "${event}"\\n(?:.+\\n)?command = (.+)`).exec(box.read(path));
    const call = { tool_name: "Bash", tool_call_id: "1", tool_input: { command: "make" } };
    const input = JSON.stringify({ hook_event_name: event, session_id: "s", cwd: box.cwd, ...call });
    succeeded(box.exec(JSON.parse(quoted), [], { shell: true, input }));
  };
  fire("PreToolUse");
  box.write("made.txt", "made");
  fire("PostToolUse");
  box.ok(["--undo"], { env });
  assert.ok(!existsSync(box.path("made.txt")));
  box.ok(["--uninstall-hooks"], { env });
  assert.ok(!existsSync(path));
  const refused = box.run(["--install-hooks", "kimi-code"], { env: { TURNLOG_HOME: join(box.root, "%a%") } });
  assert.match(refused.stderr, /for a variable/);
});

test("Cline's hooks are scripts for Node, and are uninstalled", (t) => {
  const box = sandbox(t);
  const [{ path }] = box.json(["--install-hooks", "cline"]).agents;
  const fire = (script, hookName) => {
    const call = { id: "1", name: "run_commands", input: { commands: ["make"] } };
    const input = JSON.stringify({ hookName, taskId: "s", workspaceRoots: [box.cwd], [hookName]: call });
    assert.equal(succeeded(box.exec(process.execPath, [join(path, script)], { input })), "");
  };
  fire("PreToolUse.cjs", "tool_call");
  box.write("made.txt", "made");
  fire("PostToolUse.cjs", "tool_result");
  box.ok(["--undo"]);
  assert.ok(!existsSync(box.path("made.txt")));
  box.ok(["--uninstall-hooks"]);
  assert.ok(!existsSync(join(path, "PreToolUse.cjs")));
});

test("a hook in PowerShell replies, finds a Node that has moved, and stops no tool if turnlog is gone", (t) => {
  const box = sandbox(t);
  const { command } = install(box, "codex")("UserPromptSubmit");
  box.ok(["--write-file", "made.txt"], { input: "text" });
  const event = { hook_event_name: "UserPromptSubmit", session_id: "s", cwd: box.cwd };
  const input = JSON.stringify({ ...event, prompt: "turnlog-undo --path größe" });
  const reply = succeeded(box.powerShell(command.replaceAll("node.exe", "gone.exe"), { input }));
  assert.equal(JSON.parse(reply).hookSpecificOutput.hookEventName, "UserPromptSubmit");
  assert.equal(succeeded(box.powerShell(command.replace("turnlog.js", "gone.js"), { input })), "");
});

test("installing replaces an entry made for a POSIX shell, and uninstalling leaves the user's own", (t) => {
  const box = sandbox(t);
  const own = {
    hooks: [{ type: "command", command: "node.exe", args: ["mine.js", "--hook", "claude-code"] }],
  };
  const posix = "node /opt/bin/turnlog.js --hook claude-code >/dev/null 2>&1 || true";
  const before = { hooks: { Stop: [own, { hooks: [{ type: "command", command: posix }] }] } };
  const path = box.write(join(box.userHome, ".claude", "settings.json"), JSON.stringify(before));
  install(box, "claude-code");
  assert.equal(JSON.parse(box.read(path)).hooks.Stop.length, 2);
  assert.equal(box.json(["--install-hooks", "claude-code"]).agents[0].change, "unchanged");
  box.ok(["--uninstall-hooks"]);
  assert.deepEqual(JSON.parse(box.read(path)), { hooks: { Stop: [own] } });
});

test("the status line runs in PowerShell, keeps limits in the chosen store, and is uninstalled", (t) => {
  const box = sandbox(t);
  const env = { TURNLOG_HOME: join(box.userHome, "my store") };
  const [{ path }] = box.json(["--install-hooks", "claude-code", "--with-statusline"], { env }).agents;
  const limits = { five_hour: { used_percentage: 42, resets_at: 4_000_000_000 } };
  const input = JSON.stringify({ session_id: "s", rate_limits: limits });
  assert.match(succeeded(box.powerShell(JSON.parse(box.read(path)).statusLine.command, { input })), /42%/);
  assert.equal(box.json(["--limits"], { env }).windows[0].usedPercent, 42);
  box.ok(["--uninstall-hooks"]);
  assert.deepEqual(JSON.parse(box.read(path)), {});
});

test("pi's extension starts the hook", async (t) => {
  const box = sandbox(t);
  const [{ path }] = box.json(["--install-hooks", "pi"]).agents;
  const pi = box.program(`
    import { readFileSync, writeFileSync } from "node:fs";
    const source = readFileSync(${JSON.stringify(path)}, "base64");
    const handlers = {};
    const extension = await import("data:text/javascript;base64," + source);
    extension.default({ on: (name, handler) => (handlers[name] = handler), registerCommand() {} });
    const context = { cwd: process.cwd(), sessionManager: { getSessionId: () => "s", getSessionFile() {} } };
    const call = { toolName: "write", toolCallId: "1", input: { path: "made.txt" } };
    await handlers.tool_call(call, context);
    writeFileSync("made.txt", "text");
    await handlers.tool_result(call, context);`);
  assert.deepEqual([await pi.ended, pi.err], [[0, null], ""]);
  box.ok(["--undo"]);
  assert.ok(!existsSync(box.path("made.txt")));
});

test("hooks installed through npx outlive its cache, and an upgrade changes no settings", (t) => {
  const box = sandbox(t);
  const cached = join(box.root, "_npx", "1", "node_modules", "turnlog");
  cpSync(PACKAGE, cached, { recursive: true });
  const env = { NODE_PATH: join(PACKAGE, "..") };
  const installFromCache = () => {
    const args = [join(cached, "bin", "turnlog.js"), "--install-hooks", "claude-code", "--json"];
    return JSON.parse(succeeded(box.exec(process.execPath, args, { env }))).agents[0];
  };
  const { path } = installFromCache();
  box.write(join(cached, "dist", "cli", "version"), "newer");
  assert.equal(installFromCache().change, "unchanged");
  assert.equal(readdirSync(join(box.home, "runtime")).length, 3);
  rmSync(cached, { recursive: true });

  const { hooks } = JSON.parse(box.read(path));
  const fire = claudeCode(box, (event) => hooks[event][0].hooks[0]);
  const call = { tool_name: "Write", tool_use_id: "1", tool_input: { file_path: box.path("a.txt") } };
  fire("UserPromptSubmit", { prompt: "Write it" });
  fire("PreToolUse", call);
  box.write("a.txt", "text");
  fire("PostToolUse", call);
  fire("UserPromptSubmit", { prompt: "/turnlog-undo" });
  assert.ok(!existsSync(box.path("a.txt")));
});
