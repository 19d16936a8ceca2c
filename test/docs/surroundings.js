// Preloaded into an example, this defines what the example leaves to its reader. The model is on loopback.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { openStore } from "turnlog";

const code = readFileSync(process.argv[1], "utf8");
const leavesOut = (name) =>
  new RegExp(`\\b${name}\\b`).test(code) && !new RegExp(`const (\\{ )?${name}\\b`).test(code);
const text = "It is fixed.";
const usage = { input_tokens: 9, output_tokens: 4 };
const REPLIES = {
  "/v1/messages": {
    id: "msg_1",
    type: "message",
    role: "assistant",
    content: [{ type: "text", text }],
    usage,
  },
  "/v1/responses": {
    id: "resp_1",
    object: "response",
    output: [
      {
        id: "msg_1",
        type: "message",
        role: "assistant",
        status: "completed",
        content: [{ type: "output_text", text }],
      },
    ],
    usage,
  },
};
const server = createServer((request, response) => {
  response.writeHead(200, { "content-type": "application/json", connection: "close" });
  request.resume().on("end", () => response.end(JSON.stringify(REPLIES[request.url])));
});
await once(server.listen(0, "127.0.0.1").unref(), "listening");
const baseURL = `http://127.0.0.1:${server.address().port}`;

const given = {
  text,
  model: "model",
  modelName: "model",
  max_tokens: 100,
  tools: [],
  signal: AbortSignal.timeout(200),
};
given.summarize = given.askModel = () => "Short.";
const names = ["read", "write", "bash"];

if (leavesOut("store") || leavesOut("session")) given.store = await openStore();
if (leavesOut("session") && /\bsession\./.test(code) && !code.includes("store.session(")) {
  given.session = await given.store.session("mywork");
  await given.session.append([
    { role: "user", content: "Fix the build" },
    { role: "assistant", content: "Looking at it. ".repeat(99) },
  ]);
}
if (leavesOut("client")) {
  const { default: Anthropic } = await import("@anthropic-ai/sdk");
  given.client = new Anthropic({ baseURL, apiKey: "none" });
}
if (code.includes("turnlog/ai-sdk")) {
  const [{ jsonSchema, tool }, { MockLanguageModelV3 }] = await Promise.all([
    import("ai"),
    import("ai/test"),
  ]);
  given.model = new MockLanguageModelV3({
    doGenerate: {
      content: [{ type: "text", text }],
      finishReason: { unified: "stop" },
      usage: { inputTokens: { total: 9 }, outputTokens: { total: 4 } },
      warnings: [],
    },
  });
  for (const name of names)
    given[name] = tool({ inputSchema: jsonSchema({ type: "object" }), execute: () => "" });
}
if (code.includes("turnlog/openai-agents")) {
  Object.assign(process.env, {
    OPENAI_BASE_URL: `${baseURL}/v1`,
    OPENAI_API_KEY: "none",
    OPENAI_AGENTS_DISABLE_TRACING: "1",
  });
  const { Agent, run, setTracingDisabled, tool } = await import("@openai/agents");
  setTracingDisabled(true);
  const parameters = { type: "object", properties: {}, required: [], additionalProperties: false };
  for (const name of names) given[name] = tool({ name, description: name, parameters, execute: () => "" });
  Object.assign(given, { run, agent: new Agent({ name: "coder" }) });
}
Object.assign(globalThis, given);
