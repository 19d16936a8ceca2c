import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { importLines } from "../support/importing.js";
import { collect, jsonl, sandbox } from "../support/sandbox.js";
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

const USAGE = { input: 100, output: 10, cacheRead: 0, cacheWrite: 0, cost: { total: 1 } };
const sent = async (store, id) =>
  (await store.project(id, { to: "openai-chat", whole: true })).request.messages.map(
    ({ content }) => content,
  );

test("usage counts wherever pi records it, and its system message is no surprise", async () => {
  const session = pi();
  session.add("message", { message: { role: "system", content: "", sections: { preamble: "You are pi" } } });
  session.prompt("first");
  session.add("message", {
    message: { role: "toolResult", toolCallId: "c", content: [], usage: USAGE, timestamp: 1 },
  });
  for (const [second, type] of ["usage", "compaction", "branch_summary"].entries())
    session.add(type, { summary: "so far", usage: USAGE, timestamp: `2026-12-01T10:00:0${second}.000Z` });
  const { box, summary } = await importLines(session.lines);
  expect([summary.usage, box.warnings]).toMatchObject([{ input: 400, output: 40, costUsd: 4 }, []]);
});

test("output that was kept from the model is found, and not sent", async () => {
  const session = conversation();
  const message = {
    role: "bashExecution",
    command: "cat private",
    output: "okapi",
    excludeFromContext: true,
  };
  session.add("message", { message });
  const { store, summary } = await importLines(session.lines);
  expect(JSON.stringify(await sent(store, summary.id))).not.toMatch(/okapi|private/);
  expect((await store.search("okapi")).total).toBe(1);
});

test("a context edit holds on its own branch only", async () => {
  const session = conversation();
  const idOf = (text) =>
    session.lines.find((line) => JSON.stringify(line.message?.content ?? "").includes(`"${text}"`)).id;
  const answer = idOf("answer");
  session.add("context_edit", { targetId: idOf("content"), replacement: { content: "shortened" } });
  session.add("context_edit", { targetId: answer, replacement: null });
  const edited = session.lines.at(-1).id;
  session.prompt("third");
  const { box, store, path, summary } = await importLines(session.lines);
  const branch = async (parentId, content) => {
    session.add("message", { parentId, message: { role: "user", content } });
    await store.import(box.write(path, jsonl(session.lines)));
    return JSON.stringify(await sent(store, summary.id)).match(
      /shortened|content|answer|third|fourth|fifth/g,
    );
  };
  expect(await branch(edited, "fourth")).toEqual(["shortened", "fourth"]);
  expect(await branch(answer, "fifth")).toEqual(["content", "answer", "fifth"]);
  expect(box.warnings).toEqual([]);
});

test.each([
  ["\n\nfix the cart", "fix the cart"],
  ["", "/skill:review"],
])("a skill's text is no title", async (after, title) => {
  const session = pi();
  session.prompt(`<skill name="review" location="/skills/review.md">\nRead with care.\n</skill>${after}`);
  expect((await importLines(session.lines)).summary.title).toBe(title);
});

test("subagents below a chosen session folder are synced as children, and put back where they were", async () => {
  const box = sandbox();
  const store = await box.open({ env: { PI_CODING_AGENT_SESSION_DIR: box.path("chosen"), PATH: "" } });
  const [parent, child] = [1, 2].map((n) => conversation({ id: uuid(n) }).lines);
  const stem = `chosen/${parent[0].timestamp.replace(/[:.]/g, "-")}_${uuid(1)}`;
  box.write(`${stem}.jsonl`, jsonl(parent));
  box.write(`${stem}/51b4/run-0/session.jsonl`, jsonl(child));
  box.write(`${stem}/51b4/run-0/events.jsonl`, jsonl([{ event: "started" }]));
  expect((await store.sync()).failed).toEqual([]);
  const { id, parentId } = await store.inspect(uuid(2));
  expect(parentId).toBe((await store.inspect(uuid(1))).id);

  rmSync(box.path("chosen"), { recursive: true });
  await store.resume(parentId, { workdir: "." });
  expect(box.read(`${stem}/51b4/run-0/session.jsonl`)).toContain(uuid(2));
  await store.sync();
  expect(await store.inspect(id)).toMatchObject({ parentId, messages: 5 });
});
