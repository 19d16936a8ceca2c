/** A session or a request that an agent keeps in two places, or under an id that was missed, counts once. */
import { rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { buildDatabase, sampleRows } from "../support/databases.js";
import { sandbox } from "../support/sandbox.js";
import { uuid } from "../support/transcripts.js";
import { atHome, sampleLines, withOlderReader } from "./homes.js";

const listed = async (store) => (await store.list({ allProjects: true })).sessions;
const inputBy = async (store, by) =>
  (await store.usage({ by })).rows.map(({ key, input }) => [key, input]).sort();

describe("Droid's running total", () => {
  function put(box, folder, months, inputTokens, model = "glm-5") {
    const stem = `.factory/sessions/${folder}/${uuid(1)}`;
    atHome(box, `${stem}.settings.json`, JSON.stringify({ model, tokenUsage: { inputTokens } }));
    const prompts = months.map((month) => ({
      type: "message",
      id: month,
      timestamp: `${month}-15T12:00:00.000Z`,
      message: { role: "user", content: `Tides of ${month}` },
    }));
    return atHome(box, `${stem}.jsonl`, [{ type: "session_start", id: uuid(1), cwd: "/port" }, ...prompts]);
  }

  /** Syncs a session as it grows, and then an old copy of it in another folder. */
  async function syncAll(box, store) {
    const paths = [];
    for (const state of [
      ["port", ["2026-03"], 900],
      ["port", ["2026-03", "2026-04"], 950, "kimi"],
      [".", ["2026-03"], 10],
    ]) {
      paths.push(put(box, ...state));
      await store.sync();
    }
    return paths;
  }

  async function expectSpread(store) {
    expect(await inputBy(store, "month")).toEqual([
      ["2026-03", 900],
      ["2026-04", 50],
    ]);
    expect(await inputBy(store, "model")).toEqual([
      ["glm-5", 900],
      ["kimi", 50],
    ]);
    expect(await listed(store)).toMatchObject([{ messages: 2, usage: { input: 950 } }]);
  }

  test("stays with the time and model of each sync, and an old copy does not lower it", async () => {
    const box = sandbox();
    const store = await box.open();
    await syncAll(box, store);
    await expectSpread(store);
  });

  test.each([
    ["are there", () => {}],
    ["are gone", (path) => rmSync(path, { force: true })],
  ])("is corrected where each total replaced the last, if the files %s", async (_, then) => {
    const box = sandbox();
    const store = await box.open();
    const replacing = ({ read }) => ({
      read(line, ...rest) {
        const entry = read(line, ...rest);
        if (!entry.isTotal) return entry;
        return {
          key: "settings",
          draft: { type: "usage", usage: { ...entry.draft.usage, raw: line.$settings.tokenUsage } },
        };
      },
    });
    const paths = await withOlderReader("droid", replacing, () => syncAll(box, store));
    expect((await store.usage()).total.input).toBe(10);
    for (const path of paths) then(path);
    await store.sync();
    await expectSpread(store);
  });
});

test("Goose's running total stays with the time of each sync", async () => {
  const box = sandbox();
  const store = await box.open();
  const rows = sampleRows("goose");
  delete rows.usage_ledger;
  const save = async (name) => {
    buildDatabase(box.path(name), rows).close();
    await store.import(box.path(name));
  };
  await save("march.db");
  const { input } = (await store.usage()).total;
  rows.sessions[0].accumulated_input_tokens += 7;
  rows.messages.push({ ...rows.messages[0], id: 99, created_timestamp: Date.parse("2026-04-15") / 1000 });
  await save("april.db");
  expect(await inputBy(store, "month")).toEqual([
    ["2026-03", input],
    ["2026-04", 7],
  ]);
});

test("Amp's ledger adds the requests and models that replies lack, to an earlier import too", async () => {
  const box = sandbox();
  const store = await box.open();
  const event = (id, input, more) => ({
    id,
    model: "opus",
    tokens: { input, output: 1 },
    timestamp: "2026-03-05T10:00:00Z",
    ...more,
  });
  const thread = {
    id: `T-${uuid(1)}`,
    created: 1772704800000,
    messages: [
      { role: "user", messageId: 0, content: "Tides?" },
      {
        role: "assistant",
        messageId: 1,
        content: "High.",
        usage: { inputTokens: 100, outputTokens: 1, cacheReadInputTokens: 9 },
      },
      { role: "assistant", messageId: 2, content: "Low." },
    ],
    usageLedger: {
      events: [
        event("a", 3, { toMessageId: 1, operationType: "title-generation", model: "haiku" }),
        event("b", 100, { toMessageId: 1, operationType: "inference" }),
        event("c", 4000, { toMessageId: 2, operationType: "inference" }),
      ],
    },
  };
  atHome(box, `.local/share/amp/threads/${thread.id}.json`, JSON.stringify(thread));
  const withoutLedger = ({ unfold }) => ({
    unfold: (document) => unfold({ ...document, usageLedger: undefined }),
  });
  await withOlderReader("amp", withoutLedger, () => store.sync());
  expect((await store.usage()).total.input).toBe(100);
  await store.sync();
  expect(await inputBy(store, "model")).toEqual([
    ["haiku", 3],
    ["opus", 4100],
  ]);
  expect(await listed(store)).toMatchObject([{ messages: 3, usage: { input: 4103, cacheRead: 9 } }]);
  expect((await store.import(box.write("copy.json", JSON.stringify(thread)))).sessions).toMatchObject([
    { added: 0 },
  ]);
});

describe("Cursor's transcript in a folder named for the chat", () => {
  const CHAT = `.cursor/projects/port/agent-transcripts/${uuid(1)}`;
  const said = (text) => [{ role: "user", message: { content: [{ type: "text", text }] } }];
  const guessing = () => ({
    identify: (_lines, _file, { fingerprint }) => ({ sourceId: fingerprint, tentative: true }),
  });

  test("has the folder's id, and its subagents", async () => {
    const box = sandbox();
    const store = await box.open();
    atHome(box, `${CHAT}/subagents/${uuid(2)}/transcript.jsonl`, said("Look"));
    const { sessions } = await store.import(atHome(box, `${CHAT}/transcript.jsonl`, said("Tides?")));
    expect(sessions).toMatchObject([
      { sourceId: uuid(1), resume: expect.stringContaining(`--resume ${uuid(1)}`) },
      { sourceId: uuid(2), parentId: sessions[0].id },
    ]);
  });

  test.each([
    ["is listed once", false, [{ sourceId: uuid(1) }]],
    ["stays deleted", true, []],
  ])("%s after an import that guessed its id", async (_, isDeleted, expected) => {
    const box = sandbox();
    const store = await box.open();
    atHome(box, `${CHAT}/transcript.jsonl`, said("Tides?"));
    await withOlderReader("cursor", guessing, () => store.sync());
    if (isDeleted) await store.delete((await listed(store))[0].id);
    await store.sync();
    expect(await listed(store)).toMatchObject(expected);
  });
});

test("OpenClaw's parked transcripts are read, without their trajectories, and a moved one stays one session", async () => {
  const box = sandbox();
  const store = await box.open();
  const [header, ...lines] = sampleLines("openclaw/main/sessions/a4c4e6f8-1b3d-4a5c-9e7f-0a2b4c6d8e14.jsonl");
  const park = (name, content) =>
    atHome(box, `.openclaw/agents/main/session-sqlite-import-archive/${name}.jsonl.imported-17`, content);
  atHome(box, `.openclaw/agents/main/sessions/${header.id}.jsonl`, [header, ...lines]);
  park(`agent_main.${header.id}`, [header, ...lines]);
  park(`archive-tier.${uuid(2)}`, [{ ...header, id: uuid(2) }, ...lines]);
  park(`archive-tier.${uuid(2)}.trajectory`, [{ traceSchema: "openclaw" }]);
  expect((await store.sync()).failed).toEqual([]);
  expect(await listed(store)).toMatchObject(Array(2).fill({ source: "openclaw", messages: 4 }));
});
