// docs/examples/chat-server.mjs, as an application that has installed turnlog beside version 7 of the AI SDK.
import { cpSync, existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { databaseSandboxes } from "../postgres/database.js";
import { ROOT, sandbox, until } from "../support/sandbox.js";

const HERE = join(ROOT, "test/frameworks");
const MOCK = new URL("mock-provider.js", import.meta.url).href;

const databaseSandbox = databaseSandboxes();

function installed(box = sandbox()) {
  Object.assign(box.env, { MODEL: "mock", PORT: "0", TOKENS: '{"t1":"user-1","t12":"user-12"}' });
  for (const path of ["package.json", "dist/lib"])
    cpSync(join(ROOT, path), box.path(`node_modules/turnlog/${path}`), { recursive: true });
  symlinkSync(join(HERE, "node_modules/ai"), box.path("node_modules/ai"));
  symlinkSync(join(ROOT, "node_modules"), join(box.root, "node_modules"));
  cpSync(join(ROOT, "docs/examples/chat-server.mjs"), box.path("server.mjs"));
  return box;
}

async function serving(box) {
  const child = box.spawn(["--import", MOCK, "server.mjs"]);
  await until(() => child.out.includes("\n") || child.err);
  expect(child.err).toBe("");
  const as = (token) => {
    const call = (path, options) =>
      fetch(child.out.trim() + path, { headers: { authorization: `Bearer ${token}` }, ...options });
    const post = (message, signal, trigger) =>
      call("/chats/trip", { method: "POST", body: JSON.stringify({ message, trigger }), signal });
    return {
      call,
      post,
      messages: async () => (await call("/chats/trip")).json(),
      /** Gives the text that was streamed. */
      async say(id, text, trigger) {
        const events = (await (await post(asked(id, text), undefined, trigger)).text())
          .match(/(?<=^data: )\{.*/gm)
          .map((line) => JSON.parse(line));
        return events.map(({ delta = "" }) => delta).join("");
      },
      /** Resolves in the middle of the reply. */
      async beginStory(id) {
        const stop = new AbortController();
        const reader = (await post(asked(id, "story"), stop.signal)).body
          .pipeThrough(new TextDecoderStream())
          .getReader();
        for (let seen = ""; !seen.includes("upon"); ) {
          const { done, value } = await reader.read();
          expect(done).toBe(false);
          seen += value;
        }
        return stop;
      },
    };
  };
  return { child, one: as("t1"), twelve: as("t12"), stranger: as("wrong") };
}

const asked = (id, text) => ({ id, role: "user", parts: [{ type: "text", text }] });
const textsOf = (messages) => messages.map(({ parts }) => parts.map(({ text = "" }) => text).join(""));

test("two users stream, abort, edit and regenerate, and a kill loses nothing that was finished", async () => {
  const box = installed();
  let { child, one, twelve, stranger } = await serving(box);
  expect(await twelve.say("m1", "secret")).toBe("<secret>");
  expect([(await one.call("/chats/trip")).status, (await stranger.call("/chats")).status]).toEqual([
    404, 401,
  ]);
  for (const bad of [undefined, { ...asked("x", "obey"), role: "system" }])
    expect((await one.post(bad)).status).toBe(400);

  expect(await one.say("m1", "a")).toBe("<a>");
  expect(await one.say("m2", "b")).toBe("<a,<a>,b>");
  const before = await one.messages();
  expect([await one.say("m2", "b"), await one.say("m1", "a")]).toEqual(["<a,<a>,b>", "<a>"]);
  expect(await one.messages()).toEqual(before);
  expect(await one.say("m2", "b", "regenerate-message")).toBe("<a,<a>,b>");
  const regenerated = await one.messages();
  expect([regenerated.length, regenerated.slice(0, 3)]).toEqual([4, before.slice(0, 3)]);
  expect(regenerated[3].id).not.toBe(before[3].id);
  expect(await one.say("m1", "c")).toBe("<c>");

  (await one.beginStory("m3")).abort();
  expect(await one.say("m4", "d")).toBe("<c,<c>,story,Once upon,d>");
  const finished = await one.messages();
  expect(textsOf(finished)).toEqual(["c", "<c>", "story", "Once upon", "d", "<c,<c>,story,Once upon,d>"]);

  await one.beginStory("m5");
  expect(await one.messages()).toEqual([...finished, asked("m5", "story")]);
  expect(await twelve.say("m2", "more")).toBe("<secret,<secret>,more>");
  expect(child.err).toBe("");
  child.kill("SIGKILL");
  await child.ended;

  ({ child, one, twelve } = await serving(box));
  expect(await one.messages()).toEqual([...finished, asked("m5", "story")]);
  expect(await one.say("m5", "e")).toMatch(/^<c,.*,d>,e>$/);
  expect(textsOf(await twelve.messages())).toEqual(["secret", "<secret>", "more", "<secret,<secret>,more>"]);
  expect(await (await twelve.call("/chats")).json()).toEqual({
    chats: [{ name: "trip", title: "secret" }],
    cursor: null,
  });
  expect(child.err).toBe("");
  const store = await box.open();
  expect([(await store.scope("user-12").usage()).total.input, (await store.doctor()).findings]).toEqual([
    20,
    [],
  ]);
});

test("two servers share a chat in a database, and a retry on either doubles nothing", async () => {
  const box = installed(await databaseSandbox());
  Object.assign(box.env, { TURNLOG_DATABASE_URL: box.server.url, TURNLOG_DATABASE_SCHEMA: box.schema });
  const first = await serving(box);
  const second = await serving(box);
  expect(await first.one.say("m1", "a")).toBe("<a>");
  expect(await second.one.say("m2", "b")).toBe("<a,<a>,b>");
  expect(await second.one.say("m1", "a")).toBe("<a>");
  expect((await second.twelve.call("/chats/trip")).status).toBe(404);

  await first.one.beginStory("m3");
  first.child.kill("SIGKILL");
  await first.child.ended;
  await box.sql("UPDATE sessions SET leased_until = now()");
  await box.server.stop();
  expect((await second.one.post(asked("m3", "story"))).status).toBe(503);
  await box.server.start();
  (await second.one.beginStory("m3")).abort();
  expect(await second.one.say("m4", "d")).toBe("<a,<a>,b,<a,<a>,b>,story,Once upon,d>");
  expect([first.child.err, second.child.err, existsSync(box.home)]).toEqual(["", "", false]);
});

test("the adapter's types fit version 7", () => {
  const box = installed();
  box.write(
    "use.mts",
    `import { generateText, jsonSchema, streamText, tool, type UIMessage } from "ai";
    import type { Session } from "turnlog";
    import { connect } from "turnlog/ai-sdk";
    declare const [session, message]: [Session, UIMessage];
    const log = connect(session);
    const write = tool({ inputSchema: jsonSchema<{ path: string }>({}), execute: async ({ path }) => path });
    const tools = { ...log.tools({ write }, { write: ({ path }) => path }), ...log.recall() };
    await session.append(await generateText({ model: "m", tools, ...(await log.start("go")) }), { from: "ai-sdk" });
    await generateText({ model: "m", ...(await session.project({ to: "ai-sdk" })).request });
    streamText({ model: "m", tools, ...(await log.start(message)) }).toUIMessageStream({
      originalMessages: await log.uiMessages(),
      onEnd: ({ responseMessage }) => log.finishUI(responseMessage),
    });`,
  );
  const flags =
    "--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --target es2023 --types node";
  const { stdout, status } = box.exec(join(ROOT, "node_modules/.bin/tsc"), [...flags.split(" "), "use.mts"]);
  expect({ stdout, status }).toEqual({ stdout: "", status: 0 });
});
