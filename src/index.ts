/** The package's public face. Whatever is exported here is documented in docs/library.md, and is kept. */

export type { Unknown } from "./agents/unknown.js";
export type { AppendOptions } from "./api/drafts.js";
export type { EventOptions, FollowingOptions, LogOptions } from "./api/events.js";
export type { SessionOptions } from "./api/open-session.js";
export type { RewindOptions, Rewound } from "./api/rewind.js";
export type { Scope } from "./api/scope.js";
export type { CloseOptions, Session } from "./api/session.js";
export { type Masker, openStore, type Store } from "./api/store.js";
export type { Workspace } from "./api/workspace.js";
export type { ArtifactMatches } from "./artifacts/grep.js";
export type { ArtifactPage, PageOptions } from "./artifacts/read.js";
export type { Cleaned, CleanOptions } from "./backup/clean.js";
export type { Pulled, PullOptions } from "./backup/pull.js";
export type { Pushed, PushOptions } from "./backup/push.js";
export type { Verified } from "./backup/verify.js";
export type { ExportOptions } from "./bundles/export.js";
export type { Exported } from "./bundles/write.js";
export type { Found, Hit, Matches } from "./catalog/find-text.js";
export type { Listing, ListOptions } from "./catalog/list.js";
export type { SearchOptions } from "./catalog/search.js";
export type { Tabs } from "./catalog/tabs.js";
export type { UsageOptions, UsageResult } from "./catalog/usage.js";
export type { CheckpointInfo } from "./checkpoints/describe.js";
export type {
  CaptureOptions,
  CheckpointListOptions,
  ReverseOptions,
  WriteOptions,
} from "./checkpoints/options.js";
export type { Reversal } from "./checkpoints/reverse.js";
export type { CheckpointList } from "./checkpoints/review.js";
export type { GivenSettings } from "./config/layers.js";
export type { Experience } from "./experiences/experiences.js";
export type { Imported, ImportOptions } from "./import/import-path.js";
export type { History, Synced, SyncOptions, WatchOptions } from "./import/sync.js";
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
export type { MessageMetadata, Metadata, SessionMetadata } from "./model/metadata.js";
export type { Format, SessionRecord } from "./model/records.js";
export type { Pin } from "./model/step.js";
export type { Status, Summary } from "./model/summary.js";
export type { Usage } from "./model/usage.js";
export type { Note } from "./notes/notes.js";
export type { NotesOptions } from "./notes/read.js";
export type { StoppableSummarizer, Summarizer } from "./projection/compaction.js";
export type { Compaction, CompactOptions, StoppableCompactOptions } from "./projection/compactor.js";
export type { CustomRecord, MessageListOptions, StoredMessage } from "./projection/conversation.js";
export type { Dialect } from "./projection/dialects/dialects.js";
export type { Dropped } from "./projection/drop.js";
export type { Explanation, Projection } from "./projection/project.js";
export type { Requests } from "./projection/renderers/requests.js";
export type { ProjectOptions } from "./projection/request.js";
export type { SetupOptions } from "./projection/setup.js";
export type { Resumed, ResumeOptions } from "./resume/resume.js";
export type { Blame, BlamedLine, BlameOptions } from "./review/blame.js";
export type { ChangedFile } from "./review/changed-files.js";
export type { Changes, ChangesOptions, TurnChanges } from "./review/changes.js";
export type { Inspection } from "./review/inspect.js";
export type { SessionChanges } from "./sessions/facts.js";
export type { LogRecord } from "./sessions/log.js";
export type { DryRunOption } from "./sessions/preview.js";
export type { DiagnosticsEvents } from "./storage/channels.js";
export type { ToolHook, ToolOptions } from "./tools/policy.js";
export type { ToolResult, Toolset } from "./tools/toolset.js";
export type { Deleted, DeleteOptions } from "./upkeep/delete.js";
export type { Diagnosis, Finding } from "./upkeep/doctor.js";
export type { Collected, GcOptions } from "./upkeep/gc.js";
export type { Packed, PackOptions, UnpackOptions } from "./upkeep/pack.js";
export type { Pruned, PruneOptions } from "./upkeep/prune.js";
export type { Relinked } from "./upkeep/relink.js";
export type { RepairResult } from "./upkeep/repair.js";
export type { Scan, ScanOptions, Secret } from "./upkeep/secrets/scan.js";
export type { ScrubOptions, ScrubResult } from "./upkeep/secrets/scrub.js";
export type { SecretPlace } from "./upkeep/secrets/survey.js";
export type { StoreOptions } from "./workspaces/environment.js";
