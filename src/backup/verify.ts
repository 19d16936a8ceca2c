/** Reading a remote back, as a new machine would, and checking every byte. It trusts nothing that the store has kept. */
import type { StoreContext } from "../catalog/store-context.js";
import { TurnlogError } from "../model/errors.js";
import { plural } from "../model/text.js";
import { noteRecords } from "../notes/log.js";
import type { Home } from "../storage/home.js";
import { Downloads } from "./download.js";
import { History, type Version } from "./history.js";
import { checkTranscript, withLogName } from "./incoming.js";
import { checkLedger } from "./pull-projects.js";
import { addressOf, type Problem, type Remote, withRemote } from "./remote.js";

export interface VerifiedMachine {
  /** Its prefix, and its name for people. */
  id: string;
  name: string;
  sessions: number;
  ledgers: number;
  blobs: number;
  packs: number;
  bytes: number;
  /** Objects that its manifest does not lead to. An unfinished push leaves them, and the next one removes them. */
  unlisted: number;
}

export interface Verified {
  remote: string;
  machines: VerifiedMachine[];
  /** Empty if all of it can be restored. */
  problems: Problem[];
}

/** Gives the blobs that a log refers to. */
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
): Promise<VerifiedMachine> {
  const bytes = await remote.manifestBytes(machine);
  if (!bytes) {
    const message = `${remote.where(machine, "manifest")} is missing, so nothing beside it can be restored. Push again from its machine, or remove that folder.`;
    throw new TurnlogError("damaged", message);
  }
  const history = await History.read(remote, machine, await remote.parseManifest(machine, bytes), true);
  const versions = Object.values(history.logs).flatMap((logs) => [...logs.values()].flat());
  const [downloads, progress] = [new Downloads(remote), context.progress(`Verifying ${machine}`)];
  let done = 0;
  const step = async (id: string | null, work: () => Promise<unknown>) => {
    await remote.attempt(id, work);
    progress(++done, history.packs.size + versions.length);
  };
  try {
    for (const { name, blobs } of history.packs.values()) {
      await step(null, async () => {
        await downloads.check(history, name);
        blobs.forEach(await downloads.blobReader(history, blobs));
      });
    }
    for (const version of versions) {
      const { kind = "transcript", id = "" } = version[0] ?? {};
      const name = `the ${kind} of ${id} from ${history.name}`;
      // What was damaged before it was pushed counts only if it has not been repaired and pushed since.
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
  const unlisted = (await remote.list(machine)).filter((each) => each !== "manifest" && !objects.has(each));
  return {
    ...{ id: machine, name, sessions: logs.transcript.size, ledgers: logs.ledger.size, blobs: blobs.size },
    ...{ packs: packs.size, bytes: downloads.bytes, unlisted: unlisted.length },
  };
}

export async function verifyRemote(context: StoreContext, given: string | undefined): Promise<Verified> {
  return withRemote(context, await addressOf(context, given), { dryRun: true }, async (remote) => {
    const [ids, machines] = [await remote.machines(), [] as VerifiedMachine[]];
    if (ids.length === 0)
      throw new TurnlogError("not_found", `Nothing has been pushed to ${remote.url}. Check the address.`);
    for (const id of ids) {
      const verify = () => verifyMachine(context, remote, id);
      const machine = await remote.attempt(null, verify, ids.length > 1 ? "bad_config" : undefined);
      if (machine) machines.push(machine);
    }
    const { machine, published } = remote.state;
    if (published && !ids.includes(machine)) {
      const message = `${remote.where(machine)} is gone, with all that this store had pushed. Push again.`;
      remote.problems.push({ id: null, code: "not_found", message });
    }
    return { remote: remote.url, machines, problems: remote.problems };
  });
}
