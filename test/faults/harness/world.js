/** A store with some of everything in it, which can be put back as it was for each trial. */
import { chmodSync, cpSync, readdirSync, renameSync, rmSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { openStore } from "../../../src/index.ts";
import { numbered } from "../../support/project.js";
import { jsonl, PLAIN_REMOTES, sandbox } from "../../support/sandbox.js";
import { claudeCode, uuid } from "../../support/transcripts.js";

/** Long enough to become an artifact. */
export const bulk = (word) => `${word} heron\n`.repeat(300);

export function turn(word) {
  const call = { type: "tool_call", id: word, name: "bash", input: { command: word } };
  return [
    { role: "user", content: `Look into ${word}, heron` },
    { role: "assistant", content: [call], responseId: word, usage: { input: 10, output: word.length } },
    { role: "tool", callId: word, content: bulk(word) },
    { role: "assistant", content: `That is all of ${word}. ${"It went well. ".repeat(20)}` },
  ];
}

export function agentsFile(box, number, words, agentId) {
  const session = claudeCode({ id: uuid(number), cwd: box.cwd, agentId });
  for (const word of words) {
    session.prompt(`Look into ${word}, heron`);
    session.tool("Bash", { command: word }, bulk(word));
  }
  const name = agentId ? `${uuid(number)}/subagents/agent-${agentId}` : uuid(number);
  return box.write(join(box.userHome, `.claude/projects/app/${name}.jsonl`), jsonl(session.lines));
}

/** Gives `work` the store, and closes it. */
export async function using(box, work, open = openStore) {
  const onWarning = (warning) => box.warnings.push(warning);
  const store = await open({ env: box.env, cwd: box.cwd, durability: "process", onWarning });
  try {
    return await work(store);
  } finally {
    await store.close();
  }
}

async function furnish(box, store) {
  for (const name of ["a", "gone", "dir/b", "run.sh"]) box.write(name, `${name}\n${numbered(12)}`);
  const converse = async (name, words, options) => {
    const session = await store.session(name, options);
    await session.append(words.flatMap(turn));
    return session;
  };
  const main = await converse("main", ["alpha", "shared", "gamma"]);
  await main.workspace.writeFile("a", box.read("a").replace("line 1\n", "the agent's\n"));
  await main.workspace.capture(() => {
    rmSync(box.path("gone"));
    renameSync(box.path("dir"), box.path("moved"));
    chmodSync(box.path("run.sh"), 0o755);
    symlinkSync("a", box.path("link"));
  });
  await main.close();
  box.write("a", box.read("a").replace("line 9\n", "the person's\n"));
  await (await converse("child", ["delta"], { parent: "main" })).close();
  await (await converse("bystander", ["shared"])).close();
  await store.addExperience("Run the migrations first");
  agentsFile(box, 1, ["epsilon"]);
  await store.sync();
}

export async function world(format, { prepare, empty } = {}) {
  const box = sandbox({ TURNLOG_FORMAT: format, ...PLAIN_REMOTES });
  await using(box, async (store) => {
    if (!empty) await furnish(box, store);
    await prepare?.(box, store);
    if (empty) return;
    // A copy keeps times only roughly, and what is derived would no longer be trusted.
    for (const name of readdirSync(join(box.home, "sessions")))
      utimesSync(join(box.home, "sessions", name), 1e9, 1e9);
    await store.reindex();
  });
  const saved = join(sandbox().root, "saved");
  const exactly = { recursive: true, preserveTimestamps: true, verbatimSymlinks: true };
  cpSync(box.root, saved, { ...exactly, filter: (path) => !/-(shm|wal)$/.test(path) });
  const clear = () => {
    box.warnings.length = 0;
    for (const name of readdirSync(box.root)) rmSync(join(box.root, name), { recursive: true });
  };
  return Object.assign(box, {
    saved,
    clear,
    reset() {
      clear();
      cpSync(saved, box.root, exactly);
    },
  });
}
