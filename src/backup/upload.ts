/**
 * Filling packs, and publishing them. The manifest is replaced after each pack, and names only what is there
 * already. So a reader never meets half a push, and one that was cut short goes on from its last pack.
 */
import { closeSync, readFileSync, rmSync } from "node:fs";
import { randomHex, sha256 } from "../model/hash.js";
import { openCreating, temporaryIn } from "../storage/files.js";
import { jsonLines } from "../storage/json-lines.js";
import { PackWriter } from "../storage/pack.js";
import { encrypt } from "./encryption.js";
import { emptyPage, type ObjectRef, type Page, type Range, type SharedFact } from "./manifest.js";
import type { Remote } from "./remote.js";
import { type Publication, type RemoteState, saveState } from "./state.js";

/** Before compression. A pack is held in memory to be sent, and is fetched whole. */
const PACK_BYTES = 16 * 2 ** 20;
/** A manifest that has grown past this becomes a page. */
const MANIFEST_BYTES = 4096;

function acceptProposal(state: RemoteState): void {
  if (!state.proposed) return;
  const { adds, drops, ...published } = state.proposed;
  const needed = new Set(adds);
  state.garbage = [...state.garbage.filter((name) => !needed.has(name)), ...drops];
  [state.published, state.proposed] = [published, undefined];
}

/** Settles a push that was cut short. Then, unless our manifest is as we left it, says what has become of it. */
export async function checkPrefix(remote: Remote): Promise<string | undefined> {
  const { state } = remote;
  const bytes = await remote.manifestBytes(state.machine);
  const found = bytes && sha256(bytes);
  if (found !== undefined && found === state.proposed?.sha256) acceptProposal(state);
  state.proposed = undefined;
  if (found === state.published?.sha256) return undefined;
  const cause = bytes ? "has been changed, perhaps by a copy of this store" : "is gone";
  return `${remote.where(state.machine, "manifest")} ${cause}.`;
}

export async function removeGarbage(remote: Remote): Promise<void> {
  for (const name of remote.state.garbage) await remote.remove(name);
  remote.state.garbage = [];
}

export interface UploadOptions extends Pick<Publication, "recipients" | "scrubs"> {
  /** The objects that this upload takes the place of. Then it starts from nothing, and is published only when whole. */
  replaces?: string[];
}

export class Upload {
  /** What has been sent. */
  bytes = 0;
  readonly #remote: Remote;
  readonly #options: UploadOptions;
  #manifest: Page;
  #unpublished: string[] = [];
  #open: { name: string; path: string; fd: number; writer: PackWriter; blobs: string[] } | undefined;
  #changed = false;

  constructor(remote: Remote, options: UploadOptions) {
    this.#remote = remote;
    this.#options = options;
    const last = options.replaces ? undefined : remote.state.published?.manifest;
    this.#manifest = { ...structuredClone(last ?? emptyPage("")), machine: remote.name };
  }

  async addBlob(hash: string, bytes: Buffer): Promise<void> {
    const pack = await this.#packWithRoom();
    pack.writer.add(hash, [bytes]);
    pack.blobs.push(hash);
  }

  /** Adds bytes `from` up to `to` of a log, which `read` gives. Gives the packs that they went into. */
  async addPieces(
    name: string,
    [from, to]: [number, number],
    read: (from: number, to: number) => Iterable<Buffer>,
  ): Promise<string[]> {
    const packs: string[] = [];
    for (let at = from; at < to; ) {
      const pack = await this.#packWithRoom();
      const end = Math.min(to, at + PACK_BYTES - pack.writer.size);
      pack.writer.add(name, read(at, end));
      packs.push(pack.name);
      at = end;
    }
    return packs;
  }

  /** Call these once all that they refer to has been added. */
  list(ranges: Range[], facts: SharedFact[] = []): void {
    this.#manifest.ranges.push(...ranges);
    this.#manifest.facts.push(...facts);
    this.#changed ||= ranges.length + facts.length > 0;
  }

  async finish(): Promise<void> {
    await this.#sendPack();
    if (this.#changed || this.#options.replaces) await this.#publish();
  }

  /** Gives up the pack that is being filled, if there is one. */
  close(): void {
    if (!this.#open) return;
    const { fd, path } = this.#open;
    this.#open = undefined;
    closeSync(fd);
    rmSync(path, { force: true });
  }

  async #packWithRoom() {
    if (this.#open && this.#open.writer.size >= PACK_BYTES) {
      await this.#sendPack();
      if (!this.#options.replaces) await this.#publish();
    }
    if (this.#open) return this.#open;
    const path = temporaryIn(this.#remote.home.paths.staging);
    const fd = openCreating(path, "wx");
    this.#open = { name: `${randomHex(16)}.pack`, path, fd, writer: new PackWriter(fd), blobs: [] };
    return this.#open;
  }

  async #sendPack(): Promise<void> {
    if (!this.#open) return;
    const { name, path, writer, blobs } = this.#open;
    writer.finish();
    const bytes = readFileSync(path);
    this.close();
    this.#manifest.packs.push({ ...(await this.#send(name, bytes)), blobs });
    this.#changed = true;
    await this.#turnPage();
  }

  async #turnPage(): Promise<void> {
    const line = jsonLines.encode(this.#manifest);
    if (line.length <= MANIFEST_BYTES) return;
    const ref = await this.#send(`${randomHex(16)}.page`, line);
    this.#remote.keepPage(ref, this.#manifest);
    this.#manifest = emptyPage(this.#remote.name, ref);
  }

  /** An object counts as garbage from before it is sent until it is published, so a crash strands none. */
  async #send(name: string, content: Buffer): Promise<ObjectRef> {
    const { home, state } = this.#remote;
    const bytes = await encrypt(content, this.#options.recipients);
    state.garbage.push(name);
    saveState(home, state);
    await this.#remote.put(name, bytes);
    this.#unpublished.push(name);
    this.bytes += bytes.length;
    return { name, bytes: bytes.length, sha256: sha256(bytes) };
  }

  async #publish(): Promise<void> {
    const { home, state } = this.#remote;
    const { recipients, scrubs, replaces: drops = [] } = this.#options;
    await this.#turnPage();
    const manifest = structuredClone(this.#manifest);
    const bytes = await encrypt(jsonLines.encode(manifest), recipients);
    state.proposed = { manifest, sha256: sha256(bytes), recipients, scrubs, adds: this.#unpublished, drops };
    saveState(home, state);
    await this.#remote.put("manifest", bytes);
    acceptProposal(state);
    [this.#unpublished, this.#changed] = [[], false];
    this.bytes += bytes.length;
  }
}
