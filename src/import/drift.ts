/** Counting what agents write that their readers do not know. All of it is kept, but it may be something that matters. */

import type { Reader } from "../agents/reader.js";
import { describeUnknown, type Unknown } from "../agents/unknown.js";
import { unknownBlocks } from "../agents/unknown-blocks.js";
import { asArray, asObject, asString } from "../model/json.js";
import type { Cursor, Draft } from "../model/records.js";
import { gist } from "../model/text.js";
import type { Home } from "../storage/home.js";
import { loadSealed, saveSealed } from "../storage/sealed-file.js";

/** A file can make up any number of kinds. */
const NAMES_KEPT = 50;

/** The kinds of entry or of block in a record that its reader does not know. */
export function unknownKinds({ passesOver }: Reader, record: Draft): string[] {
  if (record.type === "message") return unknownBlocks(record.content);
  // An unreadable line has had a warning of its own.
  const isNew =
    record.type === "foreign" && record.kind !== "unreadable" && !passesOver.includes(record.kind);
  return isNew ? [record.kind] : [];
}

export class Drift {
  readonly #found = new Map<
    string,
    { source: string; version: string | null; kinds: Map<string, number>; tables: Set<string> }
  >();

  /** `kinds` are the unknown ones of some records, and `cursor` is the one that follows them. */
  noteKinds({ source }: Reader, cursor: Cursor, kinds: string[]): void {
    for (const kind of kinds) {
      const counts = this.#of(source, asString(cursor.memory.$agentVersion) ?? null).kinds;
      const name = gist(kind, 60);
      if (counts.has(name) || counts.size < NAMES_KEPT) counts.set(name, (counts.get(name) ?? 0) + 1);
    }
  }

  noteTables(source: string, tables: string[]): void {
    for (const table of tables.slice(0, NAMES_KEPT)) this.#of(source, null).tables.add(gist(table, 60));
  }

  all(): Unknown[] {
    return Array.from(this.#found.values(), ({ kinds, tables, ...agent }) => ({
      ...agent,
      kinds: Object.fromEntries(kinds),
      tables: [...tables],
    }));
  }

  /** Warns of what this store has not been warned of before. */
  report(home: Home): void {
    if (this.#found.size === 0) return;
    const told = new Set(asArray(asObject(loadSealed(home.paths.reported)).names));
    for (const unknown of this.all()) {
      const { source, version } = unknown;
      const isNew = (name: string) => told.size < told.add(`${source} ${version} ${name}`).size;
      const kinds = Object.entries(unknown.kinds).filter(([kind]) => isNew(kind));
      const tables = unknown.tables.filter(isNew);
      if (kinds.length + tables.length > 0)
        home.warn({
          code: "unknown_kind",
          message: describeUnknown({ ...unknown, kinds: Object.fromEntries(kinds), tables }),
        });
    }
    saveSealed(home.paths.reported, { names: [...told] });
  }

  #of(source: string, version: string | null) {
    const found = this.#found.get(`${source} ${version}`) ?? {
      source,
      version,
      kinds: new Map(),
      tables: new Set(),
    };
    this.#found.set(`${source} ${version}`, found);
    return found;
  }
}
