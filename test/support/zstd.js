/** A Zstandard frame of one uncompressed block. */
export function zstd(text) {
  const [head, bytes] = [Buffer.from("28b52ffd0058000000", "hex"), Buffer.from(text)];
  head.writeUIntLE((bytes.length << 3) | 1, 6, 3);
  return Buffer.concat([head, bytes]);
}
