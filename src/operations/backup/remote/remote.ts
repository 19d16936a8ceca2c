/** An open remote: its objects, checked and decrypted, and what this store remembers of it. */

import { readFileSync, rmSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { FILTER_OPTIONS } from "../../../catalog/filter.js";
import type { StoreContext } from "../../../catalog/store-context.js";
import type { Settings } from "../../../config/settings.js";
import { type ErrorCode, expectedError, explained, TurnlogError } from "../../../model/errors.js";
import { sha256 } from "../../../model/ids.js";
import { DRY_RUN, text } from "../../../model/options.js";
import { clip, shellWord } from "../../../model/text.js";
import { scrubbedIn } from "../../../secrets/scrubbed.js";
import { ifPresent, namesIn, writeAtomically } from "../../../storage/files.js";
import type { Home } from "../../../storage/home.js";
import { jsonLines, unseal } from "../../../storage/json-lines.js";
import { acquire, holding } from "../../../storage/lock.js";
import { isWithin, realPath } from "../../../workspaces/root.js";
import { isEncrypted } from "./encryption.js";
import { openFolder } from "./folder.js";
import { PrefixHistory } from "./history.js";
import { Keyring } from "./keyring.js";
import { MACHINE_ID, MACHINES, type ManifestPage, type ObjectRef, REMOTE_LIMITS } from "./manifest.js";
import type { ObjectStore } from "./objects.js";
import { type Address, folderOf, keyOf, loadState, type RemoteState, saveState } from "./state.js";

/** The options of a push or a pull. */
export const TRANSFER_OPTIONS = {
  /** A folder, or `s3://bucket/prefix`. By default the setting `remote.url`. */
  remote: text(),
  dryRun: DRY_RUN,
  ...FILTER_OPTIONS,
  allProjects: FILTER_OPTIONS.allProjects.about("the sessions of every project, as by default"),
};

const TIMEOUT_SECONDS = 30;
/** Another push or pull is waited for, since a timer or a hook may have started it. */
const LOCK_WAIT_MS = 10 * 60 * 1000;

const isBucket = (url: string): boolean => url.startsWith("s3://");

/** Something that could not be pushed, pulled or verified, while the rest was. */
export interface Problem {
  /** The session or workspace that it concerns, if it concerns one. */
  id: string | null;
  code: ErrorCode;
  message: string;
}

/** Faults of one object or one session. Any other, such as a full disk or a server that is down, would fail them all. */
const CONFINED: ErrorCode[] = [
  "damaged",
  "bad_input",
  "bad_name",
  "too_large",
  "newer_format",
  "running",
  "busy",
  "conflict",
];

interface Purpose {
  /** A folder that is not a remote yet may become one. */
  pushing?: boolean;
  dryRun?: boolean;
  /** Read the remote as a new machine would, without the keys and pages that only this store has. */
  verifying?: boolean;
}

export class Remote {
  readonly home: Home;
  readonly url: string;
  readonly state: RemoteState;
  readonly settings: Settings["remote"];
  readonly keys: Keyring;
  readonly dryRun: boolean;
  /** This machine's name, for people. */
  readonly name: string;
  readonly problems: Problem[] = [];
  readonly #objects: ObjectStore;
  readonly #verifying: boolean;

  constructor(
    context: StoreContext,
    address: Address,
    objects: ObjectStore,
    settings: Settings["remote"],
    purpose: Purpose,
  ) {
    this.home = context.home;
    this.url = address.url;
    this.state = loadState(context.home, address);
    this.settings = settings;
    this.dryRun = purpose.dryRun ?? false;
    this.name = clip(settings.machine ?? hostname(), 100);
    this.#objects = objects;
    this.#verifying = purpose.verifying ?? false;
    this.keys = new Keyring(objects, this.state, settings, {
      passphrase: context.env.TURNLOG_PASSPHRASE || undefined,
      askPassphrase: context.options.askPassphrase,
      dryRun: this.dryRun,
      verifying: this.#verifying,
      save: () => this.save(),
      isEmpty: async () => (await this.machines()).length === 0,
      hasEncrypted: () => this.#hasEncrypted(),
    });
  }

  save(): void {
    if (!this.dryRun) saveState(this.home, this.state);
  }

  where(machine: string, name = ""): string {
    return `${this.url}/${MACHINES}/${machine}/${name}`;
  }

  /** Gives nothing if the work failed in a way that leaves the rest worth doing. */
  async attempt<T>(
    id: string | null,
    work: () => Promise<T>,
    alsoConfined?: ErrorCode,
  ): Promise<T | undefined> {
    try {
      return await work();
    } catch (thrown) {
      const error = explained(thrown);
      if (!(error instanceof TurnlogError) || ![...CONFINED, alsoConfined].includes(error.code)) throw error;
      this.problems.push({ id, code: error.code, message: error.message });
      return undefined;
    }
  }

  /** The prefixes. Other names, such as a file manager's own files, are none of turnlog's business. */
  async machines(): Promise<string[]> {
    const machines = [...(await this.#objects.list(MACHINES)).keys()].filter((name) => MACHINE_ID.test(name));
    if (machines.length <= REMOTE_LIMITS.machines) return machines.sort();
    throw new TurnlogError(
      "too_large",
      `${this.url} has over ${REMOTE_LIMITS.machines} machines, which is the limit. Remove the folders of those that are gone.`,
    );
  }

  /** The size of each object under a prefix, by its name. */
  list(machine: string): Promise<Map<string, number>> {
    return this.#objects.list(`${MACHINES}/${machine}`);
  }

  /** As it is stored. Nothing if that machine's first push has not got so far. */
  manifestBytes(machine: string): Promise<Buffer | undefined> {
    return this.#objects.get(`${MACHINES}/${machine}/manifest`, REMOTE_LIMITS.pageBytes);
  }

  async parseManifest(machine: string, bytes: Buffer): Promise<ManifestPage> {
    const where = this.where(machine, "manifest");
    const plain = await this.keys.decrypt(bytes, where);
    return (await import("./parse-page.js")).parsePage(plain, where);
  }

  /** All that a machine has pushed. It is an error if the prefix has no manifest. */
  async history(machine: string): Promise<PrefixHistory> {
    const bytes = await this.manifestBytes(machine);
    if (bytes)
      return PrefixHistory.read(this, machine, await this.parseManifest(machine, bytes), isEncrypted(bytes));
    const advice = `Push from its machine. If that is gone, remove what is left: ${this.cleanCommand(machine)} --force`;
    throw new TurnlogError(
      "damaged",
      `${this.where(machine, "manifest")} is missing, so nothing beside it can be restored. ${advice}`,
    );
  }

  rollbackMessage({ machine, name }: PrefixHistory): string {
    return `${this.where(machine, "manifest")} has been rolled back: it is older than the one that this store last pulled. Push from "${name}". If that machine is gone, push from here, and then run: ${this.cleanCommand(machine)}`;
  }

  /** The command that rewrites this machine's objects and, if one is named, takes over another's. */
  cleanCommand(machine?: string): string {
    return `turnlog --clean-remote ${shellWord(this.url)}${machine ? ` --machine ${shellWord(machine)}` : ""} --yes`;
  }

  /** An object's content, if it is exactly what its manifest says. */
  async read(machine: string, ref: ObjectRef): Promise<Buffer> {
    const where = this.where(machine, ref.name);
    const bytes = await this.#objects.get(`${MACHINES}/${machine}/${ref.name}`, ref.bytes);
    if (bytes && sha256(bytes) === ref.sha256) return this.keys.decrypt(bytes, where);
    const fault = !bytes ? "missing" : bytes.length < ref.bytes ? "cut short" : "altered";
    const advice = `If it is still being copied, try again. Otherwise run --verify-remote and then --push on a machine that has these sessions.`;
    throw new TurnlogError("damaged", `${where} is ${fault}. ${advice}`);
  }

  /** Pages never change, so the store caches those that it has read or written. */
  async page(machine: string, ref: ObjectRef): Promise<ManifestPage> {
    const line = this.#verifying ? undefined : ifPresent(() => readFileSync(this.#pagePath(ref)));
    const kept = line && unseal(line.subarray(0, -1));
    if (kept) return kept as unknown as ManifestPage;
    const bytes = await this.read(machine, ref);
    const page = (await import("./parse-page.js")).parsePage(bytes, this.where(machine, ref.name));
    if (!this.dryRun) this.keepPage(ref, page);
    return page;
  }

  keepPage(ref: ObjectRef, page: ManifestPage): void {
    const line = jsonLines.encode(page);
    if (scrubbedIn(this.home)?.holds(line)) return;
    writeAtomically(this.#pagePath(ref), line, { flush: this.home.flush, staging: this.home.paths.staging });
  }

  /** Removes the cached pages that none of these histories lists. */
  keepOnlyPagesOf(histories: PrefixHistory[]): void {
    const needed = new Set(
      histories.flatMap(({ objects }) => [...objects.values()].map((ref) => this.#pagePath(ref))),
    );
    for (const path of cachedPages(this.home, this.state))
      if (!needed.has(path)) rmSync(path, { force: true });
  }

  /** A store writes only under its own prefix. */
  put(name: string, bytes: Uint8Array): Promise<void> {
    return this.#objects.put(`${MACHINES}/${this.state.machine}/${name}`, bytes);
  }

  async removeGarbage(): Promise<void> {
    const { state } = this;
    for (const name of state.garbage)
      await this.#objects.remove(`${MACHINES}/${name.includes("/") ? name : `${state.machine}/${name}`}`);
    state.garbage = [];
  }

  /** A bucket with versioning keeps what was removed. Returns why old versions are still there, if they are. */
  async removeOldVersions(): Promise<string | undefined> {
    const { state } = this;
    if (state.oldVersions.length === 0) return undefined;
    let cause: string | undefined;
    try {
      if (!(await this.#objects.removeOldVersions(state.oldVersions)))
        cause = "The server does not list them.";
    } catch (thrown) {
      cause = expectedError(thrown).message;
    }
    if (cause !== undefined && this.#objects.keepsVersions())
      return `${this.url} keeps old versions of the objects that were replaced, and they could not be removed. ${cause} It takes the rights to list and delete versions, and the end of any Object Lock.`;
    state.oldVersions = [];
    return undefined;
  }

  #pagePath({ sha256 }: ObjectRef): string {
    return join(folderOf(this.home, this.state), `${sha256}.page`);
  }

  async #hasEncrypted(): Promise<boolean> {
    if (this.state.published?.recipients.length) return true;
    for (const machine of await this.machines()) {
      const bytes = await this.manifestBytes(machine);
      if (bytes && isEncrypted(bytes)) return true;
    }
    return false;
  }
}

export function cachedPages(home: Home, address: Address): string[] {
  const folder = folderOf(home, address);
  return namesIn(folder).flatMap((name) => (name.endsWith(".page") ? [join(folder, name)] : []));
}

/** A path in the settings means the same from every folder. */
const fromHome = ({ places }: StoreContext, path: string) =>
  /^([/\\]|[a-z]:[/\\])/i.test(path) ? path : join(places.userHome, path.replace(/^~[/\\]/, ""));

export async function addressOf(context: StoreContext, given: string | undefined): Promise<Address> {
  const { url: usual, endpoint } = (await context.settings()).remote;
  const url = given ?? usual;
  if (typeof url !== "string" || url === "")
    throw new TurnlogError(
      "bad_usage",
      'Name a remote, which is a folder or s3://bucket/prefix, or set "remote.url".',
    );
  if (isBucket(url)) {
    const { AWS_ENDPOINT_URL_S3: forS3, AWS_ENDPOINT_URL: forAll } = context.env;
    return { url: url.replace(/(?<![:/])\/+$/, ""), endpoint: endpoint ?? (forS3 || forAll || undefined) };
  }
  if (/^[a-z][\w+.-]+:\/\//i.test(url)) {
    const advice =
      'A remote is a folder or s3://bucket/prefix. Another server\'s address goes in "remote.endpoint".';
    throw new TurnlogError("bad_usage", `turnlog cannot use ${url.split("//")[0]}// for a remote. ${advice}`);
  }
  const folder = realPath(given === undefined ? fromHome(context, url) : context.path(url));
  if (isWithin(folder, realPath(context.home.paths.root)))
    throw new TurnlogError("bad_usage", `${folder} is inside the store. Choose a folder outside it.`);
  return { url: folder };
}

/** One push, pull or check of a remote runs at a time in a store. */
export async function withRemote<T>(
  context: StoreContext,
  address: Address,
  purpose: Purpose,
  work: (remote: Remote) => Promise<T>,
): Promise<T> {
  const { home } = context;
  const given = (await context.settings()).remote;
  const settings = { ...given, identityFile: given.identityFile && fromHome(context, given.identityFile) };
  const { url, endpoint } = address;
  const { timeoutSeconds = TIMEOUT_SECONDS } = settings;
  const objects = isBucket(url)
    ? (await import("./s3.js")).openBucket({ url, endpoint, timeoutSeconds }, context.env)
    : openFolder(url, purpose.pushing ?? false);
  try {
    const lock = acquire(home.paths.remoteLock(keyOf(address)), { what: url, waitMs: LOCK_WAIT_MS });
    return await holding(lock, () => work(new Remote(context, address, objects, settings, purpose)));
  } finally {
    objects.close();
  }
}
