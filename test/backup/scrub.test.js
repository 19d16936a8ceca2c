// A scrubbed secret leaves this machine's objects, and no pull brings it back.
import { mkdirSync, renameSync, rmSync, truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { filesHolding } from "../support/store-bytes.js";
import { exchange, KEY, machines, objects, rot } from "./machines.js";

const objectsHolding = (url) => filesHolding(url, KEY);

async function leaking() {
  const all = await machines();
  const [a] = all;
  await a.say("work", "one", `use ${KEY}`);
  await a.note("work", `the key is ${KEY}\n`);
  await a.importFile(1, [`try ${KEY}`]);
  await a.store.addExperience(`Log in with ${KEY}`);
  await a.store.workspace().writeFile("config", `token = ${KEY}\n`);
  await a.push();
  expect(objectsHolding(all.url)).not.toEqual([]);
  return all;
}

test("a scrub replaces what this machine had pushed, and pushes nothing that was kept back", async () => {
  const { 0: a, 1: b, url } = await leaking();
  await a.say("kept back", "private");
  expect((await a.store.scrubSecrets()).remotes).toMatchObject([{ rewritten: true, left: [] }]);
  expect(objectsHolding(url)).toEqual([]);
  expect(await b.pull()).toMatchObject({ failed: [], ledgers: 1, experiences: 1 });
  expect([await b.names(), filesHolding(b.home, KEY)]).toEqual([[null, "work"], []]);
  expect(await b.store.verifyRemote()).toMatchObject({ problems: [], machines: [{ unlisted: 0 }] });
  expect((await a.store.scrubSecrets()).remotes).toMatchObject([{ rewritten: false, left: [] }]);
});

test("a machine that still has the secret neither brings it back nor forks the session", async () => {
  const { 0: a, 1: b, url } = await leaking();
  await b.pull();
  await a.store.scrubSecrets();
  await b.say("work", `again ${KEY}`);
  await b.say("other", KEY);
  await b.note("work", `still ${KEY}\n`);
  await b.store.addExperience(`Or with ${KEY}`);
  await b.store.workspace().writeFile("config", `token = ${KEY}\n`);
  for (let round = 0; round < 2; round++) await exchange(a, b);
  for (const each of [a, b]) {
    expect([await each.names(), (await each.prompts("work")).length]).toEqual([[null, "other", "work"], 3]);
    expect((await each.store.notes("work"))[0].content).toMatch(/^the key is \S+\nstill \S+\n$/);
  }
  expect([filesHolding(a.home, KEY), await a.findings()]).toEqual([[], []]);
  expect((await b.store.scrubSecrets()).remotes).toMatchObject([{ left: [] }]);
  expect(filesHolding(b.home, KEY)).toEqual([]);
  expect(objectsHolding(url)).toEqual([]);
});

test("a remote that is away during a scrub is rewritten by the next push", async () => {
  const { 0: a, url } = await leaking();
  renameSync(url, `${url}-away`);
  expect((await a.store.scrubSecrets()).remotes).toMatchObject([
    { rewritten: false, left: [{ message: expect.stringMatching(/no folder/) }] },
  ]);
  renameSync(`${url}-away`, url);
  expect([(await a.push()).rewritten, objectsHolding(url)]).toEqual([true, []]);
});

test("an empty remote may be a disk that is not mounted, so a scrub exits 3, and the next push rewrites it", async () => {
  const { 0: a, url } = await leaking();
  renameSync(url, `${url}-away`);
  mkdirSync(url);
  const { status, stderr } = a.run(["--scrub-secrets", "--yes"]);
  expect([status, objects(url)]).toEqual([3, []]);
  expect(stderr).toMatch(/holds nothing of this machine's.*push to have a backup again/);
  expect(stderr).not.toMatch(/may still hold|is pushed again|run this again/);
  rmSync(url, { recursive: true });
  renameSync(`${url}-away`, url);
  expect([(await a.push()).rewritten, objectsHolding(url)]).toEqual([true, []]);
});

test("a prefix that has lost its manifest is rewritten from the store's record of it", async () => {
  const { 0: a, url, restored } = await leaking();
  rmSync(objects(url, "manifest")[0]);
  expect((await a.store.scrubSecrets()).remotes).toMatchObject([{ rewritten: true, left: [] }]);
  expect([objectsHolding(url), (await (await restored()).prompts("work")).length]).toEqual([[], 2]);
});

test.each([
  ["lost", (_, { transcript }) => rmSync(transcript)],
  ["cut short", (_, { transcript }) => truncateSync(transcript, 400)],
  ["damaged", (_, { transcript }) => rot(transcript, 400, 300)],
  [
    "pruned",
    (a) => a.store.prune({ olderThanDays: 0, includeRecent: true, action: "delete", source: "turnlog" }),
  ],
])("a session that is %s here keeps its whole backup through a scrub", async (_, harm) => {
  const { 0: a, url, restored } = await leaking();
  await harm(a, await a.store.inspect("work"));
  expect((await a.store.scrubSecrets()).remotes).toMatchObject([{ rewritten: true, left: [] }]);
  const laptop = await restored();
  expect([await laptop.prompts("work"), objectsHolding(url)]).toEqual([["one", "use [REDACTED]"], []]);
  expect((await laptop.store.notes("work"))[0].content).toBe("the key is [REDACTED]\n");
});

test("a scrub finds a secret in a session that was deleted here and is still on the remote", async () => {
  const { 0: a, url } = await machines();
  const id = await a.say("leak", `use ${KEY}`);
  await a.push();
  await a.store.delete(id);
  expect((await a.store.scanSecrets()).secrets).toMatchObject([
    { places: [{ kind: "remote", sessionId: id }] },
  ]);
  expect(a.run(["--scrub-secrets", "--yes"]).status).toBe(0);
  expect(objectsHolding(url)).toEqual([]);
});

test("a scrub reaches the names in manifests, pages and the store's copies of them", async () => {
  const { 0: a, 1: b, url } = await machines();
  for (let round = 0; round < 8; round++) {
    const session = await a.store.session(`s${round}`, { profile: KEY });
    await session.append({ role: "user", content: "hello" });
    await session.close();
    await a.store.workspace().writeFile(`keys/${KEY}.txt`, `${round}`);
    await a.push();
  }
  await b.pull();
  for (const { home } of [a, b]) expect(filesHolding(`${home}/remotes`, KEY)).not.toEqual([]);
  for (const each of [a, b]) await each.store.scrubSecrets();
  expect([objectsHolding(url), filesHolding(a.home, KEY), filesHolding(b.home, KEY)]).toEqual([[], [], []]);
});

test("on a new laptop, a scrub exits 3 until the command that it names has cleaned the old laptop's objects", async () => {
  const { url, restored } = await leaking();
  const laptop = await restored();
  for (let round = 0; round < 2; round++) {
    const { status, stderr } = laptop.run(["--scrub-secrets", "--yes"]);
    expect([status, stderr]).toEqual([
      3,
      expect.stringContaining(`turnlog --clean-remote ${url} --machine a --yes`),
    ]);
    await laptop.push();
  }
  laptop.ok(["--clean-remote", url, "--machine", "a", "--yes"]);
  expect([objectsHolding(url), laptop.run(["--scrub-secrets", "--yes"]).status]).toEqual([[], 0]);
  expect((await (await restored()).prompts("work")).length).toBe(2);
});

test("fingerprints travel: a new laptop's sync masks the key, and a pull changes nothing that a store holds", async () => {
  const { 0: a, 1: b, url, restored } = await leaking();
  await b.say("own", `mine is ${KEY}`);
  await a.store.scrubSecrets();
  const laptop = await restored();
  await laptop.importFile(2, [`again ${KEY}`]);
  expect(filesHolding(laptop.home, KEY)).toEqual([]);

  expect((await b.pull()).scrubbedSecrets).toBe(1);
  await b.push();
  expect([await b.prompts("own"), objectsHolding(url)]).toEqual([[`mine is ${KEY}`], []]);
});

test("a remote that never had a secret gets no fingerprint of it from a filtered push", async () => {
  const { 0: a, 1: b } = await machines();
  await a.importFile(1, ["shared"]);
  await a.say("private", KEY);
  await a.push({ source: "claude-code" });
  await a.store.scrubSecrets();
  await a.push({ source: "claude-code" });
  expect((await b.pull()).scrubbedSecrets).toBe(0);
});

test("a machine that only pushes learns of another's scrub, and does not put the key back", async () => {
  const { 0: a, 1: b, url } = await leaking();
  await b.pull();
  await a.store.scrubSecrets();
  await b.say("work", "more");
  expect([(await b.push()).sessions.length, objectsHolding(url)]).toEqual([1, []]);
  expect(b.warnings.at(-1).message).toMatch(/Another machine has scrubbed 1 secret/);
});
