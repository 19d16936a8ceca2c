/** Masking records together with their blobs. A masked blob is a new blob, and whatever named the old one follows. */

import { isUtf8 } from "node:buffer";
import { sha256 } from "../model/ids.js";
import { isObject, type Json, mapStrings } from "../model/json.js";
import {
  isBound,
  isMedia,
  type MediaPart,
  type Part,
  type ToolResultPart,
  textPart,
} from "../model/message.js";
import type { RecordOf, SessionRecord } from "../model/records.js";
import { countLines, mergeSpans, type SecretFinder, type Span } from "../model/text.js";
import { isRecalled } from "../model/tools.js";
import { artifactId, envelope } from "../sessions/artifacts/envelope.js";
import { referableTexts, referenceTo } from "../sessions/artifacts/pieces.js";
import { tryReadBlob } from "../storage/blobs.js";
import { type Home, withoutWarnings } from "../storage/home.js";
import { isCiphertext, isSealed, MASK, maskRecord } from "./mask.js";
import { repeatFinder } from "./repeats.js";
import { cleanBytes, losslessText } from "./scrubbed.js";

/** A blob's bytes, or why they cannot be had. */
export type BlobReader = (hash: string) => Buffer | "missing" | "damaged";

/** A blob's hash, an artifact's id, or a reference to a piece of a record. */
const ID = /\b(?:[0-9a-f]{16}(?:[0-9a-f]{48})?|r\d{1,15}-[0-9a-f]{10})\b/g;
/** In a reply of the notes tool. */
const NOTE_HASH = /(sha256\\?": ?\\?")[0-9a-f]{64}/g;
/** The usual threshold, which gives an excerpt of the usual size. */
const THRESHOLD = 3000;

const isBinary = (bytes: Buffer) => !isUtf8(bytes) && bytes.includes(0);

const unsigned = (part: Part): Part =>
  part.type === "reasoning" ? { type: part.type, text: part.text } : part;

/** The records that a request is made of. */
const isSent = ({ type }: SessionRecord) => type === "message" || type === "step" || type === "compaction";

/** The long strings of `native` that are signatures or encrypted reasoning. */
function sealedBlobs(value: Json | undefined): Json[] {
  if (Array.isArray(value)) return value.flatMap(sealedBlobs);
  if (!isObject(value)) return [];
  return Object.entries(value).flatMap(([key, item]) =>
    isObject(item) && item.$blob && isSealed(value, key) ? [item.$blob] : sealedBlobs(item),
  );
}

/** It remembers where the secrets in each blob are, but no blob's bytes. */
export class Redactor {
  /** Images and other binary blobs, which no rule can look into. */
  readonly unread = new Set<string>();
  readonly #find: SecretFinder;
  readonly #read: BlobReader;
  readonly #scanned = new Set<string>();
  /** From the hash, and the artifact id, of each blob that changed to those of its masked form. References too. */
  readonly #renamed = new Map<string, string>();
  readonly #origins = new Map<string, { hash: string; secrets: Span[] }>();
  readonly #lost = new Map<string, "missing" | "damaged">();
  readonly #inPlace: boolean;
  /** Whether this session's requests have come to differ from those that were sent. */
  #diverged = false;

  /**
   * `inPlace` is for the only copy, and secrets that are known exactly. Nothing is left out merely because it
   * cannot be checked, and binary blobs are searched too.
   */
  constructor(find: SecretFinder, read: BlobReader, { inPlace = false } = {}) {
    this.#inPlace = inPlace;
    this.#find = find;
    this.#read = read;
  }

  /** Reads a blob by the hash that a masked record gives for it. */
  readonly blob: BlobReader = (hash) => {
    const origin = this.#origins.get(hash);
    // A blob that turns up after its scan failed has not been looked into.
    const bytes = this.#lost.get(hash) ?? this.#read(origin?.hash ?? hash);
    return origin && typeof bytes !== "string" ? cleanBytes(bytes, () => origin.secrets) : bytes;
  };

  record(record: SessionRecord): SessionRecord {
    const sealed = record.blobs ? sealedBlobs(record.native) : [];
    for (const hash of record.blobs ?? []) this.#scan(hash, sealed.includes(hash));
    const whole =
      record.type === "message"
        ? { ...record, content: record.content.map((part) => this.#part(part)) }
        : record;
    const masked = this.#withNewIds(maskRecord(whole, this.#find));
    if (record.type === "message" && masked.type === "message") this.#noteReferences(record, masked);
    return this.#withValidSignatures(record, masked);
  }

  /** Claude's signature vouches for all that came before it. An agent's own entries keep it, for that agent to resume. */
  #withValidSignatures(original: SessionRecord, masked: SessionRecord): SessionRecord {
    if (original.type === "header") this.#diverged = false;
    if (!this.#diverged) {
      this.#diverged = isSent(original) && JSON.stringify(masked) !== JSON.stringify(original);
      return masked;
    }
    if (masked.type !== "message" || !isBound(masked) || (this.#inPlace && masked.src)) return masked;
    return { ...masked, content: masked.content.map(unsigned) };
  }

  /** An old hash goes from prose too. With the masked text beside it, it would confirm a guess at the secret. */
  #withNewIds(record: SessionRecord): SessionRecord {
    const recalls = !this.#inPlace && record.type === "message" && referableTexts(record).some(isRecalled);
    if (this.#renamed.size === 0 && !recalls) return record;
    return mapStrings(record as unknown as Json, (text) =>
      (recalls ? text.replace(NOTE_HASH, `$1${MASK}`) : text).replace(
        ID,
        (id) => this.#renamed.get(id) ?? id,
      ),
    ) as unknown as SessionRecord;
  }

  /** A digest names a message's texts by their hashes, and comes after it. */
  #noteReferences(original: RecordOf<"message">, masked: RecordOf<"message">): void {
    const texts = referableTexts(masked);
    for (const [index, before] of referableTexts(original).entries()) {
      const after = texts[index] ?? "";
      if (after !== before)
        this.#renamed.set(referenceTo(original.seq, before), referenceTo(original.seq, after));
    }
  }

  #scan(hash: string, sealed = false): void {
    if (this.#scanned.has(hash)) return;
    this.#scanned.add(hash);
    const bytes = this.#read(hash);
    if (typeof bytes === "string") return void this.#lost.set(hash, bytes);
    if (isBinary(bytes) && !this.#inPlace) return void this.unread.add(hash);
    const text = losslessText(bytes);
    const secrets = sealed && !this.#inPlace && isCiphertext(text) ? [] : this.#find(text);
    if (secrets.length === 0) return;
    const masked = sha256(cleanBytes(bytes, () => secrets));
    this.#origins.set(masked, { hash, secrets });
    this.#renamed.set(hash, masked).set(artifactId(hash), artifactId(masked));
  }

  #part<P extends Part>(part: P): P {
    if (isMedia(part)) return this.#media(part) as P;
    if (part.type !== "tool_result") return part;
    return this.#result({ ...part, content: part.content.map((inner) => this.#part(inner)) }) as P;
  }

  #media(part: MediaPart): MediaPart {
    if (part.blob) this.#scan(part.blob);
    if (!part.data) return part;
    const bytes = Buffer.from(part.data, "base64");
    if (isBinary(bytes) && !this.#inPlace) return part;
    const masked = cleanBytes(bytes, this.#find);
    return masked.equals(bytes) ? part : { ...part, data: masked.toString("base64") };
  }

  /** An excerpt may hold half of a secret, which no rule knows. So it is cut again, from the masked whole. */
  #result(result: ToolResultPart): ToolResultPart {
    if (!result.artifact) return result;
    const { blob: original, pieces } = result.artifact;
    this.#scan(original);
    const blob = this.#renamed.get(original) ?? original;
    if (blob === original && (this.#inPlace || !this.#lost.has(blob))) return result;

    const others = result.content.filter((part) => part.type !== "text");
    const bytes = this.blob(blob);
    if (typeof bytes === "string") {
      const note = `artifact=${artifactId(blob)} is ${bytes}. Its excerpt could not be checked, and was left out.`;
      return { ...result, content: [textPart(note), ...others] };
    }
    const text = bytes.toString();
    const artifact = { blob, bytes: bytes.length, lines: countLines(text) };
    const shown = envelope(result, artifact, text, { threshold: THRESHOLD }).toWellFormed();
    // A secret may have run from one piece into the next, so the pieces become one.
    const joined = pieces && { pieces: [{ ...pieces[0], chars: text.length }] };
    return { ...result, content: [textPart(shown), ...others], artifact: { ...artifact, ...joined } };
  }
}

/**
 * Masks records for display, and keeps their artifacts' ids. An excerpt may hold a piece of a secret that
 * no rule recognises, so the whole artifact is searched, and pieces of its secrets are masked in the excerpt.
 */
export function recordMasker(home: Home, find: SecretFinder): (record: SessionRecord) => SessionRecord {
  const quietly = withoutWarnings(home);
  function secretsIn(part: Part): string[] {
    const bytes = part.type === "tool_result" && part.artifact && tryReadBlob(quietly, part.artifact.blob);
    const text = bytes instanceof Buffer ? bytes.toString() : "";
    return find(text).map((span) => text.slice(...span));
  }
  return (record) => {
    const secrets = record.type === "message" ? record.content.flatMap(secretsIn) : [];
    if (secrets.length === 0) return maskRecord(record, find);
    const findPieces = repeatFinder(
      new Set([...secrets, ...secrets.flatMap((secret) => secret.split("\n"))]),
    );
    return maskRecord(record, (text) => mergeSpans([...find(text), ...findPieces(text)]));
  };
}
