import { chmodSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect, test } from "vitest";
import { conversation, opencodeDatabase, opencodeExport } from "../import/homes.js";
import { importLines } from "../support/importing.js";
import { collect, sandbox } from "../support/sandbox.js";

const START = 1792558196000;
const PICTURE = Buffer.from("not much of a picture");
const tokens = { input: 100, output: 10, reasoning: 5, cache: { read: 0, write: 0 } };
const at = (nth, type, fields) => ({ id: `msg_v${nth}`, type, time: { created: START + nth }, ...fields });
const reply = (nth, ...content) =>
  at(nth, "assistant", { model: { id: "m", providerID: "p" }, content, finish: "stop", cost: 0.25, tokens });
const text = (text) => ({ type: "text", text });
const call = (id, state) => ({
  type: "tool",
  id,
  name: "shell",
  state: { input: { command: id }, ...state },
});
const picture = { mime: "image/png", source: { type: "inline" }, data: PICTURE.toString("base64") };

const MESSAGES = [
  at(1, "user", {
    text: "why is the walrus slow",
    files: [picture],
    skills: [{ id: "s", text: "Be brief." }],
  }),
  reply(
    2,
    { type: "reasoning", text: "Time it.", native: { signature: "x" } },
    call("passes", { status: "completed", content: [text("a"), text("b")], metadata: { exit: 3 } }),
    call("fails", { status: "error", error: { type: "tool.execution", message: "No such file" } }),
  ),
  at(3, "system", { text: "The tools have changed." }),
  at(4, "compaction", {
    status: "completed",
    summary: "So far.",
    metadata: { keepID: "msg_v2" },
    cost: 0.25,
    tokens,
  }),
  at(5, "synthetic", { text: "Go on." }),
  reply(6, text("It sleeps.")),
  at(7, "shell", { command: "ls", output: { output: "a.txt" } }),
  at(8, "idle", { outcome: "succeeded" }),
];
const INFO = {
  id: "ses_new",
  title: "Walrus",
  time: { created: START, updated: START },
  location: { directory: "/home/dev/shop" },
};
const EXPORT = JSON.stringify({ info: INFO, messages: MESSAGES });

const literal = (value) => (typeof value === "string" ? `'${value.replaceAll("'", "''")}'` : String(value));

function addVersion2(db, id, messages) {
  db.exec(`CREATE TABLE IF NOT EXISTS session_v2 (id PRIMARY KEY, parent_id, directory, title, time_created, time_updated);
    CREATE TABLE IF NOT EXISTS session_message (id, session_id, type, seq, time_updated, data);
    INSERT OR REPLACE INTO session_v2 VALUES ('${id}', NULL, '/home/dev/shop', 'Walrus', ${START}, ${START});
    DELETE FROM session_message WHERE session_id = '${id}'`);
  for (const [seq, { id: key, type, ...data }] of messages.entries())
    db.exec(
      `INSERT INTO session_message VALUES (${[key, id, type, seq, data.time.created, JSON.stringify(data)].map(literal)})`,
    );
}

test("an export gives its messages, results, compaction and usage, with no warning", async () => {
  const { box, records, summary } = await importLines(EXPORT);
  expect(summary).toMatchObject({
    title: "why is the walrus slow",
    workdir: "/home/dev/shop",
    messages: 6,
    usage: { input: 300, output: 45, costUsd: 0.75 },
  });
  expect(records.find(({ role }) => role === "tool").content).toMatchObject([
    { exitCode: 3, content: [{ text: "a" }, { text: "b" }] },
    { isError: true, content: [{ text: "No such file" }] },
  ]);
  expect(records[records.find(({ type }) => type === "compaction").keepFrom - 1].responseId).toBe("msg_v2");
  expect(box.warnings).toEqual([]);
});

test("a database gives what its export does, with pictures and parts from their tables, and no credential", async () => {
  const box = sandbox();
  const [store, db] = [await box.open(), new DatabaseSync(box.path("opencode.db"))];
  const [prompt, working, ...others] = MESSAGES;
  const hash = "ab".repeat(32);
  const files = [{ ...picture, data: undefined, uri: `media:${hash}` }];
  addVersion2(db, INFO.id, [{ ...prompt, files }, { ...working, content: [] }, ...others]);
  db.exec(`CREATE TABLE blob (hash, data); INSERT INTO blob VALUES ('${hash}', x'${PICTURE.toString("hex")}');
    CREATE TABLE credential (value); INSERT INTO credential VALUES ('hunter2');
    CREATE TABLE session_part (message_id, session_id, ordinal, time_updated, data)`);
  for (const [ordinal, part] of working.content.entries())
    db.exec(
      `INSERT INTO session_part VALUES (${[working.id, INFO.id, ordinal, 0, JSON.stringify(part)].map(literal)})`,
    );
  db.close();
  const [{ id }] = (await store.import(box.path("opencode.db"))).sessions;
  await store.import(box.write("export.json", EXPORT));
  const records = await collect(store.events(id));
  expect(records.filter(({ type }) => type === "message")).toHaveLength(6);
  expect(JSON.stringify(records)).not.toContain("hunter2");
  expect(box.warnings).toEqual([]);
});

test("a session goes on through an upgrade with nothing repeated, and can be reverted past it", async () => {
  const box = sandbox();
  const [store, path, old] = [await box.open(), box.path("opencode.db"), opencodeExport()];
  const { db, save } = opencodeDatabase(path);
  save(old);
  const [before] = (await store.import(path)).sessions;
  const said = await conversation(store, before.id);
  const copies = old.messages.map(({ info: { id, role, time } }) => ({
    id,
    type: role,
    time,
    text: "a copy",
  }));
  addVersion2(db, old.info.id, [
    ...copies,
    { ...at(0, "synthetic", { text: "split off" }), time: copies[0].time },
    at(1, "user", { text: "okapi" }),
  ]);
  addVersion2(db, "ses_new", MESSAGES);
  expect((await store.import(path)).sessions).toMatchObject([
    { id: before.id, messages: before.messages + 1, usage: before.usage },
    { messages: 6 },
  ]);
  expect(await conversation(store, before.id)).toEqual([...said, "okapi"]);

  addVersion2(db, old.info.id, [at(2, "user", { text: "zebra" })]);
  db.close();
  await store.import(path);
  expect([await conversation(store, before.id), box.warnings]).toEqual([["zebra"], []]);
});

async function resumedIn(version, document) {
  const box = sandbox();
  const script = `#!/bin/sh\n[ "$1 $2 $3" = "session import --standalone" ] && /bin/cp "$4" given.json\necho "${version}"`;
  chmodSync(box.write("../bin/opencode", script), 0o755);
  const store = await box.open({ env: { PATH: join(box.root, "bin") } });
  const [session] = (await store.import(box.write("export.json", document))).sessions;
  const { message } = await store.resume(session.id, { workdir: "." }).catch((error) => error);
  return { box, store, session, message };
}

test("it is handed back to version 2 with equal messages, and version 1 is not given it", async () => {
  const { box } = await resumedIn("opencode v2.2.5", EXPORT);
  expect(JSON.parse(box.read("given.json")).messages).toEqual(MESSAGES);
  expect((await resumedIn("1.19.5", EXPORT)).message).toMatch(/from opencode 2.*Upgrade/);
});

test("a session of version 1 is handed to version 2 as the same messages and requests", async () => {
  const { box, store, session } = await resumedIn("opencode v2.2.5", JSON.stringify(opencodeExport()));
  const { id, messages, toolCalls, toolResults, usage } = session;
  expect((await store.import(box.path("given.json"))).sessions).toMatchObject([
    { id, messages, toolCalls, toolResults, usage },
  ]);
});
