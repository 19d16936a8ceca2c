// What the window saves on real sessions (with TURNLOG_CORPUS), and what a 1 GiB session costs to resume.
//
// The replay measures the bill, not task success: nothing here asks a model whether less history will do.
import assert from "node:assert/strict";
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { openStore } from "../../../dist/lib/index.js";
import { corpusFiles } from "../../support/corpus.js";
import { LIBRARY } from "../harness.mjs";

const [READ, WRITE] = [0.1, 1.25];
const LONG_REQUESTS = 50;
const KEPT = { turns: 6, results: 8 };

/** A prompt cache that never expires. A request reads the messages that it shares with the one before, and writes the rest. */
function bill() {
  const totals = { read: 0, written: 0 };
  let before = [];
  return {
    send(messages) {
      const now = messages.map((message) => JSON.stringify(message));
      const shared = now.findIndex((text, index) => text !== before[index]);
      for (const [index, text] of now.entries())
        totals[shared < 0 || index < shared ? "read" : "written"] += Buffer.byteLength(text);
      before = now;
    },
    cost: () => totals.read * READ + totals.written * WRITE,
    cached: () => totals.read / (totals.read + totals.written),
  };
}

const isPrompt = ({ role, voice }) => role === "user" && (voice === undefined || voice === "command");
const resultsOf = ({ content }) => content.filter(({ type }) => type === "tool_result");
const textsOf = ({ content }) => content.flatMap(({ text }) => (text?.trim() ? [text.toWellFormed()] : []));

/** The window that most agents have: the same turns and results, cut afresh for each request. */
function sliding(history) {
  const prompts = history.flatMap((message, index) => (isPrompt(message) ? [index] : []));
  const recent = history.slice(prompts.length > KEPT.turns ? prompts.at(-KEPT.turns) : 0);
  const whole = new Set(recent.flatMap(resultsOf).slice(-KEPT.results));
  const stub = (part) =>
    part.type === "tool_result" && !whole.has(part) ? { ...part, content: "[left out]" } : part;
  const first = prompts.length > KEPT.turns ? [history[prompts[0]]] : [];
  return [...first, ...recent].map(({ role, content }) => ({ role, content: content.map(stub) }));
}

function assertPresent(request, history) {
  const sent = JSON.stringify(request);
  const prompts = history.filter(isPrompt);
  const recent = history.slice(history.indexOf(prompts.at(-KEPT.turns) ?? history[0]));
  const first = prompts.find(({ voice }) => voice === undefined);
  const wanted = [
    ...(first ? (first.typed ? [first.typed] : textsOf(first)) : []),
    ...recent.flatMap((message) =>
      textsOf({ content: message.content.filter(({ type }) => type === "text") }),
    ),
    ...recent.flatMap(resultsOf).slice(-KEPT.results).flatMap(textsOf),
  ];
  for (const text of wanted)
    assert(sent.includes(JSON.stringify(text).slice(1, -1)), `Missing: ${text.slice(0, 80)}`);
}

/** A message as its agent would have appended it: with its output whole, and none of its provider's own fields. */
async function asAppended(store, { role, voice, typed, provider, content }) {
  const plain = async ({ extra: _, artifact, shape: __, blob, ...part }) => {
    if (blob) return { ...part, data: Buffer.from(await store.artifact(blob)).toString("base64") };
    if (part.type !== "tool_result") return part;
    const inner = await Promise.all(part.content.map(plain));
    if (artifact)
      inner[0] = { type: "text", text: Buffer.from(await store.artifact(artifact.blob)).toString() };
    return { ...part, content: inner };
  };
  const parts = await Promise.all(content.filter(({ type }) => type !== "opaque").map(plain));
  return { role, voice, typed, provider, content: parts };
}

/** Appends a session's messages one by one, and makes a request wherever its agent made one. */
async function replay(store, id) {
  const messages = [];
  for await (const record of store.events(id))
    if (record.type === "message" && record.voice !== "sidechain" && !record.amends) messages.push(record);
  const startsReply = (message, index) =>
    message.role === "assistant" && messages[index - 1]?.role !== "assistant";
  const requests = messages.filter(startsReply).length;
  if (requests < LONG_REQUESTS) return undefined;

  const live = await store.session();
  const bills = { stepped: bill(), full: bill(), sliding: bill() };
  const [whole, enveloped] = [[], []];
  // Reasoning is in none of the three, since no target takes another agent's. Its presence still holds steps back.
  const sent = ({ role, content }) => ({
    role,
    content: content
      .filter(({ type }) => type !== "reasoning")
      .map(({ artifact: _, extra: __, shape: ___, ...part }) => part),
  });
  for (const [index, record] of messages.entries()) {
    if (startsReply(record, index)) {
      const { request } = await live.project({ to: "anthropic" });
      assertPresent(request, enveloped);
      bills.stepped.send([request.system ?? "", ...request.messages]);
      bills.full.send(whole);
      bills.sliding.send(sliding(enveloped));
    }
    const message = await asAppended(store, record);
    const { seq } = await live.append(message);
    whole.push(sent(message));
    const saved =
      resultsOf(record).some(({ artifact }) => artifact) &&
      (await store.events(live.id, { afterSeq: seq - 1, limit: 1 }).next()).value;
    enveloped.push({ ...sent(saved || message), voice: record.voice, typed: record.typed });
  }
  await live.close();
  return { requests, ...bills };
}

async function costs(bench) {
  const store = await openStore({
    env: { ...bench.env, TURNLOG_HOME: join(bench.scratch, "replay") },
    cwd: bench.scratch,
    durability: "process",
  });
  const megabytes = (cost) => `${(cost / 1e6).toFixed(1)} MB`;
  for (const { name, path, format } of corpusFiles()) {
    const imported = await store
      .import(path)
      .catch((error) => (error.code === "bad_input" ? undefined : Promise.reject(error)));
    const bills = imported?.sessions[0] && (await replay(store, imported.sessions[0].id));
    if (!bills) continue;
    const { requests, stepped, full, sliding } = bills;
    const label = `${format} ${name.replace(/\.\w+$/, "").slice(-8)}, ${requests} requests`;
    const [ours, held] = [megabytes(stepped.cost()), format === "pi"];
    const percent = (share) => `${(100 * share).toFixed(1)}%`;
    bench.report({
      work: `bill: ${label}`,
      ours,
      peer: "full history",
      theirs: megabytes(full.cost()),
      ratio: stepped.cost() / full.cost(),
      limit: held ? 0.2 : undefined,
    });
    bench.report({
      work: "the same",
      ours,
      peer: "sliding window",
      theirs: megabytes(sliding.cost()),
      ratio: stepped.cost() / sliding.cost(),
    });
    bench.report({
      work: "bytes not read from the cache",
      ours: percent(1 - stepped.cached()),
      peer: "a target for pi",
      theirs: "7%",
      ratio: (1 - stepped.cached()) / 0.07,
      limit: held ? 1 : undefined,
    });
  }
  await store.close();
}

/** Ordinary turns, with one 18 MB record early in the large session, appended as an agent would. */
async function grow(store, name, bytes) {
  const session = await store.session(name);
  const filler = "The quick brown fox jumps over the lazy dog. ";
  if (bytes > 1e8)
    await session.append([
      { role: "user", content: "Begin." },
      { role: "assistant", content: filler.repeat(400_000) },
    ]);
  // Both stop the same number of turns after a step, so that their windows are alike.
  for (let n = 0; statSync(session.summary().transcript).size < bytes || n % 7 !== 3; n++) {
    await session.append({ role: "user", content: `Request ${n}` });
    await session.append([
      {
        role: "assistant",
        content: [
          {
            type: "tool_call",
            id: `c${n}`,
            name: "write",
            input: { path: `f${n}`, text: filler.repeat(600) },
          },
        ],
      },
      { role: "tool", callId: `c${n}`, content: filler.repeat(60) },
      { role: "assistant", content: filler.repeat(100), usage: { input: 10, output: 10 } },
    ]);
  }
  await session.close();
  return statSync(session.summary().transcript).size;
}

async function resuming(bench) {
  const env = { ...bench.env, TURNLOG_HOME: join(bench.scratch, "long") };
  const store = await openStore({ env, cwd: bench.scratch, durability: "process" });
  const sizes = [await grow(store, "large", 2 ** 30), await grow(store, "small", 1e6)];
  await store.close();
  const program = `
    import { openStore } from "${LIBRARY}";
    const store = await openStore();
    const session = await store.session(process.argv[1]);
    await session.append({ role: "user", content: "One more" });
    const { request } = await session.project({ to: "anthropic" });
    if (request.messages.at(-1).content !== "One more") process.exit(1);
    await store.close();`;
  const resume = (name) => () =>
    bench.exec(process.execPath, ["--max-old-space-size=256", "--input-type=module", "-e", program, name], {
      env,
    });
  bench.compare({
    work: `open, append and project ${Math.round(sizes[0] / 2 ** 20)} MiB, in a 256 MB heap`,
    ours: resume("large"),
    peer: `${(sizes[1] / 1e6).toFixed(1)} MB`,
    theirs: resume("small"),
    runs: 7,
    limit: 2,
  });
  rmSync(env.TURNLOG_HOME, { recursive: true });
}

export default async function projection(bench) {
  await costs(bench);
  await resuming(bench);
}
