import { compact, costOf, localTime, shortDuration, windowName } from "../../model/figures.js";
import { gist, plural } from "../../model/text.js";
import { totalTokens } from "../../model/usage.js";
import { LIMITS_OPTIONS, type LimitWindow } from "../../operations/limits.js";
import { defineCommand } from "../command.js";
import type { Output } from "../output.js";
import { TITLE_WIDTH } from "../print/table.js";
import { safeLine } from "../safe-text.js";

const SESSIONS_SHOWN = 5;

function printWindow(out: Output, window: LimitWindow): void {
  const { source, limit, minutes, usedPercent, resetsAt, hasReset, ageSeconds, sessions } = window;
  const name = [source, limit !== source && limit, windowName(minutes)].filter(Boolean).join(" ");
  const used = `${Math.floor(usedPercent)}% used`;
  const end = resetsAt === null ? "" : ` at ${localTime(resetsAt)}`;
  const state = hasReset ? `reset${end} (was ${used})` : `${used}${end && `, resets${end}`}`;
  const style = hasReset ? "dim" : usedPercent >= 90 ? "red" : undefined;
  const age = `reported ${shortDuration(ageSeconds * 1000)} ago`;
  out.line(`${out.paint("bold", safeLine(name))}: ${out.paint(style, state)}, ${age}`);
  for (const session of sessions.slice(0, SESSIONS_SHOWN)) {
    const figures = [
      plural(session.requests, "request"),
      `${compact(totalTokens(session))} tokens`,
      costOf(session),
    ];
    const label = safeLine(gist(session.label ?? "", TITLE_WIDTH));
    out.line(`  ${out.paint("cyan", session.id)}  ${figures.filter(Boolean).join(", ")}  ${label}`.trimEnd());
  }
  if (sessions.length > SESSIONS_SHOWN) out.line(`  and ${sessions.length - SESSIONS_SHOWN} more`);
}

export const limits = defineCommand({
  about: "show plan limits as the agents last reported them, and the sessions that used them",
  options: LIMITS_OPTIONS,
  async run({ options, out, store }) {
    const report = await (await store()).limits(options);
    if (out.json) return out.value(report);
    // Mask before titles are cut, since a truncated secret might not be recognised.
    for (const window of out.masked(report.windows)) printWindow(out, window);
    if (report.windows.length > 0) return;
    out.line("No plan limits have been reported.");
    out.note(
      "Codex's come with its sessions: turnlog --sync\nClaude Code's need the status line: turnlog --install-hooks claude-code --with-statusline",
    );
  },
});
