/** What the tools reach through the server. It locks a session only to import, and holds nothing between calls. */

import { search } from "../../catalog/search.js";
import type { StoreContext } from "../../catalog/store-context.js";
import { storedNotes } from "../../notes/log.js";
import { storedSource } from "../../projection/record-source.js";
import type { ToolHost } from "../scope.js";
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
    async search(query, { thisProject, limit }) {
      context.catalog.beginOperation();
      return search(context, query, { allProjects: !thisProject, limit, mask: true });
    },
  });
}
