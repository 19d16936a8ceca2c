// A repository outlives its worktrees, and spans clones and machines.
import { expect, test } from "vitest";
import { normalAddress } from "../../src/workspaces/git.ts";
import { gitProject } from "../support/git.js";
import { project } from "../support/project.js";
import { jsonl, PLAIN_REMOTES, sandbox } from "../support/sandbox.js";
import { filesHolding } from "../support/store-bytes.js";
import { claudeCode, uuid } from "../support/transcripts.js";

/** A session that writes one file in `folder`. */
async function work(store, name, folder, content = `${name}\n`) {
  const session = await store.session(name, { workdir: folder });
  await session.append({ role: "user", content: name });
  await session.workspace.writeFile(`${name}.txt`, content);
  await session.close();
}

const namesIn = async (store, options) =>
  (await store.list(options)).sessions.map(({ name, sourceId }) => name ?? sourceId).sort();

test("repo takes in a removed worktree and another clone, but no other repository", async () => {
  const box = await gitProject();
  box.person(`git worktree add ../feature; git clone ../origin.git ../second
    git init nested; git -C nested commit --allow-empty -m other`);
  for (const name of ["feature", "second"]) await work(box.store, name, `../${name}`);
  await work(box.store, "nested", "nested");
  await work(box.store, "main", ".");
  box.person("git worktree remove --force ../feature; rm -rf ../second");

  expect(await namesIn(box.store, {})).toEqual(["main"]);
  expect(await namesIn(box.store, { repo: true })).toEqual(["feature", "main", "second"]);
  expect(await namesIn(box.store, { repo: true, project: "../feature" })).toEqual([
    "feature",
    "main",
    "second",
  ]);
  expect(await namesIn(box.store, { repo: true, project: "nested" })).toEqual(["nested"]);
});

test("two repositories that had a worktree at one path in turn each keep their own sessions", async () => {
  const box = await gitProject();
  box.person("git worktree add ../shared");
  await work(box.store, "ours", "../shared");
  box.person(`git worktree remove --force ../shared; sleep 0.05
    git init ../other; cd ../other; git commit --allow-empty -m other; git worktree add ../shared`);
  await work(box.store, "theirs", "../shared");
  for (const step of ["true", "git -C ../other worktree remove --force ../shared"]) {
    box.person(step);
    expect(await namesIn(box.store, { repo: true })).toEqual(["ours"]);
    expect(await namesIn(box.store, { repo: true, project: "../other" })).toEqual(["theirs"]);
  }
});

test("a sync records the repository of a session that was never hooked", async () => {
  const box = await gitProject();
  box.person("git worktree add ../feature");
  const transcript = claudeCode({ cwd: box.path("../feature") });
  transcript.prompt("mend it");
  box.write(`${box.userHome}/.claude/projects/feature/${uuid(1)}.jsonl`, jsonl(transcript.lines));
  await box.store.sync();
  box.person("git worktree remove ../feature");
  expect(await namesIn(box.store, { repo: true })).toEqual([uuid(1)]);
});

test("a new worktree at an old path has its own checkpoints, but a cleaned one keeps them", async () => {
  const box = await gitProject();
  box.person("git worktree add ../ticket");
  await work(box.store, "first", "../ticket");
  const count = async () => (await box.store.workspace("../ticket").checkpoints()).checkpoints.length;
  box.person("git -C ../ticket clean -fdx");
  expect(await count()).toBe(1);
  box.person("git worktree remove --force ../ticket; sleep 0.05; git worktree add -b next ../ticket");
  expect(await count()).toBe(0);
  await work(box.store, "second", "../ticket");
  expect(await count()).toBe(1);
  expect((await box.store.doctor()).findings).toEqual([]);
});

test("a backup keeps a replaced worktree's checkpoints, and a new laptop's clone finds the repository", async () => {
  const box = await gitProject();
  box.person("git worktree add ../ticket");
  await work(box.store, "first", "../ticket", "the only copy\n");
  await box.store.addExperience("Run the migrations first", { session: "first" });
  box.person("git worktree remove --force ../ticket; sleep 0.05; git worktree add -b next ../ticket");
  await work(box.store, "second", "../ticket");
  box.write("../unrelated/file", "");
  await work(box.store, "unrelated", "../unrelated");
  const remote = box.path("../remote");
  await box.store.gc();
  expect(box.json(["--push", remote], { env: PLAIN_REMOTES }).ledgers).toBe(3);
  box.person("git worktree remove --force ../ticket");

  const laptop = sandbox(PLAIN_REMOTES);
  expect(laptop.exec("git", ["clone", box.path("../origin.git"), "."]).status).toBe(0);
  const store = await laptop.open();
  expect((await store.pull({ remote, repo: true, dryRun: true })).created).toHaveLength(2);
  expect(await store.pull({ remote, repo: true })).toMatchObject({ ledgers: 2, experiences: 1 });
  expect(await namesIn(store, { repo: true })).toEqual(["first", "second"]);
  expect(await store.experiences()).toMatchObject([{ text: "Run the migrations first" }]);
  expect(filesHolding(laptop.home, "the only copy")).not.toEqual([]);
});

test("experiences reach every checkout, but not a tenant who cloned the same repository", async () => {
  const box = await gitProject();
  box.person("git worktree add ../feature; git clone ../origin.git ../tenant");
  await box.store.addExperience("Never touch the migrations");
  await work(box.store, "feature", "../feature");
  expect(await box.store.handoff("feature")).toContain("Never touch the migrations");

  const session = await box.store.scope("tenant").session("chat", { workdir: "../tenant" });
  await session.append({ role: "user", content: "hello" });
  await session.compact();
  expect(JSON.stringify((await session.project({ to: "anthropic" })).request)).not.toContain("migrations");
});

test("an address is the same over SSH and HTTPS, and its password is not stored", async () => {
  const forms = [
    "git@Example.com:team/app.git",
    "https://me:pw@example.com/team/app/",
    "ssh://git@example.com:22/team/app",
  ];
  expect(forms.map(normalAddress)).toEqual(Array(3).fill("example.com/team/app"));
  expect(["../origin.git", "/srv/app.git", "C:/app", "file:///srv/app", ""].map(normalAddress)).toEqual(
    Array(5).fill(undefined),
  );

  const box = await gitProject();
  box.person(`git clone --depth 1 "file://$PWD/../origin.git" ../shallow
    git remote set-url origin https://me:hunter2@example.com/team/app
    git -C ../shallow remote set-url origin git@example.com:team/app.git`);
  await work(box.store, "shallow", "../shallow");
  await work(box.store, "main", ".");
  expect(await namesIn(box.store, { repo: true })).toEqual(["main", "shallow"]);
  expect(filesHolding(box.home, "hunter2")).toEqual([]);
});

test("without git, a checkpoint is still made, and a removed worktree still counts", async () => {
  const box = await gitProject();
  box.person("git worktree add ../feature");
  const withoutGit = { cwd: box.path("../feature"), env: { PATH: "" } };
  box.ok(["--append", "feature"], { ...withoutGit, input: jsonl([{ role: "user", content: "hello" }]) });
  box.ok(["--write-file", "new.txt"], { ...withoutGit, input: "new\n" });
  box.person("git worktree remove --force ../feature");
  expect(box.json(["--list-sessions", "--repo"], { env: { PATH: "" } }).sessions).toMatchObject([
    { name: "feature" },
  ]);
});

test("a relink joins a place that has checkpoints, and neither side's are lost", async () => {
  const box = await project();
  box.write("../old/file", "");
  await work(box.store, "before", "../old", "written before the move\n");
  box.sh("cp ../old/before.txt .; rm -rf ../old");
  await work(box.store, "after", ".");

  expect(await box.store.relink("../old", ".")).toMatchObject({ sessions: 1, checkpoints: true });
  expect(await namesIn(box.store, {})).toEqual(["after", "before"]);
  expect(await box.checkpoints()).toMatchObject([{ files: [{ path: "after.txt" }] }]);
  await box.store.gc();
  expect(filesHolding(box.home, "written before the move")).not.toEqual([]);
  expect(box.json(["--push", box.path("../remote")], { env: PLAIN_REMOTES }).ledgers).toBe(2);
  expect((await box.store.doctor()).findings).toEqual([]);
});

test("a tenant cannot read the checkpoints of another tenant's removed clone", async () => {
  const box = await gitProject();
  box.person("git clone ../origin.git ../one; git clone ../origin.git ../two");
  await work(box.store.scope("one"), "private", "../one");
  const { id } = await box.store.scope("one").inspect("private");
  box.person("cp ../one/private.txt ../two; rm -rf ../one");
  const [{ checkout }] = (await box.store.workspace("../two").checkpoints({ session: id })).checkpoints;

  const { workspace } = await box.store.scope("two").session("chat", { workdir: "../two" });
  for (const options of [{ session: id }, { checkout }])
    await expect(workspace.fileAt(1, "private.txt", options)).rejects.toMatchObject({ code: "not_found" });
  expect((await workspace.blame("private.txt")).lines).toMatchObject([{ sessionId: null }]);
  expect((await box.store.workspace("../two").blame("private.txt")).lines).toMatchObject([{ sessionId: id }]);
});

test("a line keeps its author through the undo and redo of a removed worktree's session", async () => {
  const box = await gitProject();
  box.person("git worktree add ../feature");
  await work(box.store, "feature", "../feature", "export const retries = 3;\n");
  box.person(`cd ../feature; git add -A; git commit -m feature; cd ../project
    git merge feature; git worktree remove --force ../feature`);
  const { id } = await box.store.inspect("feature");
  await box.workspace.undo({ session: id });
  expect(box.tree()).not.toHaveProperty(["feature.txt"]);
  await box.workspace.redo({ session: id });
  expect((await box.workspace.blame("feature.txt")).lines).toMatchObject([{ sessionId: id }]);
});
