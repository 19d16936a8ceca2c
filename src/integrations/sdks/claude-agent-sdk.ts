/** `turnlog/claude-agent-sdk`: a `SessionStore` that keeps the SDK's sessions in turnlog. */
import { foldSessionSummary } from "@anthropic-ai/claude-agent-sdk";
import type { Reader } from "../../agents/reader.js";
import { agentById } from "../../agents/registry.js";
import { TurnlogError } from "../../model/errors.js";
import { asObject, asString, type JsonObject } from "../../model/json.js";
import type { Draft, SessionRecord } from "../../model/records.js";
import type { Summary } from "../../model/summary.js";
import { KeyedSessions, nameFor, type Sessions } from "./keyed-sessions.js";
import { checkPeer } from "./peer-version.js";

export interface SessionKey {
  projectKey: string;
  sessionId: string;
  subpath?: string;
}

export interface SessionStoreEntry {
  type: string;
  uuid?: string;
  timestamp?: string;
  [field: string]: unknown;
}

export interface ClaudeSessionStore {
  append(key: SessionKey, entries: SessionStoreEntry[]): Promise<void>;
  load(key: SessionKey): Promise<SessionStoreEntry[] | null>;
  listSessions(projectKey: string): Promise<{ sessionId: string; mtime: number }[]>;
  listSessionSummaries(
    projectKey: string,
  ): Promise<{ sessionId: string; mtime: number; data: Record<string, unknown> }[]>;
  delete(key: SessionKey): Promise<void>;
  listSubkeys(key: Omit<SessionKey, "subpath">): Promise<string[]>;
}

/** The UUIDs of the stored entries. The SDK resends a batch if it gets no confirmation. */
class SeenEntries {
  readonly uuids = new Set<unknown>();
  count = 0;
  /** The last batch whose append failed, and what `count` would be had it been stored all the same. */
  inDoubt: { batch: string; count: number } | undefined;

  add({ native }: SessionRecord): void {
    if (native !== undefined) this.count++;
    const { uuid } = asObject(native);
    if (uuid) this.uuids.add(uuid);
  }
}

const NO_FILES = { path: "", stem: "", folder: "", text: () => undefined, values: () => [] };

/** Converts an entry to a record for lists, search and export. The original is kept whole in `native`. */
function draftOf(reader: Reader | undefined, line: JsonObject, { sessionId, subpath }: SessionKey): Draft {
  const whole: Draft = { type: "foreign", kind: asString(line.type) ?? "unknown", native: line };
  try {
    const identity = { sourceId: sessionId, parentKey: subpath && sessionId };
    const [draft] = [reader?.read(line, {}, identity, NO_FILES) ?? []].flat().map((entry) => entry.draft);
    // Clear the entry's time so that the record gets the time of the write, which the SDK sorts by.
    if (draft?.type === "message" || draft?.type === "update")
      return { ...draft, time: undefined, native: line };
  } catch (error) {
    if (!(error instanceof TurnlogError)) throw error;
  }
  return whole;
}

const nameOf = ({ projectKey, sessionId, subpath }: SessionKey) =>
  nameFor(subpath ?? sessionId, [projectKey, sessionId, subpath ?? null]);

const factsOf = (session: Summary) => asObject(session.metadata);

/** Creates the store to pass to the SDK's `query` as `options.sessionStore`. */
export function sessionStore(store: Sessions): ClaudeSessionStore {
  checkPeer("@anthropic-ai/claude-agent-sdk", [0]);
  const sessions = new KeyedSessions(store, "claude-agent-sdk", () => new SeenEntries());

  async function options(key: SessionKey) {
    const { projectKey, sessionId, subpath } = key;
    if (subpath === undefined) return { metadata: { projectKey, sessionId } };
    const main = { projectKey, sessionId };
    await sessions.write(
      nameOf(main),
      () => options(main),
      async () => {},
    );
    return { metadata: { ...main, subpath }, parent: nameOf(main) };
  }

  /** Lists a project's sessions, except those created only as a subagent's parent, which have no summary. */
  async function listSessionSummaries(projectKey: string) {
    return (await sessions.list()).flatMap((session) => {
      const { projectKey: project, sessionId, summary } = factsOf(session);
      return project === projectKey && summary
        ? { sessionId: String(sessionId), mtime: Date.parse(session.updatedAt), data: asObject(summary) }
        : [];
    });
  }

  return {
    async append(key, entries) {
      if (entries.length === 0) return;
      const batch = JSON.stringify(entries);
      const given: (SessionStoreEntry & JsonObject)[] = JSON.parse(batch);
      await sessions.write(
        nameOf(key),
        () => options(key),
        async (session, seen) => {
          const { uuids, inDoubt } = seen;
          // Some entries, such as titles, have no UUID that would show a retry.
          const wasStored = inDoubt?.batch === batch && inDoubt.count === seen.count;
          seen.inDoubt = undefined;
          if (wasStored) return;
          const inBatch = new Set<string>();
          const fresh = given.filter(({ uuid }) => {
            if (!uuid) return true;
            const isNew = !uuids.has(uuid) && !inBatch.has(uuid);
            inBatch.add(uuid);
            return isNew;
          });
          const reader = (await agentById("claude-code")?.reader())?.reader;
          const drafts = fresh.map((line) => draftOf(reader, line, key));
          if (key.subpath === undefined) {
            const facts = factsOf(session.summary());
            const previous = facts.summary
              ? { sessionId: key.sessionId, mtime: 0, data: asObject(facts.summary) }
              : undefined;
            const summary = JSON.stringify(foldSessionSummary(previous, key, fresh).data);
            if (summary !== JSON.stringify(facts.summary))
              drafts.push({ type: "update", metadata: { ...facts, summary: JSON.parse(summary) } });
          }
          seen.inDoubt = { batch, count: seen.count + fresh.length };
          await session.appendDrafts(() => drafts);
          seen.inDoubt = undefined;
        },
      );
    },
    async load(key) {
      const entries = await sessions.read(nameOf(key), (_, id) => sessions.natives(id));
      return entries?.length ? (entries as SessionStoreEntry[]) : null;
    },
    listSessionSummaries,
    listSessions: async (projectKey) =>
      (await listSessionSummaries(projectKey)).map(({ sessionId, mtime }) => ({ sessionId, mtime })),
    delete: (key) => sessions.delete(nameOf(key)),
    async listSubkeys({ projectKey, sessionId }) {
      const children = await sessions.read(nameOf({ projectKey, sessionId }), (_, id) => sessions.list(id));
      return (children ?? []).flatMap((child) => asString(factsOf(child).subpath) ?? []).reverse();
    },
  };
}
