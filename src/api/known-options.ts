/** A misspelt option would silently leave the default on. It is only a warning, since callers may always have passed more. */
import type { ListOptions, SessionFilter } from "../catalog/list.js";
import type { SearchOptions } from "../catalog/search.js";
import type { UsageOptions } from "../catalog/usage.js";
import { clip } from "../model/text.js";
import type { StoppableCompactOptions } from "../projection/compactor.js";
import type { MessageListOptions } from "../projection/conversation.js";
import type { ProjectOptions } from "../projection/request.js";
import type { SetupOptions } from "../projection/setup.js";
import type { SessionChanges } from "../sessions/facts.js";
import type { DeleteOptions } from "../upkeep/delete.js";
import type { GcOptions } from "../upkeep/gc.js";
import type { Environment, StoreOptions } from "../workspaces/environment.js";
import type { AppendOptions } from "./drafts.js";
import type { SessionOptions } from "./open-session.js";

/** The compiler refuses a list that lacks one of the type's fields, or has another. */
const fieldsOf =
  <Options>() =>
  <const Names extends readonly (keyof Options)[]>(
    names: Names &
      ([Exclude<keyof Options, Names[number]>] extends [never]
        ? unknown
        : { lacks: Exclude<keyof Options, Names[number]> }),
  ): Names =>
    names;

const FILTER = fieldsOf<SessionFilter>()([
  "project",
  "allProjects",
  "repo",
  "archived",
  "roots",
  "children",
  "profile",
  "group",
  "source",
  "metadata",
  "since",
  "until",
  "model",
  "branch",
]);
const CHANGES = fieldsOf<SessionChanges>()(["title", "profile", "metadata"]);
const COMPACT = fieldsOf<StoppableCompactOptions>()(["summarize", "signal"]);

const KNOWN = {
  openStore: fieldsOf<StoreOptions>()([
    "home",
    "env",
    "cwd",
    "durability",
    "settings",
    "exact",
    "badSettings",
    "mask",
    "maskTitles",
    "onWarning",
    "askPassphrase",
    "onProgress",
  ]),
  session: fieldsOf<SessionOptions>()([
    ...CHANGES,
    "workdir",
    "ephemeral",
    "parent",
    "settings",
    "waitMs",
    "dryRun",
  ]),
  update: CHANGES,
  list: fieldsOf<ListOptions>()([...FILTER, "sort", "limit", "cursor"]),
  search: fieldsOf<SearchOptions>()([
    ...FILTER,
    "session",
    "role",
    "hits",
    "literal",
    "limit",
    "sort",
    "mask",
  ]),
  usage: fieldsOf<UsageOptions>()([
    "since",
    "until",
    "model",
    "source",
    "branch",
    "profile",
    "group",
    "project",
    "repo",
    "allProjects",
    "session",
    "by",
  ]),
  delete: fieldsOf<DeleteOptions>()(["dryRun", "experiences", "only"]),
  gc: fieldsOf<GcOptions>()(["olderThanDays", "dryRun", "force"]),
  append: fieldsOf<AppendOptions>()(["from", "id", "metadata"]),
  messages: fieldsOf<MessageListOptions>()(["limit", "before"]),
  project: fieldsOf<ProjectOptions>()([
    "to",
    "budget",
    "cacheBreakpoints",
    "omitReasoning",
    "openEnded",
    "whole",
  ]),
  configure: fieldsOf<SetupOptions>()(["system", "tools"]),
  compact: [...COMPACT, "dryRun"],
  autoCompact: [...COMPACT, "budget"],
};

export function checkOptions(environment: Environment, call: keyof typeof KNOWN, options: object): void {
  const known: readonly string[] = KNOWN[call];
  for (const name in options) {
    if (known.includes(name) || Reflect.get(options, name) === undefined) continue;
    const message = `${call}() has no option "${clip(name, 60)}", and ignores it. It has ${known.join(", ")}.`;
    environment.warnOnce({ code: "option", message });
  }
}
