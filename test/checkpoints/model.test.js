// Random agent writes, hand edits, undos, redos and kills, against a model of what the person has written.
import { existsSync, readdirSync, renameSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, test } from "vitest";
import { caselessProject } from "../support/caseless.js";
import { project } from "../support/project.js";
import { seeded } from "../support/random.js";
import { BIN, ROOT } from "../support/sandbox.js";

const NAMES = ["a", "b", "dir/c", "dir/deep/d"];
const KILL = ["--require", `${ROOT}/test/support/kill-at.cjs`, BIN];

const base = (name) => Array.from({ length: 25 }, (_, index) => `${name} ${index}\n`).join("");
const FILES = Object.fromEntries(NAMES.slice(0, 3).map((name) => [name, base(name)]));

test.each([1, 2, 3, 4])("nothing that a person wrote is lost (seed %i)", async (seed) =>
  runModel(await project(FILES), seed, []),
);

test.each([5, 6])("nor is it on a disk that ignores case (seed %i)", async (seed) => {
  const box = await caselessProject(FILES);
  console.info(`The disk that ignores case, for seed ${seed} of the undo model, is ${box.disk}.`);
  await runModel(box, seed, ["agentRespells", "agentRespells", "agentRespells", "personRespells"]);
});

async function runModel(box, seed, moreChoices) {
  const random = seeded(seed);
  const session = await box.store.session("agent");
  const { workspace } = box;
  const author = { session: session.id };
  let turns = 0;
  const prompt = () => session.append({ role: "user", content: `turn ${++turns}` });
  await prompt();
  const linesOf = (name) => (existsSync(box.path(name)) ? box.read(name).split(/(?<=\n)/) : []);
  const everything = () => NAMES.flatMap(linesOf);
  const withLine = (name, line) => linesOf(name).toSpliced(random.below(linesOf(name).length + 1), 0, line);
  /** Agents here leave the person's lines alone, so only turnlog could lose one. */
  const agentText = (name, step) =>
    withLine(name, `agent ${step}\n`)
      .filter((line) => line.startsWith("person") || random.below(20) > 0)
      .join("");
  const attempt = async (reverse) => {
    const before = box.tree();
    try {
      return (await reverse()).outcome;
    } catch (error) {
      if (!["conflict", "needs_confirmation"].includes(error.code)) throw error;
      if (!interrupted) expect(box.tree()).toEqual(before);
      return "refused";
    } finally {
      interrupted = false;
    }
  };

  const rangeUpTo = (last) => {
    const from = Math.max(1, last - random.below(6));
    return { from, to: Math.min(last, from + random.below(3)) };
  };
  /** Checks that a reversal takes back all the chosen writes or none, no others, and that a redo restores them. */
  const onlyThese = async (isChosen, reverse) => {
    if (interrupted) return undefined;
    const standing = async () =>
      (await workspace.checkpoints({ limit: 10_000 })).checkpoints.filter(
        (each) => each.action === "write" && !each.undone,
      );
    const before = await standing();
    const tree = box.tree();
    const outcome = await attempt(reverse);
    const ids = (checkpoints) => checkpoints.map(({ id }) => id);
    const kept = outcome === "done" ? before.filter((each) => !isChosen(each)) : before;
    expect(ids(await standing())).toEqual(ids(kept));
    if (outcome !== "done") return outcome;
    if (random.below(2) === 0) {
      await workspace.redo();
      expect(box.tree()).toEqual(tree);
    }
    return "middle";
  };

  /** Changes the case of a file's name, or of a folder above the file. */
  const respell = (name) => {
    const parts = name.split("/");
    const path = box.path(parts.slice(0, 1 + random.below(parts.length)).join("/"));
    if (!existsSync(path)) return;
    const folder = dirname(path);
    const lower = basename(path);
    const isLower = readdirSync(folder).includes(lower);
    // Linux takes a rename between two spellings of one file for no change.
    renameSync(join(folder, isLower ? lower : lower.toUpperCase()), join(folder, "between"));
    renameSync(join(folder, "between"), join(folder, isLower ? lower.toUpperCase() : lower));
  };

  const written = [];
  const seen = new Set();
  let interrupted = false;
  const actions = {
    hand(name, step) {
      written.push(`person ${step}\n`);
      box.write(name, withLine(name, written.at(-1)).join(""));
    },
    write: (name, step) => workspace.writeFile(name, agentText(name, step), author),
    shell: (name, step) =>
      workspace.capture(
        () =>
          NAMES.filter((each) => each === name || random.below(3) === 0).map((each) =>
            box.write(each, agentText(each, step)),
          ),
        author,
      ),
    remove: (name) =>
      workspace.capture(
        () => linesOf(name).some((line) => line.startsWith("person")) || box.sh(`rm -f ${name}`),
      ),
    agentRespells: (name) => workspace.capture(() => respell(name), author),
    personRespells: respell,
    undo: () => attempt(() => workspace.undo()),
    redo: () => attempt(() => workspace.redo()),
    async revert() {
      const checkpoint = random.pick((await box.checkpoints()).filter(({ action }) => action === "write"));
      return (
        checkpoint &&
        attempt(() => workspace[random.pick(["revert", "restore"])](checkpoint.id, { allSessions: true }))
      );
    },
    prompt,
    turns() {
      const range = rangeUpTo(turns);
      const isIn = ({ turnNumber }) => turnNumber >= range.from && turnNumber <= range.to;
      return onlyThese(isIn, () => workspace.undo({ turns: range, ...author }));
    },
    async range() {
      const all = await box.checkpoints();
      const { from, to } = rangeUpTo(all[0]?.id ?? 0);
      const isIn = ({ id }) => id >= from && id <= to;
      if (from >= to || all.some((each) => isIn(each) && each.action !== "write")) return undefined;
      return onlyThese(isIn, () => workspace.revert({ from, to }));
    },
    async force() {
      if (interrupted) return undefined;
      const before = box.tree();
      if ((await workspace.undo({ force: true })).outcome === "done") await workspace.redo();
      expect(box.tree()).toEqual(before);
      // Forced once, that redo has nothing more to give; a write keeps the next one from finding it.
      return actions.write("a", "after force").then(() => "forced");
    },
    kill(name, step) {
      const args = random.pick([["--undo"], ["--undo"], ["--redo"], ["--write-file", name]]);
      const { signal } = box.exec(process.execPath, [...KILL, ...args], {
        input: agentText(name, step),
        env: { KILL_AT: String(1 + random.below(14)) },
      });
      interrupted = true;
      return signal ?? "survived";
    },
  };
  const choices = [
    "hand",
    "hand",
    "hand",
    "write",
    "write",
    "shell",
    "shell",
    "remove",
    "undo",
    "undo",
    "undo",
    "redo",
    "revert",
    "prompt",
    "prompt",
    "turns",
    "range",
    "force",
    "kill",
    "kill",
    ...moreChoices,
  ];
  const outcomes = ["done", "middle", "refused", "SIGKILL"];
  // It goes on until it has met each outcome, since where a kill lands moves with the code.
  for (let step = 0; step < (outcomes.every((outcome) => seen.has(outcome)) ? 120 : 600); step++) {
    const action = random.pick(choices);
    seen.add(await actions[action](random.pick(NAMES), step));
    expect(
      everything()
        .filter((line) => line.startsWith("person"))
        .sort(),
      `step ${step}, ${action}`,
    ).toEqual(written.toSorted());
  }
  expect([...seen]).toEqual(expect.arrayContaining(outcomes));
}

test("an undo killed at any write is rolled back or finished, and can be run again", async () => {
  const setUp = async () => {
    const box = await project({ a: "a", "dir/b": "b", swap: "file", one: "linked" });
    box.sh("ln one two");
    const before = box.tree();
    await box.shell(
      "echo 2 > a; rm -r dir swap; mkdir -p swap/in new; echo x > swap/in/x; ln -s a new/link; echo longer text > one",
    );
    return { box, before, after: box.tree() };
  };
  const halfway = [];
  for (let at = 1; ; at++) {
    const { box, before, after } = await setUp();
    const { signal } = box.exec(process.execPath, [...KILL, "--undo"], { env: { KILL_AT: String(at) } });
    if (!signal) break;
    const left = JSON.stringify(box.tree());
    if (left !== JSON.stringify(before) && left !== JSON.stringify(after)) halfway.push(at);
    await box.workspace.undo();
    expect(box.tree(), `killed at write ${at}`).toEqual(before);
    await box.workspace.redo();
    expect(box.tree(), `killed at write ${at}`).toEqual(after);
  }
  expect(halfway.length).toBeGreaterThan(8);
});
