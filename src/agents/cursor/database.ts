/**
 * The editor's `state.vscdb`. It can be gigabytes, and also holds the login and each chat's encryption keys. So rows
 * are found by the index on their keys, and of a chat's own row only the fields that are named here leave SQLite.
 */
import { asArray, asObject, asString, isObject, type Json, type JsonObject } from "../../model/json.js";
import { embedded, pathOfUri } from "../fields.js";
import type { Reader, SqlQuery } from "../reader.js";

const VALUE = "CAST(value AS TEXT)";
const FACTS = {
  name: "name",
  createdAt: "createdAt",
  model: "modelConfig.modelName",
  folder: "workspaceIdentifier.uri",
  children: "subagentComposerIds",
  // These change as a chat goes on.
  updatedAt: "lastUpdatedAt",
  savedAt: "conversationCheckpointLastUpdatedAt",
  status: "status",
};

const fields = (...paths: string[]) =>
  `CASE WHEN json_valid(${VALUE}) THEN json_extract(${VALUE}, ${paths.map((path) => `'$.${path}'`).join()}) END`;

/** The keys that begin with `prefix` and a colon. A semicolon is the next character. */
const under = (column: string, prefix: string) =>
  `${column} > ${prefix} || ':' AND ${column} < ${prefix} || ';'`;

function factsIn(list: Json | undefined): JsonObject {
  const values = asArray(embedded(list));
  return Object.fromEntries(Object.keys(FACTS).map((name, index) => [name, values[index] ?? undefined]));
}

/** Each chat's folder. The list of chats was one row, and is now a table. */
function foldersIn(query: SqlQuery): Map<Json | undefined, Json | undefined> {
  const hasTable =
    query("SELECT name FROM pragma_table_info('composerHeaders') WHERE name = 'value'").length > 0;
  const [list] = query(`SELECT ${VALUE} AS value FROM ItemTable WHERE key = 'composer.composerHeaders'`);
  const rows = hasTable ? query(`SELECT ${VALUE} AS value FROM composerHeaders`) : [];
  const heads = [
    ...asArray(asObject(embedded(list?.value)).allComposers),
    ...rows.map(({ value }) => embedded(value)),
  ];
  return new Map(
    heads.map(asObject).map((head) => [head.composerId, asObject(head.workspaceIdentifier).uri]),
  );
}

/** The lines that differ, with as many around them as it takes to tell where they were. */
function changedStretch(before: string, after: string): JsonObject {
  const old = before.split(/(?<=\n)/);
  const now = after.split(/(?<=\n)/);
  const shared = Math.min(old.length, now.length);
  let head = 0;
  let tail = 0;
  while (head < shared && old[head] === now[head]) head++;
  while (head + tail < shared && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  for (let around = 2; ; around *= 4) {
    const stretch = (lines: string[]) =>
      lines.slice(Math.max(0, head - around), lines.length - tail + around).join("");
    const text = stretch(old);
    if (before.indexOf(text) === before.lastIndexOf(text)) return { before: text, after: stretch(now) };
  }
}

/** An edit's arguments lack its text. Its result names the rows that hold the file as it was, and as it became. */
function editOf(query: SqlQuery, bubble: JsonObject): JsonObject | undefined {
  const { beforeContentId, afterContentId } = asObject(embedded(asObject(bubble.toolFormerData).result));
  const text = (key: Json | undefined) =>
    typeof key === "string" && /^composer\.content\.\w+$/.test(key)
      ? query(`SELECT ${VALUE} AS value FROM cursorDiskKV WHERE key = argument(0)`, key)[0]?.value
      : undefined;
  const [before, after] = [text(beforeContentId), text(afterContentId)].map(asString);
  return before === undefined || after === undefined ? undefined : changedStretch(before, after);
}

export const database: Reader["database"] = {
  tables: ["cursorDiskKV", "ItemTable"],

  /** A row that is written again gets a new rowid, which the index has. So no message is read to see that none changed. */
  sessions(query) {
    const chats = query(`SELECT substr(key, 14) AS id, rowid || ':' || octet_length(value) AS stamp,
        ${fields(...Object.values(FACTS), "conversation[0].type")} AS facts,
        (SELECT count(*) || ':' || total(b.rowid) FROM cursorDiskKV b
          WHERE ${under("b.key", "'bubbleId:' || substr(c.key, 14)")}) AS bubbles
      FROM cursorDiskKV c WHERE ${under("key", "'composerData'")}`)
      // A draft has no messages. The oldest chats have theirs in their own row.
      .filter(
        ({ facts, bubbles }) =>
          facts && (!String(bubbles).startsWith("0:") || asArray(embedded(facts)).at(-1)),
      )
      .map(({ id, stamp, facts, bubbles }) => ({ id, facts: factsIn(facts), rows: `${stamp} ${bubbles}` }));
    const folders = foldersIn(query);
    const parents = new Map(
      chats.flatMap(({ id, facts }) => asArray(facts.children).map((child) => [child, id])),
    );
    return chats.map(({ id, facts, rows }) => {
      const parent = parents.get(id ?? null);
      const workdir = pathOfUri(facts.folder ?? folders.get(id) ?? folders.get(parent));
      return {
        first: { $chat: { id, parent, workdir, createdAt: facts.createdAt } },
        version: JSON.stringify([rows, facts.updatedAt, facts.savedAt, facts.status, facts.name]),
      };
    });
  },

  lines(query, id) {
    const [chat = {}] = query(
      `SELECT ${fields(...Object.values(FACTS))} AS facts, ${fields("fullConversationHeadersOnly", "conversation")} AS lists
        FROM cursorDiskKV WHERE key = 'composerData:' || argument(0)`,
      id,
    );
    const rows = query(
      `SELECT key, ${VALUE} AS value FROM cursorDiskKV WHERE ${under("key", "'bubbleId:' || argument(0)")}`,
      id,
    );
    const byKey = new Map(rows.map(({ key, value }) => [key, value]));
    const [order, inline] = asArray(embedded(chat.lists)).map(asArray);
    const listed = (order ?? []).map((head) =>
      embedded(byKey.get(`bubbleId:${id}:${asString(asObject(head).bubbleId)}`)),
    );
    const { name, model, createdAt } = factsIn(chat.facts);
    return [
      { $chat: { id, name, model, createdAt } },
      // A header may lack its row. The text of a row that is not JSON cannot be rid of its keys, so it is not kept.
      ...(listed.length > 0 ? listed : (inline ?? []))
        .filter((bubble) => bubble !== undefined && bubble !== null)
        .map((bubble) => (isObject(bubble) ? { $bubble: bubble, edit: editOf(query, bubble) } : null)),
    ];
  },
};
