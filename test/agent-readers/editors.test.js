/** VS Code's chats, and the task folders of Cline and Roo Code: what they show only as text, and their usage. */
import { rmSync, utimesSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { readAnthropic } from "../../src/context/dialects/anthropic.ts";
import { opensTurn } from "../../src/model/message.ts";
import { atHome, withOlderReader } from "../import/homes.js";
import { collect, sandbox } from "../support/sandbox.js";

const T = 1772704800000;
const SERVER = ".vscode-server/data/User";

async function only(store) {
  const { sessions } = await store.list({ allProjects: true });
  expect(sessions).toHaveLength(1);
  return sessions[0];
}

/** Returns the session's history as a model would get it, one string for each block. */
async function history(store) {
  const { request } = await store.project((await only(store)).id, { to: "anthropic", whole: true });
  const blocks = request.messages.flatMap(({ content }) =>
    Array.isArray(content) ? content : [{ text: content }],
  );
  // A request must end with the user's turn, so the projection may add one.
  return blocks
    .filter(({ text }) => text !== "Continue.")
    .map(({ type, text, name, content }) =>
      type === "tool_result" ? `= ${content?.[0]?.text ?? content ?? ""}` : (text ?? `${name}()`),
    );
}

const partsOf = async (store, type) =>
  (await collect(store.events((await only(store)).id)))
    .flatMap(({ content = [] }) => content)
    .filter((part) => part.type === type);

describe("a task of Cline or Roo Code", () => {
  const TASK = `${SERVER}/globalStorage/saoudrizwan.claude-dev/tasks/${T}`;
  const details = (model) =>
    `<environment_details>\n# Current Working Directory (/port) Files\n<model>${model}</model>\n</environment_details>`;
  const blocks = (content) =>
    content.map((each) => (typeof each === "string" ? { type: "text", text: each } : each));
  const user = (...content) => ({ role: "user", content: blocks(content) });
  const reply = (...content) => ({ role: "assistant", content: blocks(content) });
  const call = (id, name, input) => ({ type: "tool_use", id, name, input });
  const ASKED = user("<task>\nAdd the tides\n</task>", "# task_progress\nKeep a list.");
  const row = (say, at, tokensIn, more) => ({
    ts: T + at,
    say,
    text: JSON.stringify({ tokensIn, tokensOut: 1, cost: tokensIn / 1000 }),
    ...more,
  });

  function put(box, messages, rows) {
    if (rows) atHome(box, `${TASK}/ui_messages.json`, JSON.stringify(rows));
    const timed = messages.map((message, index) => ({ ts: T + 10 * index + 1, ...message }));
    return atHome(box, `${TASK}/api_conversation_history.json`, JSON.stringify(timed));
  }

  async function synced(messages, rows) {
    const box = sandbox();
    const store = await box.open();
    put(box, messages, rows);
    await store.sync();
    return { box, store, session: await only(store) };
  }

  const WITH_TEXT_RESULTS = [
    ASKED,
    reply(
      call("a", "write_to_file", { absolutePath: "/port/tides.txt", content: "high\n" }),
      call("b", "execute_command", { command: "make\ncheck" }),
      call("c", "write_to_file", { path: "/port/no.txt", content: "no\n" }),
    ),
    user(
      "[write_to_file for '/port/tides.txt'] Result:\nSaved.",
      "[execute_command for 'make\ncheck'] Result:\nCommand failed with exit code 2.",
      "[write_to_file for '/port/no.txt'] Result:\nThe user denied this operation.",
      details("opus"),
    ),
    reply(call("d", "ask_followup_question", { question: "Which port?" })),
    user("[ask_followup_question for 'Which port?'] Result:\n<answer>\nLeith\n</answer>", details("opus")),
    reply("Done."),
  ];

  test("results that came as the user's text are results, and an answer is a prompt", async () => {
    const { box, store, session } = await synced(WITH_TEXT_RESULTS);
    expect(session).toMatchObject({ title: "Add the tides", toolCalls: 4, toolResults: 4 });
    expect(
      (await partsOf(store, "tool_result")).map(({ callId, isError, exitCode }) => [
        callId,
        isError ?? exitCode,
      ]),
    ).toEqual([
      ["a", undefined],
      ["b", 2],
      ["c", true],
      ["d", undefined],
    ]);
    const prompts = (await collect(store.events(session.id))).filter((each) => each.role && opensTurn(each));
    expect(prompts.map(({ typed }) => typed)).toEqual(["Add the tides", "Leith"]);
    expect((await store.changes({ session: session.id })).files).toMatchObject([
      { path: expect.stringMatching(/tides/), added: 1 },
    ]);
    expect(box.warnings).toEqual([]);
  });

  test("calls written as XML are calls, whatever tags the file has in it", async () => {
    const content = "<content>\n  <path>x</path>\n</content>\n";
    const { store, session } = await synced([
      ASKED,
      reply(
        `First the file.\n\n<write_to_file>\n<path>feed.xml</path>\n<content>\n${content}</content>\n</write_to_file>`,
      ),
      user("[write_to_file for 'feed.xml'] Result:", "Saved.", details("opus")),
      reply("I used the `<write_to_file>` tool, which ends at </write_to_file>."),
    ]);
    expect(await partsOf(store, "tool_call")).toMatchObject([
      { name: "write_to_file", input: { path: "feed.xml", content } },
    ]);
    expect(await history(store)).toEqual(expect.arrayContaining(["First the file.", "= Saved."]));
    expect((await store.changes({ session: session.id })).files).toMatchObject([{ added: 3 }]);
  });

  test.each([
    ["is there", () => {}],
    ["is gone", rmSync],
  ])(
    "an import that missed the results is corrected if the file %s, with its withdrawn turn",
    async (_, then) => {
      const box = sandbox();
      const store = await box.open();
      const rows = [row("api_req_started", 0, 100)];
      const asText = ({ read }) => ({
        read: (line, ...rest) =>
          line.role
            ? {
                draft: {
                  ...readAnthropic({ role: line.role, content: line.content }),
                  native: { ts: line.ts },
                },
              }
            : read(line, ...rest),
      });
      const path = await withOlderReader("roo", asText, async () => {
        put(
          box,
          [...WITH_TEXT_RESULTS.slice(0, 4), user("<feedback>\nA mistake\n</feedback>"), reply("Oh.")],
          rows,
        );
        await store.sync();
        const written = put(box, WITH_TEXT_RESULTS, rows);
        await store.sync();
        return written;
      });
      expect((await only(store)).toolResults).toBe(0);
      then(path);
      await store.sync();
      const fresh = await synced(WITH_TEXT_RESULTS, rows);
      expect(await history(store)).toEqual(await history(fresh.store));
      expect(await only(store)).toMatchObject({ toolCalls: 4, toolResults: 4, usage: { input: 100 } });
      expect((await store.search("mistake", { allProjects: true })).hits).toHaveLength(1);
    },
  );

  test("subagents and condensing count, and deleted requests count once, whether or not a sync saw them", async () => {
    const kept = [row("api_req_started", 0, 100), row("subagent_usage", 1, 5000)];
    const { box, store } = await synced([ASKED], [...kept, row("api_req_started", 2, 20)]);
    const condensed = { ts: T + 9, say: "condense_context", contextCondense: { cost: 1 } };
    const rows = [...kept, row("deleted_api_reqs", 8, 20 + 3), condensed];
    for (const [more, input] of [
      [[], 5123],
      [[row("api_req_started", 30, 400)], 5523],
    ]) {
      put(box, [ASKED], [...rows, ...more]);
      await store.sync();
      const { usage } = await only(store);
      expect(usage.input).toBe(input);
      expect(usage.costUsd).toBeCloseTo(input / 1000 + 1, 6);
    }
  });

  test("a request has the model that its prompt's details name, or else the task's metadata", async () => {
    const rows = [row("api_req_started", 0, 100), row("api_req_started", 20, 7)];
    const messages = [
      user("<task>\nGo\n</task>", details("opus")),
      reply("ok"),
      user("More", details("haiku")),
      reply("ok"),
    ];
    const byModel = async (store) =>
      (await store.usage({ by: "model" })).rows.map(({ key, input }) => [key, input]).sort();
    expect(await byModel((await synced(messages, rows)).store)).toEqual([
      ["haiku", 7],
      ["opus", 100],
    ]);

    const { box, store } = await synced([ASKED], rows);
    const model_usage = [
      { ts: T + 1, model_id: "big" },
      { ts: T + 19, model_id: "small" },
    ];
    atHome(box, `${TASK}/task_metadata.json`, JSON.stringify({ model_usage }));
    await store.sync();
    expect(await byModel(store)).toEqual([
      ["big", 100],
      ["small", 7],
    ]);
  });

  test.each([
    ["without", undefined, 60],
    ["not with", [row("api_req_started", 0, 100)], 100],
  ])("a reply's own counts are used %s the UI log", async (_, rows, input) => {
    const metrics = { tokens: { prompt: 60, completion: 5, cached: 0 } };
    expect((await synced([ASKED, { ...reply("ok"), metrics }], rows)).session.usage.input).toBe(input);
  });
});

describe("a VS Code chat", () => {
  const shown = (toolCallId, toolId, more) => ({
    kind: "toolInvocationSerialized",
    toolCallId,
    toolId,
    isComplete: true,
    ...more,
  });
  const terminal = {
    kind: "terminal",
    commandLine: { original: "ls harbour" },
    terminalCommandOutput: { text: "pelican.csv" },
    terminalCommandState: { exitCode: 1 },
  };
  const RESPONSE = [
    { value: "Looking." },
    shown("a", "Shell", { toolSpecificData: terminal }),
    shown("b", "Edit File", {
      invocationMessage: { value: "Editing", uris: { file: { path: "/port/tides.txt" } } },
      pastTenseMessage: "Edited",
    }),
    { value: "\n````\n" },
    { kind: "textEditGroup" },
    { value: "\n````\n" },
    shown("c", "mcp_tides", {
      isConfirmed: { type: 0 },
      resultDetails: { input: '{"port": 1}', output: [{ value: "No" }] },
    }),
    { value: "Done." },
  ];
  const READ = [
    "What is here?",
    "Looking.",
    "Shell()",
    "Edit_File()",
    "mcp_tides()",
    "= pelican.csv",
    "= Edited",
    "= No",
    "Done.",
  ];
  const request = (requestId, text, response, more) => ({
    requestId,
    message: { text },
    timestamp: T,
    response,
    ...more,
  });
  const turn = (more) => request("r1", "What is here?", RESPONSE, more);
  const put = (box, requests, folder = "a") =>
    atHome(
      box,
      `${SERVER}/workspaceStorage/${folder}/chatSessions/chat.json`,
      JSON.stringify({ sessionId: "chat", creationDate: T, requests }),
    );

  /** Stores a turn as one reply, with no arguments or results, and keeps `response` only if it has a `result`. */
  const withoutResults = ({ read }) => ({
    read(line, ...rest) {
      const [prompt, ...others] = [read(line, ...rest)].flat();
      const replies = others.filter(({ draft }) => draft.role === "assistant");
      const content = replies
        .flatMap(({ draft }) => draft.content)
        .map((part) => (part.input ? { ...part, input: {} } : part));
      const merged = replies
        .slice(0, 1)
        .map(({ draft, key }) => ({ key, draft: { ...draft, content }, dedupeKey: content }));
      return [prompt, ...merged, ...(line.result ? others.slice(-1) : [])];
    },
  });

  test("a turn that another agent ran has its commands, output and edits, once it has ended", async () => {
    const box = sandbox();
    const store = await box.open();
    put(box, [turn()]);
    await store.sync();
    expect(await only(store)).toMatchObject({ toolCalls: 3, toolResults: 0 });
    put(box, [turn({ modelState: { value: 1 } })]);
    await store.sync();
    expect(await history(store)).toEqual(READ);
    const { id, toolCalls } = await only(store);
    expect(toolCalls).toBe(3);
    expect(await partsOf(store, "tool_result")).toMatchObject([{ exitCode: 1 }, {}, { isError: true }]);
    for (const word of ["harbour", "pelican"])
      expect((await store.search(word, { allProjects: true })).total).toBe(1);
    expect((await store.changes({ session: id })).files).toMatchObject([
      { path: expect.stringMatching(/tides/) },
    ]);
    expect(box.warnings).toEqual([]);
  });

  test.each([
    ["from the file", { modelState: { value: 1 } }, () => {}],
    ["from what was kept", { result: {} }, rmSync],
  ])("an import that missed the results is corrected %s, with its withdrawn turn", async (_, ended, then) => {
    const box = sandbox();
    const store = await box.open();
    const path = await withOlderReader("vscode-chat", withoutResults, async () => {
      put(box, [turn(ended), request("r2", "A mistake", [{ value: "Oh." }], ended)]);
      await store.sync();
      const written = put(box, [turn(ended), request("r3", "Thanks", [{ value: "Welcome." }], ended)]);
      await store.sync();
      return written;
    });
    expect((await only(store)).toolResults).toBe(0);
    then(path);
    await store.sync();
    expect(await history(store)).toEqual([...READ, "Thanks", "Welcome."]);
    expect(await only(store)).toMatchObject({ toolCalls: 3, toolResults: 3 });
    expect((await store.doctor()).unknown).toEqual([]);
  });

  test("a chat whose requests have no ids is not emptied by a correction", async () => {
    const box = sandbox();
    const store = await box.open();
    const path = put(box, [request(undefined, "Hello", [{ value: "Hi." }])]);
    await withOlderReader(
      "vscode-chat",
      () => ({}),
      () => store.sync(),
    );
    rmSync(path);
    await store.sync();
    expect(await history(store)).toEqual(["Hello", "Hi."]);
  });

  test("an older copy in another workspace does not replace the finished reply", async () => {
    const box = sandbox();
    const store = await box.open();
    put(box, [request("r1", "Hello", [{ value: "Good morning." }])]);
    await store.sync();
    utimesSync(put(box, [request("r1", "Hello", [{ value: "Good" }])], "b"), T / 1000, T / 1000);
    await store.sync();
    expect(await history(store)).toEqual(["Hello", "Good morning."]);
  });

  test("a turn has the model that automatic routing chose", async () => {
    const box = sandbox();
    const store = await box.open();
    const response = [{ kind: "autoModeResolution", resolvedModel: "gpt-5" }, { value: "Hi." }];
    put(box, [request("r1", "Hello", response, { modelId: "copilot/auto", result: {} })]);
    await store.sync();
    expect((await only(store)).model).toBe("gpt-5");
  });

  test("a new kind of part is kept and counted", async () => {
    const box = sandbox();
    const store = await box.open();
    put(box, [request("r1", "Hello", [{ kind: "dream", of: "herons" }], { isCanceled: true })]);
    expect((await store.sync()).unknown).toMatchObject([{ kinds: { "dream part": 1 } }]);
    expect(JSON.stringify(await collect(store.events((await only(store)).id)))).toContain("herons");
  });
});
