/** Loaders for the sets of sessions that the browser lists: a project, children, search results or tabs. */
import type { Hit } from "../../catalog/text/find-text.js";
import type { Summary } from "../../model/summary.js";
import type { ListOptions } from "../../operations/list.js";
import type { Browser } from "./browser.js";

const ALL = Number.MAX_SAFE_INTEGER;
const MOST_FOUND = 100;

export interface SessionGroup {
  title: string;
  sessions: Summary[];
  /** The message to show if `sessions` is empty. */
  empty: string;
  /** Sessions by their parent's id (null for none), if the loader fetched children. */
  children?: Map<string | null, Summary[]>;
  hits?: Map<string, Hit[]>;
}

export type GroupLoader = () => Promise<SessionGroup>;

function groupBy<Item, Key>(items: Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) groups.get(keyOf(item))?.push(item) ?? groups.set(keyOf(item), [item]);
  return groups;
}

/**
 * Returns a loader for the sessions that match `scope`. It also fetches children, so that each row can show
 * how many it has. Each load reads `scope` again, so a caller may change that object between loads.
 */
export const listed =
  (browser: Browser, scope: ListOptions): GroupLoader =>
  async () => {
    const { sessions, project } = await browser.store.list({ ...scope, roots: false, limit: ALL });
    const ids = new Set<string | null>(sessions.map(({ id }) => id));
    const archive = scope.archived === true;
    return {
      title: `${archive ? "Archive of" : "Sessions in"} ${project ? browser.shown(project.path) : "all projects"}`,
      sessions: scope.roots === false ? sessions : sessions.filter(({ parentId }) => !ids.has(parentId)),
      children: groupBy(sessions, ({ parentId }) => parentId),
      empty: archive
        ? "Nothing is archived. Press A to go back."
        : project
          ? "No sessions here. Press p for all projects, or A for the archive."
          : "No sessions yet. Bring some in with turnlog --import-session PATH, or record one with --run.",
    };
  };

export const childrenOf =
  (browser: Browser, parent: Summary): GroupLoader =>
  async () => ({
    title: `Children of ${browser.label(parent)}`,
    sessions: (await browser.store.list({ children: parent.id, sort: "created", limit: ALL })).sessions,
    empty: "This session has no children.",
  });

export const found =
  (browser: Browser, query: string, { archived }: ListOptions): GroupLoader =>
  async () => {
    const options = { archived, limit: MOST_FOUND, mask: browser.masker !== undefined };
    const all = await browser.store.search(query, options);
    const { sessions, hits, total } = (all.total === 0 && all.partial) || all;
    const exact = all.total === 0 && all.partial ? "No session has every word; closest to" : "Search for";
    const best = total > sessions.length ? ` (the best ${sessions.length} of ${total})` : "";
    return {
      title: `${all.mode === "fuzzy" ? "No text matches; names near" : exact} ${browser.shown(query)}${best}`,
      sessions,
      hits: groupBy(hits, ({ sessionId }) => sessionId),
      empty: "No matches. For the start of a word, try word*",
    };
  };

export const tabs =
  (browser: Browser): GroupLoader =>
  async () => ({
    title: "Tabs",
    sessions: (await browser.store.tabs()).tabs,
    empty: "No tabs are open. Press t on a session to open one.",
  });
