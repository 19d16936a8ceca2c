import { join } from "node:path";
import { expect, test } from "vitest";
import { atHome } from "../import/homes.js";
import { importLines } from "../support/importing.js";
import { collect, sandbox } from "../support/sandbox.js";

const ID = "acc4e6f8-1b3d-4a5c-9e7f-0a2b4c6d8e1c";
const PRODUCT = ".gemini/antigravity-ide";
const LOGS = `${PRODUCT}/brain/${ID}/.system_generated/logs`;

const step = (index, source, type, more) => ({
  step_index: index,
  source,
  type,
  status: "DONE",
  created_at: new Date(Date.UTC(2026, 2, 5, 10, 0, index)).toISOString(),
  ...more,
});
const prompt = (index, text) =>
  step(index, "USER_EXPLICIT", "USER_INPUT", { content: `<USER_REQUEST>\n${text}\n</USER_REQUEST>` });
const calls = (index, ...list) =>
  step(index, "MODEL", "PLANNER_RESPONSE", { tool_calls: list.map(([name, args]) => ({ name, args })) });
const result = (index, content, more) => step(index, "MODEL", "GENERIC", { content, ...more });
const run = (CommandLine) => ["run_command", { CommandLine, Cwd: "/port" }];

test("results find their calls past a notice, a missing step and a refusal", async () => {
  const { box, records, summary } = await importLines([
    prompt(0, "Check"),
    calls(1, run("one"), run("two")),
    step(2, "SYSTEM", "EPHEMERAL_MESSAGE"),
    result(3, "Created At: now\nCompleted At: now\n\n\tThe command failed with exit code: 3"),
    result(4, "two"),
    calls(5, run("lost"), run("refused")),
    step(7, "SYSTEM", "ERROR_MESSAGE", { content: "Denied" }),
  ]);
  const parts = records.flatMap(({ content = [] }) => content);
  const commandOf = (callId) => parts.find(({ id }) => id === callId).input.CommandLine;
  const results = parts.filter(({ callId }) => callId);
  expect(results.map(({ callId, exitCode, isError }) => [commandOf(callId), exitCode, isError])).toEqual([
    ["one", 3, false],
    ["two", undefined, false],
    ["refused", undefined, true],
  ]);
  expect([summary.workdir, box.warnings]).toEqual(["/port", []]);
});

test.each([
  ["transcript", "transcript_full"],
  ["transcript_full", "transcript"],
])("the whole text wins if %s is imported before %s", async (...order) => {
  const box = sandbox();
  const store = await box.open();
  const write = (args) => calls(1, ["write_to_file", args]);
  const lines = {
    transcript_full: write({ TargetFile: "/port/a.txt", CodeContent: "high\nlow\nslack\n" }),
    transcript: {
      ...write({ TargetFile: '"/port/a.txt"', CodeContent: '"high\\n\n<truncated 12 bytes>' }),
      truncated_fields: ["tool_calls"],
    },
  };
  const added = [];
  for (const name of order) {
    const path = atHome(box, `${LOGS}/${name}.jsonl`, [
      prompt(0, "Write"),
      lines[name],
      result(2, "Created file"),
    ]);
    const [{ id, ...session }] = (await store.import(path)).sessions;
    expect(session).toMatchObject({ sourceId: ID, messages: 3, toolCalls: 1 });
    added.push((await store.changes({ session: id })).files[0].added);
  }
  expect(added.map((lines) => lines || 0)).toEqual([order[0] === "transcript" ? 0 : 3, 3]);
});

test("blame traces lines to its edit calls, in the folder that the editor lists", async () => {
  const box = sandbox();
  const TargetFile = box.write("tides.txt", "high water at 6:40\nlow water at 12:55\n");
  const conversations = { [ID]: { summary: { WorkspaceURIs: [`file://${box.cwd}`] } } };
  atHome(box, `${PRODUCT}/cache/conversation_metadata.json`, JSON.stringify({ conversations }));
  const ReplacementChunks = [
    { TargetContent: "low water at noon", ReplacementContent: "low water at 12:55" },
  ];
  atHome(box, `${LOGS}/transcript_full.jsonl`, [
    prompt(0, "Write the tides"),
    calls(1, ["run_command", { CommandLine: "ls", Cwd: join(box.cwd, "docs") }]),
    result(2, "none"),
    calls(3, ["write_to_file", { TargetFile, CodeContent: "high water at 6:40\nlow water at noon\n" }]),
    result(4, "Created file"),
    calls(5, ["multi_replace_file_content", { TargetFile, ReplacementChunks }]),
    result(6, "Changed"),
  ]);
  box.ok(["--sync"]);
  const [{ id, workdir }] = box.json(["--list-sessions"]).sessions;
  expect(workdir).toBe(box.cwd);
  const { lines } = box.json(["--blame", "tides.txt"]);
  expect(lines.map((line) => JSON.stringify(line).includes(id))).toEqual([true, true]);
});

test("steps that an undo removed are rewound", async () => {
  const box = sandbox();
  const store = await box.open();
  const start = [prompt(0, "Hello"), step(1, "MODEL", "PLANNER_RESPONSE", { content: "Hi." })];
  for (const last of [prompt(2, "A mistake"), { ...prompt(9, "Thanks"), step_index: 2 }]) {
    atHome(box, `${LOGS}/transcript.jsonl`, [...start, last]);
    await store.sync();
  }
  const [{ id }] = (await store.list({ allProjects: true })).sessions;
  expect(JSON.stringify((await store.project(id, { to: "anthropic" })).request)).toMatch(
    /^(?!.*mistake).*Hi\..*Thanks/,
  );
  expect(JSON.stringify(await collect(store.events(id)))).toContain("A mistake");
});
