/** `turnlog/langgraph`: a checkpoint saver. Each thread is a session. */
import { isDeepStrictEqual } from "node:util";
import type { RunnableConfig } from "@langchain/core/runnables";
import {
  BaseCheckpointSaver,
  type ChannelVersions,
  type Checkpoint,
  type CheckpointListOptions,
  type CheckpointMetadata,
  type CheckpointPendingWrite,
  type CheckpointTuple,
  compareWritesSortKeys,
  getCheckpointId,
  maxChannelVersion,
  type PendingWrite,
  type SerializerProtocol,
  TASKS,
  WRITES_IDX_MAP,
  writesSortKey,
} from "@langchain/langgraph-checkpoint";
import { TurnlogError } from "../../model/errors.js";
import { sha256 } from "../../model/ids.js";
import { asArray, asObject, asString, type Json, type JsonObject } from "../../model/json.js";
import { type Role, type TextPart, textPart } from "../../model/message.js";
import type { Draft, MessageDraft } from "../../model/records.js";
import { splitPrompt, tokens } from "../../model/usage.js";
import { deltaOf } from "./json-delta.js";
import { KeyedSessions, nameFor, type Sessions } from "./keyed-sessions.js";
import {
  type CheckpointRecord,
  KINDS,
  type Serialized,
  type StoredCheckpoint,
  Thread,
  type WritesRecord,
} from "./langgraph-thread.js";
import { checkPeer } from "./peer-version.js";

const ROLES = new Map<string, Role>([
  ["Human", "user"],
  ["AI", "assistant"],
  ["Tool", "tool"],
  ["System", "system"],
]);

function textsOf(content: Json | undefined): TextPart[] {
  const texts =
    typeof content === "string" ? [content] : asArray(content).map((block) => asString(asObject(block).text));
  return texts.flatMap((text) => (text ? textPart(text) : []));
}

function reply(fields: JsonObject): Omit<MessageDraft, "type" | "role"> {
  const calls = asArray(fields.tool_calls)
    .map(asObject)
    .map(
      ({ id, name, args }) =>
        ({ type: "tool_call", id: asString(id) ?? "", name: asString(name) ?? "", input: args }) as const,
    );
  const about = asObject(fields.response_metadata);
  const counts = asObject(fields.usage_metadata);
  const model = asString(about.model_name ?? about.model);
  const cache = asObject(counts.input_token_details);
  const usage = fields.usage_metadata
    ? {
        ...splitPrompt(counts.input_tokens, cache.cache_read, cache.cache_creation),
        output: tokens(counts.output_tokens),
        model,
      }
    : undefined;
  return { content: [...textsOf(fields.content), ...calls], model, usage };
}

/**
 * Converts `value` to a turnlog message, if it is a serialized LangChain message. The result is only for
 * lists, search and export: the graph's state is restored from the checkpoint records.
 */
function messageIn(value: Json): MessageDraft | undefined {
  const { lc, id, kwargs } = asObject(value);
  const role = lc === 1 && ROLES.get(String(asArray(id).at(-1)).replace(/Message(?:Chunk)?$/, ""));
  if (!role) return undefined;
  const fields = asObject(kwargs);
  const head = {
    type: "message",
    role,
    messageId: asString(fields.id) ?? sha256(JSON.stringify(value)).slice(0, 32),
  } as const;
  if (role === "assistant") return { ...head, ...reply(fields) };
  if (role !== "tool") return { ...head, content: textsOf(fields.content) };
  const result = {
    callId: asString(fields.tool_call_id) ?? "",
    name: asString(fields.name),
    isError: fields.status === "error" || undefined,
  };
  return { ...head, content: [{ type: "tool_result", ...result, content: textsOf(fields.content) }] };
}

const nameOf = (threadId: string) => nameFor(String(threadId), ["langgraph", String(threadId)]);

function required(config: RunnableConfig, field: "thread_id" | "checkpoint_id"): string {
  const value = config.configurable?.[field];
  if (value === undefined || value === "")
    throw new TurnlogError("bad_usage", `The config has no "${field}". Give one in "configurable".`);
  return value;
}

const placeOf = (thread_id: string, checkpoint_ns: string, checkpoint_id: string) => ({
  configurable: { thread_id, checkpoint_ns, checkpoint_id },
});

/** A checkpoint saver to pass to `graph.compile` as `checkpointer`. */
export class TurnlogSaver extends BaseCheckpointSaver {
  readonly #sessions: KeyedSessions<Thread>;

  constructor(store: Sessions, serde?: SerializerProtocol) {
    super(serde);
    checkPeer("@langchain/langgraph-checkpoint", [1]);
    this.#sessions = new KeyedSessions(store, "langgraph", () => new Thread());
  }

  async getTuple(config: RunnableConfig): Promise<CheckpointTuple | undefined> {
    const { thread_id, checkpoint_ns = "" } = config.configurable ?? {};
    const thread = thread_id === undefined ? undefined : await this.#thread(thread_id);
    const stored = thread?.checkpoint(checkpoint_ns, getCheckpointId(config));
    return thread && stored && this.#tuple(thread_id, thread, stored);
  }

  async *list(config: RunnableConfig, options: CheckpointListOptions = {}): AsyncGenerator<CheckpointTuple> {
    const { thread_id, checkpoint_ns, checkpoint_id } = config.configurable ?? {};
    const before = options.before?.configurable?.checkpoint_id;
    const wanted = Object.entries(options.filter ?? {});
    const threadIds: string[] = thread_id
      ? [thread_id]
      : (await this.#sessions.list()).map(({ metadata }) => String(asObject(metadata).threadId));
    let left = options.limit ?? Number.POSITIVE_INFINITY;
    for (const threadId of threadIds) {
      const thread = await this.#thread(threadId);
      for (const stored of thread?.all() ?? []) {
        const { namespace, id } = stored;
        if (!thread || left <= 0) return;
        if (
          (checkpoint_ns ?? namespace) !== namespace ||
          (checkpoint_id || id) !== id ||
          (before && id >= before)
        )
          continue;
        const metadata = await this.#load(stored.metadata);
        if (!wanted.every(([name, value]) => isDeepStrictEqual(metadata[name], value))) continue;
        left--;
        yield this.#tuple(threadId, thread, stored);
      }
    }
  }

  async put(
    config: RunnableConfig,
    given: Checkpoint,
    metadata: CheckpointMetadata,
    newVersions: ChannelVersions,
  ): Promise<RunnableConfig> {
    const threadId = required(config, "thread_id");
    const namespace = config.configurable?.checkpoint_ns ?? "";
    const { channel_values, ...checkpoint } = given;
    const parent = config.configurable?.checkpoint_id;
    const changed = await Promise.all(
      Object.entries(newVersions).map(async ([channel, version]) => ({
        channel,
        version,
        value: Object.hasOwn(channel_values, channel) ? await this.#dump(channel_values[channel]) : undefined,
      })),
    );
    const facts = {
      namespace,
      id: given.id,
      parent,
      checkpoint: await this.#dump(checkpoint),
      metadata: await this.#dump(metadata),
      versions: Object.entries(given.channel_versions),
    };
    await this.#append(threadId, (thread) => {
      const inherited = parent ? thread.checkpoint(namespace, parent)?.channels : undefined;
      const values = changed.map(({ channel, version, value }) => {
        const base = inherited?.get(channel)?.seq;
        return {
          channel,
          version,
          base,
          delta: value && deltaOf(base === undefined ? undefined : thread.value(channel, base), value),
        };
      });
      const messages = new Map(
        changed
          .flatMap(({ value }) => asArray(value?.value).flatMap((item) => messageIn(item) ?? []))
          .map((draft) => [draft.messageId ?? "", draft]),
      );
      const said = [...messages].flatMap(([id, draft]) => (thread.messageIds.has(id) ? [] : draft));
      return [
        ...said,
        { type: "custom", kind: KINDS.checkpoint, data: { ...facts, values } satisfies CheckpointRecord },
      ];
    });
    return placeOf(threadId, namespace, given.id);
  }

  async putWrites(config: RunnableConfig, given: PendingWrite[], task: string, path = ""): Promise<void> {
    const threadId = required(config, "thread_id");
    const id = required(config, "checkpoint_id");
    const writes = await Promise.all(
      given.map(async ([channel, value], index) => ({
        task,
        path,
        index: Object.hasOwn(WRITES_IDX_MAP, channel) ? Number(WRITES_IDX_MAP[channel]) : index,
        channel,
        value: await this.#dump(value),
      })),
    );
    const data: WritesRecord = { namespace: config.configurable?.checkpoint_ns ?? "", id, writes };
    await this.#append(threadId, () => [{ type: "custom", kind: KINDS.writes, data }]);
  }

  deleteThread(threadId: string): Promise<void> {
    return this.#sessions.delete(nameOf(threadId));
  }

  #thread(threadId: string): Promise<Thread | undefined> {
    return this.#sessions.read(nameOf(threadId), (view) => view());
  }

  #append(threadId: string, drafts: (thread: Thread) => Draft[]): Promise<void> {
    return this.#sessions.write(
      nameOf(threadId),
      () => ({ metadata: { threadId } }),
      (session, thread) => session.appendDrafts(() => drafts(thread)),
    );
  }

  async #dump(given: unknown): Promise<Serialized> {
    const [type, bytes] = await this.serde.dumpsTyped(given);
    const text = Buffer.from(bytes).toString(type === "json" ? "utf8" : "base64");
    return { type, value: type === "json" ? JSON.parse(text) : text };
  }

  #load({ type, value }: Serialized) {
    return this.serde.loadsTyped(
      type,
      type === "json" ? JSON.stringify(value) : new Uint8Array(Buffer.from(String(value), "base64")),
    );
  }

  #writes(thread: Thread, namespace: string, id: string): Promise<CheckpointPendingWrite[]> {
    const keyed = thread
      .writes(namespace, id)
      .map((write) => ({ write, key: writesSortKey(write.path, write.task, write.index) }));
    keyed.sort((a, b) => compareWritesSortKeys(a.key, b.key));
    return Promise.all(
      keyed.map(
        async ({ write }): Promise<CheckpointPendingWrite> => [
          write.task,
          write.channel,
          await this.#load(write.value),
        ],
      ),
    );
  }

  async #tuple(threadId: string, thread: Thread, stored: StoredCheckpoint): Promise<CheckpointTuple> {
    const { namespace, id, parent } = stored;
    const values = [...stored.channels].flatMap(([channel, { seq }]) => {
      const value = thread.value(channel, seq);
      return value === undefined ? [] : [this.#load(value as Serialized).then((loaded) => [channel, loaded])];
    });
    const checkpoint: Checkpoint = {
      ...(await this.#load(stored.checkpoint)),
      channel_values: Object.fromEntries(await Promise.all(values)),
    };
    // Before checkpoint format 4, a checkpoint's pending sends were stored as its parent's writes.
    if (checkpoint.v < 4 && parent) {
      const versions = Object.values(checkpoint.channel_versions);
      checkpoint.channel_values[TASKS] = (await this.#writes(thread, namespace, parent))
        .filter(([, channel]) => channel === TASKS)
        .map(([, , value]) => value);
      checkpoint.channel_versions[TASKS] =
        versions.length > 0 ? maxChannelVersion(...versions) : this.getNextVersion(undefined);
    }
    return {
      config: placeOf(threadId, namespace, id),
      checkpoint,
      metadata: await this.#load(stored.metadata),
      pendingWrites: await this.#writes(thread, namespace, id),
      ...(parent && { parentConfig: placeOf(threadId, namespace, parent) }),
    };
  }
}
