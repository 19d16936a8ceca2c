import { expect, test } from "vitest";
import { importLines } from "../support/importing.js";
import { collect, jsonl } from "../support/sandbox.js";
import { pi, uuid } from "../support/transcripts.js";

function conversation(options) {
  const session = pi(options);
  session.prompt("first");
  session.tool("read", { path: "a" }, "content");
  session.prompt("second");
  session.say("answer");
  return session;
}

test("a compaction names the first record that it keeps, in both versions", async () => {
  for (const [version, kept] of [
    [1, { firstKeptEntryIndex: 4 }],
    [3, { firstKeptEntryId: "e4" }],
  ]) {
    const session = conversation({ version });
    session.add("compaction", { summary: "so far", ...kept });
    const { records, summary } = await importLines(session.lines);
    const { keepFrom } = records.find(({ type }) => type === "compaction");
    expect(records[keepFrom - 1].content[0].text).toBe("second");
    expect(summary.usage).toEqual({ input: 10, output: 20, cacheRead: 200, cacheWrite: 40, costUsd: 0.5 });
  }
});

test("when pi rewrites an old file with ids, nothing is repeated and the tree goes on", async () => {
  const { box, store, path, summary } = await importLines(conversation({ version: 1 }).lines);
  const rewritten = conversation();
  box.write(path, jsonl(rewritten.lines));
  expect((await store.import(path)).sessions[0].messages).toBe(summary.messages);
  rewritten.prompt("third, from the first prompt", { parentId: "e1" });
  box.write(path, jsonl(rewritten.lines));
  expect((await store.import(path)).sessions[0].messages).toBe(summary.messages + 1);
  const records = await collect(store.events(summary.id));
  expect(records[records.find(({ type }) => type === "rewind").to - 1].content[0].text).toBe("first");
  expect(box.warnings).toEqual([]);
});

test("a branched file's copied requests count once in the store", async () => {
  const { box, store } = await importLines(conversation().lines);
  const branch = conversation({ id: uuid(4) });
  branch.say("only here");
  await store.import(box.write("branch.jsonl", jsonl(branch.lines)));
  expect((await store.usage()).total).toMatchObject({ requests: 3, costUsd: 0.75 });
});
