// How often --commits names the right session on the public history of entireio/cli, from transcripts alone.
// BENCH_ENTIRE names a git directory of that repository. docs/benchmarks.md has the method.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

const MAIN = "f446dcfc09fda981a5c373a5f47c54363761fa6e";
const CHECKPOINTS = "394f81fab87f71aa8938d91ff7a067c524ff344b";

/** Returns every stored copy of a session: its checkpoint, its session's id, and its transcript's blob and size. */
function storedSessions(git) {
  const blobs = new Map(
    Array.from(git(["ls-tree", "-r", CHECKPOINTS]).matchAll(/ (\w+)\t(.*)/g), ([, id, path]) => [path, id]),
  );
  return [...blobs].flatMap(([path, metadata]) => {
    const [, folder, start, rest] = /^((\w\w)\/(\w+)\/\d+)\/metadata\.json$/.exec(path) ?? [];
    if (!folder) return [];
    const blob = blobs.get(`${folder}/full.jsonl`);
    const session = JSON.parse(git(["cat-file", "blob", metadata])).session_id;
    // A partial clone lacks the largest transcripts, which get size 0.
    return [
      { checkpoint: start + rest, session, blob, size: blob ? Number(git(["cat-file", "-s", blob])) : 0 },
    ];
  });
}

/** Rewrites the folder that the session began in, wherever the transcript names it, to the clone. Returns undefined if it names none. */
function movedTo(clone, transcript) {
  const began = /"cwd":"([^"]+)"/.exec(transcript)?.[1];
  return began
    ? transcript.replaceAll(`${began}/`, `${clone}/`).replaceAll(`${began}"`, `${clone}"`)
    : undefined;
}

/** Returns, for each commit whose trailers' transcripts can all be read, the ids of their sessions. */
function labelsOf(git, stored, isUsable) {
  const labels = {};
  for (const commit of git(["log", "-z", "--no-merges", "--format=%H%n%B", MAIN]).split("\0")) {
    const checkpoints = Array.from(commit.matchAll(/^Entire-Checkpoint: (\w+)/gm), ([, id]) => id);
    const copies = stored.filter(({ checkpoint }) => checkpoints.includes(checkpoint));
    if (copies.length > 0 && copies.every(isUsable))
      labels[commit.slice(0, 40)] = copies.map(({ session }) => session);
  }
  return labels;
}

/** Clones the repository, imports each session's longest transcript, and returns the labels. */
function prepare(bench, folder, clone, env) {
  rmSync(folder, { recursive: true, force: true });
  const transcripts = join(folder, "transcripts");
  mkdirSync(transcripts, { recursive: true });
  bench.exec("git", ["clone", "-q", "--shared", "--no-checkout", resolve(process.env.BENCH_ENTIRE), clone]);
  const git = (args) => spawnSync("git", args, { cwd: clone, encoding: "utf8", maxBuffer: 2 ** 30 }).stdout;
  const stored = storedSessions(git);
  const readable = stored.filter(({ size }) => size > 0).sort((a, b) => a.size - b.size);
  const placed = new Set();
  for (const [session, blob] of new Map(readable.map(({ session, blob }) => [session, blob]))) {
    const transcript = movedTo(clone, git(["cat-file", "blob", blob]));
    if (transcript === undefined) continue;
    writeFileSync(join(transcripts, `${session}.jsonl`), transcript);
    placed.add(session);
  }
  bench.turnlog(["--import-session", transcripts], { cwd: clone, env });
  return labelsOf(git, stored, ({ session, size }) => size > 0 && placed.has(session));
}

export default function attribution(bench) {
  if (!process.env.BENCH_ENTIRE)
    return console.error("attribution is skipped, since BENCH_ENTIRE is not set.");
  const folder = join(resolve(process.env.BENCH_CACHE ?? bench.scratch), "entire");
  const clone = join(folder, "cli");
  const env = { TURNLOG_HOME: join(folder, "store") };
  const saved = join(folder, "labels.json");
  if (!existsSync(saved)) writeFileSync(saved, JSON.stringify(prepare(bench, folder, clone, env)));
  const labels = JSON.parse(readFileSync(saved, "utf8"));

  const ask = (range) =>
    JSON.parse(bench.turnlog(["--commits", range, "--json"], { cwd: clone, env }).stdout).commits;
  const root = bench.exec("git", ["rev-list", "--max-parents=0", MAIN], { cwd: clone }).stdout.split("\n")[0];
  const answers = [...ask(root), ...ask(`${root}..${MAIN}`)].filter(
    ({ sha, sessions }) => labels[sha] && sessions.length > 0,
  );
  // Some of Entire's session ids are the agent's id with a date in front.
  const right = answers.filter(({ sha, sessions }) =>
    labels[sha].some((id) => id.endsWith(sessions[0].sourceId)),
  ).length;
  for (const [work, total, wanted] of [
    ["labelled", Object.keys(labels).length, 0.75],
    ["answered", answers.length, 0.92],
  ])
    bench.report({
      work: `entireio/cli: ${work} commits whose first session is right`,
      ours: `${right} of ${total}, ${((100 * right) / total).toFixed(1)}%`,
      peer: "wanted",
      theirs: `${100 * wanted}%`,
      ratio: wanted / (right / total),
      limit: 1,
    });
}
