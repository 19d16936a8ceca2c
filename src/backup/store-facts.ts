/** The parts of `store.log` and `scrubbed.log` that a push or a pull needs, read once. */
import type { Tombstone } from "../merge/tombstones.js";
import { type Scrubbed, scrubbedIn } from "../redaction/scrubbed.js";
import { type Home, withoutWarnings } from "../storage/home.js";
import { storeRecords } from "../storage/store-log.js";
import { presentPath, type Registry, readRegistry } from "../workspaces/registry.js";
import { factKey, fingerprintFact, type SharedFact } from "./manifest.js";

export interface StoreFacts {
  registry: Registry;
  scrubbed: Scrubbed | undefined;
  /** The facts that a push sends. A forgotten experience is not among them. */
  shared: SharedFact[];
  /** The `factKey` of every such fact that the store has ever had. */
  known: Set<string>;
  /** This store's own deletes and prunes of a session, or of a fork that a merge split from it. */
  tombstonesOf(session: string): Tombstone[];
  /** The sessions that a sync must not bring back. */
  deleted: Set<string>;
  /** Whether the session was ever deleted or pruned here, and so may be missing on purpose. */
  wasDeleted(session: string): boolean;
}

export function readStoreFacts(home: Home): StoreFacts {
  const registry = readRegistry(withoutWarnings(home));
  const scrubbed = scrubbedIn(home);
  const shared = new Map<string, SharedFact>();
  const known = new Set<string>();
  const deleted = new Set<string>();
  const tombstones = new Map<string, Tombstone[]>();
  const tombstonesOf = (session: string) => tombstones.get(session) ?? [];
  const share = (fact: SharedFact) => {
    shared.set(factKey(fact), fact);
    known.add(factKey(fact));
  };
  for (const { seq: _seq, ...record } of storeRecords(home)) {
    if (record.type === "deleted") deleted.add(record.id);
    if (record.type === "pruned" || (record.type === "tombstone" && record.machine === undefined))
      for (const id of new Set([record.session, record.root]))
        tombstones.set(id, [...tombstonesOf(id), record]);
    if (record.type === "experience")
      share({ ...record, path: presentPath(registry, record.path, record.time) });
    if (record.type === "forgotten") shared.delete(`experience ${record.id}`);
    if (record.type === "forgotten" || record.type === "tombstone") share(record);
  }
  for (const fingerprint of scrubbed?.fingerprints ?? []) share(fingerprintFact(fingerprint));
  return {
    registry,
    scrubbed,
    shared: [...shared.values()],
    known,
    tombstonesOf,
    deleted,
    wasDeleted: (id) => deleted.has(id) || tombstones.has(id),
  };
}
