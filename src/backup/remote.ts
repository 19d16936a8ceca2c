/** An open remote: its objects, checked and decrypted, and what this store remembers of it. */
import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import type { StoreContext } from "../catalog/store-context.js";
import type { Settings } from "../config/settings.js";
import { type ErrorCode, explained, TurnlogError } from "../model/errors.js";
import { sha256 } from "../model/hash.js";
import { clip } from "../model/text.js";
import { ifPresent, writeAtomically } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { jsonLines, unseal } from "../storage/json-lines.js";
import { acquire, holding } from "../storage/lock.js";
import { isWithin, realPath } from "../workspaces/root.js";
import { decrypt } from "./encryption.js";
import { openFolder } from "./folder.js";
import { LIMITS, MACHINE_ID, MACHINES, type ObjectRef, type Page } from "./manifest.js";
import type { ObjectStore } from "./objects.js";
import { type Address, folderOf, keyOf, loadState, type RemoteState } from "./state.js";

const TIMEOUT_SECONDS = 30;
/** Another push or pull is waited for, since a timer or a hook may have started it. */
const LOCK_WAIT_MS = 10 * 60 * 1000;

export const isBucket = (url: string): boolean => url.startsWith("s3://");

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

export class Remote {
  readonly home: Home;
  readonly url: string;
  readonly state: RemoteState;
  readonly settings: Settings["remote"];
  /** This machine's name, for people. */
  readonly name: string;
  readonly problems: Problem[] = [];
  readonly #objects: ObjectStore;
  readonly #dryRun: boolean;

  constructor(
    home: Home,
    address: Address,
    objects: ObjectStore,
    settings: Settings["remote"],
    dryRun: boolean,
  ) {
    this.home = home;
    this.url = address.url;
    this.state = loadState(home, address);
    this.settings = settings;
    this.name = clip(settings.machine ?? hostname(), 100);
    this.#objects = objects;
    this.#dryRun = dryRun;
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
    const machines = (await this.#objects.list(MACHINES)).filter((name) => MACHINE_ID.test(name));
    if (machines.length <= LIMITS.machines) return machines.sort();
    throw new TurnlogError(
      "too_large",
      `${this.url} has over ${LIMITS.machines} machines, which is the limit. Remove the folders of those that are gone.`,
    );
  }

  list(machine: string): Promise<string[]> {
    return this.#objects.list(`${MACHINES}/${machine}`);
  }

  /** As it is stored. Nothing if that machine's first push has not got so far. */
  manifestBytes(machine: string): Promise<Buffer | undefined> {
    return this.#objects.get(`${MACHINES}/${machine}/manifest`, LIMITS.pageBytes);
  }

  async parseManifest(machine: string, bytes: Buffer): Promise<Page> {
    const where = this.where(machine, "manifest");
    const plain = await decrypt(bytes, where, this.settings.identityFile);
    return (await import("./parse-page.js")).parsePage(plain, where);
  }

  /** An object's content, if it is exactly what its manifest says. */
  async read(machine: string, ref: ObjectRef): Promise<Buffer> {
    const where = this.where(machine, ref.name);
    const bytes = await this.#objects.get(`${MACHINES}/${machine}/${ref.name}`, ref.bytes);
    if (bytes && sha256(bytes) === ref.sha256) return decrypt(bytes, where, this.settings.identityFile);
    const fault = !bytes ? "missing" : bytes.length < ref.bytes ? "cut short" : "altered";
    const advice = `If it is still being copied, try again. Otherwise remove ${this.where(machine, "manifest")}, and that machine's next push is a whole one.`;
    throw new TurnlogError("damaged", `${where} is ${fault}. ${advice}`);
  }

  /** Pages never change, so the store keeps those that it has read or written. A machine with no secret key needs that. */
  async page(machine: string, ref: ObjectRef, fresh: boolean): Promise<Page> {
    const line = fresh ? undefined : ifPresent(() => readFileSync(this.pagePath(ref)));
    const kept = line && unseal(line.subarray(0, -1));
    if (kept) return kept as unknown as Page;
    const bytes = await this.read(machine, ref);
    const page = (await import("./parse-page.js")).parsePage(bytes, this.where(machine, ref.name));
    if (!this.#dryRun) this.keepPage(ref, page);
    return page;
  }

  pagePath({ sha256 }: ObjectRef): string {
    return join(folderOf(this.home, this.state), `${sha256}.page`);
  }

  keepPage(ref: ObjectRef, page: Page): void {
    const { flush, paths } = this.home;
    writeAtomically(this.pagePath(ref), jsonLines.encode(page), { flush, staging: paths.staging });
  }

  /** A store writes only under its own prefix. */
  put(name: string, bytes: Uint8Array): Promise<void> {
    return this.#objects.put(`${MACHINES}/${this.state.machine}/${name}`, bytes);
  }

  remove(name: string): Promise<void> {
    return this.#objects.remove(`${MACHINES}/${this.state.machine}/${name}`);
  }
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
  { pushing = false, dryRun = false },
  work: (remote: Remote) => Promise<T>,
): Promise<T> {
  const { home } = context;
  const given = (await context.settings()).remote;
  const settings = { ...given, identityFile: given.identityFile && fromHome(context, given.identityFile) };
  const { url, endpoint } = address;
  const { timeoutSeconds = TIMEOUT_SECONDS } = settings;
  const objects = isBucket(url)
    ? (await import("./s3.js")).openBucket({ url, endpoint, timeoutSeconds }, context.env)
    : openFolder(url, pushing);
  try {
    const lock = acquire(home.paths.remoteLock(keyOf(address)), { what: url, waitMs: LOCK_WAIT_MS });
    return await holding(lock, () => work(new Remote(home, address, objects, settings, dryRun)));
  } finally {
    objects.close();
  }
}
