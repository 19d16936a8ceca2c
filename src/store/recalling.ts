/** Fetching what an id in a request stands for: a blob, a piece of a record, or the conversation before one. */
import { artifactBytes } from "../artifacts/read.js";
import type { StoreContext } from "../catalog/store-context.js";
import { TurnlogError } from "../model/errors.js";
import type { Records } from "../projection/history.js";
import { recalled } from "../projection/recall.js";
import { earlierSeq, referredSeq } from "../projection/references.js";
import type { Home } from "../storage/home.js";
import { listSessions } from "./listing.js";
import { storedSource } from "./source.js";

const unknown = (id: string, where: string) =>
  new TurnlogError(
    "not_found",
    `Nothing in ${where} has the id "${id}". Copy it exactly as the stub gives it.`,
  );

export function recall(home: Home, records: Records, id: string): string {
  const text = recalled(records, id, () => artifactBytes(home, id).toString());
  if (text === undefined) throw unknown(id, "this session");
  return text;
}

/** A reference does not name its session, but its hash knows the right one. The newest are tried first. */
export async function recallAnywhere(context: StoreContext, id: string): Promise<Uint8Array> {
  const seq = referredSeq(id);
  if (earlierSeq(id) !== undefined)
    throw new TurnlogError(
      "bad_usage",
      `"${id}" has a meaning only within its session. Read that with --session-log.`,
    );
  if (seq === undefined) return artifactBytes(context.home, id);
  const everything = {
    allProjects: true,
    archived: "both",
    roots: false,
    limit: Number.MAX_SAFE_INTEGER,
  } as const;
  for (const session of (await listSessions(context, everything)).sessions) {
    const text =
      session.revision < seq
        ? undefined
        : recalled(storedSource(context.home, session.id), id, () => undefined);
    if (text !== undefined) return Buffer.from(text);
  }
  throw unknown(id, "any session");
}
