/** Encrypts remote objects as age files, so the standard `age` tool opens a backup without turnlog. */
import { readFileSync, statSync } from "node:fs";
import { messageOf, TurnlogError } from "../../../model/errors.js";
import { clip } from "../../../model/text.js";
import { ifPresent } from "../../../storage/files.js";

const AGE_HEADER = "age-encryption.org/";
const MAX_IDENTITY_BYTES = 1024 * 1024;

const age = () => import("age-encryption");

export function readIdentities(path: string): string[] {
  const stats = ifPresent(() => statSync(path));
  const advice = "Make one with: age-keygen -o FILE";
  if (!stats)
    throw new TurnlogError("bad_config", `"remote.identityFile" is ${path}, which is not there. ${advice}`);
  const text = stats.isFile() && stats.size <= MAX_IDENTITY_BYTES ? readFileSync(path, "utf8") : "";
  const keys = identitiesIn(text);
  if (keys.length > 0) return keys;
  throw new TurnlogError("bad_config", `${path} has no line that starts with AGE-SECRET-KEY-. ${advice}`);
}

/** Returns the public keys (recipients) of the secret keys (identities) in an age identity file. */
export async function recipientsIn(identityFile: string): Promise<string[]> {
  const recipients = readIdentities(identityFile).map(recipientOf);
  // The age library's error may quote the secret key, so it is not passed on.
  const invalid = `${identityFile} holds a key that is not valid. Copy the file again, whole.`;
  return Promise.all(recipients).catch(() => Promise.reject(new TurnlogError("bad_config", invalid)));
}

export const newIdentity = async (): Promise<string> => (await age()).generateX25519Identity();
export const recipientOf = async (identity: string): Promise<string> =>
  (await age()).identityToRecipient(identity);
export const isEncrypted = (bytes: Buffer): boolean =>
  bytes.toString("latin1", 0, AGE_HEADER.length) === AGE_HEADER;

export const identitiesIn = (text: string): string[] =>
  text.split("\n").flatMap((line) => /^AGE-SECRET-KEY-\S+$/.exec(line.trim()) ?? []);

/** Encrypts secret keys with a passphrase. `age -d -i` accepts the result as an identity file. */
export async function wrapIdentities(identities: string[], passphrase: string): Promise<Buffer> {
  const encrypter = new (await age()).Encrypter();
  encrypter.setPassphrase(passphrase);
  return Buffer.from(await encrypter.encrypt(`${identities.join("\n")}\n`));
}

export async function encrypt(bytes: Uint8Array, recipients: string[]): Promise<Uint8Array> {
  if (recipients.length === 0) return bytes;
  const encrypter = new (await age()).Encrypter();
  for (const recipient of recipients) {
    try {
      encrypter.addRecipient(recipient);
    } catch {
      const what = /^AGE-SECRET/i.test(recipient) ? "a secret key" : `"${clip(recipient, 80)}"`;
      const advice = "A recipient is a public key, which starts with age1. See it with: age-keygen -y FILE";
      throw new TurnlogError("bad_config", `"remote.recipients" has ${what}. ${advice}`);
    }
  }
  return encrypter.encrypt(bytes);
}

/** Returns undefined if neither the identities nor the passphrase can decrypt the file. */
export async function decrypt(
  bytes: Buffer,
  where: string,
  { identities = [], passphrase }: { identities?: string[]; passphrase?: string },
): Promise<Buffer | undefined> {
  const decrypter = new (await age()).Decrypter();
  for (const identity of identities) decrypter.addIdentity(identity);
  if (passphrase !== undefined) decrypter.addPassphrase(passphrase);
  try {
    const plain = await decrypter.decrypt(bytes);
    return Buffer.from(plain.buffer, plain.byteOffset, plain.length);
  } catch (cause) {
    if (messageOf(cause).includes("no identity matched")) return undefined;
    throw new TurnlogError("damaged", `${where} is cut short or altered: it does not decrypt.`, { cause });
  }
}
