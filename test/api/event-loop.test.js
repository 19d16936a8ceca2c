// A server's event loop goes on while turnlog waits for the disk or for the index.
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { expect, onTestFinished, test } from "vitest";
import { Database } from "../../src/storage/sqlite.ts";
import { sandbox, until } from "../support/sandbox.js";

async function outcome(child) {
  await child.ended;
  expect(child.err).toBe("");
  return JSON.parse(child.out.trim().split("\n").at(-1));
}

/** Runs a program on a slow disk, whose flushes off the main thread it can watch and fail. */
function onSlowDisk(box, source) {
  const preload = box.write(
    "disk.cjs",
    `const fs = require("node:fs");
    const { fdatasync, fdatasyncSync } = fs;
    const disk = (globalThis.disk = { here: 0, atOnce: 0, most: 0, safe: new Map(), failing: false });
    const flushed = (fd) => { const { ino, size } = fs.fstatSync(fd); return () => disk.safe.set(ino, size); };
    fs.fdatasyncSync = (fd) => {
      disk.here++;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 15);
      fdatasyncSync(fd);
      flushed(fd)();
    };
    fs.fdatasync = (fd, done) => {
      const note = flushed(fd);
      disk.most = Math.max(disk.most, ++disk.atOnce);
      setTimeout(() => fdatasync(fd, () => {
        disk.atOnce--;
        if (disk.failing) return done(Object.assign(new Error("EIO"), { code: "EIO", syscall: "fdatasync" }));
        note();
        done();
      }), 200);
    };`,
  );
  return outcome(box.program(source, { env: { NODE_OPTIONS: `--require ${preload}` } }));
}

test("a crowd of appends waits for the disk together, and each is flushed before it resolves", async () => {
  const seen = await onSlowDisk(
    sandbox(),
    `import { statSync } from "node:fs";
    const store = await openStore();
    const sessions = [];
    for (let n = 0; n < 20; n++) sessions.push(await store.session("s" + n));
    disk.here = 0;
    const message = { role: "user", content: "as given" };
    const appends = sessions.map(async (session) => {
      await session.append(message);
      const { ino, size } = statSync(session.summary().transcript);
      return disk.safe.get(ino) === size;
    });
    message.content = "changed afterwards";
    const safe = await Promise.all(appends);
    const texts = await Promise.all(sessions.map(async (session) => (await session.messages())[0].content[0].text));
    console.log(JSON.stringify({ ...disk, safe: [...new Set(safe)], texts: [...new Set(texts)] }));
    await store.close();`,
  );
  expect(seen).toMatchObject({ safe: [true], texts: ["as given"] });
  expect(seen.here).toBeLessThan(2);
  expect(seen.most).toBeGreaterThan(1);
});

test("an append whose flush fails on another thread leaves nothing, and the session goes on", async () => {
  const box = sandbox();
  const seen = await onSlowDisk(
    box,
    `const store = await openStore();
    const session = await store.session("s");
    const say = (content) => session.append([{ role: "user", content }, { role: "assistant", content, usage: { input: 1 } }]);
    await say("first");
    disk.failing = true;
    const code = await say("lost").catch((error) => error.code);
    disk.failing = false;
    const { seq } = await say("second");
    const { request } = await session.project({ to: "openai-chat", openEnded: true });
    console.log(JSON.stringify({ code, seq, sent: request.messages.map(({ content }) => content) }));
    await store.close();`,
  );
  expect(seen).toEqual({ code: "io", seq: 5, sent: ["first", "first", "second", "second"] });
  const store = await box.open();
  expect([(await store.usage()).total.input, (await store.doctor()).findings]).toEqual([2, []]);
});

test("a search waits for another process's lock on the index while appends and lists go on", async () => {
  const box = sandbox();
  const store = await box.open();
  const other = await store.scope("other").session("s");
  await other.append({ role: "user", content: "heron ACME-1" });
  await store.list();
  const db = new Database(`${box.home}/index.db`);
  onTestFinished(() => db.close());
  db.exec("BEGIN IMMEDIATE");
  const child = box.program(`
    const store = await openStore({ settings: { redact: { patterns: ["ACME-[0-9]"] } } });
    const mine = store.scope("mine");
    const session = await mine.session("s");
    await session.append({ role: "user", content: "heron ACME-2" });
    const searching = mine.search("heron", { mask: true });
    await new Promise((wake) => setTimeout(wake, 300));
    await session.append({ role: "assistant", content: "Still here." });
    console.log("listed", (await mine.list()).total);
    const { hits } = await searching;
    const refusal = await mine.search("heron", { limit: -1 }).catch(({ name, code }) => [name, code]);
    await store.reindex();
    await session.append({ role: "user", content: "egret" });
    const found = (await mine.search("egret")).total;
    const whileOpen = await mine.delete("s").catch(({ code }) => code);
    await session.close();
    await mine.delete("s");
    const left = (await store.search("heron")).sessions.map(({ scope }) => scope);
    console.log(JSON.stringify([hits.map(({ snippet }) => snippet), refusal, found, whileOpen, left]));`);
  await until(() => child.out.includes("listed 1") || child.err);
  db.exec("COMMIT");
  // The store is left open: idle threads must not keep the program alive.
  expect(await outcome(child)).toEqual([
    ["heron [REDACTED]"],
    ["TurnlogError", "bad_usage"],
    1,
    "running",
    ["other"],
  ]);
});

test("appends, steps, compactions and checkpoints are published", async () => {
  const events = [];
  const hear = (event, name) => events.push([name, event]);
  for (const name of ["append", "step", "compaction", "checkpoint"]) {
    subscribe(`turnlog:${name}`, hear);
    onTestFinished(() => unsubscribe(`turnlog:${name}`, hear));
  }
  const box = sandbox();
  const session = await (await box.open()).scope("a").session("s", { workdir: "." });
  await session.append([
    { role: "user", content: "private" },
    { role: "assistant", content: "private", model: "m", usage: { input: 3 } },
  ]);
  await session.workspace.writeFile("a.txt", "private");
  await session.compact();
  const whose = { sessionId: session.id, scope: "a" };
  expect(events).toMatchObject([
    ["turnlog:append", { ...whose, seq: 3, records: 2, usage: [{ model: "m", input: 3 }] }],
    ["turnlog:checkpoint", { workspace: box.cwd, id: 1, action: "write", sessions: [session.id], files: 1 }],
    ["turnlog:step", { ...whose, seq: 5, cause: "compact" }],
    ["turnlog:compaction", { ...whose, seq: 4, tokensBefore: expect.any(Number) }],
  ]);
  expect(JSON.stringify(events)).not.toContain("private");
});
