/** What `store.log` says that a push or a pull needs, read once. */
import type { Tombstone } from "../merge/tombstones.js";
import { scrubbedIn } from "../redaction/scrubbed.js";
import { type Home, withoutWarnings } from "../storage/home.js";
import { storeRecords } from "../storage/store-log.js";
import { presentPath, type Registry, readRegistry } from "../workspaces/registry.js";
import { factKey, type SharedFact } from "./manifest.js";

export interface StoreFacts {
  registry: Registry;
  /** What other machines should know. A forgotten experience is not among it. */
  shared: SharedFact[];
  /** The `factKey` of every such fact that there has been. */
  known: Set<string>;
  /** Those of a session and of its branches. */
  tombstonesOf(session: string): Tombstone[];
  addTombstone(tombstone: Tombstone): void;
  /** The sessions that have ever been deleted, if they were imported or a pull deleted them. */
  deleted: Set<string>;
  /** Whether it may be missing on purpose. */
  wasDeleted(session: string): boolean;
  scrubs: number;
}

export function readStoreFacts(home: Home): StoreFacts {
  const registry = readRegistry(withoutWarnings(home));
  const [shared, known, deleted] = [new Map<string, SharedFact>(), new Set<string>(), new Set<string>()];
  const scrubs = scrubbedIn(home)?.generation ?? 0;
  for (const { seq: _seq, ...record } of storeRecords(home)) {
    if (record.type === "deleted") deleted.add(record.id);
    if (record.type !== "experience" && record.type !== "forgotten" && record.type !== "tombstone") continue;
    if (record.type === "experience") record.path = presentPath(registry, record.path, record.time);
    if (record.type === "forgotten") shared.delete(`experience ${record.id}`);
    shared.set(factKey(record), record);
    known.add(factKey(record));
  }
  const bySession = new Map<string, Tombstone[]>();
  const tombstonesOf = (session: string) => bySession.get(session) ?? [];
  const addTombstone = (tombstone: Tombstone) => {
    for (const id of new Set([tombstone.session, tombstone.root]))
      bySession.set(id, [...tombstonesOf(id), tombstone]);
  };
  for (const fact of shared.values()) if (fact.type === "tombstone") addTombstone(fact);
  const wasDeleted = (id: string) => deleted.has(id) || bySession.has(id);
  return {
    registry,
    shared: [...shared.values()],
    known,
    tombstonesOf,
    addTombstone,
    deleted,
    wasDeleted,
    scrubs,
  };
}
