// Search by a whole text. Its accuracy needs BENCH_ENTIRE, and BENCH_RELEASE names an earlier build to compare with.
// BENCH_HALF=tuning keeps the held-out figures from whoever is changing the ranking.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { seeded } from "../../support/random.js";
import { uuid } from "../../support/transcripts.js";
import { SEED, storyteller } from "../corpus.mjs";
import { entireHistory, withoutIds } from "../entire.mjs";
import { megabytes } from "../harness.mjs";

const PROJECT = fileURLToPath(new URL("../../..", import.meta.url));
const HALVES = { tuning: "tuning half", heldOut: "held-out half" };
const WANTED_GAIN = 0.1;
const RESAMPLES = 4000;

/** Empties each `git commit` command in a transcript, and its output, which repeats the subject. */
function withoutCommitCommands(transcript) {
  const calls = new Set();
  const emptied = (_, value) => {
    if (value?.type === "tool_use" && /\bgit\b.*\bcommit\b/.test(value.input?.command ?? "")) {
      calls.add(value.id);
      return { ...value, input: { command: "git commit" } };
    }
    if (value?.type === "tool_result" && calls.has(value.tool_use_id)) return { ...value, content: "" };
    const isEmptiedResult = value?.toolUseResult && calls.has(value.message?.content?.[0]?.tool_use_id);
    return isEmptiedResult ? { ...value, toolUseResult: undefined } : value;
  };
  const rewritten = (line) => {
    try {
      return JSON.stringify(JSON.parse(line, emptied));
    } catch {
      // A few published lines are damaged. The import skips them, here as in the whole sessions.
      return line;
    }
  };
  return transcript
    .split("\n")
    .map((line) => (line.includes('"tool_use') ? rewritten(line) : line))
    .join("\n");
}

function harderTranscripts({ folder, transcripts, sessions }) {
  const harder = join(folder, "without-commit-commands");
  if (sessions.every(({ file }) => existsSync(join(harder, file)))) return harder;
  mkdirSync(harder, { recursive: true });
  for (const { file } of sessions)
    writeFileSync(join(harder, file), withoutCommitCommands(readFileSync(join(transcripts, file), "utf8")));
  return harder;
}

/** Opens the store in which `build` has imported `transcripts`. Each build has its own, as their indexes differ. */
async function storeOf(bench, build, transcripts) {
  const home = `${transcripts}-${build === PROJECT ? "store" : "release-store"}`;
  const env = { ...bench.env, TURNLOG_HOME: home };
  if (!existsSync(`${home}.done`)) {
    rmSync(home, { recursive: true, force: true });
    bench.exec(process.execPath, [join(build, "bin/turnlog.js"), "--import-session", transcripts], { env });
    writeFileSync(`${home}.done`, "");
  }
  const { openStore } = await import(pathToFileURL(join(build, "dist/lib/index.js")));
  return openStore({ env, onWarning() {} });
}

/** Whether the first session shown for a commit's message, even as a partial match, is one that made the commit. */
async function isRight(store, { message, sessions }) {
  const found = await store.search(withoutIds(message), { limit: 1 }).catch((error) => {
    if (error.code !== "bad_usage") throw error;
  });
  const first = found?.sessions[0] ?? found?.partial?.sessions[0];
  return sessions.includes(first?.sourceId);
}

/** Whether the user or the agent wrote the commit's subject, word for word, in a session that made the commit. */
async function hasSubject(store, { message, sessions }) {
  const [subject] = withoutIds(message).split("\n");
  const phrase = `"${subject.replace(/[^\p{L}\p{N}]+/gu, " ")}"`;
  for (const session of sessions) {
    const { total } = await store.search(phrase, { session, role: ["user", "assistant"], limit: 0 });
    if (total > 0) return true;
  }
  return false;
}

const sum = (values) => values.reduce((total, value) => total + value, 0);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const countRight = (results, build) => results.filter((result) => result[build]).length;
const shareRight = (results, build) => countRight(results, build) / results.length;

/**
 * Returns the bootstrap's 95% interval for the gain over the earlier build, in points. It draws whole sessions,
 * since the commits of one session tend to be found or missed together.
 */
function gainInterval(bySession) {
  const { pick } = seeded(SEED);
  const gains = Array.from({ length: RESAMPLES }, () => {
    const drawn = bySession.flatMap(() => pick(bySession));
    return 100 * (shareRight(drawn, "ours") - shareRight(drawn, "theirs"));
  }).sort((a, b) => a - b);
  return [0.025, 0.975].map((share) => gains[Math.floor(share * RESAMPLES)].toFixed(1)).join(" to ");
}

/** Reports all the results against the target, and then the figures that explain it, which have no limit. */
function reportAccuracy(bench, name, results, hasPeer) {
  const row = (work, scoreOf, show) => {
    const ours = scoreOf("ours");
    const theirs = hasPeer ? scoreOf("theirs") : 1;
    const peer = hasPeer ? "the earlier build" : "all of them";
    return { work, ours: show(ours), peer, theirs: show(theirs), ratio: theirs / ours };
  };
  const commitsRow = (work, some) =>
    row(
      work,
      (build) => shareRight(some, build),
      (share) => `${Math.round(share * some.length)} of ${some.length}, ${percent(share)}`,
    );
  const before = shareRight(results, "theirs");
  bench.report({
    ...commitsRow(`a commit's message puts its session first: ${name}`, results),
    limit: hasPeer ? 1 : undefined,
    target: hasPeer ? Number((before / (before + WANTED_GAIN)).toFixed(3)) : undefined,
  });
  const written = results.filter((result) => result.hasSubject);
  const unwritten = results.filter((result) => !result.hasSubject);
  bench.report(commitsRow("those whose session wrote the subject", written));
  bench.report(commitsRow("the other commits", unwritten));

  const sessions = new Set(results.map(({ session }) => session));
  const bySession = Array.from(sessions, (id) => results.filter(({ session }) => session === id));
  const meanOfSessions = (build) => sum(bySession.map((some) => shareRight(some, build))) / sessions.size;
  bench.report(row(`all commits, as the mean of ${sessions.size} sessions`, meanOfSessions, percent));
  if (hasPeer) console.error(`The gain's 95% interval for ${name}: ${gainInterval(bySession)} points.`);
}

async function accuracy(bench, history) {
  const release = process.env.BENCH_RELEASE && resolve(process.env.BENCH_RELEASE);
  for (const [kind, transcripts] of [
    ["whole sessions", history.transcripts],
    ["without commit commands", harderTranscripts(history)],
  ]) {
    const ours = await storeOf(bench, PROJECT, transcripts);
    const theirs = release && (await storeOf(bench, release, transcripts));
    for (const half of process.env.BENCH_HALF ? [process.env.BENCH_HALF] : Object.keys(HALVES)) {
      const results = [];
      for (const commit of history.commits.filter((each) => each.half === half))
        results.push({
          session: commit.sessions[0],
          hasSubject: await hasSubject(ours, commit),
          ours: await isRight(ours, commit),
          theirs: theirs && (await isRight(theirs, commit)),
        });
      reportAccuracy(bench, `${kind}, ${HALVES[half]}`, results, Boolean(theirs));
    }
    await ours.close();
    if (theirs) await theirs.close();
  }
}

/** Returns a report of `bytes`: an error of the commonest words, then prose and code from the corpus's first sessions. */
function reportOf(bytes) {
  let report = "Error: failed to import the session file\n";
  const note = (text) => {
    report += `${text.slice(0, 600).replace(/[^\n -~]/g, " ")}\n`;
  };
  const tell = storyteller(SEED);
  while (report.length < bytes)
    tell({ prompt: note, say: note, tool: (_name, _input, output) => note(output) });
  return report.slice(0, bytes);
}

function speed(bench) {
  bench.store();
  for (const [kibibytes, limit] of [[4, 12], [64]]) {
    const input = reportOf(kibibytes * 1024);
    const search = (...flags) => bench.turnlog(["--search-sessions", "-", ...flags], { input });
    const { mode, sessions } = JSON.parse(search("--json").stdout);
    assert(mode === "ranked" && sessions.some(({ sourceId }) => sourceId === uuid(1)));
    bench.compare({
      work: `a text of ${kibibytes} KiB on ${megabytes(bench.corpus().bytes)}`,
      ours: () => search(),
      peer: "`node -e 0`",
      theirs: bench.emptyNode,
      runs: 11,
      limit,
    });
  }
}

export default async function problems(bench) {
  const history = entireHistory(bench, "The accuracy of search by a commit's message");
  if (history) await accuracy(bench, history);
  speed(bench);
}
