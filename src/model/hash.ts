/** Node takes a few milliseconds to set up its crypto module, and most commands never hash anything. */
const crypto = () => process.getBuiltinModule("node:crypto");

export const sha256 = (data: string | Uint8Array): string => crypto().hash("sha256", data);

export const randomHex = (bytes: number): string => crypto().randomBytes(bytes).toString("hex");
