/** The samples of these agents all tell one story, in which a time in `tides.txt` is corrected. */
import { appendFileSync, cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { AGENTS, agentById } from "../../src/agents/registry.ts";
import { importedId } from "../../src/model/ids.ts";
import { recognize, recognizeAs } from "../../src/operations/import/detect.ts";
import { SiblingFiles } from "../../src/operations/import/sibling-files.ts";
import { atHome, conversation, sample, sampleLines } from "../import/homes.js";
import { buildDatabase, sampleRows } from "../support/databases.js";
import { importLines } from "../support/importing.js";
import { collect, hashes, jsonl, sandbox, until } from "../support/sandbox.js";

const [ASKED, DONE, TITLE] = ["Correct the high tide to 6:40", "The almanac now agrees.", "Tide table fix"];
const USED = { input: 120, output: 20, cacheRead: 80, cacheWrite: 0 };
const uuid = (digit) => `a${digit}c4e6f8-1b3d-4a5c-9e7f-0a2b4c6d8e1${digit}`;
const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name));
const storedBytes = (box) => Buffer.concat(filesIn(box.home).map((path) => readFileSync(path)));

const FILES = {
  qwen: `qwen/harbour/chats/${uuid(1)}.jsonl`,
  copilot: `copilot-cli/${uuid(2)}/events.jsonl`,
  droid: `droid/harbour/${uuid(3)}.jsonl`,
  openclaw: `openclaw/main/sessions/${uuid(4)}.jsonl`,
  roo: `roo/tasks/${uuid(5)}/api_conversation_history.json`,
  kimi: `kimi-code/wd_harbour_1a2b/session_${uuid(6)}/agents/main/wire.jsonl`,
  cline: "cline/1772704800000_tides/1772704800000_tides.messages.json",
  log: `vscode-chat/${uuid("b")}.jsonl`,
};

/** Where each sample goes in a home folder. */
const under = (linux, darwin, win32) => ({ linux, darwin, win32 })[process.platform];
const editor = (name) => `${under(".config", "Library/Application Support", "AppData/Roaming")}/${name}/User`;
const HOMES = {
  qwen: ".qwen/projects",
  "copilot-cli": ".copilot/session-state",
  cursor: ".cursor/projects",
  "vscode-chat": `${editor("Code")}/workspaceStorage/5f1e/chatSessions`,
  cline: ".cline/data/sessions",
  roo: `${editor("Code")}/globalStorage/rooveterinaryinc.roo-cline`,
  goose: ".local/share/goose/sessions",
  "kimi-code": ".kimi-code/sessions",
  droid: ".factory/sessions",
  openclaw: ".openclaw/agents",
  amp: ".local/share/amp/threads",
  antigravity: ".gemini/antigravity-cli/brain",
};
const DATABASES = {
  cursor: `${editor("Cursor")}/globalStorage/state.vscdb`,
  goose: ".local/share/goose/sessions/sessions.db",
  openclaw: ".openclaw/agents/main/agent/openclaw-agent.sqlite",
};

const copyHome = (box, source) =>
  cpSync(sample(source), join(box.userHome, HOMES[source]), { recursive: true });
const inHome = (box, name) =>
  join(
    box.userHome,
    name.replace(/^[^/]+/, (source) => HOMES[source]),
  );
function openDatabase(box, source, rows = sampleRows(source)) {
  const db = buildDatabase(join(box.userHome, DATABASES[source]), rows);
  onTestFinished(db.close);
  return db;
}
const syncOf = async (store, source) => {
  const { agents, failed } = await store.sync();
  expect(failed).toEqual([]);
  return agents.find((agent) => agent.source === source);
};
const roots = async (store) =>
  (await store.list({ allProjects: true })).sessions.filter(({ parentId }) => !parentId);

describe.each([
  ["qwen", "files", { agentTitle: TITLE, model: "qwen3-coder", command: "qwen --resume", children: 1 }],
  ["copilot-cli", "files", { model: "gpt-5", command: "copilot --resume" }],
  ["cursor", "files", { usage: null, toolResults: 0, command: "cursor-agent --resume", children: 1 }],
  ["cursor", "database", { usage: null, agentTitle: TITLE, model: "composer-2", resume: null, children: 1 }],
  ["vscode-chat", "files", { usage: undefined, agentTitle: TITLE, model: "gpt-5", resume: null, count: 2 }],
  ["cline", "files", { usage: { ...USED, costUsd: 0.5 }, agentTitle: TITLE, command: "cline --id" }],
  ["roo", "files", { usage: { ...USED, costUsd: 0.5 }, resume: null }],
  ["goose", "files", { agentTitle: TITLE, command: "goose session --resume --session-id" }],
  [
    "goose",
    "database",
    { agentTitle: TITLE, model: "devstral", command: "goose session --resume --session-id" },
  ],
  ["kimi-code", "files", { agentTitle: TITLE, model: "kimi-k2", command: "kimi --session", children: 1 }],
  ["droid", "files", { agentTitle: TITLE, model: "glm-5", command: "droid --resume" }],
  ["openclaw", "files", { model: "opus", resume: null }],
  ["openclaw", "database", { model: "opus", resume: null }],
  ["amp", "files", { agentTitle: TITLE, model: "opus", command: "amp threads continue" }],
  ["antigravity", "files", { model: "gemini-3.1-pro", command: "agy --conversation" }],
])("%s, in %s", (source, form, expected) => {
  const { command, children = 0, count = 1, usage, ...facts } = { usage: USED, ...expected };

  async function synced() {
    const box = sandbox();
    if (form === "files") copyHome(box, source);
    else buildDatabase(join(box.userHome, DATABASES[source]), sampleRows(source)).close();
    const before = hashes(box.userHome);
    const store = await box.open();
    expect(await syncOf(store, source)).toMatchObject({ created: count + children });
    const sessions = await roots(store);
    expect(sessions).toHaveLength(count);
    return { box, store, sessions, before };
  }

  test("a second sync finds nothing new, and the agent's files are untouched", async () => {
    const { box, store, before } = await synced();
    expect(await syncOf(store, source)).toMatchObject({ sessions: count + children, records: 0 });
    expect(hashes(box.userHome)).toEqual(before);
    expect(box.warnings).toEqual([]);
  });

  test("is listed with its facts, usage and children", async () => {
    const { store, sessions } = await synced();
    const workdir = "/home/dev/harbour";
    const createdAt = "2026-03-05T10:00:00.000Z";
    for (const { id, sourceId, ...session } of sessions) {
      expect(session).toMatchObject({
        source,
        title: ASKED,
        workdir,
        createdAt,
        toolCalls: 1,
        toolResults: 1,
        ...facts,
      });
      // The samples' folder does not exist here. turnlog can restore some agents' sessions in another.
      const isRestorable = ["qwen", "copilot"].includes(command?.split(" ")[0]);
      if (command)
        expect(session.resume).toBe(isRestorable ? `turnlog --resume ${id}` : `${command} ${sourceId}`);
      if (usage) expect(session.usage).toMatchObject(usage);
      if (usage === null) expect((await store.usage({ session: id })).total.requests).toBe(0);
      expect((await store.list({ children: id, allProjects: true })).sessions).toHaveLength(children);
    }
  });

  test("is found by a search, and its edit is among its changes", async () => {
    const { store, sessions } = await synced();
    const found = await store.search("almanac", { allProjects: true });
    for (const { id } of sessions) {
      expect(found.sessions.map((hit) => hit.id)).toContain(id);
      const { files } = await store.changes({ session: id });
      expect(files).toMatchObject([{ path: expect.stringMatching(/tides\.txt$/), added: 1, removed: 1 }]);
    }
  });

  test("can be resumed in another agent", async () => {
    const { box, store, sessions } = await synced();
    for (const { id } of sessions) {
      await store.resume(id, { in: "claude-code", workdir: box.cwd });
      const moved = filesIn(join(box.userHome, ".claude")).map((path) => readFileSync(path, "utf8"));
      expect(moved.at(-1)).toMatch(/high tide.*tool_use.*tool_result.*almanac/s);
    }
  });

  test("the agent's logins and unsent typing stay out of the store", async () => {
    const { box, store } = await synced();
    await store.close();
    expect(storedBytes(box).includes("almanac")).toBe(true);
    expect(storedBytes(box).includes("PRIVATE")).toBe(false);
  });
});

test.each(AGENTS.map(({ id }) => id))(
  "each sample of %s is taken for that, wherever it lies",
  async (source) => {
    const box = sandbox();
    const beside = /\.(?:meta|settings|usage)\.jsonl?$|(?:state|_tides|history_item|ui_messages)\.json$/;
    const found = {};
    for (const path of filesIn(sample(source))) {
      const copy = box.write(`elsewhere/${Object.keys(found).length}.txt`, readFileSync(path));
      const detected = await Promise.all([path, copy].map((each) => recognize({}, each, new SiblingFiles())));
      found[path] = detected.map(({ reader }) => reader?.source);
    }
    const expected = (path) => Array(2).fill(beside.test(path) ? undefined : source);
    expect(found).toEqual(Object.fromEntries(Object.keys(found).map((path) => [path, expected(path)])));
  },
);

test.each([
  ["cursor", "darwin", "/u/Library/Application Support/Cursor/User/globalStorage/state.vscdb"],
  ["cursor", "win32", "/roaming/Cursor/User/globalStorage/state.vscdb"],
  ["cursor", "linux", "/config/Cursor/User/globalStorage/state.vscdb"],
  ["vscode-chat", "darwin", "/u/Library/Application Support/Code - Insiders/User"],
  ["roo", "win32", "/roaming/Windsurf/User/globalStorage"],
  ["vscode-chat", "linux", "/u/.vscode-server/data/User"],
  ["vscode-chat", "linux", "/u/.local/share/code-server/User"],
  ["roo", "linux", "/u/.cursor-server/data/User/globalStorage"],
  ["goose", "win32", "/roaming/Block/goose/data/sessions"],
  ["goose", "darwin", "/u/.local/share/goose/sessions"],
  ["amp", "win32", "/u/AppData/Local/amp/threads"],
])("%s on %s is looked for in %s", (source, platform, place) => {
  const env = { APPDATA: "/roaming", XDG_CONFIG_HOME: "/config" };
  expect(agentById(source).history.places(env, "/u", platform)).toContain(place);
});

test("a session whose agent records no usage says that it is unknown", () => {
  const box = sandbox();
  const [{ id }] = box.json(["--import-session", sample("cursor")]).sessions;
  expect(box.ok(["--inspect-session", id])).toMatch(/tokens +unknown/);
});

test.each([
  ["qwen", "claude-code"],
  ["openclaw", "pi"],
  ["droid", "pi"],
  ["cline", "anthropic-messages"],
  ["roo", "anthropic-messages"],
])("what an older turnlog took %s for, as %s, is archived", async (name, former) => {
  const box = sandbox();
  const path = sample(FILES[name]);
  const { reader, identity } = await recognizeAs({}, path, new SiblingFiles(), [former]);
  const id = importedId(reader.source, identity.sourceId);
  const time = "2026-03-06T00:00:00.000Z";
  const old = [
    { seq: 1, time, type: "header", format: 1, id, source: former, sourceId: identity.sourceId },
    { seq: 2, time, type: "cursor", path, offset: 0, line: 0, prefix: 0, memory: {} },
  ];
  const store = await box.open();
  await store.import(box.write("old.jsonl", jsonl(old)));
  const [session] = (await store.import(path)).sessions;
  expect((await roots(store)).map(({ source }) => source)).toEqual([name]);
  expect(box.warnings.at(-1).message).toMatch(new RegExp(`session ${id}.*session ${session.id}.*archived`));
});

describe("Cursor", () => {
  test.each([
    ["transcript", "database"],
    ["database", "transcript"],
  ])("a chat whose %s came before its %s is one session, with its results", async (...order) => {
    const box = sandbox();
    const store = await box.open();
    for (const form of order) {
      if (form === "database") openDatabase(box, "cursor");
      else copyHome(box, "cursor");
      await syncOf(store, "cursor");
    }
    expect(await roots(store)).toMatchObject([{ messages: 5, toolCalls: 1, toolResults: 1 }]);
    expect(await syncOf(store, "cursor")).toMatchObject({ sessions: 2, records: 0 });
  });

  test("a running editor's new messages are synced and followed, and it can go on writing", async () => {
    const box = sandbox();
    const db = openDatabase(box, "cursor");
    const store = await box.open();
    await syncOf(store, "cursor");
    const [{ id }] = await roots(store);
    const [stop, seen] = [new AbortController(), []];
    const following = (async () => {
      for await (const record of store.follow(id, { signal: stop.signal })) seen.push(JSON.stringify(record));
    })();

    const { key, value } = sampleRows("cursor").cursorDiskKV[0];
    value.fullConversationHeadersOnly.push({ bubbleId: "lost", type: 2 }, { bubbleId: "new", type: 1 });
    db.put("cursorDiskKV", { key, value });
    db.put("cursorDiskKV", {
      key: `bubbleId:${uuid(8)}:new`,
      value: { bubbleId: "new", type: 1, text: "And the low?" },
    });
    await until(() => seen.join().includes("And the low?"));
    stop.abort();
    await following;
    expect(await syncOf(store, "cursor")).toMatchObject({ created: 0, updated: 1 });
    expect(await conversation(store, id)).toContain("And the low?");
    db.exec("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE");
  });
});

describe("VS Code's log", () => {
  test("a turn that was imported half done is completed, and one that was taken back is rewound", async () => {
    const box = sandbox();
    const lines = sampleLines(FILES.log);
    const path = atHome(box, `${HOMES["vscode-chat"]}/chat.jsonl`, lines.slice(0, 1));
    atHome(box, `${HOMES["vscode-chat"]}/../workspace.json`, '{"folder": "file:///c%3A/My%20Port"}');
    const store = await box.open();
    expect(await syncOf(store, "vscode-chat")).toMatchObject({ files: 1, sessions: 0 });
    for (const more of [lines.slice(1, 3), lines.slice(3)]) {
      appendFileSync(path, jsonl(more));
      await syncOf(store, "vscode-chat");
    }
    const [session] = await roots(store);
    expect(session).toMatchObject({
      workdir: "c:\\My Port",
      toolCalls: 1,
      toolResults: 1,
      usage: { input: 120 },
    });

    const again = {
      requestId: "request_3",
      message: { text: "Start over" },
      response: [{ value: "Very well." }],
    };
    appendFileSync(path, jsonl([{ kind: 2, k: ["requests"], i: 0, v: [again] }]));
    await syncOf(store, "vscode-chat");
    expect(await conversation(store, session.id)).toEqual(["Start over", "Very well."]);
  });

  test("a line that cannot be applied is named, and is not kept", async () => {
    const hostile = [
      { kind: 1, k: ["__proto__", "polluted"], v: true },
      { kind: 1, k: ["requests", 4e9], v: {} },
    ];
    const torn = '{"kind":1,"k":["inputState","inputText"],"v":"PRIVATE';
    const { box, summary } = await importLines(jsonl([...sampleLines(FILES.log), ...hostile]) + torn);
    expect([summary.toolCalls, {}.polluted, storedBytes(box).includes("PRIVATE")]).toEqual([
      1,
      undefined,
      false,
    ]);
    expect(box.warnings.map(({ message }) => /line (\d+)/.exec(message)[1])).toEqual(["10", "11", "12"]);
  });
});

test("a log whose only request is damaged is refused, and not passed over as empty", async () => {
  await expect(importLines(`${jsonl(sampleLines(FILES.log).slice(0, 1))}{"kind":2,\n`)).rejects.toThrow(
    /without line 2/,
  );
});

test("an integer that a number cannot hold does not cost a database its session", async () => {
  const box = sandbox();
  const rows = sampleRows("goose");
  [rows.sessions[0].accumulated_input_tokens, rows.messages[0].created_timestamp] = [2 ** 53, -(2 ** 62)];
  buildDatabase(box.path("big.db"), rows).close();
  const { sessions, failed } = await (await box.open()).import(box.path("big.db"));
  expect([sessions[0].messages, failed]).toEqual([4, []]);
});

describe("Copilot CLI's usage", () => {
  const event = (type, data) => ({ type, data, id: crypto.randomUUID(), parentId: null });
  const replies = (count) =>
    Array.from({ length: count }, () => event("assistant.message", { content: "More." }));
  const shutdown = (count, inputTokens, outputTokens) =>
    event("session.shutdown", {
      modelMetrics: {
        "gpt-5": { requests: { count }, usage: { inputTokens, outputTokens, cacheReadTokens: 80 } },
      },
    });
  const record = event("session.usage_record", {
    usage: { model: "gpt-5", inputTokens: 7, outputTokens: 3 },
  });

  test.each([
    ["totals that run on", [...replies(1), shutdown(3, 300, 30)], 30],
    ["totals that start again", [...replies(1), shutdown(1, 100, 10)], 30],
    ["totals that start again, and pass the earlier ones", [...replies(3), shutdown(3, 300, 30)], 50],
    ["a resume that asked nothing", [shutdown(2, 200, 20)], 20],
    ["requests that are reported one by one", [record, ...replies(1), shutdown(3, 207, 23)], 23],
  ])("after %s", async (_, more, output) => {
    const { summary } = await importLines([...sampleLines(FILES.copilot), ...more]);
    expect(summary.usage.output).toBe(output);
  });
});

test("what is kept beside a transcript is synced when only that changes", async () => {
  const box = sandbox();
  for (const source of ["droid", "copilot-cli"]) copyHome(box, source);
  const store = await box.open();
  await store.sync();
  box.write(
    inHome(box, FILES.droid).replace(/jsonl$/, "settings.json"),
    '{"tokenUsage": {"inputTokens": 500, "outputTokens": 50}}',
  );
  box.write(
    join(inHome(box, FILES.copilot), "../workspace.yaml"),
    "name: 'Tides: it''s done'\nuser_named: true\n",
  );
  await store.sync();
  const by = Object.fromEntries((await roots(store)).map((session) => [session.source, session]));
  expect([by.droid.usage.output, by["copilot-cli"].title]).toEqual([50, "Tides: it's done"]);
});

test("an older Cline task has its folder in a shared list, its results as text, and its caches apart", async () => {
  const box = sandbox();
  const storage = `${editor("Code")}/globalStorage/saoudrizwan.claude-dev`;
  const user = (...texts) => ({ role: "user", content: texts.map((text) => ({ type: "text", text })) });
  const messages = [
    user(`<task>\n${ASKED}\n</task>`),
    { role: "assistant", content: "<read_file><path>tides.txt</path></read_file>" },
    user("[read_file for 'tides.txt'] Result:", "high 6:04"),
    { role: "assistant", content: DONE },
    user(
      "[attempt_completion] Result:",
      "The user has provided feedback.\n<feedback>\nAnd the low?\n</feedback>",
    ),
  ];
  const request = {
    ts: 1,
    say: "api_req_started",
    text: '{"tokensIn": 100, "tokensOut": 5, "cacheReads": 40}',
  };
  atHome(box, `${storage}/tasks/1772704800000/api_conversation_history.json`, JSON.stringify(messages));
  atHome(box, `${storage}/tasks/1772704800000/ui_messages.json`, JSON.stringify([request]));
  atHome(
    box,
    `${storage}/state/taskHistory.json`,
    '[{"id": "1772704800000", "cwdOnTaskInitialization": "/port"}]',
  );
  const store = await box.open();
  await syncOf(store, "roo");
  const [session] = await roots(store);
  expect(session).toMatchObject({
    workdir: "/port",
    createdAt: "2026-03-05T10:00:00.000Z",
    usage: { input: 100, cacheRead: 40 },
  });
  const prompts = (await collect(store.events(session.id))).filter(({ role }) => role === "user");
  expect(prompts.map(({ typed, voice }) => typed ?? voice)).toEqual([ASKED, "And the low?"]);
  expect(session).toMatchObject({ toolCalls: 1, toolResults: 1 });
});

test("Goose's sessions of one id from two machines stay two, and a migrated one stays one", async () => {
  const box = sandbox();
  const store = await box.open();
  const other = sampleRows("goose");
  other.sessions[0].created_at = "2026-03-05 15:30:00";
  const migrated = JSON.parse(
    JSON.stringify(sampleRows("goose")).replaceAll("20260305_1", "20260305_100000"),
  );
  await store.import(sample("goose"));
  for (const [index, rows] of [sampleRows("goose"), other, migrated].entries()) {
    buildDatabase(box.path(`${index}.db`), rows).close();
    await store.import(box.path(`${index}.db`));
  }
  expect(await roots(store)).toMatchObject(Array(3).fill({ messages: 4, usage: USED }));
});

test("OpenClaw's session goes on in its database, where events may be compressed", async () => {
  const box = sandbox();
  copyHome(box, "openclaw");
  atHome(box, `${HOMES.openclaw}/main/sessions/${uuid(4)}.trajectory.jsonl`, [{ traceSchema: "openclaw" }]);
  const store = await box.open();
  await syncOf(store, "openclaw");
  const message = { role: "user", content: "[cron:daily] Check the tides" };
  const text = Buffer.from(
    JSON.stringify({ type: "message", id: "00000005", parentId: "00000004", message }),
  );
  // A Zstandard frame with one raw block.
  const head = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0x20, text.length, 0, 0, 0]);
  head.writeUIntLE(text.length * 8 + 1, 6, 3);
  const db = openDatabase(box, "openclaw");
  db.put("transcript_events", { session_id: uuid(4), seq: 6, event_zstd: Buffer.concat([head, text]) });
  expect(await syncOf(store, "openclaw")).toMatchObject({ sessions: 1, created: 0, updated: 1 });
  const [session] = await roots(store);
  expect(session).toMatchObject({ messages: 5, usage: USED });
  expect((await collect(store.events(session.id))).findLast(({ role }) => role).voice).toBe("injected");
});

test("Cline's file is Cline's with its numbers in quotes", async () => {
  const quoted = readFileSync(sample(FILES.cline), "utf8").replace(/": (\d[\d.]*)/g, '": "$1"');
  expect((await importLines(quoted)).summary).toMatchObject({ source: "cline", usage: USED });
});

test("Kimi Code's undo takes back a turn", async () => {
  const said = (text) => ({
    type: "context.append_message",
    message: { role: "user", content: [{ type: "text", text }] },
  });
  const lines = [
    ...sampleLines(FILES.kimi),
    said("A mistake"),
    { type: "context.undo", count: 1 },
    said("Thanks"),
  ];
  const { store, summary } = await importLines(lines);
  expect((await conversation(store, summary.id)).slice(-2)).toEqual([DONE, "Thanks"]);
});

test.each([
  ["qwen", FILES.qwen],
  ["copilot-cli", FILES.copilot],
])("a session that %s has lost is put back as it was", async (source, name) => {
  const box = sandbox();
  const lines = JSON.parse(JSON.stringify(sampleLines(name)).replaceAll("/home/dev/harbour", box.cwd));
  const store = await box.open();
  const [{ id }] = (await store.import(box.write(name, jsonl(lines)))).sessions;
  await store.resume(id);
  const [path] = filesIn(box.userHome).filter((each) => each.endsWith(".jsonl"));
  expect(readFileSync(path, "utf8").trim().split("\n").map(JSON.parse)).toEqual(lines);
  expect(await syncOf(store, source)).toMatchObject({ sessions: 1, created: 0 });
  expect(await roots(store)).toMatchObject([{ messages: 4, usage: USED }]);
});
