/** Finding the transcripts in a folder, and those that belong with one file. */
import { readdirSync, statSync } from "node:fs";
import { dirname, join, parse } from "node:path";
import { isBlobHash } from "../model/validate.js";
import { ifPresent } from "../storage/files.js";
import { type ForeignSource, recognize } from "./source.js";

/** A bundle's children come with its transcript. The others are large, and hold no transcripts of their own. */
const PASSED_OVER = /^(?:\.git|node_modules|tool-results)$|\.children$/;
const SIDECAR = /\.(?:meta\.json|usage\.jsonl|bundle\.json|torn|notes)$/;

/** The files that could be transcripts, in a fixed order. A link to a folder is not followed. */
export function* candidateFiles(folder: string, deep = true): Generator<string> {
  const entries = ifPresent(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  const folders: string[] = [];
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) {
      if (deep && !PASSED_OVER.test(entry.name)) folders.push(path);
    } else if (!SIDECAR.test(entry.name) && !isBlobHash(entry.name)) {
      if (entry.isFile() || statSync(path, { throwIfNoEntry: false })?.isFile()) yield path;
    }
  }
  for (const inner of folders) yield* candidateFiles(inner);
}

/** The subagents of a session, where its agent keeps them beside it. */
export function childSources(parent: ForeignSource): ForeignSource[] {
  const { importer, identity, path } = parent;
  if (identity.parentKey !== undefined) return [];
  return (importer.children?.(parse(path).name) ?? [])
    .flatMap(({ folder, prefix, deep }) =>
      [...candidateFiles(join(dirname(path), folder), deep)].filter((file) =>
        parse(file).name.startsWith(prefix),
      ),
    )
    .flatMap((file) => {
      const child = recognize(file);
      return child?.kind === "foreign" && child.identity.parentKey === identity.sourceId ? [child] : [];
    });
}
