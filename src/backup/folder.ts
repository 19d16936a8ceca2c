/** A remote that is a folder: another disk, a network share, or one that Dropbox or Syncthing copies. */
import { readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { TurnlogError } from "../model/errors.js";
import { createAsync, removeFiles } from "../storage/async-fs.js";
import { ifPresent, makeFolder, moveIntoPlace, namesIn } from "../storage/files.js";
import { type ObjectStore, overLimit } from "./objects.js";

const isFolder = (path: string) => ifPresent(() => statSync(path))?.isDirectory();

/** A push makes the folder, but not those above it: a missing one is most likely a disk that is not mounted. */
export function openFolder(root: string, mayCreate: boolean): ObjectStore {
  if (isFolder(root) === false)
    throw new TurnlogError("bad_usage", `${root} is a file. A remote is a folder, or s3://bucket/prefix.`);
  const needed = mayCreate ? dirname(root) : root;
  if (!isFolder(needed))
    throw new TurnlogError(
      "not_found",
      `There is no folder ${needed}. Check the path, and that its disk is mounted.`,
    );

  // Each key has one writer, so the name can be fixed, and what a crash left is found again.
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
      rmSync(temporary, { force: true });
      try {
        await createAsync(temporary, bytes, true);
        moveIntoPlace(temporary, join(root, key), true);
      } finally {
        rmSync(temporary, { force: true });
      }
    },
    remove: (key) => removeFiles([unfinished(key), join(root, key)]),
    list: async (folder) => namesIn(join(root, folder)),
    close() {},
  };
}
