/** Each object is one file in the age format, so that the standard tool opens a backup without turnlog. */
import { readFileSync, statSync } from "node:fs";
import { messageOf, TurnlogError } from "../model/errors.js";
import { clip } from "../model/text.js";
import { ifPresent } from "../storage/files.js";

const AGE_HEADER = "age-encryption.org/";
const MAX_IDENTITY_BYTES = 1024 * 1024;

const age = () => import("age-encryption");

function readIdentities(path: string): string[] {
  const stats = ifPresent(() => statSync(path));
  const advice = "Make one with: age-keygen -o FILE";
  if (!stats)
    throw new TurnlogError("bad_config", `"remote.identityFile" is ${path}, which is not there. ${advice}`);
  const text = stats.isFile() && stats.size <= MAX_IDENTITY_BYTES ? readFileSync(path, "utf8") : "";
  const keys = text.split("\n").flatMap((line) => /^AGE-SECRET-KEY-\S+$/.exec(line.trim()) ?? []);
  if (keys.length > 0) return keys;
  throw new TurnlogError("bad_config", `${path} has no line that starts with AGE-SECRET-KEY-. ${advice}`);
}

/** The library's message may quote the key, so it is left out. */
const badIdentity = (path: string) =>
  new TurnlogError("bad_config", `${path} holds a key that is not valid. Copy the file again, whole.`);

/** Whom a push encrypts to: the recipients or, with none, the identity's owner. */
export async function recipientsOf(recipients: string[], identityFile?: string): Promise<string[]> {
  if (recipients.length > 0 || identityFile === undefined)
    return [...new Set(recipients.map((each) => each.trim()))].sort();
  const [identities, { identityToRecipient }] = [readIdentities(identityFile), await age()];
  const own = identities.map((key) => identityToRecipient(key));
  return (await Promise.all(own).catch(() => Promise.reject(badIdentity(identityFile)))).sort();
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

/** An object that was not encrypted is given back as it is. */
export async function decrypt(bytes: Buffer, where: string, identityFile?: string): Promise<Buffer> {
  if (bytes.toString("latin1", 0, AGE_HEADER.length) !== AGE_HEADER) return bytes;
  if (identityFile === undefined)
    throw new TurnlogError(
      "bad_config",
      `${where} is encrypted. Set "remote.identityFile" to the file with your age key.`,
    );
  const [identities, decrypter] = [readIdentities(identityFile), new (await age()).Decrypter()];
  try {
    for (const identity of identities) decrypter.addIdentity(identity);
  } catch {
    throw badIdentity(identityFile);
  }
  try {
    const plain = await decrypter.decrypt(bytes);
    return Buffer.from(plain.buffer, plain.byteOffset, plain.length);
  } catch (cause) {
    if (!messageOf(cause).includes("no identity matched"))
      throw new TurnlogError("damaged", `${where} is cut short or altered: it does not decrypt.`, { cause });
    const advice = "Use the key of one of its recipients, or add yours to them and push again.";
    throw new TurnlogError("bad_config", `No key in ${identityFile} opens ${where}. ${advice}`);
  }
}
