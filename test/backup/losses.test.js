// The store and the remote each mend what the other has lost, and neither hides a loss.
import { cpSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { collect, hashes } from "../support/sandbox.js";
import { filesHolding } from "../support/store-bytes.js";
import { exchange, machines, objects, rot } from "./machines.js";

const WORDS = ["one", "two", "three", "four"];
const PRUNE_ALL = { olderThanDays: 0, includeRecent: true, allProjects: true };

async function backedUp() {
  const all = await machines();
  const [a] = all;
  for (const word of WORDS)
    [await a.say("work", word), await a.push(), await a.note("work", `${word}\n`), await a.push()];
  const { id, transcript } = await a.store.inspect("work");
  return Object.assign(all, { id, transcript, notes: join(a.home, `sessions/${id}.notes`) });
}

const middleOf = (path) => statSync(path).size >> 1;
const firstBlob = ({ home }) => objects(join(home, "blobs"))[0];

const LOCAL_HARMS = {
  "a transcript that is cut short": ({ transcript }) => truncateSync(transcript, middleOf(transcript)),
  "an empty transcript": ({ transcript }) => truncateSync(transcript, 0),
  "a damaged header": ({ transcript }) => rot(transcript, 30, 10),
  "a damaged frame": ({ transcript }) => rot(transcript, 3),
  "damage in the middle": ({ transcript }) => rot(transcript, middleOf(transcript), 700),
  "damage at the end": ({ transcript }) => rot(transcript, statSync(transcript).size - 300, 300),
  "a lost transcript": ({ transcript }) => rmSync(transcript),
  "a lost blob": ([a]) => rmSync(firstBlob(a)),
  "a damaged blob": ([a]) => rot(firstBlob(a), 5),
  "lost notes": ({ notes }) => rmSync(notes),
  "damaged notes": ({ notes }) => rot(notes, middleOf(notes), 20),
};

// Notes that are gone whole leave no trace in the store, so only a pull notices.
test.each(Object.keys(LOCAL_HARMS).filter((name) => name !== "lost notes"))(
  "the doctor points to a pull, which mends %s",
  async (name) => {
    const all = await backedUp();
    const { 0: a, id, url } = all;
    await a.pull();
    const before = await collect(a.store.events(id));
    LOCAL_HARMS[name](all);
    expect((await a.findings()).map(({ fix }) => fix)).toContain(`turnlog --pull ${url}`);
    expect(await a.pull()).toMatchObject({ failed: [], forked: [] });
    expect([await collect(a.store.events(id)), await a.prompts(id)]).toEqual([before, WORDS]);
    expect((await a.store.notes(id))[0].content).toBe(`${WORDS.join("\n")}\n`);
    expect([await a.findings(), (await a.push()).failed]).toEqual([[], []]);
    expect((await a.store.search("two")).hits.length).toBeGreaterThan(0);
  },
);

test.each(Object.keys(LOCAL_HARMS))(
  "after %s is pushed, the remote still gives everything back",
  async (name) => {
    const all = await backedUp();
    const { 0: a, id } = all;
    LOCAL_HARMS[name](all);
    await a.push();
    await a.store.cleanRemote();
    const laptop = await all.restored();
    expect([await laptop.prompts(id), (await laptop.store.notes(id))[0].content]).toEqual([
      WORDS,
      `${WORDS.join("\n")}\n`,
    ]);
  },
);

test("a pull fills a hole under what was said since, and after a repair has dropped the damage", async () => {
  const all = await backedUp();
  const [a] = all;
  LOCAL_HARMS["damage in the middle"](all);
  const { revision } = await a.store.repair("work");
  await a.store.repair("work", { expectedRevision: revision });
  await a.say("work", "five");
  await a.push();
  expect(await a.pull()).toMatchObject({ forked: [], updated: [all.id] });
  expect(await a.prompts("work")).toEqual([...WORDS, "five"]);
});

test("damage to a file whose times do not show it is mended once the doctor has seen it", async () => {
  const { 0: a } = await backedUp();
  rot(firstBlob(a), 5);
  // The pull that follows believes that it has checked every file since its last change.
  const [checked] = objects(join(a.home, "remotes"), "state.json");
  writeFileSync(checked.replace("state.json", "checked"), String(Date.now() + 60_000));
  expect((await a.pull()).mendedBlobs).toBe(0);
  await a.findings();
  expect([(await a.pull()).mendedBlobs, await a.findings()]).toEqual([1, []]);
});

test("a pull mends a ledger, so that undo reaches its lost checkpoints", async () => {
  const [a] = await machines();
  a.write("file", "0");
  for (const text of "123") await a.store.workspace().writeFile("file", text);
  await a.push();
  const [ledger] = objects(join(a.home, "workspaces"), "ledger.msgpack");
  truncateSync(ledger, middleOf(ledger));
  await a.push();
  expect((await a.pull()).ledgers).toBe(1);
  for (const text of "210") expect([await a.store.workspace().undo(), a.read("file")][1]).toBe(text);
});

test("every push exits 1 while it leaves a blob out, until the blob is back or its loss is accepted", async () => {
  const [a] = await machines();
  await a.say("work", "one");
  rot(firstBlob(a), 5);
  for (let round = 0; round < 2; round++)
    expect(a.run(["--push"])).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/1 blob missing or damaged/),
    });
  rmSync(a.path(".turnlog"), { recursive: true });
  await a.store.repair("work", { expectedRevision: (await a.store.repair("work")).revision });
  expect([(await a.push()).failed, (await a.store.verifyRemote()).problems]).toEqual([[], []]);
});

const REMOTE_HARMS = {
  "a lost pack": (url) => rmSync(objects(url, ".pack")[0]),
  "a pack that is cut short": (url) => truncateSync(objects(url, ".pack")[0], 50),
  "a lost page": (url) => rmSync(objects(url, ".page")[0]),
  "a lost manifest": (url) => rmSync(objects(url, "manifest")[0]),
  "a damaged manifest": (url) => rot(objects(url, "manifest")[0], 20),
  "a lost folder": (url) => rmSync(join(url, "machines"), { recursive: true }),
};

for (const pusher of ["its own machine", "a machine that pulled it"]) {
  test.each(Object.keys(REMOTE_HARMS))(`a push from ${pusher} makes up for %s`, async (name) => {
    const { 0: a, 1: b, 2: c, url } = await backedUp();
    await b.pull();
    REMOTE_HARMS[name](url);
    const own = pusher === "its own machine";
    expect((await (own ? a : b).push()).failed).toEqual([]);
    const { failed } = await c.pull();
    expect(await c.prompts("work")).toEqual(WORDS);
    if (own) expect([failed, (await c.store.verifyRemote()).problems]).toEqual([[], []]);
  });
}

test("a pack that is altered in place is written again by the push after a verification", async () => {
  const { 0: a, url } = await backedUp();
  rot(objects(url, ".pack")[0], 20);
  expect((await a.store.verifyRemote()).problems).not.toEqual([]);
  expect([(await a.push()).rewritten, (await a.store.verifyRemote()).problems]).toEqual([true, []]);
});

test("a damaged prefix with something that the store lacks is left as it is, and the push says so", async () => {
  const { 0: a, url } = await backedUp();
  await a.store.prune({ ...PRUNE_ALL, action: "delete" });
  await a.say("new", "five");
  rmSync(objects(url, ".pack")[0]);
  const before = hashes(url);
  await expect(a.store.cleanRemote()).rejects.toThrow(/a part of it cannot be read.*--force/);
  expect(hashes(url)).toEqual(before);
  expect(await a.push()).toMatchObject({
    sessions: { length: 1 },
    failed: [{ message: expect.stringMatching(/left as it is/) }],
  });
  expect(hashes(url)).toMatchObject(before);
});

test("a verification notices a rollback, on the machine that pushed and on one that pulled", async () => {
  const { 0: a, 1: b, url, restored } = await backedUp();
  cpSync(url, `${url}-old`, { recursive: true });
  await a.say("work", "five");
  await exchange(a, b);
  rmSync(url, { recursive: true });
  cpSync(`${url}-old`, url, { recursive: true });
  for (const each of [a, b])
    expect(each.run(["--verify-remote"])).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/rolled back/),
    });
  await a.push();
  for (const each of [a, b]) expect((await each.store.verifyRemote()).problems).toEqual([]);
  expect(await (await restored()).prompts("work")).toEqual([...WORDS, "five"]);
});

test.each(["delete", "archive"])(
  "a prune that would %s stays on its machine, and no pull undoes it",
  async (action) => {
    const { 0: a, 1: b, restored } = await backedUp();
    await b.pull();
    await b.store.prune({ ...PRUNE_ALL, action });
    for (let round = 0; round < 2; round++) await exchange(a, b);
    await b.store.cleanRemote();
    expect([await a.listed(), await b.listed(), await (await restored()).listed()]).toEqual([
      ["work"],
      [],
      ["work"],
    ]);
    expect(await b.findings()).toEqual([]);
  },
);

test("a colleague's delete destroys neither the original nor its backup", async () => {
  const { 0: a, 1: b, id, restored } = await backedUp();
  await b.pull();
  await b.store.delete(id);
  await b.push();
  expect(a.ok(["--pull"])).toContain(`archived ${id}`);
  for (const each of [a, b]) await each.store.cleanRemote();
  for (const each of [a, await restored()])
    expect([await each.prompts(id), await each.listed()]).toEqual([WORDS, []]);
});

test("a clean previews, then removes what was deleted, with its prompts in checkpoints, and keeps the rest", async () => {
  const { 0: a, url, restored } = await backedUp();
  const session = await a.store.session("doomed");
  await session.append({ role: "user", content: "zebrafish" });
  await session.workspace.writeFile("file", "text");
  await session.close();
  const { id } = await a.store.addExperience("about zebrafish");
  await a.push();
  await a.store.delete("doomed");
  await a.store.forgetExperience(id);
  const before = hashes(url);
  expect(a.ok(["--clean-remote"])).toMatch(
    /^Would rewrite.*without 1 deleted session and 1 forgotten experience/,
  );
  expect(hashes(url)).toEqual(before);
  a.ok(["--clean-remote", "--yes"]);
  const laptop = await restored();
  expect([filesHolding(url, "zebrafish"), await laptop.names(), await laptop.prompts("work")]).toEqual([
    [],
    ["work"],
    WORDS,
  ]);
  expect(await laptop.store.verifyRemote()).toMatchObject({
    problems: [],
    machines: [{ ledgers: 1, unlisted: 0 }],
  });
});

test("taking over a machine keeps what this store never pulled, and loses nothing if that machine returns", async () => {
  const { 0: a, 1: b, 2: c, url, restored } = await backedUp();
  await c.pull();
  await expect(b.store.cleanRemote({ machine: "z" })).rejects.toThrow(/no other machine "z". It has: a /);
  expect((await b.store.cleanRemote({ machine: "a" })).machines).toMatchObject([{ name: "a" }]);
  expect([objects(url, "manifest").length, (await c.store.verifyRemote()).problems]).toEqual([1, []]);
  expect(await (await restored()).store.inspect("work")).toMatchObject({ machine: "a", messages: 12 });
  await a.say("work", "five");
  expect((await a.push()).failed).toEqual([]);
  expect(await (await restored()).prompts("work")).toEqual([...WORDS, "five"]);
});

test("the store does not keep the passphrase, and a scan does not take the key that it keeps for a leak", async () => {
  const { 0: a } = await machines({ encrypt: true }, { TURNLOG_PASSPHRASE: "a long passphrase" });
  await a.say("work", "one");
  await a.push();
  for (const path of objects(a.home)) expect(readFileSync(path, "latin1")).not.toContain("a long passphrase");
  expect((await a.store.scanSecrets()).secrets).toEqual([]);
});

test.each(Object.keys(LOCAL_HARMS))("a push does not keep the next pull from mending %s", async (name) => {
  const all = await backedUp();
  const { 0: a, id } = all;
  LOCAL_HARMS[name](all);
  await a.push();
  await a.pull();
  expect([await a.prompts(id), (await a.store.notes(id))[0].content]).toEqual([
    WORDS,
    `${WORDS.join("\n")}\n`,
  ]);
});

test("a pull brings back a packed session that cannot be opened", async () => {
  const { 0: a, transcript } = await backedUp();
  await a.store.pack();
  truncateSync(`${transcript}.pack`, 100);
  expect([(await a.pull()).failed, await a.prompts("work"), await a.findings()]).toEqual([[], WORDS, []]);
});

test("a session that was pruned and imported again is protected like any other", async () => {
  const [a] = await machines();
  const id = await a.importFile(1, ["one"]);
  await a.push();
  await a.store.prune({ ...PRUNE_ALL, action: "delete" });
  await a.importFile(1, ["one"]);
  await a.push();
  rmSync((await a.store.inspect(id)).transcript);
  expect(await a.findings()).toMatchObject([{ about: "backup" }]);
  expect((await a.pull()).created).toEqual([id]);
});
