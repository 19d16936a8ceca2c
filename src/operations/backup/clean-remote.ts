/** Permanently removes data from a remote, for `--clean-remote` and for a scrub of secrets. */

import { readFileSync } from "node:fs";
import type { StoreContext } from "../../catalog/store-context.js";
import { expectedError, TurnlogError } from "../../model/errors.js";
import { boolean, checkOptions, DRY_RUN, type OptionsOf, text } from "../../model/options.js";
import { plural } from "../../model/text.js";
import { scrubbedIn } from "../../secrets/scrubbed.js";
import { removeFile } from "../../storage/files.js";
import { inspectOwnPrefix } from "./own-prefix.js";
import type { PrefixHistory } from "./remote/history.js";
import { MACHINES } from "./remote/manifest.js";
import {
  addressOf,
  cachedPages,
  cleanCommand,
  type Problem,
  type Remote,
  withRemote,
} from "./remote/remote.js";
import { allStates, folderOf, type RemoteState, takeNewPrefix } from "./remote/state.js";
import { type LeftOut, rewritePrefix, surveyPrefixes } from "./rewrite.js";

export const CLEAN_OPTIONS = {
  /** A folder, or `s3://bucket/prefix`. By default the setting `remote.url`. */
  remote: text(),
  /** The machine to take over: its name, or its prefix (the name of its folder on the remote). */
  machine: text().flag("--machine NAME", "take over the objects of this machine, which is gone"),
  /** A new passphrase. It protects a new key, with which this machine's objects are encrypted again. */
  newPassphrase: text(),
  force: boolean().flag(
    "--force",
    "also drop what cannot be read, and what an older turnlog deleted or pruned",
  ),
  dryRun: DRY_RUN,
};
export type CleanOptions = OptionsOf<typeof CLEAN_OPTIONS>;

/** Data that should have been removed from a remote, but is or may be still there. */
export interface Leftover {
  message: string;
  /** The command that removes the data. */
  command: string;
}

export interface Cleaned extends Omit<LeftOut, "secrets"> {
  remote: string;
  /** How many scrubbed secrets the old objects held. */
  secrets: number;
  /** The other machines whose objects were taken over. */
  machines: { id: string; name: string }[];
  encrypted: boolean;
  uploadedBytes: number;
  left: Leftover[];
  dryRun: boolean;
}

/** The result of a scrub on one remote. */
export interface ScrubbedRemote {
  remote: string;
  /** Whether this machine's objects on the remote were replaced, to remove a secret or repair damage. */
  rewritten: boolean;
  left: Leftover[];
}

/** Another machine's prefix (its folder on the remote): its history, or the reason it cannot be read. */
type OtherPrefix = { machine: string; history?: PrefixHistory; fault?: string };

async function otherPrefixes(remote: Remote): Promise<OtherPrefix[]> {
  const others: OtherPrefix[] = [];
  for (const machine of await remote.machines()) {
    if (machine === remote.state.machine) continue;
    try {
      others.push({ machine, history: await remote.history(machine) });
    } catch (thrown) {
      const { code, message } = expectedError(thrown);
      if (code === "io") throw thrown;
      const isEmpty = [...(await remote.list(machine)).keys()].every((name) => name.startsWith("."));
      if (!isEmpty) others.push({ machine, fault: message });
    }
  }
  return others;
}

/** Describes a leftover in another machine's prefix. It is not removed, as that machine may be pushing. */
function leftUnder(
  remote: Remote,
  others: OtherPrefix[],
  { machine, history }: OtherPrefix,
  what: string,
): Leftover {
  const isNameClear = others.filter((other) => other.history?.name === history?.name).length === 1;
  const name = history && isNameClear && /^\w/.test(history.name) ? history.name : machine;
  return {
    message: `${remote.where(machine)}, which ${history ? `the machine "${history.name}"` : "another machine"} pushed, ${what} If that machine is still in use, run turnlog --pull and then --clean-remote there. If it is gone, take it over.`,
    command: remote.cleanCommand(name) + (history ? "" : " --force"),
  };
}

/** Searches other prefixes for scrubbed secrets and, with `clean`, for all that `--clean-remote` removes. */
async function findLeftovers(
  context: StoreContext,
  remote: Remote,
  others: OtherPrefix[],
  { clean = false, encrypted = false, oldKey = false },
): Promise<Leftover[]> {
  const left: Leftover[] = [];
  for (const other of others) {
    const { history, fault } = other;
    const found = history && (await surveyPrefixes(context, remote, [history], { clean }));
    const unread = fault ?? found?.unreadable[0]?.message;
    const faults = [
      found?.secrets.length && `holds ${plural(found.secrets.length, "scrubbed secret")}`,
      found?.sessions.length && `holds ${plural(found.sessions.length, "deleted session")}`,
      found?.ignoredVersions && `holds ${plural(found.ignoredVersions, "version")} of ignored files`,
      encrypted && history?.encrypted === false && "is not encrypted",
      oldKey && history?.encrypted && "still opens with the old passphrase",
    ].filter(Boolean);
    if (faults.length > 0) left.push(leftUnder(remote, others, other, `${faults.join(", and ")}.`));
    else if (unread !== undefined && scrubbedIn(remote.home))
      left.push(
        leftUnder(remote, others, other, `may hold a scrubbed secret, and cannot be searched (${unread}).`),
      );
  }
  return left;
}

async function removeOldVersions(remote: Remote): Promise<Leftover[]> {
  const message = await remote.removeOldVersions();
  remote.save();
  return message === undefined ? [] : [{ message, command: remote.cleanCommand() }];
}

const unreadableError = (remote: Remote, cause: string) =>
  new TurnlogError(
    "conflict",
    `Nothing on ${remote.url} was changed, because a part of it cannot be read. ${cause} To go on without whatever only that part held, add --force.`,
  );

export async function cleanRemote(context: StoreContext, options: CleanOptions): Promise<Cleaned> {
  checkOptions("cleanRemote", CLEAN_OPTIONS, options);
  const { machine: named, newPassphrase, force = false, dryRun = false } = options;
  return withRemote(context, await addressOf(context, options.remote), { dryRun }, async (remote) => {
    const { state } = remote;
    if ((await remote.machines()).length === 0)
      throw new TurnlogError("not_found", `Nothing has been pushed to ${remote.url}. Check the address.`);
    const inspected = await inspectOwnPrefix(remote);
    const isOurs = inspected.history && (inspected.fault?.kind ?? "damaged") === "damaged";
    if (!isOurs) takeNewPrefix(state);
    const own = isOurs && state.published ? [inspected.history as PrefixHistory] : [];

    const others = await otherPrefixes(remote);
    const taken = others.filter(
      ({ machine, history }) => named !== undefined && [machine, history?.name].includes(named),
    );
    if (named !== undefined && taken.length === 0) {
      const names = others.map(({ machine: id, history }) => (history ? `${history.name} (${id})` : id));
      throw new TurnlogError(
        "not_found",
        `${remote.url} has no other machine "${named}". It has: ${names.join(", ") || "none"}.`,
      );
    }
    const fault = taken.find((other) => other.fault !== undefined)?.fault;
    if (fault !== undefined && !force) throw unreadableError(remote, fault);

    if (newPassphrase !== undefined && !dryRun) await remote.keys.changePassphrase(newPassphrase);
    const recipients = await remote.keys.recipients();
    const sources = [...taken.flatMap(({ history }) => history ?? []), ...own];
    const takeOver = taken.map(({ machine }) => machine);
    const copy =
      dryRun || own.length + taken.length === 0
        ? {
            ...(await surveyPrefixes(context, remote, sources, { clean: true, force })),
            rewritten: true,
            uploadedBytes: 0,
          }
        : await rewritePrefix(context, remote, sources, { recipients, clean: true, takeOver, force });
    if (!copy.rewritten) throw unreadableError(remote, copy.unreadable[0]?.message ?? "");

    const encrypted = recipients.length > 0;
    const rest = others.filter((other) => !taken.includes(other));
    const oldKey = newPassphrase !== undefined;
    const left = await findLeftovers(context, remote, rest, { clean: true, encrypted, oldKey });
    return {
      remote: remote.url,
      sessions: copy.sessions,
      kept: copy.kept,
      experiences: copy.experiences,
      secrets: copy.secrets.length,
      ignoredVersions: copy.ignoredVersions,
      unreadable: copy.unreadable,
      machines: taken.map(({ machine, history }) => ({ id: machine, name: history?.name ?? machine })),
      encrypted,
      uploadedBytes: copy.uploadedBytes,
      left: [...left, ...(dryRun ? [] : await removeOldVersions(remote))],
      dryRun,
    };
  });
}

function unreachable(context: StoreContext, state: RemoteState, thrown: unknown): Omit<Problem, "id"> {
  const { code, message } = expectedError(thrown);
  const advice = `If this remote is gone for good, forget it by removing ${folderOf(context.home, state)}`;
  return { code, message: `${message} ${advice}` };
}

/**
 * Passes every text on the store's remotes to `visit`, in order to find secrets in sessions that were deleted
 * locally. Logs that the store also has are skipped. Returns the remotes that could not be read.
 */
export async function searchRemotes(
  context: StoreContext,
  visit: (text: string, place: { path: string; sessionId?: string }) => void,
): Promise<{ path: string; code: Problem["code"]; message: string }[]> {
  const skipped = [];
  for (const state of allStates(context.home)) {
    const search = async (remote: Remote) => {
      const own = await inspectOwnPrefix(remote);
      if (own.fault?.kind === "taken") takeNewPrefix(remote.state);
      const ours = own.fault?.kind === "gone" || own.fault?.kind === "taken" ? undefined : own.history;
      for (const history of [ours, ...(await otherPrefixes(remote)).map((other) => other.history)]) {
        if (!history) continue;
        const path = remote.where(history.machine);
        await surveyPrefixes(context, remote, [history], {
          visit: (text, log) =>
            visit(text, { path, sessionId: log?.kind === "ledger" ? undefined : log?.id }),
        });
      }
    };
    try {
      await withRemote(context, state, { dryRun: true }, search);
    } catch (thrown) {
      skipped.push({ path: state.url, ...unreachable(context, state, thrown) });
    }
  }
  return skipped;
}

/** Reads the manifests of every remote that the store has used, to find copies of sessions or ledgers. */
export async function remotesHolding(
  context: StoreContext,
  sessions: Set<string>,
  ledgers: string[],
): Promise<(Leftover & { remote: string })[]> {
  const holds = (history: PrefixHistory | undefined) =>
    [...sessions].some((id) => history?.logs.transcript.has(id)) ||
    ledgers.some((id) => history?.logs.ledger.has(id));
  const search = async (remote: Remote): Promise<Leftover[]> => {
    const { history, fault } = await inspectOwnPrefix(remote);
    const others = await otherPrefixes(remote);
    const left = others.flatMap((other) => {
      if (!other.history) return leftUnder(remote, others, other, `may have a copy (${other.fault}).`);
      return holds(other.history)
        ? leftUnder(remote, others, other, "has a copy. Erase the scope there too.")
        : [];
    });
    if (!fault && !holds(history)) return left;
    const message = `${remote.url} ${fault ? "cannot be read whole, and may have" : "has"} a copy.`;
    return [...left, { message, command: remote.cleanCommand() }];
  };
  const found = [];
  for (const state of sessions.size + ledgers.length > 0 ? allStates(context.home) : []) {
    const left = await withRemote(context, state, { dryRun: true }, search).catch((thrown) => {
      const message = `${state.url} may have a copy. ${unreachable(context, state, thrown).message}`;
      return [{ message, command: cleanCommand(state.url) }];
    });
    found.push(...left.map((each) => ({ remote: state.url, ...each })));
  }
  return found;
}

async function scrubRemote(context: StoreContext, remote: Remote): Promise<ScrubbedRemote> {
  const { state } = remote;
  const result: ScrubbedRemote = { remote: remote.url, rewritten: false, left: [] };
  const { history, fault } = await inspectOwnPrefix(remote);
  const { published } = state;
  const fingerprints = scrubbedIn(remote.home)?.fingerprints.length;
  if (fault?.kind === "gone") {
    // The state is kept, since the objects may only be on a disk that is not mounted.
    const message = `${remote.url} holds nothing of this machine's. If its disk is not mounted, mount it and scrub again. If it was emptied, push to have a backup again.`;
    if (published?.fingerprints !== fingerprints)
      result.left.push({ message, command: "turnlog --scrub-secrets --yes" });
  } else if (fault?.kind === "taken" || !history) takeNewPrefix(state);
  else if (published && (published.fingerprints !== fingerprints || fault)) {
    const found = await surveyPrefixes(context, remote, [history]);
    const isClean = !fault && found.secrets.length + found.unreadable.length === 0;
    const copy = isClean
      ? undefined
      : await rewritePrefix(context, remote, [history], { recipients: published.recipients });
    if (isClean) published.fingerprints = fingerprints;
    result.rewritten = copy?.rewritten ?? false;
    if (copy?.rewritten === false) {
      const message = `${remote.where(state.machine)} may hold a scrubbed secret, and was not rewritten because a part of it cannot be read. ${copy.unreadable[0]?.message}`;
      result.left.push({ message, command: `${remote.cleanCommand()} --force` });
    }
    // An earlier rewrite may have left the secret in a bucket's old versions.
    if (isClean) state.oldVersions = [...new Set([...state.oldVersions, `${MACHINES}/${state.machine}`])];
  }
  if (fault?.kind !== "gone") await remote.removeGarbage();
  result.left.push(...(await findLeftovers(context, remote, await otherPrefixes(remote), {})));
  result.left.push(...(await removeOldVersions(remote)));
  return result;
}

/** Removes scrubbed secrets from every remote that the store has used. The caller must hold no lock. */
export async function scrubRemotes(context: StoreContext): Promise<ScrubbedRemote[]> {
  const { home } = context;
  const results: ScrubbedRemote[] = [];
  for (const state of allStates(context.home)) {
    try {
      results.push(await withRemote(context, state, {}, (remote) => scrubRemote(context, remote)));
    } catch (thrown) {
      const message = `${state.url} may still hold a scrubbed secret. ${unreachable(context, state, thrown).message}`;
      const left = [{ message, command: "turnlog --scrub-secrets --yes" }];
      results.push({ remote: state.url, rewritten: false, left });
    }
    for (const path of cachedPages(home, state))
      if (scrubbedIn(home)?.holds(readFileSync(path))) removeFile(path);
  }
  return results;
}
