/** A remote that is a folder: another disk, a network share, or one that Dropbox or Syncthing copies. */
import { readFileSync, rmdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { TurnlogError } from "../../../model/errors.js";
import { createAsync, removeFiles } from "../../../storage/async-fs.js";
import { ifPresent, makeFolder, moveIntoPlace, namesIn, removeFile, sizeOf } from "../../../storage/files.js";
import { KEY_FILE, KEYS, MACHINE_ID, MACHINES } from "./manifest.js";
import { type ObjectStore, overLimit } from "./objects.js";

const isFolder = (path: string) => ifPresent(() => statSync(path))?.isDirectory();

/** Names left by file systems, file managers and sync tools, and hidden names except .git and .turnlog. */
const INCIDENTAL =
  /^\.(?!git$|turnlog$)|^(?:lost\+found|desktop\.ini|thumbs\.db|icon\r|system volume information|\$recycle\.bin|@eadir|#recycle|#snapshot)$/i;

/** Refuses to start a remote among other files: in a project, sessions and secrets could get committed. */
function checkIsFree(root: string): void {
  const machines = namesIn(join(root, MACHINES));
  if (machines.some((name) => MACHINE_ID.test(name))) return;
  const keys = namesIn(join(root, KEYS)).filter((name) => !KEY_FILE.test(name.replace(/\.tmp$/, "")));
  const names = [...namesIn(root).filter((name) => name !== MACHINES && name !== KEYS), ...machines, ...keys];
  const other = names.findLast((name) => !INCIDENTAL.test(name));
  if (other === undefined) return;
  throw new TurnlogError(
    "bad_usage",
    `${root} is not a remote, and holds other things, such as "${other}". Nothing was pushed. Name a new or empty folder, outside any project.`,
  );
}

/** A push creates `root` but not its parents, since a missing parent usually means an unmounted disk. */
export function openFolder(root: string, pushing: boolean): ObjectStore {
  if (isFolder(root) === false)
    throw new TurnlogError("bad_usage", `${root} is a file. A remote is a folder, or s3://bucket/prefix.`);
  const needed = pushing ? dirname(root) : root;
  if (!isFolder(needed))
    throw new TurnlogError(
      "not_found",
      `There is no folder ${needed}. Check the path, and that its disk is mounted.`,
    );
  if (pushing) checkIsFree(root);

  // The temporary name can be fixed, as each key has one writer. That makes a crash's leftover easy to find.
  const unfinished = (key: string) => join(root, `${key}.tmp`);
  return {
    async get(key, limit) {
      const path = join(root, key);
      const stats = ifPresent(() => statSync(path));
      if (!stats?.isFile()) return undefined;
      if (stats.size > limit) throw overLimit(path, limit);
      return ifPresent(() => readFileSync(path));
    },
    async put(key, bytes) {
      const temporary = unfinished(key);
      makeFolder(dirname(temporary), true);
      removeFile(temporary);
      try {
        await createAsync(temporary, bytes, true);
        moveIntoPlace(temporary, join(root, key), true);
      } finally {
        removeFile(temporary);
      }
    },
    async remove(key) {
      const folder = dirname(join(root, key));
      await removeFiles([unfinished(key), join(root, key)]);
      if (namesIn(folder).length === 0) ifPresent(() => rmdirSync(folder));
    },
    async list(folder) {
      const path = join(root, folder);
      return new Map(namesIn(path).map((name) => [name, sizeOf(join(path, name))]));
    },
    keepsVersions: () => false,
    removeOldVersions: async () => true,
    close() {},
  };
}
