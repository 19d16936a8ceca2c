/** What the suites share: a scratch folder, the corpus, and timing that favours neither side. */
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { buildCorpus } from "./corpus.mjs";

export const BIN = fileURLToPath(new URL("../../bin/turnlog.js", import.meta.url));
export const LIBRARY = new URL("../../dist/lib/index.js", import.meta.url).href;
const PI = "@mariozechner/pi-coding-agent";
export const PEERS = {
  [PI]: "0.73.1",
  ccusage: "17.2.1",
  "@langchain/core": "1.5.1",
  "@langchain/langgraph": "1.7.5",
  "@langchain/langgraph-checkpoint-postgres": "1.2.0",
};

const REPORT_MEMORY = `
  if (require("node:worker_threads").isMainThread)
    process.on("exit", () => require("node:fs").writeFileSync(process.env.PEAK_FILE, String(process.resourceUsage().maxRSS)));`;

export const megabytes = (bytes) => `${Math.round(bytes / 1e6)} MB`;
const duration = (ms) =>
  ms < 1
    ? `${(ms * 1000).toFixed(0)} µs`
    : ms < 10_000
      ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms`
      : `${(ms / 1000).toFixed(1)} s`;
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export function folderBytes(folder) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  return entries.reduce((sum, entry) => sum + statSync(join(entry.parentPath, entry.name)).size, 0);
}

export function harness(scratch, sessions) {
  const cache = resolve(process.env.BENCH_CACHE ?? scratch);
  const homeOf = (count, kind = "all") => join(cache, `home-${kind}-${count}`);
  const userHome = homeOf(sessions);
  mkdirSync(userHome, { recursive: true });
  // Nothing else comes along. NODE_EXTRA_CA_CERTS, for one, more than doubles Node's start-up.
  const env = { PATH: process.env.PATH, HOME: userHome, TURNLOG_HOME: join(scratch, "store") };
  const rows = [];

  const bench = {
    scratch,
    rows,
    env,

    /** Runs a program to its end, and fails unless it succeeds. */
    exec(program, args, options = {}) {
      const started = performance.now();
      const result = spawnSync(program, args, {
        cwd: scratch,
        encoding: "utf8",
        maxBuffer: 2 ** 30,
        ...options,
        env: { ...env, ...options.env },
      });
      if (result.status !== 0)
        throw new Error(`${program} ${args.join(" ")}: ${result.error?.message ?? result.stderr}`);
      return { ...result, ms: performance.now() - started };
    },
    turnlog: (args, options) => bench.exec(process.execPath, [BIN, ...args], options),
    emptyNode: () => bench.exec(process.execPath, ["-e", "0"]),

    /** Installs a peer into the scratch folder, and gives the path of one of its files. */
    peer(name, file) {
      const prefix = join(cache, "peers");
      const path = join(prefix, "node_modules", name, file);
      const args = ["install", "--prefix", prefix, "--ignore-scripts", "--no-audit", "--no-fund"];
      // Only npm gets the caller's environment, for its registry and its cache.
      if (!existsSync(path)) bench.exec("npm", [...args, `${name}@${PEERS[name]}`], { env: process.env });
      return path;
    },
    piSessions: () => pathToFileURL(bench.peer(PI, "dist/core/session-manager.js")).href,

    /** A home folder with the agents' histories, built on first use. `env` names the default one. */
    corpus({ times = 1, count = sessions * times, onlyPi = false, short = false } = {}) {
      const folder = homeOf(count, onlyPi ? "pi" : short ? "short" : "all");
      const built = `${folder}.bytes`;
      if (!existsSync(built)) writeFileSync(built, String(buildCorpus(folder, count, { onlyPi, short })));
      return { folder, sessions: count, bytes: Number(readFileSync(built, "utf8")) };
    },
    ripgrep: (word, folder) => bench.exec("rg", ["-l", "-j2", "--hidden", word, folder]),

    /** Runs `--sync`, checks how many sessions it created, and gives its time and its peak memory in bytes. */
    sync({ folder, sessions }, store, created) {
      const [peakFile, preload] = [join(scratch, "peak"), join(scratch, "peak.cjs")];
      writeFileSync(preload, REPORT_MEMORY);
      const { ms, stdout } = bench.exec(
        process.execPath,
        [...(created ? ["--require", preload] : []), BIN, "--sync", "--json"],
        {
          env: { HOME: folder, TURNLOG_HOME: store, PEAK_FILE: peakFile },
        },
      );
      const sum = (field) => JSON.parse(stdout).agents.reduce((total, agent) => total + agent[field], 0);
      assert.deepEqual([sum("sessions"), sum("created"), sum("updated")], [sessions, created, 0]);
      return { ms, peak: created && Number(readFileSync(peakFile, "utf8")) * 1024 };
    },
    /** The store in `env`, with the corpus imported. */
    store() {
      if (!existsSync(env.TURNLOG_HOME)) bench.sync(bench.corpus(), env.TURNLOG_HOME, sessions);
      return env.TURNLOG_HOME;
    },
    /** A store of so many short sessions. */
    shortSessions(count) {
      const store = join(scratch, `short-${count}`);
      if (!existsSync(store)) bench.sync(bench.corpus({ count, short: true }), store, count);
      return store;
    },

    /** Runs the two in turns, so that a noisy moment falls on both. Each gives `{ ms }`. */
    compare({ ours, theirs, runs = 21, ...row }) {
      const [mine, other] = [[], []];
      for (let run = runs > 3 ? -1 : 0; run < runs; run++) {
        const pair = [ours(run).ms, theirs(run).ms];
        if (run < 0) continue;
        mine.push(pair[0]);
        other.push(pair[1]);
      }
      bench.reportTimes({ ...row, ours: median(mine), theirs: median(other) });
    },
    reportTimes: ({ ours, theirs, ...row }) =>
      bench.report({ ours: duration(ours), theirs: duration(theirs), ratio: ours / theirs, ...row }),
    reportBytes: ({ ours, theirs, ...row }) =>
      bench.report({ ours: megabytes(ours), theirs: megabytes(theirs), ratio: ours / theirs, ...row }),
    /**
     * A row of the table. The run fails if `ratio` is over `limit`. A `target` is a lower ratio that is wanted, and
     * not always reached.
     */
    report: (row) => rows.push(row),
  };
  return bench;
}
