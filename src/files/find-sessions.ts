/** Finding sessions in ledgers. Checkpoints come before their session's first import, and outlive its deletion. */
import { TurnlogError } from "../model/errors.js";
import { importedId } from "../model/ids.js";
import { readRegistry } from "../workspaces/registry.js";
import { sessionsOf } from "./entries.js";
import { type Checkout, readLedger } from "./ledger.js";

const sessionsIn = (checkout: Checkout): Promise<Set<string>> =>
  readLedger(checkout, (ledger) => new Set(ledger.since(0).flatMap(sessionsOf)));

const otherSites = (checkout: Checkout): Checkout[] =>
  [...readRegistry(checkout.home).paths].flatMap(([id, root]) =>
    id === checkout.id ? [] : [{ ...checkout, id, root }],
  );

/**
 * The one session that has `reference` as its id, as its id in its own agent or, unless `exact`, as the start of
 * its id. This workspace's ledger is searched first, and the others only if it has no match.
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
  for (const other of matches.size > 0 ? [] : otherSites(checkout))
    for (const id of await sessionsIn(other)) if (isMatch(id)) matches.add(id);
  if (matches.size > 1)
    throw new TurnlogError("ambiguous", `"${reference}" could be ${matches.size} sessions. Give more of it.`);
  return [...matches][0];
}

const hasCheckpoints = (checkout: Checkout, session: string) =>
  readLedger(checkout, (ledger) =>
    ledger.since(0).some((record) => record.type === "checkpoint" && record.sessions.includes(session)),
  );

/** The roots of the workspaces where a session has checkpoints, if this is not one of them. */
export async function rootsElsewhere(checkout: Checkout, session: string): Promise<string[]> {
  const roots: string[] = [];
  for (const other of (await hasCheckpoints(checkout, session)) ? [] : otherSites(checkout))
    if (await hasCheckpoints(other, session)) roots.push(other.root);
  return roots;
}

/** The ids of a hooked session's turns, newest first. */
export const turnsInLedger = (checkout: Checkout, session: string): Promise<string[]> =>
  readLedger(checkout, (ledger) => {
    const turns = ledger
      .since(0)
      .flatMap((record) => ("turn" in record && sessionsOf(record).includes(session) && record.turn) || []);
    return [...new Set(turns)].reverse();
  });
