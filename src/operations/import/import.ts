/** Imports a path: a turnlog export (bundle), another agent's transcript, or a folder of either. */

import { statSync } from "node:fs";
import { basename, relative, sep } from "node:path";
import type { Reader } from "../../agents/reader.js";
import { summariesById } from "../../catalog/find-session.js";
import { checkNameIsFreeNow } from "../../catalog/names.js";
import type { StoreContext } from "../../catalog/store-context.js";
import { TurnlogError } from "../../model/errors.js";
import { boolean, checkOptions, DRY_RUN, type OptionsOf, text } from "../../model/options.js";
import { FORMATS } from "../../model/records.js";
import type { Summary } from "../../model/summary.js";
import { checkName } from "../../sessions/names.js";
import { keepingBlobs } from "../../storage/blobs.js";
import type { Home } from "../../storage/home.js";
import { PACKED } from "../../storage/packed-log.js";
import { type Added, copyFamily, type Relative } from "../bundles/copy-family.js";
import { importBundle } from "../bundles/import-bundle.js";
import { updateIndex } from "../search.js";
import { type DetectedFile, notATranscript, recognize } from "./detect.js";
import { candidateFiles, childSources } from "./find-sources.js";
import { copyForeign, type ImportOutcome } from "./import-foreign.js";
import { type Failure, ImportRun } from "./import-run.js";
import { SiblingFiles } from "./sibling-files.js";
import { type ForeignSource, idOf } from "./source.js";

export const IMPORT_OPTIONS = {
  as: text().flag("--as NAME", "make an independent copy under this name"),
  /** If false, indexing is left to the next search. */
  index: boolean(),
  dryRun: DRY_RUN,
};
export type ImportOptions = OptionsOf<typeof IMPORT_OPTIONS>;

export interface Imported {
  /** When a file is imported, its own session comes first. `added` is the number of new records. */
  sessions: (Summary & { added: number })[];
  /** The files of a folder, or sessions of a database, that failed without stopping the import. */
  failed: Failure[];
}

interface PathImport {
  context: StoreContext;
  importRun: ImportRun;
  siblings: SiblingFiles;
}

const counted = (outcomes: ImportOutcome[]): Added =>
  outcomes.map(({ id, added, preview }) => [id, added, preview]);

/** Detects a file's kind. A packed turnlog transcript is opened by its path without the pack suffix. */
async function identify({ context, siblings }: PathImport, path: string): Promise<DetectedFile> {
  const format = FORMATS.find((each) => path.endsWith(`.${each}${PACKED}`));
  if (format) return { kind: "turnlog", path: path.slice(0, -PACKED.length), format };
  return recognize(context.home, path, siblings);
}

async function copySources(
  { context, importRun: { dryRun } }: PathImport,
  root: ForeignSource,
  children: ForeignSource[],
  name: string,
): Promise<Added> {
  const settings = await context.importSettings(root.identity.workdir);
  const family = [root, ...children].map(
    (each): Relative => ({
      id: idOf(each),
      parentId: idOf(root),
      fill: (staged, place) => copyForeign({ home: context.home, settings, dryRun }, each, staged, place),
    }),
  );
  const copy = () => copyFamily(context, name, settings.format, family, { dryRun });
  return dryRun ? copy() : keepingBlobs(context.home, copy);
}

async function importSource(
  run: PathImport,
  source: DetectedFile,
  name: string | undefined,
  withChildren: boolean,
): Promise<Added> {
  const { context, importRun, siblings } = run;
  switch (source.kind) {
    case "unknown":
      throw notATranscript(source);
    case "turnlog":
      return importBundle(context, source, name, { dryRun: importRun.dryRun });
    case "database":
      if (name === undefined) return counted((await importRun.gather(source)).outcomes);
      throw new TurnlogError(
        "bad_usage",
        `A name is for one session, and ${source.path} is a database. Import it, then fork the session.`,
      );
    case "foreign": {
      const children = withChildren ? await childSources(context.home, source, siblings) : [];
      if (name !== undefined) return copySources(run, source, children, name);
      const added: Added = [];
      for (const each of [source, ...children]) {
        const outcomes = await importRun.take(each, "person");
        const message = `${each.path} holds no message that turnlog can read as ${each.reader.source}'s. Its lines were kept.`;
        if (outcomes.some(({ blank }) => blank)) context.home.warn({ code: "skipped", message });
        added.push(...counted(outcomes));
      }
      return added;
    }
  }
}

type UnknownFile = DetectedFile & { kind: "unknown" };

/** Warns of unrecognized files: one warning for each likely transcript, and one for all the rest. */
function warnOfUnknown(home: Home, folder: string, files: UnknownFile[], hasSessions: boolean): void {
  const names: string[] = [];
  for (const file of files) {
    if (file.flaw || /\.(jsonl|msgpack)$/.test(file.path))
      home.warn({ code: "skipped", message: notATranscript(file).message });
    else names.push(relative(folder, file.path));
  }
  if (!hasSessions || names.length === 0) return;
  const some = names.slice(0, 5).join(", ") + (names.length > 5 ? ` and ${names.length - 5} more` : "");
  const message = `These files in ${folder} are not transcripts that turnlog knows: ${some}.`;
  home.warn({ code: "skipped", message });
}

async function importFolder(run: PathImport, folder: string): Promise<Added> {
  const { context, importRun } = run;
  const files = [...candidateFiles(folder)];
  const added: Added[] = [];
  const unknown: UnknownFile[] = [];
  const readers = new Set<Reader>();
  for (const [index, path] of files.entries()) {
    await importRun.attempt(path, async () => {
      const source = await identify(run, path);
      if (source.kind === "foreign") readers.add(source.reader);
      if (source.kind === "unknown") unknown.push(source);
      else added.push(await importSource(run, source, undefined, false));
    });
    context.progress("Importing")(index + 1, files.length);
  }
  // An agent's auxiliary files need no warning unless damaged, in which case a session lacks their data.
  const isExpected = ({ path, flaw }: UnknownFile) =>
    !flaw && [...readers].some(({ keepsBeside }) => keepsBeside?.test(path.replaceAll(sep, "/")));
  const unexpected = unknown.filter((file) => !isExpected(file));
  warnOfUnknown(context.home, folder, unexpected, added.length > 0);
  if (added.length > 0 || importRun.failed.length > 0) return added.flat();
  throw new TurnlogError("bad_input", `${folder} holds no transcript that turnlog knows.`);
}

/** Returns a folder's only root session, for an import under a new name. Throws on none or several. */
async function onlySessionIn(run: PathImport, folder: string): Promise<DetectedFile> {
  const roots: string[] = [];
  for (const path of candidateFiles(folder)) {
    const source = await identify(run, path);
    if (source.kind === "foreign" ? source.identity.parentKey === undefined : source.kind !== "unknown")
      roots.push(path);
  }
  if (roots.length === 1 && roots[0]) return identify(run, roots[0]);
  const names = roots.map((path) => basename(path));
  const some = names.slice(0, 5).join(", ");
  throw new TurnlogError(
    "bad_usage",
    `A name is for one session, and ${folder} holds ${roots.length}. Give its file${some && `: ${some}`}.`,
  );
}

export async function importPath(
  context: StoreContext,
  given: string,
  options: ImportOptions,
): Promise<Imported> {
  checkOptions("import", IMPORT_OPTIONS, options);
  const path = context.path(given);
  const name = options.as === undefined ? undefined : checkName(options.as);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new TurnlogError("not_found", `There is no file or folder ${path}.`);
  if (!stats.isFile() && !stats.isDirectory()) {
    throw new TurnlogError("bad_input", `${path} is a pipe or a device. Save it to a file, and import that.`);
  }
  if (name !== undefined) checkNameIsFreeNow(context, name);

  const run = {
    context,
    importRun: new ImportRun(context.home, context, options),
    siblings: new SiblingFiles(context.home),
  };
  let added: Added;
  if (stats.isDirectory() && name === undefined) added = await importFolder(run, path);
  else {
    const source = await (stats.isDirectory() ? onlySessionIn(run, path) : identify(run, path));
    added = await importSource(run, source, name, true);
  }
  run.importRun.reportUnknown();
  if (options.index !== false && !options.dryRun) updateIndex(context);
  const counts = new Map<string, number>();
  for (const [id, records] of added) counts.set(id, (counts.get(id) ?? 0) + records);
  const previews = new Map(added.flatMap(([id, , preview]) => (preview ? [[id, preview]] : [])));
  const storedIds = [...counts.keys()].filter((id) => !previews.has(id));
  const stored = await summariesById(context, storedIds);
  const sessions = [...previews.values(), ...stored];
  return {
    sessions: sessions.map((session) => ({ ...session, added: counts.get(session.id) ?? 0 })),
    failed: run.importRun.failed,
  };
}
