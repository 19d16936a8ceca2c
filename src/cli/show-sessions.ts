import type { Status, Summary } from "../model/summary.js";
import { totalTokens } from "../model/usage.js";
import { compact, localTime, usageLine } from "./figures.js";
import type { Output, Style } from "./output.js";
import { safeLine } from "./safe-text.js";
import { type Column, printTable, TITLE_WIDTH } from "./table.js";

const STATUS_STYLES: Partial<Record<Status, Style>> = {
  running: "green",
  failed: "red",
  killed: "red",
  orphaned: "yellow",
};

export const labelOf = (session: Summary): string => session.name ?? session.title ?? session.id;

const statusOf = ({ status, archived, damaged }: Summary) =>
  [status, archived && "archived", damaged > 0 && "damaged"].filter(Boolean).join(", ");

export function printSessions<S extends Summary>(
  out: Output,
  sessions: S[],
  more: Column<S>[] = [],
): Promise<void> {
  const columns: Column<S>[] = [
    { title: "ID", value: ({ id }) => id, style: () => "cyan" },
    {
      title: "NAME",
      value: ({ name, title }) => name ?? title ?? "-",
      max: TITLE_WIDTH,
      style: ({ name }) => (name ? "bold" : undefined),
    },
    { title: "PROFILE", value: ({ profile }) => profile ?? "-", max: TITLE_WIDTH },
    { title: "STATUS", value: statusOf, style: ({ status }) => STATUS_STYLES[status] },
    { title: "UPDATED", value: ({ updatedAt }) => localTime(updatedAt) },
    { title: "MESSAGES", value: ({ messages }) => String(messages), right: true },
    { title: "TOKENS", value: ({ usage }) => compact(totalTokens(usage)), right: true },
  ];
  return printTable(out, [...columns, ...more], sessions);
}

export function printSummary(out: Output, session: Summary): void {
  if (out.json) {
    out.value(session);
    return;
  }
  const { forkedFrom, inheritedUsage } = session;
  const fields = {
    id: session.id,
    name: session.name,
    title: session.title,
    "agent's title": session.agentTitle === session.title ? null : session.agentTitle,
    status: statusOf(session),
    parent: session.parentId,
    "fork of": forkedFrom && `${forkedFrom.id}${forkedFrom.seq ? `, at record ${forkedFrom.seq}` : ""}`,
    profile: session.profile,
    group: session.group,
    source: [session.source, session.sourceId].filter(Boolean).join(" "),
    model: [session.model, session.provider && `(${session.provider})`].filter(Boolean).join(" "),
    machine: session.machine,
    workdir: session.workdir,
    created: localTime(session.createdAt),
    updated: localTime(session.updatedAt),
    messages: `${session.messages}, with ${session.toolCalls} tool calls and ${session.toolResults} results`,
    tokens: usageLine(session.usage),
    inherited: inheritedUsage && usageLine(inheritedUsage),
    revision: String(session.revision),
    transcript: session.transcript ?? "none: the session is ephemeral",
    resume: session.resume,
  };
  const shown = Object.entries(fields).flatMap(([label, value]) => (value ? [[label, value] as const] : []));
  const width = Math.max(...shown.map(([label]) => label.length));
  out.line(
    shown.map(([label, value]) => `${out.paint("dim", label.padEnd(width))}  ${safeLine(value)}`).join("\n"),
  );
}
