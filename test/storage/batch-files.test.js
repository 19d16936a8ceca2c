import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sha256 } from "../../src/model/ids.ts";
import { atHome } from "../import/homes.js";
import { BIN, hashes, PLAIN_REMOTES, sandbox } from "../support/sandbox.js";
import { filesHolding } from "../support/store-bytes.js";
import { claudeCode, uuid } from "../support/transcripts.js";

const COUNT = 40;
const numbers = (count = COUNT) => Array.from({ length: count }, (_, index) => index);
const output = (word) => `${word} heron\n`.repeat(300);
const batchesIn = ({ home }) =>
  readdirSync(join(home, "blobs/batches")).map((name) => join(home, "blobs/batches", name));
const open = (box) => box.open({ durability: "disk" });

/** Writes an agent's session in which each of `words` makes an artifact. */
function agentSession(box, number, words) {
  const session = claudeCode({ id: uuid(number), cwd: box.cwd });
  session.prompt("Look");
  for (const word of words) session.tool("Bash", { command: "make" }, output(word));
  atHome(box, `.claude/projects/app/${uuid(number)}.jsonl`, session.lines);
}

/** A store whose one batch file has the artifacts of session 1. */
async function synced(extra = []) {
  const box = sandbox(PLAIN_REMOTES);
  const store = await open(box);
  agentSession(box, 1, [...numbers().map((index) => `word${index}x`), ...extra]);
  await store.sync();
  expect(Object.keys(hashes(join(box.home, "blobs")))).toEqual([expect.stringMatching(/^batches\//)]);
  return { box, store };
}

const artifact = async (store, word) =>
  Buffer.from(await store.artifact(sha256(output(word)).slice(0, 12))).toString();

/** Returns the words whose artifacts a new store cannot read. */
async function lost(box) {
  const store = await open(box);
  const words = numbers().map((index) => `word${index}x`);
  const read = await Promise.allSettled(words.map((word) => artifact(store, word)));
  return words.filter((word, index) => read[index].value !== output(word));
}

function overwrite(path, change) {
  const bytes = readFileSync(path);
  change(bytes);
  writeFileSync(path, bytes);
}

/** Runs the command, and returns how many flushes it made outside SQLite. */
function flushesOf(box, args, input) {
  const counter = box.write(
    "../count.cjs",
    `const fs = require("node:fs");
    let count = 0;
    for (const name of ["fsync", "fdatasync", "fsyncSync", "fdatasyncSync"]) {
      const real = fs[name];
      fs[name] = (...args) => (count++, real(...args));
    }
    if (require("node:worker_threads").isMainThread) process.on("exit", () => fs.writeSync(2, "flushes " + count));`,
  );
  const { status, stderr } = box.exec(process.execPath, ["--require", counter, BIN, ...args], { input });
  expect(status, stderr).toBe(0);
  return Number(/flushes (\d+)/.exec(stderr)[1]);
}

test("a first scan's flushes do not grow with its files, and undo restores each file from the batch", () => {
  const box = sandbox();
  for (const index of numbers(300)) box.write(`src/${index}.txt`, `${index}\n`);
  const before = hashes(join(box.cwd, "src"));
  const event = (name) =>
    JSON.stringify({
      session_id: uuid(1),
      cwd: box.cwd,
      hook_event_name: name,
      tool_use_id: "call",
      tool_name: "Bash",
      tool_input: { command: "make" },
    });
  expect(flushesOf(box, ["--hook", "claude-code"], event("PreToolUse"))).toBeLessThan(40);
  rmSync(box.path("src"), { recursive: true });
  box.ok(["--hook", "claude-code"], { input: event("PostToolUse") });
  box.ok(["--gc", "--yes"]);
  box.ok(["--undo"]);
  expect(hashes(join(box.cwd, "src"))).toEqual(before);
});

test("a sync and a pull flush far less often than they store a blob", () => {
  const box = sandbox(PLAIN_REMOTES);
  for (const number of numbers(10))
    agentSession(
      box,
      number + 1,
      numbers().map((index) => `word${number}-${index}`),
    );
  expect(flushesOf(box, ["--sync"])).toBeLessThan(100);
  box.ok(["--push", "../remote"]);
  const other = sandbox(PLAIN_REMOTES);
  expect(flushesOf(other, ["--pull", join(box.root, "remote")])).toBeLessThan(100);
  expect(other.json(["--doctor"]).findings).toEqual([]);
  expect(other.json(["--pull", join(box.root, "remote")])).toMatchObject({ created: [], mendedBlobs: 0 });
});

test("a delete takes a session's blobs out of a batch, under a reader, and leaves one that is shared", async () => {
  const { box, store } = await synced();
  agentSession(box, 2, ["word0x"]);
  await store.sync();
  rmSync(join(box.home, "blobs", sha256(output("word0x")).slice(0, 2)), { recursive: true });
  const reader = await open(box);
  expect(await artifact(reader, "word1x")).toBe(output("word1x"));
  await store.delete(uuid(1));
  expect(filesHolding(box.home, "word1x")).toEqual([]);
  expect(await artifact(reader, "word0x")).toBe(output("word0x"));
  await expect(artifact(reader, "word1x")).rejects.toThrow();
  await store.delete(uuid(2));
  expect(batchesIn(box)).toEqual([]);
});

test.each([
  ["intact", () => {}],
  ["without a table", (bytes) => bytes.fill(0, 0, 100).fill(0, bytes.length - 100)],
])("a scrub leaves no secret in a batch that is %s", async (_, damage) => {
  const { box, store } = await synced(["hunter20481024"]);
  await store.close();
  overwrite(batchesIn(box)[0], damage);
  await (await open(box)).scrubSecrets({ pattern: "hunter[0-9]+" });
  expect(filesHolding(box.home, "hunter20481024")).toEqual([]);
  expect(filesHolding(join(box.home, "blobs"), "word7x")).toHaveLength(1);
});

test("a scrub names the batch in which a damaged blob still holds a secret", async () => {
  const { box, store } = await synced(["hunter20481024"]);
  overwrite(batchesIn(box)[0], (bytes) => bytes.write("X", bytes.indexOf("hunter") + 20));
  const { skipped } = await store.scrubSecrets({ pattern: "hunter[0-9]+" });
  expect(skipped).toMatchObject([{ code: "damaged", message: expect.stringContaining(batchesIn(box)[0]) }]);
});

test.each([
  ["its first table", (bytes) => bytes.fill(0, 0, 1000), []],
  ["its second table", (bytes) => bytes.fill(0, bytes.length - 1000), []],
  ["one blob", (bytes) => bytes.write("X", bytes.indexOf("word7x")), ["word7x"]],
])("damage to %s of a batch costs no other blob, and a pull mends it", async (_, damage, expected) => {
  const { box, store } = await synced();
  await store.push({ remote: "../remote" });
  overwrite(batchesIn(box)[0], damage);
  expect(await lost(box)).toEqual(expected);
  const { findings } = await store.doctor();
  expect(findings.filter(({ about }) => about === "transcript")).toHaveLength(expected.length);
  expect((await store.pull({ remote: "../remote" })).mendedBlobs).toBe(expected.length);
  expect(await lost(box)).toEqual([]);
});

test("a batch that was cut short is not trusted, and storing its blobs again mends them", async () => {
  const { box, store } = await synced();
  const [path] = batchesIn(box);
  writeFileSync(path, readFileSync(path).subarray(0, 10_000));
  expect((await lost(box)).length).toBeGreaterThan(30);
  agentSession(
    box,
    2,
    numbers().map((index) => `word${index}x`),
  );
  await store.sync();
  expect(await lost(box)).toEqual([]);
});

test("packing a session frees its part of a batch, and its transcript can be imported by another store", async () => {
  const { box, store } = await synced();
  const { transcript } = await store.inspect(uuid(1));
  const other = sandbox();
  await (await open(other)).import(transcript);
  expect(await lost(other)).toEqual([]);
  expect((await store.doctor()).disk).toMatchObject({
    unreachable: 0,
    artifacts: expect.toSatisfy((bytes) => bytes > 100_000),
  });
  await store.pack();
  expect(batchesIn(box)).toEqual([]);
  expect(await lost(box)).toEqual([]);
});
