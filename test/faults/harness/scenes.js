/**
 * The commands that faults are brought upon.
 *
 * - `prepare` adds to the world once, and `arrange` before each run.
 * - `input(seen)` is the command's stdin, given what the store holds already.
 * - `afterwards` goes on from the finished command, to show what it was for.
 * - `growing`: a new session may be seen with only its first messages.
 * - `secret` is a word that must be nowhere once the command has finished.
 * - `repeats`: it is run again until it has said that it is done, whatever can be seen.
 * - `mute`: a hook exits with 0 whatever happens, and tells only its log.
 */
import { linkSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { expect } from "vitest";
import { FORMATS, jsonl, sandbox } from "../../support/sandbox.js";
import { uuid } from "../../support/transcripts.js";
import { agentsFile, turn, using } from "./world.js";

const LEAKED = "hunter20481024";
const HOOK = ["--hook", "claude-code"];
const hookEvent = (box, event) =>
  JSON.stringify({
    session_id: uuid(1),
    cwd: box.cwd,
    hook_event_name: event,
    tool_use_id: "call",
    tool_name: "Bash",
    tool_input: { command: "make" },
  });
const shellCommand = (box) => box.write("a", "overwritten by a command\n");

/** As a host does, it sends again what was not acknowledged. */
function appending(name, had) {
  const messages = ["zeta", "eta"].flatMap(turn);
  const stored = (seen) => seen.sessions[name]?.filter(({ type }) => type === "message").length ?? 0;
  return {
    args: ["--append", name, "--json"],
    input: (_, seen) => jsonl(messages.slice(stored(seen) - had)),
  };
}

function family(box) {
  agentsFile(box, 2, ["iota"], "helper");
  return agentsFile(box, 2, ["theta"]);
}
const FAMILY = `../home/.claude/projects/app/${uuid(2)}.jsonl`;

const REMOTE = "../home/remote";

/** Gives `work` another machine's store, which is gone again afterwards. */
async function elsewhere(box, work) {
  const other = sandbox();
  return using({ ...other, env: { ...box.env, TURNLOG_HOME: other.home }, cwd: box.cwd }, work);
}

/** However the push ended, the next one completes the backup, and all of it can be restored. */
async function restoreAll(box, store) {
  await store.push({ remote: REMOTE });
  const all = async (each) =>
    (await each.list({ allProjects: true, roots: false })).sessions
      .map(({ id, revision }) => [id, revision])
      .sort();
  await elsewhere(box, async (other) => {
    expect((await other.pull({ remote: REMOTE })).failed).toEqual([]);
    expect([await all(other), (await other.doctor()).findings]).toEqual([await all(store), []]);
  });
}

/** Another machine has continued one session, begun another and deleted a third. */
async function changeElsewhere(box, store) {
  await store.push({ remote: REMOTE });
  await elsewhere(box, async (other) => {
    await other.pull({ remote: REMOTE });
    for (const name of ["main", "new"]) {
      const session = await other.session(name);
      await session.append(turn(`${name} elsewhere`));
      await session.close();
    }
    await other.delete("bystander");
    await other.push({ remote: REMOTE });
  });
}

/** Enough small blobs to share a batch file. */
const MANY = Array.from({ length: 33 }, (_, index) => `many${index}`);

const scenes = (format) => ({
  append: appending("main", 12),
  "the first append to a store": { ...appending("first", 0), empty: true, growing: true },
  import: { prepare: family, args: ["--import-session", FAMILY] },
  "import of a copy": { prepare: family, args: ["--import-session", FAMILY, "--as", "copy"] },
  "import of a bundle": {
    async prepare(box, store) {
      await store.export("main", { out: `${box.userHome}/bundle`, to: format });
      await store.delete("main");
    },
    args: ["--import-session", "../home/bundle"],
  },
  sync: {
    prepare: (box) => [agentsFile(box, 1, ["epsilon", "kappa", "lambda"]), family(box)],
    args: ["--sync"],
  },
  compaction: { args: ["--compact", "main"], afterwards: (_, store) => store.uncompact("main") },
  fork: { args: ["--fork-session", "main", "--as", "fork"] },
  conversion: { args: ["--convert-session", "main", "--to", FORMATS.find((other) => other !== format)] },
  packing: { args: ["--pack"] },
  unpacking: { prepare: (_, store) => store.pack(), args: ["--unpack"] },
  "an append to a packed session": { prepare: (_, store) => store.pack(), ...appending("main", 12) },
  push: { args: ["--push", REMOTE], afterwards: restoreAll },
  pull: { prepare: changeElsewhere, args: ["--pull", REMOTE] },
  "a clean of the remote": {
    prepare: (_, store) => store.push({ remote: REMOTE }),
    args: ["--clean-remote", REMOTE, "--yes"],
    async afterwards(box, store) {
      // What was pushed is there whole, before any push could make up for it.
      await elsewhere(box, async (other) =>
        expect((await other.pull({ remote: REMOTE })).failed).toEqual([]),
      );
      await restoreAll(box, store);
    },
  },
  repair: {
    async prepare(_, store) {
      const { transcript } = await store.inspect("bystander");
      writeFileSync(transcript, readFileSync(transcript, "latin1").replace("Look", "\0\0\0\0"), "latin1");
    },
    args: ["--repair-session", "bystander", "--apply", "--expected-revision", "6"],
  },
  "a checkpointed write": { args: ["--write-file", "new/deep/c", "--session", "main"], input: () => "new\n" },
  "a write to a file with two names": {
    arrange: (box) => linkSync(box.path("a"), box.path("../home/a")),
    args: ["--write-file", "a"],
    input: () => "written in place\n",
  },
  "the checkpoint before a command": {
    prepare: (box) => box.write("a", "only the person has seen this\n"),
    args: HOOK,
    input: (box) => hookEvent(box, "PreToolUse"),
    mute: true,
    async afterwards(box, store) {
      shellCommand(box);
      await store.workspace().undo({ force: true });
    },
  },
  "the checkpoint after a command": {
    prepare: (box) => [box.ok(HOOK, { input: hookEvent(box, "PreToolUse") }), shellCommand(box)],
    args: HOOK,
    input: (box) => hookEvent(box, "PostToolUse"),
    mute: true,
    afterwards: (_, store) => store.workspace().undo(),
  },
  restore: { args: ["--checkpoint", "restore", "1"], afterwards: (_, store) => store.workspace().redo() },
  delete: {
    prepare: (_, store) => store.compact("main"),
    args: ["--delete-session", "main", "--yes"],
    secret: "gamma",
  },
  "delete of an imported session": {
    args: ["--delete-session", uuid(1), "--yes"],
    afterwards: (_, store) => store.sync(),
  },
  scrub: {
    async prepare(box, store) {
      const [main, other] = [await store.session("main"), await store.session("leaky")];
      await main.append(turn(LEAKED));
      await other.append(turn(LEAKED));
      await Promise.all([main.close(), other.close()]);
      await store.compact("main");
      await store.pack({ session: "leaky" });
      await store.search(LEAKED);
      box.write("../store/logs/turnlog.jsonl.1", `{"message":"${LEAKED}"}\n`);
    },
    args: ["--scrub-secrets", "--pattern", "hunter[0-9]+", "--yes"],
    secret: LEAKED,
    repeats: true,
  },
  gc: {
    prepare: async (_, store) => rmSync((await store.inspect("child")).transcript),
    args: ["--gc", "--older-than", "0", "--yes"],
  },
  "a scan of many files": {
    prepare: (box) => MANY.map((name) => box.write(name, `only the person has seen ${name}\n`)),
    args: HOOK,
    input: (box) => hookEvent(box, "PreToolUse"),
    mute: true,
    async afterwards(box, store) {
      for (const name of MANY) rmSync(box.path(name));
      await store.workspace().undo({ force: true });
      expect(box.read("many7")).toBe("only the person has seen many7\n");
    },
  },
  "a sync of many blobs": {
    prepare: (box) => [agentsFile(box, 2, MANY), agentsFile(box, 3, MANY.slice(0, 2))],
    args: ["--sync"],
  },
  "a pull of many blobs": {
    prepare: (box) =>
      elsewhere(box, async (other) => {
        for (const [name, words] of Object.entries({ large: MANY, small: MANY.slice(0, 2) })) {
          const session = await other.session(name);
          await session.append(words.flatMap(turn));
          await session.close();
        }
        await other.push({ remote: REMOTE });
      }),
    args: ["--pull", REMOTE],
  },
  "a delete that rewrites a batch file": {
    prepare(box) {
      agentsFile(box, 2, [...MANY, "omega"]);
      box.ok(["--sync"]);
      agentsFile(box, 3, MANY);
      box.ok(["--sync"]);
      for (const number of [2, 3]) rmSync(agentsFile(box, number, []));
    },
    args: ["--delete-session", uuid(2), "--yes"],
    secret: "omega",
  },
});

export const SCENES = FORMATS.flatMap((format) =>
  Object.entries(scenes(format)).map(([name, scene]) => ({ name, format, ...scene })),
);

export const sceneNamed = (name, format = "msgpack") =>
  SCENES.find((scene) => scene.name === name && scene.format === format);
