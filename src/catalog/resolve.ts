/** Resolves an id, a name or a prefix of either to a session. */

import { TurnlogError } from "../model/errors.js";
import type { Summary } from "../model/summary.js";
import { clip, plural } from "../model/text.js";
import type { Database } from "../storage/sqlite.js";
import type { Catalog } from "./catalog.js";
import { allLabels, summariesOf, summariesWhere } from "./summaries.js";

const CANDIDATES_SHOWN = 8;
/** The shortest id prefix for strict lookups. Shorter text, such as a number, could match by chance. */
export const SHORTEST_ID_START = 6;

const listed = (sessions: Summary[]) =>
  sessions.map((each) => `\n  ${each.id}  ${clip(each.name ?? each.title ?? "", 60)}`.trimEnd()).join("");

/**
 * Returns the sessions that match by id, else by name, else by the id that their own agent gave them. With a
 * `scope`, only the ids and names in that scope match. Without one, a name matches only unscoped sessions.
 */
export function exactMatches(db: Database, reference: string, scope?: string): Summary[] {
  const wanted = reference.normalize("NFC");
  const found =
    scope === undefined
      ? summariesWhere(db, "WHERE id = ?1 OR (name = ?1 AND scope IS NULL) OR source_id = ?1", wanted)
      : summariesWhere(db, "WHERE (id = ?1 AND scope = ?2) OR (name = ?1 AND scope = ?2)", wanted, scope);
  return bestMatches(wanted, found);
}

/** Narrows exact matches to those by id or, if there are none, to those by name. */
export function bestMatches(wanted: string, found: Summary[]): Summary[] {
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
    `"${reference}" could be ${matches.length} sessions. Use one of their ids:${candidates}`,
  );
}

/** Returns the damaged sessions that seem to have lost their header, and so perhaps their name. */
const damagedAndUnnamed = (db: Database): Summary[] =>
  summariesWhere(
    db,
    "WHERE name IS NULL AND source_id IS NULL AND workdir IS NULL AND summary ->> 'damaged' > 0",
  );

export function checkReference(reference: string): void {
  if (typeof reference !== "string")
    throw new TurnlogError("bad_usage", "Name a session, by its id or its name.");
}

export const noSession = (reference: string): string => `There is no session "${clip(reference, 80)}".`;

/** Finds one session, or throws. With `inFull`, as for deleting, only an id may be shortened, not a name. */
export async function resolveSession(catalog: Catalog, reference: string, inFull = false): Promise<Summary> {
  checkReference(reference);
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
    // Suggest no similar sessions, since a server may pass the message on to its users.
    const nameless = catalog.reach.scope === undefined ? catalog.read(damagedAndUnnamed) : [];
    const ids = nameless.map(({ id }) => id).join(", ");
    const unread = ids && ` It may be one of these damaged sessions, whose names cannot be read: ${ids}.`;
    throw new TurnlogError("not_found", noSession(reference) + unread);
  }
  const lookUp = (db: Database) => {
    const exact = exactMatches(db, reference);
    if (exact.length > 0) return exact;
    return prefixMatches(db, reference).filter(
      ({ id }) => !inFull || (id.startsWith(reference) && reference.length >= SHORTEST_ID_START),
    );
  };
  // Before reporting no match, check every transcript, in case one was edited outside turnlog.
  const match =
    onlyOne(reference, catalog.readChecked(lookUp)) ??
    onlyOne(reference, catalog.read(lookUp, { check: "all" }));
  if (match) return match;

  const { nearLabels } = await import("./text/fuzzy.js");
  const { started, near, nameless } = catalog.read((db) => {
    const started = prefixMatches(db, reference);
    const near = started.length > 0 ? started : summariesOf(db, nearLabels(allLabels(db), reference));
    return { started, near, nameless: damagedAndUnnamed(db) };
  });
  const lines = [noSession(reference)];
  if (started.length > 0) lines.push("This command takes a name only in full.");
  if (near.length > 0) lines.push(`Did you mean:${listed(near.slice(0, 5))}`);
  const unread = `\n${plural(nameless.length, "transcript")} could not be read far enough to learn a name:${listed(nameless)}`;
  throw new TurnlogError("not_found", lines.join(" ") + (nameless.length > 0 ? unread : ""), {
    hint: near.length + nameless.length > 0 ? undefined : "list-sessions",
  });
}

export const nameTaken = (name: string, holder = "another session"): TurnlogError =>
  new TurnlogError("name_taken", `The name "${name}" is taken, by ${holder}. Choose another.`, {
    hint: "as-name",
  });

export function checkNameIsFree(db: Database, name: string, forId?: string, scope?: string): void {
  const holder = exactMatches(db, name, scope).find((session) => session.id !== forId);
  if (holder) throw nameTaken(name, `session ${holder.id}`);
}

/** Returns the sessions whose id, name or id in their own agent is exactly `reference`. */
export const findExactly = (catalog: Catalog, reference: string): Summary[] =>
  catalog.readChecked((db) => exactMatches(db, reference, catalog.reach.scope));
