import type { Summary } from "../model/summary.js";
import { agentById } from "./registry.js";

const quoted = (word: string) => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/**
 * The id and the folder come from a file that anyone may have written. Quotes make a word of nearly
 * anything. What they cannot hold in every shell, or what would pass for an option, gives no command.
 */
const isQuotable = (word: string) => !/^-|^$|\p{Cc}|\\(?:['\\]|$)/u.test(word);

/** A subagent is resumed by its parent, and not by a person. */
export function resumeCommand({ source, sourceId, parentId, workdir, masked }: Summary): string | null {
  const command = agentById(source)?.resume;
  if (!command || masked || sourceId === null || parentId !== null || !isQuotable(sourceId)) return null;
  const there = workdir !== null && isQuotable(workdir) ? `cd ${quoted(workdir)} && ` : "";
  return `${there}${command} ${quoted(sourceId)}`;
}
