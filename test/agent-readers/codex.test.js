import { expect, test } from "vitest";
import { conversation } from "../import/homes.js";
import { importLines } from "../support/importing.js";
import { jsonl } from "../support/sandbox.js";
import { codex, uuid } from "../support/transcripts.js";

const userItem = (text) => ({ type: "message", role: "user", content: [{ type: "input_text", text }] });

test("takes each message once, its model from the turn, and the title from what was typed", async () => {
  const session = codex();
  session.item(userItem("<environment_context>\n<cwd>/x</cwd>\n</environment_context>"));
  session.item(userItem("# AGENTS.md instructions for /x\n\nBe brief."));
  session.prompt(
    "# Context from my IDE setup:\n\n## Open tabs:\n- a.ts\n\n## My request for Codex:\nfix the ibex\n",
  );
  session.tool("shell", { command: ["false"] }, JSON.stringify({ output: "", metadata: { exit_code: 2 } }));
  session.say("done");
  const { summary, records, store } = await importLines(session.lines);
  expect(summary).toMatchObject({
    title: "fix the ibex",
    model: "gpt-test",
    provider: "openai",
    messages: 6,
    toolCalls: 1,
  });
  expect(records.find(({ role }) => role === "tool").content[0].exitCode).toBe(2);
  expect((await store.search("ibex")).hits).toHaveLength(1);
});

test("a rollback takes turns out of the history, however the file is read", async () => {
  const session = codex();
  const turn = (text) => [session.prompt(text), session.say(text.toUpperCase())];
  const rollBack = (num_turns) => session.add("event_msg", { type: "thread_rolled_back", num_turns });
  for (const text of ["a", "b", "c"]) turn(text);
  const { box, store, path, summary } = await importLines(session.lines);
  for (const [turns, next, history] of [
    [0, "d", "aAbBcCdD"],
    [2, "e", "aAbBeE"],
    [2, "f", "aAfF"],
    [9, "g", "gG"],
  ]) {
    rollBack(turns);
    turn(next);
    await store.import(box.write(path, jsonl(session.lines)));
    const whole = await importLines(session.lines);
    for (const each of [store, whole.store])
      expect((await conversation(each, summary.id)).join("")).toBe(history);
  }
  const [again] = (await store.import(box.write(path, `\ufeff${jsonl(session.lines)}`))).sessions;
  expect([again.messages, (await conversation(store, summary.id)).join("")]).toEqual([14, "gG"]);
});

test("a count that starts again is taken whole, though it is higher than the last", async () => {
  const session = codex();
  session.spend(100, 0, 1);
  const resumed = codex();
  resumed.spend(300, 0, 2);
  const { summary } = await importLines([...session.lines, resumed.lines.at(-1)]);
  expect(summary.usage).toMatchObject({ input: 400, output: 3 });
});

test("a forked subagent owns only what follows the copy of its parent", async () => {
  const source = { subagent: { thread_spawn: { parent_thread_id: uuid(10), agent_role: "explorer" } } };
  const fork = codex({ id: uuid(20), meta: { forked_from_id: uuid(10), source } });
  fork.add("session_meta", { id: uuid(10), cwd: "/home/dev/app" });
  fork.add("event_msg", { type: "task_started", turn_id: uuid(11) });
  fork.spend(100, 0, 1);
  fork.add("event_msg", { type: "task_started", turn_id: uuid(21) });
  fork.spend(50, 0, 1);
  const { summary } = await importLines(fork.lines);
  const { summary: parent } = await importLines(codex({ id: uuid(10) }).lines);
  expect(summary).toMatchObject({
    sourceId: uuid(20),
    parentId: parent.id,
    profile: "explorer",
    usage: { input: 50 },
    inheritedUsage: { input: 100 },
  });
});

test("reads the oldest rollouts, which have no envelope", async () => {
  const lines = [
    { id: uuid(5), timestamp: "2025-06-01T00:00:00Z", instructions: null },
    { record_type: "state" },
    userItem("hello"),
  ];
  expect((await importLines(lines)).summary).toMatchObject({
    sourceId: uuid(5),
    title: "hello",
    messages: 1,
  });
});

const counted = (total, last) => [
  "event_msg",
  {
    type: "token_count",
    info: { total_token_usage: { input_tokens: total }, last_token_usage: { input_tokens: last } },
  },
];
const recorded = (input_tokens) => ["token_usage_record", { response_id: "r", usage: { input_tokens } }];

test.each([
  [
    "two totals in turn",
    [counted(500, 500), counted(10, 10), counted(520, 20), counted(10, 10), counted(25, 15)],
    545,
  ],
  ["a total that falls back and goes on", [counted(900, 900), counted(400, 50), counted(430, 30)], 980],
  ["a total that falls back only once", [counted(900, 900), counted(400, 50), counted(930, 30)], 980],
  ["a request that is only in the total", [counted(100, 100), counted(800, 50)], 800],
  [
    "a request that is only in a record",
    [recorded(100), counted(100, 100), recorded(700), counted(100, 0)],
    800,
  ],
  ["a total repeated after a record", [counted(9, 9), recorded(100), counted(9, 9), counted(109, 100)], 109],
  ["records that stop", [recorded(100), counted(100, 100), counted(130, 30)], 130],
])("usage is right with %s", async (_, lines, input) => {
  const session = codex();
  for (const line of lines) session.add(...line);
  expect((await importLines(session.lines)).summary.usage.input).toBe(input);
});

test.each(["review", { other: "guardian" }])("a thread for %j is its parent's child", async (subagent) => {
  const child = codex({ id: uuid(20), meta: { parent_thread_id: uuid(10), source: { subagent } } });
  const { summary: parent } = await importLines(codex({ id: uuid(10) }).lines);
  expect((await importLines(child.lines)).summary.parentId).toBe(parent.id);
});
