/** Hashes, random values, and the session ids that are made from them. */

/** Loaded lazily: Node's crypto module takes milliseconds to set up, and most commands never need it. */
const load = () => process.getBuiltinModule("node:crypto");
let loaded: ReturnType<typeof load> | undefined;

function crypto() {
  loaded ??= load();
  return loaded;
}

export const sha256 = (data: string | Uint8Array): string => crypto().hash("sha256", data);

export const randomHex = (bytes: number): string => crypto().randomBytes(bytes).toString("hex");

/** Returns a new session id of the form `YYYYMMDD-HHMMSS-<hex>`, in UTC. */
export function newId(now: Date): string {
  const stamp = now.toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-");
  return `${stamp}-${randomHex(4)}`;
}

/** Derives an imported session's id deterministically, so a hook and an import that race make one session. */
export const importedId = (source: string, key: string): string => sha256(`${source}\0${key}`).slice(0, 16);

/** Whether an untrusted id has the form of a turnlog id, and so is safe in a file name. */
export const isId = (id: string): boolean => /^(\d{8}-\d{6}-)?[0-9a-f]{4,32}$/.test(id);

/** Whether `id` is a complete session id, generated or imported, rather than a prefix. */
export const isWholeId = (id: string): boolean => /^(?:\d{8}-\d{6}-[0-9a-f]{8}|[0-9a-f]{16})$/.test(id);
