/** Which old sessions may go. A session goes with all of its descendants, or stays with all of them. */
import type { Summary } from "../model/summary.js";

const RECENT_MS = 60 * 60 * 1000;

export type Protection = "running" | "recent" | "shared";

export interface Spared {
  session: Summary;
  reason: Protection | "descendant";
  /** For `descendant`: which one, and what protects it. */
  descendant?: { id: string; reason: Protection };
}

export interface ProtectionOptions {
  includeRecent?: boolean;
  includeShared?: boolean;
}

function protectionOf(session: Summary, now: Date, lifted: ProtectionOptions): Protection | undefined {
  if (session.status === "running") return "running";
  if (!lifted.includeRecent && now.getTime() - Date.parse(session.updatedAt) < RECENT_MS) return "recent";
  return !lifted.includeShared && session.group !== null ? "shared" : undefined;
}

/** Why a family, given root first, must stay, if it must. */
export function whySpared(
  [session, ...descendants]: [Summary, ...Summary[]],
  now: Date,
  lifted: ProtectionOptions,
): Spared | undefined {
  const own = protectionOf(session, now, lifted);
  if (own) return { session, reason: own };
  for (const descendant of descendants) {
    const reason = protectionOf(descendant, now, lifted);
    if (reason) return { session, reason: "descendant", descendant: { id: descendant.id, reason } };
  }
  return undefined;
}
