/** Checks an SDK's version at run time. package.json allows any version, so that no install is blocked. */

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { TurnlogError } from "../../model/errors.js";
import { asObject, asString, tryParse } from "../../model/json.js";
import { ifPresent } from "../../storage/files.js";

const versions = new Map<string, string | undefined>();

/** Finds a package's version in `node_modules`, if there. Not every package exports its package.json. */
function installedVersion(name: string): string | undefined {
  if (!import.meta.url?.startsWith("file:")) return undefined;
  for (const folder of createRequire(import.meta.url).resolve.paths(name) ?? []) {
    const text = ifPresent(() => readFileSync(join(folder, name, "package.json"), "utf8"));
    if (text !== undefined) return asString(asObject(tryParse(text)).version);
  }
  return undefined;
}

/** Throws for an unsupported major version, since turnlog might store that version's runs wrongly. */
export function checkPeer(name: string, majors: number[]): void {
  if (!versions.has(name)) versions.set(name, installedVersion(name));
  const version = versions.get(name);
  if (version === undefined || majors.includes(Number.parseInt(version, 10))) return;
  throw new TurnlogError(
    "bad_usage",
    `This turnlog works with ${name} ${majors.map((major) => `${major}.x`).join(" and ")}, and ${version} is installed. ` +
      `Upgrade turnlog, or install ${name}@${majors.at(-1)}.`,
  );
}
