/** What the tools reach through the server. It locks a session only to import, and holds nothing between calls. */

import { findExactly } from "../../catalog/resolve.js";
import { search } from "../../catalog/search.js";
import type { StoreContext } from "../../catalog/store-context.js";
import { TurnlogError } from "../../model/errors.js";
import { storedNotes } from "../../notes/log.js";
import { storedSource } from "../../projection/record-source.js";
import type { ToolHost } from "../types.js";
import { callerOf, type Incoming } from "./caller.js";
import { importerOfCallers } from "./catch-up.js";

/** Gives the host of each call. With `fixed`, that session is every caller's. */
export function serverHosts(
  context: StoreContext,
  fixed: string | undefined,
): (incoming: Incoming) => ToolHost {
  const { home } = context;
  const catchUp = importerOfCallers(context);

  async function sessionOf(incoming: Incoming): Promise<string> {
    const caller = callerOf(context, incoming);
    await catchUp(caller);
    return caller.session;
  }

  return (incoming) => ({
    async inSession(work) {
      context.catalog.beginOperation();
      const id = fixed ?? (await sessionOf(incoming));
      return work({ sessionId: id, source: storedSource(home, id), notes: storedNotes(home, id) });
    },
    async search(query, options) {
      context.catalog.beginOperation();
      // The error for a session that is not found would quote titles, which are not masked.
      if (options.session !== undefined && findExactly(context.catalog, options.session).length !== 1)
        throw new TurnlogError(
          "not_found",
          '"session_id" names no session. Give one from an earlier search.',
        );
      return search(context, query, { ...options, mask: true });
    },
  });
}
