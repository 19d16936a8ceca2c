/**
 * Tells which git branch a session was on at some moment. An agent that names the branch with each request is
 * believed. Otherwise the last imported entry or tool call before then decides. A detached HEAD, as in a
 * rebase, counts as the branch before it, and a child session with no evidence follows its parent.
 */
import { loadFold } from "../sessions/fold.js";
import { applyRecord, emptyState, type SessionState } from "../sessions/state.js";
import { findTranscript } from "../sessions/transcript.js";
import type { Home } from "../storage/home.js";
import { branchSightings, type Sighting } from "./ledger-branches.js";
import type { StoreContext } from "./store-context.js";

type Pair = [session: string, value: string];

const evidenceInIndex = ({ home, catalog }: StoreContext) =>
  catalog.read(
    (db) => ({
      sightings: branchSightings(home, db),
      named: db.column<Pair>("json_array(id, name)", "used WHERE kind = 'branch'"),
      parents: db.column<Pair>("json_array(id, parent_id)", "sessions WHERE parent_id IS NOT NULL"),
    }),
    { writes: true },
  );

export class BranchFinder {
  readonly #home: Home;
  readonly #sightings: Map<string, Sighting[]>;
  readonly #parents: Map<string, string>;
  /** By session, every branch that its entries or its tool calls name. */
  readonly #names = new Map<string, Set<string>>();
  readonly #entries = new Map<string, Pick<SessionState, "branchSwitches" | "branchPerRequest">>();

  /** Finds branches in any store. A database has no ledgers, so there only the imported entries count. */
  static async of(context: StoreContext): Promise<BranchFinder> {
    const { storage } = context;
    if (storage.isOnDisk) return new BranchFinder(context);
    const sessions = await storage.all();
    const finder = new BranchFinder(context, {
      sightings: new Map(),
      named: sessions.flatMap(({ id, branches }) => branches.map((name): Pair => [id, name])),
      parents: sessions.flatMap(({ id, parentId }): Pair[] => (parentId === null ? [] : [[id, parentId]])),
    });
    for (const session of sessions.filter(({ branches }) => branches.length > 1)) {
      const state = emptyState();
      for await (const record of storage.records(session, { afterSeq: 0 })) applyRecord(state, record);
      finder.#entries.set(session.id, state);
    }
    return finder;
  }

  constructor(context: StoreContext, { sightings, named, parents } = evidenceInIndex(context)) {
    this.#home = context.home;
    this.#sightings = sightings;
    this.#parents = new Map(parents);
    for (const [id, own] of sightings) this.#names.set(id, new Set(own.map(({ branch }) => branch)));
    for (const [id, name] of named) this.#names.set(id, (this.#names.get(id) ?? new Set<string>()).add(name));
  }

  /** Returns the ids of the sessions that were on several branches. For any other, `at` ignores the moment. */
  get switching(): string[] {
    const ids = new Set([...this.#names.keys(), ...this.#parents.keys()]);
    return [...ids].filter((id) => (this.#names.get(this.#withEvidence(id))?.size ?? 0) > 1);
  }

  /** Returns the branch at `time`, in milliseconds, or at the session's record `seq`. Null if it is unknown. */
  at(session: string, time: number, seq?: number): string | null {
    const id = this.#withEvidence(session);
    const names = [...(this.#names.get(id) ?? [])];
    if (names.length <= 1) return names[0] ?? null;
    const { branchSwitches = [], branchPerRequest } = this.#entriesOf(id);
    if (branchPerRequest && id === session && seq !== undefined)
      return (branchSwitches.findLast((each) => each.seq <= seq) ?? branchSwitches[0])?.branch ?? null;
    const all = branchSwitches
      .map((each) => ({ time: Date.parse(each.time), branch: each.branch }))
      .concat(this.#sightings.get(id) ?? [])
      .sort((a, b) => a.time - b.time);
    return (all.findLast((each) => each.time <= time) ?? all[0])?.branch ?? null;
  }

  /** Returns the session, or else its nearest ancestor, that is known to have been on some branch. */
  #withEvidence(session: string): string {
    const line = new Set([session]);
    for (const id of line) {
      if (this.#names.has(id)) return id;
      line.add(this.#parents.get(id) ?? id);
    }
    return session;
  }

  #entriesOf(id: string) {
    let entries = this.#entries.get(id);
    if (!entries) {
      const file = findTranscript(this.#home, id);
      entries = file ? loadFold(this.#home, file).state : {};
      this.#entries.set(id, entries);
    }
    return entries;
  }
}
