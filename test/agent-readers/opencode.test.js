import { truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { importedId } from "../../src/model/ids.ts";
import {
  conversation,
  OPENCODE,
  opencodeDatabase,
  opencodeExport,
  opencodeSession,
  sample,
} from "../import/homes.js";
import { importLines } from "../support/importing.js";
import { collect, hashes, sandbox } from "../support/sandbox.js";

async function withDatabase(...sessions) {
  const box = sandbox();
  const path = box.path("odd #?% name/opencode.db");
  const database = opencodeDatabase(path);
  for (const session of sessions) database.save(session);
  return { box, path, store: await box.open(), ...database };
}

const prompt = (id, text) => ({
  info: { id, role: "user", time: { created: 1772704900000 } },
  parts: [{ id: `prt_${id}`, type: "text", text }],
});

test("the database and an export give the same messages", async () => {
  const { store, path, db } = await withDatabase(opencodeExport());
  db.close();
  const [session] = (await store.import(path)).sessions;
  expect(session).toMatchObject({
    id: importedId("opencode", opencodeExport().info.id),
    agentTitle: "Flaky checkout test",
    messages: 4,
  });
  await store.import(sample(OPENCODE));
  expect((await collect(store.events(session.id))).filter(({ type }) => type === "message")).toHaveLength(4);
});

test("reading a closed database changes nothing and leaves nothing in its folder", async () => {
  const { box, store, path, db } = await withDatabase(opencodeExport());
  db.close();
  const before = hashes(box.cwd);
  expect((await store.import(path)).sessions).toHaveLength(1);
  expect(hashes(box.cwd)).toEqual(before);
});

test("a database that is being written gives what is committed, and later only what changed", async () => {
  const [quiet, busy] = [opencodeSession("ses_a"), opencodeSession("ses_b", { parentID: "ses_a" })];
  const running = structuredClone(busy);
  running.messages.length = 2;
  running.messages[1].info = {
    role: "assistant",
    id: busy.messages[1].info.id,
    time: { created: 1772704802000 },
  };
  running.messages[1].parts[1].state = { status: "running", input: { command: "npm test checkout" } };
  const { box, path, db, save } = await withDatabase(quiet, running);
  const imported = () => box.json(["--import-session", path]).sessions;

  db.exec("BEGIN");
  save(busy);
  const [parent, child] = imported();
  expect(child).toMatchObject({ parentId: parent.id, toolCalls: 1, toolResults: 0 });
  db.exec("COMMIT");
  expect(imported()).toMatchObject([
    { added: 0 },
    { messages: 4, toolCalls: 1, toolResults: 1, usage: parent.usage },
  ]);
  db.close();
});

test("a database that has been read can be closed by its owner as if it had not", async () => {
  const { box, store, path, db } = await withDatabase(opencodeExport());
  expect((await store.import(path)).sessions).toHaveLength(1);
  db.close();
  expect(Object.keys(hashes(box.cwd))).toEqual([expect.stringMatching(/opencode\.db$/)]);
});

test("messages that opencode reverted are rewound, and kept", async () => {
  const session = opencodeExport();
  const { store, path, db, save } = await withDatabase({
    ...session,
    messages: [session.messages[0], prompt("msg_08", "zebra")],
  });
  const [{ id }] = (await store.import(path)).sessions;
  db.exec("DELETE FROM message WHERE id = 'msg_08'");
  save({ ...session, messages: [prompt("msg_09", "okapi")] });
  db.close();
  await store.import(path);
  expect(await conversation(store, id)).toEqual(["The naïve checkout test is flaky", "okapi"]);
  expect((await store.search("zebra")).total).toBe(1);
});

test("importing the database does not bring back a session that was deleted here", async () => {
  const { store, path, db } = await withDatabase(opencodeSession("ses_a"), opencodeSession("ses_b"));
  db.close();
  const [gone, kept] = (await store.import(path)).sessions;
  await store.delete(gone.id);
  expect((await store.import(path)).sessions.map(({ id }) => id)).toEqual([kept.id]);
});

test("a row that is not JSON is kept, and a damaged database is refused by name", async () => {
  const { box, store, path, db } = await withDatabase(opencodeExport());
  db.exec("UPDATE message SET data = '{oops' WHERE id = 'msg_03'");
  db.close();
  const [{ id }] = (await store.import(path)).sessions;
  expect(JSON.stringify(await collect(store.events(id)))).toMatch(/\{oops.*does not await/);
  expect(box.warnings).toMatchObject([{ code: "bad_line" }, { code: "unknown_kind" }]);
  truncateSync(path, 5000);
  await expect(store.import(path)).rejects.toThrow(/Cannot read the database .*opencode.db/);
});

test("a session that is only in a newer table is kept and reported, and not taken for empty", async () => {
  const { box, store, path, db } = await withDatabase({ ...opencodeExport(), messages: [] });
  db.exec(
    `CREATE TABLE session_message (session_id, data); INSERT INTO session_message SELECT id, 'zebra' FROM session`,
  );
  db.close();
  const [{ id }] = (await store.import(path)).sessions;
  expect(JSON.stringify(await collect(store.events(id)))).toContain("zebra");
  expect(box.warnings).toMatchObject([{ code: "bad_line" }, { code: "unknown_kind" }]);
});

test("a summary becomes a compaction", async () => {
  const session = opencodeExport();
  session.messages[2].info.summary = true;
  const { records, summary } = await importLines(JSON.stringify(session));
  expect(records.find(({ type }) => type === "compaction").summary).toBe(
    "The test does not await the last insert.",
  );
  expect(summary.usage.output).toBe(47);
});
