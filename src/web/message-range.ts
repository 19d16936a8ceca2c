/** Reads and renders a conversation one range of messages at a time, with the HTML export's renderer. */

import { TurnlogError } from "../model/errors.js";
import { inputText, isMedia, type Part, textOf } from "../model/message.js";
import type { SessionRecord } from "../model/records.js";
import type { Summary } from "../model/summary.js";
import { blocksOf } from "../operations/export/blocks.js";
import type { Copy } from "../operations/export/copy.js";
import { blockMarkup } from "../operations/export/html/conversation.js";
import { html, type Markup } from "../operations/export/html/markup.js";
import { overviewOf } from "../operations/export/overview.js";
import type { RequestContext } from "./request-context.js";

/** A range whose tool calls all have results is full at this many parts or characters, or a mix of both. */
const FULL = { messages: 40, chars: 60_000 };
/** A range ends at this multiple of `FULL` even if a tool call has no result, since none may ever come. */
const MAX_FULLNESS = 3;

const partsIn = (record: SessionRecord): Part[] => (record.type === "message" ? record.content : []);

function charsOf(part: Part): number {
  if (part.type === "tool_result") return part.artifact?.bytes ?? textOf(part.content).length;
  return part.type === "tool_call" ? inputText(part).length : "text" in part ? part.text.length : 0;
}

/** Collects records, and tracks whether every tool call among them has its result. */
export class MessageRange {
  readonly records: SessionRecord[] = [];
  readonly #open = new Set<string>();
  #fullness = 0;

  add(record: SessionRecord): void {
    this.records.push(record);
    for (const part of partsIn(record)) {
      if (part.type === "tool_call") this.#open.add(part.id);
      if (part.type === "tool_result") this.#open.delete(part.callId);
      this.#fullness += Math.max(charsOf(part) / FULL.chars, 1 / FULL.messages);
    }
  }

  get isSettled(): boolean {
    return this.#open.size === 0;
  }

  get isFull(): boolean {
    return this.#fullness >= (this.isSettled ? 1 : MAX_FULLNESS);
  }
}

export async function readMessageRange(
  { store, mask }: RequestContext,
  { id }: Summary,
  afterSeq: number,
): Promise<SessionRecord[]> {
  const range = new MessageRange();
  for await (const record of store.events(id, { afterSeq, mask, superseded: false })) {
    range.add(record);
    if (range.isFull) break;
  }
  return range.records;
}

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

/** Renders `records`. The blocks of record number `hit` are highlighted, and the first has the id `hit`. */
export async function renderMessageRange(
  request: RequestContext,
  { id, workdir }: Summary,
  records: SessionRecord[],
  hit?: number,
): Promise<Markup> {
  const session = { id, records: () => records, notes: [] };
  const copy: Copy = { sessions: [session], blob: await blobsOf(request, records) };
  const overview = overviewOf(session);
  overview.state.workdir = workdir ?? undefined;
  const wanted = records.find(({ seq }) => seq === hit);
  const seq = (wanted?.type === "message" && wanted.amends?.seq) || hit;
  const parts = wanted ? partsIn(wanted) : [];
  let marked = 0;
  const blocks = Array.from(blocksOf(overview), (block) => {
    const markup = blockMarkup(block, copy, overview, (each) => `m${each}`);
    const isHit = block.seq === seq || (block.kind === "tool" && parts.some((part) => part === block.result));
    if (isHit) return html`<div class="hit" id="${marked++ === 0 ? "hit" : `hit-${marked}`}">${markup}</div>`;
    return overview.abandoned.has(block.seq) ? html`<div class="abandoned">${markup}</div>` : markup;
  });
  return html`${blocks}`;
}
