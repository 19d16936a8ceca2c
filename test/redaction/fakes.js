/** Made-up secrets. They are put together as the tests run, so that no scanner trips on this repository. */
import { createHash } from "node:crypto";

const ALPHANUMERIC = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

/** The same characters for the same seed. */
export const noise = (length, seed = "", alphabet = ALPHANUMERIC) =>
  Array.from(
    createHash("shake256", { outputLength: length }).update(`${length} ${seed}`).digest(),
    (byte) => alphabet[byte % alphabet.length],
  ).join("");

export const githubToken = (seed) => ["ghp", noise(36, seed)].join("_");

export function privateKey() {
  const fence = (word) => `-----${word} RSA ${["PRIVATE", "KEY"].join(" ")}-----`;
  const body = Array.from({ length: 20 }, (_, line) => (line === 0 ? `MI${noise(62)}` : noise(64, line)));
  return { body, lines: [fence("BEGIN"), ...body, `${noise(10)}==`, fence("END")] };
}
