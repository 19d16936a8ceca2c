/** Declares the SDK function that the adapter uses. Only its tests install the 300 MB package. */
declare module "@anthropic-ai/claude-agent-sdk" {
  interface Summary {
    sessionId: string;
    mtime: number;
    data: Record<string, unknown>;
  }
  export function foldSessionSummary(previous: Summary | undefined, key: object, entries: object[]): Summary;
}
