/** Reading a repository's references and reflogs from git's own files. Nothing here writes. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { FileView } from "../../storage/file-view.js";
import { ifPresent } from "../../storage/files.js";
import { NEWLINE } from "../../storage/lines.js";
import type { ReflogEntry, RefStore } from "./types.js";

const textOf = (path: string) => ifPresent(() => readFileSync(path, "utf8"));

/** Yields reflog entries from the end of the file: it may be megabytes, and a hook needs only the newest. */
function* reflogFile(path: string): Generator<ReflogEntry> {
  const view = ifPresent(() => new FileView(path));
  if (!view) return;
  try {
    for (let end = view.size; end > 0; ) {
      const start = view.lastIndexOf(NEWLINE, end - 1) + 1;
      const line = view.bytes(start, end - start).toString();
      const [, from, to, time, message = ""] = /^(\w+) (\w+) [^\t]*> (\d+) \S+(?:\t(.*))?/.exec(line) ?? [];
      if (from && to) yield { from, to, time: Number(time), message };
      end = start;
    }
  } finally {
    view.close();
  }
}

function fileStore(folder: string): RefStore {
  const packed = (name: string) => {
    const text = textOf(join(folder, "packed-refs")) ?? "";
    const end = text.indexOf(` ${name}\n`);
    return end < 0 ? undefined : text.slice(text.lastIndexOf("\n", end) + 1, end);
  };
  return {
    read: (name) => textOf(join(folder, name))?.trim() ?? packed(name),
    reflog: (name) => reflogFile(join(folder, "logs", name)),
  };
}

export async function refStore(folder: string): Promise<RefStore> {
  const tables = join(folder, "reftable");
  return existsSync(tables) ? (await import("./reftable.js")).reftableStore(tables) : fileStore(folder);
}
