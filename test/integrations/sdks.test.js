import { existsSync } from "node:fs";
import { Agent, tool as agentTool, handoff, Runner, Usage } from "@openai/agents";
import { describe, expect, it } from "vitest";
import { agentSession, connect as connectAgents } from "../../src/integrations/sdks/openai-agents.ts";
import { bothStores } from "../postgres/database.js";
import { faultyProxy } from "../postgres/proxy.js";
import { violations } from "../projection/checkers.js";
import { appendTurns, png } from "../projection/histories.js";
import { CONTINUITY, expectRecalled, INTERRUPTED, RECALLS, sceneIn, schema, schemasOf } from "./sdk-scene.js";

describe.each(bothStores())("turnlog/openai-agents on %s", (kind, makeBox) => {
  const started = (variables) => sceneIn(makeBox, variables);
  /** Checkpoints need a store on disk. */
  const itOnDisk = it.runIf(kind === "files");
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

  itOnDisk.each([false, true])(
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

  it("does not save the prompt again when a run stops for an approval", async () => {
    const { session, history } = await started();
    const log = connectAgents(session);
    const model = scripted([call("a")], said("Done."));
    const tools = [
      agentTool({
        name: "write",
        description: "",
        parameters: schema,
        execute: () => "gone",
        needsApproval: true,
      }),
    ];
    const agent = new Agent({ name: "a", model: log.model(model), tools });
    const { state, interruptions } = await log.finish(await runner.run(agent, "delete it"));
    state.approve(interruptions[0]);
    await log.finish(await runner.run(agent, state));
    expect(model.inputs[1].map(({ role, type }) => role ?? type)).toEqual([
      "user",
      "function_call",
      "function_call_result",
    ]);
    expect((await history()).map(({ content }) => content)).toEqual(["delete it", null, "gone", "Done."]);
  });

  it.each([
    [
      "its tools are wrapped",
      (log, tools) => log.tools(tools, {}),
      async (log, run) => log.finish(await run),
    ],
    ["finish is given the promise", (_, tools) => tools, (log, run) => log.finish(run)],
  ])("keeps the result of the last turn that a run is allowed, if %s", async (_, wrap, finish) => {
    const { session, history } = await started();
    const log = connectAgents(session);
    const tools = wrap(log, [writer(() => ({ ok: true }))]);
    const agent = new Agent({ name: "a", model: log.model(scripted([call("a")], [call("a")])), tools });
    for (const prompt of ["go", "again"])
      await expect(finish(log, runner.run(agent, prompt, { maxTurns: 1 }))).rejects.toThrow("Max turns");
    expect((await history()).flatMap(({ content }) => content ?? [])).toEqual([
      "go",
      '{"ok":true}',
      "again",
      '{"ok":true}',
    ]);
    expect(session.summary().toolResults).toBe(2);
  });

  it.each([
    ["no filter", undefined, true],
    ["a filter of tools", (data) => ({ ...data, preHandoffItems: [], newItems: [] }), false],
    ["a filter of the prompt", (data) => ({ ...data, inputHistory: [] }), false],
  ])("never sends what a handoff's filter took out (%s)", async (_, inputFilter, shared) => {
    const { session } = await started();
    const log = connectAgents(session);
    const outsider = scripted(said("Done."));
    const transfer = { type: "function_call", callId: "t", name: "transfer_to_b", arguments: "{}" };
    const agent = new Agent({
      name: "a",
      model: log.model(scripted([thinking, call("a")], [transfer])),
      tools: [writer(() => "private")],
      handoffs: [handoff(new Agent({ name: "b", model: log.model(outsider) }), { inputFilter })],
    });
    const outcome = await log.finish(runner.run(agent, "go")).catch((error) => error);
    expect(JSON.stringify(outsider.inputs).includes("private")).toBe(shared);
    expect(outcome).toMatchObject(shared ? { finalOutput: "Done." } : { code: "bad_usage" });
  });

  it("saves no run twice when it is both the model's wrapper and the SDK's Session", async () => {
    const { session, history } = await started();
    const agent = new Agent({ name: "a", model: connectAgents(session).model(scripted(said("Done."))) });
    const outcome = await runner.run(agent, "go", { session: agentSession(session) }).catch((error) => error);
    expect((await history()).map(({ content }) => content)).toEqual(["go", "Done."]);
    expect(outcome).toMatchObject({ code: "bad_usage" });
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

  if (kind === "files") return;

  it("adds items once when they are given again after the database's answer was lost", async () => {
    const box = await makeBox();
    const proxy = await faultyProxy(box.server);
    const memory = agentSession(await (await box.connect({ url: proxy.url })).session("s"));
    const items = [{ role: "user", content: "go" }, ...said("Done.")];
    proxy.mode = "deaf";
    await expect(memory.addItems(items)).rejects.toMatchObject({ code: "unavailable" });
    proxy.mode = "open";
    await memory.addItems(items);
    expect(await memory.getItems()).toHaveLength(2);
    await memory.addItems(items);
    expect(await memory.getItems()).toHaveLength(4);
  });
});
