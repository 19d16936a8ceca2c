/**
 * Loading secretlint and compiling its expressions take longer than a search does. Most text has nothing
 * that any of its rules could match, and this tells so without them.
 */
import { scanText, withoutColour } from "./plain.js";
import { findByRules } from "./rules.js";

/** By rule, what each of its findings holds. A rule with null is not used: those in rules.ts do its work. */
export const VENDOR_HINTS: Record<string, RegExp | null> = {
  "1password": null,
  anthropic: /sk-ant-/,
  aws: /A(?:3T.|KIA|GPA|IDA|ROA|IPA|NPA|NVA|SIA)[A-Z0-9]{4}/,
  basicauth: null,
  "database-connection-string": null,
  databricks: /dapi[A-Fa-f0-9]{4}/,
  docker: /dckr_pat_/,
  figma: /figd_/,
  // It would let a "secretlint-disable" in a transcript turn the others off.
  "filter-comments": null,
  gcp: null,
  github: /gh[pousr]_[A-Za-z0-9_]{16}|github_pat_/,
  gitlab: /glpat-/,
  grafana: /glc_|glsa_/,
  groq: /gsk_/,
  "hashicorp-vault": /hv[sbr]\./,
  huggingface: /hf_[A-Za-z]{16}/,
  linear: /lin_api_/,
  notion: /ntn_/,
  npm: /npm_[A-Za-z0-9_]{36}/,
  openai: /T3BlbkFJ/,
  privatekey: /PRIVATE KEY/,
  sendgrid: /SG\.[\w-]{16}/,
  shopify: /shp(?:pa|ca|at|ss)_/,
  slack: /xox[bpaor]-|xapp-|hooks\.slack\.com/,
  vercel: /vc[piark]_/,
};

const ANY_VENDOR = new RegExp(
  Object.values(VENDOR_HINTS)
    .flatMap((hint) => hint?.source ?? [])
    .join("|"),
);

/** If false, a finder finds nothing in `text`, except by the user's own patterns. */
export function mayHoldSecret(text: string): boolean {
  const plain = withoutColour(text);
  return ANY_VENDOR.test(plain) || scanText(plain, findByRules).length > 0;
}
