// What a chat application does with a session.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { png } from "../projection/histories.js";
import { collect, sandbox } from "../support/sandbox.js";

const said = (content) => ({ role: "user", content });
const replied = (content) => ({ role: "assistant", content });
const texts = async (session, options) =>
  (await session.messages(options)).map(({ content }) => content[0].text);
const sent = async (session) =>
  (await session.project({ to: "openai-chat" })).request.messages.map(({ content }) => content);

async function chat(options) {
  const box = sandbox();
  const store = await box.open();
  const session = await store.session("chat", options);
  await session.append(said("one"), { id: "u1", metadata: { clientId: 1 } });
  await session.append(replied("1"), { id: "a1" });
  await session.append([said("two"), replied("2")]);
  return { box, store, session };
}

test.each([false, true])("edit and regenerate go by a message's id (ephemeral: %s)", async (ephemeral) => {
  const { session } = await chat({ ephemeral });
  expect(await session.messages()).toMatchObject([
    { id: "u1", seq: 2, role: "user", metadata: { clientId: 1 } },
    { id: "a1" },
    { id: "4" },
    { id: "5" },
  ]);
  expect([await texts(session, { limit: 1 }), await texts(session, { limit: 2, before: "4" })]).toEqual([
    ["2"],
    ["one", "1"],
  ]);
  await session.regenerate();
  await session.regenerate();
  expect(await sent(session)).toEqual(["one", "1", "two"]);
  await session.regenerate("a1");
  await session.append(replied("uno"));
  expect(await sent(session)).toEqual(["one", "uno"]);

  await expect(session.edit("u1", { role: "nobody" })).rejects.toMatchObject({ code: "bad_input" });
  await expect(session.edit("a1", said("gone"))).rejects.toMatchObject({ code: "not_found" });
  await session.edit("u1", said("ONE"));
  expect(await session.messages()).toMatchObject([{ id: "u1", metadata: { clientId: 1 } }]);
  expect(await sent(session)).toEqual(["ONE"]);
  await session.undrop({ force: true });
  expect(await texts(session)).toEqual(["one", "uno"]);
});

test("messages are whole, whatever was offloaded or compacted, and an edit reaches behind a compaction", async () => {
  const { store, session } = await chat();
  const output = "line\n".repeat(2000);
  await session.append([
    said([{ type: "image", mediaType: "image/png", data: png(4) }]),
    replied([{ type: "tool_call", id: "c", name: "read", input: {} }]),
    { role: "tool", callId: "c", content: output },
    replied("done"),
  ]);
  await session.compact();
  const messages = await store.messages("chat");
  expect(messages[4].content).toEqual([{ type: "image", mediaType: "image/png", data: png(4) }]);
  expect(messages[6].content[0].content).toEqual([{ type: "text", text: output }]);

  const copy = await store.scope("elsewhere").session("copy");
  await copy.append(messages);
  const timeless = (list) => list.map(({ time: _, ...message }) => message);
  expect(timeless(await copy.messages())).toEqual(timeless(messages));

  await session.edit(4, said("TWO"));
  expect(await sent(session)).toEqual(["one", "1", "TWO"]);
});

test("custom records and metadata are kept, forked and masked, and never sent", async () => {
  const box = sandbox();
  const store = await box.open({ settings: { redact: { patterns: ["ACME-[0-9]+"] } } });
  const session = await store.session("chat", {
    metadata: { plan: "pro", signature: `${"a".repeat(64)}ACME-1` },
  });
  await session.append(said("hello"), { metadata: { note: "ACME-2" } });
  await session.appendCustom("run-state", { step: 1, key: "ACME-3" });
  await session.append(said("again"));
  await session.appendCustom("run-state", null);
  expect((await session.custom("run-state")).map(({ data }) => data)).toEqual([
    { step: 1, key: "ACME-3" },
    null,
  ]);
  await session.drop();
  expect([(await session.custom()).length, await session.custom("other")]).toEqual([1, []]);
  expect(JSON.stringify((await session.project({ to: "anthropic" })).request)).not.toMatch(/ACME|pro/);
  for (const data of [undefined, new Map(), { n: Number.NaN }, 1n])
    await expect(session.appendCustom("bad", data)).rejects.toMatchObject({ code: "bad_input" });
  await expect(session.update({ metadata: { long: "x".repeat(70_000) } })).rejects.toMatchObject({
    code: "too_large",
  });

  await store.fork("chat", "copy");
  const fork = await store.session("copy");
  expect([await fork.custom(), await fork.messages(), fork.summary().metadata]).toEqual([
    await session.custom(),
    await session.messages(),
    session.summary().metadata,
  ]);
  const masked = [
    await collect(store.events("chat", { mask: true })),
    await store.inspect("chat", { mask: true }),
  ];
  expect(JSON.stringify(masked)).not.toContain("ACME-");
  for (const [how, hidden] of [
    ["redact", /ACME-|plan|note"|run-state/],
    ["sanitize", /ACME-|plan|note"|step"/],
  ]) {
    const out = join(box.root, how);
    await store.export("chat", { out, [how]: true });
    const files = readdirSync(out, { recursive: true, withFileTypes: true }).filter((entry) =>
      entry.isFile(),
    );
    const text = files.map((file) => readFileSync(join(file.parentPath, file.name), "latin1")).join();
    expect(text).toContain(how === "redact" ? "hello" : "run-state");
    expect(text).not.toMatch(hidden);
  }
});

test("the store changes a session that it has open, in that session's turn", async () => {
  const { store, session } = await chat({ metadata: { plan: "free", seats: 1 } });
  await session.update({ title: "Lisbon", metadata: { plan: "pro", seats: undefined } });
  const { revision } = session.summary();
  await session.update({ title: "Lisbon", metadata: { plan: "pro" } });
  expect(session.summary().revision).toBe(revision);
  await store.rename("chat", "trip");
  await store.group("trip", "team");
  await store.update("trip", { metadata: { starred: true } });
  await store.archive("trip");
  await store.drop("trip");
  await session.append(said("three"));
  expect(await sent(session)).toEqual(["one", "1", "three"]);
  const facts = { name: "trip", title: "Lisbon", group: "team", archived: true, status: "running" };
  expect([session.name, await store.inspect("trip")]).toMatchObject(["trip", facts]);
  expect(session.summary().metadata).toEqual({ plan: "pro", starred: true });
});

test("waitMs waits for a busy session, and no longer", async () => {
  const { store, session } = await chat();
  await expect(store.session("chat", { waitMs: 0 })).rejects.toMatchObject({ code: "running" });
  setTimeout(() => session[Symbol.asyncDispose](), 1300);
  const next = await store.session("chat", { waitMs: 20_000 });
  expect(await texts(next)).toHaveLength(4);
  await store[Symbol.asyncDispose]();
  await expect(next.messages()).rejects.toMatchObject({ code: "closed" });
});

test("pages of a list hold each session once, though others come meanwhile", async () => {
  const mine = (await sandbox().open()).scope("a");
  const add = async (n) => (await mine.session(`s${n}`, { metadata: { even: n % 2 === 0, n } })).close();
  for (let n = 0; n < 6; n++) await add(n);
  const all = (await mine.list()).sessions.map(({ name }) => name);
  const pages = [];
  for (let cursor, n = 10; cursor !== null; await add(n++)) {
    const page = await mine.list({ limit: 2, cursor });
    pages.push(page.sessions.map(({ name }) => name));
    cursor = page.cursor;
  }
  expect([pages.length, pages.flat()]).toEqual([3, all]);
  await expect(mine.list({ cursor: "nonsense" })).rejects.toMatchObject({ code: "bad_usage" });
  const totals = [{ even: true }, { even: 1 }, { n: 3, even: false }, { n: "3" }].map((metadata) =>
    mine.list({ metadata }),
  );
  expect((await Promise.all(totals)).map(({ total }) => total)).toEqual([5, 0, 1, 0]);
});

test("settings in code come before files and variables, and a session's before the store's", async () => {
  const box = sandbox({ TURNLOG_FORMAT: "msgpack" });
  const store = await box.open({ settings: { format: "jsonl", projecton: {} } });
  expect(box.warnings).toMatchObject([
    { message: expect.stringContaining('option: "projecton" is not a setting') },
  ]);
  const sessions = [await store.session("a"), await store.session("b", { settings: { format: "msgpack" } })];
  expect(sessions.map((session) => session.summary().format)).toEqual(["jsonl", "msgpack"]);
  await expect(box.open({ settings: { projection: { turns: 0 } } })).rejects.toThrow(
    '"projection.turns" is wrong',
  );
});
