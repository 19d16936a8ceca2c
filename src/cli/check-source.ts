import { AGENTS } from "../agents/registry.js";
import type { Output } from "./output.js";
import { choiceMeant } from "./parse.js";
import { safeLine } from "./safe-text.js";

const SOURCES = [...AGENTS.map(({ id }) => id), "turnlog"];

/** A misspelt `--source` would look like an agent with no sessions. It is no error, since a newer turnlog may have stored that agent's. */
export function checkSource(out: Output, source: string): void {
  if (SOURCES.includes(source)) return;
  const meant = choiceMeant(source, SOURCES);
  const advice = meant ? `Did you mean ${meant}?` : `These are: ${SOURCES.join(", ")}.`;
  out.note(`turnlog: warning: "${safeLine(source)}" is not one of the agents that --source knows. ${advice}`);
}
