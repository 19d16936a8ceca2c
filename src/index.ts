/** The package's public face. Whatever is exported here is documented in docs/library.md, and is kept. */
export type { ArtifactMatches } from "./artifacts/grep.js";
export type { ArtifactPage, PageOptions } from "./artifacts/read.js";
export type { Exported } from "./bundles/export.js";
export type { Found, Hit } from "./catalog/search.js";
export type { CheckpointInfo } from "./checkpoints/describe.js";
export type { Reversal } from "./checkpoints/reverse.js";
export type { CheckpointList } from "./checkpoints/review.js";
export type { Experience } from "./experiences/experiences.js";
export { checkHooks } from "./integrations/hooks/install/check.js";
export {
  type HookChanges,
  type HookOptions,
  installHooks,
  uninstallHooks,
} from "./integrations/hooks/install/install.js";
export { type AttachOptions, attachSession } from "./integrations/recorder/attach.js";
export { type Killed, type KillOptions, killSession } from "./integrations/recorder/kill.js";
export { type Ran, type Running, type RunOptions, runProgram } from "./integrations/recorder/run.js";
export { type ErrorCode, TurnlogError, type Warning } from "./model/errors.js";
export type { Message, Part, Target } from "./model/message.js";
export type { Format, SessionRecord } from "./model/records.js";
export type { Pin } from "./model/step.js";
export type { Status, Summary } from "./model/summary.js";
export type { Usage } from "./model/usage.js";
export type { Note } from "./notes/notes.js";
export type { Summarizer } from "./projection/compaction.js";
export type { Dialect } from "./projection/dialects/dialects.js";
export type { Dropped } from "./projection/drop.js";
export type { Explanation, Projection } from "./projection/project.js";
export type { Requests } from "./projection/renderers/requests.js";
export type { Compaction, CompactOptions } from "./store/compacting.js";
export type { Deleted, DeleteOptions, Pruned, PruneOptions } from "./store/deleting.js";
export type { ExportOptions } from "./store/exporting.js";
export type { Imported, ImportOptions } from "./store/importing.js";
export type { Listing, ListOptions } from "./store/listing.js";
export type { GcOptions } from "./store/mending.js";
export type { NotesOptions } from "./store/noting.js";
export type { SessionOptions } from "./store/opening.js";
export type { ProjectOptions } from "./store/projecting.js";
export type { EventOptions, FollowingOptions } from "./store/reading.js";
export type { Relinked } from "./store/relinking.js";
export type { RewindOptions, Rewound } from "./store/rewind.js";
export type { SearchOptions } from "./store/searching.js";
export type { AppendOptions, CloseOptions, Session } from "./store/session.js";
export type { SetupOptions } from "./store/shaping.js";
export type { UsageOptions, UsageResult } from "./store/spending.js";
export { type Masker, openStore, type Store } from "./store/store.js";
export type { History, Synced, SyncOptions, WatchOptions } from "./store/syncing.js";
export type { Tabs } from "./store/tabs.js";
export type {
  CaptureOptions,
  CheckpointListOptions,
  ReverseOptions,
  Workspace,
  WriteOptions,
} from "./store/workspace.js";
export type { ToolHook, ToolOptions } from "./tools/policy.js";
export type { ToolResult, Toolset } from "./tools/toolset.js";
export type { Diagnosis, Finding } from "./upkeep/doctor.js";
export type { Collected } from "./upkeep/gc.js";
export type { RepairResult } from "./upkeep/repair.js";
export type { StoreOptions } from "./workspaces/environment.js";
