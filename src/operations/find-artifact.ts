import type { StoreContext } from "../catalog/store-context.js";
import { recalled, unknownId } from "../context/recall.js";
import { earlierSeq, referredSeq } from "../context/references.js";
import { TurnlogError } from "../model/errors.js";
import { everySession } from "./list.js";

/**
 * Returns the content behind an artifact id or a message reference. A reference does not name its session, so
 * each session is tried, newest first: the hash in the reference matches only the right one. Blobs are shared
 * across the store, so a store that is limited to a scope returns a blob only if a session in that scope
 * refers to it.
 */
export async function recallAnywhere(context: StoreContext, id: string): Promise<Uint8Array> {
  const seq = referredSeq(id);
  if (earlierSeq(id) !== undefined)
    throw new TurnlogError("bad_usage", `"${id}" has a meaning only within its session.`, {
      hint: "session-log",
    });
  const { storage, scope } = context;
  if (seq === undefined) {
    const blob = scope === undefined ? id : await storage.heldBlob(id);
    if (blob !== undefined) return storage.blob(blob);
  } else
    for (const session of await everySession(context)) {
      if (session.revision < seq) continue;
      const text = await storage.read(session, (source) => recalled(source, id, () => undefined));
      if (text !== undefined) return Buffer.from(text);
    }
  throw unknownId(id, "any session");
}
