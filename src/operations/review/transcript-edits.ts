/** The edits that a transcript's tool calls made, for a session that has no checkpoints of them. */
import { posix } from "node:path";
import { editsOf, type FileEdit, originalIn, pathIn } from "../../agents/edit-calls.js";
import { agentById } from "../../agents/registry.js";
import { asObject, asString, type Json } from "../../model/json.js";
import type { Part, ToolCallPart } from "../../model/message.js";
import type { Summary } from "../../model/summary.js";
import { readRecords, transcriptFile } from "../../sessions/transcript.js";
import { tryReadBlob } from "../../storage/blobs.js";
import type { Home } from "../../storage/home.js";

/** Its paths are from the workspace's root, unless they lie outside it. */
export type CalledEdit = FileEdit & {
  session: string;
  /** Of the call's result. */
  seq: number;
  time: string;
  callId: string;
  /** The whole file just before, if the agent noted it. */
  original?(): string | undefined;
};

const slashed = (path: string) => (/^(?:[a-z]:|\\)\\/i.test(path) ? path.replaceAll("\\", "/") : path);
export const isOutside = (path: string): boolean => /^(?:\/|~|\.\.\/|[a-z]:\/)/i.test(path);

/** The path from `folder`, if it starts with that. Otherwise it is left as it is. */
export const below = (path: string, folder?: string | null): string =>
  folder && path.startsWith(`${slashed(folder)}/`) ? path.slice(folder.length + 1) : path;

/** Paths are text here: they may be another machine's, or from before the project moved. */
function locate(
  given: string,
  began: string | undefined,
  workdir: string | null,
  root: string | null,
): string {
  const path = below(slashed(given), began);
  return below(
    isOutside(path) && !path.startsWith("..") ? path : posix.join(slashed(workdir ?? ""), path),
    root,
  );
}

function textIn(home: Home, value: Json | undefined): CalledEdit["original"] {
  const blob = asString(asObject(value).$blob);
  if (!blob) return () => asString(value);
  return () => {
    const bytes = tryReadBlob(home, blob);
    if (typeof bytes !== "string") return bytes.toString();
    home.warn({ code: "damage", message: `${home.paths.blob(blob)} is ${bytes}.`, hint: "doctor" });
    return undefined;
  };
}

/** Where results are not recorded, a call is taken to have worked. */
const withResult = (part: Part): Part[] =>
  part.type === "tool_call" ? [part, { type: "tool_result", callId: part.id, content: [] }] : [part];

/** Oldest first, up to the time `until`. A turn that was dropped counts, since its edits were made all the same. */
export function transcriptEdits(
  home: Home,
  session: Summary,
  root: string | null,
  until?: string,
): CalledEdit[] {
  if (session.toolCalls === 0) return [];
  const calls = new Map<string, { call: ToolCallPart; key: string }>();
  const edits = new Map<string, CalledEdit[]>();
  const named = new Set<string | undefined>();
  const start = Math.max(session.rereadAt ?? 0, session.forkedFrom?.seq ?? 0);
  const isUnanswered = session.toolResults === 0 && agentById(session.source)?.omitsResults;
  let began: string | undefined;
  for (const record of readRecords(home, transcriptFile(home, session.id, session.format))) {
    if (record.type === "header" || record.type === "update") began ??= record.workdir;
    if (record.type !== "message" || record.seq <= start) continue;
    const { seq, time } = record;
    if (until !== undefined && time >= until) break;
    const place = (path: string) => locate(path, began, session.workdir, root);
    for (const part of isUnanswered ? record.content.flatMap(withResult) : record.content) {
      // Some agents number their calls afresh in each reply. An amendment repeats the call that it amends.
      if (part.type === "tool_call")
        calls.set(part.id, { call: part, key: `${record.amends?.seq ?? seq} ${part.id}` });
      const { call, key = "" } = (part.type === "tool_result" && calls.get(part.callId)) || {};
      if (!call || part.type !== "tool_result") continue;
      const path = pathIn(call);
      const made = editsOf(call, part).map(
        (edit, index): CalledEdit => ({
          ...edit,
          ...(edit.kind === "move" && { to: place(edit.to) }),
          // Where the tool does not say, a file that the agent had looked at was there before.
          ...(edit.kind === "write" && { existed: edit.existed ?? (!edits.has(key) && named.has(path)) }),
          path: place(edit.path),
          session: session.id,
          seq,
          time,
          callId: call.id,
          original: index === 0 ? textIn(home, originalIn(record.native)) : undefined,
        }),
      );
      edits.set(key, made);
      if (!part.isError) named.add(path);
    }
  }
  return [...edits.values()].flat();
}
