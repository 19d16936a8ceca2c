/** Writes an open session's drafts (records that have no `seq` yet) to its transcript, durably. */

import type { StoreContext } from "../catalog/store-context.js";
import type { Settings } from "../config/settings.js";
import type { WindowWriter } from "../context/window-writer.js";
import { opensTurn } from "../model/message.js";
import type { Draft, SessionRecord } from "../model/records.js";
import { storedNames } from "../secrets/names.js";
import { appendOffloaded } from "../sessions/artifacts/append.js";
import type { EphemeralTranscript } from "../sessions/ephemeral.js";
import { ToolNames } from "../sessions/tool-names.js";
import { TranscriptWriter } from "../sessions/writer.js";
import type { BlobBatch } from "../storage/blobs.js";
import { publisher } from "../storage/channels.js";
import { elapsedMs, mayBlock, pace } from "../storage/pace.js";
import { recordFacts } from "../storage/store-log.js";

interface SessionParts {
  context: StoreContext;
  transcript: TranscriptWriter | EphemeralTranscript;
  windowWriter: WindowWriter;
  settings: Settings;
  /** The blobs of an ephemeral or dry-run session, which stay in memory. */
  memory: BlobBatch | undefined;
  /** The workspace that receives readable copies of long tool output, if the session has one. */
  project: { root: string; workdir: string } | undefined;
}

const publishAppend = publisher("turnlog:append");

/**
 * Whether the last draft is a user's prompt. Only then is group news (a digest of the other sessions in the
 * group) appended, because a reply that is already in the batch was written without seeing the news.
 */
function endsInPrompt(drafts: Draft[]): boolean {
  const last = drafts.at(-1);
  return last?.type === "message" && opensTurn(last);
}

/** Appends to one session. The caller must wait for each call to end before it makes the next. */
export class Appends {
  readonly #parts: SessionParts & { tools: ToolNames };

  constructor(parts: SessionParts) {
    this.#parts = { ...parts, tools: new ToolNames(() => parts.transcript.backwards()) };
  }

  /**
   * Lets the event loop run before a write that was not made at once. If the write must not block the loop,
   * also flags the session for reindexing now, on another thread, so that the write need not do that.
   */
  async prepare(): Promise<void> {
    const { transcript } = this.#parts;
    await pace();
    if (transcript instanceof TranscriptWriter && !mayBlock() && (await transcript.markAhead())) await pace();
  }

  /**
   * Appends `drafts`, and returns the written records. `drafts` is read before the first `await`, unless the
   * session is in a group.
   */
  async append(drafts: Draft[], calledAt: number): Promise<SessionRecord[]> {
    const { context, transcript, windowWriter, settings, memory } = this.#parts;
    const { group } = transcript.fold.state;
    const news = group && endsInPrompt(drafts) ? await this.#groupNews(group) : undefined;
    const written = await appendOffloaded(
      context.home,
      news ? [...drafts, news] : drafts,
      this.#parts,
      (stored) => this.durably(() => windowWriter.append(stored)),
    );
    const records = news ? written.slice(0, -1) : written;
    if (memory && settings.usagePersist) await this.#persistUsage(records);
    publishAppend(() => ({
      sessionId: transcript.id,
      scope: context.scope ?? null,
      seq: records.at(-1)?.seq ?? 0,
      records: records.length,
      usage: records
        .flatMap(({ usage }) => usage ?? [])
        .map(({ model, input, output, cacheRead, cacheWrite }) => ({
          model,
          input,
          output,
          cacheRead,
          cacheWrite,
        })),
      durationMs: elapsedMs() - calledAt,
    }));
    return records;
  }

  /**
   * Runs `write` at once. Any flush to disk runs on this thread if blocking is allowed, or else on another.
   */
  durably<T>(write: () => T): T | Promise<T> {
    const { context, transcript, windowWriter } = this.#parts;
    if (!(transcript instanceof TranscriptWriter) || !context.home.flush || mayBlock()) return write();
    return transcript.flushingElsewhere(write).catch((error) => {
      windowWriter.forgetWindow();
      throw error;
    });
  }

  async #groupNews(group: string): Promise<Draft | undefined> {
    const { context, transcript, windowWriter } = this.#parts;
    const { groupNews } = await import("../operations/group-news.js");
    return groupNews(context, { id: transcript.id, group }, windowWriter.window.entries);
  }

  async #persistUsage(records: SessionRecord[]): Promise<void> {
    const { context, transcript, project } = this.#parts;
    const session = transcript.fold.state.name ?? transcript.id;
    const workdir = project?.workdir ?? context.cwd;
    const spender = {
      type: "usage",
      session,
      workdir: storedNames(context.home)(workdir),
      scope: context.scope,
    } as const;
    const facts = records.flatMap(({ usage }) => (usage ? [{ ...spender, usage }] : []));
    if (facts.length > 0) await recordFacts(context.home, () => facts);
  }
}
