import { plural } from "../../model/text.js";
import { type Run, sessionFilter } from "../invocation.js";
import { offerSync } from "../show-imports.js";
import { printSessions } from "../show-sessions.js";

export const run: Run = async ({ options, out, store }) => {
  const listing = await (await store()).list({
    ...sessionFilter(options),
    sort: options.sort,
    limit: options.limit,
  });
  if (out.json) return out.value(listing);

  const { sessions, total, elsewhere, project } = listing;
  if (sessions.length > 0) await printSessions(out, sessions);
  if (total === 0) out.note(project ? `No sessions in ${project.path}.` : "No sessions.");
  if (total > sessions.length) out.note(`${total - sessions.length} more: -n ${total} shows them all.`);
  if (elsewhere > 0)
    out.note(`${plural(elsewhere, "session")} in other projects: --all-projects shows them.`);
  if (total + elsewhere === 0) await offerSync(out, await store());
};
