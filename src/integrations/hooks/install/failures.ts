/** A hook may not complain to its agent, so its failures are found afterwards, in turnlog's own log. */

import type { HookedAgent } from "../../../agents/registry.js";
import type { OwnPaths } from "../../../api/paths.js";
import { asString } from "../../../model/json.js";
import { clip, plural } from "../../../model/text.js";
import { appendDiagnostic, readDiagnostics } from "../../../storage/diagnostics.js";
import type { Finding } from "../../../upkeep/doctor.js";

const RECENT_MS = 7 * 24 * 60 * 60 * 1000;
const INSTALLED = "hooks_installed";

/** Installing makes a trial checkpoint, so failures from before it are taken to be over. */
export function noteInstallation(paths: OwnPaths, agent: HookedAgent): void {
  const entry = { time: new Date().toISOString(), level: "info", pid: process.pid, event: INSTALLED, agent };
  appendDiagnostic(paths.diagnostics, JSON.stringify(entry));
}

export function recentFailures(paths: OwnPaths): Finding[] {
  const since = new Date(Date.now() - RECENT_MS).toISOString();
  const byAgent = new Map<string, { count: number; time: string; cause: string }>();
  for (const entry of readDiagnostics(paths.diagnostics)) {
    const [agent, time = ""] = [asString(entry.agent), asString(entry.time)];
    if (!agent) continue;
    if (entry.event === INSTALLED) byAgent.delete(agent);
    if (entry.command !== "--hook" || entry.level !== "error" || time < since) continue;
    const [cause = ""] = (asString(entry.message) ?? asString(entry.stack) ?? "").split("\n");
    byAgent.set(agent, { count: (byAgent.get(agent)?.count ?? 0) + 1, time, cause });
  }
  return Array.from(byAgent, ([agent, { count, time, cause }]) => ({
    about: "hooks",
    message: `The ${agent} hooks failed ${plural(count, "time")} in the last week, so some edits may have no checkpoint. The last, at ${time}: ${clip(cause, 300)} All are in ${paths.diagnostics}. Once the cause is gone, installing again clears this.`,
    fix: `turnlog --install-hooks ${agent}`,
  }));
}
