import { appendFileSync } from "node:fs";
import { expect, test } from "vitest";
import { importedId } from "../../src/model/ids.ts";
import { conversation, GEMINI, sampleLines } from "../import/homes.js";
import { importLines } from "../support/importing.js";
import { jsonl } from "../support/sandbox.js";

const [header, prompt, , reply, withCalls, answer] = sampleLines(GEMINI);
const user = (id, text) => ({ id, type: "user", content: [{ text }] });
const model = (id, content) => ({ id, type: "gemini", content });
const document = (...messages) => JSON.stringify({ ...header, messages }, null, 2);

test("a reply that is written again with its calls is there once", async () => {
  const { store, path, summary } = await importLines([header, prompt, reply]);
  expect(summary.id).toBe(importedId("gemini", header.sessionId));
  appendFileSync(path, jsonl([withCalls]));
  const [grown] = (await store.import(path)).sessions;
  expect(grown).toMatchObject({ toolCalls: 1, toolResults: 1, usage: summary.usage });
  expect((await store.search("comparison")).hits).toHaveLength(1);
});

test("results that are repeated as the user's count once", async () => {
  const repeat = { id: "r", type: "user", content: withCalls.toolCalls[0].result };
  expect((await importLines([header, prompt, withCalls, repeat])).summary.toolResults).toBe(1);
});

test.each([
  ["repeated", withCalls],
  ["new", reply],
])("text beside results that are %s is found", async (_, before) => {
  const line = {
    id: "r",
    type: "user",
    content: [...withCalls.toolCalls[0].result, { text: "mind the okapi" }],
  };
  const { store, summary } = await importLines([header, prompt, before, line]);
  expect([summary.toolResults, (await store.search("okapi")).total]).toEqual([1, 1]);
});

test("a rewind drops its message and the later ones, also when the file is read again", async () => {
  const lines = [
    header,
    user("1", "a"),
    model("2", "b"),
    user("3", "c"),
    model("4", "d"),
    { $rewindTo: "3" },
  ];
  const { box, store, summary } = await importLines(lines);
  expect(await conversation(store, summary.id)).toEqual(["a", "b"]);
  await store.import(box.write("transcript.jsonl", `\n${jsonl([...lines, user("5", "e")])}`));
  expect(await conversation(store, summary.id)).toEqual(["a", "b", "e"]);
});

test("a document that was rewound and went on is followed", async () => {
  const { box, store, summary } = await importLines(
    document(user("1", "a"), model("2", "b"), user("3", "c")),
    "s.json",
  );
  await store.import(box.write("s.json", document(user("1", "a"), model("2", "b"), user("5", "e"))));
  expect(await conversation(store, summary.id)).toEqual(["a", "b", "e"]);
});

test("a document and the lines that it was resumed into are one session", async () => {
  const { box, store, summary, path } = await importLines(document(prompt, withCalls), "s.json");
  const resumed = box.write("s.jsonl", jsonl([header, { $set: { messages: [prompt, withCalls] } }, answer]));
  const [grown] = (await store.import(resumed)).sessions;
  expect(grown).toMatchObject({ id: summary.id, messages: summary.messages + 1, toolCalls: 1 });
  expect((await store.import(path)).sessions[0].added).toBe(0);
});

test("the project's folder and the subagents are found beside the chat", async () => {
  const { box, store, path } = await importLines([header, prompt], ".gemini/tmp/shop/chats/session-1.jsonl");
  box.write(
    ".gemini/projects.json",
    JSON.stringify({ projects: { "/home/dev/blog": "blog", "/home/dev/shop": "shop" } }),
  );
  box.write(
    `.gemini/tmp/shop/chats/${header.sessionId}/kid.jsonl`,
    jsonl([{ ...header, sessionId: "kid", kind: "subagent" }, user("k", "look")]),
  );
  const [parent, child] = (await store.import(path)).sessions;
  expect(parent.resume).toBe(`cd /home/dev/shop && gemini --resume ${header.sessionId}`);
  expect(child).toMatchObject({ parentId: parent.id, workdir: "/home/dev/shop", resume: null });
});
