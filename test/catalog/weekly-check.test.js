/** About once a week, a sync has the index checked in the background, and rebuilt if it is damaged. */
import { existsSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Database } from "../../src/storage/sqlite.ts";
import { sandbox, until } from "../support/sandbox.js";

const DAY_MS = 86_400_000;

function synced() {
  const box = sandbox();
  box.append("work", [{ role: "user", content: "a xylophone and a heron" }]);
  box.ok(["--sync"]);
  const index = join(box.home, "index.db");
  const stamp = join(box.home, "index.db.checked");
  const log = join(box.home, "logs/turnlog.jsonl");
  const scene = {
    box,
    index,
    found: () => box.json(["--search-sessions", "xylophone", "--role", "user"]).sessions.length,
    age: (days) => utimesSync(stamp, 0, new Date(Date.now() - days * DAY_MS)),
    daysSinceCheck: () => (Date.now() - statSync(stamp).mtimeMs) / DAY_MS,
    checks: () =>
      existsSync(log) ? (readFileSync(log, "utf8").match(/(?<="event":")index_\w+/g) ?? []) : [],
  };
  expect(scene.found()).toBe(1);
  return scene;
}

const HARMS = {
  "a flipped bit in a word"(index) {
    const bytes = readFileSync(index);
    for (let at = bytes.indexOf("ylophon"); at >= 0; at = bytes.indexOf("ylophon", at + 1)) {
      // The summary holds the word too, and has a checksum.
      if (!bytes.subarray(at, at + 16).includes("and a")) bytes[at + 4] ^= 1;
    }
    writeFileSync(index, bytes);
  },
  "a changed row"(index) {
    const db = new Database(index);
    db.exec("UPDATE sessions SET archived = 1");
    db.close();
  },
};

test.each(Object.keys(HARMS))("%s changes an answer, until a sync a week later", async (harm) => {
  const { box, index, found, age, checks, daysSinceCheck } = synced();
  HARMS[harm](index);
  expect(found()).toBe(0);
  age(6);
  box.ok(["--sync"]);
  expect(daysSinceCheck()).toBeCloseTo(6, 2);
  age(8);
  box.ok(["--sync"]);
  await until(() => checks().length > 0);
  expect([checks(), found()]).toEqual([["index_rebuilt"], 1]);
  expect(daysSinceCheck()).toBeCloseTo(0, 2);
});

test("a sound index is kept, and two syncs start one check", async () => {
  const { box, index, age, checks } = synced();
  const { birthtimeMs } = statSync(index);
  age(8);
  box.ok(["--sync"]);
  box.ok(["--sync"]);
  await until(() => checks().length > 0);
  expect([checks(), statSync(index).birthtimeMs]).toEqual([["index_checked"], birthtimeMs]);
});

test.each([
  ["closes the store", "await store.close();"],
  ["just ends", ""],
])("a program that %s is not held open, and leaves the check due", async (_, ending) => {
  const { box, age, checks, daysSinceCheck } = synced();
  age(8);
  // The check is stopped as it starts, so that it could never end by itself.
  const program = box.program(`
    import { subscribe } from "node:diagnostics_channel";
    let check;
    subscribe("child_process", (message) => { check = message.process; });
    const store = await openStore();
    await store.sync();
    check.kill("SIGSTOP");
    console.log(check.pid);
    ${ending}`);
  expect([await program.ended, program.err]).toEqual([[0, null], ""]);
  await until(() => !/^[^Z]/.test(box.exec("ps", ["-o", "stat=", "-p", program.out.trim()]).stdout));
  expect(checks()).toEqual([]);
  expect(daysSinceCheck()).toBeGreaterThanOrEqual(7);
});

test("a program that stays gets its index mended", async () => {
  const { box, index, age, checks, found } = synced();
  HARMS["a changed row"](index);
  age(8);
  box.program("for await (const _ of (await openStore()).watch({ intervalMs: 20 }));");
  await until(() => checks().length > 0);
  expect([checks(), found()]).toEqual([["index_rebuilt"], 1]);
});
