/**
 * What has been imported from a source, and so what each entry of it adds now: nothing, a record, an
 * amendment, or a rewind and then a record.
 */
import type { Entry, Importer } from "../importers/importer.js";
import { opensTurn } from "../model/message.js";
import type { Draft, MessageBody, Provenance, SessionRecord } from "../model/records.js";
import { ToolNames } from "../sessions/tool-names.js";

/** A point in the conversation: the last message, and the prompt that opened its turn. */
interface Position {
  tip: number;
  turn: number;
}

interface Node extends Position {
  seq: number;
  /** Of every version seen. */
  hashes: string[];
  /** What an amendment would take out of the counts. */
  amends?: MessageBody["amends"];
}

const START: Position = { tip: 1, turn: 0 };

export class Alignment {
  /** Keys that the source has given to entries that were imported under others. */
  readonly aliases: [string, number][] = [];
  readonly tools = new ToolNames(() => []);
  gaps = 0;
  readonly #rewinds: Importer["rewinds"];
  readonly #byKey = new Map<string, Node>();
  readonly #bySeq = new Map<number, Node>();
  /** While a rewritten source is read again: the records that no entry has matched yet, by hash. */
  #unmatched: Map<string, Node[]> | undefined;
  #position = START;
  /** The last message that the source has, if records were added after it and it was here already. */
  #passed: Node | undefined;
  #added = false;

  constructor(importer: Importer, imported: Iterable<SessionRecord>, rereading: boolean) {
    this.#rewinds = importer.rewinds;
    for (const record of imported) {
      this.#learn(record, record.seq);
      for (const [key, seq] of record.type === "cursor" ? (record.aliases ?? []) : []) {
        const node = this.#bySeq.get(seq);
        if (node) this.#byKey.set(key, node);
      }
    }
    if (!rereading) return;
    this.#unmatched = new Map();
    for (const node of [...this.#bySeq.values()].reverse()) {
      for (const hash of node.hashes) {
        const same = this.#unmatched.get(hash);
        if (same) same.push(node);
        else this.#unmatched.set(hash, [node]);
      }
    }
  }

  /** The records that `entry` adds, the first of which will be numbered `seq`. */
  place(entry: Entry, hash: string, seq: number): Draft[] {
    const { draft, key, parent } = entry;
    const sameKey = key === undefined ? undefined : this.#byKey.get(key);
    const same = sameKey?.hashes.includes(hash) ? sameKey : this.#unmatched?.get(hash)?.pop();
    if (same) {
      if (key !== undefined && same !== sameKey) {
        this.#byKey.set(key, same);
        this.aliases.push([key, same.seq]);
      }
      if (this.#added && this.#unmatched && same.tip === same.seq) this.#passed = same;
      return [];
    }

    const src: Provenance = { hash, key, parent };
    if (typeof parent === "string" && !this.#byKey.has(parent)) {
      src.gap = true;
      this.gaps++;
    }
    draft.src = src;
    if (draft.type === "message" && sameKey?.amends) draft.amends = sameKey.amends;
    if (draft.type === "compaction" && entry.keepFrom) draft.keepFrom = this.#byKey.get(entry.keepFrom)?.seq;

    const to = sameKey ? undefined : this.#rewoundTo(draft, src);
    const drafts: Draft[] = to === undefined ? [draft] : [{ type: "rewind", to, time: draft.time }, draft];
    this.#learn(draft, seq + drafts.length - 1);
    if (draft.type === "message" && !draft.amends) [this.#added, this.#passed] = [true, undefined];
    return drafts;
  }

  /** A message that turned up in the middle of the source was appended here, but the conversation ends where it did. */
  finish(time: string): Draft[] {
    return this.#passed ? [{ type: "rewind", to: this.#passed.seq, time }] : [];
  }

  #after({ parent }: Provenance): Position {
    return parent === null ? START : (parent !== undefined && this.#byKey.get(parent)) || this.#position;
  }

  #rewoundTo(draft: Draft, src: Provenance): number | undefined {
    const after = this.#after(src);
    const rewound =
      this.#rewinds === "any message"
        ? (draft.type === "message" || draft.type === "compaction") && after.tip !== this.#position.tip
        : this.#rewinds === "prompts" &&
          draft.type === "message" &&
          opensTurn(draft) &&
          after.turn !== this.#position.turn;
    return rewound ? after.tip : undefined;
  }

  #learn(record: Draft, seq: number): void {
    if (record.type === "rewind") this.#position = this.#bySeq.get(record.to) ?? START;
    const { src } = record;
    if (!src) return;
    const message = record.type === "message" ? record : undefined;
    const spoken = record.type === "compaction" || (message !== undefined && message.voice !== "sidechain");
    let node = src.key === undefined ? undefined : this.#byKey.get(src.key);
    if (node) node.hashes.push(src.hash);
    else {
      const { tip, turn } = this.#after(src);
      node = {
        seq,
        hashes: [src.hash],
        tip: spoken ? seq : tip,
        turn: message && opensTurn(message) ? seq : turn,
      };
      this.#bySeq.set(seq, node);
      if (src.key !== undefined) this.#byKey.set(src.key, node);
      if (spoken) this.#position = node;
    }
    if (!message) return;
    const count = (type: string) => message.content.filter((part) => part.type === type).length;
    node.amends = {
      seq: node.amends?.seq ?? seq,
      toolCalls: count("tool_call"),
      toolResults: count("tool_result"),
    };
    this.tools.note(message);
  }
}
