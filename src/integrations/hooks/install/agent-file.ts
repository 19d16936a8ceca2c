/** Reading and replacing a file that belongs to an agent, and is often a link into someone's dotfiles. */
import { isUtf8 } from "node:buffer";
import { accessSync, constants, readFileSync, rmSync, statSync } from "node:fs";
import { TurnlogError } from "../../../model/errors.js";
import { ifPresent, writeAtomically } from "../../../storage/files.js";
import { writeTarget } from "../../../workspaces/root.js";

const BOM = "\ufeff";
const MAX_BYTES = 16 * 1024 * 1024;

export interface AgentFile {
  /** Without its byte order mark. Missing if the file is. */
  text: string | undefined;
  /** Replaces the text all at once, keeping the mark, the mode and any link. With nothing, removes the file. */
  replace(text: string | undefined): void;
}

export function openAgentFile(path: string): AgentFile {
  const stats = ifPresent(() => statSync(path));
  const refuse = (what: string) =>
    new TurnlogError("bad_config", `${path} ${what}, so it was left alone. Mend it, and run this again.`);
  if (stats && (!stats.isFile() || stats.size > MAX_BYTES))
    throw refuse("is not an ordinary file of at most 16 MiB");
  const bytes = stats && readFileSync(path);
  if (bytes && !isUtf8(bytes)) throw refuse("is not saved as UTF-8");
  const whole = bytes?.toString();
  const mark = whole?.startsWith(BOM) ? BOM : "";
  return {
    text: whole?.slice(mark.length),
    replace(text) {
      if (text === undefined) return rmSync(path);
      // A rename would go straight past a file that was made read-only.
      if (stats) accessSync(path, constants.W_OK);
      writeAtomically(writeTarget(path), mark + text, { flush: true, mode: stats && stats.mode & 0o7777 });
    },
  };
}

export type FileChange = "created" | "modified" | "deleted" | "unchanged";

export function changeOf(before: string | undefined, after: string | undefined): FileChange {
  if (before === after) return "unchanged";
  return before === undefined ? "created" : after === undefined ? "deleted" : "modified";
}
