// Whether a small question costs the same in a large store as in a small one. All are whole processes.
import assert from "node:assert/strict";
import { appendFileSync, existsSync, mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { openStore } from "../../../dist/lib/index.js";
import { claudeCode, uuid } from "../../support/transcripts.js";
import { RARE_WORD, saveLines, storyteller } from "../corpus.mjs";
import { megabytes } from "../harness.mjs";

const FEW = 200;
const MANY = Number(process.env.BENCH_MANY ?? 20_000);
const WORKSPACES = 5000;

function sessions(bench) {
  const [few, many] = [FEW, MANY].map((count) => ({ env: { TURNLOG_HOME: bench.shortSessions(count) } }));
  for (const [work, args] of [
    ["list", ["--list-sessions", "--all-projects"]],
    ["search for a rare word", ["--search-sessions", RARE_WORD]],
    ["inspect one", ["--inspect-session", uuid(7)]],
  ]) {
    bench.compare({
      work: `${work}, among ${MANY} sessions`,
      ours: () => bench.turnlog(args, many),
      peer: `among ${FEW}`,
      theirs: () => bench.turnlog(args, few),
      runs: 41,
      limit: 1.2,
    });
  }
}

/** A hooked session of Claude Code. `turn` adds a turn to its file, and times the hook that imports it. */
function hookedSession(bench, name, rounds) {
  const [cwd, id] = [join(bench.scratch, name), uuid(rounds)];
  mkdirSync(join(cwd, ".turnlog"), { recursive: true });
  const options = { cwd, env: { TURNLOG_HOME: `${cwd}-store` } };
  const [tell, session, path] = [storyteller(5), claudeCode({ id, cwd }), `${cwd}.jsonl`];
  saveLines(path, tell(session, { rounds }).lines);
  const input = JSON.stringify({ session_id: id, cwd, hook_event_name: "Stop", transcript_path: path });
  const inspect = () => JSON.parse(bench.turnlog(["--inspect-session", id, "--json"], options).stdout);
  bench.turnlog(["--import-session", path], options);
  return {
    bytes: statSync(path).size,
    toolCalls: () => inspect().toolCalls - rounds,
    turn() {
      const from = session.lines.length;
      for (const line of tell(session, { rounds: 2 }).lines.slice(from))
        appendFileSync(path, `${JSON.stringify(line)}\n`);
      return bench.turnlog(["--hook", "claude-code"], { ...options, input });
    },
  };
}

function endOfTurn(bench) {
  const [short, long] = [hookedSession(bench, "short", 240), hookedSession(bench, "long", 21_000)];
  const runs = 21;
  bench.compare({
    work: `end-of-turn hook, in a session of ${megabytes(long.bytes)}`,
    ours: long.turn,
    peer: `in one of ${megabytes(short.bytes)}`,
    theirs: short.turn,
    runs,
    limit: 1.5,
  });
  assert.deepEqual([short.toolCalls(), long.toolCalls()], Array(2).fill(2 * (runs + 1)));
}

/** A store that knows so many workspaces, and a way to send it the hooks of a session in the last. */
async function amongWorkspaces(bench, count) {
  const home = join(bench.scratch, `workspaces-${count}`);
  const store = await openStore({ home, env: bench.env, durability: "process" });
  let cwd;
  for (let index = 0; index < count; index++) {
    cwd = join(`${home}-projects`, String(index));
    mkdirSync(join(cwd, ".turnlog"), { recursive: true });
    await store.workspace(cwd).writeFile("a.txt", "a\n");
  }
  await store.close();
  const send = (hook_event_name, fields) => {
    const input = JSON.stringify({ session_id: "s", cwd, hook_event_name, ...fields });
    return bench.turnlog(["--hook", "claude-code"], { cwd, env: { TURNLOG_HOME: home }, input }).ms;
  };
  const file_path = join(cwd, "a.txt");
  return (run) => {
    const call = { tool_name: "Edit", tool_input: { file_path }, tool_use_id: `call_${run}` };
    const times = [send("UserPromptSubmit", { prompt: "Edit it" }), send("PreToolUse", call)];
    appendFileSync(file_path, "more\n");
    times.push(send("PostToolUse", call), send("Stop"));
    assert(!existsSync(join(home, "logs/turnlog.jsonl")));
    return times;
  };
}

async function workspaces(bench) {
  const [one, many] = [await amongWorkspaces(bench, 1), await amongWorkspaces(bench, WORKSPACES)];
  const rounds = Array.from({ length: 22 }, (_, run) => [many(run), one(run)]).slice(1);
  for (const [index, hook] of ["at a prompt", "before an edit", "after it", "at the turn's end"].entries()) {
    bench.compare({
      work: `hook ${hook}, among ${WORKSPACES} workspaces`,
      ours: (run) => ({ ms: rounds.at(run)[0][index] }),
      peer: "with one",
      theirs: (run) => ({ ms: rounds.at(run)[1][index] }),
      limit: 1.3,
    });
  }
}

export default async function growth(bench) {
  sessions(bench);
  endOfTurn(bench);
  await workspaces(bench);
}
