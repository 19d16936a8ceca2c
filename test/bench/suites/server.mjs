// A server's load: many sessions appending at once while searches run, beside SQLite with a transaction for each message.
import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { openStore } from "../../../dist/lib/index.js";
import { Database } from "../../../dist/lib/storage/sqlite.js";

const SESSIONS = Number(process.env.BENCH_WRITERS ?? 500);
const MESSAGES_EACH = 40;
const DELAY_LIMIT_MS = 20;

const messageAt = (n) => ({
  role: n % 2 === 0 ? "user" : "assistant",
  content: `Message ${n}: ${"the heron stands in the shallows and waits ".repeat(10)}`,
});
const perSecond = (ms) => (SESSIONS * MESSAGES_EACH * 1000) / ms;

async function withTurnlog(bench, cwd) {
  const store = await openStore({
    env: { ...bench.env, TURNLOG_HOME: join(cwd, "store") },
    cwd,
    exact: true,
  });
  const sessions = [];
  for (let n = 0; n < SESSIONS; n++) sessions.push(await store.scope(`user-${n}`).session("chat"));
  let [appending, searches] = [true, 0];
  const delay = monitorEventLoopDelay({ resolution: 1 });
  delay.enable();
  const searching = (async () => {
    for (; appending; searches++) await store.search("heron");
  })();
  const started = performance.now();
  await Promise.all(
    sessions.map(async (session) => {
      for (let n = 0; n < MESSAGES_EACH; n++) await session.append(messageAt(n));
    }),
  );
  const ms = performance.now() - started;
  delay.disable();
  appending = false;
  await searching;
  assert(searches > 0 && sessions.every((session) => session.summary().messages === MESSAGES_EACH));
  assert.equal((await store.search("heron")).total, SESSIONS);
  await store.close();
  return { ms, delay: delay.percentile(99) / 1e6 };
}

function withSqlite(cwd) {
  const db = new Database(join(cwd, "peer.db"));
  db.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
    CREATE TABLE messages (session INTEGER, seq INTEGER, body TEXT, PRIMARY KEY (session, seq))`);
  const started = performance.now();
  for (let n = 0; n < MESSAGES_EACH; n++)
    for (let session = 0; session < SESSIONS; session++)
      db.run("INSERT INTO messages VALUES (?, ?, ?)", session, n, JSON.stringify(messageAt(n)));
  const ms = performance.now() - started;
  db.close();
  return ms;
}

export default async function server(bench) {
  const cwd = join(bench.scratch, "server");
  mkdirSync(cwd);
  const [{ ms, delay }, theirs] = [await withTurnlog(bench, cwd), withSqlite(cwd)];
  bench.report({
    work: `flushed appends a second, by ${SESSIONS} sessions, beside a search`,
    ours: String(Math.round(perSecond(ms))),
    peer: "SQLite, WAL and `synchronous=FULL`, alone",
    theirs: String(Math.round(perSecond(theirs))),
    ratio: ms / theirs,
    limit: 1.6,
    target: 1,
  });
  bench.reportTimes({
    work: "the event loop's delay meanwhile, 99th percentile",
    peer: "the most that a server should take",
    ours: delay,
    theirs: DELAY_LIMIT_MS,
    limit: 1,
  });
}
