/** The SDKs are optional peers of any version, so that none stops an install. An adapter checks its own when it is used. */

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { TurnlogError } from "../../model/errors.js";
import { asObject, asString, tryParse } from "../../model/json.js";
import { ifPresent } from "../../storage/files.js";

const versions = new Map<string, string | undefined>();

/** Nothing if the package is not in a `node_modules`, as in a bundle. Not every package exports its package.json. */
function installedVersion(name: string): string | undefined {
  if (!import.meta.url?.startsWith("file:")) return undefined;
  for (const folder of createRequire(import.meta.url).resolve.paths(name) ?? []) {
    const text = ifPresent(() => readFileSync(join(folder, name, "package.json"), "utf8"));
    if (text !== undefined) return asString(asObject(tryParse(text)).version);
  }
  return undefined;
}

/** An SDK's next major version may report a run differently, and the adapter would then store the wrong thing. */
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
