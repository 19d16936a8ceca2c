// Opening a store in a database, and what each way for the database to fail looks like.
import { existsSync } from "node:fs";
import { inspect } from "node:util";
import pg from "pg";
import { expect, onTestFinished, test, vi } from "vitest";
import { openPostgresStore } from "../../src/postgres/index.ts";
import { SCHEMA_VERSION } from "../../src/postgres/schema.ts";
import { PASSWORD } from "../support/postgres.js";
import { until } from "../support/sandbox.js";
import { databaseSandboxes, ROUTES } from "./database.js";
import { faultyProxy } from "./proxy.js";

const database = databaseSandboxes();

const said = (content) => ({ role: "user", content });
const errorOf = (call) =>
  call.then(
    () => expect.unreachable(),
    (error) => error,
  );

/** Checks an error's code and message, and that nothing a logger would print of it has the password. */
function expectError(error, code, message) {
  expect(error).toMatchObject({ name: "TurnlogError", code, message: expect.stringMatching(message) });
  expect(inspect(error, { depth: null, showHidden: true })).not.toMatch(/c0rrect|rse@/);
}

test.for(ROUTES)("ten replicas that start at once $route make the schema once", async (route) => {
  const box = await database({}, route);
  const replicas = await Promise.all(Array.from({ length: 10 }, () => box.connect()));
  await Promise.all(replicas.map(async (store, index) => (await store.session(`s${index}`)).close()));
  expect((await replicas[0].list()).total).toBe(10);
  expect(await box.sql("SELECT version FROM format")).toEqual([{ version: SCHEMA_VERSION }]);
});

test("a replica that stalls while it makes the schema does not keep the others from starting", async () => {
  const box = await database();
  const proxy = await faultyProxy(box.server);
  const trap = proxy.trap(["CREATE SCHEMA"]);
  // The replica's own timers stand still, as those of a stopped process do.
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => vi.useRealTimers());
  const stalled = Promise.allSettled([box.connect({ url: proxy.url, timeoutMs: 1000 })]);
  await Promise.race([trap, stalled]);
  expect((await (await box.connect()).list()).total).toBe(0);
  await stalled;
});

test("limits too long for a timer are taken as very long", async () => {
  const box = await database();
  const store = await box.connect({ timeoutMs: Number.MAX_SAFE_INTEGER, leaseMs: Number.MAX_SAFE_INTEGER });
  expect(await (await store.session("chat")).append(said("one"))).toEqual({ seq: 2 });
});

test("a newer schema is refused, and left as it is", async () => {
  const box = await database();
  await box.connect();
  await box.sql("UPDATE format SET version = 99");
  expectError(await errorOf(box.connect()), "newer_format", /version 99 .* Upgrade turnlog/);
  expect(await box.sql("SELECT version FROM format")).toEqual([{ version: 99 }]);
});

test("totals that another version of turnlog saved are computed again from the records", async () => {
  const box = await database();
  const store = await box.connect();
  const session = await store.session("chat");
  await session.append([said("one"), { role: "assistant", content: "two", usage: { input: 7, output: 2 } }]);
  await session.close();
  const answers = async () => [await store.inspect("chat"), await store.usage()];
  const before = await answers();
  await box.sql(`UPDATE sessions SET fold = '{"version": 1}'; DELETE FROM requests`);
  expect(await answers()).toEqual(before);
  expect((await box.sql("SELECT fold FROM sessions"))[0].fold).toContain("one");
});

test("a mistake in the options or the URL is named, without the password", async () => {
  const box = await database();
  const { url, port } = box.server;
  const failure = (options) => errorOf(openPostgresStore({ env: box.env, ...options }));
  expectError(await failure({}), "bad_usage", /"url" or "pool"/);
  expectError(await failure({ url, home: "x" }), "bad_usage", /"home"/);
  expectError(await failure({ url, schema: 'x"; DROP' }), "bad_usage", /"schema"/);
  expectError(await failure({ pool: new pg.Client(url) }), "bad_usage", /not a single Client/);
  expectError(
    await failure({ url: `postgres://app:${PASSWORD}@127.0.0.1:${port}/x` }),
    "bad_config",
    /percent/,
  );
  expectError(await failure({ url: url.replace("postgres:", "mysql:") }), "bad_config", /must look like/);
  expectError(await failure({ url: url.replace("app:", "app:x") }), "bad_config", /refused the login/);
  expectError(await failure({ url: `${url}2` }), "bad_config", /"postgres2" does not exist/);
  expectError(await failure({ url: `${url}?sslmode=verify-full` }), "bad_config", /SSL/);
  expect((await box.connect()).home).toBe(`127.0.0.1:${port}/postgres`);
});

test("while the database is down, calls fail, and afterwards the same session goes on", async () => {
  const box = await database();
  const { url } = await faultyProxy(box.server);
  const store = await box.connect({ url });
  const session = await store.session("chat");
  await session.append(said("one"));
  await box.server.stop("SIGQUIT");
  expectError(await errorOf(session.append(said("two"), { id: "m" })), "unavailable", /cannot be reached/);
  expectError(await errorOf(box.connect({ url })), "unavailable", /cannot be reached/);
  await box.server.start();
  await session.append(said("two"), { id: "m" });
  expect((await store.inspect("chat")).messages).toBe(2);
});

test("a URL without its password is refused at once, and the command ends", async () => {
  const box = await database();
  await box.sql("CREATE ROLE scram LOGIN PASSWORD 'secret'");
  const url = `postgres://scram@127.0.0.1:${box.server.port}/postgres`;
  // The server gives up on a login after a minute, and would then end a command that had left its socket open.
  const { status, stderr } = box.run(["--list-sessions"], {
    env: { TURNLOG_DATABASE_URL: url },
    timeout: 50_000,
  });
  expect(stderr).toContain("refused the login");
  expect([null, 0, 4]).not.toContain(status);
});

test("a follower waits out an outage, and misses nothing", async () => {
  const box = await database();
  const store = await box.connect();
  const session = await store.session("chat");
  await session.append(said("one"));
  const follower = store.follow("chat");
  expect((await follower.next()).value.seq).toBe(2);
  await box.server.stop();
  const next = follower.next();
  await until(() => box.warnings.length > 0);
  await box.server.start();
  await session.append(said("two"));
  expect((await next).value.content[0].text).toBe("two");
  expect(box.warnings).toHaveLength(1);
});

test("the command is told the id of a tenant's session, and a server is not", async () => {
  const box = await database();
  const store = await box.connect();
  const { id } = await store.scope("t").session("chat");
  expect((await errorOf((await box.connect({ exact: false })).inspect("chat"))).message).toContain(id);
  expect((await errorOf(store.inspect("chat"))).message).not.toContain(id);
});

test("a read-only database can be opened and read, and says why it cannot be written", async () => {
  const box = await database();
  const session = await (await box.connect()).session("chat");
  await session.append(said("one"));
  await session.close();
  const replica = await box.connect({
    url: `${box.server.url}?options=-c%20default_transaction_read_only%3Don`,
  });
  expect(await replica.messages("chat")).toHaveLength(1);
  expectError(await errorOf(replica.session("chat")), "unavailable", /is read-only/);
});

test("an append to a full database stores none of its records, and can be made again", async () => {
  const box = await database();
  const store = await box.connect();
  const session = await store.session("chat");
  // The server raises this state when it cannot extend a table's file.
  await box.sql(`
    CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql
      AS 'BEGIN RAISE disk_full USING MESSAGE = ''No space left on device''; END';
    CREATE TRIGGER no_room BEFORE INSERT ON blobs FOR EACH ROW EXECUTE FUNCTION no_room()`);
  const call = { role: "assistant", content: [{ type: "tool_call", id: "c", name: "read", input: {} }] };
  const turn = [said("one"), call, { role: "tool", callId: "c", content: "line\n".repeat(5000) }];
  expectError(await errorOf(session.append(turn)), "disk_full", /Free some space/);
  expect(await session.messages()).toEqual([]);
  await box.sql("DROP TRIGGER no_room ON blobs");
  await session.append(turn);
  expect((await store.messages("chat"))[2].content[0].content[0].text).toHaveLength(25_000);
});

test("a session whose last record finds no room is released all the same", async () => {
  const box = await database();
  const session = await (await box.connect()).session("chat");
  await box.sql(`
    CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
    CREATE TRIGGER no_room BEFORE INSERT ON records FOR EACH ROW EXECUTE FUNCTION no_room()`);
  expectError(await errorOf(session.close({ status: "completed" })), "disk_full", /Free some space/);
  expect(await box.sql("SELECT leased_until FROM sessions")).toEqual([{ leased_until: null }]);
});

test("closing a store releases its sessions, and leaves the caller's pool open", async () => {
  const box = await database();
  const pool = new pg.Pool({ connectionString: box.server.url });
  onTestFinished(() => pool.end());
  const store = await box.connect({ pool });
  await (await store.session("chat")).append(said("one"));
  await store.close();
  const { rows } = await pool.query(`SELECT leased_until FROM ${box.schema}.sessions`);
  expect(rows).toEqual([{ leased_until: null }]);
  expectError(await errorOf(store.list()), "closed", /closed/);
});

test("what needs a folder says so, and nothing is written on this machine", async () => {
  const box = await database();
  const store = await box.connect();
  const session = await store.session("chat");
  await session.append(said("one"));
  const calls = [
    store.session("other", { workdir: "." }),
    store.list({ project: "." }),
    store.sync(),
    store.gc(),
    store.push(),
    store.rewind("chat"),
    store.workspace().undo(),
    session.workspace.writeFile("a.txt", "a"),
    session.rewind(),
  ];
  for (const error of await Promise.all(calls.map(errorOf))) expectError(error, "bad_usage", /store on disk/);
  expect([box.home, box.path("a.txt"), box.path(".turnlog")].filter(existsSync)).toEqual([]);
});
