/** Guards an export's folder, which may also contain other exports and unrelated files. */
import { readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { TurnlogError } from "../../model/errors.js";
import { isId } from "../../model/ids.js";
import { FORMATS } from "../../model/records.js";
import { plural } from "../../model/text.js";
import { isBlobHash } from "../../model/validate.js";
import { ifPresent, makeFolder, removeFile } from "../../storage/files.js";
import { bundleLayout } from "../../storage/layout.js";
import { type Manifest, readManifest } from "./manifest.js";

export function makeExportFolder(folder: string, { dryRun = false } = {}): void {
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory() === false) {
    throw new TurnlogError("bad_usage", `${folder} is a file. An export goes into a folder.`);
  }
  if (!dryRun) makeFolder(folder, true);
}

export const inTheWay = (path: string, why: string): TurnlogError =>
  new TurnlogError(
    "conflict",
    `${path} is there already, and ${why}. Export to another folder, or move that file away.`,
  );

/** Reads the bundle manifests in a folder, by file name. An unreadable manifest maps to undefined. */
function manifestsIn(folder: string): Map<string, Manifest | undefined> {
  const read = (name: string) => {
    try {
      return readManifest(join(folder, name));
    } catch (error) {
      if (error instanceof TurnlogError) return undefined;
      throw error;
    }
  };
  const names = readdirSync(folder).filter((name) => name.endsWith(bundleLayout("").manifest));
  return new Map(names.map((name) => [name, read(name)]));
}

/**
 * After a masked bundle is exported again, removes the earlier export's files that are no longer listed. They
 * may show text that the new export masks.
 */
export function removeSuperseded(folder: string, stem: string, earlier: Manifest, present: Manifest): void {
  const names = bundleLayout(stem);
  const files = new Set(present.sessions.flatMap(({ file, notes }) => [file, notes?.file]));
  for (const { id } of earlier.sessions.filter(({ id }) => isId(id))) {
    const transcripts = FORMATS.map((format) => names.child(id, format));
    for (const file of [...transcripts, names.notes(id), names.notes()])
      if (!files.has(file)) removeFile(join(folder, file));
  }
  const manifests = [...manifestsIn(folder).values()];
  if (manifests.includes(undefined)) return;
  const needed = new Set(manifests.flatMap((manifest) => manifest?.blobs ?? []));
  for (const hash of earlier.blobs) if (!needed.has(hash)) removeFile(join(folder, names.blob(hash)));
}

/**
 * Throws if masked and unmasked bundles would share a folder, because people pass on the whole folder.
 * `blobs` are the new bundle's blobs. They may be there already, left by an interrupted export.
 */
export function refuseMixing(folder: string, isMasked: boolean, blobs: Set<string>): void {
  const refuse = (what: string) =>
    new TurnlogError(
      "conflict",
      `${folder} holds ${what}, and whoever is given the folder would get both. Export to an empty folder.`,
    );
  const manifests = [...manifestsIn(folder).values()];
  const masked = manifests.flatMap((manifest) => (manifest?.masked ? [manifest] : []));
  if (!isMasked && masked.length > 0) throw refuse("a masked bundle");
  if (!isMasked) return;
  if (manifests.length > masked.length) throw refuse("a bundle that is not masked");
  const maskedBlobs = new Set([...blobs, ...masked.flatMap((manifest) => manifest.blobs)]);
  const present = ifPresent(() => readdirSync(join(folder, dirname(bundleLayout("").blob("any"))))) ?? [];
  const strays = present.filter((name) => isBlobHash(name) && !maskedBlobs.has(name));
  if (strays.length > 0) throw refuse(`${plural(strays.length, "blob")} that nothing has masked`);
}
