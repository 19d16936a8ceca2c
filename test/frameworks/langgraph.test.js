import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { AIMessage, HumanMessage } from "@langchain/core/messages";
import {
  Annotation,
  Command,
  interrupt,
  MemorySaver,
  MessagesAnnotation,
  START,
  StateGraph,
} from "@langchain/langgraph";
import { validate } from "@langchain/langgraph-checkpoint-validation";
import { afterAll, describe, expect, test } from "vitest";
import { openStore } from "../../src/index.ts";
import { TurnlogSaver } from "../../src/integrations/sdks/langgraph.ts";
import { openPostgresStore } from "../../src/postgres/index.ts";
import { bothStores, databaseSandboxes, metered, turnCosts } from "../postgres/database.js";
import { faultyProxy } from "../postgres/proxy.js";
import { startPostgres } from "../support/postgres.js";
import { has } from "../support/programs.js";
import { collect, sandbox } from "../support/sandbox.js";

/** Runs LangGraph's own suite, with a new store from `open` for each saver. */
function validateOn(kind, open) {
  const made = new Map();
  validate({
    checkpointerName: `turnlog on ${kind}`,
    async createCheckpointer() {
      const home = mkdtempSync(join(tmpdir(), "turnlog-test-"));
      const store = await open({ cwd: home, env: { HOME: home } });
      const saver = new TurnlogSaver(store);
      made.set(saver, { store, home });
      return saver;
    },
    async destroyCheckpointer(saver) {
      await made.get(saver).store.close();
      rmSync(made.get(saver).home, { recursive: true });
    },
  });
}

validateOn("files", (options) => openStore({ ...options, home: options.cwd, durability: "process" }));

describe.skipIf(!has("postgres"))("in a database", () => {
  let starting;
  let schemas = 0;
  afterAll(async () => (await starting)?.remove());
  validateOn("PostgreSQL", async (options) => {
    starting ??= startPostgres();
    return openPostgresStore({ ...options, url: (await starting).url, schema: `suite_${++schemas}` });
  });
});

const State = Annotation.Root({
  ...MessagesAnnotation.spec,
  facts: Annotation({ reducer: (all, more) => ({ ...all, ...more }), default: () => ({}) }),
});

function chat(checkpointer) {
  const answer = ({ messages }) => {
    const asked = messages.at(-1).content;
    const content =
      asked === "delete it" ? `deleted: ${interrupt("Sure?")}` : `about ${asked} ${"words ".repeat(150)}`;
    const usage_metadata = { input_tokens: 10, output_tokens: 5, total_tokens: 15 };
    return { messages: [new AIMessage({ content, usage_metadata })], facts: { [asked]: "x".repeat(500) } };
  };
  const graph = new StateGraph(State)
    .addNode("answer", answer)
    .addEdge(START, "answer")
    .compile({ checkpointer });
  const config = { configurable: { thread_id: "trip/1" } };
  return {
    graph,
    config,
    say: (text, at = config) => graph.invoke({ messages: [new HumanMessage(text)] }, at),
  };
}

test.for(bothStores())(
  "on %s, a graph goes on in another store, through an interrupt and a branch, as it does in memory",
  async ([, makeBox]) => {
    const box = await makeBox();
    async function play(nextSaver) {
      const { say, graph, config } = chat(await nextSaver());
      for (const text of ["herons", "zebras", "delete it"]) await say(text);
      const later = chat(await nextSaver());
      await later.graph.invoke(new Command({ resume: "yes" }), config);
      const history = await collect(graph.getStateHistory(config));
      await later.say(
        "otters",
        history.find(({ values, next }) => values.messages.length === 2 && next.length === 0).config,
      );
      const states = await collect(chat(await nextSaver()).graph.getStateHistory(config));
      return states.map(({ values, next }) => [
        values.messages.map((message) => [message.type, message.content]),
        values.facts,
        next,
      ]);
    }
    const memory = new MemorySaver();
    expect(await play(async () => new TurnlogSaver(await box.open()))).toEqual(await play(() => memory));

    expect((await (await box.open()).list()).sessions).toMatchObject([
      { title: "herons", profile: "langgraph", messages: 8, usage: { input: 40 } },
    ]);
    expect((await (await box.open()).search("otters")).total).toBe(1);
    if (box.sql) return;
    expect(box.read(box.json(["--export-session", "trip", "--out", ".", "--to", "markdown"]).path)).toContain(
      "deleted: yes",
    );
  },
);

test("the disk grows with what changed, and not with the whole state", async () => {
  const store = await sandbox().open();
  const { say } = chat(new TurnlogSaver(store));
  const sizes = [];
  for (let turn = 1; turn <= 60; turn++) {
    await say(`question ${turn}`);
    if (turn % 20 === 0) sizes.push(statSync((await store.latest()).transcript).size);
  }
  expect((sizes[2] - sizes[1]) / sizes[0]).toBeLessThan(1.1);
});

const database = databaseSandboxes();

test("a step reads as little from a database late in a thread as early, though two machines take turns", async () => {
  const box = await database();
  const machines = [await metered(box), await metered(box)];
  const chatOn = ({ store }) => chat(new TurnlogSaver(store.scope("t")));
  const bytesRead = () => machines[0].bytesRead() + machines[1].bytesRead();
  const { early, late } = await turnCosts(bytesRead, (n) => chatOn(machines[n % 2]).say(`question ${n}`));
  expect(late).toBeLessThan(1.2 * early);
});

test("a checkpoint and writes that were stored but not acknowledged can be put again", async () => {
  const box = await database();
  const proxy = await faultyProxy(box.server);
  const store = await box.connect({ url: proxy.url });
  const saver = new TurnlogSaver(store);
  const { say, config } = chat(saver);
  await say("herons");
  const last = await saver.getTuple(config);
  const messages = [
    ...last.checkpoint.channel_values.messages,
    new HumanMessage({ id: "m", content: "more" }),
  ];
  const next = {
    ...last.checkpoint,
    id: "z",
    channel_values: { messages },
    channel_versions: { messages: 99 },
  };
  for (const write of [
    () => saver.put(last.config, next, last.metadata, { messages: 99 }),
    () =>
      saver.putWrites(
        { configurable: { ...config.configurable, checkpoint_id: "z" } },
        [["facts", 1]],
        "task",
      ),
  ]) {
    proxy.mode = "deaf";
    await expect(write()).rejects.toMatchObject({ code: "unavailable" });
    proxy.mode = "open";
    await write();
  }
  const reader = new TurnlogSaver(await box.connect());
  const { checkpoint, pendingWrites } = await reader.getTuple(config);
  expect(checkpoint.channel_values.messages.map(({ id }) => id)).toEqual(messages.map(({ id }) => id));
  expect(pendingWrites).toEqual([["task", "facts", 1]]);
  expect(await collect(reader.list(config))).toHaveLength(4);
  expect((await store.latest()).messages).toBe(3);
});
