/** Finds sessions in ledgers (checkpoint logs), which can predate a session's import and outlive it. */
import { TurnlogError } from "../model/errors.js";
import { importedId } from "../model/ids.js";
import { readRegistry } from "../workspaces/registry.js";
import { mayBelongTo, sessionsOf } from "./entries.js";
import { type Checkout, readLedger } from "./ledger.js";

const sessionsIn = (checkout: Checkout): Promise<Set<string>> =>
  readLedger(checkout, (ledger) => new Set(ledger.since(0).flatMap(sessionsOf)));

/** Returns the other workspaces in `roots`, which has each one's root by its id. */
const otherCheckouts = (checkout: Checkout, roots = readRegistry(checkout.home).paths): Checkout[] =>
  [...roots].flatMap(([id, root]) => (id === checkout.id ? [] : [{ ...checkout, id, root }]));

/**
 * Returns the session that `reference` names: by id, by its agent's own id or, unless `exact`, by id prefix.
 * Other workspaces' ledgers are searched only if this one has no match. Throws if several sessions match.
 */
export async function sessionInLedgers(
  checkout: Checkout,
  reference: string,
  { agents, exact }: { agents: readonly string[]; exact?: boolean },
): Promise<string | undefined> {
  const imported = agents.map((agent) => importedId(agent, reference));
  const isMatch = (id: string) =>
    id === reference || imported.includes(id) || (!exact && reference !== "" && id.startsWith(reference));
  const matches = new Set([...(await sessionsIn(checkout))].filter(isMatch));
  const { paths, displaced, pulled } = readRegistry(checkout.home);
  const everyRoot = new Map([...pulled, ...displaced, ...paths]);
  for (const other of matches.size > 0 ? [] : otherCheckouts(checkout, everyRoot))
    for (const id of await sessionsIn(other)) if (isMatch(id)) matches.add(id);
  if (matches.size > 1)
    throw new TurnlogError("ambiguous", `"${reference}" could be ${matches.size} sessions. Use a longer id.`);
  return [...matches][0];
}

const hasCheckpoints = (checkout: Checkout, session: string) =>
  readLedger(checkout, (ledger) =>
    ledger.since(0).some((record) => record.type === "checkpoint" && mayBelongTo(record, session)),
  );

/** Returns the roots of other workspaces with a session's checkpoints, or [] if this one has any. */
export async function rootsElsewhere(checkout: Checkout, session: string): Promise<string[]> {
  const roots: string[] = [];
  for (const other of (await hasCheckpoints(checkout, session)) ? [] : otherCheckouts(checkout))
    if (await hasCheckpoints(other, session)) roots.push(other.root);
  return roots;
}

/** Returns the ids of a session's turns that the ledger has recorded, newest first. */
export const turnsInLedger = (checkout: Checkout, session: string): Promise<string[]> =>
  readLedger(checkout, (ledger) => {
    const turns = ledger
      .since(0)
      .flatMap((record) => ("turn" in record && sessionsOf(record).includes(session) && record.turn) || []);
    return [...new Set(turns)].reverse();
  });
