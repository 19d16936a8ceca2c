/** Every file name in a store and in a workspace. Only ids and hashes ever become part of one. */
import { join, sep } from "node:path";
import type { Format } from "../model/records.js";

export const LEASE = ".agent";

export type Layout = ReturnType<typeof layout>;

export function layout(root: string) {
  const sessions = join(root, "sessions");
  const blobs = join(root, "blobs");
  const running = join(root, "running");
  return {
    root,
    sessions,
    // Joined by hand: a listing does this for every session.
    transcript: (id: string, format: Format) => `${sessions}${sep}${id}.${format}`,
    /** A packed transcript lies where the plain one was. */
    packs: sessions,
    meta: (id: string) => join(sessions, `${id}.meta.json`),
    usage: (id: string) => join(sessions, `${id}.usage.jsonl`),
    /** Lets an import go on without reading the transcript. Derived. */
    importState: (id: string) => join(sessions, `${id}.import.json`),
    /** A file here says that the session may have changed since the index last saw it. */
    marks: join(root, "changed"),
    mark: (id: string) => join(root, "changed", id),
    notes: (id: string) => join(sessions, `${id}.notes`),
    /** The bytes that were cut off the end of a log after a crash. */
    torn: (log: string) => `${log}.torn`,
    /** A transcript as it was before a repair. */
    original: (id: string, number: number) => join(sessions, `${id}.original-${number}`),
    gitignore: join(root, ".gitignore"),
    storeLog: join(root, "store.log"),
    /** How to recognise the secrets that were scrubbed. */
    scrubbed: join(root, "scrubbed.log"),
    scrubLock: join(root, "locks", "scrub"),
    blobs,
    blobFolder: (hash: string) => join(blobs, hash.slice(0, 2)),
    blob: (hash: string) => join(blobs, hash.slice(0, 2), hash),
    workspaces: join(root, "workspaces"),
    ledger: (workspace: string) => join(root, "workspaces", workspace, "ledger.msgpack"),
    baseline: (workspace: string) => join(root, "workspaces", workspace, "baseline"),
    /** Which path the workspace was last found at, and in which state of `store.log`. Derived. */
    lookup: (workspace: string) => join(root, "workspaces", workspace, "lookup"),
    running,
    /** Says who holds a session's lock, while that is a running writer. */
    holder: (id: string) => join(running, id),
    /** Its time says when a hooked agent last worked in the session. */
    lease: (id: string) => join(running, `${id}${LEASE}`),
    /** What hooks tell the MCP server about who is at work. Derived, and gone when the turn ends. */
    callers: join(root, "callers"),
    /** The workspaces where a hooked session has captures open. Derived, and gone when they have ended. */
    visited: (id: string) => join(root, "callers", `${id}.workspaces`),
    /** Where a recorder takes input for its program. */
    socket: (id: string) => join(root, "sockets", id),
    sessionLock: (id: string) => join(root, "locks", `session-${id}`),
    notesLock: (id: string) => join(root, "locks", `notes-${id}`),
    ledgerLock: (workspace: string) => join(root, "locks", `workspace-${workspace}`),
    namesLock: join(root, "locks", "names"),
    tabsLock: join(root, "locks", "tabs"),
    blobsLock: join(root, "locks", "blobs"),
    storeLogLock: join(root, "locks", "store-log"),
    /** Files that are not yet complete. Nothing refers to them. */
    staging: join(root, "tmp"),
    /** A copy of turnlog for hooks to run, when they were installed from a package runner's cache. */
    runtime: join(root, "runtime"),
    runtimeLock: join(root, "locks", "runtime"),
    /** Which of the agents' files have been read as they are now. Derived. */
    synced: join(root, "sync.jsonl"),
    /** What the user has been told that the readers do not know. Derived. */
    reported: join(root, "reported.json"),
    /** What has been pushed to each remote, and pulled from it. */
    remotes: join(root, "remotes"),
    remoteLock: (remote: string) => join(root, "locks", `remote-${remote}`),
    index: join(root, "index.db"),
    /** Its time says when the index was last checked for damage. Derived. */
    indexChecked: join(root, "index.db.checked"),
    diagnostics: join(root, "logs", "turnlog.jsonl"),
    /** The diagnostics, and the failures that nobody was watching. */
    logs: join(root, "logs"),
  };
}

/** All that `layout` puts directly in the store's folder, as patterns. */
export const OWN_NAMES =
  "sessions changed blobs workspaces store.log* scrubbed.log* index.db* sync.jsonl reported.json remotes runtime running callers sockets locks tmp logs".split(
    " ",
  );

export const WORKSPACE_FOLDER = ".turnlog";

export function workspaceLayout(root: string) {
  const folder = join(root, WORKSPACE_FOLDER);
  return {
    folder,
    gitignore: join(folder, ".gitignore"),
    marker: join(folder, "workspace"),
    handoff: join(folder, "HANDOFF.md"),
    handoffs: join(folder, "handoffs"),
    handoffOf: (session: string) => join(folder, "handoffs", `${session}.md`),
    artifacts: join(folder, "artifacts"),
    artifact: (id: string) => join(folder, "artifacts", `${id}.txt`),
  };
}

export const configFiles = (folder: string): string[] => [
  join(folder, "turnlog.json"),
  join(folder, "turnlog.jsonc"),
];

export const tabsFile = (configFolder: string): string => join(configFolder, "open_tabs");

/** The files of a bundle, relative to its folder, with `/` on every platform. */
export function bundleLayout(stem: string) {
  return {
    manifest: `${stem}.bundle.json`,
    transcript: (format: Format) => `${stem}.${format}`,
    usage: `${stem}.usage.jsonl`,
    child: (id: string, format: Format) => `${stem}.children/${id}.${format}`,
    /** The exported session's or, with an id, a descendant's. */
    notes: (id?: string) => (id ? `${stem}.children/${id}.notes` : `${stem}.notes`),
    blob: (hash: string) => `blobs/${hash}`,
  };
}
