import { localTime, usageLine } from "../../model/figures.js";
import type { Summary } from "../../model/summary.js";
import type { Output } from "../output.js";
import { safeLine } from "../safe-text.js";
import { isUsageUnknown, sessionColumns, withMarks } from "./session-columns.js";
import { type Column, printTable } from "./table.js";

export function printSessions<S extends Summary>(
  out: Output,
  sessions: S[],
  more: Column<S>[] = [],
): Promise<void> {
  return printTable<S>(out, [...sessionColumns(sessions), ...more], sessions);
}

export function printSummary(out: Output, session: Summary, isEphemeral = false): void {
  if (out.json) {
    out.value(session);
    return;
  }
  const { forkedFrom, inheritedUsage } = session;
  const fields = {
    id: session.id,
    name: session.name,
    scope: session.scope,
    title: session.title,
    "agent's title": session.agentTitle === session.title ? null : session.agentTitle,
    status: withMarks(session.status, session),
    ended: session.status === "running" ? null : session.ended,
    parent: session.parentId,
    "fork of": forkedFrom && `${forkedFrom.id}${forkedFrom.seq ? `, at record ${forkedFrom.seq}` : ""}`,
    profile: session.profile,
    group: session.group,
    source: [session.source, session.sourceId].filter(Boolean).join(" "),
    model: [session.model, session.provider && `(${session.provider})`].filter(Boolean).join(" "),
    machine: session.machine,
    workdir: session.workdir,
    branch: session.branches.join(", "),
    created: localTime(session.createdAt),
    updated: localTime(session.updatedAt),
    messages: `${session.messages}, with ${session.toolCalls} tool calls and ${session.toolResults} results`,
    tokens: isUsageUnknown(session) ? "unknown: none were recorded" : usageLine(session.usage),
    inherited: inheritedUsage && usageLine(inheritedUsage),
    revision: String(session.revision),
    transcript: session.transcript ?? (isEphemeral && "none: the session is ephemeral"),
    resume: session.resume,
  };
  const shown = Object.entries(fields).flatMap(([label, value]) => (value ? [[label, value] as const] : []));
  const width = Math.max(...shown.map(([label]) => label.length));
  out.line(
    shown.map(([label, value]) => `${out.paint("dim", label.padEnd(width))}  ${safeLine(value)}`).join("\n"),
  );
}
