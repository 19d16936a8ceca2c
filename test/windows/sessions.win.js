// The store's everyday work, often with a second process that has the same files open.
import assert from "node:assert/strict";
import { once } from "node:events";
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  utimesSync,
} from "node:fs";
import { cp } from "node:fs/promises";
import { get } from "node:http";
import { join } from "node:path";
import { text as readText } from "node:stream/consumers";
import { test } from "node:test";
import { CLAUDE_SESSION, giveClaudeSession, jsonl, sandbox, TESTDATA, until } from "./sandbox.js";

const say = (content) => ({ role: "user", content });
const contentsOf = (box, name) => box.ok(["--session-log", name]);

/** Starts the site, which keeps the store open. Returns a function that fetches a page's text. */
async function serve(box) {
  const server = box.start(["--serve", "--no-open"]);
  await until(() => server.out.includes("\n"));
  const url = new URL(server.out.trim());
  // Wine lacks the keep-alive option that `fetch` sets on its sockets.
  const request = async (address, headers) =>
    (await once(get(address, { headers, agent: false }), "response"))[0];
  const signIn = (await request(url, {})).resume();
  const cookie = signIn.headers["set-cookie"].map((each) => each.split(";")[0]).join("; ");
  return async (path) => {
    const response = await request(new URL(path, url), { cookie });
    assert.equal(response.statusCode, 200);
    return readText(response);
  };
}

function filesHolding(folder, text) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !entry.parentPath.endsWith("locks") && !entry.name.endsWith("-shm"))
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => readFileSync(path).includes(text));
}

test("a session is stored in %LOCALAPPDATA%, and found again", (t) => {
  const box = sandbox(t);
  box.append("mywork", [say("Why is the queue stuck?")]);
  assert.ok(existsSync(join(box.home, "sessions")));
  assert.match(box.ok(["--search-sessions", "queue stuck"]), /^mywork/);
});

test("two syncs at once import each agent's history once, from its Windows folder", async (t) => {
  const box = sandbox(t);
  const { APPDATA } = box.env;
  const code = join(APPDATA, "Code", "User");
  const places = {
    codex: join(box.userHome, ".codex", "sessions", "2026", "03", "02"),
    gemini: join(box.userHome, ".gemini", "tmp", "project", "chats"),
    pi: join(box.userHome, ".pi", "agent", "sessions", "project"),
    qwen: join(box.userHome, ".qwen", "projects"),
    "copilot-cli": join(box.userHome, ".copilot", "session-state"),
    cursor: join(box.userHome, ".cursor", "projects"),
    cline: join(box.userHome, ".cline", "data", "sessions"),
    "kimi-code": join(box.userHome, ".kimi-code", "sessions"),
    droid: join(box.userHome, ".factory", "sessions"),
    openclaw: join(box.userHome, ".openclaw", "agents"),
    amp: join(APPDATA, "amp", "threads"),
    goose: join(APPDATA, "Block", "goose", "data", "sessions"),
    roo: join(code, "globalStorage", "rooveterinaryinc.roo-cline"),
    "vscode-chat": join(code, "workspaceStorage", "1", "chatSessions"),
  };
  giveClaudeSession(box);
  for (const [agent, folder] of Object.entries(places))
    await cp(join(TESTDATA, "transcripts", agent), folder, { recursive: true });

  const syncs = [box.start(["--sync"]), box.start(["--sync"])];
  await Promise.all(syncs.map(({ ended }) => ended));
  // On a busy machine, one sync may give up waiting for the other.
  for (const { exitCode, err } of syncs) assert.ok([0, 3].includes(exitCode), err);
  box.ok(["--sync"]);
  const { sessions } = box.json(["--list-sessions", "--all-projects", "--all", "--no-roots"]);
  const sources = new Set(sessions.map(({ source }) => source));
  assert.deepEqual(sources, new Set(["claude-code", ...Object.keys(places)]));
  assert.equal(new Set(sessions.map(({ source, sourceId }) => source + sourceId)).size, sessions.length);
  assert.equal(sessions.filter(({ parentId }) => parentId !== null).length, 3);
  assert.equal(box.json(["--list-sessions"]).sessions[0].sourceId, CLAUDE_SESSION);
  assert.match(box.ok(["--search-sessions", "why did the deploy hang?"]), /codex/);
});

test("--sync --watch imports what an agent appends", async (t) => {
  const box = sandbox(t);
  const transcript = giveClaudeSession(box);
  box.start(["--sync", "--watch"]);
  await until(() => box.json(["--list-sessions"]).total === 1);
  const last = box
    .read(transcript)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .findLast(({ uuid }) => uuid);
  const entry = {
    type: "user",
    uuid: "new",
    parentUuid: last.uuid,
    sessionId: CLAUDE_SESSION,
    message: say("kumquat"),
  };
  appendFileSync(transcript, jsonl([entry]));
  await until(() => box.ok(["--search-sessions", "kumquat"]).includes("claude-code"));
});

test("a transcript's Windows paths are enough for blame, changes and a page", (t) => {
  const box = sandbox(t);
  const path = box.write("src/server.conf", "listen on port 8080\n");
  mkdirSync(box.path(".turnlog"));
  // An editor's terminal gives the drive letter in lower case.
  const spelled = (text) => text[0].toLowerCase() + text.slice(1);
  const input = { file_path: spelled(path), content: box.read(path) };
  const messages = [
    say("Move to port 8080"),
    { role: "assistant", content: [{ type: "tool_use", id: "1", name: "Write", input }] },
    {
      role: "user",
      content: [{ type: "tool_result", tool_use_id: "1", content: `File created successfully at: ${path}` }],
    },
  ];
  const lines = messages.map((message, index) => ({
    type: message.role,
    uuid: `u${index}`,
    parentUuid: index > 0 ? `u${index - 1}` : null,
    sessionId: CLAUDE_SESSION,
    cwd: spelled(box.cwd),
    timestamp: new Date().toISOString(),
    message,
  }));
  box.ok(["--import-session", box.write(`../${CLAUDE_SESSION}.jsonl`, jsonl(lines))]);
  assert.equal(box.json(["--list-sessions"]).total, 1);
  assert.match(box.ok(["--blame", "src\\server.conf"]), /Move to port 8080/);
  assert.match(
    box.ok(["--changes", CLAUDE_SESSION, "--path", "src\\server.conf"]),
    /^\+\+\+ b\/src\/server\.conf/m,
  );
  box.ok(["--export-session", CLAUDE_SESSION, "--to", "markdown", "--out", "page"]);
  assert.match(box.read(join("page", readdirSync(box.path("page"))[0])), /Write · src&#92;server\.conf/);
});

test("a follower sees a writer's messages, a second writer is refused, and a kill loses nothing", async (t) => {
  const box = sandbox(t);
  const writer = box.start(["--append", "mywork", "--json"]);
  writer.stdin.write(jsonl([say("first")]));
  await until(() => writer.out.includes("\n"));
  const follower = box.start(["--inspect-session", "mywork", "--follow"]);
  await until(() => follower.out.includes("first"));
  writer.stdin.write(jsonl([say("second")]));
  await until(() => follower.out.includes("second"));
  assert.equal(box.run(["--append", "mywork"], { input: jsonl([say("refused")]) }).status, 3);

  writer.kill();
  await writer.ended;
  assert.equal(box.json(["--inspect-session", "mywork"]).status, "orphaned");
  box.append("mywork", [say("third")]);
  await until(() => follower.out.includes("third"));
  assert.match(contentsOf(box, "mywork"), /first.*second.*third/s);
});

test("a session is exported, packed, deleted and imported again", (t) => {
  const box = sandbox(t);
  box.append("mywork", [say("Warum hängt die Warteschlange?")]);
  box.ok(["--export-session", "mywork", "--out", "backup"]);
  box.ok(["--export-session", "mywork", "--out", "page", "--to", "html"]);
  assert.match(box.read("page/mywork.html"), /hängt/);
  box.ok(["--pack", "mywork"]);
  assert.match(contentsOf(box, "mywork"), /hängt/);
  box.ok(["--delete-session", "mywork", "--yes"]);
  box.ok(["--gc", "--yes"]);
  assert.equal(box.json(["--list-sessions"]).total, 0);
  box.ok(["--import-session", "backup\\mywork.jsonl"]);
  assert.match(contentsOf(box, "mywork"), /hängt/);
});

test("a deleted session is gone, even under a Node whose rmSync does nothing", (t) => {
  const box = sandbox(t);
  // On Windows, Node 23.0 to 24.13.0 behave so wherever a path is not ASCII, as this user's is not.
  box.write("broken-rm.cjs", "require('node:fs').rmSync = () => {};");
  const env = { NODE_OPTIONS: "--require ./broken-rm.cjs" };
  box.append("mywork", [say("kumquat")]);
  box.write(join(box.home, "tmp", "left behind", "inner", "file"), "kumquat");
  utimesSync(join(box.home, "tmp", "left behind"), 0, 0);
  box.ok(["--delete-session", "mywork", "--yes"], { env });
  box.ok(["--gc", "--yes"], { env });
  for (const folder of ["sessions", "tmp"])
    assert.deepEqual(filesHolding(join(box.home, folder), "kumquat"), []);
});

test("a push to a folder is pulled by another store, both ways", (t) => {
  const box = sandbox(t, { TURNLOG_PASSPHRASE: "a long and dull passphrase" });
  const remote = join(box.root, "my backup");
  const other = { env: { TURNLOG_HOME: join(box.root, "laptop") } };
  box.append("mywork", [say("from the desk")]);
  box.ok(["--write-file", "a.txt", "--session", "mywork"], { input: "text" });
  box.ok(["--push", remote]);
  assert.deepEqual(filesHolding(remote, "from the desk"), []);
  box.ok(["--pull", remote], other);
  box.ok(["--append", "mywork"], { ...other, input: jsonl([say("from the laptop")]) });
  box.ok(["--push", remote], other);
  box.ok(["--pull", remote]);
  assert.match(contentsOf(box, "mywork"), /from the desk.*from the laptop/s);
});

test("the site shows a session, and what another process adds", async (t) => {
  const box = sandbox(t);
  box.append("mywork", [say("Why is the queue stuck?")]);
  const page = await serve(box);
  assert.match(await page("/"), /mywork/);
  box.append("other", [say("kumquat")]);
  assert.match(await page("/?q=kumquat"), /other/);
});

test("--reindex works while the site has the index open", async (t) => {
  const box = sandbox(t);
  box.append("mywork", [say("kumquat")]);
  const page = await serve(box);
  assert.match(await page("/?q=kumquat"), /mywork/);
  box.ok(["--reindex"]);
  assert.match(box.ok(["--search-sessions", "kumquat"]), /^mywork/);
  assert.match(await page("/?q=kumquat"), /mywork/);
});

test("a scrub leaves the secret in no file, while the site and a follower have the store open", async (t) => {
  const box = sandbox(t);
  const secret = ["ghp", "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"].join("_");
  box.append("mywork", [say(`kumquat, with the token ${secret}`)]);
  const page = await serve(box);
  assert.match(await page("/?q=kumquat"), /mywork/);
  const follower = box.start(["--inspect-session", "mywork", "--follow"]);
  await until(() => follower.out.includes("kumquat"));
  assert.notDeepEqual(filesHolding(box.home, secret), []);

  box.ok(["--scrub-secrets", "--yes"]);
  assert.deepEqual(filesHolding(box.home, secret), []);
  assert.deepEqual(filesHolding(box.home, secret.slice(4).toLowerCase()), []);
  assert.match(await page("/?q=kumquat"), /mywork/);
  box.append("mywork", [say("afterwards")]);
  assert.match(contentsOf(box, "mywork"), /kumquat.*afterwards/s);
});

test("a store that the library has closed can be removed, while its process lives on", async (t) => {
  const box = sandbox(t);
  const program = box.program(`
    const store = await openStore();
    const session = await store.session("mywork");
    await session.append({ role: "user", content: "kumquat" });
    await store.search("kumquat");
    await store.close();
    console.log("closed");
    process.stdin.resume();`);
  await until(() => program.out.includes("closed") || program.err);
  assert.equal(program.err, "");
  rmSync(box.home, { recursive: true });
});

test("a reader that closes its pipe early ends the command quietly", async (t) => {
  const box = sandbox(t);
  box.append(
    "mywork",
    Array.from({ length: 200 }, () => say("word ".repeat(1000))),
  );
  const child = box.start(["--session-log", "mywork"]);
  await until(() => child.out);
  child.stdout.destroy();
  assert.deepEqual([await child.ended, child.err], [[0, null], ""]);
});
