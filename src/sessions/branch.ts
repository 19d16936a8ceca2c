import { asObject, asString } from "../model/json.js";
import type { SessionRecord } from "../model/records.js";

/**
 * The git branch that an imported entry names. It is read from what was kept of the entry, so a session
 * need not be imported again. Claude Code and Qwen Code have it on every line, and Codex and Copilot CLI
 * in their headers.
 */
export function branchOf({ native }: SessionRecord): string | undefined {
  if (native === undefined) return undefined;
  const entry = asObject(native);
  const git =
    entry.type === "session.start"
      ? asObject(entry.data).context
      : (entry.git ?? (entry.type === "session_meta" ? asObject(entry.payload).git : undefined));
  const branch =
    asString(entry.gitBranch) ?? (git === undefined ? undefined : asString(asObject(git).branch));
  // A detached HEAD is on no branch.
  return branch === "" || branch === "HEAD" ? undefined : branch;
}
