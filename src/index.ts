/** The package's public API. Every export is documented in docs/library.md, and must stay compatible. */

export type { Unknown } from "./agents/unknown.js";
export type { AppendOptions } from "./api/drafts.js";
export type { SessionOptions } from "./api/open-session.js";
export type { CloseOptions, Session } from "./api/session.js";
export { type Masker, openStore, type Scope, type Store } from "./api/store.js";
export type { Workspace } from "./api/workspace.js";
export type { Found, Hit, Matches } from "./catalog/text/find-text.js";
export type { GivenSettings } from "./config/layers.js";
export type { Summarizer } from "./context/compaction.js";
export type { Compaction, CompactOptions } from "./context/compactor.js";
export type { CustomRecord, MessageListOptions, StoredMessage } from "./context/conversation.js";
export type { Dialect } from "./context/dialects/dialects.js";
export type { Dropped } from "./context/drop.js";
export type { Explanation, Projection } from "./context/project.js";
export type { Requests } from "./context/renderers/requests.js";
export type { ProjectOptions } from "./context/request.js";
export type { SetupOptions } from "./context/setup.js";
export type { ToolHook, ToolOptions } from "./context/tools/policy.js";
export type { Toolset } from "./context/tools/toolset.js";
export type { ToolResult } from "./context/tools/types.js";
export type { CheckpointList } from "./files/checkpoints.js";
export type { CheckpointInfo } from "./files/describe.js";
export type {
  CaptureOptions,
  CheckpointListOptions,
  FileAtOptions,
  ReverseOptions,
  SourceOptions,
  WriteOptions,
} from "./files/options.js";
export type { Reversal } from "./files/undo/undo.js";
export { checkHooks } from "./integrations/hooks/install/check.js";
export {
  type HookChanges,
  type HookOptions,
  type InstallOptions,
  installHooks,
  uninstallHooks,
} from "./integrations/hooks/install/install.js";
export { type AttachOptions, attachSession } from "./integrations/recorder/attach.js";
export { type Killed, type KillOptions, killSession } from "./integrations/recorder/kill.js";
export { type Ran, type Running, type RunOptions, runProgram } from "./integrations/recorder/run.js";
export type { Ending } from "./model/ending.js";
export { type ErrorCode, TurnlogError, type Warning } from "./model/errors.js";
export type { Message, Part, Target } from "./model/message.js";
export type { MessageMetadata, Metadata, SessionMetadata } from "./model/metadata.js";
export type { DryRunOption } from "./model/options.js";
export type { Format, SessionRecord } from "./model/records.js";
export type { Pin } from "./model/step.js";
export type { Status, Summary } from "./model/summary.js";
export type { Usage } from "./model/usage.js";
export type { Cleaned, CleanOptions } from "./operations/backup/clean-remote.js";
export type { Pulled, PullOptions } from "./operations/backup/pull.js";
export type { Pushed, PushOptions } from "./operations/backup/push.js";
export type { Verified } from "./operations/backup/verify-remote.js";
export type { Exported } from "./operations/bundles/write.js";
export type { Commit, CommitSession, Commits, CommitsOptions } from "./operations/commits/commits.js";
export type { WrittenNotes } from "./operations/commits/write-notes.js";
export type { Deleted, DeleteOptions } from "./operations/delete.js";
export type { DigestOptions } from "./operations/digest/digest.js";
export type {
  Digest,
  DigestCheckout,
  DigestFile,
  DigestRepository,
  DigestSession,
} from "./operations/digest/report.js";
export type { Diagnosis, Finding } from "./operations/doctor.js";
export type { Erased } from "./operations/erase.js";
export type { EventOptions, FollowingOptions, LogOptions } from "./operations/events.js";
export type { ExportOptions } from "./operations/export/export.js";
export type { Collected, GcOptions } from "./operations/gc.js";
export type { Imported, ImportOptions } from "./operations/import/import.js";
export type { History, Synced, SyncOptions, WatchOptions } from "./operations/import/sync.js";
export type { Inspection } from "./operations/inspect.js";
export type { Limits, LimitsOptions, LimitWindow } from "./operations/limits.js";
export type { Facets, Listing, ListOptions } from "./operations/list.js";
export type { NotesOptions } from "./operations/notes.js";
export type { Packed, PackOptions, UnpackOptions } from "./operations/pack.js";
export type { Pruned, PruneOptions } from "./operations/prune.js";
export type { Recalled, RecalledItem, RecallOptions } from "./operations/recall/recall.js";
export type { Relinked } from "./operations/relink.js";
export type { RepairResult } from "./operations/repair.js";
export type { Resumed, ResumeOptions } from "./operations/resume/resume.js";
export type { Blame, BlamedLine, BlameOptions } from "./operations/review/blame.js";
export type { ChangedFile } from "./operations/review/changed-files.js";
export type { Changes, ChangesOptions, TurnChanges } from "./operations/review/changes.js";
export type { FileDetails } from "./operations/review/file-details.js";
export type { RewindOptions, Rewound } from "./operations/rewind.js";
export type { Scan, ScanOptions, Secret } from "./operations/scrub/scan.js";
export type { ScrubOptions, ScrubResult } from "./operations/scrub/scrub.js";
export type { SecretPlace } from "./operations/scrub/survey.js";
export type { SearchOptions } from "./operations/search.js";
export { type StatusLine, type StatusLineOptions, statusLine } from "./operations/statusline.js";
export type { Tabs } from "./operations/tabs.js";
export type { UpdatedPrices, UpdatePricesOptions } from "./operations/update-prices.js";
export type { UsageOptions, UsageResult } from "./operations/usage.js";
export type { ArtifactMatches } from "./sessions/artifacts/grep.js";
export type { ArtifactPage, PageOptions } from "./sessions/artifacts/read.js";
export type { SessionChanges } from "./sessions/facts.js";
export type { LogRecord } from "./sessions/log.js";
export type { Note } from "./sessions/notes/notes.js";
export type { DiagnosticsEvents } from "./storage/channels.js";
export type { StoreOptions } from "./workspaces/environment.js";
export type { Experience } from "./workspaces/experiences.js";
