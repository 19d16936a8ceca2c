// Blame and changes in a long ledger, and estimated dollars beside ccusage's, as whole processes.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { seeded } from "../../support/random.js";
import { claudeCode, uuid } from "../../support/transcripts.js";
import { LIBRARY, PEERS } from "../harness.mjs";

const [LINES, EDITS, LEDGER] = [2000, 200, 50_000];
const SESSIONS = 2000;
const NODE = "`node -e 0`";

/** Other sessions' checkpoints, as hooks record them. Making each for real would take minutes. */
export async function fillLedger(store, root, count) {
  const { changeLedger } = await import(new URL("files/ledger.js", LIBRARY));
  const { checkoutOf } = await import(new URL("files/scope.js", LIBRARY));
  await changeLedger(await checkoutOf({ context: store.context, root }), async (ledger) => {
    const [before, after] = ["a\n", "b\n"].map((text) => ({
      kind: "file",
      blob: ledger.blobs.add(Buffer.from(text)),
      mode: 0o644,
    }));
    const position = { branch: "main", head: "5d".repeat(20) };
    for (let made = 0; made < count; made++) {
      const id = ledger.nextId;
      const [session, path] = [String(id >> 6).padStart(16, "f"), `src/module-${id % 997}.ts`];
      const prompt = "Make the retry loop give up after five attempts, and add a test for it";
      const author = {
        sessions: [session],
        turn: `${session}#1`,
        prompt,
        tool: "Edit",
        callId: `toolu_${uuid(id)}`,
      };
      const marks = [{ repository: "", position, stashes: [] }];
      const { seq } = ledger.add({ type: "begin", ...author, watched: [{ path, before }], marks });
      const git = [{ repository: "", before: position, after: position, operations: [] }];
      const files = [{ path, before, after, at: seq + 1 }];
      ledger.add({ type: "checkpoint", id, ends: seq, action: "write", ...author, git, files });
    }
    await ledger.commit();
  });
}

async function blaming(bench) {
  const [cwd, home] = ["blamed", "blamed-store"].map((name) => join(bench.scratch, name));
  mkdirSync(join(cwd, "src"), { recursive: true });
  const { openStore } = await import(LIBRARY);
  const store = await openStore({ home, cwd, env: bench.env, durability: "process" });
  const [session, random] = [await store.session("work"), seeded(1)];
  const lines = Array.from({ length: LINES }, (_, at) => [
    `  const value${at} = compute(input, ${at});`,
    null,
  ]);
  const text = () => lines.map(([line]) => `${line}\n`).join("");
  for (let edit = 0; edit < EDITS; edit++) {
    if (edit % 4 === 0) lines[random.below(LINES)] = [`  byHand(${edit});`, null];
    writeFileSync(join(cwd, "src/app.ts"), text());
    const changed = [0, 1, 2].map((place) => [`  const edit${edit} = compute(input, ${place});`]);
    for (const line of changed) lines[random.below(LINES)] = line;
    const { checkpoint } = await session.workspace.writeFile("src/app.ts", text());
    for (const line of changed) line.push(checkpoint);
    await fillLedger(store, cwd, LEDGER / EDITS - 1);
  }
  const others = join(bench.scratch, "blamed-transcripts");
  mkdirSync(others);
  for (let n = 1; n < SESSIONS; n++) {
    const other = claudeCode({ id: uuid(n), cwd });
    other.prompt("Rename the option");
    const edit = { file_path: join(cwd, `src/module-${n % 997}.ts`), old_string: "a", new_string: "b" };
    other.tool("Edit", edit, "The file has been updated.");
    writeFileSync(join(others, `${uuid(n)}.jsonl`), other.lines.map(JSON.stringify).join("\n"));
  }
  await store.import(others);
  await store.close();

  writeFileSync(join(cwd, "plain.txt"), "hi\n");
  const turnlog = (...args) => bench.turnlog(args, { cwd, env: { TURNLOG_HOME: home } });
  const blamed = JSON.parse(turnlog("--blame", "src/app.ts", "--json").stdout).lines;
  assert.deepEqual(
    blamed.map(({ text, checkpoint }) => [text, checkpoint]),
    lines,
  );
  for (const [work, args, limit, target] of [
    ["blame 2,000 lines with 200 checkpoints, in a ledger of 50,000", ["--blame", "src/app.ts"], 11, 4],
    ["blame a file that has no checkpoint", ["--blame", "plain.txt"], 4],
    ["the net patch of those checkpoints, without 50 hand edits", ["--changes", "work"]],
    ["inspect their session, with its files", ["--inspect-session", "work"], 6],
  ])
    bench.compare({ work, ours: () => turnlog(...args), peer: NODE, theirs: bench.emptyNode, limit, target });
}

/** ccusage knows no one-hour writes, and applies a tier to each kind of token apart, so neither is in this sample. */
function pricing(bench) {
  const [claude, random] = [join(bench.scratch, "priced"), seeded(2)];
  const models = ["claude-opus-4-5-20251101", "claude-sonnet-4-20250514", "claude-haiku-4-5-20251001"];
  mkdirSync(join(claude, "projects/app"), { recursive: true });
  for (let n = 1; n <= 20; n++) {
    const session = claudeCode({ id: uuid(n) });
    session.prompt("go");
    for (let request = 0; request < 50; request++) {
      const { message } = session.say("done");
      message.model = random.pick(models);
      for (const kind of Object.keys(message.usage)) message.usage[kind] = random.below(60_000);
    }
    writeFileSync(
      join(claude, `projects/app/${uuid(n)}.jsonl`),
      session.lines.map(JSON.stringify).join("\n"),
    );
  }
  const env = { TURNLOG_HOME: join(bench.scratch, "priced-store"), CLAUDE_CONFIG_DIR: claude };
  bench.turnlog(["--import-session", claude], { env });
  const ours = JSON.parse(bench.turnlog(["--usage", "--json"], { env }).stdout).total.estimatedUsd;
  const args = [bench.peer("ccusage", "dist/index.js"), "daily", "--json", "--offline"];
  const theirs = JSON.parse(bench.exec(process.execPath, args, { env }).stdout).totals.totalCost;
  bench.report({
    work: "estimated cost of 1,000 requests; the ratio is the larger to the smaller",
    ours: `$${ours.toFixed(2)}`,
    peer: `ccusage ${PEERS.ccusage}`,
    theirs: `$${theirs.toFixed(2)}`,
    ratio: Math.max(ours / theirs, theirs / ours),
    limit: 1.01,
  });
}

/** Each run of the status line has a higher figure to keep, which is its slowest case. */
function limits(bench) {
  const session = claudeCode({ start: new Date(Date.now() - 600_000).toISOString() });
  session.tool("Bash", { command: "ls" }, "a line of output\n".repeat(3000));
  const transcript_path = join(bench.scratch, "long-session.jsonl");
  const turn = session.lines.map((line) => `${JSON.stringify(line)}\n`).join("");
  writeFileSync(transcript_path, turn.repeat(Math.ceil(100e6 / turn.length)));
  const resets_at = Math.floor(Date.now() / 1000) + 3600;
  function statusLine(run) {
    const window = { used_percentage: run + 2, resets_at };
    const input = JSON.stringify({ transcript_path, rate_limits: { five_hour: window, seven_day: window } });
    const result = bench.turnlog(["--statusline"], { input });
    assert(result.stdout.startsWith(`5h ${run + 2}%`));
    return result;
  }
  const { sessions } = bench.corpus();
  const peer = { peer: NODE, theirs: bench.emptyNode };
  bench.compare({
    ...peer,
    work: `status line, in a session of 100 MB among ${sessions}`,
    ours: statusLine,
    limit: 3,
  });
  bench.compare({
    ...peer,
    work: `limits, among ${sessions} sessions`,
    ours: () => bench.turnlog(["--limits"]),
    limit: 8,
  });
}

export default async function review(bench) {
  await blaming(bench);
  pricing(bench);
  bench.store();
  limits(bench);
  bench.compare({
    work: `usage of ${bench.corpus().sessions} sessions, by week and model`,
    ours: () => bench.turnlog(["--usage", "--by", "week,model"]),
    peer: NODE,
    theirs: bench.emptyNode,
    limit: 5,
  });
  // The corpus has one session for each hour, from the start of 2026.
  const day = ["--digest", "--since", "2026-01-02", "--until", "2026-01-02"];
  assert(JSON.parse(bench.turnlog([...day, "--json"]).stdout).sessions.length >= 24);
  bench.compare({
    work: `digest of a day's 24 sessions, among ${bench.corpus().sessions}`,
    ours: () => bench.turnlog(day),
    peer: NODE,
    theirs: bench.emptyNode,
    limit: 15,
  });
}
