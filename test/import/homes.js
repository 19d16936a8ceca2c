/** Agents' home folders, for the tests of sync. */
import { mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { onTestFinished } from "vitest";
import { agentById } from "../../src/agents/registry.ts";
import { collect, jsonl, TESTDATA } from "../support/sandbox.js";

export const sample = (name) => join(TESTDATA, "transcripts", name);
export const sampleLines = (name) =>
  readFileSync(sample(name), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
export const GEMINI = "gemini/session-2026-03-04T10-00-5b0e7c1a.jsonl";
export const OPENCODE = "opencode/ses_4a1b2c3d4ffeQm7XkP2vTn9Lw0.json";
export const opencodeExport = () => JSON.parse(readFileSync(sample(OPENCODE), "utf8"));

export const atHome = (box, path, content) =>
  box.write(join(box.userHome, path), Array.isArray(content) ? jsonl(content) : content);

/** What the model would be shown: the text of the messages that no rewind has taken back. */
export async function conversation(store, id) {
  const histories = new Map([[1, []]]);
  let history = [];
  for (const record of await collect(store.events(id))) {
    if (record.type === "rewind") history = histories.get(record.to);
    const text =
      record.type === "message" && !record.amends && record.content.find(({ type }) => type === "text")?.text;
    if (text) history = [...history, text];
    histories.set(record.seq, history);
  }
  return history;
}

/** Runs `work` as a turnlog whose reader is one version older, and differs by `changes`. */
export async function withOlderReader(source, changes, work) {
  const { reader } = await agentById(source).reader();
  const present = { version: undefined, ...reader };
  onTestFinished(() => Object.assign(reader, present));
  Object.assign(reader, { version: (reader.version ?? 1) - 1 }, changes(present));
  const result = await work();
  Object.assign(reader, present);
  return result;
}

/** A database with opencode's tables, open for writing as opencode has it. */
export function opencodeDatabase(path) {
  mkdirSync(dirname(path), { recursive: true });
  const db = new DatabaseSync(path);
  const times = "time_created INTEGER, time_updated INTEGER";
  db.exec(`PRAGMA journal_mode = WAL;
    CREATE TABLE session (id TEXT PRIMARY KEY, parent_id TEXT, directory TEXT, title TEXT, version TEXT, ${times});
    CREATE TABLE message (id TEXT PRIMARY KEY, session_id TEXT, ${times}, data TEXT);
    CREATE TABLE part (id TEXT PRIMARY KEY, message_id TEXT, session_id TEXT, ${times}, data TEXT)`);
  let clock = 0;
  // A prepared statement would keep the database open after `close`.
  const literal = (value) => (typeof value === "string" ? `'${value.replaceAll("'", "''")}'` : String(value));
  const put = (table, ...values) =>
    db.exec(`INSERT OR REPLACE INTO ${table} VALUES (${values.map(literal)})`);
  return {
    db,
    save({ info, messages }) {
      put(
        "session",
        info.id,
        info.parentID ?? null,
        info.directory,
        info.title,
        info.version,
        info.time.created,
        info.time.updated,
      );
      for (const {
        info: { id, sessionID: _, ...data },
        parts,
      } of messages) {
        put("message", id, info.id, data.time.created, ++clock, JSON.stringify(data));
        for (const { id: partId, sessionID: _s, messageID: _m, ...part } of parts)
          put("part", partId, id, info.id, 0, ++clock, JSON.stringify(part));
      }
    },
  };
}

/** The sample export under another id. */
export const opencodeSession = (id, info) => {
  const session = JSON.parse(
    JSON.stringify(opencodeExport())
      .replace(/\b(msg|prt)_/g, `$1_${id}`)
      .replaceAll(opencodeExport().info.id, id),
  );
  return { ...session, info: { ...session.info, ...info } };
};
