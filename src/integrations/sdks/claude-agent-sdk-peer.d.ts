/** The one function that the adapter takes from its peer. The package brings a 300 MB program, so only its own tests install it. */
declare module "@anthropic-ai/claude-agent-sdk" {
  interface Summary {
    sessionId: string;
    mtime: number;
    data: Record<string, unknown>;
  }
  export function foldSessionSummary(previous: Summary | undefined, key: object, entries: object[]): Summary;
}
