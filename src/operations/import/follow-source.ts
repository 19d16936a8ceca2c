/**
 * Follows an imported session live by reading its agent's file, without importing it. Yields the entries as
 * records, with long output inline and provisional `seq` numbers.
 */

import { statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { agentById } from "../../agents/registry.js";
import type { Cursor, Draft, Header, SessionRecord } from "../../model/records.js";
import type { FollowOptions } from "../../sessions/follow.js";
import { readRecords, requireTranscript } from "../../sessions/transcript.js";
import { ifPresent } from "../../storage/files.js";
import { type Home, warningOnce, withoutWarnings } from "../../storage/home.js";
import { databaseStamp, watchChanges } from "../../storage/watch.js";
import { EntryAlignment } from "./alignment.js";
import { recognize } from "./detect.js";
import { Feed } from "./feed.js";
import { lastCursor } from "./import-foreign.js";
import { SiblingFiles } from "./sibling-files.js";
import type { ForeignSource } from "./source.js";

/** A buffer that keeps only the last few messages and the records after the first of them. */
class Backlog {
  readonly records: SessionRecord[] = [];
  #room: number;

  constructor(messages: number) {
    this.#room = messages;
  }

  add(record: SessionRecord): void {
    if (record.type !== "header") this.records.push(record);
    if (record.type === "message") this.#room--;
    for (; this.#room <= 0 && this.records.length > 0; this.records.shift()) {
      if (this.records[0]?.type !== "message") continue;
      if (this.#room === 0) break;
      this.#room++;
    }
  }
}

const isFile = (path: string) => ifPresent(() => statSync(path).isFile()) ?? false;

/** Finds the session in the file. Returns undefined if the file is gone, being rewritten, or compressed. */
async function sourceAt(home: Home, path: string, header: Header): Promise<ForeignSource | undefined> {
  if (path.endsWith(".zst") || !isFile(path)) return undefined;
  const found = await recognize(home, path, new SiblingFiles());
  const sources = found.kind === "database" ? found.sessions : found.kind === "foreign" ? [found] : [];
  return sources.find(
    ({ reader, identity }) => reader.source === header.source && identity.sourceId === header.sourceId,
  );
}

/** Returns the records after `seq` that no import wrote, such as a rename. */
function ownRecordsAfter(home: Home, id: string, seq: number): SessionRecord[] {
  const file = requireTranscript(home, id);
  const isOwn = ({ src, type }: SessionRecord) => !src && type !== "cursor" && type !== "rewind";
  return ifPresent(() => [...readRecords(withoutWarnings(home), file, seq)].filter(isOwn)) ?? [];
}

/** Returns a live stream of the session's records, or undefined if the agent's file is not available. */
export async function followSource(
  store: Home,
  id: string,
  options: FollowOptions,
): Promise<AsyncGenerator<SessionRecord> | undefined> {
  const home = warningOnce(store);
  const file = requireTranscript(home, id);
  const [header] = readRecords(home, file);
  const imported = lastCursor(file)?.path;
  if (header?.type !== "header" || imported === undefined) return undefined;
  const agent = agentById(header.source);
  const reader = (await agent?.reader())?.reader;
  const successor = join(
    dirname(imported),
    agent?.history?.successor?.(basename(imported)) ?? basename(imported),
  );
  const present = () => (isFile(successor) ? successor : imported);
  if (!reader || !isFile(present())) return undefined;

  let backlog: Backlog | undefined = new Backlog(options.last ?? 10);
  let cursor: Cursor | undefined;
  let stored = 0;
  const alignment = new EntryAlignment(
    reader,
    (function* () {
      for (const record of readRecords(home, file)) {
        backlog.add(record);
        stored = record.seq;
        if (record.src || record.type === "cursor") cursor = record.type === "cursor" ? record : undefined;
        yield record;
      }
    })(),
  );
  let seq = stored;
  let stamp = "";

  const news = (feed: Feed): SessionRecord[] => {
    const resumed = feed.resume(cursor);
    alignment.begin(!resumed);
    const now = home.now().toISOString();
    const records: SessionRecord[] = [];
    const add = ({ time = now, usage, ...draft }: Draft) => {
      const record = {
        seq: ++seq,
        time,
        ...draft,
        usage: usage && { ...usage, key: usage.key ?? `${id}:${seq}` },
      };
      if (backlog) backlog.add(record);
      else records.push(record);
    };
    for (const { entries } of feed.readLines())
      for (const entry of entries) alignment.place(entry, seq + 1).forEach(add);
    alignment.finish(now).forEach(add);
    cursor = feed.cursor();
    return records;
  };

  return (async function* () {
    for await (const _ of watchChanges(home, [imported, successor, file.path], options.signal)) {
      const path = present();
      const before = stamp;
      stamp = databaseStamp(path);
      const source = stamp !== before && (await sourceAt(home, path, header));
      if (source) yield* await Feed.reading(home, source, news);
      yield* backlog?.records ?? [];
      backlog = undefined;
      for (const record of ownRecordsAfter(home, id, stored)) {
        stored = record.seq;
        seq = Math.max(seq + 1, stored);
        yield { ...record, seq };
      }
    }
  })();
}
