/** `turnlog/openai-agents`: a session behind the OpenAI Agents SDK. */

import type {
  AgentInputItem,
  Session as AgentSession,
  FunctionTool,
  Model,
  ModelRequest,
  Tool,
} from "@openai/agents";
import type { Session } from "../../api/session.js";
import { entryOf, has, partsOf } from "../../context/entry.js";
import { isMainMessage, unrewoundRecords } from "../../context/history.js";
import { forTarget, isOwn } from "../../context/repairs/content.js";
import type { ProjectOptions } from "../../context/request.js";
import { asAppended } from "../../context/restore.js";
import type { Toolset } from "../../context/tools/toolset.js";
import { TurnlogError } from "../../model/errors.js";
import { asArray, asObject, asString, isObject, type Json, tryParse } from "../../model/json.js";
import { opensTurn } from "../../model/message.js";
import type { Draft } from "../../model/records.js";
import { splitPrompt, tokens, type UsageDraft } from "../../model/usage.js";
import type { RecordSource } from "../../sessions/record-source.js";
import { agentItems, readItems } from "./agent-items.js";
import { checkWrites, filesOf, type Writes } from "./keyed-sessions.js";
import { checkPeer } from "./peer-version.js";

type Options = Pick<ProjectOptions, "budget" | "omitReasoning">;

const isFromModel = ({ role, type }: { role?: string; type?: string }) =>
  role === "assistant" || /^(?:reasoning|compaction|program)$|_call$/.test(type ?? "");

function readUsage(usage: unknown, key: string | undefined, model: string | undefined): UsageDraft {
  const { inputTokens, outputTokens, inputTokensDetails: given } = asObject(usage);
  const details = asObject(Array.isArray(given) ? asArray(given)[0] : given);
  const prompt = splitPrompt(inputTokens, details.cached_tokens, details.cache_write_tokens);
  return { key, ...prompt, output: tokens(outputTokens), model };
}

/** Returns the ids of the calls in the model's last reply, and the ids that already have results. */
function lastRound(source: RecordSource): { calls: Set<string>; answered: Set<string> } {
  const calls = new Set<string>();
  const answered = new Set<string>();
  for (const record of unrewoundRecords(source.backwards())) {
    if (record.type !== "message") continue;
    if (opensTurn(record) || (record.role !== "assistant" && calls.size > 0)) break;
    for (const part of record.content) {
      if (part.type === "tool_result") answered.add(part.callId);
      if (part.type === "tool_call") calls.add(part.id);
    }
  }
  return { calls, answered };
}

const resultsIn = (draft: Draft) => (draft.type === "message" ? partsOf(draft, "tool_result") : []);

/** Drops results that are already stored. The SDK repeats them in the next request, and after an approval. */
function unsaved(drafts: Draft[], source: RecordSource): Draft[] {
  const { answered } = lastRound(source);
  return drafts.filter((draft) => !resultsIn(draft).some(({ callId }) => answered.has(callId)));
}

/** Keeps only the results for calls of the model's last reply that have no stored result yet. */
function awaited(drafts: Draft[], source: RecordSource): Draft[] {
  const { calls, answered } = lastRound(source);
  const waits = ({ callId }: { callId: string }) => calls.has(callId) && !answered.has(callId);
  // A model may reuse a call id in a later reply, so consider only the drafts after the last call.
  const lastCall = drafts.findLastIndex((draft) => draft.type === "message" && has(draft, "tool_call"));
  return drafts.slice(lastCall + 1).filter((draft) => resultsIn(draft).some(waits));
}

/**
 * Predicts the text that the SDK will send to the model for a tool's output. Returns undefined if the text is
 * uncertain, for example because a guardrail may replace it.
 */
function certainText(tool: { outputGuardrails?: unknown[] }, output: unknown): string | undefined {
  if (tool.outputGuardrails?.length) return undefined;
  // An agent that is used as a tool returns "" when it pauses for an approval, which is not its result.
  if (typeof output === "string") return output || undefined;
  const plain = isObject(output) && Object.getPrototypeOf(output) === Object.prototype && !("type" in output);
  return plain || typeof output === "number" || typeof output === "boolean"
    ? JSON.stringify(output)
    : undefined;
}

/** The sessions that a wrapped model saves. The SDK's `Session` would save their runs a second time. */
const savedByModel = new WeakSet<Session>();

type Reply = { output: AgentInputItem[]; usage: unknown; providerData?: unknown };

const inputOf = ({ input }: ModelRequest): AgentInputItem[] =>
  typeof input === "string" ? [{ role: "user", content: input }] : input;

/** Returns a key for each prompt, call and result among the items. Keys are the same in every request. */
const keysOf = (items: AgentInputItem[]): string[] =>
  items.flatMap((item) => {
    if ("callId" in item) return `${item.type} ${item.callId}`;
    return "role" in item && item.role === "user" ? JSON.stringify(item.content) : [];
  });

function itemsAtHandoff(request: ModelRequest, output: AgentInputItem[]): string[] {
  const handsOff = output.some(
    (item) =>
      item.type === "function_call" && request.handoffs?.some(({ toolName }) => toolName === item.name),
  );
  return handsOff ? keysOf([...inputOf(request), ...output]) : [];
}

type Ended = { history: AgentInputItem[] };

/**
 * Wraps a model to save each reply before its tools run, for one run at a time. The SDK's own `Session`
 * receives items only when a run is over, and never receives usage.
 */
class Connection {
  readonly #session: Session;
  readonly #options: Options;
  /** The items saved since the last reply, as JSON, so that a retried request does not save them twice. */
  #saved: string[] = [];
  /** Whether `model()` was called. If not, tool results are left for the SDK's `Session` to save. */
  #savesReplies = false;
  /** Keys of the items that the next request must contain, if the last reply handed off to another agent. */
  #atHandoff: string[] = [];

  constructor(session: Session, options: Options) {
    this.#session = session;
    this.#options = options;
  }

  /** Wraps a model so that its input is the session's history, and its replies are saved. */
  model(model: Model): Model {
    this.#savesReplies = true;
    savedByModel.add(this.#session);
    const before = (request: ModelRequest) => this.#request(request);
    const after = (request: ModelRequest, reply: Reply, id: string | undefined) => {
      this.#atHandoff = itemsAtHandoff(request, reply.output);
      return this.#reply(reply.output, reply.usage, id, asString(asObject(reply.providerData).model));
    };
    return {
      getRetryAdvice: model.getRetryAdvice?.bind(model),
      async getResponse(request) {
        const response = await model.getResponse(await before(request));
        await after(request, response, response.responseId);
        return response;
      },
      async *getStreamedResponse(request) {
        for await (const event of model.getStreamedResponse(await before(request))) {
          const done = event.type === "response_done" ? event.response : undefined;
          if (done) await after(request, done, done.id);
          yield event;
        }
      },
    };
  }

  /** Returns the tools with which the model reads this session's past, to spread among its other tools. */
  recall<Context>(tools: Toolset = this.#session.tools()): Tool<Context>[] {
    return tools.definitions("openai-responses").map(({ name, description = "", parameters }) => ({
      type: "function",
      name,
      description,
      parameters: parameters as FunctionTool["parameters"],
      strict: false,
      needsApproval: async () => false,
      isEnabled: async () => true,
      invoke: async (_, input, details) =>
        (await tools.call(name, input, { callId: details?.toolCall?.callId })).text,
    }));
  }

  /** Wraps function tools to save results early if possible, and to checkpoint the files of `writes`. */
  // biome-ignore lint/suspicious/noExplicitAny: a list of tools does not say which input belongs to which name.
  tools<Context>(tools: Tool<Context>[], writes: Record<string, Writes<any>>): Tool<Context>[] {
    const functionNames = tools.flatMap(({ type, name }) => (type === "function" ? [name] : []));
    checkWrites(this.#session, writes, functionNames);
    return tools.map((tool) => {
      if (tool.type !== "function") return tool;
      const written = Object.hasOwn(writes, tool.name) && writes[tool.name];
      const invoke: typeof tool.invoke = async (context, input, details) => {
        const callId = details?.toolCall?.callId;
        const work = () => tool.invoke(context, input, details);
        const files = written ? namedFiles(written, tryParse(input)) : undefined;
        const output = await (written
          ? this.#session.workspace.capture(work, { tool: tool.name, callId, files })
          : work());
        // Save now: if the run hits its turn limit or is killed, no later request will carry this result.
        const text = certainText(tool, output);
        if (text !== undefined && this.#savesReplies && !details?.signal?.aborted) {
          const result = { type: "function_call_result", name: tool.name, callId, status: "completed" };
          await this.#saveResults([{ ...result, output: { type: "text", text } }]);
        }
        return output;
      };
      return { ...tool, invoke };
    });
  }

  /**
   * Saves a run's last tool results, and returns the run's result. Results are normally saved with the next
   * request, but none follows these. Given the promise of a run, it saves them even if the run fails, for
   * example by reaching `maxTurns`.
   */
  async finish<Result extends Ended>(run: Result | Promise<Result>): Promise<Result> {
    let ended: Ended | undefined;
    try {
      ended = await run;
      return await run;
    } catch (error) {
      ended = Object(error).state;
      throw error;
    } finally {
      this.#saved = [];
      this.#atHandoff = [];
      await this.#saveResults(ended?.history ?? []);
    }
  }

  async #saveResults(items: unknown[]): Promise<void> {
    await this.#session.appendDrafts(() => readItems(items), awaited);
  }

  async #catchUp(items: AgentInputItem[]): Promise<void> {
    const fresh = items.slice(items.findLastIndex(isFromModel) + 1);
    const keys = fresh.map((item) => JSON.stringify(item));
    const known = this.#saved.every((key, index) => key === keys[index]) ? this.#saved.length : 0;
    await this.#session.appendDrafts(() => readItems(fresh.slice(known)), unsaved);
    this.#saved = keys;
  }

  async #request(request: ModelRequest): Promise<ModelRequest> {
    if (request.previousResponseId || request.conversationId) {
      const advice = "Leave out previousResponseId and conversationId.";
      throw new TurnlogError(
        "bad_usage",
        `turnlog sends the history, so the server must not keep it too. ${advice}`,
      );
    }
    const input = inputOf(request);
    const expected = this.#atHandoff.splice(0);
    const present = new Set(expected.length > 0 ? keysOf(input) : []);
    if (expected.some((key) => !present.has(key)))
      throw new TurnlogError(
        "bad_usage",
        "A handoff's input filter took items out, but a wrapped model is sent the session's whole history. Leave that agent's model unwrapped, or remove the filter.",
      );
    await this.#catchUp(input);
    const projected = (await this.#session.projectFor(() => agentItems, this.#options)).request;
    return {
      ...request,
      input: projected.input,
      systemInstructions: request.systemInstructions || projected.instructions,
    };
  }

  async #reply(
    output: unknown[],
    used: unknown,
    responseId: string | undefined,
    model?: string,
  ): Promise<void> {
    const drafts: Draft[] = readItems(output).map((draft) => ({ ...draft, responseId, model }));
    const last: Draft = drafts.pop() ?? { type: "usage" };
    const usage = readUsage(used, responseId, model);
    await this.#session.appendDrafts(() => [...drafts, { ...last, usage }]);
    this.#saved = [];
  }
}

/** Returns the files that a call's unvalidated arguments name, or undefined to scan the whole workspace. */
function namedFiles(writes: Writes<unknown>, input: Json | undefined): string[] | undefined {
  const files = filesOf(writes, asObject(input));
  return files?.every((file) => typeof file === "string") ? files : undefined;
}

export type { Connection };

export function connect(session: Session, options: Options = {}): Connection {
  checkPeer("@openai/agents", [0]);
  return new Connection(session, options);
}

/** Returns an SDK `Session` for `run(agent, input, { session })`. Do not also use `connect(…).model`. */
export function agentSession(session: Session, options: Options = {}): AgentSession {
  checkPeer("@openai/agents", [0]);
  const items = async () => (await session.projectFor(() => agentItems, options)).request.input;
  return {
    getSessionId: async () => session.id,
    async getItems(limit) {
      const all = await items();
      return all.slice(Math.max(0, all.length - (limit ?? all.length)));
    },
    async addItems(added) {
      if (savedByModel.has(session))
        throw new TurnlogError(
          "bad_usage",
          'This session\'s runs are saved by its wrapped model already. Leave out the "session" option of the run.',
        );
      await session.appendDrafts(() => readItems(added));
    },
    popItem: () =>
      session.withWindow((windowWriter) => {
        for (const record of unrewoundRecords(windowWriter.source.backwards())) {
          if (!isMainMessage(record)) continue;
          windowWriter.record([{ type: "rewind", to: record.seq - 1 }]);
          const entry = asAppended(entryOf(record), windowWriter.source.blobs);
          const messages = [{ ...forTarget(entry, agentItems), own: isOwn(entry, agentItems) }];
          return agentItems.render({ setup: {}, opening: [], messages }, {}).input.at(-1);
        }
        return undefined;
      }),
    async clearSession() {
      await session.withWindow((windowWriter) => windowWriter.record([{ type: "rewind", to: 1 }]));
    },
  };
}
