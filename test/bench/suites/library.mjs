// Appending and resuming, in this process, beside pi's session manager and the bare system calls.
import assert from "node:assert/strict";
import { closeSync, cpSync, fdatasyncSync, mkdirSync, openSync, statSync, writeSync } from "node:fs";
import { join } from "node:path";
import { openStore } from "../../../dist/lib/index.js";
import { pi } from "../../support/transcripts.js";
import { storyteller } from "../corpus.mjs";
import { median } from "../harness.mjs";

const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

/** A pi message as the Anthropic API would have given or taken it. */
function asAnthropic({ role, content, toolCallId, model }, index) {
  if (role === "user") return { role, content };
  if (role === "toolResult")
    return { role: "user", content: [{ type: "tool_result", tool_use_id: toolCallId, content }] };
  return {
    type: "message",
    id: `msg_${String(index).padStart(24, "0")}`,
    role,
    model,
    content: content.map(({ arguments: input, ...block }) =>
      input ? { ...block, type: "tool_use", input } : block,
    ),
    stop_reason: "end_turn",
    usage: {
      input_tokens: 5,
      output_tokens: 10,
      cache_read_input_tokens: 100,
      cache_creation_input_tokens: 20,
    },
  };
}

/** Appends one story with each writer. They take turns of a hundred messages, so that noise falls on all. */
async function timesOf(story, writers) {
  const times = writers.map(() => []);
  for (let from = 0; from < story.length; from += 100) {
    for (const [side, write] of writers.entries()) {
      for (const message of story.slice(from, from + 100)) {
        const started = performance.now();
        await write(message);
        times[side].push(performance.now() - started);
      }
    }
  }
  return times;
}

export default async function library(bench) {
  const { SessionManager } = await import(bench.piSessions());
  const cwd = join(bench.scratch, "project");
  mkdirSync(cwd, { recursive: true });
  const env = { ...bench.env, TURNLOG_HOME: join(bench.scratch, "library") };
  const story = storyteller(7)(pi(), { rounds: 2750 })
    .lines.slice(1)
    .map(({ message }, index) => ({ pi: message, anthropic: asAnthropic(message, index) }));

  async function appending(durability, name, theirs) {
    const store = await openStore({ env, cwd, durability });
    const session = await store.session(name);
    const times = await timesOf(story, [
      (each) => session.append(each.anthropic, { from: "anthropic" }),
      theirs,
    ]);
    assert.equal(session.summary().messages, story.length);
    await store.close();
    return times;
  }
  function report(work, peer, [ours, theirs], limit) {
    bench.reportTimes({ work: `${work}, median`, peer, ours: median(ours), theirs: median(theirs), limit });
    bench.reportTimes({ work: "the same, mean", peer, ours: mean(ours), theirs: mean(theirs) });
  }

  const manager = SessionManager.create(cwd, join(bench.scratch, "pi-sessions"));
  const unflushed = await appending("process", "long", (each) => manager.appendMessage(each.pi));
  report("append with no flush", "pi's `appendMessage`", unflushed, 4);

  const fd = openSync(join(bench.scratch, "bare"), "a");
  const lines = new Map(story.map((each) => [each, Buffer.from(`${JSON.stringify(each.anthropic)}\n`)]));
  const flushed = await appending("disk", "flushed", (each) => {
    writeSync(fd, lines.get(each));
    fdatasyncSync(fd);
  });
  closeSync(fd);
  report("append, flushed", "`write` and `fdatasync`", flushed, 2);

  const file = manager.getSessionFile();
  const projecting = (home, open) => async () => {
    const store = await openStore({ env: { ...env, TURNLOG_HOME: home }, cwd });
    const { request } = await open(store);
    assert(request.messages.length > 10);
    await store.close();
  };
  const [ours, theirs] = await timesOf(Array(21).fill(), [
    projecting(env.TURNLOG_HOME, async (store) => (await store.session("long")).project({ to: "anthropic" })),
    () => assert.equal(SessionManager.open(file).buildSessionContext().messages.length, story.length),
  ]);
  bench.reportTimes({
    work: `open and project a session of ${(statSync(file).size / 1e6).toFixed(1)} MB`,
    peer: "pi's `open` and `buildSessionContext`",
    ours: median(ours),
    theirs: median(theirs),
    limit: 1 / 5,
  });

  const packed = join(bench.scratch, "library-packed");
  cpSync(env.TURNLOG_HOME, packed, { recursive: true });
  const packer = await openStore({ env: { ...env, TURNLOG_HOME: packed }, cwd });
  await packer.pack({ olderThanDays: 0 });
  assert((await packer.inspect("long")).packed);
  await packer.close();
  const [cold, plain] = await timesOf(
    Array(21).fill(),
    [packed, env.TURNLOG_HOME].map((home) =>
      projecting(home, (store) => store.project("long", { to: "anthropic" })),
    ),
  );
  bench.reportTimes({
    work: "project it from a pack",
    peer: "from its plain file",
    ours: median(cold),
    theirs: median(plain),
    limit: 2,
  });
}
