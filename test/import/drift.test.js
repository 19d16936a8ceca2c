// turnlog says what it did not understand, and dates a session by its agent's work.
import { cpSync, readFileSync, utimesSync } from "node:fs";
import { basename, join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { bestReader, withLikelyReaderFirst } from "../../src/operations/import/detect.ts";
import { agentSession } from "../integrations/hooks/scene.js";
import { jsonl, sandbox } from "../support/sandbox.js";
import { claudeCode, uuid } from "../support/transcripts.js";
import { atHome, GEMINI, OPENCODE, opencodeDatabase, opencodeSession, sample } from "./homes.js";

const CHAT = [
  { role: "user", content: "café" },
  { role: "assistant", content: "ok" },
];

function claudeLines(n, ...more) {
  const session = claudeCode({ id: uuid(n) });
  session.prompt("Fix the cart");
  session.say("Done.");
  return [...session.lines, ...more];
}

test("a new kind of entry is named once by a sync, and always by the doctor, with the agent's version", () => {
  const box = sandbox();
  const novel = { type: "dream", version: "9.1.0" };
  const put = (n) =>
    atHome(
      box,
      `.claude/projects/p/${uuid(n)}.jsonl`,
      claudeLines(n, novel, { ...novel, n }, { type: "progress" }),
    );
  for (const n of [1, 2]) put(n);
  const { status, stderr } = box.run(["--sync"]);
  expect([status, stderr.match(/^.*warning.*$/gm)]).toEqual([
    0,
    [expect.stringMatching(/Claude Code 9\.1\.0 has entries .*: dream \(4\)\./)],
  ]);
  put(3);
  expect(box.run(["--sync"]).stderr).not.toContain("warning");
  expect(box.json(["--doctor"])).toMatchObject({
    findings: [],
    unknown: [{ source: "claude-code", version: "9.1.0", kinds: { dream: 6 }, tables: [] }],
  });
});

const ROO = "roo/tasks/a5c4e6f8-1b3d-4a5c-9e7f-0a2b4c6d8e15/api_conversation_history.json";
const KIMI = "kimi-code/wd_harbour_1a2b/session_a6c4e6f8-1b3d-4a5c-9e7f-0a2b4c6d8e16/agents/main/wire.jsonl";
const TEXT_BLOCK = [/"type": ?"text",\s*"text"/, '"type":"dream","of"', "dream block"];

test.each([
  [ROO, ...TEXT_BLOCK],
  [KIMI, /"content":\[\{"type":"text"/, '"content":[{"type":"dream"', "dream block"],
  [KIMI, '"role":"user"', '"role":"dreamer"', "dreamer"],
  [OPENCODE, ...TEXT_BLOCK],
  ["amp/T-a7c4e6f8-1b3d-4a5c-9e7f-0a2b4c6d8e17.json", ...TEXT_BLOCK],
  ["goose/20260305_100000.jsonl", '"type":"text","text":"The file', '"type":"dream","of":"', "dream block"],
  ["qwen/harbour/chats/a1c4e6f8-1b3d-4a5c-9e7f-0a2b4c6d8e11.jsonl", '{"text":', '{"dream":', "dream block"],
  ["atif/changelog.trajectory.json", /"source": ?"user"/, '"source":"dreamer"', "dreamer"],
])("in %s, %s becomes %s, and both the import and the doctor name it", async (name, from, to, kind) => {
  const box = sandbox();
  const store = await box.open();
  await store.import(box.write(basename(name), readFileSync(sample(name), "utf8").replace(from, to)));
  expect(box.warnings.filter(({ code }) => code === "unknown_kind")).toMatchObject([
    { message: expect.stringContaining(`: ${kind} (1).`) },
  ]);
  expect((await store.doctor()).unknown.map(({ kinds }) => kinds)).toEqual([{ [kind]: 1 }]);
});

test("a provider's own blocks are not new, and nor is one that was appended here", async () => {
  const box = sandbox();
  const store = await box.open();
  const session = claudeCode();
  session.prompt("Fix the cart");
  session.tool("ToolSearch", {}, [{ type: "tool_reference", tool_name: "WebSearch" }]);
  session.say("Done.");
  session.lines.at(-1).message.content.push({ type: "server_tool_use", id: "s", name: "web_search" });
  const importAll = () => store.import(box.write(`${uuid(1)}.jsonl`, jsonl(session.lines)));
  const [{ id }] = (await importAll()).sessions;
  const opened = await store.session(id);
  await opened.append({ role: "assistant", content: [{ type: "dream" }] }, { from: "anthropic" });
  await opened.close();
  session.prompt("And the till");
  await importAll();
  expect([box.warnings, (await store.doctor()).unknown]).toEqual([[], []]);
});

test("the samples of all agents, with the files that lie beside them, import with no warning", async () => {
  const box = sandbox();
  const store = await box.open();
  cpSync(sample(""), box.path("all"), { recursive: true });
  box.write(`all/tmp/harbour/chats/${basename(GEMINI)}`, readFileSync(sample(GEMINI)));
  box.write("all/tmp/harbour/.project_root", "/home/dev/harbour");
  box.write("all/tmp/harbour/logs.json", "[]");
  box.write("all/session_index.jsonl", jsonl([{ id: uuid(9), thread_name: "A" }]));
  await store.import(box.path("all"));
  expect([box.warnings, (await store.doctor()).unknown]).toEqual([[], []]);
});

test("a file beside a transcript is named if it is damaged, or is another agent's", async () => {
  const box = sandbox();
  cpSync(sample("cline"), box.path("in"), { recursive: true });
  box.write("in/1772704800000_tides/1772704800000_tides.json", '{"cwd":');
  box.write("in/state.json", "{}");
  await (await box.open()).import(box.path("in"));
  expect(box.warnings.map(({ message }) => message)).toEqual([
    expect.stringMatching(/_tides\.json is cut short/),
    expect.stringMatching(/knows: state\.json\.$/),
  ]);
});

test("a new table with rows is named", () => {
  const box = sandbox();
  const { db, save } = opencodeDatabase(join(box.userHome, ".local/share/opencode/opencode.db"));
  save(opencodeSession("ses_a"));
  db.exec(
    'CREATE TABLE "session ""v9" (id); INSERT INTO "session ""v9" VALUES (1); CREATE TABLE unused (id)',
  );
  db.close();
  for (const command of ["--sync", "--doctor"]) {
    const { stdout, stderr } = box.run([command]);
    expect(stdout + stderr).toContain('opencode has tables that turnlog does not read: session "v9.');
  }
});

test("the reader that knows most of a file takes it, and the folder settles a draw", () => {
  const [pi, twin] = [
    { source: "pi", recognizes: ({ type }) => type === "message" },
    { source: "twin", recognizes: ({ type }) => (type === "twin" ? 2 : type === "message") },
  ];
  const lines = [undefined, { type: "message" }, { type: "other" }];
  expect(bestReader([pi, twin], [...lines, { type: "twin" }])).toBe(twin);
  expect(bestReader([twin, pi], lines)).toBe(twin);
  expect(
    bestReader(withLikelyReaderFirst([twin, pi], "C:\\Users\\dev\\.pi\\agent\\sessions\\a.jsonl"), lines),
  ).toBe(pi);
  expect(bestReader([pi, twin], [{ type: "other" }])).toBeUndefined();
});

test("a file with no message is warned of, is no imported session, and does not top the list", () => {
  const box = sandbox();
  box.ok(["--import-session", box.write("real.jsonl", jsonl(claudeLines(1)))]);
  const { stderr } = box.run([
    "--import-session",
    box.write("s.jsonl", jsonl([{ type: "summary", summary: "A", leafUuid: "x" }])),
  ]);
  expect(stderr).toMatch(/holds no message.*No conversation was imported/s);
  expect(box.json(["--list-sessions", "--all-projects"]).sessions.map(({ messages }) => messages)).toEqual([
    2, 0,
  ]);
});

test("a folder's import names what it passed over, and why if it can tell", () => {
  const box = sandbox();
  const text = JSON.stringify(CHAT);
  box.write("in/a.json", text);
  box.write("in/b.json.gz", gzipSync(text));
  box.write("in/c.json", Buffer.from(`\ufeff${text}`, "utf16le"));
  box.write("in/notes.txt", "hello");
  const { stderr } = box.run(["--import-session", "in"]);
  for (const words of [/b\.json\.gz is compressed with gzip/, /c\.json is UTF-16/, /knows: notes\.txt/])
    expect(stderr).toMatch(words);
});

test.each([JSON.stringify(CHAT), jsonl(CHAT)])("bytes that are not UTF-8 get one warning, in %j", (text) => {
  const box = sandbox();
  expect(
    box.run(["--import-session", box.write("a", Buffer.from(text, "latin1"))]).stderr.match(/not UTF-8/g),
  ).toHaveLength(1);
  expect(box.run(["--import-session", box.write("b", text.replace("ok", "\ufffd"))]).stderr).not.toContain(
    "UTF-8",
  );
});

test("a transcript with no times is dated by its file, and nothing that is done here changes that", () => {
  const box = sandbox();
  const time = new Date("2025-05-06T07:08:09Z");
  utimesSync(box.write("chat.json", JSON.stringify([...CHAT, ...CHAT])), time, time);
  const [{ id }] = box.json(["--import-session", "chat.json"]).sessions;
  for (const args of [
    ["--drop", "1", "--session", id],
    ["--undrop", id],
    ["--compact", id],
    ["--uncompact", id],
    ["--pin", "x", "--session", id],
    ["--rename-session", id, "--as", "named"],
    ["--convert-session", id, "--to", "jsonl"],
  ]) {
    box.ok(args);
    expect(box.json(["--inspect-session", id]), args[0]).toMatchObject({
      createdAt: time.toISOString(),
      updatedAt: time.toISOString(),
    });
  }
});

test("a hooked session is listed from its first prompt, before its agent has written a line", () => {
  const box = sandbox();
  const transcript_path = box.path(`../${uuid(1)}.jsonl`);
  const claude = agentSession(box, "claude-code", { transcript_path, session_id: uuid(1) });
  claude.prompt("Fix the cart");
  const listed = () => box.json(["--list-sessions"]).sessions;
  expect(listed()).toMatchObject([{ title: "Fix the cart", status: "running", messages: 0 }]);
  box.write(transcript_path, jsonl(claudeLines(1)));
  claude.stop();
  expect(listed()).toMatchObject([{ title: "Fix the cart", status: "idle", messages: 2 }]);
});
