import { AGENTS } from "../agents/registry.js";
import { choiceByPrefix } from "../model/options.js";
import type { Output } from "./output.js";
import { safeLine } from "./safe-text.js";

const SOURCES = [...AGENTS.map(({ id }) => id), "turnlog"];

/** Warns of an unknown `--source`, probably a typo. It is no error: a newer turnlog may know that agent. */
export function checkSources(out: Output, sources: string[]): void {
  for (const source of sources.filter((each) => !SOURCES.includes(each))) {
    const meant = choiceByPrefix(source, SOURCES);
    const advice = meant ? `Did you mean ${meant}?` : `These are: ${SOURCES.join(", ")}.`;
    out.note(
      `turnlog: warning: "${safeLine(source)}" is not one of the agents that --source knows. ${advice}`,
    );
  }
}
