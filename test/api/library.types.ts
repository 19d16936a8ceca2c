// Compiled, never run: what the types let through, and what they refuse.
import type Anthropic from "@anthropic-ai/sdk";
import type { Content, GenerateContentResponse } from "@google/genai";
import { type ModelMessage, streamText, type UIMessage } from "ai";
import type OpenAI from "openai";
import { type Dialect, openStore, TurnlogError } from "turnlog";
import { connect } from "turnlog/ai-sdk";

declare module "turnlog" {
  interface Metadata {
    session: { plan: "free" | "pro" };
    message: { clientId: string };
  }
}

declare const [anything, parsed, fields, from]: [
  unknown,
  ReturnType<JSON["parse"]>,
  Record<string, unknown>,
  Dialect,
];
declare const [claude, prompts]: [Anthropic.Message, Anthropic.MessageParam[]];
declare const [completion, turns]: [OpenAI.ChatCompletion, OpenAI.ChatCompletionMessageParam[]];
declare const [response, items]: [OpenAI.Responses.Response, OpenAI.Responses.ResponseInputItem[]];
declare const [content, chunks, model, ui]: [Content, GenerateContentResponse[], ModelMessage, UIMessage];

export async function use() {
  await using store = await openStore({
    exact: true,
    settings: { projection: { turns: 20 }, continuity: true },
  });
  await using chat = await store.scope("a").session("trip", { metadata: { plan: "pro" } });
  const wide = { role: "user", content: "hello" };
  chat.append(anything);
  chat.append(parsed, { from: "gemini" });
  chat.append(fields, { from });
  chat.append([anything, wide] as object[]);
  chat.append([]);
  chat.append(wide, { metadata: { clientId: "m1" } });
  chat.append(claude, { from: "anthropic" });
  chat.append(prompts, { from: "anthropic" });
  chat.append(completion, { from: "openai-chat" });
  chat.append(turns, { from: "openai-chat" });
  chat.append(response, { from: "openai-responses" });
  chat.append(items, { from: "openai-responses" });
  chat.append(content, { from: "gemini" });
  chat.append(chunks, { from: "gemini" });
  chat.edit("m1", model, { from: "ai-sdk" });

  // @ts-expect-error: text is no message.
  chat.append("hello");
  // @ts-expect-error: it has not been awaited.
  chat.append(Promise.resolve(claude), { from: "anthropic" });
  // @ts-expect-error: it needs its `from`.
  chat.append(completion);
  // @ts-expect-error: it is another provider's.
  chat.append(content, { from: "anthropic" });
  // @ts-expect-error: Anthropic has no such role.
  chat.append({ role: "tool", content: "x" } as const, { from: "anthropic" });
  // @ts-expect-error: the metadata has no such field.
  chat.append(wide, { metadata: { client: "m1" } });
  // @ts-expect-error: there is no such plan.
  chat.update({ metadata: { plan: "gold" } });
  // @ts-expect-error: there is no such setting.
  openStore({ settings: { projection: { turn: 20 } } });
  // @ts-expect-error: a scope cannot collect the whole store.
  store.scope("a").gc();

  chat.summary().metadata.plan satisfies "free" | "pro" | undefined;
  (await chat.messages())[0]?.metadata?.clientId satisfies string | undefined;
  await chat.compact({ summarize: (prompt, { signal }) => (signal.aborted ? "" : prompt) });

  const log = connect(chat);
  streamText({ model: "m", ...(await log.start(ui)) }).toUIMessageStreamResponse({
    originalMessages: await log.uiMessages(),
    onFinish: ({ responseMessage }) => log.finishUI(responseMessage),
  });
}

export function conflictsIn(error: unknown): string[] | undefined {
  if (!(error instanceof TurnlogError)) return undefined;
  // @ts-expect-error: the code has not been looked at.
  error.details?.conflicts;
  return error.code === "conflict" ? error.details?.conflicts.map(({ path }) => path) : undefined;
}
