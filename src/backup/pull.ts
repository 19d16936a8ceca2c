/**
 * Taking in what every machine has pushed. Each session is merged whole or not at all, and merging twice changes
 * nothing. So one bad pack costs only what is in it, and a pull that was cut short is simply run again.
 */
import { existsSync } from "node:fs";
import type { SessionFilter } from "../catalog/list.js";
import type { StoreContext } from "../catalog/store-context.js";
import { forgetPrompts } from "../checkpoints/rewrite.js";
import { TurnlogError } from "../model/errors.js";
import { sha256 } from "../model/hash.js";
import { allTranscripts } from "../sessions/files.js";
import { findTranscript } from "../sessions/transcript.js";
import { recordFacts } from "../storage/store-log.js";
import { Branches } from "./branches.js";
import { Downloads } from "./download.js";
import { type Choice, choose } from "./filter.js";
import { History, type Version } from "./history.js";
import { type IncomingSession, incomingNotes, incomingSession, type Source } from "./incoming.js";
import { type About, factKey } from "./manifest.js";
import { Deletions } from "./pull-deletions.js";
import { type Renamed, settleNames } from "./pull-names.js";
import { isInUse, pullExperience, pullLedger } from "./pull-projects.js";
import { type Outcome, SessionPuller } from "./pull-session.js";
import { addressOf, type Problem, type Remote, withRemote } from "./remote.js";
import { saveState, versionDigest, versionKey } from "./state.js";
import { readStoreFacts, type StoreFacts } from "./store-facts.js";
import { withWholeSteps } from "./whole-steps.js";

export interface PullOptions extends Omit<SessionFilter, "repo" | "children"> {
  /** A folder, or `s3://bucket/prefix`. By default the setting `remote.url`. */
  remote?: string;
  dryRun?: boolean;
}

export interface Pulled {
  remote: string;
  /** The ids of the sessions that are new here, and of those that changed. */
  created: string[];
  updated: string[];
  /** New forks. Each is the other side of a session that was continued in two places. */
  forked: string[];
  deleted: string[];
  /** Deleted on another machine, and kept because they have more here. */
  spared: string[];
  /** Sessions that go by another name here, since theirs was taken. */
  renamed: Renamed[];
  ledgers: number;
  experiences: number;
  downloadedBytes: number;
  failed: Problem[];
  dryRun: boolean;
}

/** One machine's copy of a session, which has yet to be merged. */
interface Wanted {
  source: Source;
  id: string;
  key: string;
  digest: string;
  transcript: Version;
  notes: Version | undefined;
  about: About;
  isLatest: boolean;
  /** Whose session it is. Missing for this store's own. */
  machine: string | undefined;
}

class Pull {
  readonly result: Pulled;
  readonly #context: StoreContext;
  readonly #remote: Remote;
  readonly #choice: Choice;
  readonly #store: StoreFacts;
  readonly #deletions: Deletions;
  readonly #branches: Branches;
  readonly #here: Set<string>;

  constructor(context: StoreContext, remote: Remote, choice: Choice, dryRun: boolean) {
    this.#context = context;
    this.#remote = remote;
    this.#choice = choice;
    this.#store = readStoreFacts(context.home);
    this.#deletions = new Deletions(context, this.#store, dryRun);
    this.#branches = new Branches(context);
    this.#here = new Set(allTranscripts(context.home).map(({ id }) => id));
    const { deleted, spared } = this.#deletions;
    this.result = {
      ...{ remote: remote.url, created: [], updated: [], forked: [], deleted, spared, renamed: [] },
      ...{ ledgers: 0, experiences: 0, downloadedBytes: 0, failed: remote.problems, dryRun },
    };
  }

  async run(): Promise<void> {
    const [remote, { dryRun }] = [this.#remote, this.result];
    const { home, state } = remote;
    const manifests = await this.#manifests();
    const own = (machine: string) => (machine === state.machine ? state.published?.sha256 : undefined);
    const nothingNew = [...manifests].every(([machine, bytes]) =>
      [own(machine), state.pulled[machine]].includes(sha256(bytes)),
    );
    const nothingLost = Object.values(state.merged).every(([, into]) => this.#isAccountedFor(into));
    if (nothingNew && nothingLost && !state.mustMergeOwn && remote.problems.length === 0) return;

    const downloads = new Downloads(remote);
    const sources: Source[] = [];
    for (const [machine, bytes] of manifests) {
      const read = async () => History.read(remote, machine, await remote.parseManifest(machine, bytes));
      // In a team's bucket, one machine may have encrypted to keys that this one lacks.
      const history = await remote.attempt(null, read, manifests.size > 1 ? "bad_config" : undefined);
      if (history) sources.push({ home, history, downloads });
    }
    // From here on, a delete in this store leaves a tombstone.
    if (!dryRun) saveState(home, state);
    try {
      await this.#takeDeletions(sources);
      await this.#takeSessions(sources);
      await this.#takeLedgers(sources);
      await this.#takeExperiences(sources);
    } finally {
      downloads.close();
    }
    this.result.downloadedBytes = downloads.bytes;
    if (dryRun) return;
    this.result.renamed = await settleNames(this.#context, remote);
    if (!this.#choice.narrow && remote.problems.length === 0) {
      state.pulled = Object.fromEntries([...manifests].map(([machine, bytes]) => [machine, sha256(bytes)]));
      state.mustMergeOwn = undefined;
    }
    saveState(home, state);
  }

  async #manifests(): Promise<Map<string, Buffer>> {
    const remote = this.#remote;
    const [machines, manifests] = [await remote.machines(), new Map<string, Buffer>()];
    if (machines.length === 0)
      throw new TurnlogError("not_found", `Nothing has been pushed to ${remote.url}. Check the address.`);
    for (const machine of machines) {
      const bytes = await remote.attempt(null, () => remote.manifestBytes(machine));
      if (bytes) manifests.set(machine, bytes);
    }
    if (manifests.size > 0 || remote.problems.length > 0) return manifests;
    throw new TurnlogError(
      "not_found",
      `${remote.url} has no manifest yet. If it is still being pushed or copied, try again.`,
    );
  }

  /** Whether a session that was merged into is still here, or was deleted on purpose. */
  #isAccountedFor(id: string): boolean {
    return id === "" || this.#here.has(id) || this.#store.wasDeleted(id);
  }

  async #takeDeletions(sources: Source[]): Promise<void> {
    const versions = sources.flatMap(({ history }) => [...history.logs.transcript.values()].flat());
    const overruled = new Set(versions.flatMap((version) => version.at(-1)?.about.outlives ?? []));
    const chosen = this.#choice.narrow ? await this.#choice.localIds() : undefined;
    for (const [source, fact] of this.#newFacts(sources)) {
      if (fact.type !== "tombstone" || (this.#here.has(fact.session) && chosen?.has(fact.session) === false))
        continue;
      await this.#remote.attempt(fact.session, async () => {
        await this.#deletions.take(source, fact, this.#branches, overruled.has(fact.id));
        this.#noteTaken(source, factKey(fact));
      });
    }
    await this.#deletions.finish();
  }

  #wanted(source: Source): Wanted[] {
    const { history } = source;
    const { state } = this.#remote;
    return [...history.logs.transcript].flatMap(([id, versions]) => {
      if (!this.#choice.takesSession(versions.at(-1)?.at(-1)?.about ?? {})) return [];
      return versions.flatMap((transcript, index): Wanted[] => {
        const [last, isLatest] = [transcript.at(-1), index === versions.length - 1];
        const notes = isLatest ? history.latest("notes", id) : undefined;
        const [key, digest] = [versionKey(history.machine, id, index), versionDigest(last, notes?.at(-1))];
        const [was, into = ""] = state.merged[key] ?? [];
        if (!last || (was === digest && this.#isAccountedFor(into))) return [];
        const machine = last.about.machine ?? (history.machine === state.machine ? undefined : history.name);
        return [{ source, id, key, digest, transcript, notes, about: last.about, isLatest, machine }];
      });
    });
  }

  async #takeSessions(sources: Source[]): Promise<void> {
    const { home, state } = this.#remote;
    const { dryRun } = this.result;
    // Forks come last, since a session's own machine names it best. A log's newest version comes before its older ones.
    const rank = ({ about, isLatest }: Wanted) => Number(!isLatest) * 2 + Number(about.fork === true);
    const wanted = sources.flatMap((source) => this.#wanted(source)).sort((a, b) => rank(a) - rank(b));
    if (!dryRun) await this.#noteMachines(wanted);
    const puller = new SessionPuller(home, this.#store, this.#branches, this.#deletions, dryRun);
    const [changes, progress] = [new Map<string, Outcome["change"]>(), this.#context.progress("Pulling")];
    for (const [index, each] of wanted.entries()) {
      await this.#remote.attempt(each.id, () =>
        this.#fetch(each, async (session, whole) => {
          const { id, change, signature } = await puller.pull({
            session,
            machine: each.source.history.machine === state.machine ? undefined : each.source.history.name,
            outlives: each.about.outlives ?? [],
          });
          if (change && !changes.has(id)) changes.set(id, change);
          if (!whole) return;
          state.merged[each.key] = [each.digest, id];
          if (signature && each.isLatest && state.saved[id]?.[0] !== signature)
            state.saved[id] = [signature, each.source.history.machine];
        }),
      );
      progress(index + 1, wanted.length);
    }
    for (const [id, change] of changes) if (change) this.result[change].push(id);
  }

  async #fetch(
    { source, id, transcript, notes: noted }: Wanted,
    use: (session: IncomingSession, whole: boolean) => Promise<void>,
  ): Promise<void> {
    const { home, history, downloads } = source;
    const readNotes = (path: string) => incomingNotes(source, id, path);
    const notes = noted ? await downloads.withLog(history, noted, home.paths.notes(id), readNotes) : [];
    const format = transcript[0]?.format ?? "msgpack";
    await withWholeSteps(home, findTranscript(home, id), (ours) =>
      downloads.withLog(history, transcript, ours, async (path, whole) =>
        use(await incomingSession(source, { id, path, format }, notes), whole),
      ),
    );
  }

  /** Records which machine each new session came from, before it appears. */
  #noteMachines(wanted: Wanted[]): Promise<void> {
    const byMachine = new Map<string, string[]>();
    const seen = new Set([...this.#here, ...this.#store.registry.machines.keys()]);
    for (const { id, machine } of wanted) {
      if (machine !== undefined && !seen.has(id)) {
        const ids = byMachine.get(machine) ?? [];
        ids.push(id);
        byMachine.set(machine, ids);
      }
      seen.add(id);
    }
    return recordFacts(this.#context.home, () =>
      Array.from(byMachine, ([machine, sessions]) => ({ type: "pulled", machine, sessions })),
    );
  }

  async #takeLedgers(sources: Source[]): Promise<void> {
    const { home, state } = this.#remote;
    const copies = sources
      .flatMap((source) => [...source.history.logs.ledger.keys()].map((id) => ({ source, id })))
      .map(({ source, id }) => ({ source, id, version: source.history.latest("ledger", id) ?? [] }))
      .sort((a, b) => String(a.version.at(-1)?.time).localeCompare(String(b.version.at(-1)?.time)));
    // After a relink, two machines push a ledger of one id. The one that was pushed last is kept.
    for (const { source, id, version } of new Map(copies.map((copy) => [copy.id, copy])).values()) {
      const [key, digest] = [`ledger/${id}`, versionDigest(version.at(-1))];
      const isHere = state.merged[key]?.[0] === digest && existsSync(home.paths.ledger(id));
      if (isHere || isInUse(home, id, this.#store.registry)) continue;
      if (!this.#choice.takesProject(version.at(-1)?.about.workdir)) continue;
      await this.#remote.attempt(id, async () => {
        if (!this.result.dryRun) await pullLedger(source, id, version);
        state.merged[key] = [digest, ""];
        this.result.ledgers++;
      });
    }
    if (this.result.ledgers === 0 || this.result.dryRun) return;
    const gone = [
      ...this.#store.shared.flatMap((fact) => (fact.type === "tombstone" ? fact.session : [])),
      ...this.#store.deleted,
    ];
    await forgetPrompts(home, new Set(gone.filter((id) => !findTranscript(home, id))));
  }

  async #takeExperiences(sources: Source[]): Promise<void> {
    const { home } = this.#remote;
    const { known } = this.#store;
    for (const [source, fact] of this.#newFacts(sources)) {
      if (fact.type !== "forgotten") continue;
      if (!this.result.dryRun) await recordFacts(home, () => [fact]);
      if (known.has(`experience ${fact.id}`)) this.result.experiences++;
      this.#noteTaken(source, factKey(fact));
    }
    for (const [source, fact] of this.#newFacts(sources)) {
      if (
        fact.type !== "experience" ||
        known.has(`forgotten ${fact.id}`) ||
        !this.#choice.takesProject(fact.path)
      )
        continue;
      await this.#remote.attempt(null, async () => {
        if (!this.result.dryRun) await pullExperience(source, fact);
        this.result.experiences++;
        this.#noteTaken(source, factKey(fact));
      });
    }
  }

  *#newFacts(sources: Source[]) {
    for (const source of sources)
      for (const fact of source.history.facts)
        if (!this.#store.known.has(factKey(fact))) yield [source, fact] as const;
  }

  /** A fact that another machine has on the remote need not be pushed from here. */
  #noteTaken({ history }: Source, key: string): void {
    this.#store.known.add(key);
    this.#remote.state.saved[key] = ["", history.machine];
  }
}

export async function pull(context: StoreContext, options: PullOptions): Promise<Pulled> {
  const { dryRun = false } = options;
  const [address, choice] = [await addressOf(context, options.remote), choose(context, options)];
  return withRemote(context, address, { dryRun }, async (remote) => {
    const run = new Pull(context, remote, choice, dryRun);
    await run.run();
    return run.result;
  });
}
