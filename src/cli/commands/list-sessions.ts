import { plural } from "../../model/text.js";
import { type Run, sessionFilter } from "../invocation.js";
import { offerSync } from "../show-imports.js";
import { printSessions } from "../show-sessions.js";

const NARROWING = ["since", "until", "source", "model", "branch"] as const;

export const run: Run = async ({ options, out, store }) => {
  const listing = await (await store()).list({
    ...sessionFilter(options),
    sort: options.sort,
    limit: options.limit,
  });
  if (out.json) return out.value(listing);

  const { sessions, total, elsewhere, project } = listing;
  if (sessions.length > 0) await printSessions(out, sessions);
  const filtered = NARROWING.some((name) => options[name] !== undefined);
  if (total === 0) out.note(`No ${filtered ? "such " : ""}sessions${project ? ` in ${project.path}` : ""}.`);
  if (total > sessions.length) out.note(`${total - sessions.length} more: -n ${total} shows them all.`);
  if (elsewhere > 0)
    out.note(`${plural(elsewhere, "session")} in other projects: --all-projects shows them.`);
  if (total + elsewhere === 0) await offerSync(out, await store());
};
