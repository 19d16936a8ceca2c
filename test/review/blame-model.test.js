/** Two agents and a person work in worktrees and clones of one repository, and a model knows who wrote each line. */
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gitProject } from "../support/git.js";
import { seeded } from "../support/random.js";

const FILES = ["a.js", "b.js"];
const PERSON = "person";
const ROUNDS = 2;

/** Only some lines have the function's number. Everyone types the others, word for word. */
const functionText = (n) => `function step${n}(input) {
  const value${n} = compute(input, ${n});
  if (input.isEmpty) {
    return null;
  }
  logger.debug("the step has finished");
  return value${n};
}

`;

const FORMATTERS = [
  (text) => text.replace(/^ +/gm, (spaces) => "\t".repeat(spaces.length / 2)),
  (text) => text.replace(/^\t+/gm, (tabs) => "  ".repeat(tabs.length)),
  (text) => text.replace(/, ?/g, ",").replace(/\) ?\{/g, "){"),
  (text) => text.replace(/ = compute/g, " =\n    compute"),
  (text) => text.replace(/ =\n\s+compute/g, " = compute"),
];

async function simulate(seed) {
  const random = seeded(seed);
  const authors = [];
  const numberFor = (who) => authors.push(who) - 1;
  const start = () => Array.from({ length: 12 }, () => functionText(numberFor(PERSON))).join("");
  const box = await gitProject(Object.fromEntries(FILES.map((name) => [name, start()])));
  const checkouts = [box.cwd];
  const sessions = [await box.store.session("one"), await box.store.session("two")];
  let names = 0;
  const shell = (folder, script) => box.exec("sh", ["-c", script], { cwd: folder });
  const asAgent = (folder, who, work, options) =>
    box.store.workspace(folder).capture(work, { session: who, ...options });

  /** Anyone may run git. After a conflict, they give the operation up. */
  async function git(folder, script) {
    const command = `{ ${script}; } || { git rebase --abort; git cherry-pick --abort; git reset --hard; }`;
    if (random.below(2)) shell(folder, command);
    else await asAgent(folder, random.pick(sessions).id, () => shell(folder, command), { command: script });
  }
  const commit = (folder) => git(folder, "git commit -qam work");

  async function change(folder, who, name, rewrite) {
    const path = join(folder, name);
    const write = () => writeFileSync(path, rewrite(readFileSync(path, "utf8")));
    if (who === PERSON) write();
    else await asAgent(folder, who, write, random.below(2) ? { files: [path], tool: "Edit" } : {});
  }
  const anyone = () => random.pick([PERSON, ...sessions.map(({ id }) => id)]);

  async function edit(folder) {
    for (let edits = 1 + random.below(3); edits > 0; edits--) {
      const who = anyone();
      await change(folder, who, random.pick(FILES), (text) => {
        const functions = text.split(/(?=^function )/m);
        const at = random.below(functions.length);
        const kind = random.pick(["add", "add", "add", "insert", "insert", "replace", "delete"]);
        if (kind === "insert")
          functions[at] = functions[at].replace("\n", `\n  check(input, ${numberFor(who)});\n`);
        else
          functions.splice(at, kind === "add" ? 0 : 1, kind === "delete" ? "" : functionText(numberFor(who)));
        return functions.join("");
      });
    }
  }

  /** Commits work on a new branch and other work on main, and leaves main checked out. */
  async function diverge() {
    const branch = `topic${++names}`;
    await git(box.cwd, `git switch -c ${branch}`);
    await edit(box.cwd);
    await commit(box.cwd);
    await git(box.cwd, "git switch main");
    await edit(box.cwd);
    await commit(box.cwd);
    return branch;
  }

  async function workElsewhere(make) {
    const branch = `topic${++names}`;
    const folder = join(box.root, branch);
    expect(shell(box.cwd, make(folder, branch)).status).toBe(0);
    await edit(folder);
    await commit(folder);
    await edit(box.cwd);
    await commit(box.cwd);
    await edit(folder);
    await commit(folder);
    return { folder, branch };
  }
  const worktree = (folder, branch) => `git worktree add ${folder} -b ${branch}`;
  const clone = (folder, branch) => `git clone . ${folder} && git -C ${folder} switch -c ${branch}`;

  const operations = {
    async amend() {
      await edit(box.cwd);
      await commit(box.cwd);
      await edit(box.cwd);
      await git(box.cwd, "git commit -a --amend -m amended");
    },
    async stash() {
      await edit(box.cwd);
      await git(box.cwd, "git stash");
      await edit(box.cwd);
      await commit(box.cwd);
      await git(box.cwd, "git stash pop");
    },
    async discard() {
      await edit(box.cwd);
      await git(box.cwd, "git checkout -- .");
      await edit(box.cwd);
    },
    abandon: diverge,
    merge: async () => git(box.cwd, `git merge ${await diverge()}`),
    cherryPick: async () => git(box.cwd, `git cherry-pick ${await diverge()}`),
    async rebase() {
      const branch = await diverge();
      await git(box.cwd, `git switch ${branch} && git rebase main`);
      await git(box.cwd, `git switch main && git merge --ff-only ${branch}`);
    },
    async mergeWorktree() {
      const { folder, branch } = await workElsewhere(worktree);
      await git(box.cwd, `git merge ${branch}`);
      if (random.below(2)) shell(box.cwd, `git worktree remove --force ${folder}`);
      else checkouts.push(folder);
    },
    async squashOnServer() {
      const { folder, branch } = await workElsewhere(clone);
      box.person("git push -f origin main");
      const squash = `git fetch && git reset --hard origin/main && git pull --no-rebase --squash ${folder} ${branch}`;
      shell(join(box.root, "colleague"), `${squash} && git commit -m squashed && git push`);
      rmSync(folder, { recursive: true });
      await git(box.cwd, "git pull --ff-only origin main");
    },
    async format() {
      for (const name of FILES) await change(box.cwd, anyone(), name, random.pick(FORMATTERS));
    },
  };

  const tally = { distinctive: 0, kept: 0, stolen: [] };
  async function check(folder, story) {
    for (const name of FILES) {
      let owner;
      for (const { line, text, sessionId } of (await box.store.workspace(folder).blame(name)).lines) {
        const number = /\d+/.exec(text)?.[0];
        if (text.startsWith("function")) owner = authors[number];
        const author = number === undefined ? owner : authors[number];
        // Nothing can tell whose a blank line between two people's functions is.
        if (author === PERSON && sessionId !== null && text !== "")
          tally.stolen.push(`${story}: ${name}:${line} ${text}`);
        if (author === PERSON || number === undefined) continue;
        tally.distinctive++;
        if (sessionId === author) tally.kept++;
      }
    }
  }
  const all = Array.from({ length: ROUNDS }, () => Object.keys(operations)).flat();
  while (all.length > 0) {
    const [name] = all.splice(random.below(all.length), 1);
    await operations[name]();
    await check(box.cwd, name);
    await commit(box.cwd);
  }
  const fresh = join(box.root, "fresh");
  box.person(`git clone . ${fresh}`);
  for (const folder of [...checkouts, fresh]) await check(folder, folder);
  return tally;
}

test.each([1, 2, 3])(
  "lines keep their authors through every git operation, seed %i",
  { timeout: 120_000 },
  async (seed) => {
    const { distinctive, kept, stolen } = await simulate(seed);
    expect(stolen).toEqual([]);
    expect(distinctive).toBeGreaterThan(500);
    expect(kept / distinctive).toBeGreaterThanOrEqual(0.98);
  },
);
