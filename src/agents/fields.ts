/** Reading the fields that many agents' lines have. */
import { asObject, asString, type Json, type JsonObject, tryParse, withinDepth } from "../model/json.js";
import { totalTokens, type UsageDraft } from "../model/usage.js";
import { folderOf, foreign, type SourceEntry, type SourceFile } from "./reader.js";

/**
 * Only these fields. An agent's header often has its login, a device's id or unsent typing beside the facts
 * of the session, and a later version may add more, so a reader names what it takes from one.
 */
export const only = (object: JsonObject, ...names: string[]): JsonObject =>
  Object.fromEntries(names.flatMap((name) => (object[name] === undefined ? [] : [[name, object[name]]])));

/** Agents write zeros where they were told nothing. That is no report. */
export const reported = (usage: UsageDraft): UsageDraft | undefined =>
  totalTokens(usage) > 0 ? usage : undefined;

export const asInteger = (value: Json | undefined): number | undefined =>
  Number.isInteger(value) ? Number(value) : undefined;

/** A session's header. It gives the session the title that its agent chose, if there is one. */
export function headerEntry(native: JsonObject, title: Json | undefined, kind = "header"): SourceEntry {
  const agentTitle = asString(title);
  return { draft: agentTitle ? { type: "update", agentTitle, native } : foreign(native, kind), key: kind };
}

/** JSON that is held as text, in a column or a field. What does not parse stays text. */
export function embedded(value: Json | undefined): Json | undefined {
  const parsed = typeof value === "string" ? tryParse(value) : undefined;
  return parsed !== undefined && withinDepth(parsed, 200) ? parsed : value;
}

/** The name of the folder that is `levels` above a transcript's own. */
export const folderAbove = ({ path }: SourceFile, levels: number): string | undefined =>
  path.split(/[/\\]/).at(-2 - levels);

/** The path in a URI, as text or as VS Code stores one. It may be from another machine, of any platform. */
export function pathOfUri(uri: Json | undefined): string | undefined {
  const text = /^(?:file|vscode-remote):\/\/[^/]*(\/.*)$/.exec(asString(uri) ?? "")?.[1];
  const escaped = text?.replace(/(?:%[0-9a-f]{2})+/gi, (run) =>
    Buffer.from(run.replaceAll("%", ""), "hex").toString(),
  );
  const path = escaped ?? asString(asObject(uri).path);
  return folderOf(path && /^\/[a-z]:/i.test(path) ? path.slice(1).replaceAll("/", "\\") : path);
}

/** What is between the first `<tag>` and the last `</tag>`. */
export function inTag(text: string, tag: string): string | undefined {
  const opening = new RegExp(`<${tag}(?: [^<>]{0,200})?>`).exec(text);
  const end = text.lastIndexOf(`</${tag}>`);
  return opening && end > opening.index
    ? text.slice(opening.index + opening[0].length, end).trim()
    : undefined;
}
