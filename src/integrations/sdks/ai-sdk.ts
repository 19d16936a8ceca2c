/** `turnlog/ai-sdk`: a session behind the Vercel AI SDK's `generateText` and `streamText`. */
import type { InferToolInput, ModelMessage, ToolExecutionOptions, ToolSet } from "ai";
import type { Session } from "../../api/session.js";
import type { MessageDraft } from "../../model/records.js";
import { readStep } from "../../projection/dialects/ai-sdk.js";
import { readMessages } from "../../projection/dialects/dialects.js";
import type { ProjectOptions } from "../../projection/request.js";
import type { Toolset } from "../../tools/toolset.js";
import { checkNames, filesOf, type Writes } from "./writes.js";

type Request = { system?: string; messages: ModelMessage[] };

/** To be spread into the options of one call. */
export interface CallOptions extends Request {
  prepareStep(step: { messages: ModelMessage[] }): Promise<Request>;
  onStepFinish(step: { response: { messages: unknown[] } }): Promise<void>;
}

const isStream = (value: unknown): value is AsyncIterable<unknown> => Symbol.asyncIterator in Object(value);

/** It serves one call at a time. */
class Connection {
  readonly #session: Session;
  readonly #options: Pick<ProjectOptions, "budget" | "omitReasoning">;
  /** The SDK swallows what `onStepFinish` throws, so it is kept for the next step, or for `finish`. */
  #failure: { error: unknown } | undefined;
  /** The calls of this step that were recorded before their tools ran, and the message that holds them. */
  #early: Promise<{ seq: number; calls: object[] } | undefined> = Promise.resolve(undefined);
  #inStep = false;

  constructor(session: Session, options: Pick<ProjectOptions, "budget" | "omitReasoning">) {
    this.#session = session;
    this.#options = options;
  }

  /** Appends the prompt, if there is one, and gives the history and the hooks for one call. */
  async start(prompt: string | ModelMessage[] = []): Promise<CallOptions> {
    this.#rethrow();
    [this.#early, this.#inStep] = [Promise.resolve(undefined), false];
    await this.#session.append(typeof prompt === "string" ? { role: "user", content: prompt } : prompt, {
      from: "ai-sdk",
    });
    const first = await this.#request();
    // Each step reports the messages of the steps before it again.
    let seen = 0;
    return {
      ...first,
      prepareStep: async ({ messages }) => {
        this.#rethrow();
        // The results of calls that were approved since the last run come before any step.
        const approved = messages.slice(first.messages.length + seen);
        seen += approved.length;
        await this.#session.append(approved, { from: "ai-sdk" });
        this.#inStep = true;
        return this.#request();
      },
      onStepFinish: async (step) => {
        try {
          const drafts = readStep(step, seen);
          seen = step.response.messages.length;
          await this.#completing(drafts);
        } catch (error) {
          this.#failure = { error };
        }
      },
    };
  }

  /** Throws if the last step could not be saved. Call it once the result is complete. */
  async finish(): Promise<void> {
    this.#rethrow();
  }

  /** The tools with which the model recalls this session, to be spread among its others. */
  recall(tools: Toolset = this.#session.tools()): ToolSet {
    return tools.definitions("ai-sdk");
  }

  /** The same tools, with those named in `writes` under checkpoints. */
  tools<Tools extends ToolSet>(
    tools: Tools,
    writes: { [Name in keyof Tools]?: Writes<InferToolInput<Tools[Name]>> },
  ): Tools {
    checkNames(
      writes,
      Object.keys(tools).filter((name) => tools[name]?.execute),
    );
    const wrapped = Object.entries(tools).map(([name, tool]) => {
      const [written, execute] = [
        Object.hasOwn(writes, name) && (writes[name] as Writes<unknown>),
        tool.execute,
      ];
      if (!written || !execute) return [name, tool];
      const guarded = async (input: unknown, options: ToolExecutionOptions) => {
        const callId = options.toolCallId;
        await this.#announce({ type: "tool-call", toolCallId: callId, toolName: name, input });
        const work = async () => {
          let output = await execute.call(tool, input as never, options);
          // A tool that streams is still writing until its last value, which is its result.
          if (isStream(output)) for await (const value of output) output = value;
          return output;
        };
        return this.#session.workspace.capture(work, { tool: name, callId, files: filesOf(written, input) });
      };
      return [name, { ...tool, execute: guarded }];
    });
    return Object.fromEntries(wrapped);
  }

  /**
   * The SDK tells of a reply only once its tools have run. A call that will change files is recorded first,
   * so that after a crash the model knows of it. The whole reply then amends that message.
   */
  #announce(call: object): Promise<unknown> {
    if (!this.#inStep) return Promise.resolve();
    this.#early = this.#early.then(async (before) => {
      const calls = [...(before?.calls ?? []), call];
      const drafts = readMessages({ role: "assistant", content: calls }, "ai-sdk");
      const { seq } = await this.#session.appendDrafts(() => amending(drafts, before));
      return { seq: before?.seq ?? seq, calls };
    });
    return this.#early;
  }

  async #completing(drafts: MessageDraft[]): Promise<void> {
    const early = this.#early;
    [this.#early, this.#inStep] = [Promise.resolve(undefined), false];
    const before = await early;
    await this.#session.appendDrafts(() => amending(drafts, before));
  }

  async #request(): Promise<Request> {
    return (await this.#session.project({ ...this.#options, to: "ai-sdk" })).request;
  }

  #rethrow(): void {
    const failure = this.#failure;
    this.#failure = undefined;
    if (failure) throw failure.error;
  }
}

function amending(
  drafts: MessageDraft[],
  early: { seq: number; calls: object[] } | undefined,
): MessageDraft[] {
  const amends = early && { seq: early.seq, toolCalls: early.calls.length, toolResults: 0 };
  return drafts.map((draft) => (draft.role === "assistant" ? { ...draft, amends } : draft));
}

export type { Connection };

export function connect(
  session: Session,
  options: Pick<ProjectOptions, "budget" | "omitReasoning"> = {},
): Connection {
  return new Connection(session, options);
}
