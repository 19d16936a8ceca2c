/** All that one machine has pushed: its pages, added up. */
import { TurnlogError } from "../model/errors.js";
import { LIMITS, type PackRef, type Page, type Range, type SharedFact } from "./manifest.js";
import type { Remote } from "./remote.js";

/** A log's ranges, from its first byte on. */
export type Version = Range[];

export class History {
  readonly machine: string;
  /** The machine's name, for people. */
  name = "";
  readonly packs = new Map<string, PackRef>();
  /** The pack that holds each blob. */
  readonly blobs = new Map<string, string>();
  readonly facts: SharedFact[] = [];
  /** The names of all its packs and pages. */
  readonly objects = new Set<string>();
  /** By id, oldest first. A log that was rewritten has several, and an old one may hold what the new one lost. */
  readonly logs: Record<Range["kind"], Map<string, Version[]>> = {
    transcript: new Map(),
    notes: new Map(),
    ledger: new Map(),
  };

  constructor(machine: string) {
    this.machine = machine;
  }

  /** With `fresh`, no page is taken from the store's copy of it. */
  static async read(remote: Remote, machine: string, manifest: Page, fresh = false): Promise<History> {
    const [history, pages] = [new History(machine), [manifest]];
    const where = remote.where(machine, "manifest");
    for (let ref = manifest.earlier; ref; ref = pages.at(-1)?.earlier) {
      if (pages.push(await remote.page(machine, ref, fresh)) > LIMITS.pages)
        throw new TurnlogError("too_large", `${where} has over ${LIMITS.pages} pages, which is the limit.`);
    }
    for (const page of pages.reverse()) history.#add(page, where);
    return history;
  }

  latest(kind: Range["kind"], id: string): Version | undefined {
    return this.logs[kind].get(id)?.at(-1);
  }

  #add({ machine, earlier, packs, ranges, facts }: Page, where: string): void {
    this.name = machine;
    if (earlier) this.objects.add(earlier.name);
    for (const pack of packs) {
      this.packs.set(pack.name, pack);
      this.objects.add(pack.name);
      for (const hash of pack.blobs) this.blobs.set(hash, pack.name);
    }
    for (const fact of facts) this.facts.push(fact);
    for (const range of ranges) {
      const { kind, id, from, to } = range;
      const versions = this.logs[kind].get(id) ?? [];
      if (from === 0) versions.push([]);
      const version = versions.at(-1);
      const follows = from === (version?.at(-1)?.to ?? 0) && to >= from;
      if (!version || !follows || !range.packs.every((name) => this.packs.has(name)))
        throw new TurnlogError(
          "bad_input",
          `${where} was not written by turnlog: the ${kind} of ${id} has a hole. Nothing in it is used.`,
        );
      version.push(range);
      this.logs[kind].set(id, versions);
    }
  }
}
