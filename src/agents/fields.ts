/** Helpers for reading the fields that many agents' transcripts share. */
import { asObject, asString, type Json, type JsonObject, tryParse, withinDepth } from "../model/json.js";
import { totalTokens, type UsageDraft } from "../model/usage.js";
import { folderOf, foreign, type SourceEntry, type SourceFile } from "./reader.js";

/**
 * Picks the named fields. Readers use it as an allowlist, since an agent's header often includes a login, a
 * device id or unsent text, and a later version may add more.
 */
export const only = (object: JsonObject, ...names: string[]): JsonObject =>
  Object.fromEntries(names.flatMap((name) => (object[name] === undefined ? [] : [[name, object[name]]])));

/** Returns `usage` unless it is all zeros, which agents write when the provider reported nothing. */
export const reported = (usage: UsageDraft): UsageDraft | undefined =>
  totalTokens(usage) > 0 ? usage : undefined;

export const asInteger = (value: Json | undefined): number | undefined =>
  Number.isInteger(value) ? Number(value) : undefined;

/** Returns the entry for a session's header. It also sets the agent's title for the session, if any. */
export function headerEntry(native: JsonObject, title: Json | undefined, kind = "header"): SourceEntry {
  const agentTitle = asString(title);
  return { draft: agentTitle ? { type: "update", agentTitle, native } : foreign(native, kind), key: kind };
}

/** Parses JSON that is stored as text. Any other value, or JSON nested too deeply, is returned unchanged. */
export function embedded(value: Json | undefined): Json | undefined {
  const parsed = typeof value === "string" ? tryParse(value) : undefined;
  return parsed !== undefined && withinDepth(parsed, 200) ? parsed : value;
}

/** Returns the name of the folder `levels` above the transcript's folder. */
export const folderAbove = ({ path }: SourceFile, levels: number): string | undefined =>
  path.split(/[/\\]/).at(-2 - levels);

/** Returns the path in a `file:` or `vscode-remote:` URI, or in a VS Code URI object, from any platform. */
export function pathOfUri(uri: Json | undefined): string | undefined {
  const text = /^(?:file|vscode-remote):\/\/[^/]*(\/.*)$/.exec(asString(uri) ?? "")?.[1];
  const escaped = text?.replace(/(?:%[0-9a-f]{2})+/gi, (run) =>
    Buffer.from(run.replaceAll("%", ""), "hex").toString(),
  );
  const path = escaped ?? asString(asObject(uri).path);
  return folderOf(path && /^\/[a-z]:/i.test(path) ? path.slice(1).replaceAll("/", "\\") : path);
}

/** Returns the trimmed text between the first `<tag>` and the last `</tag>`. */
export function inTag(text: string, tag: string): string | undefined {
  const opening = new RegExp(`<${tag}(?: [^<>]{0,200})?>`).exec(text);
  const end = text.lastIndexOf(`</${tag}>`);
  return opening && end > opening.index
    ? text.slice(opening.index + opening[0].length, end).trim()
    : undefined;
}
