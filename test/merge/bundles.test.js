// Two machines' copies of one session accept each other's bundles, and come to tell the same story.
import { expect, test } from "vitest";
import { collect, jsonl, sandbox } from "../support/sandbox.js";
import { claudeCode, pi, uuid } from "../support/transcripts.js";

async function machine() {
  const box = sandbox();
  return Object.assign(box, { store: await box.open() });
}

let bundles = 0;
async function send(from, to, session) {
  const { path } = await from.store.export(session, { out: `out-${++bundles}` });
  return (await to.store.import(path)).sessions[0];
}

const said = async ({ store }, session) =>
  (await store.project(session, { to: "openai-chat" })).request.messages.map(({ content }) => content);

async function say({ store }, name, ...texts) {
  const session = await store.session(name);
  for (const text of texts) {
    await session.append([
      { role: "user", content: text },
      { role: "assistant", content: `${text}!`, usage: { input: 1, output: text.length } },
    ]);
  }
  await session.close();
}

function agentsFile(box, write, prompts) {
  const file = write({ id: uuid(1) });
  for (const prompt of prompts) [file.prompt(prompt), file.say(`${prompt}!`)];
  return box.write("agent.jsonl", jsonl(file.lines));
}

test.each([claudeCode, pi])(
  "machines that imported the same file to different lengths agree (%#)",
  async (write) => {
    const [a, b] = [await machine(), await machine()];
    for (const prompts of [["one"], ["one", "two"]]) await a.store.import(agentsFile(a, write, prompts));
    await b.store.import(agentsFile(b, write, ["one", "two", "three"]));
    await send(a, b, uuid(1));
    await send(b, a, uuid(1));
    const story = ["one", "one!", "two", "two!", "three", "three!"];
    expect([await said(a, uuid(1)), await said(b, uuid(1))]).toEqual([story, story]);
    const [here, there] = [await a.store.inspect(uuid(1)), await b.store.inspect(uuid(1))];
    expect(here).toMatchObject({ messages: 6, usage: there.usage, sourcePath: a.path("agent.jsonl") });

    // Its own file catches up, and passes what came by bundle.
    await a.store.import(agentsFile(a, write, ["one", "two", "three", "four"]));
    expect(await said(a, uuid(1))).toEqual([...story, "four", "four!"]);
    expect((await a.store.inspect(uuid(1))).messages).toBe(8);
    await send(b, a, uuid(1));
    expect((await a.store.inspect(uuid(1))).messages).toBe(8);
  },
);

test("a copy that has only the end of an agent's file gets the start, in order", async () => {
  const [a, b] = [await machine(), await machine()];
  const whole = agentsFile(a, claudeCode, ["one", "two"]);
  await a.store.import(whole);
  await b.store.import(b.write("end.jsonl", a.read(whole).split("\n").slice(2).join("\n")));
  await send(a, b, uuid(1));
  expect(await said(b, uuid(1))).toEqual(["one", "one!", "two", "two!"]);
  expect((await b.store.inspect(uuid(1))).usage).toEqual((await a.store.inspect(uuid(1))).usage);
});

test("a session that one machine renamed and the other continued keeps both, and its drops still name the right turn", async () => {
  const [a, b] = [await machine(), await machine()];
  await say(a, "work", "one");
  await send(a, b, "work");
  await a.store.rename("work", "first");
  await a.store.rename("first", "better");
  await say(b, "work", "two", "wrong");
  await b.store.drop("work");
  await say(b, "work", "three");
  await send(b, a, "work");
  await send(a, b, "better");
  const story = ["one", "one!", "two", "two!", "three", "three!"];
  expect([await said(a, "better"), await said(b, "better")]).toEqual([story, story]);

  const revisions = async () => [
    (await a.store.inspect("better")).revision,
    (await b.store.inspect("better")).revision,
  ];
  const before = await revisions();
  await send(b, a, "better");
  await send(a, b, "better");
  expect(await revisions()).toEqual(before);
});

test("a request that is merged in under a lower number does not share its key with a later one", async () => {
  const [a, b] = [await machine(), await machine()];
  await say(a, "work", "one");
  await send(a, b, "work");
  await a.store.archive("work");
  for (const name of ["x", "y", "z", "work"])
    await b.store.rename((await b.store.latest({ workdir: a.cwd })).id, name);
  await say(b, "work", "two");
  await send(b, a, "work");
  await say(a, "work", "three", "four", "five");
  const keys = (await collect(a.store.events("work"))).flatMap(({ usage }) => usage?.key ?? []);
  expect([new Set(keys).size, (await a.store.inspect("work")).usage.input]).toEqual([5, 5]);
});
