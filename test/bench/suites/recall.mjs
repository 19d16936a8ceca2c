// How often recall fires and is right, and what it costs. Its accuracy needs BENCH_ENTIRE.
// BENCH_HALF=tuning keeps the held-out figures from whoever is changing recall.
// BENCH_FIRINGS names a file to write every firing to, with its text, for labelling. Commit none of that text.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openStore } from "../../../dist/lib/index.js";
import { opensTurn, textOf } from "../../../dist/lib/model/message.js";
import { fitInBlock } from "../../../dist/lib/operations/recall/frame.js";
import { questionAfter, questionAt } from "../../../dist/lib/operations/recall/hooked.js";
import { outputOf } from "../../../dist/lib/operations/recall/pairing.js";
import { describeAnswer, findAnswer, indexAllFixes } from "../../../dist/lib/operations/recall/recall.js";
import { askerIn, recallableIds } from "../../../dist/lib/operations/recall/sources.js";
import { claudeCode, uuid } from "../../support/transcripts.js";
import { entireHistory, withoutIds } from "../entire.mjs";
import { megabytes } from "../harness.mjs";

const LABELS = JSON.parse(readFileSync(new URL("../recall-labels.json", import.meta.url), "utf8"));
const HALVES = { tuning: "tuning half", heldOut: "held-out half" };
const PARTS = {
  hookAtFailure: "the hook, at failures",
  hookAtPrompt: "the hook, at prompts",
  commandAtPrompt: "the command, with prompts",
  commandAtCommit: "the command, with commit messages",
  takenOut: "the command, with commit messages whose sessions are taken out",
};
const PROMPT_CHARS = 8192;

const share = (count, all) => `${count} of ${all}, ${((100 * count) / (all || 1)).toFixed(1)}%`;
const digest = (text) => createHash("sha256").update(text).digest("hex").slice(0, 8);

/** Returns the question that `--recall` asks for a text. */
const byCommand = (text) => (db, asker) => findAnswer(db, asker, text);

/** Returns a function that asks recall, as `session` would have at `until`, and without the sessions in `without`. */
async function askerOf({ context }) {
  const base = await askerIn(context, undefined, {});
  const all = context.catalog.read((db) => recallableIds(db, base));
  return async (question, { session, until, without = [] }) => {
    if (!question) return undefined;
    const conditions = { until: { column: "created", below: until ?? "9999" } };
    conditions.ids = { ids: all.filter((id) => !without.includes(id)) };
    const asker = { ...base, filter: { conditions }, session, until: until && Date.parse(until) };
    const answer = context.catalog.prepare((db) => question(db, asker));
    return fitInBlock(await describeAnswer(asker, answer))[0];
  };
}

/** Yields a session's prompts and failed commands, as its hooks would have seen them. */
async function* momentsOf(store, session) {
  const commands = new Map();
  for await (const record of store.events(session.id)) {
    if (record.type !== "message") continue;
    const moment = { id: `${session.sourceId.slice(0, 8)}@${record.time}`, until: record.time };
    const prompt =
      opensTurn(record) && (record.typed ?? textOf(record.content)).trim().slice(0, PROMPT_CHARS);
    if (prompt) {
      yield { ...moment, part: PARTS.hookAtPrompt, text: prompt, question: questionAt(prompt) };
      yield { ...moment, part: PARTS.commandAtPrompt, text: prompt, question: byCommand(prompt) };
    }
    for (const part of record.content) {
      if (part.type === "tool_call" && part.name === "Bash") commands.set(part.id, part.input.command);
      const command = part.type === "tool_result" && commands.get(part.callId);
      const output = command && outputOf(store.context.home, part);
      const question = command && questionAfter({ command, output, failed: part.isError });
      if (question) yield { ...moment, part: PARTS.hookAtFailure, text: `$ ${command}\n${output}`, question };
    }
  }
}

/** Replays the sessions in order of time. As in a hook, no session is told the same thing twice. */
async function replay(store, ask, sessions, count) {
  for (const session of sessions) {
    const told = { hook: new Set(), command: new Set() };
    for await (const { question, until, ...moment } of momentsOf(store, session)) {
      const item = await ask(question, { session: session.id, until });
      const known = moment.part === PARTS.commandAtPrompt ? told.command : told.hook;
      count(moment, known.has(item?.key) ? undefined : item);
      known.add(item?.key);
    }
  }
}

/** Asks with each commit's message as the task: first with every session, and then without those that made it. */
async function askCommits(ask, sessions, commits, count) {
  for (const commit of commits) {
    const moment = { id: commit.sha.slice(0, 10), text: withoutIds(commit.message), makers: commit.sessions };
    const without = sessions.filter(({ sourceId }) => commit.sessions.includes(sourceId)).map(({ id }) => id);
    count({ ...moment, part: PARTS.commandAtCommit }, await ask(byCommand(moment.text), {}));
    count({ ...moment, part: PARTS.takenOut }, await ask(byCommand(moment.text), { without }));
  }
}

function reportHalf(bench, half, asked) {
  const firings = asked.filter(({ item, part }) => item && part !== PARTS.takenOut);
  const isRight = ({ label }) => LABELS.right.includes(label);
  const unlabelled = firings.filter((firing) => !isRight(firing) && !LABELS.wrong.includes(firing.label));
  if (unlabelled.length > 0) console.error(`${unlabelled.length} firings have no label, and count as wrong.`);
  const reportRight = (name, some, limit) =>
    bench.report({
      work: `recall is right: ${name}, ${HALVES[half]}`,
      ours: share(some.filter(isRight).length, some.length),
      peer: "80% of the firings",
      theirs: (0.8 * some.length).toFixed(1),
      ratio: (0.8 * some.length) / some.filter(isRight).length,
      limit,
    });
  for (const part of Object.values(PARTS)) {
    const all = asked.filter((each) => each.part === part);
    const fired = all.filter(({ item }) => item);
    const isOut = part === PARTS.takenOut;
    bench.report({
      work: `recall fires: ${part}, ${HALVES[half]}`,
      ours: share(fired.length, all.length),
      peer: isOut ? "5% of them" : "all of them",
      theirs: isOut ? (0.05 * all.length).toFixed(1) : all.length,
      ratio: fired.length / all.length / (isOut ? 0.05 : 1),
      limit: isOut ? 1 : undefined,
    });
    if (!isOut) reportRight(part, fired);
  }
  reportRight("all firings", firings, 1);
}

async function accuracy(bench, history) {
  const store = await openStore({
    env: { ...bench.env, ...history.env },
    cwd: history.clone,
    durability: "process",
    onWarning() {},
  });
  const { sessions } = await store.list({
    allProjects: true,
    sort: "created",
    limit: history.sessions.length,
  });
  const sourceIds = new Map(sessions.map(({ id, sourceId }) => [id, sourceId]));
  // The first call indexes what the replay only reads.
  await store.recall("start");
  const ask = await askerOf(store);
  const firings = [];
  for (const half of process.env.BENCH_HALF ? [process.env.BENCH_HALF] : Object.keys(HALVES)) {
    const asked = [];
    const count = (moment, item) => {
      const source = sourceIds.get(item?.sessionId);
      // A label holds for one quoted text. The first line is left out, as it has the store's own id for the session.
      const label = item && `${moment.id} ${source.slice(0, 8)} ${digest(item.text.replace(/.*/, ""))}`;
      asked.push({ ...moment, half, item, source, label });
    };
    const inHalf = history.sessions.filter((each) => each.half === half).map(({ sourceId }) => sourceId);
    await replay(store, ask, sessions.filter(({ sourceId }) => inHalf.includes(sourceId)).reverse(), count);
    await askCommits(
      ask,
      sessions,
      history.commits.filter((commit) => commit.half === half),
      count,
    );
    reportHalf(bench, half, asked);
    firings.push(...asked.filter(({ item }) => item));
  }
  await store.close();
  if (process.env.BENCH_FIRINGS) writeFileSync(process.env.BENCH_FIRINGS, JSON.stringify(firings));
}

/** Times hooks and the first sync on the corpus, with all its sessions in one repository. */
async function speed(bench) {
  const corpus = bench.corpus();
  const size = megabytes(corpus.bytes);
  const store = join(bench.scratch, "recall-store");
  const on = { TURNLOG_CONFIG_CONTENT: '{"recall": true}' };
  // With recall on, a sync does the same work and then this one step, which is timed alone to lessen the noise.
  const plain = bench.turnlog(["--sync"], { env: { TURNLOG_HOME: store } }).ms;
  const opened = await openStore({ env: { ...bench.env, TURNLOG_HOME: store } });
  const started = performance.now();
  indexAllFixes(opened.context, plain);
  bench.reportTimes({
    work: `the first sync of ${size} with recall on`,
    ours: plain + performance.now() - started,
    peer: "with recall off",
    theirs: plain,
    limit: 1.1,
  });
  await opened.close();

  const cwd = join(bench.scratch, "recall-project");
  mkdirSync(join(cwd, ".turnlog"), { recursive: true });
  const turnlog = (args, input, setting) =>
    bench.turnlog(args, { cwd, input, env: { ...setting, TURNLOG_HOME: store } });
  const { sessions } = JSON.parse(
    turnlog(["--list-sessions", "--all-projects", "--json", "-n", "100000"]).stdout,
  );
  for (const folder of new Set(sessions.map(({ workdir }) => workdir))) turnlog(["--relink", folder, cwd]);
  const error = "Error: the ledger table is missing";
  const earlier = claudeCode({ id: uuid(999_999), cwd });
  earlier.prompt("Get it working");
  earlier.tool("Bash", { command: "npm test" }, `Exit code 1\n${error}`).message.content[0].is_error = true;
  for (const command of ["npm run migrate", "npm test"]) earlier.tool("Bash", { command }, "");
  const file = join(bench.scratch, "earlier.jsonl");
  writeFileSync(file, earlier.lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
  turnlog(["--import-session", file]);
  turnlog(["--recall", error]);

  const failure = {
    hook_event_name: "PostToolUseFailure",
    tool_name: "Bash",
    tool_input: { command: "npm test" },
    error,
  };
  const titles = sessions.slice(0, 5).map(({ title }) => title);
  const prompt = { hook_event_name: "UserPromptSubmit", prompt: `Why does this fail? ${titles.join(" ")}` };
  assert.ok(questionAt(prompt.prompt), "The prompt must be one that is looked up.");
  const hook = (event, run, setting) =>
    turnlog(
      ["--hook", "claude-code", "--reply"],
      JSON.stringify({ ...event, cwd, session_id: `run ${run}` }),
      setting,
    );
  assert.match(hook(failure, "check", on).stdout, /npm run migrate/);
  for (const [name, event] of Object.entries({ "a failed command": failure, "a prompt": prompt }))
    for (const [state, setting, limit, target] of [
      ["on", on, 5, 4],
      ["off", {}],
    ])
      bench.compare({
        work: `the hook of ${name} on ${size}, with recall ${state}`,
        // Each failure is in a new session, which has not been told the fix yet.
        ours: (run) => hook(event, event === failure ? run : state, setting),
        peer: "`node -e 0`",
        theirs: bench.emptyNode,
        runs: 11,
        limit,
        target,
      });
}

export default async function recall(bench) {
  const history = entireHistory(bench, "The accuracy of recall");
  if (history) await accuracy(bench, history);
  if (!process.env.BENCH_HALF) await speed(bench);
}
