/** Removes secrets, or all content, from the records of a session's notes. */
import { crc32 } from "node:zlib";
import { mergeSpans, type SecretFinder, type Span } from "../model/text.js";
import { DEFAULT_AGENT } from "../model/tools.js";
import { type NoteChange, type NoteRecord, noteKey } from "../sessions/notes/notes.js";
import { maskText } from "./mask.js";
import { BLANK, sanitizedTime } from "./sanitize.js";

type Masked = Pick<NoteChange, "agent" | "name" | "content">;

/** Rebuilds each record from known fields only, so that no other field, such as a call id, can leak. */
function rebuilt(records: NoteRecord[], mask: (change: NoteChange) => Masked): NoteRecord[] {
  return records.flatMap((record): NoteRecord[] => {
    const head = { seq: record.seq, time: sanitizedTime(record.time) };
    if (record.type === "header") return [{ ...head, type: record.type, format: Number(record.format) }];
    if (record.type !== "note") return [];
    const { type, revision, mode, after } = record;
    return [{ ...head, type, revision, mode, after, ...mask(record) }];
  });
}

/** Returns a function that replaces each name with a stable numbered one, so that names stay distinct. */
function numbering(stem: string): (name: string) => string {
  const numbers = new Map<string, number>();
  return (name) => {
    numbers.set(name, numbers.get(name) ?? numbers.size + 1);
    return `${stem}-${numbers.get(name)}`;
  };
}

/** Finds each change's secrets. A secret may span appends, so a write and its appends are searched joined. */
function secretsIn(records: NoteRecord[], find: SecretFinder): Map<NoteChange, Span[]> {
  const runs: NoteChange[][] = [];
  const open = new Map<string, NoteChange[]>();
  for (const record of records) {
    if (record.type !== "note") continue;
    const run = (record.mode === "append" && open.get(noteKey(record))) || [];
    if (run.push(record) === 1) runs.push(run);
    open.set(noteKey(record), run);
  }
  const secrets = new Map<NoteChange, Span[]>();
  for (const run of runs) {
    const spans = find(run.map(({ content }) => content).join(""));
    let at = 0;
    for (const change of run) {
      const { length } = change.content;
      const within = spans.map(([start, end]): Span => [Math.max(start - at, 0), Math.min(end - at, length)]);
      // Also search the change alone: the next append's text can stop a rule from matching.
      const alone = find(change.content);
      secrets.set(change, mergeSpans([...within.filter(([start, end]) => start < end), ...alone]));
      at += length;
    }
  }
  return secrets;
}

/** Masks secrets in note records. A record with no secret is returned as the same object. */
export function cleanNotes(records: NoteRecord[], find: SecretFinder): NoteRecord[] {
  const secrets = secretsIn(records, find);
  const label = (name: string) => (find(name).length > 0 ? `redacted-${crc32(name).toString(16)}` : name);
  return records.map((record) => {
    if (record.type !== "note") return record;
    const agent = label(record.agent);
    const name = label(record.name);
    const content = maskText(record.content, () => secrets.get(record) ?? []);
    const isSame = agent === record.agent && name === record.name && content === record.content;
    return isSame ? record : { ...record, agent, name, content, scrubbed: true };
  });
}

export function sanitizeNotes(records: NoteRecord[]): NoteRecord[] {
  const agents = numbering("agent");
  const names = numbering("note");
  return rebuilt(records, ({ agent, name, content }) => ({
    agent: agent === DEFAULT_AGENT ? agent : agents(agent),
    name: names(name),
    content: content && BLANK,
  }));
}
