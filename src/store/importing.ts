/** Importing a path: a bundle, another agent's transcript, or a folder of them. */
import { statSync } from "node:fs";
import { basename } from "node:path";
import { copyRecords, storeBundledBlobs } from "../bundles/import.js";
import { verifyBundle } from "../bundles/verify.js";
import { checkNameIsFree } from "../catalog/resolve.js";
import { IMPORTERS } from "../importers/importers.js";
import { type ErrorCode, explained, TurnlogError } from "../model/errors.js";
import type { Summary } from "../model/summary.js";
import { checkName } from "../sessions/names.js";
import { keepingBlobs } from "../storage/blobs.js";
import { candidateFiles, childSources } from "../sync/find-sources.js";
import { copyForeign, idOf, importForeign } from "../sync/import-foreign.js";
import { recognize, type Source } from "../sync/source.js";
import type { Context } from "./context.js";
import { summariesById } from "./listing.js";
import { type Added, copyFamily, type Relative, restoreBundle } from "./placing.js";
import { updateIndex } from "./searching.js";

export interface ImportOptions {
  /** Make an independent copy under this name, even of a session that is here already. */
  as?: string;
  /** False leaves the indexing to the next search. */
  index?: boolean;
}

export interface Imported {
  /** For a file, its own session first. `added` is the number of records that are new. */
  sessions: (Summary & { added: number })[];
  /** The files of a folder that could not be imported. The others were. */
  failed: { path: string; code: ErrorCode; message: string }[];
}

function notATranscript(path: string): TurnlogError {
  const what = statSync(path).size === 0 ? "is empty" : "is not a transcript that turnlog knows";
  const known = ["turnlog", ...IMPORTERS.map(({ source }) => source)].join(", ");
  const bundle = /\.(bundle|meta)\.json$|\.usage\.jsonl$/.test(path)
    ? " Name the transcript beside it, or their folder."
    : "";
  return new TurnlogError(
    "bad_input",
    `${path} ${what}. It reads those of ${known}, saved as UTF-8.${bundle}`,
  );
}

async function importSource(
  context: Context,
  source: Source,
  name: string | undefined,
  withChildren: boolean,
): Promise<Added> {
  const { home } = context;
  const settings = await context.settings();
  if (source.kind === "turnlog") {
    const bundle = verifyBundle(home, source.path, source.format);
    return keepingBlobs(home, async () => {
      if (name === undefined) return restoreBundle(context, bundle, settings.format);
      await storeBundledBlobs(home, bundle);
      const family = bundle.sessions.map(
        (session): Relative => ({
          id: session.id,
          parentId: session.state.parentId,
          fill: (staged, place) => copyRecords(home, session, staged, place),
        }),
      );
      return copyFamily(context, name, settings.format, family);
    });
  }
  const sources = [source, ...(withChildren ? childSources(source) : [])];
  if (name !== undefined) {
    const family = sources.map(
      (each): Relative => ({
        id: idOf(each),
        parentId: idOf(source),
        fill: (staged, place) => copyForeign(home, settings, each, staged, place),
      }),
    );
    return keepingBlobs(home, () => copyFamily(context, name, settings.format, family));
  }
  const added: Added = [];
  for (const each of sources) added.push([idOf(each), await importForeign(home, settings, each)]);
  return added;
}

/** One bad file does not stop the rest, but a full disk would stop every one of them. */
async function importFolder(context: Context, folder: string, failed: Imported["failed"]): Promise<Added> {
  const files = [...candidateFiles(folder)];
  const added: Added = [];
  for (const [index, path] of files.entries()) {
    try {
      const source = recognize(path);
      if (source) added.push(...(await importSource(context, source, undefined, false)));
      else if (/\.(jsonl|msgpack)$/.test(path))
        context.home.warn({ code: "skipped", message: notATranscript(path).message });
    } catch (thrown) {
      const error = explained(thrown);
      if (!(error instanceof TurnlogError) || error.code === "disk_full") throw error;
      failed.push({ path, code: error.code, message: error.message });
    }
    context.progress("Importing")(index + 1, files.length);
  }
  if (added.length > 0 || failed.length > 0) return added;
  throw new TurnlogError("bad_input", `${folder} holds no transcript that turnlog knows.`);
}

/** The session that a name is meant for, when it is given with a folder. */
function onlySessionIn(folder: string): Source {
  const sources = [...candidateFiles(folder)].flatMap((path) => recognize(path) ?? []);
  const roots = sources.filter(
    (source) => source.kind === "turnlog" || source.identity.parentKey === undefined,
  );
  if (roots.length === 1 && roots[0]) return roots[0];
  const some = roots
    .slice(0, 5)
    .map(({ path }) => basename(path))
    .join(", ");
  throw new TurnlogError(
    "bad_usage",
    `--as names one session, and ${folder} holds ${roots.length}. Give its file${some && `: ${some}`}.`,
  );
}

export async function importPath(context: Context, given: string, options: ImportOptions): Promise<Imported> {
  const path = context.path(given);
  const name = options.as === undefined ? undefined : checkName(options.as);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new TurnlogError("not_found", `There is no file or folder ${path}.`);
  if (!stats.isFile() && !stats.isDirectory()) {
    throw new TurnlogError("bad_input", `${path} is a pipe or a device. Save it to a file, and import that.`);
  }
  if (name !== undefined) context.catalog.read((db) => checkNameIsFree(db, name));

  const failed: Imported["failed"] = [];
  let added: Added;
  if (stats.isDirectory() && name === undefined) added = await importFolder(context, path, failed);
  else {
    const source = stats.isDirectory() ? onlySessionIn(path) : recognize(path);
    if (!source) throw notATranscript(path);
    added = await importSource(context, source, name, true);
  }
  if (options.index !== false) updateIndex(context);
  const counts = new Map<string, number>();
  for (const [id, records] of added) counts.set(id, (counts.get(id) ?? 0) + records);
  const sessions = await summariesById(context, [...counts.keys()]);
  return {
    sessions: sessions.map((session) => ({ ...session, added: counts.get(session.id) ?? 0 })),
    failed,
  };
}
