import { existsSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { TurnlogError } from "../model/errors.js";
import { FORMAT_VERSION, FORMATS, type Format } from "../model/records.js";
import { usageRows } from "../sessions/fold.js";
import { CODECS, readRecords, type TranscriptFile } from "../sessions/transcript.js";
import { tryReadBlob } from "../storage/blobs.js";
import { makeFolder, moveIntoPlace, temporaryIn, writeAtomically } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { bundleLayout } from "../storage/layout.js";
import { LogWriter } from "../storage/log-writer.js";
import { usageLines } from "../usage/sidecar.js";
import { type Manifest, RecordDigest, readManifest } from "./manifest.js";

export interface Exported {
  /** The file to give to an import. */
  path: string;
  sessions: number;
  blobs: number;
  /** Blobs that the records refer to and the store no longer has whole. */
  missingBlobs: string[];
}

/** Bundles can share a folder, so only an earlier export of the same session may be written over. */
function checkRoom(folder: string, stem: string, id: string): void {
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory() === false) {
    throw new TurnlogError(
      "bad_usage",
      `${folder} is a file. An export goes into a folder: name one with --out.`,
    );
  }
  const names = bundleLayout(stem);
  if (readManifest(join(folder, names.manifest))?.sessions[0]?.id === id) return;
  const taken = [...FORMATS.map(names.transcript), names.manifest, names.usage].find((name) =>
    existsSync(join(folder, name)),
  );
  if (!taken) return;
  const advice = "Export to another folder, or move that file away.";
  throw new TurnlogError(
    "conflict",
    `${join(folder, taken)} is there already, and is not this session's. ${advice}`,
  );
}

function copyRecords(home: Home, file: TranscriptFile, to: string, format: Format, blobs: Set<string>) {
  const digest = new RecordDigest();
  const log = new LogWriter({ ...home, flush: false }, to, CODECS[format]);
  try {
    for (const record of readRecords(home, file)) {
      log.append(CODECS[format].encode(record));
      digest.add(record);
      for (const blob of record.blobs ?? []) blobs.add(blob);
    }
    log.flush();
  } finally {
    log.close();
  }
  return { records: digest.records, sha256: digest.sha256 };
}

/** Writes a session, with its descendants after it in `files`. Running sessions are taken as they stand. */
export function exportBundle(
  home: Home,
  files: [TranscriptFile, ...TranscriptFile[]],
  options: { folder: string; stem: string; format: Format },
): Exported {
  const { folder, stem, format } = options;
  const [root] = files;
  const names = bundleLayout(stem);
  checkRoom(folder, stem, root.id);
  makeFolder(folder, true);

  const wanted = new Set<string>();
  const staged = files.map((file) => ({ file, temporary: temporaryIn(folder) }));
  try {
    const sessions = staged.map(({ file, temporary }) => ({
      id: file.id,
      file: file === root ? names.transcript(format) : names.child(file.id, format),
      ...copyRecords(home, file, temporary, format, wanted),
    }));
    const manifest: Manifest = { format: FORMAT_VERSION, sessions, blobs: [] };
    const missingBlobs: string[] = [];
    for (const hash of wanted) {
      const bytes = tryReadBlob(home, hash);
      (typeof bytes === "string" ? missingBlobs : manifest.blobs).push(hash);
      if (typeof bytes !== "string") writeAtomically(join(folder, names.blob(hash)), bytes, { flush: true });
      else
        home.warn({
          code: "damage",
          message: `${home.paths.blob(hash)} is ${bytes}, and is not in the export.`,
        });
    }
    writeAtomically(join(folder, names.usage), usageLines(usageRows(home, root)), { flush: true });

    // All is on disk, and only names change from here, so a full disk cannot spoil an earlier export.
    const manifestFile = temporaryIn(folder);
    writeAtomically(manifestFile, `${JSON.stringify(manifest, null, 2)}\n`, { flush: true });
    for (const [index, { temporary }] of staged.entries()) {
      moveIntoPlace(temporary, join(folder, sessions[index]?.file ?? ""), true);
    }
    moveIntoPlace(manifestFile, join(folder, names.manifest), true);
    // The manifest no longer describes an earlier export in the other format.
    for (const other of FORMATS.filter((each) => each !== format)) {
      rmSync(join(folder, names.transcript(other)), { force: true });
    }
    const path = join(folder, names.transcript(format));
    return { path, sessions: files.length, blobs: manifest.blobs.length, missingBlobs };
  } finally {
    for (const { temporary } of staged) rmSync(temporary, { force: true });
  }
}
