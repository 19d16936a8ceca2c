/** Node takes a few milliseconds to set up its crypto module, and most commands never hash anything. */
const load = () => process.getBuiltinModule("node:crypto");
let loaded: ReturnType<typeof load> | undefined;

function crypto() {
  loaded ??= load();
  return loaded;
}

export const sha256 = (data: string | Uint8Array): string => crypto().hash("sha256", data);

export const randomHex = (bytes: number): string => crypto().randomBytes(bytes).toString("hex");
