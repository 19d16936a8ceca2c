import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { describe, expect, test } from "vitest";
import { conversation, GEMINI, OPENCODE, sample, sampleLines } from "../import/homes.js";
import { importLines } from "../support/importing.js";
import { collect, jsonl, sandbox } from "../support/sandbox.js";

const usage = { input: 400, output: 47, cacheRead: 1500, cacheWrite: 0 };
const none = { input: 0, output: 0, costUsd: null };
const SAMPLES = [
  [GEMINI, "Why is the café menu sorted wrongly?", { ...usage, costUsd: null }, "collator"],
  [OPENCODE, "The naïve checkout test is flaky", { ...usage, costUsd: 0.02 }, "await"],
  ["nullray/invoices.jsonl", "Round the € totals on invoices", { ...usage, costUsd: null }, "cents"],
  ["openai-chat/weather.json", "Will it rain in Zürich?", none, "showers"],
  ["anthropic-messages/timetable.json", "When is the last train to Malmö?", none, "departure"],
  [
    "swe-agent/leap-year.traj",
    "1900 is reported as a leap year — fix it",
    { input: 400, output: 47, costUsd: 0.02 },
    "pytest",
  ],
  [
    "mini-swe-agent/typo.traj.json",
    "Fix the typo in the résumé template",
    { ...usage, costUsd: 0.02 },
    "recieve",
  ],
  ["openhands/port.json", "The façade server will not start", usage, "listen"],
  ["atif/changelog.trajectory.json", "Add “2.0” to the changelog", { ...usage, costUsd: 0.02 }, "saved"],
];

describe.each(SAMPLES)("%s", (name, title, usage, word) => {
  const source = name.split("/")[0];
  const tools = source === "mini-swe-agent" ? 0 : 1;

  test("imports once, with its title, tools and tokens, and is found", async () => {
    const box = sandbox();
    const store = await box.open();
    const [session] = (await store.import(sample(name))).sessions;
    expect(session).toMatchObject({ source, title, usage, toolCalls: tools, toolResults: tools });
    expect((await store.search(word)).sessions.map(({ id }) => id)).toEqual([session.id]);
    expect((await store.import(sample(name))).sessions).toEqual([{ ...session, added: 0 }]);
    await store.import(sample(name), { as: "copy" });
    expect((await store.usage()).total).toMatchObject(usage);
    expect(box.warnings).toEqual([]);
  });

  test("is the same with a BOM, CRLF, blank lines, no last newline and the wrong extension", async () => {
    const text = readFileSync(sample(name), "utf8");
    const { box, store, summary } = await importLines(text, basename(name));
    const saved = `\uFEFF\r\n${text.trim().replaceAll("\n", "\r\n\r\n")}`;
    const path = box.write(`other/${basename(name).replace(/\.\w+$/, ".txt")}`, saved);
    expect((await store.import(path)).sessions).toEqual([{ ...summary, added: 0 }]);
    expect(box.warnings).toEqual([]);
  });

  if (!name.endsWith(".jsonl"))
    test("is the same on one line, and refused whole when cut short", async () => {
      const text = readFileSync(sample(name), "utf8");
      const box = sandbox();
      const store = await box.open();
      await expect(store.import(box.write("cut.json", text.slice(0, -20)))).rejects.toThrow(
        /cut.json is cut short/,
      );
      expect((await store.list({ allProjects: true })).total).toBe(0);
      const [session] = (await store.import(box.write("a.jsonl", JSON.stringify(JSON.parse(text))))).sessions;
      expect((await store.import(sample(name))).sessions).toEqual([{ ...session, added: 0 }]);
    });
});

test("lines that were gathered into one list, with their numbers in quotes, are the same session", async () => {
  const { box, summary } = await importLines(sampleLines(GEMINI));
  const quoted = JSON.stringify(
    sampleLines(GEMINI),
    (_, value) => (typeof value === "number" ? String(value) : value),
    2,
  );
  const other = await box.open({ home: box.path("other") });
  const { id, messages, usage } = summary;
  expect((await other.import(box.write("list.json", quoted))).sessions).toMatchObject([
    { id, messages, usage },
  ]);
});

test("a message of a kind that is not known is kept, with a warning", async () => {
  const { box, records } = await importLines([
    ...sampleLines("nullray/invoices.jsonl"),
    { ts: 1, role: "critic", content: "poor" },
  ]);
  expect(box.warnings).toMatchObject([
    { message: expect.stringMatching(/line 5: it looks like a message/) },
    { code: "unknown_kind" },
  ]);
  expect(records.find(({ type }) => type === "foreign").native.content).toBe("poor");
});

test.each([
  ["codex/rollout-2026-03-02T10-00-00-019cadf0-1a2b-7c3d-8e4f-5a6b7c8d9e0f.jsonl", /"type": ?"message"/g],
  [OPENCODE, /"type": "text"/g],
])("text under a new type name is still text, in %s", async (name, type) => {
  const text = readFileSync(sample(name), "utf8");
  const [before, after] = [
    await importLines(text),
    await importLines(text.replace(type, '"type":"utterance"')),
  ];
  expect(JSON.stringify(after.records)).toContain("utterance");
  expect(after.summary.title).toBe(before.summary.title);
});

describe("a list of messages", () => {
  const chat = (...texts) =>
    JSON.stringify(texts.map((content, index) => ({ role: index % 2 ? "assistant" : "user", content })));

  test("that has grown adds only its new messages, even one that it has said before", async () => {
    const { box, store, summary } = await importLines(chat("start", "ok"), "a.json");
    await store.import(box.write("a.json", chat("start", "ok", "start", "ok")));
    expect(await conversation(store, summary.id)).toEqual(["start", "ok", "start", "ok"]);
  });

  test("that took another turn is rewound, and the old turn is still found", async () => {
    const { box, store, summary, path } = await importLines(chat("start", "ok", "zebra", "done"), "a.json");
    await store.import(box.write("a.json", chat("start", "ok", "okapi", "done")));
    expect(await conversation(store, summary.id)).toEqual(["start", "ok", "okapi", "done"]);
    expect((await store.search("zebra")).total).toBe(1);
    expect((await store.import(path)).sessions[0].added).toBe(0);
  });

  test("is another session than one elsewhere that only begins alike", async () => {
    const { box, store, summary } = await importLines(chat("task", "plan a"), "one/run.json");
    const second = box.write("two/run.json", chat("task", "plan b"));
    const [other] = (await store.import(second)).sessions;
    expect(await conversation(store, summary.id)).toEqual(["task", "plan a"]);
    expect(await conversation(store, other.id)).toEqual(["task", "plan b"]);
    expect((await store.import(second)).sessions).toEqual([{ ...other, added: 0 }]);
  });

  test("may put its request in a tag", async () => {
    const { summary } = await importLines(
      chat("<task_description>Feed the okapi</task_description>", "ok"),
      "a.json",
    );
    expect(summary.title).toContain("Feed the okapi");
  });

  test("may have one message on each line", async () => {
    const { summary } = await importLines(jsonl(JSON.parse(chat("start", "ok"))));
    expect(summary).toMatchObject({ source: "openai-chat", messages: 2, title: "start" });
  });

  test("keeps an entry that is no message, and says which", async () => {
    const { box, store, summary } = await importLines(
      JSON.stringify([...JSON.parse(chat("start")), { role: "critic", verdict: "poor" }]),
    );
    expect(box.warnings).toMatchObject([
      { code: "bad_line", message: expect.stringContaining("entry 2") },
      { code: "unknown_kind" },
    ]);
    expect(await collect(store.events(summary.id))).toContainEqual(
      expect.objectContaining({ native: { role: "critic", verdict: "poor" } }),
    );
  });

  test("that nests too deeply is refused", async () => {
    const deep = `[{"role":"user","content":"a","x":${"[".repeat(100_000)}${"]".repeat(100_000)}}]`;
    await expect(importLines(deep)).rejects.toMatchObject({ code: "too_large" });
  });
});

test.each(["[]", "[1, 2]", '{\n  "name": "app"\n}', '[{"role":"admin","name":"x"}]'])(
  "%j is no transcript",
  async (text) => {
    await expect(importLines(text, "a.json")).rejects.toThrow(/is not a transcript that turnlog knows/);
  },
);
