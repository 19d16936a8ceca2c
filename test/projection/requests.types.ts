// Compiled, never run: each request goes to its official SDK with no cast.
import type Anthropic from "@anthropic-ai/sdk";
import type { GoogleGenAI } from "@google/genai";
import { Agent, type Model, run } from "@openai/agents";
import { generateText, type LanguageModel, streamText, tool } from "ai";
import type OpenAI from "openai";
import type { Session } from "turnlog";
import { connect } from "turnlog/ai-sdk";
import { agentSession, connect as connectAgents } from "turnlog/openai-agents";
import { z } from "zod";

declare const session: Session;
declare const [anthropic, openai, google, sdkModel, agentModel]: [
  Anthropic,
  OpenAI,
  GoogleGenAI,
  LanguageModel,
  Model,
];
const model = "m";

await anthropic.messages.create({
  model,
  max_tokens: 1,
  ...(await session.project({ to: "anthropic" })).request,
});
await openai.chat.completions.create({ model, ...(await session.project({ to: "openai-chat" })).request });
await openai.responses.create({ model, ...(await session.project({ to: "openai-responses" })).request });
await google.models.generateContent({ model, ...(await session.project({ to: "gemini" })).request });
await generateText({ model: sdkModel, ...(await session.project({ to: "ai-sdk" })).request });
// @ts-expect-error: another provider's request does not fit.
await openai.chat.completions.create({ model, ...(await session.project({ to: "anthropic" })).request });

const log = connect(session);
const write = tool({ inputSchema: z.object({ path: z.string() }), execute: async () => "ok" });
const tools = log.tools({ write }, { write: ({ path }) => path });
await generateText({ model: sdkModel, tools, ...(await log.start("go")) });
streamText({ model: sdkModel, tools, ...(await log.start("go")) });

const agents = connectAgents(session);
const agent = new Agent({ name: "a", model: agents.model(agentModel), tools: agents.tools([], {}) });
await agents.finish(await run(agent, "go"));
await run(agent, "go", { session: agentSession(session) });

const recall = session.tools({ agent: "a", hooks: ({ tools }) => tools.slice(1) });
await anthropic.messages.create({
  model,
  max_tokens: 1,
  tools: recall.definitions("anthropic"),
  ...(await session.project({ to: "anthropic" })).request,
});
await openai.chat.completions.create({ model, messages: [], tools: recall.definitions("openai-chat") });
await openai.responses.create({ model, tools: recall.definitions("openai-responses") });
await google.models.generateContent({ model, contents: [], config: { tools: recall.definitions("gemini") } });
await generateText({ model: sdkModel, prompt: "go", tools: recall.definitions("ai-sdk") });
// @ts-expect-error: another provider's definitions do not fit.
await openai.responses.create({ model, tools: recall.definitions("openai-chat") });
await generateText({ model: sdkModel, tools: { ...tools, ...log.recall() }, ...(await log.start("go")) });
new Agent({ name: "a", tools: [...agents.tools([], {}), ...agents.recall(recall)] });
session.tools({
  hooks: ({ tools }) => {
    console.log(tools);
  },
});
await session.configure({ system: recall.prompt, tools: recall.definitions("anthropic") });
