// Installing in Cline and Kimi Code, and orders of events that a real run cannot be made to give.
import { chmodSync, cpSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { describe, expect, test } from "vitest";
import { sample } from "../../import/homes.js";
import { hashes, sandbox } from "../../support/sandbox.js";
import { checkpointsOf, hook, logged, projectFiles } from "./scene.js";

const changeOf = (box, ...args) => box.json(args).agents[0].change;

describe("Kimi Code's settings", () => {
  const CONFIG = "../home/.kimi-code/config.toml";
  const OWN = '[[hooks]]\nevent = "Stop"\ncommand = "say done" # mine\n';
  const ours = (box) => parse(box.read(CONFIG)).hooks.filter(({ command }) => command.includes("--hook"));

  test.each([
    ["nothing", ""],
    ["no final line break", 'default_model = "k3"'],
    ["CRLF and a table last", '# Mine\r\n[providers.kimi]\r\napi_key = "x"\r\n'],
    ["the user's hooks", `${OWN}\n# About models\n[models.k3]\nmax_context_size = 9007199254740993\n\n\n`],
    ["a table inside a string", `note = """\n${OWN}"""\n`],
  ])("with %s are put back byte for byte", (_, text) => {
    const box = sandbox();
    box.env.TURNLOG_HOME = join(box.root, `it's a "store" \\ $HOME`);
    box.write(CONFIG, text);
    expect(changeOf(box, "--install-hooks", "kimi-code")).toBe("modified");
    expect(box.read(CONFIG).startsWith(text)).toBe(true);
    expect(changeOf(box, "--install-hooks", "kimi-code")).toBe("unchanged");
    box.ok(["--uninstall-hooks", "kimi-code"]);
    expect(box.read(CONFIG)).toBe(text);
  });

  test("get only the keys that Kimi Code allows, in place of an empty list", () => {
    const box = sandbox();
    box.write(CONFIG, "hooks = []\ntelemetry = false\n");
    box.ok(["--install-hooks", "kimi-code"]);
    expect(new Set(ours(box).flatMap(Object.keys))).toEqual(
      new Set(["event", "matcher", "command", "timeout"]),
    );
    expect(parse(box.read(CONFIG)).telemetry).toBe(false);
  });

  test.each([
    ["0.13.1", false],
    ["0.14.0", true],
  ])("of version %s get only the events that it knows", (version, hasInterrupt) => {
    const box = sandbox();
    chmodSync(box.write("../bin/kimi", `#!/bin/sh\necho ${version}\n`), 0o755);
    box.ok(["--install-hooks", "kimi-code"], { env: { PATH: box.path("../bin") } });
    expect(ours(box).some(({ event }) => event === "Interrupt")).toBe(hasInterrupt);
  });

  test("are updated and cleared after Kimi Code has laid them out anew", () => {
    const box = sandbox();
    const old = "[[hooks]]\ncommand = 'turnlog --hook kimi-code'\n\nevent = 'Stop'\n";
    box.write(CONFIG, `a = 1\n${old}# Mine\n${OWN}${old}[models]\n`);
    box.ok(["--install-hooks", "kimi-code"]);
    expect(ours(box).filter(({ event }) => event === "Stop")).toHaveLength(1);
    box.ok(["--uninstall-hooks", "kimi-code"]);
    expect(box.read(CONFIG)).toBe(`a = 1\n# Mine\n${OWN}[models]\n`);
  });

  test.each([
    ['a = 1\napi_key = "hunter2\n', "is not valid TOML at line 2"],
    ['hooks = [{ event = "Stop", command = "hunter2" }]\n', "another form than [[hooks]] tables"],
  ])("that cannot be edited are left alone: %j", (text, problem) => {
    const box = sandbox();
    box.write(CONFIG, text);
    const { status, stderr } = box.run(["--install-hooks", "kimi-code"]);
    expect([status, box.read(CONFIG)]).toEqual([1, text]);
    expect(stderr).toContain(problem);
    expect(stderr).not.toContain("hunter2");
  });
});

test("Kimi Code: a call's end that arrives during the next call loses nothing", () => {
  const box = sandbox();
  box.write("a.txt", "a\n");
  const before = projectFiles(box);
  const send = (hook_event_name, fields) =>
    hook(box, "kimi-code", { hook_event_name, session_id: "s", agent_id: "main", cwd: box.cwd, ...fields });
  const failing = { tool_name: "Bash", tool_input: { command: "make" }, tool_call_id: "1" };
  const next = { tool_name: "Write", tool_input: { path: "a.txt" }, tool_call_id: "2" };
  send("UserPromptSubmit", { prompt: [{ type: "text", text: "Build" }] });
  send("PreToolUse", failing);
  box.write("a.txt", "by make\n");
  send("PreToolUse", next);
  box.write("a.txt", "by Write\n");
  send("PostToolUseFailure", failing);
  send("PostToolUse", next);
  send("Stop");
  box.write("mine.txt", "mine\n");
  expect(new Set(checkpointsOf(box).map(({ prompt }) => prompt))).toEqual(new Set(["Build"]));
  box.ok(["--undo", "--turn"]);
  expect([projectFiles(box), logged(box)]).toEqual([{ ...before, "mine.txt": expect.any(String) }, []]);
});

describe("Cline's scripts", () => {
  const HOOKS = "../home/.cline/hooks";

  test("go beside the user's own, and only they are removed", () => {
    const box = sandbox();
    box.write(`${HOOKS}/PreToolUse`, "#!/bin/sh\n");
    box.write(`${HOOKS}/PostToolUse.sh`, Buffer.from([0xff, 0xfe]));
    const own = hashes(box.path(HOOKS));
    expect(box.ok(["--install-hooks", "cline", "--dry-run"])).toContain("PostToolUse.bash");
    expect(hashes(box.path(HOOKS))).toEqual(own);
    expect(changeOf(box, "--install-hooks", "cline")).toBe("created");
    expect(hashes(box.path(HOOKS))).toMatchObject(own);
    expect(statSync(box.path(`${HOOKS}/PreToolUse.sh`)).mode & 0o100).toBe(0o100);
    expect(changeOf(box, "--install-hooks", "cline")).toBe("unchanged");
    expect(changeOf(box, "--uninstall-hooks", "cline")).toBe("deleted");
    expect(hashes(box.path(HOOKS))).toEqual(own);
  });

  test("are not installed at all if one has no free name", () => {
    const box = sandbox();
    const names = ["TaskError.bash", "TaskError.sh", "TaskError.zsh"];
    for (const name of names) box.write(`${HOOKS}/${name}`, "true\n");
    const { status, stderr } = box.run(["--install-hooks", "cline"]);
    expect([status, readdirSync(box.path(HOOKS)).sort()]).toEqual([3, names]);
    expect(stderr).toContain("TaskError.sh was not written by turnlog");
  });

  test("print nothing, and record a call that has only text parameters and no id", () => {
    const box = sandbox();
    box.write("a.txt", "a\n");
    box.ok(["--install-hooks", "cline"]);
    const call = { toolName: "run_commands", parameters: { commands: '["ls","rm a.txt"]' } };
    const run = (hookName, fields) => {
      const input = JSON.stringify({ hookName, taskId: "1", workspaceRoots: [box.cwd], ...fields });
      expect(box.exec(box.path(`${HOOKS}/${hookName}.sh`), [], { input })).toMatchObject({
        status: 0,
        stdout: "",
      });
    };
    run("PreToolUse", { preToolUse: call });
    box.exec("rm", ["a.txt"]);
    run("PostToolUse", { postToolUse: { ...call, success: true } });
    expect(checkpointsOf(box)).toMatchObject([{ command: "ls rm a.txt", unconfirmed: false }]);
    box.ok(["--undo"]);
    expect(box.read("a.txt")).toBe("a\n");
  });
});

test("Kimi Code: the end of a turn imports the session, whose log turnlog has to find", () => {
  const box = sandbox();
  cpSync(sample("kimi-code"), box.path("../home/.kimi-code/sessions"), { recursive: true });
  const session_id = "session_a6c4e6f8-1b3d-4a5c-9e7f-0a2b4c6d8e16";
  hook(box, "kimi-code", { hook_event_name: "Interrupt", session_id, agent_id: "main", cwd: box.cwd });
  const { sessions } = box.json(["--list-sessions", "--all-projects"]);
  expect(sessions).toMatchObject([{ sourceId: session_id, toolResults: 1 }]);
});
