/** Copying a log with some of its items replaced. Every other byte stays as it is. */
import { writeFileSync } from "node:fs";
import type { LogItem } from "./codec.js";
import type { FileView } from "./file-view.js";

/** `replace` returns an item's new bytes, or nothing to keep them. */
export function copyLog<T>(
  view: FileView,
  items: Iterable<LogItem<T>>,
  fd: number,
  replace: (item: LogItem<T>) => Buffer | undefined,
): void {
  let done = 0;
  const copyUpTo = (offset: number) => {
    for (const piece of view.pieces(done, offset)) writeFileSync(fd, piece);
  };
  for (const item of items) {
    const bytes = replace(item);
    if (!bytes) continue;
    copyUpTo(item.offset);
    writeFileSync(fd, bytes);
    done = item.end;
  }
  copyUpTo(view.size);
}
