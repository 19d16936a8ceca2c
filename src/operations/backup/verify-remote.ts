/**
 * Verifies the objects that a remote's manifests list, as a new machine would read them. Saved state serves
 * to detect that the remote was rolled back or has lost a machine's folder.
 */
import type { StoreContext } from "../../catalog/store-context.js";
import { TurnlogError } from "../../model/errors.js";
import { plural } from "../../model/text.js";
import { noteRecords } from "../../sessions/notes/log.js";
import { type Home, withoutWarnings } from "../../storage/home.js";
import { checkTranscript, withLogName } from "./incoming.js";
import { manifestFault } from "./own-prefix.js";
import { checkLedger } from "./pull-projects.js";
import { Downloads } from "./remote/download.js";
import type { Version } from "./remote/history.js";
import { addressOf, type Problem, type Remote, withRemote } from "./remote/remote.js";
import { loadState, saveState } from "./remote/state.js";

export interface VerifiedMachine {
  /** The machine's prefix: the name of its folder on the remote. */
  id: string;
  name: string;
  sessions: number;
  ledgers: number;
  blobs: number;
  packs: number;
  bytes: number;
  /** How many objects the manifest does not list. An unfinished push leaves them; the next removes them. */
  unlisted: number;
}

export interface Verified {
  remote: string;
  machines: VerifiedMachine[];
  /** The damage and losses that were found. */
  problems: Problem[];
}

/** Validates a downloaded log, and returns the hashes of the blobs that it refers to. */
function checkLog(home: Home, version: Version, path: string, name: string): Iterable<string> {
  const { kind, format = "msgpack" } = version[0] ?? {};
  if (kind === "transcript") return checkTranscript(home, { path, format }, name).blobs;
  if (kind === "ledger") return checkLedger(home, path, name).flatMap(({ blobs }) => blobs ?? []);
  Array.from(noteRecords(withLogName(home, path, name), path));
  return [];
}

async function verifyMachine(
  context: StoreContext,
  remote: Remote,
  machine: string,
  damaged: Set<string>,
): Promise<VerifiedMachine> {
  const history = await remote.history(machine);
  if (history.revision < (remote.state.seen[machine]?.revision ?? 0))
    remote.problems.push({ id: null, code: "damaged", message: remote.rollbackMessage(history) });
  for (const taken of history.absorbed) delete remote.state.seen[taken];
  const versions = Object.values(history.logs).flatMap((logs) => [...logs.values()].flat());
  const downloads = new Downloads(remote);
  const progress = context.progress(`Verifying ${machine}`);
  let done = 0;
  const step = async (id: string | null, work: () => Promise<unknown>) => {
    await remote.attempt(id, work);
    progress(++done, history.packs.size + versions.length);
  };
  try {
    for (const pack of history.packs.values()) {
      const problemsBefore = remote.problems.length;
      await step(null, () => downloads.check(history, pack));
      if (remote.problems.length > problemsBefore) damaged.add(machine);
    }
    for (const version of versions) {
      const { kind = "transcript", id = "" } = version[0] ?? {};
      const name = `the ${kind} of ${id} from ${history.name}`;
      // A log may have been pushed damaged and then repaired, so only its latest version is reported.
      const report = (message: string) =>
        history.latest(kind, id) === version && remote.problems.push({ id, code: "damaged", message });
      const home: Home = { ...context.home, warn: ({ message }) => void report(message) };
      await step(id, () =>
        downloads.withLog(history, version, undefined, async (path, whole) => {
          const lost = [...(whole ? checkLog(home, version, path, name) : [])].filter(
            (hash) => !history.blobs.has(hash),
          );
          if (lost.length > 0)
            report(`${plural(lost.length, "blob")} of ${name} had been lost before it was pushed.`);
        }),
      );
    }
  } finally {
    downloads.close();
  }
  const { name, logs, blobs, packs, objects } = history;
  const unlisted = [...(await remote.list(machine)).keys()].filter(
    (each) => each !== "manifest" && !objects.has(each),
  );
  return {
    id: machine,
    name,
    sessions: logs.transcript.size,
    ledgers: logs.ledger.size,
    blobs: blobs.size,
    packs: packs.size,
    bytes: downloads.bytes,
    unlisted: unlisted.length,
  };
}

export async function verifyRemote(context: StoreContext, given: string | undefined): Promise<Verified> {
  const address = await addressOf(context, given);
  return withRemote(context, address, { dryRun: true, verifying: true }, async (remote) => {
    const { home, state, problems } = remote;
    const ids = await remote.machines();
    if (ids.length === 0 && !state.published)
      throw new TurnlogError("not_found", `Nothing has been pushed to ${remote.url}. Check the address.`);
    const machines: VerifiedMachine[] = [];
    const damaged = new Set<string>();
    for (const id of ids) {
      const verify = () => verifyMachine(context, remote, id, damaged);
      const machine = await remote.attempt(null, verify, ids.length > 1 ? "bad_config" : undefined);
      if (machine) machines.push(machine);
      else if (problems.at(-1)?.code === "damaged") damaged.add(id);
    }
    const fault = state.published && !damaged.has(state.machine) && (await manifestFault(remote));
    if (fault) problems.push({ id: null, code: "damaged", message: `${fault.message} Push again.` });
    for (const id of Object.keys(state.seen).filter((each) => !ids.includes(each))) {
      const message = `${remote.where(id)} is gone, with what this store pulled from it. Push, to back that up again.`;
      problems.push({ id: null, code: "not_found", message });
    }
    // Save the finding: a push checks only sizes, so it would miss an altered object of the same size.
    if (damaged.size > 0 && state.inode !== "")
      saveState(home, { ...loadState(withoutWarnings(home), address), damaged: [...damaged] });
    return { remote: remote.url, machines, problems };
  });
}
