// From just before an append to the moment that its text comes out of a follower. Both follow the same file.
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openStore } from "../../../dist/lib/index.js";
import { BIN } from "../harness.mjs";

const [WARM_UP, APPENDS] = [50, 1000];

async function latencies(bench, session, env, [program, ...args]) {
  const follower = spawn(program, args, { cwd: bench.scratch, env, stdio: ["ignore", "pipe", "inherit"] });
  const arrivals = new EventEmitter();
  follower.stdout.setEncoding("latin1").on("data", (text) => {
    for (const [token] of text.matchAll(/ping-\d+-end/g)) arrivals.emit(token, performance.now());
  });
  const times = [];
  try {
    await once(follower.stdout, "data");
    for (let n = -WARM_UP; n < APPENDS; n++) {
      const token = `ping-${session.summary().revision}-end`;
      const arrived = once(arrivals, token, { signal: AbortSignal.timeout(10_000) });
      const started = performance.now();
      await session.append({ role: "assistant", content: `The build went well: ${token}` });
      const [at] = await arrived;
      if (n >= 0) times.push(at - started);
      await sleep(3);
    }
  } finally {
    follower.kill();
  }
  return times.sort((a, b) => a - b);
}

export default async function follow(bench) {
  const env = { ...bench.env, TURNLOG_HOME: join(bench.scratch, "followed") };
  const store = await openStore({ env, cwd: bench.scratch, durability: "process" });
  const session = await store.session("live");
  await session.append({ role: "user", content: "Begin" });
  const percentile99 = async (command) => (await latencies(bench, session, env, command))[APPENDS * 0.99];
  const ours = await percentile99([process.execPath, BIN, "--inspect-session", "live", "--follow"]);
  const theirs = await percentile99(["tail", "-c", "100", "-F", session.summary().transcript]);
  await store.close();
  bench.reportTimes({
    work: "follow, 99th percentile",
    peer: "`tail -F`",
    ours,
    theirs,
    // Within 10 ms of it.
    limit: Number(((theirs + 10) / theirs).toFixed(1)),
  });
}
