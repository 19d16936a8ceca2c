/** Everything that one machine has pushed to its prefix (its folder on a remote), from its manifest pages. */
import { TurnlogError } from "../../../model/errors.js";
import {
  factKey,
  type LogRange,
  type ManifestPage,
  type ObjectRef,
  type PackRef,
  REMOTE_LIMITS,
  type SharedFact,
} from "./manifest.js";

/** One version of a log: consecutive pushed byte ranges, starting at offset 0. */
export type Version = LogRange[];

interface PageSource {
  where(machine: string, name: string): string;
  page(machine: string, ref: ObjectRef): Promise<ManifestPage>;
}

export class PrefixHistory {
  readonly machine: string;
  /** The machine's display name. */
  name = "";
  revision = 0;
  encrypted = false;
  /** The prefixes of retired machines, whose contents were copied into this prefix. */
  absorbed: string[] = [];
  readonly packs = new Map<string, PackRef>();
  /** The name of the pack that contains each blob, by the blob's hash. */
  readonly blobs = new Map<string, string>();
  readonly facts: SharedFact[] = [];
  readonly factKeys = new Set<string>();
  /** All packs and pages by name, oldest first. */
  readonly objects = new Map<string, ObjectRef>();
  /** Versions by log id, oldest first. A log rewritten locally adds one, which may lack earlier records. */
  readonly logs: Record<LogRange["kind"], Map<string, Version[]>> = {
    transcript: new Map(),
    notes: new Map(),
    ledger: new Map(),
  };

  constructor(machine: string) {
    this.machine = machine;
  }

  static async read(
    remote: PageSource,
    machine: string,
    manifest: ManifestPage,
    encrypted: boolean,
  ): Promise<PrefixHistory> {
    const history = new PrefixHistory(machine);
    history.revision = manifest.revision ?? 0;
    history.absorbed = manifest.absorbed ?? [];
    history.encrypted = encrypted;
    const pages = [manifest];
    const where = remote.where(machine, "manifest");
    for (let ref = manifest.earlier; ref; ref = pages.at(-1)?.earlier) {
      if (pages.push(await remote.page(machine, ref)) > REMOTE_LIMITS.pages)
        throw new TurnlogError(
          "too_large",
          `${where} has over ${REMOTE_LIMITS.pages} pages, which is the limit.`,
        );
    }
    for (const page of pages.reverse()) history.#add(page, where);
    return history;
  }

  latest(kind: LogRange["kind"], id: string): Version | undefined {
    return this.logs[kind].get(id)?.at(-1);
  }

  /** Returns the versions of a session's notes after the last empty version, which marks a deletion. */
  notesOf(id: string): Version[] {
    const versions = this.logs.notes.get(id) ?? [];
    return versions.slice(versions.findLastIndex((version) => version.at(-1)?.to === 0) + 1);
  }

  /** Whether a pull would get this session, ledger or fact. `key` is a log's id or a fact's `factKey`. */
  holds(key: string): boolean {
    const isForgotten =
      key.startsWith("experience ") && this.factKeys.has(key.replace("experience", "forgotten"));
    return (
      this.logs.transcript.has(key) || this.logs.ledger.has(key) || (this.factKeys.has(key) && !isForgotten)
    );
  }

  /** Returns the objects that are missing from `sizes`, or differ in size. Skips packs newer than `last`. */
  lostFrom(sizes: Map<string, number>, last?: string): ObjectRef[] {
    const objects = [...this.objects.values()];
    const end = objects.findIndex(({ name }) => name === last) + 1 || objects.length;
    // Not every server lists sizes.
    const isThere = ({ name, bytes }: ObjectRef) =>
      sizes.get(name) === bytes || Number.isNaN(sizes.get(name));
    return objects.filter(
      (object, index) => (index < end || !this.packs.has(object.name)) && !isThere(object),
    );
  }

  #add({ machine, earlier, packs, ranges, facts }: ManifestPage, where: string): void {
    this.name = machine;
    if (earlier) this.objects.set(earlier.name, earlier);
    for (const pack of packs) {
      this.packs.set(pack.name, pack);
      this.objects.set(pack.name, pack);
      for (const hash of pack.blobs) this.blobs.set(hash, pack.name);
    }
    for (const fact of facts) {
      this.facts.push(fact);
      this.factKeys.add(factKey(fact));
    }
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
