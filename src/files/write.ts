import { accessSync, constants } from "node:fs";
import { dirname, join } from "node:path";
import { TurnlogError } from "../model/errors.js";
import { MAX_CHECKPOINT_FILE_BYTES } from "../model/limits.js";
import { writeTarget } from "../workspaces/root.js";
import { creditNamedCaptures } from "./capture.js";
import {
  type Author,
  type Change,
  type Checkpoint,
  type FileState,
  foldersAbove,
  newFile,
  newFolder,
  sameState,
} from "./entries.js";
import { perform, recover } from "./journal.js";
import { type Checkout, changeLedger, readLedger } from "./ledger.js";
import { megabytes } from "./observe.js";
import { writablePath } from "./paths.js";

/** Writes a file and any missing parent folders, with a checkpoint. Returns undefined if nothing changes. */
export function writeFile(
  checkout: Checkout,
  absolute: string,
  bytes: Uint8Array,
  author: Author,
  { dryRun = false } = {},
): Promise<Pick<Checkpoint, "id"> | undefined> {
  const refuse = (why: string) => new TurnlogError("bad_input", `${absolute} was not written: ${why}.`);
  if (bytes.length > MAX_CHECKPOINT_FILE_BYTES) {
    const message = `${absolute} was not written: a checkpoint takes files up to ${megabytes(MAX_CHECKPOINT_FILE_BYTES)}.`;
    throw new TurnlogError("too_large", message);
  }
  return (dryRun ? readLedger : changeLedger)(checkout, async (ledger) => {
    await recover(ledger);
    const { path, refusal } = writablePath(ledger, writeTarget(absolute));
    if (refusal) throw refuse(`${refusal}, where turnlog keeps no checkpoints`);
    creditNamedCaptures(ledger);

    const files: Change[] = [];
    for (const folder of foldersAbove(path)) {
      const before = ledger.observe(folder);
      if (before.kind === "absent") files.push({ path: folder, before, after: newFolder(), at: 0 });
      else if (before.kind !== "folder") throw refuse(`${folder} is not a folder`);
    }
    const before = ledger.observe(path);
    if (before.kind === "unknown")
      throw refuse(`what is there could not be saved first, as ${before.reason}`);
    if (before.kind === "folder" || before.kind === "link") throw refuse(`it is a ${before.kind}`);
    // A rename needs no write permission, but users make a file read-only to keep agents off it.
    accessSync(
      join(checkout.root, before.kind === "file" ? path : dirname(files[0]?.path ?? path)),
      constants.W_OK,
    );
    const blob = ledger.blobs.add(bytes);
    const after: FileState = before.kind === "file" ? { ...before, blob } : newFile(blob);
    if (sameState(before, after)) return undefined;
    if (dryRun) return { id: ledger.nextId };
    return perform(ledger, { action: "write", ...author, files: [...files, { path, before, after, at: 0 }] });
  });
}
