import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";

const user = (content) => ({ role: "user", content });
const printed = (output) => [
  { role: "assistant", content: [{ type: "tool_call", id: "c", name: "sh", input: {} }] },
  {
    role: "tool",
    content: [{ type: "tool_result", callId: "c", content: [{ type: "text", text: output }] }],
  },
];
const names = ({ sessions }) => sessions.map(({ name }) => name);
const marked = ({ snippet, highlights }) => highlights.map((span) => snippet.slice(...span));

/** Each session opens with the same prompt, so that titles decide nothing. */
async function storeOf(sessions) {
  const box = sandbox();
  const store = await box.open();
  for (const [name, messages] of Object.entries(sessions)) {
    const session = await store.session(name);
    for (const message of ["hello", ...messages])
      await session.append(typeof message === "string" ? user(message) : message);
    await session.close();
  }
  return { box, store };
}

test("a question needs none of its words, and keywords still need all of theirs", async () => {
  const { store } = await storeOf({ s1: ["the deploy hung on a lock"], s2: ["why did the cat do that"] });
  for (const query of ["why did the deploy hang yesterday", "deploy stalls?", "What's up with deploys"]) {
    const found = await store.search(query);
    expect([found.mode, names(found), found.total, found.hits[0].seq], query).toEqual([
      "ranked",
      ["s1"],
      1,
      3,
    ]);
  }
  for (const [query, expected] of [
    ["why did", ["s2"]],
    ["why OR deploy", ["s1", "s2"]],
    ['"why" deploy', []],
    ["why.ts", []],
  ]) {
    const found = await store.search(query);
    expect([found.mode, names(found).sort()], query).toEqual(["words", expected]);
  }
  expect(await store.search("why did the deploy hang?", { literal: true })).toMatchObject({
    mode: "literal",
    total: 0,
  });
  expect(await store.search("where is the zebra?")).toEqual({
    mode: "ranked",
    hits: [],
    sessions: [],
    total: 0,
  });
});

test.each([
  ["pausing", "add a pause button", "pause"],
  ["pause", "it Paused twice", "Paused"],
  ["copy", "two copies remain", "copies"],
  ["broke", "this is breaking", "breaking"],
  ["writing", "I wrote it", "wrote"],
  ["github", "call useGitHub first", "GitHub"],
  ["resume", "le résumé", "résumé"],
  ["linter's", "ask the linter", "linter"],
  ["部署失败", "这次部署很慢", "部署"],
])("a question about %s finds %j", async (word, text, shown) => {
  const { store } = await storeOf({ s1: [text], s2: ["paucity copyright gitlab"] });
  const found = await store.search(`where was ${word}?`);
  expect([names(found), marked(found.hits[0])]).toEqual([["s1"], [shown]]);
});

test("a phrase in quotes is sought as it is", async () => {
  const { store } = await storeOf({ s1: ["red tests"], s2: ["tests are red"], s3: ["red test"] });
  expect(names(await store.search('who saw "red tests"?'))).toEqual(["s1"]);
});

test("what was said, words that stand together and a short session each come first", async () => {
  const filler = "and more words ".repeat(60);
  const many = Array.from({ length: 60 }, (_, index) => `topic ${index}`);
  for (const [better, worse] of [
    [["cache eviction", "x"], printed("cache eviction")],
    [[`cache eviction ${filler}`], [`cache ${filler} eviction`]],
    [["cache eviction"], [...many, "cache eviction"]],
  ]) {
    // The newer session would win a tie.
    const { store } = await storeOf({ better, worse });
    expect(names(await store.search("how does cache eviction work?"))[0]).toBe("better");
    expect(names(await store.search("how does cache eviction work?", { limit: 1 }))).toEqual(["better"]);
  }
});

test("a question obeys the filters and the mask", async () => {
  const { store } = await storeOf({ s1: ["rotate DB_PASSWORD=hunter2hunter2"], s2: printed("rotated") });
  expect(names(await store.search("who rotates?", { role: "tool" }))).toEqual(["s2"]);
  expect(names(await store.search("who rotates?", { session: "s1" }))).toEqual(["s1"]);
  for (const query of ["who rotates?", "rotate zebra"])
    expect(JSON.stringify(await store.search(query, { mask: true }))).toMatch(/^(?!.*hunter2).*REDACTED/);
});

test("when no session holds all the keywords, those that hold some are apart, in partial", async () => {
  const { box, store } = await storeOf({ s1: ["walrus and otter"], s2: ["useGitHub"] });
  const found = box.json(["--search-sessions", "walrus otter zebra"]);
  expect(found).toMatchObject({ mode: "words", total: 0, hits: [], sessions: [] });
  expect(found.partial).toMatchObject({ total: 1, sessions: [{ name: "s1" }], hits: [{ seq: 3 }] });
  expect(names((await store.search("github")).partial)).toEqual(["s2"]);
  for (const query of ["walrus", "walrus NOT otter", '"otter walrus"', "zebra"])
    expect(await store.search(query), query).not.toHaveProperty("partial");
  expect(box.run(["--search-sessions", "walrus zebra"])).toMatchObject({
    stdout: expect.stringContaining("walrus and otter"),
    stderr: expect.stringContaining("No session has all"),
  });
});
