/** Rebuilds a LangGraph thread from custom records. Its state fields (channels) are stored as deltas. */
import { TurnlogError } from "../../model/errors.js";
import type { Json } from "../../model/json.js";
import type { SessionRecord } from "../../model/records.js";
import { applyDelta, type Delta } from "./json-delta.js";

export const KINDS = { checkpoint: "langgraph.checkpoint", writes: "langgraph.writes" } as const;

/** The output of the saver's serializer: parsed JSON, or base64 for any other type. */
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
  /** The changed channels. `delta` applies to the value in record `base`. No delta means an empty channel. */
  values: { channel: string; version: Version; base?: number; delta?: Delta }[];
};

export type ThreadWrite = { task: string; path: string; index: number; channel: string; value: Serialized };
export type WritesRecord = { namespace: string; id: string; writes: ThreadWrite[] };

export interface StoredCheckpoint extends Omit<CheckpointRecord, "versions" | "values"> {
  /** For each channel, its version and the `seq` of the record that stores its value. */
  channels: Map<string, { seq: number; version: Version }>;
}

const keyOf = (...parts: Json[]) => JSON.stringify(parts);

export class Thread {
  /** The ids of the graph's messages that are already stored as session messages. */
  readonly messageIds = new Set<string>();
  readonly #checkpoints = new Map<string, StoredCheckpoint>();
  readonly #newest = new Map<string, StoredCheckpoint>();
  readonly #writes = new Map<string, Map<string, ThreadWrite>>();
  readonly #values = new Map<string, CheckpointRecord["values"][0]>();
  /**
   * The `seq` of the record that stores each version of a channel. Versions can repeat across branches, so
   * this map is used only if the parent checkpoint does not have the version.
   */
  readonly #seqOfVersion = new Map<string, number>();
  /** A cache of each channel's last computed value. The next value is nearly always one delta further. */
  readonly #recent = new Map<string, { seq: number; value: Json }>();

  add(record: SessionRecord): void {
    if (record.type === "message" && record.messageId) this.messageIds.add(record.messageId);
    if (record.type !== "custom") return;
    if (record.kind === KINDS.checkpoint) this.#addCheckpoint(record.data as CheckpointRecord, record.seq);
    if (record.kind === KINDS.writes) this.#addWrites(record.data as WritesRecord);
  }

  /** Returns the checkpoint with this `id`, or without one the newest in the namespace. */
  checkpoint(namespace: string, id?: string): StoredCheckpoint | undefined {
    return id ? this.#checkpoints.get(keyOf(namespace, id)) : this.#newest.get(namespace);
  }

  /** Returns all checkpoints, newest first. */
  all(): StoredCheckpoint[] {
    return [...this.#checkpoints.values()].sort((a, b) => (a.id < b.id ? 1 : -1));
  }

  writes(namespace: string, id: string): ThreadWrite[] {
    return [...(this.#writes.get(keyOf(namespace, id))?.values() ?? [])];
  }

  /** Returns a channel's `Serialized` value as of record `seq`, or undefined if the channel was empty. */
  value(channel: string, seq: number): Json | undefined {
    const recent = this.#recent.get(channel);
    const deltas: Delta[] = [];
    let at: number | undefined = seq;
    while (at !== undefined && at !== recent?.seq) {
      const stored = this.#values.get(keyOf(channel, at));
      if (!stored)
        throw new TurnlogError(
          "damaged",
          `The value of "${channel}" depends on record ${at}, which is damaged.`,
          { hint: "doctor" },
        );
      if (!stored.delta) break;
      deltas.push(stored.delta);
      at = stored.base;
    }
    const base = at === recent?.seq ? recent?.value : undefined;
    const value = deltas.reduceRight<Json | undefined>(applyDelta, base);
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

  /**
   * Adds a task's writes. If two have the same index, the first is kept. The exception is a negative index,
   * which marks a special write such as an error: there the last is kept.
   */
  #addWrites({ namespace, id, writes }: WritesRecord): void {
    const known = this.#writes.get(keyOf(namespace, id)) ?? new Map<string, ThreadWrite>();
    this.#writes.set(keyOf(namespace, id), known);
    for (const write of writes)
      if (write.index < 0 || !known.has(keyOf(write.task, write.index)))
        known.set(keyOf(write.task, write.index), write);
  }
}
