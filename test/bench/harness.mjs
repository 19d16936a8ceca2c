/** What the suites share: a scratch folder, the corpus, and timing that favours neither side. */
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { buildCorpus } from "./corpus.mjs";

export const BIN = fileURLToPath(new URL("../../bin/turnlog.js", import.meta.url));
export const LIBRARY = new URL("../../dist/lib/index.js", import.meta.url).href;
const PI = "@mariozechner/pi-coding-agent";
export const PEERS = { [PI]: "0.73.1", ccusage: "17.2.1" };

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
  const userHome = join(scratch, "home");
  mkdirSync(userHome, { recursive: true });
  // Nothing else comes along. NODE_EXTRA_CA_CERTS, for one, more than doubles Node's start-up.
  const env = { PATH: process.env.PATH, HOME: userHome, TURNLOG_HOME: join(scratch, "store") };
  const rows = [];
  let corpus;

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
      const prefix = process.env.BENCH_PEERS ?? join(scratch, "peers");
      const path = join(prefix, "node_modules", name, file);
      const args = ["install", "--prefix", prefix, "--ignore-scripts", "--no-audit", "--no-fund"];
      // Only npm gets the caller's environment, for its registry and its cache.
      if (!existsSync(path)) bench.exec("npm", [...args, `${name}@${PEERS[name]}`], { env: process.env });
      return path;
    },
    piSessions: () => pathToFileURL(bench.peer(PI, "dist/core/session-manager.js")).href,

    /** The agents' home folder, built on first use. */
    corpus() {
      corpus ??= { folder: userHome, sessions, bytes: buildCorpus(userHome, sessions) };
      return corpus;
    },
    /** The store in `env`, with the corpus imported. */
    store() {
      if (!existsSync(env.TURNLOG_HOME)) bench.turnlog(["--import-session", bench.corpus().folder]);
      return env.TURNLOG_HOME;
    },

    /** Runs the two in turns, so that a noisy moment falls on both. Each gives `{ ms }`. */
    compare({ work, peer, ours, theirs, runs = 21, limit }) {
      const [mine, other] = [[], []];
      for (let run = runs > 3 ? -1 : 0; run < runs; run++) {
        const pair = [ours(run).ms, theirs(run).ms];
        if (run < 0) continue;
        mine.push(pair[0]);
        other.push(pair[1]);
      }
      bench.reportTimes({ work, peer, ours: median(mine), theirs: median(other), limit });
    },
    reportTimes: ({ ours, theirs, ...row }) =>
      bench.report({ ours: duration(ours), theirs: duration(theirs), ratio: ours / theirs, ...row }),
    /** A row of the table. The run fails if `ratio` is over `limit`. */
    report: (row) => rows.push(row),
  };
  return bench;
}
