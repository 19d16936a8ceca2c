import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { CORPUS, corpusFiles } from "../support/corpus.js";
import { collect, sandbox } from "../support/sandbox.js";

function stringsIn(value, found = new Set()) {
  if (typeof value === "string") found.add(value);
  else for (const item of Object.values(value ?? {})) stringsIn(item, found);
  return found;
}

describe.skipIf(!CORPUS)("real transcripts", () => {
  test.each(corpusFiles())("$name", async (file) => {
    const box = sandbox();
    const store = await box.open();
    const [session] = (await store.import(file.path)).sessions;
    const { input = 0, output = 0, cache_read = 0, cache_write = 0 } = (file.own ?? file).tokens ?? {};
    expect(session).toMatchObject({
      source: file.format,
      toolCalls: file.tool_calls,
      toolResults: file.tool_results,
      usage: { input, output, cacheRead: cache_read, cacheWrite: cache_write },
    });
    expect((await store.usage({ session: session.id })).total).toMatchObject(session.usage);
    expect(session.title ?? "").not.toMatch(
      /^(<|Caveat|# AGENTS|\[Request|Base directory|This session is being)/,
    );
    if (file.word) expect((await store.search(file.word)).sessions.map(({ id }) => id)).toContain(session.id);
    expect(box.warnings.filter(({ code }) => code !== "gap")).toMatchObject(
      session.messages === 0 ? [{ message: expect.stringContaining("holds no message") }] : [],
    );
    expect((await store.import(file.path)).sessions[0]).toEqual({ ...session, added: 0 });

    // Every string of the source is in a record or a blob.
    const records = await collect(store.events(session.id));
    const kept = stringsIn(records);
    const whole = [];
    for (const hash of new Set(records.flatMap(({ blobs }) => blobs ?? []))) {
      const bytes = Buffer.from(await store.artifact(hash));
      whole.push(bytes.toString());
      kept.add(bytes.toString()).add(bytes.toString("base64"));
    }
    const text = readFileSync(file.path, "utf8");
    const lines = file.path.endsWith(".jsonl") ? text.trim().split("\n").map(JSON.parse) : JSON.parse(text);
    const lost = [...stringsIn(lines)].filter(
      (text) => text.length > 20 && !kept.has(text) && !whole.some((blob) => blob.includes(text)),
    );
    expect(lost).toEqual([]);
  });
});
