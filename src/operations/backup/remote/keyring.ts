/**
 * The keys that open a remote, and the keys that a push encrypts to.
 *
 * A remote with a passphrase has an age secret key in `keys/`, encrypted with that passphrase. The store
 * keeps the decrypted key, so each machine asks once. A key file is named by its hash and never changes, so
 * two machines that start a remote at once cannot overwrite each other's key.
 */
import { scryptSync } from "node:crypto";
import type { Settings } from "../../../config/settings.js";
import { TurnlogError } from "../../../model/errors.js";
import { sha256 } from "../../../model/ids.js";
import type { StoreOptions } from "../../../workspaces/environment.js";
import {
  decrypt,
  identitiesIn,
  isEncrypted,
  newIdentity,
  readIdentities,
  recipientOf,
  recipientsIn,
  wrapIdentities,
} from "./encryption.js";
import { KEY_FILE, KEYS } from "./manifest.js";
import type { ObjectStore } from "./objects.js";
import type { RemoteState, UnlockedKey } from "./state.js";

const MAX_KEY_BYTES = 64 * 1024;
/** Trying a passphrase on one key file takes about a second. */
const MAX_KEY_FILES = 16;
/** A placeholder for the public key that a dry run does not create. */
const FUTURE_KEY = "(a new key)";

interface KeyringOptions extends Pick<StoreOptions, "askPassphrase"> {
  /** The value of `TURNLOG_PASSPHRASE`. */
  passphrase: string | undefined;
  dryRun: boolean;
  /** Whether to use only the keys that a new machine could get too, as a verification must. */
  verifying: boolean;
  save(): void;
  isEmpty(): Promise<boolean>;
  /** Whether any machine has pushed encrypted objects. */
  hasEncrypted(): Promise<boolean>;
}

const nameOf = (wrapped: Buffer) => `${sha256(wrapped).slice(0, 16)}.age`;
const checkOf = (passphrase: string, name: string) => scryptSync(passphrase, name, 16).toString("hex");

/** No key on this machine decrypts an object. */
export class NoKeyError extends TurnlogError {
  constructor(message: string) {
    super("bad_config", message);
  }
}

export class Keyring {
  readonly #objects: ObjectStore;
  readonly #state: RemoteState;
  readonly #settings: Settings["remote"];
  readonly #options: KeyringOptions;
  readonly #added = new Set<string>();
  #files: Promise<Map<string, Buffer>> | undefined;
  #unlocking: Promise<boolean> | undefined;
  #configured: Promise<string[]> | undefined;

  constructor(
    objects: ObjectStore,
    state: RemoteState,
    settings: Settings["remote"],
    options: KeyringOptions,
  ) {
    this.#objects = objects;
    this.#state = state;
    this.#settings = settings;
    this.#options = options;
  }

  /** Adds an upload's own secret key, so that this run can read back the objects it has just encrypted. */
  add(identity: string): void {
    this.#added.add(identity);
  }

  /** Returns an object's plain content. An unencrypted object is returned unchanged. */
  async decrypt(bytes: Buffer, where: string): Promise<Buffer> {
    if (!isEncrypted(bytes)) return bytes;
    const open = async () => decrypt(bytes, where, { identities: await this.#identities() });
    const { identityFile } = this.#settings;
    const plain =
      (await open()) ?? ((await this.#unlock(identityFile === undefined)) ? await open() : undefined);
    if (plain) return plain;
    if (identityFile !== undefined) {
      const advice = "Use the key of one of its recipients, or add yours to them and push again.";
      throw new NoKeyError(`No key in ${identityFile} opens ${where}. ${advice}`);
    }
    throw new NoKeyError(
      `${where} is encrypted. Set "remote.identityFile" to the file with your age key. If it had a passphrase, its file in ${this.#state.url}/${KEYS} is lost, and a push from a machine that has used it puts that back.`,
    );
  }

  /** Returns the sorted public keys that a push encrypts to. Empty for an unencrypted remote. */
  async recipients(): Promise<string[]> {
    const { recipients: listed = [], identityFile } = this.#settings;
    const configured =
      listed.length === 0 && identityFile !== undefined
        ? await recipientsIn(identityFile)
        : listed.map((each) => each.trim());
    const own = await this.#passphraseRecipient(configured.length === 0);
    return [...new Set([...configured, ...(own === undefined ? [] : [own])])].sort();
  }

  /**
   * Creates a key under a new passphrase. The new key file also holds the old keys, because other machines'
   * objects are still encrypted to them.
   */
  async changePassphrase(passphrase: string): Promise<void> {
    await this.#unlock(true);
    await this.#createKey(passphrase);
    this.#options.passphrase = undefined;
    if (!this.#state.oldVersions.includes(KEYS)) this.#state.oldVersions.push(KEYS);
  }

  /** Returns the public key of the remote's passphrase, if any. With `needed`, it may prompt the user. */
  async #passphraseRecipient(needed: boolean): Promise<string | undefined> {
    const { url } = this.#state;
    const { passphrase, dryRun } = this.#options;
    const files = await this.#keyFiles();
    const matches = ({ name, check }: UnlockedKey) =>
      passphrase === undefined || checkOf(passphrase, name) === check;
    const findKey = () => this.#currentKeys().findLast((key) => files.has(key.name) && matches(key));
    // If the remote has lost its key file, the store's copy is uploaded again.
    const isLost = (key: UnlockedKey) => this.#lockedNames(files).length === 0 && matches(key);
    let key = findKey() ?? this.#currentKeys().findLast(isLost);
    if (!key && (await this.#unlock(needed))) key = findKey();
    if (key) return this.#publishKey(key);
    if (!needed) {
      const startsRemote = passphrase !== undefined && files.size === 0 && (await this.#options.isEmpty());
      if (!startsRemote) return undefined;
    } else if (this.#state.keys.length > 0) {
      throw new TurnlogError(
        "bad_config",
        `TURNLOG_PASSPHRASE is not the passphrase of ${url}. To change that, run --clean-remote with --new-passphrase.`,
      );
    } else if (await this.#options.hasEncrypted()) {
      throw new TurnlogError(
        "bad_config",
        `${url} is encrypted to age keys, and this machine has none set. Set "remote.recipients" or "remote.identityFile", or push to another place.`,
      );
    } else if (this.#settings.encrypt === false) return undefined;
    if (dryRun) return FUTURE_KEY;
    return this.#publishKey(await this.#createKey(await this.#passphrase(true)));
  }

  async #createKey(passphrase: string): Promise<UnlockedKey> {
    const earlier = new Set(this.#state.keys.flatMap(({ identities }) => identities));
    const identities = [await newIdentity(), ...earlier];
    return this.#keep(await wrapIdentities(identities, passphrase), identities, passphrase);
  }

  /** Uploads the key's file if missing, removes the key files it replaced, and returns its public key. */
  async #publishKey({ name, wrapped, identities: [identity = ""] }: UnlockedKey): Promise<string> {
    const files = await this.#keyFiles();
    if (!this.#options.dryRun) {
      const bytes = Buffer.from(wrapped, "base64");
      if (!files.has(name)) await this.#objects.put(`${KEYS}/${name}`, bytes);
      files.set(name, bytes);
      const current = this.#currentKeys();
      for (const key of this.#state.keys)
        if (!current.includes(key) && files.delete(key.name))
          await this.#objects.remove(`${KEYS}/${key.name}`);
    }
    return recipientOf(identity);
  }

  /** The unlocked keys that no later passphrase has replaced. */
  #currentKeys(): UnlockedKey[] {
    const replaced = new Set(this.#state.keys.flatMap(({ identities }) => identities.slice(1)));
    return this.#state.keys.filter(({ identities: [identity = ""] }) => !replaced.has(identity));
  }

  #lockedNames(files: Map<string, Buffer>): string[] {
    return [...files.keys()].filter((name) => !this.#state.keys.some((key) => key.name === name));
  }

  /** Tries the passphrase on the key files that are still locked. Returns whether any was unlocked. */
  async #unlock(mayAsk: boolean): Promise<boolean> {
    if (!mayAsk && this.#options.passphrase === undefined) return false;
    const unlock = async () => {
      const files = await this.#keyFiles();
      const locked = this.#lockedNames(files).slice(0, MAX_KEY_FILES);
      if (locked.length === 0) return false;
      const passphrase = await this.#passphrase(false);
      const before = this.#state.keys.length;
      for (const name of locked) {
        const wrapped = files.get(name) as Buffer;
        const plain = await decrypt(wrapped, `${this.#state.url}/${KEYS}/${name}`, { passphrase });
        if (plain) this.#keep(wrapped, identitiesIn(plain.toString()), passphrase);
      }
      if (this.#state.keys.length > before) return true;
      const changed = before > 0 ? " It has been changed since this machine last used it." : "";
      throw new TurnlogError("bad_config", `That is not the passphrase of ${this.#state.url}.${changed}`);
    };
    this.#unlocking ??= unlock();
    return this.#unlocking;
  }

  #keep(wrapped: Buffer, identities: string[], passphrase: string): UnlockedKey {
    const name = nameOf(wrapped);
    const key = { name, wrapped: wrapped.toString("base64"), identities, check: checkOf(passphrase, name) };
    this.#state.keys.push(key);
    this.#options.save();
    return key;
  }

  async #passphrase(isNew: boolean): Promise<string> {
    const remote = this.#state.url;
    const given = this.#options.passphrase ?? (await this.#options.askPassphrase?.({ remote, isNew }));
    if (given) return given;
    const advice = isNew
      ? `Choose one at a terminal or in TURNLOG_PASSPHRASE, or set "remote.recipients". For plain text, set "remote.encrypt" to false.`
      : "Give it once, at a terminal or in TURNLOG_PASSPHRASE.";
    const need = isNew ? "a passphrase to encrypt with" : "its passphrase";
    throw new TurnlogError(
      "needs_confirmation",
      `${remote} needs ${need}, so nothing was done there. ${advice}`,
    );
  }

  /** Returns the remote's intact key files, by name. */
  #keyFiles(): Promise<Map<string, Buffer>> {
    const read = async () => {
      const files = new Map<string, Buffer>();
      for (const name of (await this.#objects.list(KEYS)).keys()) {
        const bytes = KEY_FILE.test(name) && (await this.#objects.get(`${KEYS}/${name}`, MAX_KEY_BYTES));
        if (bytes && nameOf(bytes) === name) files.set(name, bytes);
      }
      return files;
    };
    this.#files ??= read();
    return this.#files;
  }

  async #identities(): Promise<string[]> {
    const { identityFile } = this.#settings;
    const { keys, published, proposed } = this.#state;
    // Deriving the public keys validates the secret keys.
    this.#configured ??=
      identityFile === undefined
        ? Promise.resolve([])
        : recipientsIn(identityFile).then(() => readIdentities(identityFile));
    const files = this.#options.verifying ? await this.#keyFiles() : undefined;
    const own = files ? [] : [...this.#added, published?.identity ?? [], proposed?.identity ?? []].flat();
    const unlocked = keys.flatMap(({ name, identities }) => (files && !files.has(name) ? [] : identities));
    return [...own, ...unlocked, ...(await this.#configured)];
  }
}
