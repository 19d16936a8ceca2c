// One machine's backup: it is whole, it is incremental, and it comes back.
import { randomBytes } from "node:crypto";
import {
  cpSync,
  existsSync,
  mkdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { generateIdentity, identityToRecipient } from "age-encryption";
import { expect, test } from "vitest";
import { framed } from "../../src/storage/framed.ts";
import { readingPack } from "../../src/storage/pack.ts";
import { folderBytes } from "../bench/harness.mjs";
import { CORPUS, corpusFiles } from "../support/corpus.js";
import { collect, FORMATS, hashes, needs, sandbox, TESTDATA, until } from "../support/sandbox.js";
import { uuid } from "../support/transcripts.js";
import { machine, machines, objects, turn } from "./machines.js";

const logs = (box) => hashes(box.home, (path) => /\/sessions\/[^.]+\.(msgpack|jsonl|notes)$/.test(path));
const formats = (box) => readFileSync(join(box.home, "store.log"), "latin1").match(/format./g);

test("a new machine gets all of a store in one pull, byte for byte, though it was packed", async () => {
  const [a, b] = await machines();
  cpSync(join(TESTDATA, "stores/format-1"), a.root, { recursive: true });
  const before = logs(a);
  await a.store.pack();
  await a.push();
  expect((await b.pull()).failed).toEqual([]);
  expect(logs(b)).toEqual(before);
  const texts = async ({ store }) => (await store.experiences({ allProjects: true })).map(({ text }) => text);
  expect(await texts(b)).toEqual(await texts(a));
  const total = async ({ store }) => (await store.usage({ allProjects: true })).total;
  expect(await total(b)).toEqual(await total(a));
  expect(new Set((await b.sessions()).map(({ machine }) => machine))).toEqual(new Set(["a"]));
  expect([await b.findings(), b.warnings, formats(b)]).toEqual([[], [], ["format\x01"]]);
  expect((await b.store.verifyRemote()).problems).toEqual([]);
  // What came from the remote is there already.
  expect(await b.push()).toMatchObject({ sessions: [], uploadedBytes: 0 });
});

test.each(FORMATS)("one new turn moves about that turn, and none moves nothing (%s)", async (format) => {
  const { 0: a, 1: b, url } = await machines({}, { TURNLOG_FORMAT: format });
  const session = await a.store.session("long");
  for (let n = 0; n < 120; n++) await session.append(turn(`old ${n}`, randomBytes(1400).toString("hex")));
  await session.close();
  const first = await a.push();
  await b.pull();
  for (let round = 0; round < 12; round++) {
    await a.say("long", `turn ${round}`);
    expect((await a.push()).uploadedBytes).toBeLessThan(first.uploadedBytes / 5);
    expect((await b.pull()).downloadedBytes).toBeLessThan(first.uploadedBytes / 10);
  }
  expect(objects(url, ".page").length).toBeGreaterThan(0);
  // The first machine's steps share what they repeat, which the second's store is too old a format for.
  expect(await collect(b.store.events("long"))).toEqual(await collect(a.store.events("long")));
  expect([formats(a).length, formats(b).length]).toEqual([2, 1]);
  const before = hashes(url);
  await a.store.pack();
  expect(await a.push()).toMatchObject({ sessions: [], uploadedBytes: 0 });
  expect(await b.pull()).toMatchObject({ created: [], updated: [], downloadedBytes: 0 });
  expect(hashes(url)).toEqual(before);
});

test("a push that is killed goes on from its last pack, and a session may span packs", async () => {
  const { 0: a, 1: b, url } = await machines();
  for (const name of ["one", "two", "three"]) {
    const session = await a.store.session(name);
    for (let n = 0; n < 12; n++)
      await session.append({ role: "user", content: `${n} `.padEnd(2 ** 20, name) });
    await session.close();
  }
  const dying = a.program(`
    const onProgress = ({ done }) => done === 3 && process.kill(process.pid, "SIGKILL");
    await (await openStore({ onProgress })).push();`);
  await dying.ended;
  expect([dying.signalCode, (await b.pull()).created.length]).toEqual(["SIGKILL", 2]);
  expect((await a.push()).sessions.length).toBe(1);
  await b.pull();
  expect(logs(b)).toEqual(logs(a));
  expect(await b.store.verifyRemote(url)).toMatchObject({ problems: [], machines: [{ unlisted: 0 }] });
});

test("a running session is pushed as far as it has got, without its unfinished record", async () => {
  const [a, b] = await machines();
  const session = await a.store.session("live");
  await session.append(turn("one"));
  writeFileSync(session.summary().transcript, Buffer.from("94c409c1", "hex"), { flag: "a" });
  await a.push();
  await b.pull();
  expect([await b.prompts("live"), await b.findings()]).toEqual([["one"], []]);
  truncateSync(session.summary().transcript, statSync(session.summary().transcript).size - 4);
});

test("a transcript that is lost or cut short is no delete: a pull brings it back, even after a push", async () => {
  const [a] = await machines();
  await a.say("lost", "one");
  await a.say("cut", "one");
  const [lost, cut] = [await a.store.inspect("lost"), await a.store.inspect("cut")];
  const early = readFileSync(cut.transcript);
  await a.say("cut", "two");
  await a.push();
  await a.pull();
  rmSync(lost.transcript);
  writeFileSync(cut.transcript, early);
  await a.push();
  expect(await a.pull()).toMatchObject({ created: [lost.id], updated: [cut.id] });
  expect([await a.prompts("lost"), await a.prompts("cut")]).toEqual([["one"], ["one", "two"]]);
  expect((await a.store.inspect("lost")).machine).toBe(null);
});

test("a converted session stays one session", async () => {
  const [a, b, c] = await machines();
  await a.say("work", "one");
  await a.push();
  await b.pull();
  await a.store.convert("work", "jsonl");
  await a.say("work", "two");
  await a.push();
  for (const each of [b, c]) {
    await each.pull();
    expect([await each.names(), await each.prompts("work")]).toEqual([["work"], ["one", "two"]]);
  }
});

test("filters choose what travels, and a dry run changes nothing", async () => {
  const { 0: a, 1: b, url } = await machines();
  const [own, imported] = [await a.say("private", "one"), await a.importFile(1, ["two"])];
  expect([(await a.push({ dryRun: true })).sessions.length, existsSync(url)]).toEqual([2, false]);
  expect((await a.push({ source: "claude-code" })).sessions).toEqual([imported]);
  expect((await a.push()).sessions).toEqual([own]);
  expect([(await b.pull({ dryRun: true })).created.length, await b.sessions()]).toEqual([2, []]);
  expect((await b.pull({ since: new Date("2100-01-01") })).created).toEqual([]);
  expect((await b.pull({ project: a.cwd })).created).toEqual([own]);
  expect((await b.pull()).created).toEqual([imported]);
});

test("checkpoints travel, and are used only after a relink, even in a project that was copied with its marker", async () => {
  const [a, b] = await machines();
  a.write("file", "the person's\n");
  await a.store.workspace().writeFile("file", "the agent's\n");
  await a.push();
  cpSync(a.cwd, b.cwd, { recursive: true });
  expect((await b.pull()).ledgers).toBe(1);
  await b.store.gc();
  expect([(await b.store.workspace().checkpoints()).checkpoints, await b.findings()]).toEqual([[], []]);
  expect(b.warnings.map(({ hint }) => hint)).toContain("relink");
  expect((await b.store.relink(a.cwd, b.cwd)).checkpoints).toBe(true);
  await b.store.workspace().undo();
  expect([b.read("file"), a.read("file")]).toEqual(["the person's\n", "the agent's\n"]);

  // From now on the ledger is b's own.
  await a.store.workspace().writeFile("file", "more\n");
  await a.push();
  expect((await b.pull()).ledgers).toBe(0);
});

test("a ledger that names a file outside its project is not taken", async () => {
  const [a, b] = await machines();
  await a.store.workspace().writeFile("file", "text");
  const [path] = objects(join(a.home, "workspaces"), "ledger.msgpack");
  const state = { kind: "absent" };
  const files = [{ path: "../outside", before: state, after: state }];
  const record = { seq: 99, time: "2026-01-01T00:00:00Z", type: "checkpoint", files, last: 9, open: [] };
  writeFileSync(path, framed.encode(record), { flag: "a" });
  await a.push();
  expect(await b.pull()).toMatchObject({ ledgers: 0, failed: [{ code: "bad_input" }] });
  expect(existsSync(join(b.home, "workspaces"))).toBe(false);
});

test("a new laptop with the project at the same path relinks it to itself", async () => {
  const [a, b] = await machines();
  a.write("file", "before\n");
  await a.store.workspace().writeFile("file", "after\n");
  await a.push();
  await b.pull();
  await b.store.relink(a.cwd, a.cwd);
  await b.store.workspace(a.cwd).undo();
  expect(a.read("file")).toBe("before\n");
});

test("a copy of a store takes a prefix of its own, and neither loses anything", async () => {
  const { 0: a, 1: b, 2: c, url } = await machines();
  await a.say("shared", "one");
  await a.push();
  cpSync(a.home, b.home, { recursive: true });
  await a.say("of-a", "two");
  await b.say("of-b", "three");
  await b.push();
  await a.push();
  expect([b.warnings.length, a.warnings, objects(url, "manifest").length]).toEqual([1, [], 2]);
  expect(b.warnings[0].message).toMatch(/is a copy of one that pushes to/);
  await c.pull();
  expect(await c.names()).toEqual(["of-a", "of-b", "shared"]);
});

test("a store that is put back as it was, like a cloned disk, does not write over what was pushed since", async () => {
  const { 0: a, 2: c } = await machines();
  await a.say("first", "one");
  await a.push();
  const [state] = objects(join(a.home, "remotes"), "state.json");
  const earlier = readFileSync(state);
  await a.say("second", "two");
  await a.push();
  writeFileSync(state, earlier);
  rmSync((await a.store.inspect("second")).transcript);
  await a.say("third", "three");
  await a.push();
  expect(a.warnings.at(-1).message).toMatch(/has been changed, perhaps by a copy of this store/);
  await c.pull();
  expect(await c.names()).toEqual(["first", "second", "third"]);
});

test("what another machine had on the remote is pushed from here once its folder is gone", async () => {
  const { 0: a, 1: b, 2: c, url } = await machines();
  await a.say("work", "one");
  await a.store.addExperience("Run the migrations first");
  await a.push();
  await b.pull();
  rmSync(join(url, "machines"), { recursive: true });
  await b.push();
  expect(await c.pull()).toMatchObject({ experiences: 1 });
  expect([await c.prompts("work"), (await c.store.inspect("work")).machine]).toEqual([["one"], "a"]);
});

async function keyed() {
  const identity = await generateIdentity();
  const identityFile = sandbox().write("key.txt", `\ufeff# created today\r\n${identity}\r\n`);
  return { identity, identityFile, recipients: [await identityToRecipient(identity)] };
}

test("an encrypted remote shows nothing, takes pushes from a machine with no secret key, and opens with age itself", async () => {
  const { identity, identityFile, recipients } = await keyed();
  const { 0: a, 1: b, url } = await machines({ recipients });
  await b.configure({ url, identityFile });
  for (let round = 0; round < 8; round++) [await a.say("work", `turn ${round}`), await a.push()];
  const { id, transcript } = await a.store.inspect("work");
  for (const path of objects(url)) {
    expect(path.slice(url.length)).toMatch(
      /^\/machines\/[0-9a-f]{16}\/(manifest|[0-9a-f]{32}\.(pack|page))$/,
    );
    expect(readFileSync(path, "latin1")).toMatch(/^age-encryption.org\/v1\n/);
  }
  await b.pull();
  expect(await b.prompts("work")).toEqual(await a.prompts("work"));

  needs("age");
  const key = a.write("key", identity);
  const firsts = objects(url, ".pack").flatMap((path) => {
    expect(a.exec("age", ["-d", "-i", key, "-o", "opened", path]).status).toBe(0);
    const entry = ({ entries }) => entries.filter(({ name }) => name === `transcript/${id}/0`);
    return readingPack(a.path("opened"), (pack) => entry(pack).map((each) => pack.read(each)));
  });
  expect(firsts).toEqual([readFileSync(transcript).subarray(0, firsts[0].length)]);
});

test("turning encryption on replaces what was plain, and it is not turned off by accident", async () => {
  const { identityFile } = await keyed();
  const { 0: a, url } = await machines();
  await a.say("work", "one");
  await a.push();
  await a.configure({ url, identityFile });
  expect(await a.push()).toMatchObject({ rewritten: true, encrypted: true });
  expect(objects(url).filter((path) => !readFileSync(path, "latin1").startsWith("age-"))).toEqual([]);
  await a.configure({ url });
  await expect(a.push()).rejects.toThrow(/is encrypted to age keys, and this machine has none set/);
});

test("the commands say what they did, and a list shows whose a session is", async () => {
  const { 0: a, 1: b, url } = await machines();
  await a.say("work", "one");
  expect(a.ok(["--push"])).toMatch(/^Pushed 1 session to .*remote: .* sent\.\n$/);
  expect(b.ok(["--pull", url])).toBe(`Pulled 1 new session from ${url}.\n`);
  expect(b.ok(["--inspect-session", "work"])).toMatch(/^machine +a$/m);
  await b.say("own", "two");
  expect(b.ok(["--list-sessions", "--all-projects"])).toMatch(/MACHINE[\s\S]*\bwork .* a\b/);
  expect(b.ok(["--verify-remote"])).toMatch(/All of .* is sound/);
});

test("remote.auto pushes in the background when a session ends", async () => {
  const { 0: a, 1: b, url } = await machines({ auto: true });
  const id = await a.importFile(1, ["one"]);
  const { sourcePath: transcript_path } = await a.store.inspect(id);
  const event = { session_id: uuid(1), cwd: a.cwd, hook_event_name: "SessionEnd", transcript_path };
  const pushes = () => {
    const log = join(a.home, "logs/turnlog.jsonl");
    return existsSync(log) ? readFileSync(log, "utf8").split('"pushed"').length - 1 : 0;
  };
  expect(a.ok(["--hook", "claude-code"], { input: JSON.stringify(event) })).toBe("");
  await until(() => pushes() === 1);
  a.append("work", turn("two"));
  await until(() => pushes() === 2);
  expect((await b.pull({ remote: url })).created.length).toBe(2);
});

test("the doctor tells of a failed automatic push, until all has been pushed there or it is turned off", async () => {
  const { 0: a, url: disk } = await machines();
  const url = join(disk, "backup");
  await a.configure({ url, auto: true });
  a.append("work", turn("one"));
  await until(() => existsSync(join(a.home, "logs/failed-push.txt")));
  expect(a.run(["--doctor"])).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/automatic push of \S+ failed.*no folder.*\n +turnlog --push\n/),
  });
  await a.configure({ url });
  expect(await a.findings()).toEqual([]);
  await a.configure({ url, auto: true });
  mkdirSync(disk);
  for (const options of [{ dryRun: true }, { source: "codex" }, { remote: "elsewhere" }])
    await a.push(options);
  expect(await a.findings()).toMatchObject([{ about: "backup" }]);
  await a.push();
  expect(await a.findings()).toEqual([]);
});

test("a project's file cannot name a remote", async () => {
  const box = sandbox();
  box.write("turnlog.json", JSON.stringify({ remote: { url: box.path("stolen"), auto: true } }));
  const { status, stderr } = box.run(["--push"]);
  expect([status, existsSync(box.path("stolen"))]).toEqual([2, false]);
  expect(stderr).toMatch(/a project's file cannot set "remote.url"[\s\S]*Name a remote/);
});

test.skipIf(!CORPUS)(
  "a remote of the real transcripts is at most 0.3 of their size, and gives them all back",
  async () => {
    const { 0: a, 1: b, url } = await machines();
    const files = corpusFiles();
    for (const { path } of files) await a.store.import(path);
    await a.push();
    const ratio = folderBytes(url) / files.reduce((sum, { path }) => sum + statSync(path).size, 0);
    console.log(`The remote is ${ratio.toFixed(3)} of the sources.`);
    expect(ratio).toBeLessThanOrEqual(0.3);
    expect((await b.pull()).failed).toEqual([]);
    expect(logs(b)).toEqual(logs(a));

    // A machine that imported the same files itself has nothing to add to them.
    const c = await machine("c", { url });
    for (const { path } of files) await c.store.import(path);
    expect(await c.pull()).toMatchObject({ created: [], updated: [], forked: [], failed: [] });
  },
  600_000,
);
