// Several machines that change the same things.
import { expect, test } from "vitest";
import { uuid } from "../support/transcripts.js";
import { exchange, machines } from "./machines.js";

async function sharing(...words) {
  const all = await machines();
  const id = await all[0].say("work", ...words);
  await all[0].push();
  await all[1].pull();
  return Object.assign(all, { id });
}

const stories = async (machine) =>
  (
    await Promise.all((await machine.sessions()).map(async ({ id }) => String(await machine.prompts(id))))
  ).sort();
const aMoment = () => new Promise((wake) => setTimeout(wake, 3));

test("a session that is continued in turns stays one", async () => {
  const [a, b] = await sharing("one");
  for (const [index, each] of [b, a, b].entries()) [await each.say("work", `${index}`), await exchange(a, b)];
  expect([await stories(a), await stories(b)]).toEqual([["one,0,1,2"], ["one,0,1,2"]]);
});

test("a session that is continued in two places becomes two, and each side goes on growing", async () => {
  const { 0: a, 1: b, 2: c, id } = await sharing("one");
  await a.say("work", "left");
  await b.say("work", "right");
  await exchange(a, b);
  const fork = (await a.sessions()).find(({ forkedFrom }) => forkedFrom);
  expect(fork).toMatchObject({ forkedFrom: { id }, machine: "b", name: null, usage: { input: 1 } });
  expect([await a.prompts("work"), await b.prompts("work")]).toEqual([
    ["one", "left"],
    ["one", "right"],
  ]);

  await b.say("work", "more");
  for (let round = 0; round < 2; round++) await exchange(a, b, c);
  for (const each of [a, b, c]) {
    expect([await stories(each), await each.findings()]).toEqual([["one,left", "one,right,more"], []]);
    expect((await each.store.usage({ allProjects: true })).total.input).toBe(4);
  }

  // A delete is of the conversation, whatever its id is elsewhere.
  await a.store.delete(fork.id);
  await exchange(a, b, c);
  expect(await stories(a)).toEqual(["one,left"]);
  for (const each of [b, c]) {
    const archived = (await each.sessions()).filter((session) => session.archived);
    expect(await Promise.all(archived.map(({ id }) => each.prompts(id)))).toEqual([["one", "right", "more"]]);
  }
});

test("an imported session is one session, whichever machine read more of it", async () => {
  const [a, b] = await machines();
  await a.importFile(1, ["one"]);
  await b.importFile(1, ["one", "two"]);
  await a.store.rename(uuid(1), "named");
  await exchange(a, b);
  await a.importFile(1, ["one", "two", "three"]);
  await exchange(a, b);
  await b.store.sync();
  for (const each of [a, b]) {
    expect([await each.names(), await stories(each)]).toEqual([["named"], ["one,two,three"]]);
    expect(await each.store.inspect("named")).toMatchObject({
      machine: null,
      sourcePath: expect.stringContaining(each.userHome),
    });
  }
});

test("an agent's session that was resumed on two machines keeps the entries of both", async () => {
  const [a, b] = await machines();
  await a.importFile(1, ["one", "two"]);
  const path = (await a.store.inspect(uuid(1))).sourcePath;
  const lines = a.read(path).trimEnd().split("\n");
  const other = { ...JSON.parse(lines[3]), uuid: "elsewhere", timestamp: "2026-03-02T00:00:00.000Z" };
  other.message.content = "other";
  await b.store.import(b.write("copy.jsonl", [...lines.slice(0, 3), JSON.stringify(other)].join("\n")));
  await exchange(a, b);
  for (const each of [a, b]) {
    expect((await each.prompts(uuid(1))).sort()).toEqual(["one", "other", "two"]);
    const { messages } = (await each.store.project(uuid(1), { to: "openai-chat" })).request;
    expect(messages.filter(({ role }) => role === "user").map(({ content }) => content)).toEqual([
      "one",
      "other",
    ]);
  }
});

test("the later name and the later archiving win, and then nothing more moves", async () => {
  const { 0: a, 1: b, 2: c, id } = await sharing("one");
  await b.store.rename(id, "earlier");
  await a.store.archive(id);
  await aMoment();
  await a.store.rename(id, "later");
  await b.store.archive(id);
  await b.store.restore(id);
  for (let round = 0; round < 2; round++) await exchange(a, b, c);
  for (const each of [a, b, c]) {
    expect(await each.store.inspect(id)).toMatchObject({ name: "later", archived: false });
    expect((await each.push()).uploadedBytes).toBe(0);
  }
});

test("a name that is taken stays with the store's own session, and the other's stand-in does not travel", async () => {
  const [a, b] = await machines();
  const [mine] = [await a.say("work", "mine"), await b.say("work", "yours")];
  await exchange(a, b);
  await b.say("work@a", "added");
  await exchange(a, b);
  expect([await a.names(), await b.names()]).toEqual([
    ["work", "work@b"],
    ["work", "work@a"],
  ]);
  expect([(await a.store.inspect("work")).id, await a.prompts("work")]).toEqual([mine, ["mine", "added"]]);
});

test("a note that both machines add to has both additions, in one order", async () => {
  const [a, b] = await sharing("one");
  await a.note("work", "plan\n");
  await exchange(a, b);
  await a.note("work", "first\n");
  await aMoment();
  await b.note("work", "second\n");
  for (let round = 0; round < 2; round++) await exchange(a, b);
  for (const { store } of [a, b])
    expect(await store.notes("work")).toMatchObject([
      { content: "plan\nfirst\nsecond\n", incomplete: false },
    ]);
});

test("a delete archives the session on other machines, and no copy brings it back", async () => {
  const { 0: a, 1: b, 2: c, id } = await sharing("one");
  const imported = await b.importFile(1, ["two"]);
  await exchange(a, b);
  for (const each of [id, imported]) await a.store.delete(each);
  await b.store.rename(id, "renamed");
  await a.push();
  await b.push();
  expect((await b.pull({ dryRun: true })).deleted.length).toBe(2);
  expect((await b.pull()).deleted.sort()).toEqual([id, imported].sort());
  await b.store.sync();
  await exchange(a, b, c);
  expect(await a.sessions()).toEqual([]);
  for (const each of [b, c]) expect([await stories(each), await each.listed()]).toEqual([["one", "two"], []]);
  for (const each of [a, b, c]) expect(await each.findings()).toEqual([]);
  // Restoring it is b's own choice, which lasts, and which a's store does not follow.
  await b.store.restore(id);
  for (let round = 0; round < 2; round++) await exchange(a, b, c);
  expect([await a.sessions(), await b.listed()]).toEqual([[], ["renamed"]]);
});

test("a delete spares a copy with anything that the deleting machine never saw, even if that is older", async () => {
  const { 0: a, 1: b, id } = await sharing("one");
  await b.say("work", "unseen");
  await a.say("work", "later");
  await a.store.delete(id);
  await a.push();
  expect(await b.pull()).toMatchObject({ deleted: [], spared: [id] });
  await exchange(a, b);
  expect([await stories(a), await stories(b)]).toEqual([["one,unseen"], ["one,unseen"]]);
});

test("a session that is imported again outlives its delete", async () => {
  const [a, b, c] = await machines();
  const id = await a.importFile(1, ["one"]);
  await exchange(a, b);
  await a.store.delete(id);
  await exchange(a, b);
  await a.importFile(1, ["one"]);
  await exchange(a, b, c);
  for (const each of [a, b, c]) expect(await stories(each)).toEqual(["one"]);
});

test("an experience that another machine forgot stays here, and the pull says so once", async () => {
  const [a, b] = await sharing("one");
  const { id } = await a.store.addExperience("Mine");
  await exchange(a, b);
  await b.store.forgetExperience(id);
  await b.push();
  expect([(await a.pull()).forgotten, (await a.pull()).forgotten]).toEqual([[id], []]);
  await exchange(a, b);
  const texts = async ({ store }) => (await store.experiences({ allProjects: true })).map(({ text }) => text);
  expect([await texts(a), await texts(b)]).toEqual([["Mine"], []]);
});

test("a running session is left for the next pull, and the others are not held up", async () => {
  const { 0: a, 1: b, id } = await sharing("one");
  await a.say("work", "two");
  const other = await a.say("other", "three");
  await a.push();
  const running = await b.store.session("work");
  expect(await b.pull()).toMatchObject({ created: [other], failed: [{ id, code: "running" }] });
  await running.close();
  expect((await b.pull()).updated).toEqual([id]);
});
