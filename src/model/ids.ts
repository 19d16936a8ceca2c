/** Hashes, random values, and the session ids that are made from them. */

/** Node takes a few milliseconds to set up its crypto module, and most commands never hash anything. */
const load = () => process.getBuiltinModule("node:crypto");
let loaded: ReturnType<typeof load> | undefined;

function crypto() {
  loaded ??= load();
  return loaded;
}

export const sha256 = (data: string | Uint8Array): string => crypto().hash("sha256", data);

export const randomHex = (bytes: number): string => crypto().randomBytes(bytes).toString("hex");

/** `YYYYMMDD-HHMMSS-<hex>`, in UTC. */
export function newId(now: Date): string {
  const stamp = now.toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-");
  return `${stamp}-${randomHex(4)}`;
}

/** The same wherever and whenever it is worked out, so a hook and an import that race make one session. */
export const importedId = (source: string, key: string): string => sha256(`${source}\0${key}`).slice(0, 16);

/** Whether an id from outside is one that turnlog could have made, and so is safe in a file name. */
export const isId = (id: string): boolean => /^(\d{8}-\d{6}-)?[0-9a-f]{4,32}$/.test(id);

/** Whether this is all of an id that turnlog made or imported, and not just its start. */
export const isWholeId = (id: string): boolean => /^(?:\d{8}-\d{6}-[0-9a-f]{8}|[0-9a-f]{16})$/.test(id);
