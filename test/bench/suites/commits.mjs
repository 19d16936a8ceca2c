// --commits as a whole process, in a repository with 50,000 checkpoints and a store of 2,000 sessions.
import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { seeded } from "../../support/random.js";
import { claudeCode, uuid } from "../../support/transcripts.js";
import { saveLines, storyteller } from "../corpus.mjs";
import { LIBRARY } from "../harness.mjs";
import { fillLedger } from "./review.mjs";

const COMMITS = 50;
const COMMITS_A_SESSION = 5;
const FILES = 30;
const FILES_A_COMMIT = 3;
const LINES = 300;
const LINES_AN_EDIT = 10;
const CHECKPOINTS = 50_000;

export default async function commits(bench) {
  const cwd = join(bench.scratch, "committed");
  const env = { TURNLOG_HOME: join(bench.scratch, "committed-store") };
  mkdirSync(cwd);
  const git = (...args) =>
    bench.exec("git", ["-c", "user.name=Dev", "-c", "user.email=dev@example.com", ...args], { cwd });
  const turnlog = (...args) => bench.turnlog(args, { cwd, env });
  git("init", "-b", "main");
  bench.sync(bench.corpus(), env.TURNLOG_HOME, bench.corpus().sessions);

  // The branch's sessions have as much history before their edits as the corpus's sessions have in all.
  const tell = storyteller(3);
  const history = join(bench.scratch, "committed-history");
  const ids = Array.from({ length: COMMITS / COMMITS_A_SESSION }, (_, at) => uuid(900_000 + at));
  for (const id of ids) saveLines(join(history, `${id}.jsonl`), tell(claudeCode({ id, cwd }), {}).lines);
  turnlog("--import-session", history);

  const { openStore } = await import(LIBRARY);
  const store = await openStore({ home: env.TURNLOG_HOME, cwd, env: bench.env, durability: "process" });
  const files = Array.from({ length: FILES }, (_, file) =>
    Array.from({ length: LINES }, (_, line) => `const value${line} = compute(input, ${file}, ${line});\n`),
  );
  const save = (workspace, file) => workspace.writeFile(`src/part-${file}.ts`, files[file].join(""));
  for (const file of files.keys()) await save(store.workspace(), file);
  git("add", "-A");
  git("commit", "-m", "Start");
  git("checkout", "-b", "feature");

  const random = seeded(1);
  const expected = [];
  for (let made = 0; made < COMMITS; made++) {
    const session = await store.session(ids[Math.floor(made / COMMITS_A_SESSION)]);
    await session.append({ role: "user", content: `Make change ${made}` });
    for (let edit = 0; edit < FILES_A_COMMIT; edit++) {
      const file = (made * FILES_A_COMMIT + edit) % FILES;
      const added = Array.from(
        { length: LINES_AN_EDIT },
        (_, line) => `const change${made} = step(${edit}, ${line});\n`,
      );
      files[file].splice(random.below(LINES), 0, ...added);
      await save(session.workspace, file);
    }
    await session.append({
      role: "assistant",
      content: "Done.",
      usage: { input: 10, output: 5, costUsd: 1 },
    });
    await session.close();
    git("commit", "-am", `Change ${made}`);
    expected.unshift([[session.id, FILES_A_COMMIT * LINES_AN_EDIT]]);
    await fillLedger(store, cwd, CHECKPOINTS / COMMITS - FILES_A_COMMIT);
  }
  await store.close();

  const report = JSON.parse(turnlog("--commits", "--json").stdout);
  assert.deepEqual(
    report.commits.map(({ sessions }) => sessions.map(({ id, lines }) => [id, lines])),
    expected,
  );
  assert.equal(report.total.usage.costUsd, COMMITS);
  for (const [work, args, limit] of [
    ["one commit of three files, among 50,000 checkpoints", ["--commits", "HEAD"], 6],
    ["a branch of 50 such commits, by ten sessions", ["--commits"], 20],
  ])
    bench.compare({
      work,
      ours: () => turnlog(...args),
      peer: "`node -e 0`",
      theirs: bench.emptyNode,
      limit,
    });
}
