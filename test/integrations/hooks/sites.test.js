/** Which workspace a call is recorded in. */
import { chmodSync, existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sandbox } from "../../support/sandbox.js";
import { agentSession, checkpointsOf, logged, pathsOf, projectFiles } from "./scene.js";

function scene() {
  const box = sandbox();
  const repository = (path) => {
    mkdirSync(join(box.path(path), ".git"), { recursive: true });
    return box.path(path);
  };
  return {
    box,
    repository,
    agent: agentSession(box, "claude-code", {}, { env: { CLAUDE_PROJECT_DIR: box.cwd } }),
  };
}

test("a turn stays whole when the agent goes into a subfolder and a nested repository", () => {
  const { box, agent, repository } = scene();
  const nested = repository("vendor/lib");
  agent.prompt("Wander");
  agent.shell("touch a", { cwd: box.path("vendor") });
  agent.shell("touch b", { cwd: nested });
  agent.write("vendor/lib/c", "c", { cwd: nested });
  expect(pathsOf(box)).toEqual([["vendor/a"], ["vendor/lib/b"], ["vendor/lib/c"]]);
  box.ok(["--undo", "--turn"]);
  expect(projectFiles(box)).toEqual({});
  expect(existsSync(join(nested, ".turnlog"))).toBe(false);
});

test("a worktree in an ignored folder, which the project's scan leaves out, gets a ledger of its own", () => {
  const { box, agent, repository } = scene();
  box.write(".gitignore", ".claude/worktrees/\n");
  const cwd = repository(".claude/worktrees/fix");
  agent.prompt("Fix it apart");
  agent.shell("touch a", { cwd });
  agent.write(join(cwd, "b"), "b", { cwd });
  expect(pathsOf(box)).toEqual([]);
  expect(checkpointsOf(box, { cwd }).map(({ prompt }) => prompt)).toEqual(["Fix it apart", "Fix it apart"]);
  box.ok(["--undo", "--turn"], { cwd });
  expect(Object.keys(projectFiles(box))).toEqual([".gitignore"]);
});

test("a command in another project is watched there and in the session's own", () => {
  const { box, agent, repository } = scene();
  const cwd = repository("../other");
  agent.shell("touch there ../project/here", { cwd });
  expect([pathsOf(box), pathsOf(box, { cwd })]).toEqual([[["here"]], [["there"]]]);
});

test("the end of a turn settles a call in another project too", () => {
  const { box, agent, repository } = scene();
  const cwd = repository("../other");
  agent.begin("Write", { file_path: join(cwd, "a") });
  box.write("../other/a", "theirs");
  agent.stop();
  expect(checkpointsOf(box, { cwd })).toMatchObject([{ unconfirmed: true, pending: false }]);
});

test("a command that changes folder, or removes what marked the project, ends where it began", () => {
  const box = sandbox();
  mkdirSync(box.path(".git"));
  box.write("sub/a", "a");
  const end = agentSession(box).begin(
    "Bash",
    { command: "rm -r ../.git ../.turnlog a; cd /" },
    { cwd: box.path("sub") },
  );
  for (const name of [".git", ".turnlog", "sub/a"]) rmSync(box.path(name), { recursive: true });
  end("PostToolUse", { cwd: box.root });
  box.ok(["--undo"]);
  expect(box.read("sub/a")).toBe("a");
});

test("a write outside every project is logged, and its folder is not made a workspace", () => {
  const { box, agent } = scene();
  agent.write("../loose/a", "a");
  expect(logged(box)[0].message).toContain("outside the workspace");
  expect(existsSync(box.path("../loose/.turnlog"))).toBe(false);
});

test("a session started in the home folder is not scanned, but its writes to a project are kept there", () => {
  const { box, repository } = scene();
  const cwd = repository(join(box.userHome, "app"));
  const agent = agentSession(box, "claude-code", { cwd: box.userHome });
  agent.write(join(cwd, "a"), "a");
  agent.shell("touch loose");
  expect(pathsOf(box, { cwd })).toEqual([["a"]]);
  expect(box.json(["--checkpoint", "list"], { cwd: box.userHome })).toMatchObject({
    total: 0,
    uncaptured: [{ commands: 1 }],
  });
});

test("a project that has been removed is not made again", () => {
  const box = sandbox();
  const cwd = join(box.root, "removed");
  agentSession(box, "claude-code", { cwd }).prompt("Hello");
  expect(existsSync(cwd)).toBe(false);
  expect(logged(box)).toMatchObject([{ code: "not_found" }]);
});

test("a shared folder is not taken for a project while Codex's sandbox has a .git in it", () => {
  const { agent, repository } = scene();
  const shared = repository("../shared-tmp");
  chmodSync(shared, 0o1777);
  agent.write(join(shared, "a"), "a");
  agent.shell("touch b", { cwd: shared });
  expect(existsSync(join(shared, ".turnlog"))).toBe(false);
});
