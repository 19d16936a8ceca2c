import { appendFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gitProject } from "../support/git.js";
import { jsonl, sandbox, until } from "../support/sandbox.js";
import { claudeCode, codex, uuid } from "../support/transcripts.js";

const sources = ({ sessions }) => sessions.map(({ source }) => source).sort();
const names = ({ sessions }) => sessions.map(({ name }) => name).sort();

/** A Claude Code session from 1 to 20 March that changes its branch and its model, and a Codex one on 10 March. */
async function twoAgents() {
  const box = sandbox();
  const claude = claudeCode();
  claude.prompt("the walrus is slow", { gitBranch: "main" });
  claude.tool("Bash", { command: "ls" }, "walrus.ts narwhal.ts");
  claude.prompt("a narwhal reminder", { isMeta: true, gitBranch: "HEAD" });
  const timestamp = "2026-03-20T10:00:00.000Z";
  claude.prompt("now the otter", { gitBranch: "fix/otter", timestamp });
  const last = Object.assign(claude.say("the otter and the walrus are done"), { timestamp });
  last.message.model = "claude-Opus-9";
  const other = codex({ start: "2026-03-10T10:00:00Z", meta: { git: { branch: "fix/otter" } } });
  other.prompt("find the narwhal");
  other.say("it is beside the walrus");
  const path = box.write(join(box.userHome, `.claude/projects/app/${uuid(1)}.jsonl`), jsonl(claude.lines));
  box.write(join(box.userHome, `.codex/sessions/2026/03/10/rollout-${uuid(2)}.jsonl`), jsonl(other.lines));
  const store = await box.open();
  await store.sync();
  return { box, store, claude, path };
}

test("a session matches any model or branch that it used, and any time that it spans", async () => {
  const { box, store } = await twoAgents();
  for (const [filter, expected] of [
    [{ branch: "main" }, ["claude-code"]],
    [{ branch: "fix/otter" }, ["claude-code", "codex"]],
    [{ branch: "fix" }, []],
    [{ branch: "HEAD" }, []],
    [{ model: "claude-test" }, ["claude-code"]],
    [{ model: "opus" }, ["claude-code"]],
    [{ model: "GPT", branch: "fix/otter" }, ["codex"]],
    [{ model: "%" }, []],
    [{ since: new Date("2026-03-11") }, ["claude-code"]],
    [{ until: new Date("2026-03-09") }, ["claude-code"]],
    [{ until: new Date(8.64e15) }, ["claude-code", "codex"]],
    [{ since: new Date("2026-03-21") }, []],
  ]) {
    const listing = await store.list({ allProjects: true, ...filter });
    expect([sources(listing), listing.total], JSON.stringify(filter)).toEqual([expected, expected.length]);
  }
  expect(await store.inspect(uuid(1))).toMatchObject({
    models: ["claude-test", "claude-Opus-9"],
    branches: ["main", "fix/otter"],
  });
  const day = ["--since", "2026-03-10", "--until", "2026-03-10", "--source", "codex"];
  expect(sources(box.json(["--list-sessions", "--all-projects", ...day]))).toEqual(["codex"]);
  expect((await store.doctor()).findings).toEqual([]);
});

test.each([false, true])("a search keeps to a role, a time and a session (literal: %s)", async (literal) => {
  const { store } = await twoAgents();
  const found = async (word, filter) => {
    const { hits, sessions } = await store.search(word, { literal, ...filter });
    const sourceOf = (id) => sessions.find((session) => session.id === id).source;
    return hits.map(({ sessionId, role }) => `${sourceOf(sessionId)} ${role}`).sort();
  };
  expect(await found("walrus", { role: "user" })).toEqual(["claude-code user"]);
  expect(await found("narwhal", { role: "user" })).toEqual(["codex user"]);
  expect(await found("narwhal", { role: "tool" })).toEqual(["claude-code tool"]);
  expect(await found("slow", { role: "assistant" })).toEqual([]);
  expect(await found("narwhal", { since: new Date("2026-03-05") })).toEqual(["codex user"]);
  expect(await found("otter", { until: new Date("2026-03-15") })).toEqual([]);
  await store.archive(uuid(2));
  expect(await found("walrus", { session: uuid(2) })).toEqual(["codex assistant"]);
});

test("checkpoints place a session on a branch, and --repo takes in every worktree", async () => {
  const box = await gitProject();
  box.person("git worktree add ../second -b side; mkdir -p ../unrelated ../second/deep; git init vendor");
  const { store } = box;
  for (const [name, folder] of Object.entries({
    second: "../second/deep",
    away: "../unrelated",
    nested: "vendor",
  }))
    await (await store.session(name, { workdir: box.path(folder) })).close();
  const session = await store.session("first");
  await box.shell("echo 1 > a.txt", session.workspace);
  expect(names(await store.list({ branch: "main" }))).toEqual(["first"]);
  expect(names(await store.list({ branch: "later" }))).toEqual([]);
  await box.shell("git switch -qc later; echo 2 > a.txt", session.workspace);
  for (const branch of ["main", "later"]) expect(names(await store.list({ branch }))).toEqual(["first"]);

  expect(names(await store.list())).toEqual(["first"]);
  expect(names(await store.list({ repo: true }))).toEqual(["first", "second"]);
  expect(names(box.json(["--list-sessions", "--repo"], { cwd: box.path("../second") }))).toEqual([
    "first",
    "second",
  ]);
  expect(names(await store.list({ repo: true, project: "../unrelated" }))).toEqual(["away"]);
  expect(names(await store.search("second OR away", { repo: true }))).toEqual(["second"]);
  rmSync(box.path("../second"), { recursive: true });
  expect(names(await store.list({ repo: true }))).toEqual(["first", "second"]);
});

test("filters that make no sense are refused", async () => {
  const store = await sandbox().open();
  for (const filter of [
    { since: "2026-01-01" },
    { until: new Date("never") },
    { since: new Date(2000), until: new Date(1000) },
    { model: "" },
    { branch: 7 },
    { repo: true, allProjects: true },
    { role: "system" },
  ])
    await expect(store.search("x", filter)).rejects.toMatchObject({ code: "bad_usage" });
});

test("a search that finds nothing says when there are files to sync", async () => {
  const { box, store, claude, path } = await twoAgents();
  // A file that was written a moment before it was read is read once more.
  await until(async () => (await store.sync()) && (await store.unsynced()).length === 0);
  expect(box.run(["--search-sessions", "penguin"]).stderr).not.toContain("--sync");
  appendFileSync(path, jsonl([claude.prompt("a penguin")]));
  expect(await store.unsynced()).toMatchObject([{ name: "Claude Code", files: 1 }]);
  expect(box.run(["--search-sessions", "penguin"]).stderr).toMatch(/Claude Code \(1 file\).*--sync/);
});

test("a session that was packed or renamed needs no sync, and one that was lost does", async () => {
  const { box, store } = await twoAgents();
  await until(async () => (await store.sync()) && (await store.unsynced()).length === 0);
  const [{ id }] = (await store.list({ allProjects: true, source: "codex" })).sessions;
  await store.pack();
  await store.rename(id, "narwhal");
  expect(await store.unsynced()).toEqual([]);
  rmSync(join(box.home, "sessions", `${id}.msgpack`));
  expect(await store.unsynced()).toMatchObject([{ name: "Codex", files: 1 }]);
});

test("a --source that names no agent is pointed out", () => {
  const box = sandbox();
  const warning = (source) => box.run(["--usage", "--source", source]).stderr;
  expect(warning("claude")).toContain("Did you mean claude-code?");
  expect(warning("emacs")).toContain("These are: claude-code, codex");
  expect(warning("codex")).toBe("");
});
