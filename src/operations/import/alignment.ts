/**
 * Matches the entries of a source (another agent's transcript) against the records already imported, and
 * decides what each entry adds: nothing, a record, an amendment, or a rewind followed by a record.
 */

import { reported } from "../../agents/fields.js";
import { knownCost, type Reader, type SourceEntry } from "../../agents/reader.js";
import { countOf } from "../../context/entry.js";
import { opensTurn } from "../../model/message.js";
import {
  type Draft,
  type Edit,
  isEdit,
  isReread,
  type Provenance,
  type SessionRecord,
} from "../../model/records.js";
import type { Tokens, UsageDraft } from "../../model/usage.js";
import { holdsMask } from "../../secrets/clean.js";
import { ToolNames } from "../../sessions/tool-names.js";
import { readRecords, recordsBackwards, type TranscriptFile } from "../../sessions/transcript.js";
import type { Home } from "../../storage/home.js";
import type { EntryPosition, KnownEntry, SavedEntries } from "./known-entries.js";
import { KnownEntries, START } from "./known-entries.js";
import type { HashedEntry } from "./line-reader.js";

/** Whether a record changes the conversation's history, and so can be the target of a rewind. */
export const isConversationDraft = (record: Draft) =>
  record.type === "compaction" ||
  isEdit(record) ||
  (record.type === "message" && record.voice !== "sidechain");

/** A stand-in hash for a record that had a secret scrubbed, since it may no longer match its source. */
const scrubbedHash = ({ type, time }: Draft) => `scrubbed ${type} ${time}`;

/** Returns the part of a running total that `entries` have not counted, or undefined if there is none. */
function uncounted(total: UsageDraft, entries: KnownEntry[]): UsageDraft | undefined {
  const excess = (field: keyof Tokens | "costUsd") =>
    Math.max(
      0,
      entries.reduce((left, { usage }) => left - (usage?.[field] ?? 0), total[field] ?? 0),
    );
  return reported({
    input: excess("input"),
    output: excess("output"),
    cacheRead: excess("cacheRead"),
    cacheWrite: excess("cacheWrite"),
    costUsd: knownCost(Number(excess("costUsd").toFixed(10))),
    model: total.model,
  });
}

export interface SavedAlignment {
  seq: number;
  position: EntryPosition;
  entries: SavedEntries;
}

export class EntryAlignment {
  /** New source keys for entries imported under other keys, with each entry's `seq`. */
  readonly aliases: [string, number][] = [];
  tools = new ToolNames(() => []);
  gaps = 0;
  readonly #rewinds: Reader["rewinds"];
  readonly #segments: Reader["segments"];
  readonly #reportsTotals: boolean;
  /** Whether the source is an older copy of the file that the session was imported from. */
  #isOlderCopy = false;
  #known = new KnownEntries();
  /** While a rewritten source is reread: the imported entries not matched yet, by hash. */
  #unmatched: Map<string, KnownEntry[]> | undefined;
  readonly #matched = new Set<KnownEntry>();
  #position = START;
  /** The source's last message, if it was already imported and new records were appended after it. */
  #passed: KnownEntry | undefined;
  #added = false;
  /** For a source that is a plain list of messages: the `seq` of the newest message reached so far. */
  #reached = START.tip;

  constructor(reader: Reader, imported: Iterable<SessionRecord>) {
    this.#rewinds = reader.rewinds;
    this.#segments = reader.segments;
    this.#reportsTotals = reader.reportsTotals ?? false;
    this.#catchUp(imported);
  }

  /** Restores an alignment saved at record `saved.seq`. Records before that one are read only on demand. */
  static resume(reader: Reader, home: Home, file: TranscriptFile, saved: SavedAlignment): EntryAlignment {
    function* before() {
      for (const record of readRecords(home, file)) if (record.seq <= saved.seq) yield record;
    }
    const alignment = new EntryAlignment(reader, []);
    alignment.#known = KnownEntries.resume(saved.entries, () => new EntryAlignment(reader, before()).#known);
    alignment.#position = saved.position;
    alignment.tools = new ToolNames(() => recordsBackwards(file));
    alignment.#catchUp(readRecords(home, file, saved.seq));
    return alignment;
  }

  /** Returns the state to save, as of record `seq`. The records from `place` must all be written by then. */
  save(seq: number): SavedAlignment {
    const { tip, turn } = this.#position;
    return { seq, position: { tip, turn }, entries: this.#known.save() };
  }

  #catchUp(imported: Iterable<SessionRecord>): void {
    for (const record of imported) {
      if (isReread(record)) this.#known = new KnownEntries();
      this.#learn(record, record.seq);
      if (record.type !== "cursor") continue;
      for (const [key, seq] of record.aliases ?? []) this.#known.alias(key, seq);
      for (const [hash, seq] of record.hashes ?? []) this.#known.at(seq)?.hashes.push(hash);
    }
    this.#reached = this.#position.tip;
  }

  /**
   * Starts a pass over the source: from its start if `rereading`, or else from where the last pass ended. An
   * older copy may add entries, but replaces none.
   */
  begin(rereading: boolean, isOlderCopy = false): void {
    this.#isOlderCopy = isOlderCopy;
    this.#unmatched = undefined;
    this.#passed = undefined;
    this.#added = false;
    this.gaps = 0;
    this.#matched.clear();
    if (!rereading) return;
    this.#reached = START.tip;
    this.#unmatched = new Map();
    for (const stored of this.#known.all().reverse()) {
      for (const hash of stored.hashes) {
        const same = this.#unmatched.get(hash);
        if (same) same.push(stored);
        else this.#unmatched.set(hash, [stored]);
      }
    }
  }

  /** Returns the `seq` of each imported entry that a pass from the source's start has found again. */
  matchedSeqs(): Set<number> {
    return new Set(Array.from(this.#matched, ({ seq }) => seq));
  }

  /** Returns the records that an entry adds. The first of them will be numbered `seq`. */
  place(hashed: HashedEntry, seq: number): Draft[] {
    const { entry, hash } = hashed;
    const { draft, key, parent } = entry;
    const sameKey = this.#known.withKey(key);
    const withHash = (hash: string) =>
      sameKey?.hashes.includes(hash) ? sameKey : this.#takeByContent(entry, hash);
    const same =
      (entry.abridged || this.#isOlderCopy ? sameKey : undefined) ??
      withHash(hash) ??
      (sameKey || this.#unmatched
        ? (withHash(hashed.rawHash()) ?? this.#takeScrubbed(entry, sameKey))
        : undefined);
    const known = same ?? sameKey;
    if (known?.rewind) this.#reached = known.tip;
    else if (known && known.tip === known.seq) this.#reached = Math.max(this.#reached, known.seq);
    if (same) {
      if (this.#unmatched) this.#matched.add(same);
      if (key !== undefined && same !== sameKey) {
        this.#known.alias(key, same.seq);
        this.aliases.push([key, same.seq]);
      }
      if (this.#added && this.#unmatched && same.tip === same.seq) this.#passed = same;
      return [];
    }

    if (entry.isTotal) {
      draft.usage = draft.usage && uncounted(draft.usage, this.#known.all());
      if (!draft.usage) return [];
    }
    const src: Provenance = { hash, key, parent };
    if (typeof parent === "string" && !this.#known.withKey(parent)) {
      src.gap = true;
      this.gaps++;
    }
    draft.src = src;
    const from = this.#known.withKey(entry.from);
    if (draft.type === "message" && sameKey?.amends) draft.amends = sameKey.amends;
    if (draft.type === "compaction" && from) draft.keepFrom = from.seq;
    if (draft.type === "rewind" && from) draft.to = from.before;
    if (draft.type === "rewind" && entry.after) draft.to = this.#known.withKey(entry.after)?.tip ?? draft.to;
    if (draft.type === "rewind" && entry.turns !== undefined) draft.to = this.#beforeLast(entry.turns);
    if (draft.type === "foreign") this.#setEditTargets(draft, entry);

    const to = sameKey ? undefined : (this.#cutBy(entry) ?? this.#rewoundTo(draft, src));
    const drafts: Draft[] = to === undefined ? [draft] : [{ type: "rewind", to, time: draft.time }, draft];
    for (const [index, each] of drafts.entries()) this.#learn(each, seq + index);
    hashed.tip = this.#position.tip;
    if (sameKey) return drafts;
    if (isConversationDraft(draft) || draft.type === "rewind") this.#reached = this.#position.tip;
    // In a source that is a plain list, only a new prompt can make `finish` rewind. A late tool result need
    // not, because it is paired with its call wherever it is stored.
    if (draft.type === "message" && (this.#rewinds !== "list" || opensTurn(draft))) {
      this.#added = true;
      this.#passed = undefined;
    }
    return drafts;
  }

  /**
   * Ends a pass. If new messages were found in the middle of the source, they have been appended at the end
   * of the transcript, so this returns a rewind to the message that really ends the source.
   */
  finish(time: string): Draft[] {
    if (!this.#passed) return [];
    this.#position = this.#passed;
    return [{ type: "rewind", to: this.#passed.seq, time }];
  }

  /**
   * Claims an imported entry that has this hash and is not matched yet. If the source is a plain list, its
   * messages match only in order. That way a repeated "go on" is not mistaken for an earlier one that the
   * source dropped, and the messages that follow a changed message stay after it.
   */
  #takeByContent({ draft, key }: SourceEntry, hash: string): KnownEntry | undefined {
    const candidates = this.#unmatched?.get(hash);
    if (this.#rewinds !== "list") return candidates?.pop();
    if (key !== undefined) return undefined;
    let stored = candidates?.pop();
    while (stored && isConversationDraft(draft) && stored.seq <= this.#reached) stored = candidates?.pop();
    return stored;
  }

  /**
   * Matches an entry to a record that had a secret scrubbed, by type and time. A message with a key is not
   * matched, because it is then stored as an amendment of itself, which is harmless.
   */
  #takeScrubbed(entry: SourceEntry, sameKey: KnownEntry | undefined): KnownEntry | undefined {
    const { draft, key } = entry;
    const hash = scrubbedHash(draft);
    if (key !== undefined)
      return draft.type !== "message" && sameKey?.hashes.includes(hash) && holdsMask(draft)
        ? sameKey
        : undefined;
    if (!this.#unmatched?.has(hash) || !holdsMask(draft)) return undefined;
    let stored = this.#takeByContent(entry, hash);
    while (stored && this.#matched.has(stored)) stored = this.#takeByContent(entry, hash);
    return stored;
  }

  #setEditTargets(draft: Draft & Edit, { omits = [], rewrites }: SourceEntry): void {
    const messageAt = (key: string | undefined) => this.#known.withKey(key)?.amends?.seq;
    const omitted = omits.flatMap((key) => messageAt(key) ?? []);
    const rewritten = messageAt(rewrites);
    if (omitted.length > 0) draft.omits = omitted;
    if (rewritten !== undefined) draft.rewrites = rewritten;
  }

  /** Returns the `seq` of the message before the last `turns` prompts (before all, if there are fewer). */
  #beforeLast(turns: number): number {
    let position = this.#position;
    for (let left = turns; left > 0 && position.turn > 0; left--)
      position = this.#known.at(this.#known.at(position.turn)?.before ?? 0) ?? START;
    return position.tip;
  }

  /** Returns the `seq` to rewind to, if an entry that is not itself a rewind replaces earlier messages. */
  #cutBy({ draft, after, replacesFrom }: SourceEntry): number | undefined {
    let { tip } = this.#position;
    if (draft.type === "message") tip = this.#known.withKey(after)?.tip ?? tip;
    if (replacesFrom !== undefined) {
      for (
        let stored = this.#known.at(tip);
        stored && (stored.ordinal ?? 0) >= replacesFrom;
        stored = this.#known.at(tip)
      )
        tip = stored.before;
    }
    return tip === this.#position.tip ? undefined : tip;
  }

  #after({ parent }: Provenance): EntryPosition {
    return parent === null ? START : (this.#known.withKey(parent) ?? this.#position);
  }

  #rewoundTo(draft: Draft, src: Provenance): number | undefined {
    if (this.#rewinds === "list") {
      const showsRewind =
        src.key === undefined ? isConversationDraft(draft) : draft.type === "message" && opensTurn(draft);
      return showsRewind && this.#reached !== this.#position.tip ? this.#reached : undefined;
    }
    const after = this.#after(src);
    const rewound =
      this.#rewinds === "any message"
        ? (draft.type === "message" || isConversationDraft(draft)) && after.tip !== this.#position.tip
        : this.#rewinds === "prompts" &&
          draft.type === "message" &&
          opensTurn(draft) &&
          after.turn !== this.#position.turn;
    return rewound ? after.tip : undefined;
  }

  #learn(record: Draft, seq: number): void {
    if (record.type === "rewind") this.#position = this.#known.at(record.to) ?? START;
    const { src } = record;
    if (!src) return;
    const message = record.type === "message" ? record : undefined;
    const inHistory = isConversationDraft(record);
    let stored = this.#known.withKey(src.key);
    if (stored) stored.hashes.push(src.hash);
    else {
      const { tip, turn } = this.#after(src);
      stored = {
        seq,
        before: tip,
        rewind: record.type === "rewind",
        ordinal: this.#segments?.ordinalOf(record.native),
        hashes: [src.hash],
        tip: inHistory ? seq : tip,
        turn: message && opensTurn(message) ? seq : turn,
      };
      this.#known.add(stored, src.key);
      if (inHistory) this.#position = stored;
    }
    if (this.#reportsTotals && record.usage) stored.usage = { ...record.usage, raw: undefined };
    if (record.scrubbed) stored.hashes.push(scrubbedHash(record));
    if (!message) return;
    stored.amends = {
      seq: stored.amends?.seq ?? seq,
      toolCalls: countOf(message, "tool_call"),
      toolResults: countOf(message, "tool_result"),
    };
    this.tools.note(message);
  }
}
