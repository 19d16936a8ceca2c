/** Real files of the further agents, in the folder that `TURNLOG_MORE_CORPUS` names. */
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { opensTurn } from "../../src/model/message.ts";
import { buildDatabase } from "../support/databases.js";
import { collect, sandbox } from "../support/sandbox.js";

const CORPUS = process.env.TURNLOG_MORE_CORPUS;
const json = (name) => JSON.parse(readFileSync(join(CORPUS, name), "utf8"));
const files = CORPUS ? Object.entries(json("expected.json")) : [];

/** A database is opened as a copy. Cursor's was published as one chat's rows. */
function pathOf(box, name, format) {
  if (format === "goose") copyFileSync(join(CORPUS, name), box.path("agent.db"));
  else if (format === "cursor-ide") {
    const { head, data, bubbles, content_blobs } = json(name);
    buildDatabase(box.path("agent.db"), {
      ItemTable: [{ key: "composer.composerHeaders", value: { allComposers: [head] } }],
      cursorDiskKV: [
        { key: `composerData:${data.composerId}`, value: data },
        ...bubbles.map((value) => ({ key: `bubbleId:${data.composerId}:${value.bubbleId}`, value })),
        ...Object.entries(content_blobs).map(([hash, value]) => ({ key: `composer.content.${hash}`, value })),
      ],
    }).close();
  } else return join(CORPUS, name);
  return box.path("agent.db");
}

describe.skipIf(!CORPUS)("real files of further agents", () => {
  test.each(files)("%s", async (name, file) => {
    const box = sandbox();
    const store = await box.open();
    const path = pathOf(box, name, file.format);
    const { sessions, failed } = await store.import(path);
    const sum = (value) => sessions.reduce((total, session) => total + value(session), 0);
    const records = (await Promise.all(sessions.map(({ id }) => collect(store.events(id))))).flat();
    expect({
      sources: sessions.map(({ source }) => source),
      user_prompts: records.filter((record) => record.type === "message" && opensTurn(record)).length,
      tool_calls: sum(({ toolCalls }) => toolCalls),
      tool_results: sum(({ toolResults }) => toolResults),
      tokens: records.some(({ usage }) => usage)
        ? {
            input: sum(({ usage }) => usage.input),
            output: sum(({ usage }) => usage.output),
            cache_read: sum(({ usage }) => usage.cacheRead),
            cache_write: sum(({ usage }) => usage.cacheWrite),
          }
        : null,
    }).toEqual({
      sources: Array(file.sessions ?? 1).fill(file.format.replace(/^cursor-.*/, "cursor")),
      user_prompts: file.user_prompts,
      tool_calls: file.tool_calls,
      tool_results: file.tool_results,
      tokens: file.tokens,
    });
    for (const { title, workdir } of sessions) {
      expect(title).toMatch(/^[^<]/);
      // Cline's file was published without the manifest that has its folder.
      if (file.format !== "cline") expect(workdir).toMatch(/^\//);
    }
    expect((await store.search(file.word)).sessions).not.toEqual([]);
    expect([failed, box.warnings]).toEqual([[], []]);
    expect((await store.import(path)).sessions.filter(({ added }) => added > 0)).toEqual([]);
  });
});
