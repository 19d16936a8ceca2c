// Syncing and the usage report, as whole processes. The peer, ccusage, is installed into the scratch folder.
import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BIN, PEERS } from "../harness.mjs";

/** Reads every transcript under a folder, parses each line, and keeps nothing. */
const BARE_PARSE = `
  const fs = require("node:fs");
  for (const name of fs.readdirSync(process.argv[1], { recursive: true })) {
    if (!name.endsWith(".jsonl")) continue;
    const bytes = fs.readFileSync(process.argv[1] + "/" + name);
    for (let at = 0, end; (end = bytes.indexOf(10, at)) >= 0; at = end + 1) JSON.parse(bytes.toString("utf8", at, end));
  }`;

const REPORT_MEMORY = `
  if (require("node:worker_threads").isMainThread)
    process.on("exit", () => require("node:fs").writeFileSync(process.env.PEAK_FILE, String(process.resourceUsage().maxRSS)));`;

function syncing(bench) {
  const { folder, sessions, bytes } = bench.corpus();
  const [store, peakFile, preload] = ["synced", "peak", "peak.cjs"].map((name) => join(bench.scratch, name));
  writeFileSync(preload, REPORT_MEMORY);
  const env = { TURNLOG_HOME: store, PEAK_FILE: peakFile };
  const sync = (created, ...nodeOptions) => {
    const result = bench.exec(process.execPath, [...nodeOptions, BIN, "--sync", "--json"], { env });
    const { agents } = JSON.parse(result.stdout);
    const sum = (field) => agents.reduce((total, agent) => total + agent[field], 0);
    assert.deepEqual([sum("sessions"), sum("created"), sum("updated")], [sessions, created, 0]);
    return result;
  };

  let peak = 0;
  bench.compare({
    work: `first sync of ${sessions} sessions, ${Math.round(bytes / 1e6)} MB, with the index`,
    ours() {
      rmSync(store, { recursive: true, force: true });
      const result = sync(sessions, "--require", preload);
      peak = Math.max(peak, Number(readFileSync(peakFile, "utf8")) * 1024);
      return result;
    },
    peer: "`JSON.parse` of each line",
    theirs: () => bench.exec(process.execPath, ["-e", BARE_PARSE, folder]),
    runs: Number(process.env.BENCH_RUNS ?? 3),
    limit: 8,
  });
  bench.report({
    work: "its peak memory",
    ours: `${Math.round(peak / 1e6)} MB`,
    peer: "the budget",
    theirs: "400 MB",
    ratio: peak / 400e6,
    limit: 1,
  });
  bench.compare({
    work: "sync with nothing new",
    ours: () => sync(0),
    peer: "`node -e 0`",
    theirs: bench.emptyNode,
    limit: 6,
  });
  rmSync(store, { recursive: true, force: true });
}

function reporting(bench) {
  const claude = join(bench.corpus().folder, ".claude");
  const store = join(bench.scratch, "claude-only");
  const env = { TURNLOG_HOME: store, CLAUDE_CONFIG_DIR: claude, TZ: "UTC" };
  bench.turnlog(["--import-session", claude], { env });

  let [mine, theirs] = [];
  const entry = bench.peer("ccusage", "dist/index.js");
  bench.compare({
    work: "usage by day, of the Claude Code sessions once they are imported",
    ours: () => (mine = bench.turnlog(["--usage", "--by", "day", "--json"], { env })),
    peer: `ccusage ${PEERS.ccusage}`,
    theirs: () => (theirs = bench.exec(process.execPath, [entry, "daily", "--json", "--offline"], { env })),
    runs: Number(process.env.BENCH_RUNS ?? 3),
    limit: 0.1,
  });
  assert.deepEqual(
    JSON.parse(mine.stdout).rows.map((day) => [day.key, day.input, day.cacheRead, day.cacheWrite]),
    JSON.parse(theirs.stdout).daily.map((day) => [
      day.date,
      day.inputTokens,
      day.cacheReadTokens,
      day.cacheCreationTokens,
    ]),
  );
  rmSync(store, { recursive: true, force: true });
}

export default function sync(bench) {
  syncing(bench);
  reporting(bench);
}
