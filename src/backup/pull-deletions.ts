/** Other machines' deletes. Each is carried out once, when it first arrives, and is remembered so that no older copy comes back. */
import { summariesById } from "../catalog/list.js";
import type { StoreContext } from "../catalog/store-context.js";
import { type Outline, outlineOf } from "../merge/outline.js";
import { covers, type Tombstone } from "../merge/tombstones.js";
import { TurnlogError } from "../model/errors.js";
import { noteRecords } from "../notes/log.js";
import type { NoteRecord } from "../notes/notes.js";
import { findTranscript, readRecords } from "../sessions/transcript.js";
import { keepingBlobs, tryReadBlob } from "../storage/blobs.js";
import { recordFacts } from "../storage/store-log.js";
import { purgeIndex } from "../upkeep/delete.js";
import { Deletion } from "../upkeep/deletion.js";
import type { Branches } from "./branches.js";
import { lacking, type Source, storeBlobs } from "./incoming.js";
import type { StoreFacts } from "./store-facts.js";

export class Deletions {
  readonly deleted: string[] = [];
  /** The sessions that another machine deleted, and that have more here. */
  readonly spared: string[] = [];
  readonly #context: StoreContext;
  readonly #store: StoreFacts;
  readonly #dryRun: boolean;
  /** By root. */
  readonly #known = new Map<string, (Tombstone & { marks?: Buffer })[]>();
  readonly #bySession = new Map<string, string[]>();
  #deletion: Deletion | undefined;

  constructor(context: StoreContext, store: StoreFacts, dryRun: boolean) {
    this.#context = context;
    this.#store = store;
    this.#dryRun = dryRun;
    for (const tombstone of store.tombstones) this.#learn(tombstone);
  }

  idsFor(session: string): string[] {
    return this.#bySession.get(session) ?? [];
  }

  /** An import that was deleted before the store met any remote has no tombstone. It stays away, as it does from a sync. */
  isUnwanted(session: string): boolean {
    return this.#store.deleted.has(session) && this.idsFor(session).length === 0;
  }

  /** Whether all of a copy was deleted, as this very session or as any branch of its root. */
  cover(
    { root, session }: { root: string; session?: string },
    outlived: string[],
    copy: () => Outline,
    notes: NoteRecord[],
  ): boolean {
    return (this.#known.get(root) ?? []).some((tombstone) => {
      if (outlived.includes(tombstone.id) || tombstone.session !== (session ?? tombstone.session))
        return false;
      const marks = tombstone.marks ?? tryReadBlob(this.#context.home, tombstone.blobs[0]);
      return typeof marks !== "string" && covers(marks, copy(), notes);
    });
  }

  /** With `overruled`, some machine has kept the session since, so it is only remembered. */
  async take(source: Source, tombstone: Tombstone, branches: Branches, overruled: boolean): Promise<void> {
    const { home, history, downloads } = source;
    const { session, root, blobs } = tombstone;
    const marks = (await downloads.blobReader(history, lacking(home, blobs)))(blobs[0]);
    if (typeof marks === "string")
      throw new TurnlogError("damaged", `The tombstone of ${session} from ${history.name} lacks its marks.`);
    // The conversation that was the session there may be a branch of it here.
    const copies = overruled ? [] : [session, ...(session === root ? branches.of(root) : [])];
    for (const id of copies) await this.#deleteIfCovered(id, marks, id === session);
    if (!this.#dryRun) {
      await keepingBlobs(home, async () => {
        await storeBlobs(home, blobs, () => marks);
        await recordFacts(home, () => [tombstone]);
      });
    }
    this.#learn({ ...tombstone, marks });
  }

  /** Frees what only the deleted sessions needed. */
  async finish(): Promise<void> {
    if (!this.#deletion) return;
    purgeIndex(this.#context);
    await this.#deletion.finish();
  }

  async #deleteIfCovered(id: string, marks: Buffer, isNamed: boolean): Promise<void> {
    const { home } = this.#context;
    const isCovered = () => {
      const file = findTranscript(home, id);
      const notes = [...noteRecords(home, home.paths.notes(id))];
      return file && covers(marks, outlineOf(readRecords(home, file)), notes);
    };
    const covered = isCovered();
    if (covered === false && isNamed) this.spared.push(id);
    if (!covered) return;
    const check = () => {
      if (isCovered() === false)
        throw new TurnlogError("busy", `Session ${id} grew during the pull. Pull again.`);
    };
    if (!this.#dryRun) {
      this.#deletion ??= new Deletion(home, false);
      await this.#deletion.remove(await summariesById(this.#context, [id]), { check, pulled: true });
    }
    this.deleted.push(id);
  }

  #learn(tombstone: Tombstone & { marks?: Buffer }): void {
    const { id, root, session } = tombstone;
    this.#known.set(root, [...(this.#known.get(root) ?? []), tombstone]);
    this.#bySession.set(session, [...this.idsFor(session), id]);
  }
}
