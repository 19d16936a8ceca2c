// A remote is encrypted unless the user says otherwise, and its passphrase alone restores it.
import { spawn } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { generateIdentity, identityToRecipient } from "age-encryption";
import { expect, test } from "vitest";
import { BIN, hashes, needs } from "../support/sandbox.js";
import { KEY, machine, machines, objects } from "./machines.js";

const PASSPHRASE = "correct horse battery staple";
const DEFAULTS = { encrypt: undefined };
const withPassphrase = (value = PASSPHRASE) => ({ env: { TURNLOG_PASSPHRASE: value } });
const plainObjects = (url) => objects(url).filter((path) => !readFileSync(path, "latin1").startsWith("age-"));

async function encrypted() {
  const all = await machines(DEFAULTS);
  await all[0].say("work", "one");
  all[0].ok(["--push"], withPassphrase());
  return all;
}

/** Runs a shell command at a terminal, and types each answer once it has been asked for. */
async function typing(box, command, answers) {
  needs("script");
  const child = spawn("script", ["-qec", command, "/dev/null"], { cwd: box.cwd, env: box.env });
  let [shown, asked] = ["", 0];
  child.stdout.on("data", (chunk) => {
    shown += chunk;
    const prompts = shown.match(/(?:passphrase[^\n]*|Again): /gi)?.length ?? 0;
    while (asked < prompts) child.stdin.write(`${answers[asked++]}\r`);
  });
  return { status: await new Promise((resolve) => child.on("close", resolve)), shown };
}

test("with no passphrase, key or terminal, a first push exits 3 and writes nothing", async () => {
  const { 0: a, url } = await machines(DEFAULTS);
  await a.say("work", "one");
  expect(a.run(["--push"])).toMatchObject({
    status: 3,
    stderr: expect.stringContaining("TURNLOG_PASSPHRASE"),
  });
  await expect(a.push()).rejects.toMatchObject({ code: "needs_confirmation" });
  expect([(await a.push({ dryRun: true })).encrypted, existsSync(url)]).toEqual([true, false]);
});

test("the passphrase alone restores a laptop, and each machine needs it only once", async () => {
  const { 0: a, 1: b, url } = await encrypted();
  await a.say("work", "two");
  expect(await a.push()).toMatchObject({ encrypted: true, rewritten: false, failed: [] });
  expect(b.run(["--pull"]).status).toBe(3);
  expect(b.run(["--pull"], withPassphrase("wrong"))).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/not the passphrase/),
  });
  b.ok(["--pull"], withPassphrase());
  await b.say("work", "three");
  await b.push();
  await a.pull();
  expect([await a.prompts("work"), plainObjects(url)]).toEqual([["one", "two", "three"], []]);
  // A push must not let someone believe that another passphrase opens the backup.
  expect(a.run(["--push"], withPassphrase("other")).stderr).toMatch(
    /is not the passphrase.*--new-passphrase/,
  );
});

test("at a terminal, a new passphrase is typed twice and is not shown", async () => {
  const { 0: a, 1: b, url } = await machines(DEFAULTS);
  await a.say("work", "one");
  const run = (box, flag, answers) => typing(box, `${process.execPath} ${BIN} ${flag}`, answers);
  expect([(await run(a, "--push", [PASSPHRASE, "typo"])).status, existsSync(url)]).toEqual([3, false]);
  expect(await run(a, "--push", [PASSPHRASE, PASSPHRASE])).toEqual({
    status: 0,
    shown: expect.not.stringContaining("horse"),
  });
  expect((await run(b, "--pull", [PASSPHRASE])).status).toBe(0);
  expect(await b.prompts("work")).toEqual(["one"]);
});

test("the real age opens a backup by the steps in the manual", async () => {
  needs("age");
  const { 0: a, url } = await encrypted();
  const page = readFileSync(join(BIN, "../../docs/using/backup.md"), "utf8");
  const [, steps] = /```console\n(\$ age -d[^`]*)```/.exec(page);
  const commands = steps.replaceAll("../backup", url).match(/(?<=^\$ ).*/gm);
  const { status, shown } = await typing(a, commands.join(" && "), [PASSPHRASE]);
  expect([status, shown]).toEqual([0, expect.stringContaining((await a.store.inspect("work")).id)]);
});

test("plain text never goes to an encrypted remote", async () => {
  const { 0: a, url } = await encrypted();
  const careless = await machine("careless", { url, encrypt: false });
  await careless.say("other", "two");
  await expect(careless.push()).rejects.toThrow(/needs its passphrase/);
  careless.ok(["--push"], withPassphrase());
  await a.pull();
  expect([await a.names(), plainObjects(url)]).toEqual([["other", "work"], []]);
});

test("a key file that the remote has lost fails verification, and the next push puts it back", async () => {
  const { 0: a, 1: b, url } = await encrypted();
  const before = hashes(join(url, "keys"));
  rmSync(join(url, "keys"), { recursive: true });
  expect(a.run(["--verify-remote"])).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/keys is lost/),
  });
  await a.push();
  expect(hashes(join(url, "keys"))).toEqual(before);
  b.ok(["--pull"], withPassphrase());
});

test("a new passphrase replaces the old, and opens what other machines pushed under the old one", async () => {
  const { 0: a, 1: b, 2: c, url } = await encrypted();
  await b.say("other", "two");
  b.ok(["--push"], withPassphrase());
  const changed = a.run(["--clean-remote", "--new-passphrase", "--yes"], {
    env: { TURNLOG_NEW_PASSPHRASE: "new" },
  });
  expect(changed).toMatchObject({
    status: 3,
    stderr: expect.stringMatching(/"b" pushed, still opens with the old passphrase/),
  });
  expect([objects(join(url, "keys")).length, c.run(["--pull"], withPassphrase()).status]).toEqual([1, 1]);
  c.ok(["--pull"], withPassphrase("new"));
  expect(await c.names()).toEqual(["other", "work"]);
  expect(b.run(["--push"]).status).toBe(3);
  expect(JSON.parse(b.ok(["--push", "--json"], withPassphrase("new")))).toMatchObject({ rewritten: true });
});

test("a machine with no secret key rewrites for a new key and a scrub, and keeps what only the remote has", async () => {
  const keys = [await generateIdentity(), await generateIdentity()];
  const recipients = await Promise.all(keys.map(identityToRecipient));
  const { 0: a, url, restored } = await machines({ recipients: [recipients[0]] });
  await a.say("pruned", `use ${KEY}`);
  await a.push();
  await a.store.prune({ olderThanDays: 0, includeRecent: true, action: "delete" });
  await a.configure({ url, recipients: [recipients[1]] });
  expect(await a.push()).toMatchObject({ rewritten: true, failed: [] });
  expect((await a.store.scrubSecrets()).remotes).toMatchObject([{ rewritten: true, left: [] }]);
  await expect(restored({ identityFile: a.write("old", keys[0]) })).rejects.toThrow(/No key in/);
  const laptop = await restored({ identityFile: a.write("new", keys[1]) });
  expect(await laptop.prompts("pruned")).toEqual(["use [REDACTED]"]);
});
