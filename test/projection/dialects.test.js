import { describe, expect, it } from "vitest";
import { collect, FORMATS, sandbox } from "../support/sandbox.js";
import { TARGETS, violations } from "./checkers.js";
import { png, SHAPES } from "./histories.js";

const image = png(4);
const url = `data:image/png;base64,${image}`;

/** Conversations that use each shape's odd corners. */
const EXACT = {
  anthropic: [
    {
      role: "user",
      content: [
        { type: "text", text: "look", cache_control: { type: "ephemeral" } },
        { type: "image", source: { type: "base64", media_type: "image/png", data: image } },
      ],
    },
    {
      role: "assistant",
      content: [
        { type: "thinking", thinking: "", signature: "c2ln" },
        { type: "redacted_thinking", data: "xyz" },
        { type: "server_tool_use", id: "srv", name: "web_search", input: {} },
        { type: "text", text: "Reading.", citations: null },
        { type: "tool_use", id: "toolu_1", name: "read", input: { z: 1, a: [null] } },
        { type: "tool_use", id: "toolu_2", name: "read", input: {} },
      ],
    },
    {
      role: "user",
      content: [
        { type: "tool_result", tool_use_id: "toolu_2" },
        { type: "tool_result", tool_use_id: "toolu_1", content: "no", status: "failed" },
        { type: "text", text: "and?" },
      ],
    },
    { role: "system", content: "Be quick." },
    { role: "assistant", content: "Done." },
    { role: "user", content: "thanks" },
  ],
  "openai-chat": [
    { role: "developer", content: "Be brief." },
    {
      role: "user",
      name: "ann",
      content: [
        { type: "text", text: "look" },
        { type: "image_url", image_url: { url, detail: "low" } },
      ],
    },
    {
      role: "assistant",
      content: null,
      refusal: null,
      reasoning_content: "hm",
      tool_calls: [
        { id: "functions.read:0", type: "function", function: { name: "read", arguments: '{ "a":  1 }' } },
        { id: "b", type: "custom", custom: { name: "patch", input: "*** Begin" } },
      ],
    },
    { role: "tool", tool_call_id: "functions.read:0", content: "" },
    { role: "tool", tool_call_id: "b", content: [{ type: "text", text: "ok" }] },
    { role: "assistant", content: "Done." },
  ],
  "openai-responses": [
    { role: "developer", content: "Be brief." },
    {
      type: "message",
      role: "user",
      content: [
        { type: "input_text", text: "look" },
        { type: "input_image", image_url: url, detail: "high" },
      ],
    },
    {
      type: "reasoning",
      id: "rs_1",
      summary: [{ type: "summary_text", text: "hm" }],
      encrypted_content: "gAAA",
    },
    {
      type: "message",
      id: "msg_1",
      role: "assistant",
      phase: "commentary",
      status: "completed",
      content: [{ type: "output_text", text: "Reading.", annotations: [] }],
    },
    { type: "web_search_call", id: "ws_1", status: "completed" },
    { type: "function_call", id: "fc_1", call_id: "a", name: "read", arguments: '{ "a":  1 }' },
    { type: "custom_tool_call", call_id: "b", name: "patch", input: "*** Begin" },
    { type: "shell_call", call_id: "c", action: { commands: ["ls"] } },
    { type: "computer_call", call_id: "d", action: { type: "screenshot" } },
    { type: "function_call_output", call_id: "a", output: "ok" },
    { type: "custom_tool_call_output", call_id: "b", output: [{ type: "input_text", text: "ok" }] },
    {
      type: "shell_call_output",
      call_id: "c",
      output: [{ stdout: "a", stderr: "", outcome: { type: "exit", exit_code: 0 } }],
    },
    { type: "computer_call_output", call_id: "d", output: { type: "computer_screenshot", image_url: url } },
    { role: "assistant", content: "Done." },
  ],
  gemini: [
    {
      role: "user",
      parts: [
        { text: "look" },
        { inlineData: { mimeType: "image/png", data: image } },
        { fileData: { fileUri: "files/1" } },
      ],
    },
    {
      role: "model",
      parts: [
        { text: "hm", thought: true },
        { functionCall: { name: "read", args: { a: 1 } }, thoughtSignature: "c2ln" },
        { functionCall: { id: "b", name: "list" } },
      ],
    },
    {
      role: "user",
      parts: [
        { functionResponse: { name: "read", response: { rows: [1], more: false } } },
        {
          functionResponse: {
            id: "b",
            name: "list",
            response: { error: "no" },
            parts: [{ inlineData: { mimeType: "image/png", data: image } }],
          },
        },
      ],
    },
    { role: "model", parts: [{ text: "Done." }, { text: "", thoughtSignature: "c2ln" }] },
    { role: "user", parts: [{ text: "thanks" }] },
  ],
  "ai-sdk": [
    {
      role: "system",
      content: "Be brief.",
      providerOptions: { anthropic: { cacheControl: { type: "ephemeral" } } },
    },
    {
      role: "user",
      content: [
        { type: "text", text: "look" },
        { type: "file", data: image, mediaType: "image/png", filename: "a.png" },
      ],
    },
    {
      role: "assistant",
      content: [
        { type: "reasoning", text: "hm", providerOptions: { anthropic: { signature: "c2ln" } } },
        ...["a", "b", "c"].map((toolCallId) => ({
          type: "tool-call",
          toolCallId,
          toolName: "read",
          input: { a: 1 },
        })),
      ],
    },
    {
      role: "tool",
      content: [
        {
          type: "tool-result",
          toolCallId: "a",
          toolName: "read",
          output: { type: "json", value: { rows: [1] } },
        },
        { type: "tool-result", toolCallId: "b", toolName: "read", output: { type: "execution-denied" } },
        {
          type: "tool-result",
          toolCallId: "c",
          toolName: "read",
          output: { type: "content", value: [{ type: "image-data", data: image, mediaType: "image/png" }] },
        },
      ],
    },
  ],
};

describe.each(TARGETS)("%s", (from) => {
  it.each(FORMATS)("comes out as it went in, and is valid for the others (%s)", async (format) => {
    const store = await sandbox({ TURNLOG_FORMAT: format }).open();
    const session = await store.session("s");
    for (const message of EXACT[from]) await session.append(message, { from });
    const { request, explanation } = await store.project("s", { to: from });
    expect(request.messages ?? request.input ?? request.contents).toStrictEqual(EXACT[from]);
    expect(explanation.repaired).toEqual([]);
    for (const to of TARGETS) expect(violations(to, (await session.project({ to })).request), to).toEqual([]);
  });

  it("refuses what is not its shape, and appends nothing of the list", async () => {
    const session = await (await sandbox().open()).session("s");
    for (const wrong of [null, 7, "text", {}, { role: "wizard", content: "x", parts: [] }])
      await expect(session.append([SHAPES[from].prompt("fine"), wrong], { from })).rejects.toMatchObject({
        code: "bad_input",
      });
    expect(session.summary().messages).toBe(0);
  });
});

const cached = { cached_tokens: 60, cache_write_tokens: 30 };
it.each([
  [
    "anthropic",
    {
      usage: {
        input_tokens: 10,
        cache_read_input_tokens: 60,
        cache_creation_input_tokens: 30,
        output_tokens: 7,
      },
    },
    {},
  ],
  [
    "openai-chat",
    { usage: { prompt_tokens: 100, prompt_tokens_details: cached, completion_tokens: 7, cost: 0.5 } },
    { costUsd: 0.5 },
  ],
  ["openai-responses", { usage: { input_tokens: 100, input_tokens_details: cached, output_tokens: 7 } }, {}],
  [
    "gemini",
    {
      usageMetadata: {
        promptTokenCount: 65,
        toolUsePromptTokenCount: 5,
        cachedContentTokenCount: 60,
        candidatesTokenCount: 3,
        thoughtsTokenCount: 4,
      },
    },
    { cacheWrite: 0 },
  ],
  [
    "ai-sdk",
    {
      usage: {
        inputTokens: 100,
        inputTokenDetails: { cacheReadTokens: 60, cacheWriteTokens: 30 },
        outputTokens: 7,
      },
    },
    {},
  ],
])("records the usage of a whole %s response in disjoint buckets", async (from, usage, differences) => {
  const session = await (await sandbox().open()).session("s");
  await session.append({ ...SHAPES[from].reply({ n: 1, text: "hi", calls: [] }), ...usage }, { from });
  expect(session.summary().usage).toEqual({
    input: 10,
    output: 7,
    cacheRead: 60,
    cacheWrite: 30,
    costUsd: null,
    ...differences,
  });
});

describe("repairs", () => {
  const calling = (...calls) =>
    SHAPES["openai-chat"].reply({
      n: calls[0][0],
      calls: calls.map(([id, args = "{}"]) => ({ id, name: "run", args })),
    });
  const result = (id) => ({ role: "tool", tool_call_id: id, content: `result ${id}` });
  const user = (content) => ({ role: "user", content });
  async function repaired(messages, options = { to: "openai-chat" }, from = "openai-chat") {
    const store = await sandbox().open();
    const session = await store.session("s");
    await session.append(messages, { from });
    const { request, explanation } = await session.project(options);
    const records = await collect(store.events("s"));
    return { ...request, records, kinds: explanation.repaired.map(({ kind }) => kind) };
  }

  it("answers the calls that a crash left open, ahead of the next prompt", async () => {
    const { messages, records, kinds } = await repaired([
      user("go"),
      calling(["a"], ["b"], ["c", '{"path":"cut']),
      user("well?"),
      result("b"),
    ]);
    expect(messages.slice(2).map(({ content }) => content)).toEqual([
      "result b",
      expect.stringContaining("outcome is unknown"),
      expect.stringContaining("not run"),
      "well?",
    ]);
    expect(messages[1].tool_calls[2].function.arguments).toBe("{}");
    expect(records[2].content[2].rawInput).toBe('{"path":"cut');
    expect(kinds).toEqual(["unanswered", "unanswered", "arguments"]);
  });

  it("sends a result that came after the model spoke again as text, leaving what was sent alone", async () => {
    const sent = [user("go"), calling(["a"]), calling(["b"]), result("b")];
    const [before, after] = [await repaired(sent), await repaired([...sent, result("a")])];
    expect(after.messages.slice(0, -1)).toEqual(before.messages);
    expect(after.messages.at(-1)).toMatchObject({
      role: "user",
      content: [{ text: expect.stringContaining("earlier call") }, { text: "result a" }],
    });
  });

  it("lets the model speak after a last reply, unless the caller will add a prompt", async () => {
    const said = [user("go"), { role: "assistant", content: "Done." }];
    expect((await repaired(said, { to: "anthropic" })).messages).toEqual([...said, user("Continue.")]);
    expect((await repaired(said, { to: "anthropic", openEnded: true })).messages).toEqual(said);
  });

  it("keeps the newest four cache markers", async () => {
    const marked = (n) => user([{ type: "text", text: `m${n}`, cache_control: { type: "ephemeral" } }]);
    const { messages } = await repaired([1, 2, 3, 4, 5, 6].map(marked), { to: "anthropic" }, "anthropic");
    expect(messages.map(({ content }) => "cache_control" in content[0])).toEqual([
      false,
      false,
      true,
      true,
      true,
      true,
    ]);
  });

  const heavy = (n) => Buffer.concat([Buffer.from(png(10 + n), "base64"), Buffer.alloc(3_500_000)]);
  it.each([
    ["the 21st picture after a wide one", 21, (n) => png(n === 1 ? 2400 : 10 + n)],
    ["the 101st picture", 101, (n) => png(10 + n)],
    ["the picture that makes them too heavy", 5, (n) => heavy(n).toString("base64")],
  ])("steps at %s, and keeps the newest", async (_, count, picture) => {
    const session = await (await sandbox({ TURNLOG_LID: "0" }).open()).session("s");
    for (let n = 1; n <= count; n++) {
      await session.append(SHAPES.anthropic.prompt(`see ${n}`, picture(n)), { from: "anthropic" });
      const { request, explanation } = await session.project({ to: "anthropic" });
      expect(violations("anthropic", request)).toEqual([]);
      expect(request.messages.at(-1).content[1].type).toBe("image");
      expect(explanation.lastBreak?.cause).toBe(n === count ? "images" : undefined);
      await session.append({ role: "assistant", content: "seen" });
    }
  });
});
