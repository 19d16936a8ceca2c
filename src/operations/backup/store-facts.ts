/** The parts of `store.log` and `scrubbed.log` that a push or a pull needs, read once. */

import type { Fingerprint } from "../../secrets/fingerprints.js";
import { addPulledFingerprints, type Scrubbed, scrubbedIn } from "../../secrets/scrubbed.js";
import { type Home, withoutWarnings } from "../../storage/home.js";
import { acquire, holding } from "../../storage/lock.js";
import { storeRecords, tenantKey } from "../../storage/store-log.js";
import { presentPath, type Registry, readRegistry } from "../../workspaces/registry.js";
import type { Tombstone } from "../merge/tombstones.js";
import type { PrefixHistory } from "./remote/history.js";
import { factKey, fingerprintFact, type SharedFact } from "./remote/manifest.js";
import type { Remote } from "./remote/remote.js";
import type { RemoteState } from "./remote/state.js";

export interface StoreFacts {
  registry: Registry;
  scrubbed: Scrubbed | undefined;
  /** The facts that a push uploads. Forgotten experiences (saved lessons) are left out. */
  shared: SharedFact[];
  /** The `factKey` of every shared fact that the store has ever had. */
  known: Set<string>;
  /** Returns this store's records of deleting or pruning a session, or a fork that a merge split off. */
  tombstonesOf(session: string): Tombstone[];
  /** The ids of the deleted sessions that a sync of agents' files must not import again. */
  deleted: Set<string>;
  /** Whether the session was ever deleted or pruned here, and so may be missing on purpose. */
  wasDeleted(session: string): boolean;
  /** Whether a session was in a scope when that was erased, even if this store never had the session. */
  wasErased(session: string, header: { scope?: string; time: string } | undefined): boolean;
  /** The ids of the ledgers and `checkout` facts that were erased with a scope. */
  erased: Set<string>;
}

export function readStoreFacts(home: Home): StoreFacts {
  const registry = readRegistry(withoutWarnings(home));
  const scrubbed = scrubbedIn(home);
  const shared = new Map<string, SharedFact>();
  const known = new Set<string>();
  const deleted = new Set<string>();
  const tombstones = new Map<string, Tombstone[]>();
  const tombstonesOf = (session: string) => tombstones.get(session) ?? [];
  const erased = new Set<string>();
  /** By tenant key, when the scope was last erased. */
  const erasedAt = new Map<string, string>();
  const members = new Map<string, { tenant: string; time: string }>();
  const wasErased: StoreFacts["wasErased"] = (id, header) => {
    const since = header?.scope ? { tenant: tenantKey(header.scope), time: header.time } : members.get(id);
    return since !== undefined && since.time <= (erasedAt.get(since.tenant) ?? "");
  };
  const share = (fact: SharedFact) => {
    shared.set(factKey(fact), fact);
    known.add(factKey(fact));
  };
  for (const { seq: _seq, ...record } of storeRecords(home)) {
    if (record.type === "deleted") deleted.add(record.id);
    if (record.type === "member") members.set(record.id, record);
    if (record.type === "erased") {
      erasedAt.set(record.tenant, record.time);
      for (const id of [...record.workspaces, ...record.checkouts]) erased.add(id);
      for (const id of record.checkouts) known.add(`checkout ${id}`);
    }
    if (record.type === "pruned" || (record.type === "tombstone" && record.machine === undefined))
      for (const id of new Set([record.session, record.root]))
        tombstones.set(id, [...tombstonesOf(id), record]);
    if (record.type === "experience")
      share({ ...record, path: presentPath(registry, record.path, record.time) });
    if (record.type === "forgotten") shared.delete(`experience ${record.id}`);
    if (record.type === "forgotten" || record.type === "tombstone" || record.type === "checkout")
      share(record);
  }
  for (const fingerprint of scrubbed?.fingerprints ?? []) share(fingerprintFact(fingerprint));
  return {
    registry,
    scrubbed,
    shared: [...shared.values()],
    known,
    tombstonesOf,
    deleted,
    wasErased,
    erased,
    wasDeleted: (id) => deleted.has(id) || tombstones.has(id),
  };
}

/** Whether a session has been deleted or pruned here since it was last pushed or merged. */
export function isAbsentOnPurpose(
  { tombstonesOf, deleted }: StoreFacts,
  { marks }: RemoteState,
  id: string,
): boolean {
  const { length } = tombstonesOf(id);
  return length === 0 ? deleted.has(id) : length > (marks[id]?.tombstones ?? 0);
}

/**
 * Stores other machines' fingerprints (hashes that identify scrubbed secrets), so that this push or pull
 * masks those secrets too. Returns how many of the secrets are new to this store.
 */
export async function takeFingerprints(
  { home, state, dryRun }: Remote,
  histories: PrefixHistory[],
): Promise<number> {
  const scrubbed = scrubbedIn(home);
  const known = new Set(scrubbed?.fingerprints.map((each) => factKey(fingerprintFact(each))));
  const fingerprints: Fingerprint[] = [];
  for (const { machine, facts } of histories) {
    for (const fact of facts) {
      if (fact.type !== "fingerprint" || known.has(factKey(fact))) continue;
      known.add(factKey(fact));
      fingerprints.push(fact.fingerprint);
      state.saved[factKey(fact)] = ["", machine];
    }
  }
  if (fingerprints.length > 0 && !dryRun) {
    const lock = acquire(home.paths.scrubLock, { what: "the list of scrubbed secrets" });
    await holding(lock, () => addPulledFingerprints(home, fingerprints));
  }
  return new Set(fingerprints.flatMap(({ secret }) => (scrubbed?.ids.has(secret) ? [] : secret))).size;
}
