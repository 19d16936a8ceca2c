import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { gitProject } from "../support/git.js";
import { has } from "../support/programs.js";
import { numbered } from "../support/project.js";

const FEATURE =
  "git switch -c feature; echo feature > f.txt; git add -A; git commit -m feature; git switch main";
const DIVERGED = `${FEATURE}; echo more >> b.txt; git commit -am more`;

describe("git rewrote files", () => {
  test.each([
    ["pull", "", "git pull"],
    ["pull", "echo mine > m.txt; git add -A; git commit -m mine", "git pull --rebase"],
    ["switch", FEATURE, "git checkout feature"],
    ["switch", FEATURE, "git switch --detach feature"],
    ["merge", DIVERGED, "git merge feature --no-edit"],
    ["merge", DIVERGED, "git merge feature --no-commit"],
    ["rebase", DIVERGED, "git rebase feature"],
    ["cherry-pick", DIVERGED, "git cherry-pick feature"],
    ["revert", DIVERGED, "git revert --no-edit HEAD"],
    ["stash pop", "echo mine >> a.txt; git stash", "git stash pop"],
  ])("undo refuses a %s, and the command that it names goes back (%#)", async (name, setUp, command) => {
    const box = await gitProject();
    box.colleague("echo theirs > theirs.txt");
    box.person(setUp || "true");
    const [before, head] = [box.tree(), box.git("rev-parse", "HEAD")];
    await box.agent(command);
    const after = box.tree();

    const { status, stderr } = box.run(["--undo"]);
    expect(status).toBe(3);
    expect(stderr).toContain(`a git ${name} (`);
    expect(stderr).toMatch(/--skip-conflicts[\s\S]*--path[\s\S]*--force/);
    expect(box.tree()).toEqual(after);
    box.person(/: (git .+)$/m.exec(stderr)[1]);
    expect([box.tree(), box.git("rev-parse", "HEAD")]).toEqual([before, head]);
  });

  test("--skip-conflicts takes back the agent's own edits and keeps the pull; --force takes that too", async () => {
    const box = await gitProject();
    box.colleague("echo theirs > theirs.txt");
    await box.agent("echo agent >> b.txt");
    await box.agent("git pull");
    expect(box.run(["--checkpoint", "restore", "1"]).status).toBe(3);
    box.ok(["--checkpoint", "restore", "1", "--skip-conflicts"]);
    expect(box.git("status", "--porcelain")).toBe("");
    expect(box.read("theirs.txt")).toBe("theirs\n");
    box.ok(["--undo", "--force"]);
    expect(box.git("status", "--porcelain")).toBe("D theirs.txt");
  });

  test("a stash that is pushed and popped within what is taken back blocks nothing", async () => {
    const box = await gitProject();
    box.write("b.txt", "mine\n");
    const before = box.tree();
    for (const command of ["git stash", "echo agent >> a.txt", "git stash pop"]) await box.agent(command);
    box.ok(["--checkpoint", "restore", "1"]);
    expect(box.tree()).toEqual(before);
  });

  test("in a linked worktree, and with no git on the PATH", async () => {
    const box = await gitProject();
    box.person(`${FEATURE}; git worktree add ../tree -b other`);
    const cwd = box.path("../tree");
    await box.store.workspace(cwd).capture(() => box.person("cd ../tree; git merge feature"));
    const { status, stdout } = box.run(["--undo", "--json"], { cwd, env: { PATH: "" } });
    expect(status).toBe(3);
    expect(JSON.parse(stdout).git).toMatchObject([
      {
        blocks: true,
        operation: { kind: "merge" },
        after: { branch: "other", head: box.git("rev-parse", "feature") },
      },
    ]);
  });

  test("in a nested repository", async () => {
    const box = await gitProject();
    box.person("git clone ../origin.git vendor");
    box.colleague("echo theirs > theirs.txt");
    await box.agent("git -C vendor pull");
    expect(box.run(["--undo"])).toMatchObject({
      status: 3,
      stderr: expect.stringContaining(`git -C ${box.path("vendor")} reset`),
    });
  });

  test("with packed refs and no reflog", async () => {
    const box = await gitProject();
    box.colleague("echo theirs > theirs.txt");
    box.person("git config core.logAllRefUpdates false; rm -r .git/logs");
    await box.agent("git pull; git pack-refs --all");
    expect(box.run(["--undo"]).status).toBe(3);
  });

  test.runIf(has("git 2.45"))("in a repository that keeps its refs in a reftable", async () => {
    const box = await gitProject({}, "--ref-format=reftable");
    box.colleague("echo theirs > theirs.txt");
    await box.agent("echo agent >> b.txt; git commit -am agent");
    await box.agent("git pull --rebase");
    box.person("echo mine >> a.txt; git stash");
    await box.agent("git stash pop");
    const kinds = (await box.checkpoints()).map(({ git }) => git[0].operations.map(({ kind }) => kind));
    expect(kinds).toEqual([["stash-pop"], ["pull"], ["commit"]]);
    expect((await box.checkpoints())[0].git[0].after).toEqual({
      branch: "main",
      head: box.git("rev-parse", "HEAD"),
    });
  });
});

describe("git discarded or recorded work", () => {
  test.each([
    ["git reset --hard", ""],
    ["git reset --hard HEAD~1", "git stays where it is"],
    ["git clean -fdx", ""],
    ["git checkout -- .", ""],
    ["git stash push --include-untracked", "The stash still holds"],
    ["git switch -c new; echo agent > a.txt; git commit -am agent", "The commit stays"],
  ])("%s is taken back with no flag, and git is left as it is", async (command, said) => {
    const box = await gitProject({ ".gitignore": ".env\n", ".env": "KEY=1\n" });
    box.person("echo second >> b.txt; git commit -am second; echo mine >> a.txt; echo new > new.txt");
    const before = box.tree();
    await box.agent(command);
    const refs = () => [
      box.git("for-each-ref"),
      box.git("symbolic-ref", "HEAD"),
      box.git("ls-files", "--stage"),
    ];
    const state = refs();
    expect(box.run(["--undo"])).toMatchObject({ status: 0, stderr: expect.stringContaining(said) });
    expect([box.tree(), refs()]).toEqual([before, state]);
  });
});

test("an undo that would change nothing on this branch says so, and works on the right one", async () => {
  const box = await gitProject();
  box.person("git switch -c feature");
  await box.agent("echo agent >> a.txt; echo new > new.txt");
  box.person("git add -A; git commit -m feature; git switch main");
  expect(box.run(["--undo"]).stderr).toContain("would change no file here");
  expect(await box.checkpoints()).toMatchObject([{ undone: false }]);
  box.person("git switch feature");
  box.ok(["--undo"]);
  expect([box.read("a.txt"), existsSync(box.path("new.txt"))]).toEqual([numbered(20), false]);
});

test("--checkpoint show has the masked command, and where git was before and after", async () => {
  const box = await gitProject();
  const from = box.git("rev-parse", "--short=7", "HEAD");
  await box.agent("git switch -c topic; echo x >> b.txt; git commit -am x; true --password hunter2hunter2");
  const shown = box.ok(["--checkpoint", "show", "1"]);
  expect(shown).toContain(
    `main at ${from} to topic at ${box.git("rev-parse", "--short=7", "HEAD")} (new branch, commit)`,
  );
  expect(shown).toMatch(/modified +b\.txt +\+1 -0/);
  expect(shown).toContain("git switch -c topic");
  expect(shown + box.ok(["--checkpoint", "list", "--json"])).not.toContain("hunter2");
});

describe("advice fits the state that git is in now", () => {
  const CLASH = `git switch -c other; echo other > b.txt; git commit -am other; echo o > o.txt; git add -A
    git commit -m second; git switch main; echo main > b.txt; git commit -am main; echo last > b.txt; git commit -am last`;
  const RESOLVE = "echo resolved > b.txt; git add -A; export GIT_EDITOR=true";
  const STOPS = [
    [
      "git rebase other",
      `git rebase --continue || { echo again > b.txt; git add -A; git rebase --continue; }`,
    ],
    [
      "git rebase --apply other",
      `git rebase --continue || { echo again > b.txt; git add -A; git rebase --continue; }`,
    ],
    ["git merge other", "git commit"],
    ["git merge --squash other", "git commit"],
    ["git cherry-pick other~1", "git cherry-pick --continue"],
    ["git cherry-pick other~1 other", "git cherry-pick --continue"],
    ["git revert HEAD~1", "git revert --continue"],
    ["git format-patch -1 --stdout other~1 | git am -3", "git am --continue"],
  ];
  const advice = (box, ...flags) =>
    JSON.parse(box.run(["--undo", "--json", ...flags]).stdout).git.at(-1).back;
  const state = (box) => [box.tree(), box.git("rev-parse", "HEAD"), box.git("status")];
  async function stopped(command) {
    const box = await gitProject();
    box.person(CLASH);
    const before = state(box);
    await box.agent(`${command} || true`);
    return { box, before };
  }

  test.each(STOPS)(
    "%s: while stopped, once completed, and after a later commit",
    async (command, complete) => {
      const { box, before } = await stopped(command);
      box.person(advice(box));
      expect(state(box)).toEqual(before);

      await box.agent(`${command} || true`);
      box.person(`${RESOLVE}; ${complete}`);
      const back = advice(box);
      box.person("echo later > later.txt; git add -A; git commit -m later");
      expect(advice(box)).toBeNull();
      box.person(`git reset --hard HEAD~1; ${back}`);
      expect(state(box)).toEqual(before);
    },
  );

  test.each([
    ["git merge other", "git merge --abort; echo mine > b.txt; git commit -am mine"],
    ["git merge other", "git merge --abort; echo mine > b.txt; git commit -am mine; git merge other || true"],
    ["git cherry-pick other~1 other", `${RESOLVE}; git commit`],
    ["git merge -X ours other", "git switch -c elsewhere"],
    ["git switch other", "git branch -D main"],
    ["git switch other", "git worktree add ../tree main"],
    ["git switch --detach other", "echo x > x; git add -A; git commit -m x"],
    ["echo x >> a.txt; git commit -am agent", "git commit --allow-empty -m mine"],
    ["git reset --hard HEAD~1", "git commit --allow-empty -m mine"],
  ])("after %s, then %s, no command is named", async (command, since) => {
    const { box } = await stopped(command);
    box.person(since);
    expect(advice(box)).toBeNull();
  });

  test("a popped stash is not to be stashed again once it is committed", async () => {
    const box = await gitProject();
    box.person("echo mine >> a.txt; git stash");
    await box.agent("git stash pop");
    box.person("git commit -am mine");
    expect(box.run(["--undo"]).stderr).toMatch(/its only copy\.\n/);
  });

  test.each([
    ["git merge -X ours other", "--force"],
    ["git reset --hard HEAD~1"],
    ["echo x >> a.txt; git commit -am agent"],
  ])("once undo has put back the files of %s, the command moves only HEAD", async (command, ...flags) => {
    const { box, before } = await stopped(command);
    box.person(advice(box, ...flags));
    expect(state(box)).toEqual(before);
  });

  test("one command goes back past several checkpoints", async () => {
    const { box, before } = await stopped("git merge -X ours other");
    await box.agent(
      "git revert --no-edit -m 1 HEAD; git cherry-pick other; echo x > x; git add x; git commit -m x",
    );
    const { git } = JSON.parse(box.run(["--checkpoint", "restore", "1", "--json"]).stdout);
    const commands = new Set(git.filter(({ blocks }) => blocks).map(({ back }) => back));
    expect(commands.size).toBe(1);
    box.person([...commands][0]);
    expect(state(box)).toEqual(before);
  });
});
