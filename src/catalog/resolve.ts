/** From what a person typed to a session. */
import { TurnlogError } from "../model/errors.js";
import type { Summary } from "../model/summary.js";
import { clip, plural } from "../model/text.js";
import type { Database } from "../storage/sqlite.js";
import type { Catalog } from "./catalog.js";
import { summariesOf, summariesWhere } from "./summaries.js";

const CANDIDATES_SHOWN = 8;
/** A shorter text, such as a user's number, could start an id by chance. */
const SHORTEST_ID_START = 6;

const listed = (sessions: Summary[]) =>
  sessions.map((each) => `\n  ${each.id}  ${clip(each.name ?? each.title ?? "", 60)}`.trimEnd()).join("");

/** The session with this id, else this name, else this id in its own agent. `Reach` says what `scope` means. */
export function exactMatches(db: Database, reference: string, scope?: string): Summary[] {
  const wanted = reference.normalize("NFC");
  const found =
    scope === undefined
      ? summariesWhere(db, "WHERE id = ?1 OR (name = ?1 AND scope IS NULL) OR source_id = ?1", wanted)
      : summariesWhere(db, "WHERE (id = ?1 AND scope = ?2) OR (name = ?1 AND scope = ?2)", wanted, scope);
  for (const field of ["id", "name"] as const) {
    const matches = found.filter((session) => session[field] === wanted);
    if (matches.length > 0) return matches;
  }
  return found;
}

function prefixMatches(db: Database, reference: string): Summary[] {
  const STARTS = "BETWEEN ?1 AND ?1 || char(0x10ffff)";
  const starts = `id ${STARTS} OR (name ${STARTS} AND scope IS NULL) OR source_id ${STARTS}`;
  return reference === ""
    ? []
    : summariesWhere(db, `WHERE ${starts} ORDER BY updated DESC`, reference.normalize("NFC"));
}

export function onlyOne(reference: string, matches: Summary[]): Summary | undefined {
  if (matches.length <= 1) return matches[0];
  const more = matches.length > CANDIDATES_SHOWN ? `\n  and ${matches.length - CANDIDATES_SHOWN} more` : "";
  const candidates = listed(matches.slice(0, CANDIDATES_SHOWN)) + more;
  throw new TurnlogError(
    "ambiguous",
    `"${reference}" could be ${matches.length} sessions. Give more of it:${candidates}`,
  );
}

/** Sessions whose name may have been lost with their first record. Their names cannot be ruled out. */
const namelessByDamage = (db: Database): Summary[] =>
  summariesWhere(
    db,
    "WHERE name IS NULL AND source_id IS NULL AND workdir IS NULL AND summary ->> 'damaged' > 0",
  );

/** With `inFull`, a name must be whole, for commands that delete. The start of an id will still do. */
export async function resolveSession(catalog: Catalog, reference: string, inFull = false): Promise<Summary> {
  if (typeof reference !== "string")
    throw new TurnlogError("bad_usage", "Name a session, by its id or its name.");
  if (catalog.reach.exact) {
    const match = onlyOne(reference, findExactly(catalog, reference));
    if (match) return match;
    const mayStartId = catalog.reach.exact === "names" && reference.length >= SHORTEST_ID_START;
    const startsId = ({ id, sourceId }: Summary) =>
      id.startsWith(reference) || sourceId?.startsWith(reference);
    const [only, another] = mayStartId
      ? catalog.readChecked((db) => prefixMatches(db, reference)).filter(startsId)
      : [];
    if (only && !another) return only;
    // No others are suggested, since a server may pass the message on.
    const nameless = catalog.reach.scope === undefined ? catalog.read(namelessByDamage) : [];
    const ids = nameless.map(({ id }) => id).join(", ");
    const unread = ids && ` Damage has taken the names of these sessions, so it may be one of them: ${ids}.`;
    throw new TurnlogError("not_found", `There is no session "${clip(reference, 80)}".${unread}`);
  }
  const lookUp = (db: Database) => {
    const exact = exactMatches(db, reference);
    if (exact.length > 0) return exact;
    return prefixMatches(db, reference).filter(
      ({ id }) => !inFull || (id.startsWith(reference) && reference.length >= SHORTEST_ID_START),
    );
  };
  // Before it says that there is none, it makes sure that no unmarked edit has made one.
  const match =
    onlyOne(reference, catalog.readChecked(lookUp)) ??
    onlyOne(reference, catalog.read(lookUp, { check: "all" }));
  if (match) return match;

  const { nearLabels } = await import("./text/fuzzy.js");
  const { started, near, nameless } = catalog.read((db) => {
    const started = prefixMatches(db, reference);
    const near = started.length > 0 ? started : summariesOf(db, nearLabels(db, reference));
    return { started, near, nameless: namelessByDamage(db) };
  });
  const lines = [`There is no session "${clip(reference, 80)}".`];
  if (started.length > 0) lines.push("This command takes a name only in full.");
  if (near.length > 0) lines.push(`Did you mean:${listed(near.slice(0, 5))}`);
  const unread = `\n${plural(nameless.length, "transcript")} could not be read far enough to learn a name:${listed(nameless)}`;
  throw new TurnlogError("not_found", lines.join(" ") + (nameless.length > 0 ? unread : ""), {
    hint: near.length + nameless.length > 0 ? undefined : "list-sessions",
  });
}

export function checkNameIsFree(db: Database, name: string, forId?: string, scope?: string): void {
  const holder = exactMatches(db, name, scope).find((session) => session.id !== forId);
  if (!holder) return;
  throw new TurnlogError(
    "name_taken",
    `The name "${name}" is taken, by session ${holder.id}. Choose another.`,
    { hint: "as-name" },
  );
}

/** The sessions that `reference` names in full. */
export const findExactly = (catalog: Catalog, reference: string): Summary[] =>
  catalog.readChecked((db) => exactMatches(db, reference, catalog.reach.scope));
