/** Cline, Kimi Code, Kilo CLI and Goose, for real. Other files have the tests that they share with the rest. */
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { logged, projectFiles } from "../integrations/hooks/scene.js";
import { REAL_AGENTS } from "./agents.js";
import { SUMMARY } from "./drivers/replies.js";
import { afterSummary, children, oracle } from "./oracle.js";
import { scene } from "./scene.js";

const FAILING = { shell: "echo ant; exit 3", tokens: 100, cached: 60 };
const DELEGATE = {
  cline: { tool: "spawn_agent", input: { systemPrompt: "Help.", task: "look around" } },
  "kimi-code": {
    tool: "Agent",
    input: { subagent_type: "coder", description: "look", prompt: "look around" },
  },
  kilo: { tool: "task", input: { subagent_type: "general", description: "look", prompt: "look around" } },
  goose: { tool: "delegate", input: { instructions: "look around" } },
};

const changes = (checkpoints) =>
  checkpoints().map(({ turnNumber, prompt, files }) => [
    turnNumber,
    prompt,
    ...files.map(({ path }) => path),
  ]);

const results = (box, id) =>
  box
    .json(["--session-events", id, "--raw"])
    .events.flatMap(({ content = [] }) => content.filter(({ type }) => type === "tool_result"));

test.each(["cline", "kimi-code", "goose"])(
  "%s: a failure, a subagent and a resume are read exactly",
  (name) => {
    const { box, turn, projected, newest, expectExact } = oracle(name);
    const first = turn("the first", [
      FAILING,
      DELEGATE[name],
      { shell: "echo bee" },
      { say: "nothing here" },
    ]);
    const { id, sourceId } = newest();
    expect(projected(id, "--whole")).toEqual(first);
    expect(results(box, id)[0]).toMatchObject({ isError: true, exitCode: 3 });
    expect(children(box, id)).toMatchObject([{ toolCalls: 1, toolResults: 1, usage: { output: 10 } }]);

    const resume = REAL_AGENTS[name].resume ?? ["editor", sourceId, "allow"];
    const second = turn("the second", [{ shell: "echo cat" }], ...resume);
    expect(projected(id, "--whole")).toEqual(second);
    expect(newest()).toMatchObject({ id, source: name, toolCalls: 3, toolResults: 3 });
    expect(box.json(["--usage", "--by", "model"]).rows.map(({ key }) => key)).toContain("m");
    expectExact();
  },
);

test.each(["kimi-code", "goose"])("%s: after a compaction, the history starts at its summary", (name) => {
  const { turn, projected, newest, expectExact } = oracle(name);
  const { resume } = REAL_AGENTS[name];
  // Kimi Code asks for its summary within the turn, and Goose apart from it, when the next turn begins.
  const full = { tokens: 199_000 };
  const steps = {
    "kimi-code": [{ shell: "echo ant", ...full }, { say: SUMMARY }],
    goose: [{ shell: "echo ant" }, { say: "All done.", isLast: true, ...full }],
  };
  turn("the first", steps[name]);
  const last = turn("the second", [{ shell: "echo bee" }], ...resume);
  expect(afterSummary(projected(newest().id))).toEqual(afterSummary(last));
  expectExact();
});

test("kilo: a subagent's cost is counted once, in a fork too", () => {
  const { box, turn } = scene("kilo");
  const { requests } = turn("Delegate", [DELEGATE.kilo, { say: "nothing here" }]);
  const inFork = turn("Go on", [], "--continue", "--fork").requests;
  box.ok(["--sync"]);
  // Each request has 10 tokens in and 5 out, at the prices in the driver.
  expect(box.json(["--usage"]).total.costUsd).toBeCloseTo((requests.length + inFork.length) * 0.02);
});

test("cline: each turn is undone by itself, in every mode, and the user's own scripts still run", () => {
  const { box, turn, checkpoints } = scene("cline");
  const hooks = join(box.userHome, ".cline/hooks");
  const own = 'cat >/dev/null; echo called >> "$HOME/own-hook.log"\n';
  box.write(join(hooks, "PreToolUse.sh"), own);
  box.ok(["--install-hooks", "cline"]);
  const before = projectFiles(box);

  turn("Tidy the project", [
    { write: "src/new.txt", content: "written by the agent\n" },
    { shell: "rm run.sh; false" },
    DELEGATE.cline,
    { shell: "mv 'old name.txt' new-name.txt", workdir: "lib" },
    { say: "Moved." },
  ]);
  const [session] = box.json(["--list-sessions"]).sessions;
  expect(session).toMatchObject({ id: checkpoints()[0].sessionId, toolCalls: 3, toolResults: 3 });
  expect(box.ok(["--session-log", session.id])).toContain("All done.");
  expect(box.read(join(box.userHome, "own-hook.log"))).toBe("called\n".repeat(4));
  const tidied = projectFiles(box);

  const resume = ["editor", session.sourceId, "allow"];
  turn("Only talk", [], ...resume);
  const patch = "*** Begin Patch\n*** Add File: second.txt\n+second\n*** End Patch";
  turn("One more", [{ tool: "apply_patch", input: { input: patch } }], ...resume);
  expect(changes(checkpoints)).toEqual([
    [1, "Tidy the project", "src/new.txt"],
    [1, "Tidy the project", "run.sh"],
    [1, "Tidy the project", "lib/new-name.txt", "lib/old name.txt"],
    [3, "One more", "second.txt"],
  ]);
  expect(checkpoints().map(({ observed }) => observed)).toEqual([false, true, true, false]);
  box.ok(["--undo", "--turn"]);
  expect(projectFiles(box)).toEqual(tidied);
  box.ok(["--undo", "--turn"]);
  expect(projectFiles(box)).toEqual(before);

  // With --yolo, Cline adds a reminder as if from the user, and a run ends with a call.
  const submit = { tool: "submit_and_exit", input: { summary: "The script is gone.", verified: true } };
  turn("Be bold", [{ shell: "rm run.sh" }, { ...submit, isLast: true }], "--yolo");
  expect(changes(checkpoints).at(-1)).toEqual([1, "Be bold", "run.sh"]);
  expect(box.ok(["--session-log", checkpoints().at(-1).sessionId])).toMatch(/user \(injected\).*\n.*SYSTEM/);
  box.ok(["--undo", "--turn"]);
  expect(projectFiles(box)).toEqual(before);
  expect(logged(box)).toEqual([]);

  box.ok(["--uninstall-hooks", "cline"]);
  expect([readdirSync(hooks), box.read(join(hooks, "PreToolUse.sh"))]).toEqual([["PreToolUse.sh"], own]);
});

test("kimi-code: a failed command and a subagent's work are undone with their turn, beside the user's hook", () => {
  const { box, turn, checkpoints } = scene("kimi-code");
  box.ok(["--install-hooks", "kimi-code"]);
  const before = projectFiles(box);
  turn("Tidy the project", [
    DELEGATE["kimi-code"],
    { tool: "Bash", input: { command: "mv 'old name.txt' new-name.txt", cwd: box.path("lib") } },
    { say: "Moved." },
    { shell: "rm run.sh; false" },
    { write: "new.txt", content: "written by the agent\n" },
  ]);
  box.ok(["--sync"]);
  const [{ id }] = box.json(["--list-sessions"]).sessions;
  expect(checkpoints()[0]).toMatchObject({ sessionId: children(box, id)[0].id, prompt: "Tidy the project" });
  expect(box.read(join(box.userHome, "own-hook.log"))).toContain("called");
  box.ok(["--undo", "--turn"]);
  expect(projectFiles(box)).toEqual(before);
  expect(logged(box)).toEqual([]);
});

test.each(["cline", "kimi-code"])("%s: with hooks, the user is still asked, and a refusal holds", (name) => {
  const { box, turn, checkpoints } = scene(name);
  box.ok(["--install-hooks", name]);
  const before = projectFiles(box);
  const { stdout } = turn("Remove it", [{ shell: "rm run.sh" }], "editor", "new", "reject");
  expect(stdout).toContain("Asked about");
  expect([projectFiles(box), checkpoints()]).toEqual([before, []]);
});
