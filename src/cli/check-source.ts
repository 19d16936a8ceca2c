import { AGENTS } from "../agents/registry.js";
import { choiceMeant } from "../model/options.js";
import type { Output } from "./output.js";
import { safeLine } from "./safe-text.js";

const SOURCES = [...AGENTS.map(({ id }) => id), "turnlog"];

/** A misspelt `--source` would look like an agent with no sessions. It is no error, since a newer turnlog may have stored that agent's. */
export function checkSources(out: Output, sources: string[]): void {
  for (const source of sources.filter((each) => !SOURCES.includes(each))) {
    const meant = choiceMeant(source, SOURCES);
    const advice = meant ? `Did you mean ${meant}?` : `These are: ${SOURCES.join(", ")}.`;
    out.note(
      `turnlog: warning: "${safeLine(source)}" is not one of the agents that --source knows. ${advice}`,
    );
  }
}
