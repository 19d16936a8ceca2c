/** `/turnlog-undo`, as a person types it into an agent. */
export const UNDO_COMMAND = "turnlog-undo";
export const UNDO_DESCRIPTION = "Take back the file changes of the last turn, keeping your own edits";

/** The words after the command, if a prompt is that command and nothing else. Quotes keep a path whole. */
export function undoArguments(prompt: string): string[] | undefined {
  const [whole, rest = ""] = /^\s*[/$]?turnlog-undo(?:[ \t]+(--[^\n]*))?\s*$/.exec(prompt) ?? [];
  if (whole === undefined) return undefined;
  return Array.from(
    rest.matchAll(/"([^"]*)"|'([^']*)'|\S+/g),
    ([word, double, single]) => double ?? single ?? word,
  );
}

/** In a command's file, it says that turnlog may replace or remove it. */
export const COMMAND_MARK = "# Written by turnlog --install-hooks, which overwrites any edits.";
