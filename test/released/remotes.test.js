// What users pushed with a release can be restored by every later one. Each remote is a push of stores/format-2.
import { cpSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { REMOTE_FORMAT } from "../../src/operations/backup/remote/manifest.ts";
import { keyOf } from "../../src/operations/backup/remote/state.ts";
import { jsonLines } from "../../src/storage/json-lines.ts";
import { objects } from "../backup/machines.js";
import { sandbox, TESTDATA } from "../support/sandbox.js";
import { answersOf } from "./answers.js";

const PASSPHRASE = { TURNLOG_PASSPHRASE: "sample" };
const answers = JSON.parse(readFileSync(join(TESTDATA, "stores/format-2/answers.json"), "utf8"));
const gist = ({ sessions }) =>
  Object.fromEntries(
    sessions.map(({ summary, records, blobs, requests, notes }) => [
      summary.id,
      { records, blobs, requests, notes },
    ]),
  );

function copyOf(version) {
  const remote = join(sandbox().root, "remote");
  cpSync(join(TESTDATA, `remotes/format-${version}/remote`), remote, { recursive: true });
  return remote;
}

async function expectWhole(remote, variables) {
  const store = await sandbox(variables).open();
  expect(await store.pull({ remote })).toMatchObject({
    failed: [],
    ledgers: 1,
    experiences: answers.experiences.length,
  });
  expect(gist(await answersOf(store))).toMatchObject(gist(answers));
  expect([(await store.verifyRemote(remote)).problems, (await store.doctor()).findings]).toEqual([[], []]);
  return store;
}

const isEncrypted = (remote) =>
  objects(remote).every((path) => readFileSync(path, "latin1").startsWith("age-"));

test("a plain remote of format 2 opens whole with default settings, and its deleted session comes archived", async () => {
  const store = await expectWhole(copyOf(2));
  expect((await store.inspect("doomed")).archived).toBe(true);
});

test("a remote of the newest format opens whole with its passphrase", async () => {
  await expectWhole(copyOf(REMOTE_FORMAT), PASSPHRASE);
});

test("one command encrypts a plain remote, from a new laptop", async () => {
  const remote = copyOf(2);
  sandbox(PASSPHRASE).ok(["--clean-remote", remote, "--machine", "old-laptop", "--yes"]);
  expect(isEncrypted(remote)).toBe(true);
  await expectWhole(remote, PASSPHRASE);
});

test("the store that pushed a plain remote needs a passphrase for its next push, which encrypts all of it", async () => {
  const [remote, box] = [copyOf(2), sandbox()];
  cpSync(join(TESTDATA, "stores/format-2"), box.root, { recursive: true });
  const folder = join(box.home, "remotes", keyOf({ url: remote }));
  mkdirSync(folder, { recursive: true });
  const { crc: _, ...state } = JSON.parse(readFileSync(join(TESTDATA, "remotes/format-2/state.json")));
  const inode = String(statSync(folder, { bigint: true }).ino);
  writeFileSync(join(folder, "state.json"), jsonLines.encode({ ...state, url: remote, inode }));
  expect(box.run(["--push", remote]).status).toBe(3);
  expect(box.json(["--push", remote], { env: PASSPHRASE })).toMatchObject({ rewritten: true, failed: [] });
  expect([isEncrypted(remote), objects(remote, "manifest").length]).toEqual([true, 1]);
  await expectWhole(remote, PASSPHRASE);
});

test("a delete of format 2 may have been a prune, so a clean keeps its session unless forced", async () => {
  const remote = copyOf(2);
  const store = await sandbox(PASSPHRASE).open();
  const clean = (force) => store.cleanRemote({ remote, machine: "old-laptop", dryRun: true, force });
  expect(await clean(false)).toMatchObject({ sessions: [], kept: { length: 1 } });
  expect(await clean(true)).toMatchObject({ sessions: { length: 1 }, kept: [] });
});
