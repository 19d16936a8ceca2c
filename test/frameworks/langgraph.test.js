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
import { expect, test } from "vitest";
import { openStore } from "../../src/index.ts";
import { TurnlogSaver } from "../../src/integrations/sdks/langgraph.ts";
import { collect, sandbox } from "../support/sandbox.js";

const stores = new Map();

validate({
  checkpointerName: "turnlog",
  async createCheckpointer() {
    const home = mkdtempSync(join(tmpdir(), "turnlog-test-"));
    const store = await openStore({ home, cwd: home, env: { HOME: home }, durability: "process" });
    const saver = new TurnlogSaver(store);
    stores.set(saver, store);
    return saver;
  },
  async destroyCheckpointer(saver) {
    await stores.get(saver).close();
    rmSync(stores.get(saver).home, { recursive: true });
  },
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

test("a graph goes on in another store, through an interrupt and a branch, as it does in memory", async () => {
  const box = sandbox();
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

  expect(box.json(["--list-sessions"]).sessions).toMatchObject([
    { title: "herons", profile: "langgraph", messages: 8, usage: { input: 40 } },
  ]);
  expect(box.json(["--search-sessions", "otters"]).total).toBe(1);
  expect(box.read(box.json(["--export-session", "trip", "--out", ".", "--to", "markdown"]).path)).toContain(
    "deleted: yes",
  );
});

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
