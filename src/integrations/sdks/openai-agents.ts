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
import { isSpoken, line } from "../../context/history.js";
import { forTarget, isOwn } from "../../context/repairs/content.js";
import type { ProjectOptions } from "../../context/request.js";
import { asAppended } from "../../context/restore.js";
import type { Toolset } from "../../context/tools/toolset.js";
import type { RecordSource } from "../../context/window/replay.js";
import { TurnlogError } from "../../model/errors.js";
import { asArray, asObject, asString, isObject, type Json, tryParse } from "../../model/json.js";
import { opensTurn } from "../../model/message.js";
import type { Draft } from "../../model/records.js";
import { splitPrompt, tokens, type UsageDraft } from "../../model/usage.js";
import { agentItems, readItems } from "./agent-items.js";
import { checkNames, filesOf, type Writes } from "./keyed-sessions.js";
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

/** The calls of the model's last reply, and those of them that have their results. */
function lastRound(source: RecordSource): { calls: Set<string>; answered: Set<string> } {
  const calls = new Set<string>();
  const answered = new Set<string>();
  for (const record of line(source.backwards())) {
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

/** A result comes again with the next request, and when a run that stopped for an approval goes on. */
function unsaved(drafts: Draft[], source: RecordSource): Draft[] {
  const { answered } = lastRound(source);
  return drafts.filter((draft) => !resultsIn(draft).some(({ callId }) => answered.has(callId)));
}

/** Of any items, the results that the model's last reply still waits for. */
function awaited(drafts: Draft[], source: RecordSource): Draft[] {
  const { calls, answered } = lastRound(source);
  const waits = ({ callId }: { callId: string }) => calls.has(callId) && !answered.has(callId);
  // A model may use an id again in a later reply, so only what follows the last call is looked at.
  const lastCall = drafts.findLastIndex((draft) => draft.type === "message" && has(draft, "tool_call"));
  return drafts.slice(lastCall + 1).filter((draft) => resultsIn(draft).some(waits));
}

/** The text that the SDK will make of a tool's output, if that is certain. A guardrail may yet replace it. */
function certainText(tool: { outputGuardrails?: unknown[] }, output: unknown): string | undefined {
  if (tool.outputGuardrails?.length) return undefined;
  // An agent that is used as a tool gives no text when it stops for an approval.
  if (typeof output === "string") return output || undefined;
  const plain = isObject(output) && Object.getPrototypeOf(output) === Object.prototype && !("type" in output);
  return plain || typeof output === "number" || typeof output === "boolean"
    ? JSON.stringify(output)
    : undefined;
}

/** The sessions whose runs are saved by a wrapped model. The SDK's `Session` would save those runs a second time. */
const savedByModel = new WeakSet<Session>();

type Reply = { output: AgentInputItem[]; usage: unknown; providerData?: unknown };

const inputOf = ({ input }: ModelRequest): AgentInputItem[] =>
  typeof input === "string" ? [{ role: "user", content: input }] : input;

/** The prompts, calls and results among the items, each as text that is the same in every request. */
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
 * The SDK gives a `Session` its items only when a run is over, and never its usage. Standing in front of
 * the model instead, this saves each reply before its tools run. It serves one run at a time.
 */
class Connection {
  readonly #session: Session;
  readonly #options: Options;
  /** What has been saved since the model last spoke. A request that is tried again brings the same items. */
  #saved: string[] = [];
  /** Whether a model is wrapped. If not, the SDK's `Session` saves the results. */
  #savesReplies = false;
  /** The items that the next request must have, if the last reply handed off to another agent. */
  #atHandoff: string[] = [];

  constructor(session: Session, options: Options) {
    this.#session = session;
    this.#options = options;
  }

  /** The same model, with the session's history as its input. */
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

  /** The tools with which the model recalls this session, to be spread among its others. */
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

  /** The same tools, with those named in `writes` under checkpoints. Each result is saved as soon as it is there. */
  // biome-ignore lint/suspicious/noExplicitAny: a list of tools does not say which input belongs to which name.
  tools<Context>(tools: Tool<Context>[], writes: Record<string, Writes<any>>): Tool<Context>[] {
    checkNames(
      writes,
      tools.flatMap(({ type, name }) => (type === "function" ? [name] : [])),
    );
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
        // The run may end here, at its last turn or by a kill, and then no request would bring the result.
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
   * Saves the tool results that ended a run, which no request brought, and gives its result. Given the
   * promise of a run, it does so too if the run fails, as at `maxTurns`.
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
      throw new TurnlogError("bad_usage", `The history cannot be both turnlog's and the server's. ${advice}`);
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
    await this.#session.appendDrafts(() => [
      ...drafts,
      { ...last, usage: readUsage(used, responseId, model) },
    ]);
    this.#saved = [];
  }
}

/** The tool has not checked its arguments yet. If they name no file, the workspace is scanned instead. */
function namedFiles(writes: Writes<unknown>, input: Json | undefined): string[] | undefined {
  const files = filesOf(writes, asObject(input));
  return files?.every((file) => typeof file === "string") ? files : undefined;
}

export type { Connection };

export function connect(session: Session, options: Options = {}): Connection {
  checkPeer("@openai/agents", [0]);
  return new Connection(session, options);
}

/** The SDK's own `Session`, for `run(agent, input, { session })`. Use it or `connect(…).model`, not both. */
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
        for (const record of line(windowWriter.source.backwards())) {
          if (!isSpoken(record)) continue;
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
