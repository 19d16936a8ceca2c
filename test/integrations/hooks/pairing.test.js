/** Calls whose events overlap, repeat, come late or never come. */
import { expect, test } from "vitest";
import { sandbox } from "../../support/sandbox.js";
import { agentSession, checkpointsOf, logged, pathsOf, projectFiles } from "./scene.js";

test("a write with no event after it can be undone, as unconfirmed", () => {
  const box = sandbox();
  agentSession(box).begin("Write", { file_path: box.write("a", "old\n") });
  box.write("a", "new\n");
  expect(checkpointsOf(box)).toMatchObject([{ unconfirmed: true }]);
  expect(box.run(["--undo"]).status).toBe(3);
  box.ok(["--undo", "--force"]);
  expect(box.read("a")).toBe("old\n");
});

test.each(["UserPromptSubmit", "Stop", "SessionEnd"])(
  "%s stops a command that never reported from sweeping up hand edits",
  (event) => {
    const box = sandbox();
    const agent = agentSession(box);
    agent.begin("Bash", { command: "touch theirs" });
    box.write("theirs", "");
    agent.send(event, { prompt: "Next" });
    box.write("mine", "mine");
    expect(checkpointsOf(box)).toMatchObject([{ unconfirmed: true, pending: false }]);
    box.ok(["--undo", "--force"]);
    expect(Object.keys(projectFiles(box))).toEqual(["mine"]);
  },
);

test("one session's prompt leaves another's command running", () => {
  const box = sandbox();
  const end = agentSession(box).begin("Bash", { command: "make" });
  box.write("a", "a");
  agentSession(box, "claude-code", { session_id: "other" }).prompt("Hello");
  end();
  expect(checkpointsOf(box)).toMatchObject([{ unconfirmed: false }]);
});

test("two sessions that take turns keep their own prompts and turns", () => {
  const box = sandbox();
  const [one, two] = ["one", "two"].map((session_id) => agentSession(box, "claude-code", { session_id }));
  one.prompt("One");
  two.prompt("Two");
  one.write("a", "a");
  two.write("b", "b");
  one.write("c", "c");
  expect(checkpointsOf(box).map(({ prompt }) => prompt)).toEqual(["One", "Two", "One"]);
  box.ok(["--undo", "--turn"]);
  expect(Object.keys(projectFiles(box))).toEqual(["b"]);
});

test("hooks that run at once each get their checkpoint", async () => {
  const box = sandbox();
  const { payload } = agentSession(box);
  const names = ["a", "b", "c", "d", "e", "f"];
  const send = async (event, name) => {
    const child = box.start(["--hook", "claude-code"]);
    const call = { tool_name: name < "e" ? "Write" : "Bash", tool_input: { file_path: box.path(name) } };
    child.stdin.end(JSON.stringify(payload(event, { ...call, tool_use_id: name })));
    await child.ended;
  };
  await Promise.all(
    names.map(async (name) => {
      await send("PreToolUse", name);
      box.write(name, name);
      await send("PostToolUse", name);
    }),
  );
  expect(pathsOf(box).flat().sort()).toEqual(names);
  box.ok(["--undo", "--turn"]);
  expect(projectFiles(box)).toEqual({});
  expect(logged(box)).toEqual([]);
});

test.each([[["a"]], [[]]])("an event that comes twice adds nothing to a tool that wrote %j", (files) => {
  const box = sandbox();
  const end = agentSession(box).begin("Write", { file_path: box.path("a") });
  for (const file of files) box.write(file, "theirs");
  end();
  box.write("a", "mine");
  end();
  expect(pathsOf(box).flat()).toEqual(files);
});

test("what a command does after an undo has cut in gets a checkpoint of its own", () => {
  const box = sandbox();
  const agent = agentSession(box);
  agent.write("first", "1");
  const end = agent.begin("Bash", { command: "make" });
  box.ok(["--undo"]);
  box.write("late", "late");
  end();
  expect(checkpointsOf(box).at(-1)).toMatchObject({
    tool: "Bash",
    unconfirmed: false,
    files: [{ path: "late" }],
  });
});

test("a command that ends in the next turn does not pull that turn into its own", () => {
  const box = sandbox();
  const agent = agentSession(box);
  agent.prompt("First");
  agent.write("first", "1");
  const end = agent.begin("Bash", { command: "make" });
  agent.prompt("Second");
  box.write("late", "late");
  end();
  agent.write("second", "2");
  box.ok(["--undo", "--turn"]);
  expect(Object.keys(projectFiles(box))).toEqual(["first"]);
});

test("an end with no start is logged, and claims nothing", () => {
  const box = sandbox();
  const agent = agentSession(box);
  agent.shell("sh -c true");
  box.write("mine", "mine");
  agent.send("PostToolUse", { tool_name: "Bash", tool_input: {}, tool_use_id: "unheard of" });
  expect(checkpointsOf(box)).toEqual([]);
  expect(logged(box)).toMatchObject([{ message: expect.stringContaining("its start was not recorded") }]);
});

test("without prompts, the agent's own turn ids part the turns", () => {
  const box = sandbox();
  const agent = agentSession(box, "codex");
  for (const [name, turn_id] of Object.entries({ a: "1", b: "2", c: "2" }))
    agent.shell(`touch ${name}`, { turn_id });
  box.ok(["--undo", "--turn"]);
  expect(Object.keys(projectFiles(box))).toEqual(["a"]);
});

test("a Codex patch watches every file that it names, with CRLF too", () => {
  const box = sandbox();
  const lines = [
    "Begin Patch",
    "Add File: sub/né w.txt",
    "Update File: old",
    "Move to: moved",
    `Delete File: ${box.path("gone")}`,
  ];
  for (const name of ["old", "gone"]) box.write(name, name);
  const end = agentSession(box, "codex").begin("apply_patch", {
    command: lines.map((line) => `*** ${line}\r\n`).join(""),
  });
  box.exec("sh", ["-c", "mv old moved; rm gone; touch mine"]);
  box.write("sub/né w.txt", "new");
  end();
  expect(pathsOf(box)).toEqual([["gone", "moved", "old", "sub/né w.txt"]]);
});

test("a Codex subagent's prompt does not start a turn, and a remote tool is not watched", () => {
  const box = sandbox();
  const agent = agentSession(box, "codex");
  agent.prompt("Delegate");
  agent.send("UserPromptSubmit", { agent_id: "child", prompt: "Help" });
  agent.shell("touch a", { agent_id: "child" });
  agent.shell("touch mine", { tool_target_is_remote: true });
  expect(checkpointsOf(box)).toMatchObject([{ prompt: "Delegate", files: [{ path: "a" }] }]);
});

function gemini(box) {
  const { send } = agentSession(box, "gemini");
  const sender = (event) => (tool_name, tool_input) => send(event, { tool_name, tool_input });
  return { send, before: sender("BeforeTool"), after: sender("AfterTool") };
}

test("Gemini's calls are paired without ids, in any order, though a person changed the content", () => {
  const box = sandbox();
  const { before, after } = gemini(box);
  before("write_file", { file_path: "a", content: "proposed" });
  before("write_file", { file_path: "b", content: "b" });
  box.write("a", "approved");
  box.write("b", "b");
  after("write_file", { content: "approved", file_path: box.path("a") });
  after("write_file", { file_path: "b", content: "b" });
  expect(pathsOf(box)).toEqual([["a"], ["b"]]);
  expect(checkpointsOf(box).filter(({ unconfirmed }) => unconfirmed)).toEqual([]);
});

test("Gemini's repeat of a refused command is not blamed for hand edits made in between", () => {
  const box = sandbox();
  const { before, after } = gemini(box);
  const call = ["run_shell_command", { command: "touch theirs" }];
  before(...call);
  box.write("mine", "mine");
  before(...call);
  box.write("theirs", "");
  after(...call);
  box.ok(["--undo"]);
  expect(Object.keys(projectFiles(box))).toEqual(["mine"]);
});

test("Gemini's command whose start was missed is not taken for the same command in an earlier turn", () => {
  const box = sandbox();
  const { send, before, after } = gemini(box);
  const call = ["run_shell_command", { command: "npm test" }];
  before(...call);
  after(...call);
  box.write("mine", "mine");
  send("BeforeAgent", { prompt: "Again" });
  after(...call);
  expect(checkpointsOf(box)).toEqual([]);
});
