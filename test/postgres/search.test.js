// A search on PostgreSQL finds what it finds on files, with the same words and the same syntax.
import { expect, test } from "vitest";
import { databaseSandboxes } from "./database.js";

const database = databaseSandboxes();

const said = (content) => ({ role: "user", content });
const ran = (id, output) => [
  {
    role: "assistant",
    content: [{ type: "tool_call", id, name: "shell", input: { command: "make check" } }],
  },
  { role: "tool", callId: id, content: output },
];
const filler = Array.from({ length: 30_000 }, (_, line) => `ok test ${line}`).join("\n");

const SESSIONS = {
  login: [
    said("The login page fails: getUserId returns undefined in src/auth/main.ts"),
    {
      role: "assistant",
      content: "I fixed the failing redirect, and wrote a test for the café's C++ client.",
    },
  ],
  billing: [said("Rename the invoices table"), ...ran("a", `${filler}\nheron migration complete\n${filler}`)],
  texts: [said("日本語のテスト \0 lone \ud83d it's a \\ back'slash"), said("مَرْحَبًا with a c compiler")],
  "heron-notes": [said("one two three four five six seven"), said("the page about invoices")],
};

const QUERIES = [
  ["login"],
  ["heron"],
  ["page invoices"],
  ["page NOT login"],
  ["(redirect OR migration) AND test"],
  ['"heron migration complete"'],
  ['"test 29999 heron"'],
  ['"migration heron"'],
  ["invo*"],
  ["user id"],
  ["getuserid"],
  ["main.ts"],
  ["c++"],
  ["CAFE"],
  ["本語"],
  ["مرحبا"],
  ["back'slash"],
  ["x'); DROP TABLE words; --"],
  ["NEAR(five two, 2)"],
  ["NEAR(five two, 1)"],
  ["NEAR(one three five, 3)"],
  ["biling"],
  ["redirect zebra"],
  ["why did the redirects fail?"],
  ["TypeError: getUserId is not a function\n    at src/auth/main.ts:12"],
  ["\0 lone", { literal: true }],
  ["heron migr", { literal: true }],
  ["test", { role: "assistant" }],
  ["page", { session: "login" }],
  ["page", { since: new Date("2999-01-01") }],
  ["page", { limit: 0 }],
];

async function furnish(store) {
  for (const [name, messages] of Object.entries(SESSIONS)) {
    const session = await store.scope("mine").session(name);
    await session.append(messages);
    await session.close();
  }
  const other = await store.scope("other").session("login");
  await other.append(said("heron page invoices login zebra"));
  await other.close();
}

/** The hits by session's name. The two indexes weigh keywords differently, so their order is left out. */
function hitsOf({ mode, total, hits, sessions, partial }) {
  const nameOf = (id) => sessions.find((session) => session.id === id).name;
  const found = hits.map(({ sessionId, ...hit }) => JSON.stringify([nameOf(sessionId), hit]));
  return { mode, total, found: found.sort(), partial: partial && hitsOf(partial) };
}

test("each kind of query gives the same hits and snippets", async () => {
  const box = await database();
  const stores = [await box.open(), await box.connect()];
  for (const store of stores) await furnish(store);
  let found = 0;
  for (const [query, options] of QUERIES) {
    const [files, postgres] = await Promise.all(
      stores.map((store) => store.scope("mine").search(query, options)),
    );
    expect(hitsOf(postgres), query).toEqual(hitsOf(files));
    if (files.total > 0) found++;
  }
  expect(found).toBe(QUERIES.length - 5);
  const [files, postgres] = await Promise.all(stores.map((store) => store.search("heron")));
  expect(hitsOf(postgres)).toEqual(hitsOf(files));
  expect(postgres.total).toBe(3);
});

test("a name ranks above the conversation, and that above a tool's output", async () => {
  const store = await (await database()).connect();
  const texts = {
    "in-output": ran("a", "an otter"),
    otter: [said("a seal")],
    "in-talk": [said("hi"), said("an otter")],
  };
  for (const [name, messages] of Object.entries(texts)) await (await store.session(name)).append(messages);
  expect((await store.search("otter")).sessions.map(({ name }) => name)).toEqual([
    "otter",
    "in-talk",
    "in-output",
  ]);
});

test("the index follows a rename, a fork and a delete", async () => {
  const box = await database();
  const store = await box.connect();
  const session = await store.session("otter");
  await session.append([
    said("hello"),
    ...ran("a", `${"line\n".repeat(2000)}heron\n${"line\n".repeat(2000)}`),
  ]);
  await session.close();
  const names = async (query) => (await store.search(`"${query}"`)).sessions.map(({ name }) => name).sort();
  await store.rename("otter", "seal");
  await store.fork("seal", "walrus");
  expect([await names("otter"), await names("seal"), await names("heron")]).toEqual([
    [],
    ["seal"],
    ["seal", "walrus"],
  ]);
  await store.delete("seal");
  expect(await names("heron")).toEqual(["walrus"]);
  await store.delete("walrus");
  expect(await box.sql("SELECT * FROM words")).toEqual([]);
});
