// A scrubbed secret leaves this machine's objects, and no pull brings it back.
import { mkdirSync, renameSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { filesHolding } from "../support/store-bytes.js";
import { exchange, KEY, machines, objects } from "./machines.js";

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
  expect((await a.store.scrubSecrets()).remotes).toMatchObject([{ rewritten: true, otherMachines: [] }]);
  expect(objectsHolding(url)).toEqual([]);
  expect(await b.pull()).toMatchObject({ failed: [], ledgers: 1, experiences: 1 });
  expect([await b.names(), filesHolding(b.home, KEY)]).toEqual([[null, "work"], []]);
  expect(await b.store.verifyRemote()).toMatchObject({ problems: [], machines: [{ unlisted: 0 }] });
  expect((await a.store.scrubSecrets()).remotes).toEqual([]);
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
  expect((await b.store.scrubSecrets()).remotes[0].otherMachines.length).toBe(1);
  expect(objectsHolding(url)).toEqual([]);
});

test("a remote that is away during a scrub is rewritten by the next push", async () => {
  const { 0: a, url } = await leaking();
  renameSync(url, `${url}-away`);
  expect((await a.store.scrubSecrets()).remotes).toMatchObject([
    { rewritten: false, message: expect.stringMatching(/no folder/) },
  ]);
  renameSync(`${url}-away`, url);
  expect([(await a.push()).rewritten, objectsHolding(url)]).toEqual([true, []]);
});

test("an empty remote is said to be empty, and is still rewritten if its disk was only not mounted", async () => {
  const { 0: a, url } = await leaking();
  renameSync(url, `${url}-away`);
  mkdirSync(url);
  const { status, stderr } = a.run(["--scrub-secrets", "--yes"]);
  expect([status, objects(url)]).toEqual([0, []]);
  expect(stderr).toMatch(/holds nothing of this machine's.*push to have a backup again/);
  expect(stderr).not.toMatch(/may still hold|is pushed again|Run it again/);
  rmSync(url, { recursive: true });
  renameSync(`${url}-away`, url);
  expect([(await a.push()).rewritten, objectsHolding(url)]).toEqual([true, []]);
});

test("packs that have lost their manifest are named by every scrub, since they still hold the secret", async () => {
  const { 0: a, url } = await leaking();
  rmSync(objects(url, "manifest")[0]);
  for (let round = 0; round < 2; round++) {
    expect((await a.store.scrubSecrets()).remotes).toMatchObject([
      { rewritten: false, message: expect.stringMatching(/is gone\. Push.*then remove/) },
    ]);
  }
});

test("a rewrite waits for a pull if the remote has the only copy of a session", async () => {
  const { 0: a, url } = await leaking();
  rmSync((await a.store.inspect("work")).transcript);
  expect((await a.store.scrubSecrets()).remotes).toMatchObject([
    { rewritten: false, message: expect.stringMatching(/Pull first/) },
  ]);
  await a.pull();
  await a.push();
  expect([(await a.prompts("work")).length, objectsHolding(url), filesHolding(a.home, KEY)]).toEqual([
    2,
    [],
    [],
  ]);
});
