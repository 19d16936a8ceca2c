/** The kinds of line that are no part of Claude Code's conversation. */
export const PASSES_OVER = [
  // Its copies of each request, whose messages have lines of their own.
  "api-request",
  "api-request-blob",
  "api-request-route",
  "api-request-shape",
  // What it tells the model of its surroundings, which like its system prompt is kept but not projected.
  "attachment",
  // Names and settings.
  "agent-color",
  "agent-name",
  "agent-setting",
  "ai-title",
  "atis-latch",
  "bridge-session",
  "custom-title",
  "hybrid-organization",
  "memory-mode",
  "mode",
  "permission-mode",
  "pr-link",
  "repl-mode",
  "session-owner",
  "summary",
  "tag",
  "worktree-state",
  // Its own accounts and checkpoints.
  "attribution-snapshot",
  "cost-state",
  "file-history-delta",
  "file-history-snapshot",
  "last-prompt",
  "tools-used",
  // What the screen showed.
  "progress",
  "queue-operation",
  "system",
];
