/** Gathers a file's changes across a repository: each checkout's checkpoints, and transcripts' edit calls. */
import { dirname, join, normalize, posix } from "node:path";
import {
  checkpointOffsets,
  damagedOffsets,
  indexEdits,
  indexLedger,
  sessionsEditing,
} from "../../catalog/file-index.js";
import type { StoreContext } from "../../catalog/store-context.js";
import { summariesOf } from "../../catalog/summaries.js";
import type { Change, Checkpoint, LedgerRecord } from "../../files/entries.js";
import { blobOf } from "../../files/renames.js";
import type { Summary } from "../../model/summary.js";
import { FileView } from "../../storage/file-view.js";
import { ifPresent } from "../../storage/files.js";
import { checkVersion } from "../../storage/format-version.js";
import { framed } from "../../storage/framed.js";
import { damageWarning } from "../../storage/record-log.js";
import type { Database } from "../../storage/sqlite.js";
import { presentPath, type Registry, readRegistry } from "../../workspaces/registry.js";
import type { Repository, RepositoryLedger } from "../../workspaces/repository.js";
import { type CalledEdit, transcriptEdits } from "./transcript-edits.js";

/** A tool's result and its hook's checkpoint are assumed to be written at most this far apart. */
const HOOK_DELAY_MS = 5000;

export interface CheckpointedChange {
  time: string;
  ledger: RepositoryLedger;
  checkpoint: Checkpoint;
  change: Change;
}

export interface CalledChange {
  time: string;
  edit: CalledEdit;
}

export type FileChange = CheckpointedChange | CalledChange;

interface OpenLedger {
  ledger: RepositoryLedger;
  view: FileView;
  /** The ledger's number in the index. */
  number: number;
  /** The decoded checkpoints, by byte offset, so that a checkpoint of many files is decoded once. */
  checkpoints: Map<number, { checkpoint: Checkpoint; changes: Map<string, Change> } | undefined>;
}

const byTime = (a: FileChange, b: FileChange) => (a.time < b.time ? -1 : a.time > b.time ? 1 : 0);

/** Holds a repository's ledgers (checkpoint logs) open. Public methods take paths from its top folder. */
export class Evidence {
  readonly #context: StoreContext;
  readonly #repository: Repository;
  readonly #db: Database;
  readonly #registry: Registry;
  readonly #ledgers: OpenLedger[] = [];
  /** Each session's edits, by path. */
  readonly #edits = new Map<string, Map<string, CalledEdit[]>>();

  constructor(context: StoreContext, repository: Repository, db: Database) {
    this.#context = context;
    this.#repository = repository;
    this.#db = db;
    this.#registry = readRegistry(context.home);
  }

  /** Opens the ledgers, and brings the index up to date. Call `close` afterwards, even if this throws. */
  open(): void {
    const { home } = this.#context;
    for (const ledger of this.#repository.ledgers()) {
      const path = home.paths.ledger(ledger.id);
      const view = ifPresent(() => new FileView(path));
      if (!view) continue;
      const opened: OpenLedger = { ledger, view, number: 0, checkpoints: new Map() };
      this.#ledgers.push(opened);
      const header = this.#recordAt(opened, 0, false);
      if (header?.type === "header") checkVersion(path, header.format);
      opened.number = indexLedger(this.#db, ledger.id, view);
      for (const offset of damagedOffsets(this.#db, opened.number)) this.#recordAt(opened, offset);
    }
    indexEdits(
      this.#db,
      (workdir, created) => this.#prefixOf(workdir, created) !== undefined,
      (session) =>
        this.#calledEdits(session).map((edit) => ({
          path: edit.kind === "move" ? edit.to : edit.path,
          time: edit.time,
        })),
    );
  }

  close(): void {
    for (const { view } of this.#ledgers) view.close();
  }

  /** Returns the id of the ledger that records `path` in the checkout at the repository's `top`. */
  ownLedger(path: string): string | undefined {
    const { top } = this.#repository;
    const isOwn = ({ isInUse, prefix, root }: RepositoryLedger) =>
      isInUse && path.startsWith(prefix) && join(top, prefix, "./") === join(root, "./");
    return this.#ledgers.findLast(({ ledger }) => isOwn(ledger))?.ledger.id;
  }

  /** Returns the changes to a file, oldest first. An edit call counts only if no checkpoint covers it. */
  changesOf(path: string): FileChange[] {
    const checkpointed = this.#ledgers.flatMap((opened) => {
      const { ledger } = opened;
      if (!path.startsWith(ledger.prefix)) return [];
      const own = path.slice(ledger.prefix.length);
      const changes = this.#checkpointsWith(opened, own).flatMap(({ checkpoint, changes }) => {
        const change = changes.get(own);
        return change ? [{ time: checkpoint.time, ledger, checkpoint, change }] : [];
      });
      // Commands overlap and clocks are set back, so within a ledger its own order overrules the times.
      changes.sort((a, b) => a.change.at - b.change.at);
      let later: string | undefined;
      for (const each of changes.toReversed()) {
        if (later !== undefined && later < each.time) each.time = later;
        later = each.time;
      }
      return changes;
    });
    return [...checkpointed, ...this.#calledChanges(path, checkpointed)].sort(byTime);
  }

  /** Returns the changes that left any file with this content, oldest first. */
  changesLeaving(blob: string): CheckpointedChange[] {
    return this.#ledgers
      .flatMap((opened) =>
        this.#checkpointsWith(opened, blob).flatMap(({ checkpoint }) =>
          checkpoint.files
            .filter(({ after }) => blobOf(after) === blob)
            .map((change) => ({ time: checkpoint.time, ledger: opened.ledger, checkpoint, change })),
        ),
      )
      .sort(byTime);
  }

  summaryOf(session: string): Summary | undefined {
    return summariesOf(this.#db, [session])[0];
  }

  #recordAt({ ledger, view }: OpenLedger, offset: number, warns = true): LedgerRecord | undefined {
    const { home } = this.#context;
    const [item] = framed.read(view, offset, Math.min(offset + 1, view.size));
    if (item?.kind === "record") return item.record as LedgerRecord;
    if (item && warns) home.warn(damageWarning(home.paths.ledger(ledger.id), item));
    return undefined;
  }

  #checkpointsWith(opened: OpenLedger, pathOrBlob: string) {
    return checkpointOffsets(this.#db, opened.number, pathOrBlob).flatMap((offset) => {
      if (!opened.checkpoints.has(offset)) {
        const record = this.#recordAt(opened, offset);
        const checkpoint = record?.type === "checkpoint" ? record : undefined;
        const changes = new Map(checkpoint?.files.map((change) => [change.path, change]));
        opened.checkpoints.set(offset, checkpoint && { checkpoint, changes });
      }
      return opened.checkpoints.get(offset) ?? [];
    });
  }

  #prefixOf(folder: string, time: string): string | undefined {
    return this.#repository.prefixOf(presentPath(this.#registry, folder, time), time);
  }

  #calledEdits(session: Summary): CalledEdit[] {
    return (
      ifPresent(() => transcriptEdits(this.#context.home, session, null, undefined, { withRelayed: true })) ??
      []
    );
  }

  #editsBy(id: string): Map<string, CalledEdit[]> {
    const known = this.#edits.get(id);
    if (known) return known;
    const edits = new Map<string, CalledEdit[]>();
    this.#edits.set(id, edits);
    const session = this.summaryOf(id);
    const { scope } = this.#context;
    if (!session || (scope !== undefined && session.scope !== scope)) return edits;
    const prefixes = new Map<string, string | undefined>();
    const inRepository = (path: string) => {
      // On Windows, an edit's path has forward slashes and the repository's folders have backslashes.
      const folder = process.platform === "win32" ? normalize(dirname(path)) : dirname(path);
      if (!prefixes.has(folder)) prefixes.set(folder, this.#prefixOf(folder, session.createdAt));
      const prefix = prefixes.get(folder);
      return prefix === undefined ? "" : prefix + posix.basename(path);
    };
    for (const edit of this.#calledEdits(session)) {
      const path = inRepository(edit.path);
      const earlier = edits.get(path) ?? [];
      if (edit.kind === "move") edits.set(inRepository(edit.to), [...earlier]);
      else edits.set(path, [...earlier, edit]);
    }
    return edits;
  }

  #calledChanges(path: string, checkpointed: CheckpointedChange[]): CalledChange[] {
    const hookedSince = new Map<string, number>();
    const calls = new Set<string>();
    for (const { checkpoint, time } of checkpointed.toReversed())
      for (const id of checkpoint.sessions) {
        hookedSince.set(id, Date.parse(time) - HOOK_DELAY_MS);
        calls.add(`${id} ${checkpoint.callId}`);
      }
    const isHooked = (id: string, time: string) => Date.parse(time) >= (hookedSince.get(id) ?? Number.NaN);
    // A resumed or copied session repeats the calls of its original.
    const holders = new Map<string, string>();
    const created = (id: string) => this.summaryOf(id)?.createdAt ?? "";
    const edits = sessionsEditing(this.#db, path)
      .flatMap(([id, first]) => (isHooked(id, first) ? [] : [{ id, created: created(id) }]))
      .sort((a, b) => a.created.localeCompare(b.created))
      .flatMap(({ id }) => this.#editsBy(id).get(path) ?? []);
    const firstHand = new Set(edits.flatMap(({ isRelayed, callId }) => (isRelayed ? [] : [callId])));
    return edits
      .filter(({ isRelayed, callId }) => !(isRelayed && firstHand.has(callId)))
      .filter(({ session, callId, time }) => {
        const holder = holders.get(`${time} ${callId}`) ?? session;
        holders.set(`${time} ${callId}`, holder);
        return holder === session && !calls.has(`${session} ${callId}`) && !isHooked(session, time);
      })
      .map((edit) => ({ time: edit.time, edit }));
  }
}
