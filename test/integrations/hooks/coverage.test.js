// No edit escapes the hooks, and no hand edit is taken for the agent's.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gitProject } from "../../support/git.js";
import { jsonl, sandbox, until } from "../../support/sandbox.js";
import { agentSession, checkpointsOf, hook, logged, pathsOf } from "./scene.js";

const turnsOf = (box) => checkpointsOf(box).map(({ turnNumber }) => turnNumber);

test("a prompt that Claude Code sends itself starts no turn", () => {
  const box = sandbox();
  const claude = agentSession(box);
  claude.prompt("Build it");
  claude.write("a.txt", "a\n");
  claude.stop();
  claude.send("UserPromptSubmit", {
    prompt: "<task-notification>done</task-notification>",
    source: "system",
  });
  claude.write("b.txt", "b\n");
  claude.prompt("Next");
  claude.write("c.txt", "c\n");
  expect(turnsOf(box)).toEqual([1, 1, 2]);
});

test("a turn has the number that the transcript gives it, also in a session that began before the hooks", () => {
  const box = sandbox();
  const transcript_path = join(box.root, "session.jsonl");
  const claude = agentSession(box, "claude-code", { transcript_path });
  let count = 0;
  const typed = (content) => {
    const [parentUuid, uuid, sessionId] = [
      count ? `u${count}` : null,
      `u${++count}`,
      claude.payload().session_id,
    ];
    const entry = {
      type: "user",
      uuid,
      parentUuid,
      sessionId,
      cwd: box.cwd,
      timestamp: "2026-12-01T10:00:00Z",
    };
    appendFileSync(transcript_path, jsonl([{ ...entry, message: { role: "user", content } }]));
  };
  typed("one");
  typed("two");
  claude.prompt("blocked by another hook, so never written down");
  claude.prompt("three");
  typed("three");
  claude.write("a.txt", "a\n");
  claude.prompt("four");
  claude.write("b.txt", "b\n");
  claude.prompt("five, while the transcript lags");
  claude.write("c.txt", "c\n");
  expect(turnsOf(box)).toEqual([3, 4, 5]);
});

test.each([
  ["claude-code", "Interrupt"],
  ["claude-code", "StopFailure"],
  ["claude-code", "PermissionDenied"],
  ["codex", "Interrupt"],
])("after %s's %s, a hand edit is in no checkpoint", (agent, event) => {
  const box = sandbox();
  const session = agentSession(box, agent);
  session.prompt("Run the tests");
  session.begin("Bash", { command: "npm test" })(event);
  box.write("mine.txt", "mine\n");
  session.prompt("Never mind");
  expect([checkpointsOf(box), logged(box)]).toEqual([[], []]);
});

test("Monitor's commands and a skill's are scanned around, in the turn that they belong to", () => {
  const box = sandbox();
  const claude = agentSession(box);
  claude.prompt("Watch the build");
  const end = claude.begin("Monitor", { command: "make watch" });
  box.write("built.txt", "built\n");
  end();
  claude.stop();
  claude.send("PreSkillShellCommand", { command: "npm version patch" });
  box.write("version.txt", "2\n");
  claude.prompt("/release");
  expect(checkpointsOf(box)).toMatchObject([
    { command: "make watch", turnNumber: 1, files: [{ path: "built.txt" }] },
    { command: "npm version patch", turnNumber: 2, unconfirmed: false, files: [{ path: "version.txt" }] },
  ]);
});

test("a file that changed while its edit failed is not taken back unasked", () => {
  const box = sandbox();
  const claude = agentSession(box);
  box.write("a.txt", "one\n");
  const end = claude.begin("Edit", { file_path: box.path("a.txt") });
  box.write("a.txt", "saved by hand\n");
  end("PostToolUseFailure", { error: "File has been modified since read" });
  expect(box.run(["--undo"])).toMatchObject({
    status: 3,
    stderr: expect.stringContaining("reported that it failed"),
  });
  expect(box.read("a.txt")).toBe("saved by hand\n");
});

test.each([
  ["gemini", "replace", () => ({ file_path: "util.js" })],
  ["gemini", "write_file", () => ({ file_path: "@src/util.js" })],
  ["pi", "edit", (box) => ({ path: `file://${box.path("src/util.js")}` })],
])("%s's %s is captured where it really wrote", (agent, tool_name, input) => {
  const box = sandbox();
  box.write("src/util.js", "old\n");
  const [before, after] = agent === "pi" ? ["tool_call", "tool_result"] : ["BeforeTool", "AfterTool"];
  const call = { session_id: "s", cwd: box.cwd, tool_name, tool_input: input(box) };
  hook(box, agent, { ...call, hook_event_name: before });
  box.write("src/util.js", "new\n");
  hook(box, agent, { ...call, hook_event_name: after });
  expect(checkpointsOf(box)).toMatchObject([{ unconfirmed: false, files: [{ path: "src/util.js" }] }]);
});

test("a worktree under .claude/worktrees has its own ledger, and --undo --session elsewhere names it", async () => {
  const box = await gitProject();
  box.person("git worktree add .claude/worktrees/fix");
  const cwd = box.path(".claude/worktrees/fix");
  const claude = agentSession(box, "claude-code", { cwd }, { env: { CLAUDE_PROJECT_DIR: box.cwd } });
  claude.prompt("Fix it");
  claude.write(join(cwd, "b.txt"), "fixed\n");
  claude.shell("echo more > more.txt", { cwd });
  expect([pathsOf(box), pathsOf(box, { cwd })]).toEqual([[], [["b.txt"], ["more.txt"]]]);
  const flags = ["--undo", "--turn", "--session", claude.payload().session_id];
  expect(box.run(flags)).toMatchObject({ status: 1, stderr: expect.stringContaining(`cd ${cwd}`) });
  box.ok(flags, { cwd });
  expect(box.git("-C", cwd, "status", "--porcelain")).toBe("");
});

test("--rewind of a hooked session takes back only files, and says so", () => {
  const box = sandbox();
  const claude = agentSession(box);
  for (const prompt of ["one", "two", "three"]) {
    claude.prompt(prompt);
    claude.write("a.txt", prompt);
  }
  const { stderr } = box.run(["--rewind", claude.payload().session_id, "--turns", "2"]);
  expect([box.read("a.txt"), stderr]).toEqual(["one", expect.stringContaining("Only files are rewound")]);
});

test("another session's edit is checkpointed while a long first scan is stopped half way", async () => {
  const box = sandbox();
  for (let index = 0; index < 6000; index++) box.write(`tree/${index % 50}/${index}.txt`, `file ${index}\n`);
  const slow = agentSession(box).payload("PreToolUse", {
    tool_name: "Bash",
    tool_input: { command: "make" },
    tool_use_id: "t",
  });
  const scan = box.start(["--hook", "claude-code"]);
  scan.stdin.end(JSON.stringify(slow));
  await until(() => existsSync(join(box.home, "blobs")));
  scan.kill("SIGSTOP");
  agentSession(box, "claude-code", { session_id: "other" }).write("a.txt", "a\n");
  scan.kill("SIGCONT");
  await scan.ended;
  hook(box, "claude-code", { ...slow, hook_event_name: "PostToolUse" });
  expect([pathsOf(box), logged(box)]).toEqual([[["a.txt"]], []]);
});

test("/turnlog-undo takes back the session's last turn, and tells the person and the model", () => {
  const box = sandbox();
  const claude = agentSession(box);
  const type = (prompt) =>
    box.ok(["--hook", "claude-code", "--reply"], {
      input: JSON.stringify(claude.payload("UserPromptSubmit", { prompt })),
    });
  expect(type("How does /turnlog-undo work?") + type("turnlog-undo is broken")).toBe("");
  claude.write("a b.txt", "a\n");
  claude.write("c.txt", "c\n");
  agentSession(box, "claude-code", { session_id: "other" }).write("theirs.txt", "theirs\n");
  const present = () => ["a b.txt", "c.txt", "theirs.txt"].filter((name) => existsSync(box.path(name)));

  expect(JSON.parse(type('/turnlog-undo --path "a b.txt"'))).toEqual({
    systemMessage: expect.stringMatching(/removed +a b\.txt/),
    hookSpecificOutput: {
      hookEventName: "UserPromptSubmit",
      additionalContext: expect.stringMatching(/a b\.txt[\s\S]*read them again/),
    },
  });
  expect(present()).toEqual(["c.txt", "theirs.txt"]);
  type("/turnlog-undo --redo");
  box.write("c.txt", "mine\n");
  expect(type("/turnlog-undo")).toContain("It did not go ahead");
  expect(present()).toHaveLength(3);
});

test("--doctor notices hooks that an older version installed, and hooks that have failed lately", () => {
  const box = sandbox();
  box.ok(["--install-hooks", "claude-code"]);
  const findings = () =>
    JSON.parse(box.run(["--doctor", "--json"]).stdout).findings.map(({ message }) => message);
  expect(findings()).toEqual([]);
  const path = join(box.userHome, ".claude/settings.json");
  const settings = JSON.parse(readFileSync(path, "utf8"));
  writeFileSync(path, JSON.stringify({ hooks: { ...settings.hooks, Stop: undefined } }));
  hook(box, "claude-code", "not a payload");
  expect(findings()).toEqual([
    expect.stringContaining("older turnlog"),
    expect.stringContaining("hooks failed 1 time"),
  ]);
  box.ok(["--install-hooks", "claude-code"]);
  expect(findings()).toEqual([]);
});
