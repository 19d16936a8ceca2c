import { existsSync, readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { importLines } from "../support/importing.js";
import { jsonl, sandbox, TESTDATA } from "../support/sandbox.js";
import { claudeCode, uuid } from "../support/transcripts.js";

test("a subagent is a child session, with its profile and its description", async () => {
  const box = sandbox();
  const store = await box.open();
  const file = `${TESTDATA}/transcripts/claude-code/7c1e0d52-3b8a-4f6e-9a14-5d2c8e7b0a31.jsonl`;
  const [parent, child] = (await store.import(file)).sessions;
  expect(parent).toMatchObject({
    title: expect.stringMatching(/^Users are logged out/),
    agentTitle: "Fix early token expiry",
    workdir: "/home/dev/shop",
  });
  expect(child).toMatchObject({ parentId: parent.id, profile: "Explore", title: "Find token lifetimes" });
  expect((await store.inspect("7c1e0d52-3b8a-4f6e-9a14-5d2c8e7b0a31")).id).toBe(parent.id);
  expect((await store.list({ allProjects: true })).total).toBe(1);
  const copies = (await store.import(file, { as: "copy" })).sessions;
  expect(copies).toMatchObject([{ name: "copy", messages: parent.messages }, { parentId: copies[0].id }]);
  expect([readdirSync(box.cwd), existsSync("/home/dev/shop/.turnlog")]).toEqual([[], false]);
});

test("subagents that lie beside their parent come with it, and another session's do not", async () => {
  const box = sandbox();
  for (const [name, options] of Object.entries({
    [uuid(1)]: {},
    "agent-a1": { agentId: "a1" },
    "agent-b2": { agentId: "b2", id: uuid(9) },
  })) {
    const session = claudeCode(options);
    session.prompt(name);
    box.write(`${name}.jsonl`, jsonl(session.lines));
  }
  const store = await box.open();
  expect((await store.import(`${uuid(1)}.jsonl`)).sessions.map(({ sourceId }) => sourceId)).toEqual([
    uuid(1),
    "a1",
  ]);
  // With no parent here, it is listed as a root: nothing else would lead to it.
  await store.import("agent-b2.jsonl");
  expect((await store.list({ allProjects: true })).total).toBe(2);
});

test("the title is the first thing typed, until the person names the session", async () => {
  const session = claudeCode();
  session.lines.push({ type: "summary", summary: "About another session", leafUuid: "elsewhere" });
  session.prompt("Caveat: not typed", { isMeta: true });
  session.prompt("<command-name>/clear</command-name>\n<command-args></command-args>");
  session.prompt("<local-command-stdout>cleared</local-command-stdout>");
  expect((await importLines(session.lines)).summary.title).toBe("/clear");
  session.prompt([
    { type: "text", text: "<ide_opened_file>a.ts</ide_opened_file>" },
    { type: "text", text: "<div> is\n not centred" },
  ]);
  expect((await importLines(session.lines)).summary.title).toBe("<div> is not centred");
  session.lines.push({ type: "custom-title", customTitle: "Layout", sessionId: uuid(1) });
  expect((await importLines(session.lines)).summary.title).toBe("Layout");
});

test("a response in several lines counts once, by its last", async () => {
  const session = claudeCode();
  for (const output of [9, 9, 159]) session.say("a block", { id: "msg_1", output });
  expect((await importLines(session.lines)).summary.usage).toMatchObject({ input: 5, output: 159 });
});

test("a missing parent is flagged, a rewound turn is kept but left behind, and parallel calls are no rewind", async () => {
  const session = claudeCode();
  session.prompt("first");
  const [a, b] = ["a", "b"].map((id) => session.reply([{ type: "tool_use", id, name: "Read", input: {} }]));
  for (const { uuid: parentUuid, message } of [b, a])
    session.prompt([{ type: "tool_result", tool_use_id: message.content[0].id, content: "ok" }], {
      parentUuid,
    });
  const answer = session.say("first answer");
  session.prompt("abandoned aardvark");
  session.say("abandoned answer");
  session.prompt("second try", { parentUuid: answer.uuid });
  session.prompt("after a gap", { parentUuid: "not-in-the-file" });
  session.add("attachment", { attachment: { type: "queued_command", prompt: "queued quokka" } });

  const { records, box, store, summary } = await importLines(session.lines);
  const seqOf = (text) => records.find(({ content }) => content?.[0].text === text).seq;
  expect(records.filter(({ type }) => type === "rewind")).toMatchObject([
    { to: seqOf("first answer"), seq: seqOf("second try") - 1 },
  ]);
  expect(records.filter(({ src }) => src?.gap).map(({ seq }) => seq)).toEqual([seqOf("after a gap")]);
  expect(box.warnings).toMatchObject([{ code: "gap" }]);
  expect(summary).toMatchObject({ messages: 11, toolResults: 2 });
  expect((await store.search("aardvark quokka")).total).toBe(1);
  const sent = JSON.stringify((await store.project(summary.id, { to: "anthropic" })).request);
  expect(sent).toMatch(/first answer.*second try.*after a gap/);
  expect(sent).not.toContain("abandoned");
});

test("reasoning is kept with its signature, and is not sent, since another login made it", async () => {
  const session = claudeCode();
  session.prompt("go");
  session.reply([
    { type: "thinking", thinking: "hm", signature: "c2ln+/==" },
    { type: "text", text: "Done." },
  ]);
  const { records, store, summary } = await importLines(session.lines);
  const { request } = await store.project(summary.id, { to: "anthropic" });
  expect(JSON.stringify(records)).toContain("c2ln+/==");
  expect(request.messages[1].content).toBe("Done.");
});

test("types and fields that it has never heard of are kept", async () => {
  const session = claudeCode();
  session.prompt([{ type: "hologram", depth: 3 }], { mood: { is: "new" } });
  const unknown = session.add("teleport", { to: ["there"] });
  const { records } = await importLines(session.lines);
  expect(records[1]).toMatchObject({
    content: [{ type: "opaque", data: { type: "hologram", depth: 3 } }],
    native: { mood: { is: "new" } },
  });
  expect(records[2]).toMatchObject({
    type: "foreign",
    kind: "teleport",
    native: JSON.parse(JSON.stringify(unknown)),
  });
});

describe.each(["preservedMessages", "preservedSegment"])("a compaction with %s", (field) => {
  async function compacted(keeps) {
    const session = claudeCode();
    const turns = ["ibex", "heron"].map((word) => [session.prompt(`${word}?`), session.say(`${word}!`)]);
    const uuids = turns[keeps === "first" ? 0 : 1].map((line) => line.uuid);
    const boundary = session.add("system", {
      subtype: "compact_boundary",
      parentUuid: null,
      logicalParentUuid: uuids[1],
    });
    const summary = session.prompt("The gist.", { isCompactSummary: true });
    const anchorUuid = (keeps === "first" ? boundary : summary).uuid;
    const kept = field === "preservedMessages" ? { uuids } : { headUuid: uuids[0], tailUuid: uuids[1] };
    boundary.compactMetadata = { [field]: { anchorUuid, ...kept } };
    session.prompt("next");
    const { store, summary: imported } = await importLines(session.lines);
    const { request } = await store.project(imported.id, { to: "openai-chat" });
    return request.messages.map(({ content }) => content);
  }

  test("keeps the last messages after its summary", async () => {
    expect(await compacted("last")).toEqual([
      expect.stringContaining("The gist."),
      "heron?",
      "heron!",
      "next",
    ]);
  });

  test("keeps the first messages before its summary", async () => {
    expect(await compacted("first")).toEqual(["ibex?", "ibex!", "The gist.", "next"]);
  });
});

test("a fork that opens with a compaction is not warned of", async () => {
  const session = claudeCode();
  session.add("system", { subtype: "compact_boundary", logicalParentUuid: "in the origin" });
  session.prompt("The gist.", { isCompactSummary: true });
  session.prompt("next");
  expect((await importLines(session.lines)).box.warnings).toEqual([]);
});

test("an advisor's tokens count once, under its own model", async () => {
  const session = claudeCode();
  session.prompt("plan");
  const iterations = [
    { type: "message", input_tokens: 5, output_tokens: 10 },
    { type: "advisor_message", model: "claude-advisor", input_tokens: 9000, output_tokens: 500 },
  ];
  for (const text of ["one", "two"]) session.say(text, { id: "msg_1" }).message.usage.iterations = iterations;
  const { store, summary } = await importLines(session.lines);
  expect(summary).toMatchObject({ model: "claude-test", messages: 3, usage: { input: 9005, output: 510 } });
  expect(JSON.stringify(await store.usage({ by: "model" }))).toMatch(/"claude-advisor"[^}]*"input":9000/);
});
