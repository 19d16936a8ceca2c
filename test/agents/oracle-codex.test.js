// Codex is the oracle: turnlog must hold the conversation that Codex last sent, and the usage that it was told.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { logged } from "../integrations/hooks/scene.js";
import { configure } from "../tools/calling.js";
import { scene } from "./scene.js";

/** Calls, results and texts, in order. Codex's instructions are not in its conversation. */
const itemsIn = (input) =>
  input
    .flatMap(({ type, role, call_id, content }) => {
      if (call_id) return `${type} ${call_id}`;
      const texts = typeof content === "string" ? [content] : (content ?? []).map(({ text }) => text);
      return role === "user" || role === "assistant" ? texts.map((text) => `${role} ${text}`) : [];
    })
    .filter((item) => !item.startsWith("user <environment_context>"));

function codex() {
  const { box, turn } = scene("codex");
  let asked = 0;
  /** Does these things in one run, and gives the last thread and what the model last knew of it. */
  function act(actions, steps = []) {
    const replies = steps.map((step) => (typeof step === "string" ? { say: step } : step));
    const { stdout, requests } = turn(JSON.stringify(actions), replies, "app-server");
    asked += requests.length;
    const sent = [...itemsIn(JSON.parse(requests.at(-1)).input), "assistant All done."];
    return { id: JSON.parse(stdout).at(-1), sent };
  }
  function sync() {
    const { status, stdout, stderr } = box.run(["--sync", "--json"]);
    expect({ status, stderr, unknown: JSON.parse(stdout).unknown }).toEqual({
      status: 0,
      stderr: "",
      unknown: [],
    });
    expect(box.json(["--usage"]).total).toMatchObject({ input: 10 * asked, output: 5 * asked });
  }
  const held = (id, flags = ["--whole"]) =>
    itemsIn(JSON.parse(box.ok(["--project-session", id, "--to", "openai-responses", ...flags])).input);
  return { box, turn, act, sync, held };
}

const SPAWN = { call: "spawn_agent", namespace: "multi_agent_v1", input: { message: "count the lines" } };

test("through an edited prompt, a fork, a review, a subagent, a compaction and a resume", () => {
  const { box, act, sync, held } = codex();
  const origin = act(
    [{ prompt: "one" }, { prompt: "two" }, { withdraw: "two" }, { prompt: "three" }],
    [{ shell: "echo hello" }, "ONE", "TWO"],
  );
  const fork = act(
    [
      { resume: origin.id },
      { fork: true },
      { prompt: "four" },
      { withdraw: "four" },
      { review: "look" },
      { prompt: "five" },
    ],
    ["FOUR", "Looks fine."],
  );
  sync();
  expect([held(origin.id), held(fork.id)]).toEqual([origin.sent, fork.sent]);
  expect(origin.sent).not.toContain("user two");

  const delegated = act(
    [{ resume: origin.id }, { prompt: "six", subagents: 1 }, { prompt: "seven" }],
    [SPAWN, "SIX", "SIX"],
  );
  sync();
  expect(held(origin.id)).toEqual(delegated.sent);
  for (const { id } of [origin, fork]) expect(box.json(["--list-sessions", "--children", id]).total).toBe(1);

  // Codex keeps the prompts and a summary. turnlog has both in one handoff.
  const { sent } = act([{ resume: fork.id }, { compact: true }, { prompt: "eight" }], ["The gist."]);
  sync();
  const [handoff, ...after] = held(fork.id, []);
  expect(after).toEqual(sent.slice(-2));
  for (const kept of ["one", "three", "five", "The gist."])
    expect([sent.slice(0, -2).join("\n"), handoff]).toEqual([
      expect.stringContaining(kept),
      expect.stringContaining(kept),
    ]);
  expect(handoff).not.toContain("four");
});

test.each([
  ["its rollouts", ".codex/sessions"],
  ["all of its folder", ".codex"],
])("an edited thread and its fork go on after Codex has lost %s", (_, lost) => {
  const { box, act, sync, held } = codex();
  const origin = act(
    [{ prompt: "one" }, { prompt: "two" }, { withdraw: "two" }, { prompt: "three" }],
    ["ONE", "TWO"],
  );
  const fork = act([{ resume: origin.id }, { fork: true }, { prompt: "four" }]);
  sync();
  rmSync(join(box.userHome, lost), { recursive: true });
  for (const { id, sent } of [fork, origin]) {
    expect(box.json(["--resume", id, "--no-launch"]).action).toBe("restored");
    const resumed = act(
      [{ resume: id }, { prompt: "five" }, { withdraw: "five" }, { prompt: "six" }],
      ["FIVE"],
    );
    expect(resumed.sent).toEqual([...sent, "user six", "assistant All done."]);
    sync();
    expect(held(id)).toEqual(resumed.sent);
  }
});

test("what compaction.recall says reaches the model after Codex has compacted", () => {
  const { box, turn } = codex();
  configure(box, { compaction: { recall: true } });
  box.ok(["--install-hooks", "codex"]);
  const steps = [{ write: "heron.txt", content: "a\n", tokens: 9_000_000 }, { say: "The gist." }];
  const { requests } = turn("Describe the heron", steps);
  expect(requests.map((body) => body.includes("<turnlog_recall>"))).toEqual([false, false, true]);
  expect(requests.at(-1)).toMatch(/<turnlog_recall>.*Describe the heron.*heron\.txt.*<\/turnlog_recall>/);
  expect(logged(box)).toEqual([]);
});
