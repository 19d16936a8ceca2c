import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { Summary } from "../model/summary.js";
import { sessionsFolder, stampedTranscript } from "../sessions/files.js";
import { allBlobs } from "../storage/blobs.js";
import { ifPresent, sizeOf } from "../storage/files.js";
import { type Home, withoutWarnings } from "../storage/home.js";
import { allLogs, References } from "./references.js";

export interface DiskUse {
  /** In bytes. A blob that both a session and a checkpoint need counts as an artifact. */
  disk: Record<
    "transcripts" | "artifacts" | "checkpoints" | "unreachable" | "index" | "other" | "total",
    number
  >;
  /** The largest transcripts. */
  largest: { id: string; label: string | null; bytes: number }[];
}

const sum = (paths: string[]) => paths.reduce((total, path) => total + sizeOf(path), 0);

function folderBytes(folder: string): number {
  const entries = ifPresent(() => readdirSync(folder, { recursive: true, withFileTypes: true })) ?? [];
  return sum(entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name)));
}

/** Unless every log can be read, the blobs are not told apart, and count as `other`. */
export function measureDisk(home: Home, sessions: Summary[], logsAreReadable: boolean): DiskUse {
  const { paths } = home;
  const references = new References(withoutWarnings(home));
  const blobs = logsAreReadable ? allBlobs(home) : [];
  const neededBytes = () => sum(blobs.filter((hash) => references.blobs.has(hash)).map(paths.blob));
  for (const log of blobs.length > 0 ? allLogs(home) : []) if (log.sessionId) references.add(log);
  const artifacts = neededBytes();
  if (blobs.length > 0) references.update();
  const needed = neededBytes();
  const disk = {
    transcripts: folderBytes(sessionsFolder(home)),
    artifacts,
    checkpoints: needed - artifacts + folderBytes(paths.workspaces),
    unreachable: sum(blobs.map(paths.blob)) - needed,
    index: sum([paths.index, `${paths.index}-wal`]),
  };
  const total = folderBytes(paths.root);
  const other = Math.max(
    0,
    Object.values(disk).reduce((left, bytes) => left - bytes, total),
  );
  const sized = sessions.map(({ id, name, title }) => ({
    id,
    label: name ?? title,
    bytes: stampedTranscript(home, id)?.size ?? 0,
  }));
  return { disk: { ...disk, other, total }, largest: sized.sort((a, b) => b.bytes - a.bytes).slice(0, 5) };
}
