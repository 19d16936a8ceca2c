/** What the suites share: a scratch folder, the corpus, and timing that favours neither side. */
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildCorpus } from "./corpus.mjs";

export const BIN = fileURLToPath(new URL("../../bin/turnlog.js", import.meta.url));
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
      const [a, b] = [median(mine), median(other)];
      bench.report({
        work,
        ours: `${a.toFixed(0)} ms`,
        peer,
        theirs: `${b.toFixed(0)} ms`,
        ratio: a / b,
        limit,
      });
    },
    /** A row of the table. The run fails if `ratio` is over `limit`. */
    report: (row) => rows.push(row),
  };
  return bench;
}
