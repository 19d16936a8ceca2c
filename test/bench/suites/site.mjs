// The local site's answers, over HTTP, with 20,000 short sessions and one long one.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { claudeCode, uuid } from "../../support/transcripts.js";
import { RARE_WORD, saveLines, storyteller } from "../corpus.mjs";
import { BIN, median, megabytes } from "../harness.mjs";

const SESSIONS = Number(process.env.BENCH_MANY ?? 20_000);

export default async function site(bench) {
  const env = { ...bench.env, TURNLOG_HOME: bench.shortSessions(SESSIONS) };
  const [id, path] = [uuid(999_999), join(bench.scratch, "site-long.jsonl")];
  saveLines(path, storyteller(5)(claudeCode({ id }), { rounds: 21_000 }).lines);
  bench.turnlog(["--import-session", path], { env });

  const server = spawn(process.execPath, [BIN, "--serve", "--no-open", "--json"], {
    env,
    stdio: ["ignore", "pipe", "ignore"],
  });
  try {
    const { url } = JSON.parse(await once(server.stdout, "data"));
    const [cookie] = (await fetch(url, { redirect: "manual" })).headers.get("set-cookie").split(";");
    for (const [work, address, words] of [
      [`the site's list of ${SESSIONS} sessions`, "/", "Show more"],
      ["its search for a rare word", `/?q=${RARE_WORD}`, `<mark>${RARE_WORD}</mark>`],
      [
        `its first part of a session of ${megabytes(statSync(path).size)}`,
        `/sessions/${id}`,
        "Later messages",
      ],
    ]) {
      const [ours, theirs] = [[], []];
      for (let run = 0; run < 21; run++) {
        const started = performance.now();
        const text = await (await fetch(new URL(address, url), { headers: { cookie } })).text();
        ours.push(performance.now() - started);
        assert(text.includes(words));
        theirs.push(bench.emptyNode().ms);
      }
      bench.reportTimes({ work, ours: median(ours), peer: "`node -e 0`", theirs: median(theirs), limit: 2 });
    }
    if (process.platform !== "linux") return;
    const peak = 1024 * Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${server.pid}/status`, "utf8"))[1]);
    bench.reportBytes({ work: "its peak memory", ours: peak, peer: "the budget", theirs: 300e6, limit: 1 });
  } finally {
    server.kill();
  }
}
