// What running these agents showed about their formats, and the correction of earlier imports.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { atHome, opencodeDatabase, opencodeExport, sample, withOlderReader } from "../import/homes.js";
import { buildDatabase, sampleRows } from "../support/databases.js";
import { importLines } from "../support/importing.js";
import { collect, sandbox } from "../support/sandbox.js";

const T = Date.UTC(2026, 8, 1, 10);
const all = async (store, options) => (await store.list({ allProjects: true, ...options })).sessions;
const byModel = async (store) =>
  Object.fromEntries((await store.usage({ by: "model" })).rows.map(({ key, input }) => [key, input]));

describe("Kilo", () => {
  const EXPORT = sample("kilo/ses_4a1b2c3d3ffeKd5RwB8nYq2Hc7.json");
  const session = () => JSON.parse(readFileSync(EXPORT, "utf8"));
  function database(box, path, ...sessions) {
    const { db, save } = opencodeDatabase(join(box.userHome, path));
    onTestFinished(() => db.close());
    sessions.forEach(save);
    return db;
  }

  test("its database and its export are one session, beside opencode's own", async () => {
    const box = sandbox();
    database(box, ".local/share/kilo/kilo.db", session());
    database(box, ".local/share/opencode/opencode.db", opencodeExport());
    const store = await box.open();
    await store.sync();
    await store.import(EXPORT);
    expect((await all(store)).map(({ source }) => source).sort()).toEqual(["kilo", "opencode"]);
    expect(box.warnings).toEqual([]);
  });

  test("a subagent's cost is not counted in the reply that started it", async () => {
    const { summary } = await importLines(readFileSync(EXPORT, "utf8"));
    expect(summary).toMatchObject({ source: "kilo", toolResults: 1, usage: { input: 120, costUsd: 0.5 } });
  });

  test("a database elsewhere is known by KILO_DB, its name or its tables", async () => {
    const box = sandbox();
    database(box, "work.db", session());
    box.ok(["--sync"], { env: { KILO_DB: join(box.userHome, "work.db") } });
    expect(box.json(["--list-sessions", "--all-projects"]).sessions).toMatchObject([{ source: "kilo" }]);

    database(box, "kilo copy.db", session()).exec(
      "CREATE TABLE kilo_board (id); CREATE TABLE kilo_board_message (id); INSERT INTO kilo_board VALUES (1)",
    );
    database(box, "kilo-2026.db", session());
    for (const name of ["kilo copy.db", "kilo-2026.db"])
      expect(box.json(["--import-session", join(box.userHome, name)]).sessions).toMatchObject([
        { source: "kilo" },
      ]);
  });

  test("a session that was taken for opencode's is archived, and its cost is counted once", async () => {
    const box = sandbox();
    const path = ".local/share/kilo/kilo.db";
    database(box, path, session());
    const store = await box.open();
    const withWholeCost = ({ read }) => ({
      read(line, ...rest) {
        const entries = read(line, ...rest);
        if (entries[0]?.draft.usage) entries[0].draft.usage.costUsd = line.info.cost;
        return entries;
      },
    });
    await withOlderReader("opencode", withWholeCost, () =>
      withOlderReader(
        "kilo",
        () => ({ database: undefined }),
        () => store.import(join(box.userHome, path)),
      ),
    );
    expect(await all(store)).toMatchObject([{ source: "opencode", usage: { costUsd: 1.5 } }]);
    await store.sync();
    expect(await all(store)).toMatchObject([{ source: "kilo" }]);
    expect((await store.usage()).total).toMatchObject({ input: 120, costUsd: 0.5 });
  });

  test("a session that opencode really has too is not archived", async () => {
    const box = sandbox();
    database(box, ".local/share/opencode/opencode.db", opencodeExport());
    const store = await box.open();
    await store.sync();
    database(box, ".local/share/kilo/kilo.db", opencodeExport());
    await store.sync();
    expect([(await all(store)).length, box.warnings]).toEqual([2, []]);
  });
});

describe("Kimi Code", () => {
  const WIRE = ".kimi-code/sessions/wd_shop_1/session_1/agents/main/wire.jsonl";
  const counts = (inputOther) => ({ inputOther, output: 5 });
  const used = (model, input) => ({ type: "usage.record", model, usage: counts(input), usageScope: "turn" });
  const event = (fields) => ({ type: "context.append_loop_event", event: fields });
  const said = (text) => event({ type: "content.part", part: { type: "text", text } });
  const wire = (...lines) =>
    [
      { type: "metadata", protocol_version: "1.5", created_at: T },
      { type: "context.append_message", message: { role: "user", content: [{ type: "text", text: "Go" }] } },
      ...lines,
    ].map((line, index) => ({ ...line, time: T + index }));
  const named = (alias, model, input) => ({
    "in the request": [{ type: "llm.request", model, modelAlias: alias }, said("Done."), used(alias, input)],
    "at the step's end": [
      used(alias, input),
      said("Done."),
      event({ type: "step.end", usage: counts(input), model }),
    ],
  });

  describe.each(["in the request", "at the step's end"])("with the model named %s", (where) => {
    const lines = wire(
      ...named("main", "kimi-k3", 100)[where],
      ...named("main", "kimi-k3", 20)[where],
      ...named("quick", "kimi-k2", 3)[where],
    );
    const expected = { "kimi-k3": 120, "kimi-k2": 3 };

    test("usage counts under the model, not its alias, wherever a sync stops", async () => {
      const box = sandbox();
      const store = await box.open();
      for (let length = 2; length <= lines.length; length++) {
        atHome(box, WIRE, lines.slice(0, length));
        await store.sync();
      }
      expect([await byModel(store), box.warnings]).toEqual([expected, []]);
    });

    test("usage that was imported under the alias is corrected", async () => {
      const box = sandbox();
      const store = await box.open();
      atHome(box, WIRE, lines);
      const byAlias = ({ read }) => ({
        read: (line, _memory, ...rest) => ({ draft: read(line, {}, ...rest).draft }),
      });
      await withOlderReader("kimi-code", byAlias, () => store.sync());
      expect(await byModel(store)).toEqual({ main: 120, quick: 3 });
      await store.sync();
      expect([await byModel(store), (await all(store))[0].messages]).toEqual([expected, 4]);
    });
  });

  test.each([{ contextSummary: "So far" }, { summary: { content: [{ type: "text", text: "So far" }] } }])(
    "a compaction is read from %j",
    async (fields) => {
      const { records } = await importLines(wire({ type: "context.apply_compaction", ...fields }));
      expect(records.filter(({ type }) => type === "compaction")).toMatchObject([{ summary: "So far" }]);
    },
  );
});

describe("Cline", () => {
  const MESSAGES = ".cline/data/sessions/1_a/1_a.messages.json";
  const user = (text, metadata) => ({ role: "user", content: [{ type: "text", text }], metadata });
  const outcomes = [
    { query: "make", result: "", error: "Command exited with code 2", success: false },
    { query: "ls", result: "a\n", success: true },
  ];
  const messages = [
    user('<user_input mode="yolo">Build it</user_input>'),
    user("Go on until you are done.", { userRunSpan: 0 }),
    { role: "assistant", content: [{ type: "tool_use", id: "c1", name: "run_commands", input: {} }] },
    { role: "user", content: [{ type: "tool_result", tool_use_id: "c1", content: outcomes }] },
    user("[TASK RESUMPTION] Please continue."),
    { role: "assistant", content: [{ type: "text", text: "It failed." }] },
  ].map((message, index) => ({ id: `m${index}`, ts: T + index, ...message }));
  const document = JSON.stringify({ version: 1, updated_at: "x", agent: "lead", sessionId: "1_a", messages });

  async function expectRight(store) {
    const [{ id, messages: count }] = await all(store);
    const records = (await collect(store.events(id))).filter(({ type }) => type === "message").slice(-6);
    expect([count, ...records.map(({ voice }) => voice ?? null)]).toEqual([
      ...[6, null, "injected", null, null, "injected", null],
    ]);
    expect(records[3].content).toMatchObject([{ isError: true, exitCode: 2 }]);
  }

  test("its own reminders are not prompts, and a call fails if any of its commands did", async () => {
    await expectRight((await importLines(document, "1_a.messages.json")).store);
  });

  test.each(["kept", "gone"])("an earlier import is corrected, with the file %s", async (file) => {
    const box = sandbox();
    const store = await box.open();
    const path = atHome(box, MESSAGES, document);
    const asPrompts = ({ read }) => ({
      read(...args) {
        const entry = read(...args);
        entry.draft.voice = undefined;
        for (const part of entry.draft.content ?? [])
          Object.assign(part, { isError: undefined, exitCode: undefined });
        return entry;
      },
    });
    await withOlderReader("cline", asPrompts, () => store.sync());
    if (file === "gone") rmSync(path);
    await store.sync();
    await expectRight(store);
  });
});

test("Goose: a summary is a compaction, in an earlier import too", async () => {
  const box = sandbox();
  const rows = sampleRows("goose");
  const last = rows.messages.at(-1);
  const hidden = (role, text, offset) => ({
    ...last,
    id: last.id + offset,
    role,
    content_json: JSON.stringify([{ type: "text", text }]),
    metadata_json: '{"userVisible":false,"agentVisible":true}',
  });
  rows.messages.push(
    hidden("user", "The tide was corrected.", 1),
    hidden("assistant", "The previous message contains a summary of it all.", 2),
  );
  buildDatabase(join(box.userHome, ".local/share/goose/sessions/sessions.db"), rows).close();
  const store = await box.open();
  const unmarked = ({ read }) => ({ read: ({ $isSummary: _, ...line }, ...rest) => read(line, ...rest) });
  await withOlderReader("goose", unmarked, () => store.sync());
  const { id } = (await all(store)).find(({ sourceId }) => sourceId === last.session_id);
  const request = () => box.ok(["--project-session", id, "--to", "openai-chat", "--open-ended"]);
  expect(request()).toContain("tool_calls");
  await store.sync();
  expect(request()).toMatch(/The tide was corrected.*summary of it all/s);
  expect(request()).not.toContain("tool_calls");
});
