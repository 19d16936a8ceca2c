/** Other machines' deletes. Each is carried out once, when it first arrives, and is remembered so that no older copy comes back. */
import { summariesById } from "../catalog/list.js";
import type { StoreContext } from "../catalog/store-context.js";
import type { Outline } from "../merge/outline.js";
import { covers, coversStored, type Tombstone } from "../merge/tombstones.js";
import { TurnlogError } from "../model/errors.js";
import type { NoteRecord } from "../notes/notes.js";
import { keepingBlobs, tryReadBlob } from "../storage/blobs.js";
import { recordFacts } from "../storage/store-log.js";
import { purgeIndex } from "../upkeep/delete.js";
import { Deletion } from "../upkeep/deletion.js";
import type { Branches } from "./branches.js";
import { absentBlobs, type Source, storeBlobs } from "./incoming.js";
import type { StoreFacts } from "./store-facts.js";

export class Deletions {
  readonly deleted: string[] = [];
  /** The sessions that another machine deleted, and that have more here. */
  readonly spared: string[] = [];
  readonly #context: StoreContext;
  readonly #store: StoreFacts;
  readonly #dryRun: boolean;
  /** The blobs of the tombstones that have just come, which a dry run does not store. */
  readonly #marks = new Map<string, Buffer>();
  #deletion: Deletion | undefined;

  constructor(context: StoreContext, store: StoreFacts, dryRun: boolean) {
    this.#context = context;
    this.#store = store;
    this.#dryRun = dryRun;
  }

  /** An import that was deleted before the store met any remote has no tombstone. It stays away, as it does from a sync. */
  isUnwanted(root: string): boolean {
    return this.#store.deleted.has(root) && this.#store.tombstonesOf(root).length === 0;
  }

  /** Whether all of a copy was deleted, under the id of its root or of any branch. */
  cover(root: string, outlived: string[], copy: () => Outline, notes: NoteRecord[]): boolean {
    return this.#store.tombstonesOf(root).some(({ id, blobs: [hash] }) => {
      const marks = this.#marks.get(hash) ?? tryReadBlob(this.#context.home, hash);
      return !outlived.includes(id) && typeof marks !== "string" && covers(marks, copy(), notes);
    });
  }

  /** With `overruled`, some machine has kept the session since, so it is only remembered. */
  async take(source: Source, tombstone: Tombstone, branches: Branches, overruled: boolean): Promise<void> {
    const { home, history, downloads } = source;
    const { session, root, blobs } = tombstone;
    const marks = (await downloads.blobReader(history, absentBlobs(home, blobs)))(blobs[0]);
    if (typeof marks === "string")
      throw new TurnlogError("damaged", `The tombstone of ${session} from ${history.name} lacks its marks.`);
    // The conversation may have another id here.
    const copies = new Set(overruled ? [] : [session, root, ...branches.of(root)]);
    for (const id of copies) await this.#deleteIfCovered(id, marks, id === session);
    if (!this.#dryRun) {
      await keepingBlobs(home, async () => {
        await storeBlobs(home, blobs, () => marks);
        await recordFacts(home, () => [tombstone]);
      });
    }
    this.#marks.set(blobs[0], marks);
    this.#store.addTombstone(tombstone);
  }

  /** Frees what only the deleted sessions needed. */
  async finish(): Promise<void> {
    if (!this.#deletion) return;
    purgeIndex(this.#context);
    await this.#deletion.finish();
  }

  async #deleteIfCovered(id: string, marks: Buffer, isNamed: boolean): Promise<void> {
    const { home } = this.#context;
    const isCovered = () => coversStored(home, marks, id);
    const covered = isCovered();
    if (covered === false && isNamed) this.spared.push(id);
    if (!covered) return;
    const check = () => {
      if (isCovered() === false)
        throw new TurnlogError("busy", `Session ${id} grew during the pull. Pull again.`);
    };
    if (!this.#dryRun) {
      await recordFacts(home, () => [{ type: "deleted", id }]);
      this.#deletion ??= new Deletion(home, false);
      await this.#deletion.remove(await summariesById(this.#context, [id]), { check, pulled: true });
    }
    this.#store.deleted.add(id);
    this.deleted.push(id);
  }
}
