import { appendFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { reader } from "../../src/agents/gemini/reader.ts";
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
  expect(parent.resume).toBe(`turnlog --resume ${parent.id}`);
  expect(child).toMatchObject({ parentId: parent.id, workdir: "/home/dev/shop", resume: null });
});

const reopened = { $set: { sessionId: header.sessionId } };
const copy = (id, text) => ({ id, type: "gemini", content: [{ text }] });
const said = (id, content) => ({ ...model(id, content), model: "gemini-test" });
const compression = (name, removeIds, ...kept) => [
  reopened,
  user(name, `<state_snapshot>${name}</state_snapshot>`),
  copy(`${name} ack`, "Got it."),
  ...kept,
  { $patch: { removeIds } },
];
const turns = (...names) => names.flatMap((name) => [user(name, name), said(`${name} reply`, `${name}!`)]);
const sent = async (store, id) =>
  (await store.project(id, { to: "openai-chat" })).request.messages.map(({ content }) => content);

const COMPRESSED = [
  header,
  ...turns("ant", "bee"),
  ...compression("early", ["ant", "ant reply", "bee", "bee reply"], user("c1", "bee"), copy("c2", "bee!")),
  ...turns("cat"),
];

test("a compression is a compaction that keeps the original turns, wherever an import stops", async () => {
  const { box, store, path, summary } = await importLines(COMPRESSED.slice(0, 2));
  for (const line of COMPRESSED.slice(2)) {
    appendFileSync(path, jsonl([line]));
    await store.import(path);
  }
  const [lead, ...messages] = await sent(store, summary.id);
  expect(JSON.stringify([lead, ...messages])).toContain("early");
  expect(messages.slice(-3)).toEqual(["bee!", "cat", "cat!"]);
  expect(messages).not.toContain("ant!");
  expect(await conversation(store, summary.id)).toEqual(["ant", "ant!", "bee", "bee!", "cat", "cat!"]);
  expect((await store.import(box.write("again.jsonl", `\n${jsonl(COMPRESSED)}`))).sessions[0].added).toBe(0);
  expect(box.warnings).toEqual([]);
});

test("a compression that an older reader took for messages is corrected without its file", async () => {
  const present = { ...reader };
  onTestFinished(() => Object.assign(reader, present));
  const read = (line, ...rest) =>
    line.$patch || line.$set
      ? { draft: { type: "foreign", kind: "unknown", native: line } }
      : present.read(line, ...rest);
  Object.assign(reader, { version: 1, read });
  const { store, summary } = await importLines(COMPRESSED);
  Object.assign(reader, present);
  await store.sync();
  expect([summary.messages, (await store.inspect(summary.id)).messages]).toEqual([10, 6]);
  expect((await sent(store, summary.id)).slice(-3)).toEqual(["bee!", "cat", "cat!"]);
});

test("a turn that is kept twice is there once, and a rewind to its copy goes back to it", async () => {
  const kept = [user("d1", "bee"), copy("d2", "bee!"), user("d3", "cat"), copy("d4", "cat!")];
  const lines = [...COMPRESSED, ...compression("late", ["early", "c1", "c2", "cat"], ...kept)];
  const { store, path, summary } = await importLines(lines);
  expect(summary.messages).toBe(6);
  expect((await sent(store, summary.id)).slice(-3)).toEqual(["bee!", "cat", "cat!"]);
  appendFileSync(path, jsonl([{ $rewindTo: "d3" }, ...turns("dog")]));
  await store.import(path);
  expect((await sent(store, summary.id)).slice(-3)).toEqual(["bee!", "dog", "dog!"]);
});

test("what a patch removes is not sent, and what it respells is unchanged", async () => {
  const patch = {
    $patch: { removeIds: ["bee", "bee reply"], updates: [{ id: "ant reply", content: [{ text: "ant!" }] }] },
  };
  const { box, store, summary } = await importLines([
    header,
    ...turns("ant", "bee", "cat"),
    patch,
    ...turns("dog"),
  ]);
  expect(await sent(store, summary.id)).toEqual(["ant", "ant!", "cat", "cat!", "dog", "dog!"]);
  expect([(await store.search("bee")).total, box.warnings]).toEqual([1, []]);
});

test("results that Gemini CLI writes again on resuming an older session count once", async () => {
  const again = { id: `${withCalls.id}_response`, type: "user", content: withCalls.toolCalls[0].result };
  const { summary } = await importLines([header, prompt, withCalls, answer, reopened, again]);
  expect(summary.toolResults).toBe(1);
});
