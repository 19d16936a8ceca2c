/**
 * The files that an `apply_patch` script touches, both ends of a move included. The tool forgives white
 * space around a heading, so a line of context that looks like one counts too: watching a file too many
 * costs nothing.
 */
export function pathsInPatch(patch: string): string[] {
  const headings = patch.matchAll(/^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to):([^\n]+)/gm);
  return Array.from(headings, ([, path = ""]) => path.trim());
}
