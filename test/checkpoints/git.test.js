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
