import { join } from "node:path";
import { expect, test } from "vitest";
import { GROUPINGS } from "../../src/model/usage.ts";
import { agentSession } from "../integrations/hooks/scene.js";
import { gitProject } from "../support/git.js";
import { jsonl, sandbox } from "../support/sandbox.js";
import { claudeCode, codex, uuid } from "../support/transcripts.js";

const requests = ({ rows }) => Object.fromEntries(rows.map(({ key, requests }) => [key, requests]));

test("each request counts under the branch in its entry, and the totals are those of every grouping", async () => {
  const box = sandbox();
  const claude = claudeCode();
  for (const gitBranch of ["main", "feat", "HEAD", "feat", "main"]) {
    claude.prompt("go on", { gitBranch });
    claude.say("done").gitBranch = gitBranch;
  }
  box.write(join(box.userHome, `.claude/projects/app/${uuid(1)}.jsonl`), jsonl(claude.lines));
  for (const [n, meta] of [
    [2, { git: { branch: "fix" } }],
    [3, {}],
  ]) {
    const other = codex({ id: uuid(n), meta, start: `2026-03-0${n}T10:00:00Z` });
    other.prompt("find it");
    other.spend(100 * n, 0, 10);
    box.write(join(box.userHome, `.codex/sessions/2026/03/02/rollout-${uuid(n)}.jsonl`), jsonl(other.lines));
  }
  const store = await box.open();
  await store.sync();
  expect(requests(await store.usage({ by: "branch" }))).toEqual({ main: 2, feat: 3, fix: 1, unknown: 1 });
  expect(requests(await store.usage({ by: "branch", session: uuid(1) }))).toEqual({ main: 2, feat: 3 });
  const since = new Date("2026-03-01T10:00:05Z");
  expect(requests(await store.usage({ by: "branch", since, source: "claude-code" }))).toEqual({
    main: 1,
    feat: 2,
  });
  for (const filter of [{}, { since }, { model: "claude" }, { branch: "feat" }]) {
    const { total } = await store.usage({ ...filter, by: "branch" });
    for (const by of GROUPINGS.filter((each) => each !== "branch")) {
      expect((await store.usage({ ...filter, by })).total).toEqual(total);
      expect((await store.usage({ ...filter, by: [by, "branch"] })).total).toEqual(total);
    }
  }
  box.json(["--usage", "--by", "branch", "--out", "rows.csv"]);
  expect(box.read("rows.csv").match(/^\w+,,\d+/gm)).toEqual(["feat,,3", "unknown,,1", "main,,2", "fix,,1"]);
});

test("checkpoints give the branch of each turn, also once their worktree has been replaced", async () => {
  const box = await gitProject();
  const cwd = join(box.root, "worktree");
  box.git("worktree", "add", "-b", "one", cwd);
  const transcript = codex({ cwd });
  const agent = agentSession(box, "codex", { session_id: uuid(2), cwd });
  const request = () => {
    transcript.spend(100, 0, 10);
    transcript.lines.at(-1).timestamp = new Date().toISOString();
  };
  const turn = (script) => {
    agent.prompt("go on");
    transcript.prompt("go on");
    request();
    agent.shell(script, { cwd });
    request();
  };
  turn("echo 1 > one.txt");
  box.git("-C", cwd, "switch", "-c", "two");
  turn("git switch -qc three; echo 3 > three.txt");
  box.write(
    join(box.userHome, `.codex/sessions/2026/03/02/rollout-${uuid(2)}.jsonl`),
    jsonl(transcript.lines),
  );
  await box.store.sync();
  box.git("worktree", "remove", "--force", cwd);
  box.git("worktree", "add", "-b", "next", cwd);
  agentSession(box, "codex", { session_id: uuid(3), cwd }).shell("echo 4 > next.txt", { cwd });
  expect(requests(await box.store.usage({ by: "branch", repo: true }))).toEqual({ one: 2, two: 1, three: 1 });
  expect((await box.store.list({ repo: true, branch: "one" })).total).toBe(1);
});
