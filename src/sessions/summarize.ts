import type { Format } from "../model/records.js";
import type { Summary } from "../model/summary.js";
import { emptyFold, type Fold } from "./fold.js";
import { titleOf } from "./title.js";
import { toUsage } from "./usage/sums.js";

const NO_TIME = new Date(0).toISOString();

/** Builds a summary from the transcript alone. The caller adds the running status and the resume command. */
export function summarize(
  file: { id: string; format: Format; path: string | null; packed?: boolean },
  fold: Fold,
): Summary {
  const { state, usage } = fold;
  return {
    id: file.id,
    name: state.name ?? null,
    title: titleOf(state) ?? null,
    agentTitle: state.agentTitle ?? null,
    scope: state.scope ?? null,
    metadata: state.metadata ? structuredClone(state.metadata) : {},
    status: state.status === "open" ? "orphaned" : state.status,
    ended: state.ended ?? null,
    archived: state.archived ?? false,
    parentId: state.parentId ?? null,
    forkedFrom: state.forkedFrom ?? null,
    copyOf: state.copyOf ?? null,
    masked: state.masked ?? null,
    quotes: state.quotes ?? [],
    profile: state.profile ?? null,
    group: state.group ?? null,
    source: state.source,
    sourceId: state.sourceId ?? null,
    sourcePath: (state.sourceId && state.sourcePath) ?? null,
    resume: null,
    provider: state.provider ?? null,
    model: state.model ?? null,
    models: state.models ?? [],
    branches: state.branches ?? [],
    machine: null,
    workdir: state.workdir ?? null,
    createdAt: state.createdAt ?? NO_TIME,
    updatedAt: state.updatedAt ?? state.createdAt ?? NO_TIME,
    messages: state.messages,
    toolCalls: state.toolCalls,
    toolResults: state.toolResults,
    usage: toUsage(usage.own),
    inheritedUsage: usage.inherited.requests > 0 ? toUsage(usage.inherited) : null,
    revision: state.revision,
    rereadAt: state.rereadAt ?? null,
    format: file.format,
    transcript: file.path,
    packed: file.packed ?? false,
    damaged: fold.damage.count,
  };
}

/** Returns the summary of a session with no records, for a caller that knows only a few of its fields. */
export const blankSummary = (id: string): Summary =>
  summarize({ id, format: "msgpack", path: null }, emptyFold());
