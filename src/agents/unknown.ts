import { agentById } from "./registry.js";

const NAMES_SHOWN = 5;

/** What one version of an agent has written that turnlog does not understand. */
export interface Unknown {
  source: string;
  version: string | null;
  /** How many entries there are of each kind. */
  kinds: Record<string, number>;
  /** Tables of its database that have rows. These are not imported. */
  tables: string[];
}

export function describeUnknown({ source, version, kinds, tables }: Unknown): string {
  const some = (names: string[]) =>
    names.slice(0, NAMES_SHOWN).join(", ") +
    (names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "");
  const entries = Object.entries(kinds).map(([kind, count]) => `${kind} (${count})`);
  const facts = [
    entries.length > 0 && `entries that turnlog keeps but does not understand: ${some(entries)}`,
    tables.length > 0 && `tables that turnlog does not read: ${some(tables)}`,
  ];
  const agent = [agentById(source)?.name ?? source, version].filter(Boolean).join(" ");
  return `${agent} has ${facts.filter(Boolean).join("; and ")}. A newer turnlog may read them.`;
}
