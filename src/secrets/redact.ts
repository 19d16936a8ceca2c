/** Masks records with their blobs. A masked blob has a new hash, so references to it are rewritten. */

import { isUtf8 } from "node:buffer";
import { sha256 } from "../model/ids.js";
import { isObject, type Json, mapStrings } from "../model/json.js";
import {
  hasSignedReasoning,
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
import { isCiphertext, isSealed, MASK, maskRecord } from "./mask.js";
import { repeatFinder } from "./repeats.js";
import { cleanBytes, losslessText } from "./scrubbed.js";

/** Returns a blob's bytes, or the reason that they cannot be read. */
export type BlobReader = (hash: string) => Buffer | "missing" | "damaged";

/** Matches a blob's hash, the id of an artifact (a stored tool output), or a reference to a record's text. */
const ID = /\b(?:[0-9a-f]{16}(?:[0-9a-f]{48})?|r\d{1,15}-[0-9a-f]{10})\b/g;
/** Matches the hash of a note's content in a reply from the notes tool. */
const NOTE_HASH = /(sha256\\?": ?\\?")[0-9a-f]{64}/g;
/** The default size above which tool output is excerpted, so that rebuilt excerpts have the usual size. */
const THRESHOLD = 3000;

const isBinary = (bytes: Buffer) => !isUtf8(bytes) && bytes.includes(0);

const unsigned = (part: Part): Part =>
  part.type === "reasoning" ? { type: part.type, text: part.text } : part;

/** Whether a record is of a type that contributes to requests to the model. */
const isSent = ({ type }: SessionRecord) => type === "message" || type === "step" || type === "compaction";

/** Returns the hashes of the blobs in a provider's raw data that are signatures or encrypted reasoning. */
function sealedBlobs(value: Json | undefined): Json[] {
  if (Array.isArray(value)) return value.flatMap(sealedBlobs);
  if (!isObject(value)) return [];
  return Object.entries(value).flatMap(([key, item]) =>
    isObject(item) && item.$blob && isSealed(value, key) ? [item.$blob] : sealedBlobs(item),
  );
}

/** Masks records and their blobs. Caches the positions of each blob's secrets, but never its bytes. */
export class Redactor {
  /** The hashes of images and other binary blobs, which were not searched. */
  readonly unread = new Set<string>();
  readonly #find: SecretFinder;
  readonly #read: BlobReader;
  readonly #scanned = new Set<string>();
  /** Maps each changed blob hash, artifact id and text reference to that of the masked content. */
  readonly #renamed = new Map<string, string>();
  readonly #origins = new Map<string, { hash: string; secrets: Span[] }>();
  readonly #lost = new Map<string, "missing" | "damaged">();
  readonly #inPlace: boolean;
  /** Whether masking changed an earlier record of this session that was sent to the model. */
  #diverged = false;

  /**
   * Set `inPlace` when rewriting the store's only copy of a session, to remove secrets whose exact values are
   * known. Binary blobs are then searched too, and an excerpt whose blob is lost is kept, not dropped.
   */
  constructor(find: SecretFinder, read: BlobReader, { inPlace = false } = {}) {
    this.#inPlace = inPlace;
    this.#find = find;
    this.#read = read;
  }

  /** Reads a masked blob, by the hash that appears in a masked record. */
  readonly blob: BlobReader = (hash) => {
    const origin = this.#origins.get(hash);
    // A blob that was unreadable during its scan was never searched, so it stays unreadable.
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

  /**
   * Once a record has been masked, drops Claude's reasoning signatures from the later records, since a
   * signature is valid only if everything before it is unchanged. With `inPlace`, imported messages keep
   * their signatures, so that their agent can still resume the session.
   */
  #withValidSignatures(original: SessionRecord, masked: SessionRecord): SessionRecord {
    if (original.type === "header") this.#diverged = false;
    if (!this.#diverged) {
      this.#diverged = isSent(original) && JSON.stringify(masked) !== JSON.stringify(original);
      return masked;
    }
    if (masked.type !== "message" || !hasSignedReasoning(masked) || (this.#inPlace && masked.src))
      return masked;
    return { ...masked, content: masked.content.map(unsigned) };
  }

  /**
   * Replaces the hashes of unmasked content wherever they appear, even in prose. Given such a hash and the
   * masked text, someone could confirm a guess at the secret.
   */
  #withNewIds(record: SessionRecord): SessionRecord {
    const recalls = !this.#inPlace && record.type === "message" && referableTexts(record).some(isRecalled);
    if (this.#renamed.size === 0 && !recalls) return record;
    const replaceIds = (text: string) => text.replace(ID, (id) => this.#renamed.get(id) ?? id);
    const rewrite = (text: string) => replaceIds(recalls ? text.replace(NOTE_HASH, `$1${MASK}`) : text);
    return mapStrings(record as unknown as Json, rewrite) as unknown as SessionRecord;
  }

  /** Notes the new hash-based id of each text that masking changed, since later summaries cite those ids. */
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

  /** Rebuilds a result's excerpt from the masked full output, since no rule matches half of a secret. */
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
 * Masks a record for display, and keeps its artifacts' ids. An excerpt may hold a piece of a secret that no
 * rule recognises, so `artifacts`, the whole texts, are searched, and pieces of their secrets are masked too.
 */
export function maskWithArtifacts(
  record: SessionRecord,
  artifacts: string[],
  find: SecretFinder,
): SessionRecord {
  const secrets = artifacts.flatMap((text) => find(text).map((span) => text.slice(...span)));
  if (secrets.length === 0) return maskRecord(record, find);
  const lines = secrets.flatMap((secret) => secret.split("\n"));
  const findPieces = repeatFinder(new Set([...secrets, ...lines]));
  return maskRecord(record, (text) => mergeSpans([...find(text), ...findPieces(text)]));
}
