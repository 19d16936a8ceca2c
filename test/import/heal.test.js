// What an older reader got wrong is corrected from what was kept, and the transcript still only grows.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { foreign } from "../../src/agents/reader.ts";
import { corpusFiles } from "../support/corpus.js";
import { jsonl, sandbox, TESTDATA } from "../support/sandbox.js";
import { GEMINI, OPENCODE, sample, sampleLines, withOlderReader } from "./homes.js";

const CODEX = "codex/rollout-2026-03-02T10-00-00-019cadf0-1a2b-7c3d-8e4f-5a6b7c8d9e0f.jsonl";
const SAMPLES = {
  "claude-code": "claude-code/7c1e0d52-3b8a-4f6e-9a14-5d2c8e7b0a31.jsonl",
  codex: CODEX,
  gemini: GEMINI,
  pi: "pi/2026-03-03T10-00-00-000Z_019cb316-4d5e-7f60-a1b2-c3d4e5f60718.jsonl",
  opencode: OPENCODE,
};

/** It takes every other line for bookkeeping. */
const careless = ({ read }) => {
  let lines = 0;
  return {
    read: (line, ...rest) => (lines++ % 2 ? { draft: foreign(line, "system") } : read(line, ...rest)),
  };
};

async function seen(store, id) {
  const { messages, toolCalls, toolResults, usage, title, updatedAt } = await store.inspect(id);
  const { request } = await store.project(id, { to: "anthropic", whole: true });
  const history = JSON.stringify(request).replace(/\b(?:before-|r)\d+\b/g, "");
  return {
    messages,
    toolCalls,
    toolResults,
    usage,
    title,
    updatedAt,
    history,
    total: (await store.usage({ session: id })).total,
  };
}

async function importedAfresh(path) {
  const store = await sandbox().open();
  return seen(store, (await store.import(path)).sessions[0].id);
}

const corrected = ({ agents }) => agents.reduce((sum, agent) => sum + agent.corrected, 0);

const FILES = [
  ...Object.entries(SAMPLES).map(([format, name]) => ({ format, name, path: sample(name) })),
  ...corpusFiles(...Object.keys(SAMPLES)).filter(({ word }) => word),
];

describe.each(FILES)("$name", ({ format, path }) => {
  test("if it was misread, a sync corrects it without its source, and the source then adds nothing", async () => {
    const box = sandbox();
    const store = await box.open();
    const [{ id, transcript }] = (await withOlderReader(format, careless, () => store.import(path))).sessions;
    await store.rename(id, "mine");
    const [before, right] = [readFileSync(transcript), await importedAfresh(path)];
    expect(await seen(store, id)).not.toEqual(right);

    expect(corrected(await store.sync())).toBeGreaterThan(0);
    expect(await seen(store, "mine")).toEqual(right);
    expect(readFileSync(transcript).subarray(0, before.length).equals(before)).toBe(true);
    expect(corrected(await store.sync())).toBe(0);
    await store.import(path);
    expect([await seen(store, id), (await store.doctor()).findings]).toEqual([right, []]);
  });

  test("if it was read well, it is only stamped", async () => {
    const store = await sandbox().open();
    const [{ id, revision }] = (
      await withOlderReader(
        format,
        () => ({}),
        () => store.import(path),
      )
    ).sessions;
    expect(corrected(await store.sync())).toBe(0);
    expect(await store.inspect(id)).toMatchObject({ revision: revision + 2, rereadAt: null });
    expect((await store.import(path)).sessions[0].added).toBe(0);
  });
});

test("a corrected session is searched, logged and exported once, with its pins and its own messages", async () => {
  const box = sandbox();
  const store = await box.open();
  const [{ id }] = (await withOlderReader("codex", careless, () => store.import(sample(CODEX)))).sessions;
  await store.pin(id, "Never touch the migrations.");
  box.append(id, [{ role: "user", content: "And the heron?" }]);
  await store.search("heron");
  expect(box.run(["--sync"]).stderr).toContain("Corrected 1 Codex session");

  const once = (text) => expect(text.split("And the heron?")).toHaveLength(2);
  for (const options of [{}, { literal: true }])
    expect((await store.search("heron", options)).hits).toHaveLength(1);
  once(box.ok(["--session-log", id]));
  once(box.read((await store.export(id, { out: "out", to: "markdown" })).path).replace(/^- .*/gm, ""));
  const request = box.ok(["--project-session", id, "--to", "anthropic"]);
  once(request);
  expect(request).toContain("Never touch the migrations.");
  expect((await store.fork(id, "fork")).messages).toBe((await store.inspect(id)).messages);
});

const respelled = (value) =>
  JSON.stringify(value, (_, item) =>
    item?.constructor === Object ? Object.fromEntries(Object.entries(item).reverse()) : item,
  ).replaceAll("deploy", "\\u0064eploy");

test.each(["now", "in format 1"])(
  "key order and spelling make no entry new, for a session imported %s",
  (when) => {
    const box = sandbox();
    if (when === "now") box.ok(["--import-session", sample(CODEX)]);
    else box.exec("cp", ["-r", join(TESTDATA, "stores/format-1/store"), box.home]);
    const path = box.write("copy.jsonl", `${sampleLines(CODEX).map(respelled).join("\n")}\n`);
    expect(box.json(["--import-session", path]).sessions).toMatchObject([{ source: "codex", added: 0 }]);
  },
);

describe.each(Object.entries(SAMPLES).slice(0, 4))("an excerpt of %s", (_, name) => {
  const lines = sampleLines(name);
  const [first, middle] = [lines.slice(0, name.startsWith("claude") ? 0 : 1), lines.length >> 1];
  test.each([
    ["its end", [...first, ...lines.slice(middle)]],
    ["both its ends", [...lines.slice(0, middle - 1), ...lines.slice(middle + 1)]],
  ])("that is %s does not spoil the whole", async (_, excerpt) => {
    const box = sandbox();
    const store = await box.open();
    const whole = box.write("whole.jsonl", jsonl(lines));
    await store.import(box.write("excerpt.jsonl", jsonl(excerpt)));
    const [{ id }] = (await store.import(whole)).sessions;
    expect(await seen(store, id)).toEqual(await importedAfresh(whole));
    expect((await store.import(box.path("excerpt.jsonl"))).sessions[0].messages).toBe(
      (await importedAfresh(whole)).messages,
    );
  });
});

test.each(Object.entries(SAMPLES))(
  "a turn that was dropped from %s stays out through a correction",
  async (format, name) => {
    const store = await sandbox().open();
    const withoutReplies = ({ read }) => ({
      read(line, ...rest) {
        const entries = [read(line, ...rest) ?? []].flat();
        return entries.some(({ draft }) => draft.role === "assistant")
          ? { draft: foreign(line, "system") }
          : entries;
      },
    });
    const [{ id }] = (await withOlderReader(format, withoutReplies, () => store.import(sample(name))))
      .sessions;
    await store.drop(id, 1);
    await store.import(sample(name));
    expect((await store.inspect(id)).rereadAt).not.toBeNull();
    const dropped = (await seen(store, id)).history;
    await store.undrop(id);
    expect((await seen(store, id)).history.length).toBeGreaterThan(dropped.length);
    await store.drop(id, 1);
    expect((await seen(store, id)).history).toBe(dropped);
  },
);
