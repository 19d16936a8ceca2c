/**
 * Fills packs (archives of log pieces and blobs) and uploads them. The manifest lists only objects that are
 * fully uploaded, so readers never see a partial pack. A push replaces the manifest after each pack, so that
 * it can resume if interrupted. A rewrite (`replacing`) replaces the manifest only once, at the end.
 */
import { closeSync, readFileSync } from "node:fs";
import { randomHex, sha256 } from "../../../model/ids.js";
import { openCreating, removeFile, temporaryIn } from "../../../storage/files.js";
import { jsonLines } from "../../../storage/json-lines.js";
import { PackWriter } from "../../../storage/pack.js";
import { encrypt, newIdentity, recipientOf } from "./encryption.js";
import {
  emptyPage,
  type LogRange,
  type ManifestPage,
  type ObjectRef,
  REMOTE_FORMAT,
  type SharedFact,
} from "./manifest.js";
import type { Remote } from "./remote.js";
import type { Publication, RemoteState } from "./state.js";

/** A pack is full at this size, before compression. It is kept small, as it is sent and fetched whole. */
const PACK_BYTES = 16 * 2 ** 20;
/** A manifest over this size is uploaded as an immutable page, and a new manifest links to the page. */
const MANIFEST_BYTES = 4096;

/** Records that the proposed manifest is the one on the remote. */
export function acceptProposal(state: RemoteState): void {
  if (!state.proposed) return;
  const { adds, drops, ...published } = state.proposed;
  const needed = new Set(adds);
  state.garbage = [...new Set([...state.garbage, ...drops])].filter((name) => !needed.has(name));
  state.published = published;
  state.proposed = undefined;
}

export interface UploadOptions extends Pick<Publication, "recipients" | "fingerprints"> {
  /** Set to replace all of this machine's objects. Nothing is published until the upload is verified. */
  replacing?: {
    /** The objects to remove afterwards, named as in `RemoteState.garbage`. */
    objects: string[];
    /** The other machines' folders that this upload takes over. */
    machines: string[];
    verify(manifest: ManifestPage): Promise<void>;
  };
}

export class Upload {
  /** The number of bytes uploaded so far. */
  bytes = 0;
  readonly #remote: Remote;
  readonly #options: UploadOptions;
  #manifest: ManifestPage;
  #unpublished: string[] = [];
  #open: { name: string; path: string; fd: number; writer: PackWriter; blobs: string[] } | undefined;
  #changed = false;
  #identity: string | undefined;

  constructor(remote: Remote, options: UploadOptions) {
    this.#remote = remote;
    this.#options = options;
    const last = options.replacing ? undefined : remote.state.published;
    this.#identity = last?.identity;
    this.#manifest = {
      ...structuredClone(last?.manifest ?? emptyPage("")),
      format: REMOTE_FORMAT,
      machine: remote.name,
    };
  }

  async addBlob(hash: string, bytes: Buffer): Promise<void> {
    const pack = await this.#packWithRoom();
    pack.writer.add(hash, [bytes]);
    pack.blobs.push(hash);
  }

  /** Adds bytes `from` up to `to` of a log, using `read`. Returns the names of the packs that hold them. */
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

  /** Lists ranges and facts in the manifest. Their pieces and blobs must have been added already. */
  list(ranges: LogRange[], facts: SharedFact[] = []): void {
    this.#manifest.ranges.push(...ranges);
    for (const fact of facts) this.#manifest.facts.push(fact);
    this.#changed ||= ranges.length + facts.length > 0;
  }

  async finish(): Promise<void> {
    await this.#sendPack();
    if (this.#changed || this.#options.replacing) await this.#publish();
  }

  /** Discards the unfinished pack, if any. */
  close(): void {
    if (!this.#open) return;
    const { fd, path } = this.#open;
    this.#open = undefined;
    closeSync(fd);
    removeFile(path);
  }

  async #packWithRoom() {
    if (this.#open && this.#open.writer.size >= PACK_BYTES) {
      await this.#sendPack();
      if (!this.#options.replacing) await this.#publish();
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

  /** Uploads an object. It is listed as garbage until published, so that it is removed after a crash. */
  async #send(name: string, content: Buffer): Promise<ObjectRef> {
    const bytes = await this.#encrypt(content);
    this.#remote.state.garbage.push(name);
    this.#remote.save();
    await this.#remote.put(name, bytes);
    this.#unpublished.push(name);
    this.bytes += bytes.length;
    return { name, bytes: bytes.length, sha256: sha256(bytes) };
  }

  async #encrypt(content: Buffer): Promise<Uint8Array> {
    const { recipients } = this.#options;
    if (recipients.length === 0) return content;
    this.#identity ??= await newIdentity();
    this.#remote.keys.add(this.#identity);
    return encrypt(content, [...recipients, await recipientOf(this.#identity)]);
  }

  async #publish(): Promise<void> {
    const remote = this.#remote;
    const { state } = remote;
    const { recipients, fingerprints, replacing } = this.#options;
    await this.#turnPage();
    const { revision = 0, absorbed = [] } = state.published?.manifest ?? {};
    const manifest = {
      ...structuredClone(this.#manifest),
      revision: revision + 1,
      absorbed: [...absorbed, ...(replacing?.machines ?? [])],
    };
    await replacing?.verify(manifest);
    const bytes = await this.#encrypt(jsonLines.encode(manifest));
    state.proposed = {
      manifest,
      sha256: sha256(bytes),
      recipients,
      identity: this.#identity,
      fingerprints,
      adds: this.#unpublished,
      drops: replacing?.objects ?? [],
    };
    remote.save();
    await remote.put("manifest", bytes);
    acceptProposal(state);
    this.#unpublished = [];
    this.#changed = false;
    this.bytes += bytes.length;
  }
}
