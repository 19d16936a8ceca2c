import { existsSync, writeFileSync } from "node:fs";
import { Agent, tool as agentTool, Runner, Usage } from "@openai/agents";
import { generateText, simulateReadableStream, stepCountIs, streamText, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { connect } from "../../src/integrations/sdks/ai-sdk.ts";
import { agentSession, connect as connectAgents } from "../../src/integrations/sdks/openai-agents.ts";
import { violations } from "../projection/checkers.js";
import { appendTurns, png } from "../projection/histories.js";
import { sandbox } from "../support/sandbox.js";

async function started(variables) {
  const box = sandbox(variables);
  const store = await box.open();
  const session = await store.session("s");
  const history = async () => (await store.project("s", { to: "openai-chat" })).request.messages;
  /** What a reader, or the next process after a kill, saw while the tool ran. */
  const midTool = [];
  const write = async ({ path }) => {
    writeFileSync(box.path(path), "written");
    midTool.push(await history());
    return `wrote ${path}`;
  };
  return { box, session, history, midTool, write };
}

const roles = (messages) => messages.map(({ role }) => role).join(" ");
const schema = z.object({ path: z.string() });
const INTERRUPTED = { role: "tool", content: expect.stringContaining("interrupted") };

const CONTINUITY = { TURNLOG_CONFIG_CONTENT: '{"continuity":true}' };
const NOTE = '{"action":"write_file","name":"a","content":"x","expected_revision":0}';
const RECALLS = [
  ["history", '{"action":"search_contents","query":"WALRUS"}'],
  ["notes", NOTE],
  ["notes", NOTE],
];
const schemasOf = (session) =>
  session
    .tools()
    .definitions("anthropic")
    .map(({ input_schema }) => input_schema);
const expectRecalled = (messages) =>
  expect(messages.filter(({ role }) => role === "tool").map(({ content }) => content)).toEqual(
    ['"snippet":"the walrus"', '"revision":1', 'revision of "a" is 1'].map((text) =>
      expect.stringContaining(text),
    ),
  );

describe("turnlog/ai-sdk", () => {
  const usage = { inputTokens: { total: 100, noCache: 40, cacheRead: 60 }, outputTokens: { total: 5 } };
  const call = (path) => ({
    type: "tool-call",
    toolCallId: path[0],
    toolName: "write",
    input: JSON.stringify({ path }),
  });
  const said = (text) => [{ type: "text", text }];
  function scripted(...replies) {
    const next = () => ({
      finishReason: { unified: replies[0].at(-1).type === "text" ? "stop" : "tool-calls" },
      content: replies.shift(),
      usage,
      warnings: [],
    });
    const streamed = ({ type, text, ...part }) =>
      type === "tool-call"
        ? [{ type, ...part }]
        : ["start", "delta", "end"].map((phase) => ({
            type: `${type}-${phase}`,
            id: "1",
            delta: text,
            ...part,
          }));
    return new MockLanguageModelV3({
      doGenerate: async () => next(),
      async doStream() {
        const { content, finishReason } = next();
        return {
          stream: simulateReadableStream({
            chunks: [...content.flatMap(streamed), { type: "finish", finishReason, usage }],
          }),
        };
      },
    });
  }

  it("gives the model the recall tools in one line", async () => {
    const { session, history } = await started(CONTINUITY);
    const calls = RECALLS.map(([toolName, input], n) => [
      { type: "tool-call", toolCallId: `c${n}`, toolName, input },
    ]);
    const model = scripted(...calls, said("Done."));
    const log = connect(session);
    await generateText({
      model,
      tools: log.recall(),
      stopWhen: stepCountIs(5),
      ...(await log.start("the walrus")),
    });
    await log.finish();
    expectRecalled(await history());
    const { tools, prompt } = model.doGenerateCalls.at(-1);
    expect(tools.map(({ inputSchema }) => inputSchema)).toEqual(schemasOf(session));
    expect(prompt.at(-1).content[0].output.type).toBe("error-text");
  });

  it.each([
    ["generateText", async (options) => (await generateText(options)).text],
    ["streamText", (options) => streamText(options).text],
  ])("saves each step of %s once, with its usage and checkpoints", async (_, generate) => {
    const { box, session, history, midTool, write } = await started();
    const thinking = {
      type: "reasoning",
      text: "hm",
      providerMetadata: { anthropic: { signature: "c2ln" } },
    };
    const model = scripted(
      [thinking, call("a.txt"), call("b.txt")],
      [call("c.txt")],
      said("Done."),
      said("Again."),
    );
    const log = connect(session);
    const tools = log.tools(
      { write: tool({ inputSchema: schema, execute: write }) },
      { write: ({ path }) => path },
    );
    for (const [prompt, answer] of [
      ["go", "Done."],
      ["more", "Again."],
    ]) {
      expect(await generate({ model, tools, stopWhen: stepCountIs(5), ...(await log.start(prompt)) })).toBe(
        answer,
      );
      await log.finish();
    }

    expect(roles(await history())).toBe("user assistant tool tool assistant tool assistant user assistant");
    expect(midTool.at(-1).at(-1)).toMatchObject(INTERRUPTED);
    expect(session.summary()).toMatchObject({
      messages: 8,
      toolCalls: 3,
      usage: { input: 160, cacheRead: 240, output: 20 },
    });
    const { prompt } = [...model.doGenerateCalls, ...model.doStreamCalls].at(-1);
    expect(prompt[1].content[0]).toMatchObject({
      type: "reasoning",
      providerOptions: { anthropic: { signature: "c2ln" } },
    });
    await session.workspace.undo();
    expect(["b.txt", "c.txt"].map((name) => existsSync(box.path(name)))).toEqual([true, false]);
  });

  it("gives the model the envelope of long output from the very next step", async () => {
    const { session } = await started();
    const model = scripted([call("a")], said("Done."));
    const tools = { write: tool({ inputSchema: schema, execute: async () => "line\n".repeat(9000) }) };
    await generateText({ model, tools, stopWhen: stepCountIs(5), ...(await connect(session).start("go")) });
    expect(model.doGenerateCalls[1].prompt.at(-1).content[0].output.value).toMatch(/^status=ok .*artifact=/);
  });

  it("runs a call that is approved in a later run, and not again after a crash", async () => {
    const { box, session, history, midTool, write } = await started();
    const log = connect(session);
    const tools = log.tools(
      { write: tool({ inputSchema: schema, needsApproval: true, execute: write }) },
      { write: true },
    );
    const options = { model: scripted([call("a.txt")], said("Done.")), tools, stopWhen: stepCountIs(5) };
    const { content } = await generateText({ ...options, ...(await log.start("go")) });
    const approval = {
      type: "tool-approval-response",
      approvalId: content.at(-1).approvalId,
      approved: true,
    };
    await generateText({ ...options, ...(await log.start([{ role: "tool", content: [approval] }])) });
    expect(box.read("a.txt")).toBe("written");
    expect((await history()).map(({ content }) => content)).toEqual(["go", null, "wrote a.txt", "Done."]);

    await session.withWindow((shaper) => shaper.record([{ type: "rewind", to: shaper.revision - 1 }]));
    await generateText({ ...options, model: scripted(said("Resumed.")), ...(await log.start()) });
    expect(midTool).toHaveLength(1);
  });

  it("does not let the SDK swallow a step that could not be saved", async () => {
    const { session } = await started();
    const log = connect(session);
    const options = await log.start("go");
    const model = new MockLanguageModelV3({
      doGenerate: () =>
        session
          .close()
          .then(() => ({ content: said("lost"), finishReason: { unified: "stop" }, usage, warnings: [] })),
    });
    await generateText({ model, ...options });
    await expect(log.finish()).rejects.toMatchObject({ code: "closed" });
    expect(() => log.tools({}, { wirte: true })).toThrow('"wirte" is no tool');
  });
});

describe("turnlog/openai-agents", () => {
  const runner = new Runner({ tracingDisabled: true });
  const call = (path) => ({
    type: "function_call",
    id: `fc_${path[0]}`,
    callId: path[0],
    name: "write",
    arguments: JSON.stringify({ path }),
    status: "completed",
  });
  const said = (text) => [
    { type: "message", role: "assistant", status: "completed", content: [{ type: "output_text", text }] },
  ];
  const thinking = { type: "reasoning", id: "rs_1", content: [], providerData: { encryptedContent: "gAAA" } };
  function scripted(...replies) {
    const inputs = [];
    const usage = {
      inputTokens: 100,
      outputTokens: 5,
      totalTokens: 105,
      inputTokensDetails: { cached_tokens: 60 },
    };
    const respond = ({ input }) => ({ id: `resp_${inputs.push(input)}`, output: replies.shift() });
    return {
      inputs,
      async getResponse(request) {
        const { id, output } = respond(request);
        return { responseId: id, output, usage: new Usage(usage) };
      },
      async *getStreamedResponse(request) {
        yield { type: "response_done", response: { ...respond(request), usage } };
      },
    };
  }
  const writer = (execute) => agentTool({ name: "write", description: "", parameters: schema, execute });

  it("gives the model the recall tools in one line", async () => {
    const { session, history } = await started(CONTINUITY);
    const calls = RECALLS.map(([name, input], n) => [
      { type: "function_call", callId: `c${n}`, name, arguments: input },
    ]);
    const log = connectAgents(session);
    const agent = new Agent({
      name: "a",
      model: log.model(scripted(...calls, said("Done."))),
      tools: log.recall(),
    });
    await log.finish(await runner.run(agent, "the walrus"));
    expectRecalled(await history());
    expect(agent.tools.map(({ parameters }) => parameters)).toEqual(schemasOf(session));
    expect(log.recall(session.tools({ contract: ["notes"] })).map(({ name }) => name)).toEqual(["notes"]);
  });

  it.each([false, true])(
    "saves each reply before its tools run, with usage and checkpoints (streamed: %s)",
    async (stream) => {
      const { box, session, history, midTool, write } = await started();
      const model = scripted([thinking, call("a.txt")], said("Done."), [call("b.txt")]);
      const log = connectAgents(session);
      const agent = new Agent({
        name: "a",
        model: log.model(model),
        tools: log.tools([writer(write)], { write: ({ path }) => path }),
      });
      for (const each of [agent, agent.clone({ toolUseBehavior: "stop_on_first_tool" })]) {
        const result = await runner.run(each, "go", { stream });
        await result.completed;
        await log.finish(result);
      }

      expect((await history()).map(({ content }) => content)).toEqual([
        "go",
        null,
        "wrote a.txt",
        "Done.",
        "go",
        null,
        "wrote b.txt",
      ]);
      expect(midTool[0].at(-1)).toMatchObject(INTERRUPTED);
      expect(model.inputs[2].slice(1, 5)).toEqual([
        thinking,
        call("a.txt"),
        {
          type: "function_call_result",
          callId: "a",
          name: "write",
          status: "completed",
          output: { type: "text", text: "wrote a.txt" },
        },
        ...said("Done."),
      ]);
      expect(session.summary().usage).toMatchObject({ input: 120, cacheRead: 180, output: 15 });
      await session.workspace.undo();
      expect(["a.txt", "b.txt"].map((name) => existsSync(box.path(name)))).toEqual([true, false]);
    },
  );

  it("saves a result once, though its run stopped for an approval and went on elsewhere", async () => {
    const { session, history } = await started();
    const model = scripted([call("a"), call("b")], said("Done."));
    const needsApproval = async (_, { path }) => path === "b";
    const tools = [
      agentTool({
        name: "write",
        description: "",
        parameters: schema,
        execute: ({ path }) => path,
        needsApproval,
      }),
    ];
    let log = connectAgents(session);
    const agent = new Agent({ name: "a", model: log.model(model), tools });
    const { state, interruptions } = await log.finish(await runner.run(agent, "go"));
    state.approve(interruptions[0]);
    log = connectAgents(session);
    agent.model = log.model(model);
    await log.finish(await runner.run(agent, state));
    expect((await history()).map(({ content }) => content)).toEqual(["go", null, "a", "b", "Done."]);
    expect(session.summary().toolResults).toBe(2);
  });

  it("is the SDK's own Session, over a history from any provider", async () => {
    const { session } = await started({ TURNLOG_PROJECTION_TURNS: "1" });
    await appendTurns(session, 1, 3);
    const memory = agentSession(session);
    const model = scripted([call("a")], said("Done."), said("Again."));
    const picture = { type: "image", image: { data: Buffer.from(png(4), "base64"), mediaType: "image/png" } };
    const agent = new Agent({ name: "a", model, tools: [writer(() => picture)] });
    await runner.run(agent, "go", { session: memory });
    expect(JSON.stringify(model.inputs[0])).toMatch(
      /First request.*prompt 1.*"function_call_result".*answer 3.*"go"/,
    );
    expect((await memory.getItems(2))[0].output).toMatchObject([
      { type: "input_image", image: `data:image/png;base64,${png(4)}` },
    ]);
    expect(await memory.popItem()).toEqual(said("Done.")[0]);
    expect(violations("anthropic", (await session.project({ to: "anthropic" })).request)).toEqual([]);
    await memory.clearSession();
    expect([await memory.getItems(), await memory.popItem()]).toEqual([[], undefined]);
  });
});
