/** Chooses and renders a range of a conversation's entries, with the HTML export's renderer. */

import { TurnlogError } from "../model/errors.js";
import { localTime } from "../model/figures.js";
import { isMedia, type Part } from "../model/message.js";
import type { SessionRecord } from "../model/records.js";
import type { Summary } from "../model/summary.js";
import { type Block, recordBlocks, SHOWN_CHARS } from "../operations/export/blocks.js";
import type { Copy } from "../operations/export/copy.js";
import { blockMarkup } from "../operations/export/html/conversation.js";
import { html, type Markup } from "../operations/export/html/markup.js";
import type { Entry } from "./conversation-index.js";
import { link, type RequestContext, recordPath, sessionPath, turnPath } from "./request-context.js";
import { type SearchHit, wholeText, withHit } from "./search-hit.js";

/** A range is full at this many entries or characters, or a mix of both. */
const FULL = { entries: 40, chars: 60_000 };
/** Records that are at most this far apart are read in one pass, with those between them. */
const NEAR_RECORDS = 8;

/** Returns as many of the first `entries` as fill `share` of a range. */
export function firstRange(entries: Entry[], share = 1): Entry[] {
  let fullness = 0;
  const last = entries.findIndex(({ chars }) => {
    fullness += Math.max(chars / FULL.chars, 1 / FULL.entries);
    return fullness >= share;
  });
  return last < 0 ? entries : entries.slice(0, last + 1);
}

export const lastRange = (entries: Entry[], share = 1): Entry[] =>
  firstRange(entries.toReversed(), share).toReversed();

const partsIn = (record: SessionRecord | undefined): Part[] =>
  record?.type === "message" ? record.content : [];

/** Prefetches the blobs that `records` refer to, because the renderers read blobs synchronously. */
async function blobsOf({ store, masker }: RequestContext, records: SessionRecord[]): Promise<Copy["blob"]> {
  const blobs = new Map<string, Buffer>();
  const fetch = async (hash: string | undefined, shown: (bytes: Buffer) => Buffer) => {
    try {
      if (hash && !blobs.has(hash)) blobs.set(hash, shown(Buffer.from(await store.artifact(hash))));
    } catch (error) {
      // Skip an unreadable blob, which the renderer then shows as missing.
      if (!(error instanceof TurnlogError)) throw error;
    }
  };
  const withNested = (part: Part): Part[] => (part.type === "tool_result" ? [part, ...part.content] : [part]);
  for (const part of records.flatMap(partsIn).flatMap(withNested)) {
    if (isMedia(part)) await fetch(part.blob, (bytes) => bytes);
    if (part.type === "tool_result")
      await fetch(part.artifact?.blob, (bytes) => Buffer.from(masker.text(bytes.toString())));
  }
  return (hash) => blobs.get(hash) ?? "missing";
}

/** Reads the records numbered `seqs`, with their blobs. */
async function readRecords(request: RequestContext, id: string, seqs: number[]) {
  const wanted = new Set(seqs);
  const runs: { first: number; last: number }[] = [];
  for (const seq of [...wanted].sort((a, b) => a - b)) {
    const run = runs.at(-1);
    if (run && seq - run.last <= NEAR_RECORDS) run.last = seq;
    else runs.push({ first: seq, last: seq });
  }
  const records = new Map<number, SessionRecord>();
  for (const { first, last } of runs) {
    for await (const record of request.store.events(id, { afterSeq: first - 1, mask: request.mask })) {
      if (wanted.has(record.seq)) records.set(record.seq, record);
      if (record.seq >= last) break;
    }
  }
  return { records, blob: await blobsOf(request, [...records.values()]) };
}

const seqsIn = ({ version, tools }: Entry): number[] => [
  ...new Set([version, ...tools.flatMap(({ result }) => result?.seq ?? [])]),
];

/** Returns an entry's blocks. Each call gets its result, and a result that is shown with its call is left out. */
function blocksOfEntry({ seq, version, tools }: Entry, records: Map<number, SessionRecord>): Block[] {
  const record = records.get(version);
  const parts = partsIn(record);
  return Array.from(record ? recordBlocks(record, seq) : []).flatMap((block): Block | [] => {
    if (block.kind !== "tool") return block;
    const index = parts.findIndex((part) => part === (block.call ?? block.result));
    const use = tools.find(({ call, result }) => (call ?? result)?.index === index);
    if (!use) return [];
    const result = use.result && partsIn(records.get(use.result.seq))[use.result.index];
    return { ...block, result: result?.type === "tool_result" ? result : undefined };
  });
}

export async function renderEntries(
  request: RequestContext,
  { id, workdir, status }: Summary,
  entries: Entry[],
  hit?: SearchHit,
): Promise<Markup> {
  const isHit = ({ seq }: Entry) => seq === hit?.entry;
  const seqs = [...entries.flatMap(seqsIn), ...(hit && entries.some(isHit) ? [hit.seq] : [])];
  const { records, blob } = await readRecords(request, id, seqs);
  const rendered = entries.map((entry) => {
    const { seq, turn, abandoned, chars } = entry;
    const promptLink = () =>
      turn
        ? { id: `turn-${turn}`, href: turnPath(id, turn), label: `Turn ${turn}` }
        : { id: `prompt-${seq}`, href: recordPath(id, seq) };
    const isRunning = status === "running" && entry.awaitsResult;
    const view = {
      blob,
      workdir: workdir ?? undefined,
      abandoned,
      isRunning,
      formatTime: localTime,
      promptLink,
    };
    const blocks = html`${blocksOfEntry(entry, records).map((block) => blockMarkup(block, view))}`;
    const isCut = (each: number) => wholeText(records.get(each), blob).length > SHOWN_CHARS;
    const wholeLinks = (chars > SHOWN_CHARS ? seqsIn(entry).filter(isCut) : []).map(
      (whole) =>
        html`<p class="note whole"><a href="${link(sessionPath(id), { whole })}">Show the whole text</a></p>`,
    );
    const body = hit && isHit(entry) ? withHit(blocks, hit, wholeText(records.get(hit.seq), blob)) : blocks;
    return html`<div class="entry${abandoned && " abandoned"}" id="m${seq}">${body}${wholeLinks}</div>`;
  });
  return html`${rendered}`;
}

/** Returns all the text of record `seq`, however long it is. */
export async function readWholeText(request: RequestContext, { id }: Summary, seq: number): Promise<string> {
  const { records, blob } = await readRecords(request, id, [Math.max(1, seq)]);
  if (!records.has(seq)) throw new TurnlogError("not_found", `Session ${id} has no record ${seq}.`);
  return wholeText(records.get(seq), blob);
}
