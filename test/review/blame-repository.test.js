/** Blame beyond one checkout's checkpoints: other checkouts, transcripts, git notes, and the index that finds them. */
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { formatNote } from "../../src/operations/commits/ai-notes.ts";
import { agentSession } from "../integrations/hooks/scene.js";
import { gitProject } from "../support/git.js";
import { jsonl } from "../support/sandbox.js";
import { claudeCode, codex, uuid } from "../support/transcripts.js";

const text = (...lines) => lines.map((line) => `${line}\n`).join("");
const blamed = async (box, path) => (await box.workspace.blame(path)).lines;
/** The texts of the lines that have an author. */
const credited = async (box, path) =>
  (await blamed(box, path)).filter((line) => line.time ?? line.agent).map((line) => line.text);
const soon = () => new Date(Date.now() + 60_000).toISOString();

async function imported(box, { lines }) {
  const path = box.write(join(box.root, `transcripts/${lines.length}-${lines[0].type}.jsonl`), jsonl(lines));
  return (await box.store.import(path)).sessions[0].id;
}

test("a removed worktree's lines keep their author through a merge and a rename by hand", async () => {
  const box = await gitProject();
  const folder = join(box.root, "tree");
  box.person(`git worktree add ${folder} -b topic`);
  await box.store.workspace(folder).writeFile("new.txt", "from the worktree\n");
  await box.workspace.writeFile("b.txt", "b\nfrom here\n");
  box.person(`(cd ${folder}; git add -A; git commit -m new); git worktree remove ${folder}; git merge topic`);
  box.person("git mv new.txt moved.txt");
  expect(await blamed(box, "moved.txt")).toMatchObject([{ checkpoint: 1, exact: true, workspace: folder }]);
  expect(box.ok(["--blame", "moved.txt"])).toContain(folder);
});

test("a person's line is not an agent's because the agent wrote the same on another branch", async () => {
  const code = (first, second) =>
    text(
      "function open() {",
      "  connect();",
      ...first,
      "}",
      "function close() {",
      "  flush();",
      ...second,
      "}",
    );
  const box = await gitProject({ "a.js": code([], []) });
  box.person("git switch -c abandoned");
  const guard = (name) => [`  if (${name}) {`, "    return null;", "  }"];
  await box.workspace.writeFile("a.js", code(["  releaseEveryLock(handle);", ...guard("theirs")], []));
  box.person("git commit -am abandoned; git switch main");
  box.write("a.js", code(guard("mine"), ["  releaseEveryLock(handle);"]));
  expect(await credited(box, "a.js")).toEqual([]);
  box.person("git checkout -f abandoned");
  expect(await credited(box, "a.js")).toHaveLength(4);
  box.edit("a.js", "  flush();\n", "  flush();\n  releaseEveryLock(handle);\n");
  expect(await credited(box, "a.js")).toHaveLength(4);
});

test("an agent's formatter takes no line from a person, nor from another agent", async () => {
  const box = await gitProject({ "a.js": text("call(first, second);", "const a=1;") });
  await box.workspace.writeFile("a.js", text("call(first, second);", "const a=1;", "send(", "  b", ");"));
  await box.workspace.capture(() =>
    box.write("a.js", text("call(", "  first,", "  second,", ");", "const a = 1;", "send(b);")),
  );
  expect((await blamed(box, "a.js")).map((line) => line.checkpoint)).toEqual([
    null,
    null,
    null,
    null,
    null,
    1,
  ]);
});

test("a colleague's lines that an agent applies as a patch from git are not the agent's", async () => {
  const box = await gitProject();
  box.colleague("echo colleague >> a.txt");
  await box.agent("git fetch; git diff HEAD origin/main | git apply");
  expect(box.read("a.txt")).toContain("colleague");
  expect(await credited(box, "a.txt")).toEqual([]);
});

test("without hooks, edit calls give lines their session and prompt, and context lines stay the person's", async () => {
  const box = await gitProject();
  const claude = claudeCode({ cwd: box.cwd, start: soon() });
  claude.prompt("Look around");
  claude.prompt("Add a limit");
  const edit = { file_path: box.path("a.txt"), old_string: "line 3", new_string: "line 3\nlimit = 5" };
  claude.tool("Edit", edit, "The file has been updated.");
  claude.tool("Edit", { ...edit, new_string: "line 3\nnever applied" }, "Error: the file has changed");
  const other = codex({ cwd: box.cwd, start: soon() });
  other.prompt("Add a delay");
  const patch = "*** Begin Patch\n*** Update File: a.txt\n@@\n line 9\n+delay = 9\n line 10\n*** End Patch";
  other.tool("apply_patch", { input: patch }, "Success.");
  const ids = [await imported(box, claude), await imported(box, other)];
  box.edit("a.txt", "line 3\n", "line 3\nlimit = 5\nnever applied\n");
  box.edit("a.txt", "line 9\n", "line 9\ndelay = 9\n");
  const weak = { exact: false, checkpoint: null };
  expect((await blamed(box, "a.txt")).filter((line) => line.agent)).toMatchObject([
    {
      text: "limit = 5",
      agent: "claude-code",
      sessionId: ids[0],
      turnNumber: 2,
      prompt: "Add a limit",
      ...weak,
    },
    { text: "delay = 9", agent: "codex", sessionId: ids[1], prompt: "Add a delay", ...weak },
  ]);
  expect(box.ok(["--blame", "a.txt"])).toMatch(/^~ +claude-code .* limit = 5$/m);

  await box.store.delete(ids[0]);
  expect(await credited(box, "a.txt")).toEqual(["delay = 9"]);
});

test("a call that overwrites a file is not given the lines that were committed, or that it read", async () => {
  const box = await gitProject({ "kept.txt": "committed by hand\n", "silent.txt": "mine\n" });
  const claude = claudeCode({ cwd: box.cwd, start: soon() });
  claude.prompt("Rewrite them");
  claude.tool("Read", { file_path: box.path("read.txt") }, "     1\tuncommitted by hand");
  const files = {
    "kept.txt": "committed by hand",
    "read.txt": "uncommitted by hand",
    "blind.txt": "unknown",
  };
  for (const [name, old] of Object.entries(files)) {
    const content = text(old, "added");
    claude.tool("Write", { file_path: box.write(name, content), content }, "The file has been updated.");
  }
  for (const name of ["silent.txt", "new.txt"]) {
    const content = text("mine", "added");
    claude.tool("Write", { file_path: box.write(name, content), content }, "Wrote 11 bytes");
  }
  await imported(box, claude);
  expect(await credited(box, "silent.txt")).toEqual(["added"]);
  expect(await credited(box, "new.txt")).toEqual(["mine", "added"]);
  expect(await credited(box, "kept.txt")).toEqual(["added"]);
  expect(await credited(box, "read.txt")).toEqual(["added"]);
  expect(await credited(box, "blind.txt")).toEqual([]);
});

test("another repository's transcript, and a call that was undone, are no evidence", async () => {
  const box = await gitProject();
  const content = "a line that is long enough\n";
  const elsewhere = codex({ cwd: join(box.root, "unrelated") });
  elsewhere.prompt("Write it");
  elsewhere.tool(
    "apply_patch",
    { input: `*** Begin Patch\n*** Add File: c.txt\n+${content}*** End Patch` },
    "Done",
  );
  await imported(box, elsewhere);
  const agent = agentSession(box, "claude-code", { session_id: uuid(1) });
  agent.prompt("Write it");
  agent.write("c.txt", content);
  const claude = claudeCode({ cwd: box.cwd, start: new Date().toISOString() });
  claude.prompt("Write it");
  claude.tool("Write", { file_path: box.path("c.txt"), content }, "File created");
  await imported(box, claude);
  expect(await blamed(box, "c.txt")).toMatchObject([{ checkpoint: 1, exact: true }]);
  await box.workspace.revert(1);
  box.write("c.txt", content);
  expect(await credited(box, "c.txt")).toEqual([]);
});

test("a git note speaks only for the lines that nothing else accounts for", async () => {
  const box = await gitProject();
  await box.workspace.writeFile("b.txt", "b\nown\n");
  box.person("printf 'noted\\nstored\\n' >> b.txt; git commit -am noted");
  const claude = claudeCode({ cwd: box.cwd });
  claude.prompt("Go");
  const id = await imported(box, claude);
  const ranges = [
    { from: 2, to: 3, author: { agent: "cursor", sessionId: "far-away", model: null } },
    { from: 4, to: 4, author: { agent: "claude-code", sessionId: uuid(1), model: null } },
  ];
  box.git(
    "notes",
    "--ref=ai",
    "add",
    "-m",
    formatNote(box.git("rev-parse", "HEAD"), new Map([["b.txt", ranges]])),
  );
  box.git("pack-refs", "--all");
  expect(await blamed(box, "b.txt")).toMatchObject([
    { agent: null, exact: false },
    { checkpoint: 1, exact: true },
    { agent: "cursor", sessionId: null, exact: false },
    { agent: "claude-code", sessionId: id, exact: false },
  ]);
  expect(box.ok(["--blame", "b.txt"])).toContain("git note");
});

test("the index holds no path or line, and the answer is the same if it is damaged or gone", async () => {
  const box = await gitProject();
  await box.store.session("work");
  await box.workspace.writeFile("private-name.txt", "private line\n");
  await box.store.close();
  const blame = () => JSON.parse(box.run(["--blame", "private-name.txt", "--json"]).stdout);
  const answer = blame();
  expect(answer.lines).toMatchObject([{ checkpoint: 1 }]);
  const index = join(box.home, "index.db");
  expect(readFileSync(index, "latin1")).not.toContain("private");
  writeFileSync(index, readFileSync(index).fill(7, 4096));
  expect(blame()).toEqual(answer);
  rmSync(index);
  expect(blame()).toEqual(answer);
});
