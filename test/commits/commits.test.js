import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { sha256 } from "../../src/model/ids.ts";
import { notedAuthors, parseNote } from "../../src/operations/commits/ai-notes.ts";
import { gitProject } from "../support/git.js";
import { jsonl } from "../support/sandbox.js";
import { claudeCode, uuid } from "../support/transcripts.js";

const code = (name, count) =>
  Array.from({ length: count }, (_, at) => `export const ${name}${at} = compute("${name}", ${at});\n`).join(
    "",
  );

/** Commits everything, and returns the commit's id. */
function commit(box, subject) {
  box.git("add", "-A");
  box.git("commit", "-q", "--allow-empty", "-m", subject);
  return box.git("rev-parse", "HEAD");
}

/** Runs one turn of a session, which writes `files` and reports a cost of `dollars`. */
async function turn(session, prompt, files, dollars = 0) {
  await session.append({ role: "user", content: prompt });
  for (const [path, text] of Object.entries(files)) await session.workspace.writeFile(path, text);
  await session.append({
    role: "assistant",
    content: "Done.",
    usage: { input: 10, output: 5, costUsd: dollars },
  });
}

/** A branch of three commits: two share the first turn of `parser`, and the third is a person's. */
async function branch() {
  const box = await gitProject();
  box.git("checkout", "-qb", "feature");
  const parser = await box.store.session("parser");
  const docs = await box.store.session("docs");
  await turn(parser, "Write the parser", { "parse.js": code("parse", 4), "lex.js": code("lex", 2) }, 1);
  await turn(parser, "What did you do?", {}, 16);
  box.git("add", "parse.js");
  box.git("commit", "-qm", "Add the parser");
  const first = box.git("rev-parse", "HEAD");
  await turn(parser, "Add tokens", { "token.js": code("token", 1) }, 2);
  await turn(docs, "Describe it", { "my docs.js": code("doc", 5) }, 4);
  box.write("hand.js", code("hand", 2));
  const second = commit(box, "Add the rest");
  box.write("hand.js", code("hand", 3));
  const third = commit(box, "By hand");
  return Object.assign(box, { parser, docs, first, second, third });
}

const noteText = (entries, tool = "cursor", id = "their-session") =>
  `${entries}\n---\n${JSON.stringify({
    schema_version: "authorship/3.0.0",
    prompts: {},
    sessions: { s_1: { agent_id: { tool, id, model: "m" } } },
    humans: { h_1: { author: "Dev" } },
  })}`;
const addNote = (box, sha, text) => box.git("notes", "--ref=ai", "add", "-m", text, sha);

test("each commit of the branch has its sessions, prompts and cost, and the total counts a turn once", async () => {
  const box = await branch();
  const { commits, total } = box.json(["--commits"]);
  expect(commits).toMatchObject([
    { sha: box.third, subject: "By hand", added: 1, agentAdded: 0, sessions: [] },
    {
      sha: box.second,
      added: 10,
      agentAdded: 8,
      usage: { costUsd: 7 },
      sessions: [
        { id: box.docs.id, lines: 5, turns: [1], exact: true },
        {
          id: box.parser.id,
          lines: 3,
          turns: [1, 3],
          prompts: [{ text: "Write the parser" }, { text: "Add tokens" }],
        },
      ],
    },
    { sha: box.first, added: 4, agentAdded: 4, usage: { costUsd: 1 } },
  ]);
  expect(total).toMatchObject({ added: 15, agentAdded: 12, usage: { costUsd: 7, requests: 3 } });
  expect((await box.workspace.commits("HEAD~1")).commits).toEqual([commits[1]]);
  expect((await box.workspace.commits(`${box.first}..`)).commits).toEqual(commits.slice(0, 2));
  expect(box.ok(["--commits"])).toContain("3 commits: 12 of 15 added lines by agents (80%), $7.00.");

  box.git("push", "-qu", "origin", "feature");
  expect((await box.workspace.commits()).commits).toHaveLength(3);
  box.git("checkout", "-q", "main");
  expect(box.run(["--commits"]).stderr).toContain("no commits of its own");
  box.git("merge", "-q", "--squash", "feature");
  commit(box, "Squashed");
  expect((await box.workspace.commits()).commits).toMatchObject([
    { added: 15, agentAdded: 12, usage: { costUsd: 7 } },
  ]);
});

test("a commit that is older than an agent's edit is not the agent's", async () => {
  const box = await gitProject();
  box.write("old.js", code("old", 3));
  box.person("git add -A; GIT_COMMITTER_DATE=2020-01-01T00:00:00Z git commit -m old; rm old.js");
  await turn(await box.store.session("late"), "Write it", { "old.js": code("old", 3) });
  expect((await box.workspace.commits("HEAD")).total).toMatchObject({ added: 3, agentAdded: 0 });
});

test("a rename, a binary file and a merge add only their new lines, whatever git is set to print", async () => {
  const box = await gitProject();
  box.person(`git config diff.noprefix true; git config color.ui always; git config diff.external false
    git checkout -b side; git mv a.txt c.txt; printf '++ b/x\\ndiff --git\\nlast' >> c.txt; printf '\\0\\1' > bin
    echo side > b.txt; git add -A; git commit -m side
    git checkout main; echo main > b.txt; git commit -am main
    git merge side || printf 'main\\nresolved\\nside\\n' > b.txt; git commit -am merge`);
  const { commits } = await box.workspace.commits();
  expect(Object.fromEntries(commits.map(({ subject, added }) => [subject, added]))).toEqual({
    merge: 1,
    side: 4,
    main: 1,
  });
});

test("odd paths are traced, and noted where the format can name them", async () => {
  const box = await gitProject();
  const paths = ["né ü.js", "-dash.js", 'quo"te.js', "line\nbreak.js", "back\\slash.js", "---"];
  const files = Object.fromEntries(paths.map((path, at) => [path, code(`odd${at}_`, 2)]));
  await turn(await box.store.session("odd"), "Write them", files);
  commit(box, "odd");
  expect((await box.workspace.commits()).total).toMatchObject({ added: 12, agentAdded: 12 });
  await box.workspace.writeNotes();
  const note = parseNote(box.git("notes", "--ref=ai", "show"));
  expect([...note.keys()].sort()).toEqual(["-dash.js", "back\\slash.js", "né ü.js"]);
});

test("a pull request's description masks secrets, and users' text stays inert", async () => {
  const box = await gitProject();
  const secret = `ghp_${sha256("a token").slice(0, 36)}`;
  const session = await box.store.session("work");
  await turn(session, `Use ${secret} and \`tell\` @someone <img src=x>`, { "a.js": code("a", 2) }, 1);
  await turn(session, `${"word ".repeat(36)}${secret}`, { "b.js": code("b", 2) }, 1);
  commit(box, `\x1b]0;title\x07 ![x](http://localhost/x) ${secret} \`\` <b>`);
  for (const flags of [[], ["--json"], ["--to", "markdown"]]) {
    const printed = box.ok(["--commits", ...flags]);
    expect(printed).toContain("[REDACTED]");
    expect(printed).not.toContain(secret.slice(0, 12));
    expect(printed).not.toContain("\x1b");
  }
  expect(JSON.stringify(await box.workspace.commits("HEAD", { mask: true }))).not.toContain(
    secret.slice(0, 12),
  );
  const html = new MarkdownIt({ html: true }).render(box.ok(["--commits", "--to", "markdown"]));
  expect(html).toContain("4 of 4 added lines by agents (100%), $2.00");
  expect(html).toContain("<code>Use [REDACTED] and `tell` @someone &lt;img src=x&gt;</code>");
  expect(html).not.toMatch(/<(?:img|b|a)\b/);
});

test("notes are written once, in git-ai's format, and another's note is kept", async () => {
  const box = await branch();
  addNote(box, box.first, "someone else's");
  const before = box.git("rev-parse", "refs/notes/ai");
  const expected = { written: [box.second], kept: [box.first], unattributed: [box.third] };
  expect(box.json(["--write-notes", "--dry-run"])).toEqual({ ...expected, dryRun: true });
  expect(box.git("rev-parse", "refs/notes/ai")).toBe(before);

  expect(box.json(["--write-notes"])).toEqual(expected);
  expect(box.git("notes", "--ref=ai", "show", box.first)).toBe("someone else's");
  const text = box.git("notes", "--ref=ai", "show", box.second);
  const [entries, json] = text.split("\n---\n");
  const key = ({ id }) => `s_${sha256(`turnlog:${id}`).slice(0, 14)}`;
  expect(entries.replace(/::t_[0-9a-f]{14} /g, " ").split("\n")).toEqual([
    "lex.js",
    `  ${key(box.parser)} 1-2`,
    '"my docs.js"',
    `  ${key(box.docs)} 1-5`,
    "token.js",
    `  ${key(box.parser)} 1`,
  ]);
  const record = ({ id }) => ({ agent_id: { tool: "turnlog", id, model: "unknown" } });
  expect(JSON.parse(json)).toEqual({
    schema_version: "authorship/3.0.0",
    base_commit_sha: box.second,
    prompts: {},
    sessions: { [key(box.parser)]: record(box.parser), [key(box.docs)]: record(box.docs) },
  });
  expect(box.git("ls-remote", "origin", "refs/notes/*")).toBe("");

  const after = box.git("rev-parse", "refs/notes/ai");
  expect((await box.workspace.writeNotes()).written).toEqual([]);
  expect(box.git("rev-parse", "refs/notes/ai")).toBe(after);

  const elsewhere = { env: { TURNLOG_HOME: join(box.root, "empty-store") } };
  expect(box.json(["--commits", box.second], elsewhere).commits[0].sessions).toMatchObject([
    { id: box.docs.id, lines: 5, exact: false, prompts: [] },
    { id: box.parser.id, lines: 3, exact: false },
  ]);
});

test("a note that another program adds during the run is not replaced", async () => {
  const box = await branch();
  const realGit = box.exec("sh", ["-c", "command -v git"]).stdout.trim();
  const bin = join(box.root, "bin");
  mkdirSync(bin);
  const script = `#!/bin/sh\ncase "$*" in *fast-import*) ${realGit} notes --ref=ai add -m theirs ${box.first};; esac\nexec ${realGit} "$@"\n`;
  writeFileSync(join(bin, "git"), script, { mode: 0o755 });
  const { status, stderr } = box.run(["--write-notes"], { env: { PATH: `${bin}:${process.env.PATH}` } });
  expect(status).not.toBe(0);
  expect(stderr).toContain("Run it again");
  expect(box.git("notes", "--ref=ai", "show", box.first)).toBe("theirs");
});

test("a note's lines follow later edits and a rename, and its last entry wins", async () => {
  const box = await gitProject();
  box.write("old name.js", code("x", 8));
  addNote(
    box,
    commit(box, "noted"),
    noteText('"old name.js"\n  s_1::t_1 1-3,8-99999999999\n  h_1 2', "claude"),
  );
  expect((await box.workspace.commits("HEAD")).commits[0].sessions).toMatchObject([
    { id: "their-session", agent: "claude-code", lines: 3, exact: false },
  ]);
  box.git("mv", "old name.js", "né.js");
  commit(box, "renamed");
  box.write("né.js", `// by hand\n${code("x", 8)}`);
  const authors = notedAuthors({ warn: expect.unreachable }, box.cwd, "né.js");
  expect(authors.flatMap((author, at) => (author ? [at + 1] : []))).toEqual([2, 4, 9]);
});

test("a note cannot lead a scope to a session outside it", async () => {
  const box = await gitProject();
  const outside = await box.store.session("outside");
  box.write("n.js", code("n", 3));
  addNote(box, commit(box, "noted"), noteText("n.js\n  s_1 1-3", "turnlog", outside.id));
  const titles = async ({ workspace }) =>
    (await workspace.commits()).commits[0].sessions.map(({ title }) => title);
  expect(await titles(outside)).toEqual(["outside"]);
  expect(await titles(await box.store.scope("tenant").session("inside"))).toEqual([null]);
});

test.each([
  ["no divider", "words"],
  ["no JSON", "n.js\n  s_1 1\n---\n{"],
  ["another schema", 'n.js\n  s_1 1\n---\n{"schema_version":"authorship/9.0.0"}'],
  ["a backward range", noteText("n.js\n  s_1 3-1")],
  ["no path", noteText("  s_1 1")],
  ["two notes joined", `${noteText("n.js\n  s_1 1")}\n\n${noteText("n.js\n  s_1 2")}`],
])("a note with %s is ignored, with a warning", async (_, text) => {
  const box = await gitProject();
  box.write("n.js", code("n", 3));
  addNote(box, commit(box, "noted"), text);
  expect((await box.workspace.commits()).total).toMatchObject({ added: 3, agentAdded: 0 });
  expect(box.warnings.splice(0)).toMatchObject([
    { message: expect.stringContaining("refs/notes/ai was ignored") },
  ]);
});

test("a commit's id finds its sessions from any folder, within the search's filters", async () => {
  const box = await branch();
  const short = box.second.slice(0, 7);
  const reviewer = await box.store.session("reviewer");
  await turn(reviewer, `Review ${short}`, {});
  await turn(box.parser, `I made ${short}`, {});
  const found = box.json(["--search-sessions", short], { cwd: box.userHome });
  expect(found.sessions.map(({ name }) => name)).toEqual(["docs", "parser", "reviewer"]);
  expect(found.total).toBe(3);
  expect(found.hits[0]).toMatchObject({
    role: "commit",
    snippet: expect.stringContaining("Add the rest (wrote 5 of 10"),
  });
  expect(await box.store.search(short, { limit: 1 })).toMatchObject({
    total: 3,
    sessions: [{ name: "docs" }],
  });
  expect(await box.store.search(box.second, { session: "parser" })).toMatchObject({
    total: 1,
    sessions: [{ name: "parser" }],
  });
  expect((await box.store.search(box.third)).total).toBe(0);
  expect((await box.store.scope("tenant").search(box.second)).total).toBe(0);
});

test("a revision that is unknown, is no commit or looks like a flag is refused", async () => {
  const box = await gitProject();
  for (const method of ["commits", "writeNotes"]) {
    for (const revision of [
      "nope",
      "main..nope",
      "0".repeat(40),
      `${"1".repeat(40)}..main`,
      "HEAD:a.txt",
      "a.txt",
      "^main",
    ])
      await expect(box.workspace[method](revision), revision).rejects.toMatchObject({ code: "not_found" });
    for (const revision of ["--output=written", "-1", "", "a\0b", 7])
      await expect(box.workspace[method](revision)).rejects.toMatchObject({ code: "bad_usage" });
  }
  expect(box.run(["--commits", "--", "--all"]).stderr).toContain('"--all" is not a revision');
});

test("without git, a repository or a commit, the answer says so", async () => {
  const box = await gitProject();
  const bin = join(box.root, "bin");
  mkdirSync(bin);
  symlinkSync(process.execPath, join(bin, "node"));
  const noGit = { env: { PATH: bin } };
  expect(box.run(["--commits"], noGit).stderr).toContain("Install git");
  expect(box.json(["--search-sessions", box.git("rev-parse", "HEAD")], noGit).total).toBe(0);
  expect(box.run(["--commits"], { cwd: bin }).stderr).toContain("is not in a git repository");
  box.person("git init ../bin");
  expect(box.json(["--commits"], { cwd: bin }).commits).toEqual([]);
});

test("a shallow or a partial clone gives no wrong count, and fetches nothing", async () => {
  const box = await branch();
  box.person(`git config uploadpack.allowFilter true
    git clone --depth 2 "file://$PWD" ../shallow; git clone --filter=blob:none --no-checkout "file://$PWD" ../partial`);
  const shallow = { cwd: box.path("../shallow") };
  const ranged = box.run(["--commits", "HEAD~1..", "--json"], shallow);
  expect(JSON.parse(ranged.stdout).commits).toMatchObject([{ sha: box.third, added: 1 }]);
  for (const revision of ["HEAD~1", "HEAD~2"]) {
    const { status, stderr } = box.run(["--commits", revision], shallow);
    expect(status).not.toBe(0);
    expect(stderr).toContain("git fetch --unshallow");
  }
  const partial = { cwd: box.path("../partial") };
  const objects = () => box.exec("git", ["count-objects", "-v"], partial).stdout;
  const before = objects();
  expect(box.run(["--commits", "HEAD"], partial).stderr).toContain("is a partial clone");
  expect(objects()).toBe(before);
});

test("a commit of 10,000 files is counted whole", async () => {
  const box = await gitProject();
  await turn(await box.store.session("work"), "Write one", { "many/5000.js": code("agent", 2) });
  const data = (text) => `data ${text.length}\n${text}\n`;
  const files = Array.from(
    { length: 10_000 },
    (_, at) => `M 644 inline many/${at}.js\n${data(at === 5000 ? code("agent", 2) : code(`f${at % 7}_`, 1))}`,
  );
  const header = `commit refs/heads/many\ncommitter Dev <dev@example.com> ${Math.ceil(Date.now() / 1000)} +0000\n${data("many")}from main\n`;
  box.exec("git", ["fast-import", "--quiet"], { input: header + files.join("") });
  expect((await box.workspace.commits("many")).total).toMatchObject({ added: 10_001, agentAdded: 2 });
});

test("a session that was never hooked is found by its edit calls, with its subagent's cost", async () => {
  const box = await gitProject();
  const main = claudeCode({ cwd: box.cwd, start: "2020-03-01T10:00:00Z" });
  main.prompt("Look around");
  main.say("Seen.");
  main.prompt("Write the cache");
  main.say("Delegating.");
  const helper = claudeCode({ cwd: box.cwd, agentId: "a1", start: "2020-03-01T10:01:00Z" });
  helper.prompt("Write cache.js");
  helper.tool("Write", { file_path: box.path("cache.js"), content: code("cache", 3) }, "File created");
  box.write(`../history/${uuid(1)}.jsonl`, jsonl(main.lines));
  box.write(`../history/${uuid(1)}/subagents/agent-a1.jsonl`, jsonl(helper.lines));
  box.ok(["--import-session", box.path("../history")]);
  box.write("cache.js", code("cache", 3));
  commit(box, "Add a cache");
  expect((await box.workspace.commits()).commits[0]).toMatchObject({
    agentAdded: 3,
    usage: { requests: 2 },
    sessions: [{ sourceId: uuid(1), turns: [2], exact: false, prompts: [{ text: "Write the cache" }] }],
  });
  await box.workspace.writeNotes();
  expect(box.git("notes", "--ref=ai", "show")).toContain(`s_${sha256(`claude:${uuid(1)}`).slice(0, 14)}::t_`);
});

test.each([
  ["is lost", false],
  ["is there too", true],
])("a subagent's edits that its parent repeats count once, when its own transcript %s", async (_, isKept) => {
  const box = await gitProject();
  const helper = claudeCode({ cwd: box.cwd, agentId: "a1", start: "2020-03-01T10:01:00Z" });
  helper.prompt("Write cache.js");
  helper.tool("Write", { file_path: box.path("cache.js"), content: code("cache", 3) }, "File created");
  const refused = helper.tool(
    "Write",
    { file_path: box.path("hand.js"), content: code("hand", 2) },
    "Denied",
  );
  refused.message.content[0].is_error = true;
  const main = claudeCode({ cwd: box.cwd, start: "2020-03-01T10:00:00Z" });
  main.prompt("Write the cache");
  for (const message of helper.lines)
    main.add("progress", { data: { type: "agent_progress", agentId: "a1", message } });
  main.tool("Task", { prompt: "Write cache.js" }, "Written.");
  box.write(`../history/${uuid(1)}.jsonl`, jsonl(main.lines));
  if (isKept) box.write(`../history/${uuid(1)}/subagents/agent-a1.jsonl`, jsonl(helper.lines));
  box.ok(["--import-session", box.path("../history")]);
  box.write("cache.js", code("cache", 3));
  box.write("hand.js", code("hand", 2));
  commit(box, "Add a cache");
  const [made] = (await box.workspace.commits()).commits;
  expect(made).toMatchObject({ added: 5, agentAdded: 3, sessions: [{ sourceId: uuid(1), turns: [1] }] });
  const [{ sessionId }] = (await box.workspace.blame("cache.js")).lines;
  expect(sessionId === made.sessions[0].id).toBe(!isKept);
});
