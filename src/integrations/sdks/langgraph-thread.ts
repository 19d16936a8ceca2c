/** A LangGraph thread, as its custom records add up. A channel's value is stored as its difference from the parent checkpoint's. */
import { TurnlogError } from "../../model/errors.js";
import type { Json } from "../../model/json.js";
import type { SessionRecord } from "../../model/records.js";
import { applyDelta, type Delta } from "./json-delta.js";

export const KINDS = { checkpoint: "langgraph.checkpoint", writes: "langgraph.writes" } as const;

/** What the saver's serializer gave: JSON as data, and any other type as base64. */
export type Serialized = { type: string; value: Json };

type Version = number | string;

export type CheckpointRecord = {
  namespace: string;
  id: string;
  parent?: string;
  /** The checkpoint without its channels' values. */
  checkpoint: Serialized;
  metadata: Serialized;
  versions: [channel: string, Version][];
  /** The channels that have a new version. `base` is the record with the value that `delta` applies to; without a delta, it is empty. */
  values: { channel: string; version: Version; base?: number; delta?: Delta }[];
};

export type ThreadWrite = { task: string; path: string; index: number; channel: string; value: Serialized };
export type WritesRecord = { namespace: string; id: string; writes: ThreadWrite[] };

export interface StoredCheckpoint extends Omit<CheckpointRecord, "versions" | "values"> {
  /** For each channel, the record that holds its value. */
  channels: Map<string, { seq: number; version: Version }>;
}

const keyOf = (...parts: Json[]) => JSON.stringify(parts);

export class Thread {
  /** The ids of the messages that the session has, as messages of its own. */
  readonly messageIds = new Set<string>();
  readonly #checkpoints = new Map<string, StoredCheckpoint>();
  readonly #newest = new Map<string, StoredCheckpoint>();
  readonly #writes = new Map<string, Map<string, ThreadWrite>>();
  readonly #values = new Map<string, CheckpointRecord["values"][0]>();
  /** A version is numbered within its branch, so this serves only a checkpoint whose parent does not have it. */
  readonly #seqOfVersion = new Map<string, number>();
  /** Each channel's last value that was worked out. The next is nearly always one step on from it. */
  readonly #recent = new Map<string, { seq: number; value: Json }>();

  add(record: SessionRecord): void {
    if (record.type === "message" && record.messageId) this.messageIds.add(record.messageId);
    if (record.type !== "custom") return;
    if (record.kind === KINDS.checkpoint) this.#addCheckpoint(record.data as CheckpointRecord, record.seq);
    if (record.kind === KINDS.writes) this.#addWrites(record.data as WritesRecord);
  }

  /** With no `id`, the newest in the namespace. */
  checkpoint(namespace: string, id?: string): StoredCheckpoint | undefined {
    return id ? this.#checkpoints.get(keyOf(namespace, id)) : this.#newest.get(namespace);
  }

  /** Newest first. */
  all(): StoredCheckpoint[] {
    return [...this.#checkpoints.values()].sort((a, b) => (a.id < b.id ? 1 : -1));
  }

  writes(namespace: string, id: string): ThreadWrite[] {
    return [...(this.#writes.get(keyOf(namespace, id))?.values() ?? [])];
  }

  /** A channel's value as record `seq` left it, as a `Serialized`; nothing if it was empty. */
  value(channel: string, seq: number): Json | undefined {
    const recent = this.#recent.get(channel);
    const deltas: Delta[] = [];
    let at: number | undefined = seq;
    while (at !== undefined && at !== recent?.seq) {
      const stored = this.#values.get(keyOf(channel, at));
      if (!stored)
        throw new TurnlogError(
          "damaged",
          `The value of "${channel}" rests on record ${at}, which is damaged.`,
          { hint: "doctor" },
        );
      if (!stored.delta) break;
      deltas.push(stored.delta);
      at = stored.base;
    }
    const value = deltas.reduceRight<Json | undefined>(
      applyDelta,
      at === recent?.seq ? recent?.value : undefined,
    );
    if (value !== undefined) this.#recent.set(channel, { seq, value });
    return value;
  }

  #addCheckpoint({ versions, values, ...facts }: CheckpointRecord, seq: number): void {
    const { namespace, id, parent } = facts;
    for (const stored of values) {
      this.#values.set(keyOf(stored.channel, seq), stored);
      this.#seqOfVersion.set(keyOf(namespace, stored.channel, stored.version), seq);
    }
    const inherited = parent ? this.checkpoint(namespace, parent)?.channels : undefined;
    const channels: StoredCheckpoint["channels"] = new Map();
    for (const [channel, version] of versions) {
      const own = this.#values.has(keyOf(channel, seq));
      const parents = inherited?.get(channel);
      const from = own
        ? seq
        : parents?.version === version
          ? parents.seq
          : this.#seqOfVersion.get(keyOf(namespace, channel, version));
      if (from !== undefined) channels.set(channel, { seq: from, version });
    }
    const checkpoint = { ...facts, channels };
    this.#checkpoints.set(keyOf(namespace, id), checkpoint);
    if (id >= (this.#newest.get(namespace)?.id ?? "")) this.#newest.set(namespace, checkpoint);
  }

  /** A task's write stands as it was first made, but for the special ones, such as an error, whose indexes are negative. */
  #addWrites({ namespace, id, writes }: WritesRecord): void {
    const known = this.#writes.get(keyOf(namespace, id)) ?? new Map<string, ThreadWrite>();
    this.#writes.set(keyOf(namespace, id), known);
    for (const write of writes)
      if (write.index < 0 || !known.has(keyOf(write.task, write.index)))
        known.set(keyOf(write.task, write.index), write);
  }
}
