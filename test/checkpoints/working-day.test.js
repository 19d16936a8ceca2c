// A random working day: an agent, a person, a colleague, real git and a running database, with undos between.
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { gitProject } from "../support/git.js";
import { seeded } from "../support/random.js";
import { rowsIn, sqliteWriter } from "../support/writers.js";

const NAMES = ["a.txt", "b.txt", "src/c.txt"];
const IGNORE_FAILURE = (command) => `${command} || git merge --abort || git rebase --abort || true`;
const GIT = [
  "git commit -am work",
  "git commit -am work",
  "git switch main",
  "git switch topic",
  "git pull --no-rebase --no-edit origin main",
  "git pull --rebase origin main",
  "git merge --no-edit topic",
  "git rebase main",
  "git stash",
  "git stash pop",
  "git reset HEAD~1",
].map(IGNORE_FAILURE);

test.each([1, 2, 3])("no undo loses a row, or a line that a person wrote (seed %i)", async (seed) => {
  const random = seeded(seed);
  const base = (name) => Array.from({ length: 60 }, (_, index) => `${name} ${index}\n`).join("");
  const box = await gitProject({
    ...Object.fromEntries(NAMES.map((name) => [name, base(name)])),
    ".gitignore": "dev.db*\n",
  });
  box.person("git branch topic");
  const database = await sqliteWriter(box, "dev.db");
  const { workspace } = box;
  const insert = (name, line) => {
    const lines = existsSync(box.path(name)) ? box.read(name).split(/(?<=\n)/) : [];
    box.write(name, lines.toSpliced(random.below(lines.length + 1), 0, line).join(""));
  };
  /** In the tree, in a commit that a branch reaches, or in a stash. */
  function personsLines() {
    const stashes = box.git("stash", "list", "--format=%H").split("\n").filter(Boolean);
    const commits = [...box.git("rev-list", "--branches", "HEAD").split("\n"), ...stashes];
    const grep = (...where) => box.exec("git", ["grep", "-h", "^person", ...where]).stdout.split("\n");
    return new Set([...grep("--untracked"), ...grep(...commits)].filter(Boolean));
  }

  const [rows, seen] = [[], new Set()];
  const saveRow = () => database.send(rows[rows.push(`row ${rows.length}`) - 1]);
  const agent = (work) => workspace.capture(() => Promise.all([work(), random.below(2) && saveRow()]));
  async function undo(name, step) {
    const how = random.pick([{}, {}, { skipConflicts: true }, { paths: [name] }]);
    const write = random.pick(
      (await box.checkpoints()).filter(({ action }) => action === "write").slice(0, 6),
    );
    const [lines, head] = [personsLines(), box.git("rev-parse", "HEAD")];
    const method = write ? random.pick(["undo", "undo", "revert", "restore"]) : "undo";
    const reversal = await (method === "undo" ? workspace.undo(how) : workspace[method](write.id, how)).catch(
      (error) => error.details ?? Promise.reject(error),
    );
    seen.add(reversal.git.some(({ blocks }) => blocks) ? "blocked by git" : reversal.outcome);
    if (reversal.outcome === "done" && how.paths) seen.add("partial");
    if (reversal.skipped.some(({ cause }) => cause === "in-use")) seen.add("left a live file");
    const now = personsLines();
    expect(
      [...lines].filter((line) => !now.has(line)),
      `step ${step}, ${method}`,
    ).toEqual([]);
    expect(box.git("rev-parse", "HEAD")).toBe(head);
  }
  const hand = (name, step) => insert(name, `person ${step}\n`);
  const edit = (name, step) =>
    agent(() => NAMES.map((each) => (each === name || !random.below(3)) && insert(each, `agent ${step}\n`)));
  const agentsGit = () => agent(() => box.person(random.pick(GIT)));
  const actions = [
    ...[hand, hand, edit, edit, agentsGit, agentsGit, agentsGit, undo, undo, undo, saveRow],
    () => box.person(random.pick(GIT)),
    (name, step) =>
      box.colleague(`sed -i.old '${1 + random.below(50)}s/$/ colleague ${step}/' ${name}; rm ${name}.old`),
    async function rescue(_, step) {
      const before = NAMES.map((name) => box.read(name));
      await workspace.capture(() => box.person("git reset --hard"));
      if (NAMES.every((name, index) => box.read(name) === before[index])) return;
      await workspace.undo();
      expect(
        NAMES.map((name) => box.read(name)),
        `step ${step}, rescue`,
      ).toEqual(before);
    },
  ];
  const wanted = ["done", "partial", "blocked by git", "left a live file"];
  for (let step = 0; step < (wanted.every((outcome) => seen.has(outcome)) ? 150 : 600); step++)
    await random.pick(actions)(random.pick(NAMES), step);
  expect([...seen]).toEqual(expect.arrayContaining(wanted));
  await database.kill();
  expect(rowsIn(box, "dev.db")).toEqual(rows);
});
