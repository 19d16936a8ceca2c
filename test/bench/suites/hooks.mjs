// What hooks add to an agent's tool calls, as whole processes that flush to disk. Needs git on the PATH.
import assert from "node:assert/strict";
import { appendFileSync, existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { mayOnlyRead } from "../../../dist/lib/files/hooks/read-only-programs.js";
import { onlyReads } from "../../../dist/lib/files/hooks/shell-command.js";
import { openStore } from "../../../dist/lib/index.js";
import { CORPUS, corpusFiles } from "../../support/corpus.js";
import { folderBytes, median } from "../harness.mjs";

const TREE_FILES = 20_000;
const LEDGER_CHECKPOINTS = 10_000;
const EDITS = 100;
const SLOW_FLUSH_MS = 10;
const SLOW_SCAN_MS = 15_000;

const nameOf = (index) => `pkg${index % 40}/dir${index % 1000}/file${index}.ts`;

/** A project of source files of about 2 KB, with a store of its own and a session of Claude Code in it. */
function project(bench, name, files, variables = {}) {
  const [cwd, store] = [join(bench.scratch, name), join(bench.scratch, `${name}-store`)];
  for (let index = 0; index < files; index++) {
    const path = join(cwd, nameOf(index));
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(
      path,
      Array.from({ length: 64 }, (_, line) => `export const value${line} = ${index * line + index};\n`).join(
        "",
      ),
    );
  }
  // Or the workspace would be the scratch folder, once another suite has had a session there.
  mkdirSync(join(cwd, ".turnlog"));
  writeFileSync(join(cwd, ".gitignore"), "dist/\ncoverage/\n*.log\n");
  const options = { cwd, env: { TURNLOG_HOME: store, ...variables } };
  const send = (hook_event_name, fields) =>
    bench.turnlog(["--hook", "claude-code"], {
      ...options,
      input: JSON.stringify({ session_id: name, cwd, hook_event_name, ...fields }),
    }).ms;
  let calls = 0;
  return {
    cwd,
    store,
    prompt: () => send("UserPromptSubmit", { prompt: "Make an edit" }),
    /** One call that adds a line to one file. Gives the time of each of its two hooks. */
    call(tool_name) {
      const path = join(cwd, nameOf(calls++ % files));
      const tool_input = tool_name === "Bash" ? { command: "edit" } : { file_path: path };
      const call = { tool_name, tool_input, tool_use_id: `call_${calls}` };
      const before = send("PreToolUse", call);
      appendFileSync(path, `// edit ${calls}\n`);
      return { before, after: send("PostToolUse", call), path };
    },
    /** One shell command that only reads. Gives the time of each of its two hooks. */
    read() {
      const call = { tool_name: "Bash", tool_input: { command: "git log | head" }, tool_use_id: "read" };
      return { before: send("PreToolUse", call), after: send("PostToolUse", call) };
    },
    /** A hook that fails is quick and silent, so every figure rests on this. */
    verify(others = 0) {
      const log = join(store, "logs/turnlog.jsonl");
      assert.equal(existsSync(log) ? readFileSync(log, "utf8") : "", "");
      const { total, checkpoints } = JSON.parse(
        bench.turnlog(["--checkpoint", "list", "--json"], options).stdout,
      );
      assert.equal(total, calls + others);
      assert(checkpoints.every(({ files, unconfirmed }) => files.length === 1 && !unconfirmed));
    },
  };
}

/** Times calls and the peer in turns, and reports the hooks before and after a call apart. */
function compare(bench, { work, call, peer, theirs, runs, limit }) {
  const rounds = Array.from({ length: runs + 1 }, () => ({ ...call(), peer: theirs().ms })).slice(1);
  const of = (key) => median(rounds.map((round) => round[key]));
  for (const moment of ["before", "after"]) {
    bench.report({
      work: `hook ${moment} ${work}`,
      ours: `${of(moment).toFixed(0)} ms`,
      peer,
      theirs: `${of("peer").toFixed(0)} ms`,
      ratio: of(moment) / of("peer"),
      limit,
    });
  }
}

async function namedFile(bench) {
  const small = project(bench, "small", 50);
  const edit = {
    call: () => small.call("Edit"),
    peer: "`node -e 0`",
    theirs: bench.emptyNode,
    runs: 21,
    limit: 3,
  };
  small.prompt();
  compare(bench, { ...edit, work: "an edit" });

  const store = await openStore({ home: small.store, cwd: small.cwd, env: bench.env, durability: "process" });
  for (let index = 0; index < LEDGER_CHECKPOINTS; index++)
    await store.workspace().writeFile("old.txt", `${index % 2}\n`);
  await store.close();
  small.prompt();
  compare(bench, { ...edit, work: `an edit, ${LEDGER_CHECKPOINTS} checkpoints on` });
  small.verify(LEDGER_CHECKPOINTS);
}

/** On macOS a flush takes 5 to 20 ms. Here every flush waits 10 ms more, and no two wait at once. */
function slowDisk(bench) {
  const preload = join(bench.scratch, "slow-flush.cjs");
  writeFileSync(
    preload,
    `const fs = require("node:fs");
    for (const name of ["fsync", "fdatasync", "fsyncSync", "fdatasyncSync"]) {
      const flush = fs[name];
      fs[name] = (...args) => {
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ${SLOW_FLUSH_MS});
        return flush(...args);
      };
    }`,
  );
  const slow = project(bench, "slow", TREE_FILES, { NODE_OPTIONS: `--require ${JSON.stringify(preload)}` });
  slow.prompt();
  const { before } = slow.call("Bash");
  bench.report({
    work: `first scan of ${TREE_FILES} files, with ${SLOW_FLUSH_MS} ms added to each flush`,
    ours: `${(before / 1000).toFixed(1)} s`,
    peer: "the time allowed",
    theirs: `${SLOW_SCAN_MS / 1000} s`,
    ratio: before / SLOW_SCAN_MS,
    limit: 1,
  });
  slow.verify();
}

function shellCommand(bench) {
  const large = project(bench, "large", TREE_FILES);
  const env = { GIT_DIR: join(bench.scratch, "shadow.git"), GIT_WORK_TREE: large.cwd };
  const shadowGit = () => bench.exec("sh", ["-c", "git add -A && git write-tree"], { cwd: large.cwd, env });
  const peer = "shadow `git add -A && git write-tree`";
  bench.exec("git", ["init", "-q"], { cwd: large.cwd, env });

  large.prompt();
  const [first, firstGit] = [large.call("Bash").before, shadowGit().ms];
  const seconds = (ms) => `${(ms / 1000).toFixed(1)} s`;
  bench.report({
    work: `first scan of ${TREE_FILES} files`,
    ours: seconds(first),
    peer,
    theirs: seconds(firstGit),
    ratio: first / firstGit,
  });
  const work = `a command, ${TREE_FILES} files, one changed`;
  compare(bench, { work, call: () => large.call("Bash"), peer, theirs: shadowGit, runs: 11, limit: 5 });
  compare(bench, {
    work: `a command that only reads, ${TREE_FILES} files`,
    call: large.read,
    peer: "`node -e 0`",
    theirs: bench.emptyNode,
    runs: 11,
    limit: 3,
  });

  const start = folderBytes(large.store);
  const edited = Array.from({ length: EDITS }, () => statSync(large.call("Bash").path).size).reduce(
    (a, b) => a + b,
  );
  const grown = folderBytes(large.store) - start;
  const kilobytes = (bytes) => `${Math.round(bytes / 1000)} KB`;
  bench.report({
    work: `growth of the store over ${EDITS} such commands`,
    ours: kilobytes(grown),
    peer: "the edited files",
    theirs: kilobytes(edited),
    ratio: grown / edited,
    limit: 2,
  });
  large.verify();
}

/** Counts the shell commands in real transcripts whose hooks would skip the scan. */
async function readOnlyShare(bench) {
  const store = await openStore({
    home: join(bench.scratch, "corpus-store"),
    env: bench.env,
    onWarning() {},
  });
  for (const { path } of corpusFiles("claude-code", "codex", "gemini", "opencode", "pi"))
    await store.import(path);
  const commands = [];
  for (const { id } of (await store.list({ allProjects: true, roots: false, limit: 1000 })).sessions) {
    for await (const { content = [] } of store.log(id, { tools: true })) {
      for (const { type, name, input } of content) {
        if (type !== "tool_call" || !/^(bash|shell|(run_)?shell_command|exec_command)$/i.test(name)) continue;
        // Codex's `shell` tool takes ["bash", "-lc", COMMAND].
        const command = [input?.command ?? input?.cmd].flat().at(-1);
        if (typeof command === "string") commands.push(command);
      }
    }
  }
  await store.close();
  assert(commands.length > 0);
  const reading = commands.filter((command) => mayOnlyRead(command) && onlyReads(command));
  bench.report({
    work: "real commands that only read",
    ours: String(reading.length),
    peer: "all shell commands",
    theirs: String(commands.length),
    ratio: reading.length / commands.length,
  });
}

export default async function hooks(bench) {
  await namedFile(bench);
  shellCommand(bench);
  slowDisk(bench);
  if (CORPUS) await readOnlyShare(bench);
}
