/** Notes for a masked copy. A call's id is left out, since nothing will be sent to the copy again. */
import { crc32 } from "node:zlib";
import { mergeSpans, type SecretFinder, type Span } from "../model/text.js";
import { DEFAULT_AGENT } from "../model/tools.js";
import { type NoteChange, type NoteRecord, noteKey } from "../sessions/notes/notes.js";
import { maskText } from "./mask.js";
import { BLANK, sanitizedTime } from "./sanitize.js";

type Masked = Pick<NoteChange, "agent" | "name" | "content">;

/** Each is built anew from the fields that are known, so no other field or type of record gets out. */
function rebuilt(records: NoteRecord[], mask: (change: NoteChange) => Masked): NoteRecord[] {
  return records.flatMap((record): NoteRecord[] => {
    const head = { seq: record.seq, time: sanitizedTime(record.time) };
    if (record.type === "header") return [{ ...head, type: record.type, format: Number(record.format) }];
    if (record.type !== "note") return [];
    const { type, revision, mode, after } = record;
    return [{ ...head, type, revision, mode, after, ...mask(record) }];
  });
}

/** Gives each name a number, the same each time, so that two notes stay two. */
function numbering(stem: string): (name: string) => string {
  const numbers = new Map<string, number>();
  return (name) => {
    numbers.set(name, numbers.get(name) ?? numbers.size + 1);
    return `${stem}-${numbers.get(name)}`;
  };
}

/** A secret may run from one append into the next, so it is looked for in a write and its appends together. */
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
      // Nothing parts two appends, so what follows a secret can hide it from a rule that knows it alone.
      secrets.set(
        change,
        mergeSpans([...within.filter(([start, end]) => start < end), ...find(change.content)]),
      );
      at += length;
    }
  }
  return secrets;
}

/** For the store's own log. A record that holds no secret is given back as the same object. */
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
