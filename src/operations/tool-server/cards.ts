/**
 * Cards are small files that tell the MCP server which session is calling, for agents that tell only their
 * hooks. A hook writes one card for the turn, and one just before each call to a turnlog tool:
 *
 *     callers/<session>            the turn
 *     callers/<session>.<digest>   a call, by a hash of its tool and arguments
 *
 * A card is valid only while its session's lease (the marker that it is running) has not expired.
 */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../model/ids.js";
import { asObject, asString, type JsonObject, rest, tryParse } from "../../model/json.js";
import { leasedUntil } from "../../sessions/session-lock.js";
import { ifPresent, removeFile, writeAtomically } from "../../storage/files.js";
import type { Home } from "../../storage/home.js";

export interface Card {
  session: string;
  agent: string;
  /** The folder that the agent was started in. */
  project: string;
  transcript?: string;
  /** The call's hash, from `callDigest`. Absent on a turn's card. */
  call?: string;
}

/** Removes the parameter that Gemini CLI adds to every tool. */
export const ownArguments = (input: JsonObject): JsonObject => rest(input, "wait_for_previous") ?? {};

/** Hashes a call's tool and arguments, ignoring the order of the arguments. */
export function callDigest(tool: string, input: JsonObject): string {
  const keys = Object.keys(ownArguments(input)).sort();
  return sha256(JSON.stringify([tool, keys.map((key) => [key, input[key]])])).slice(0, 16);
}

const pathOf = (home: Home, { session, call }: Pick<Card, "session" | "call">) =>
  join(home.paths.callers, call ? `${session}.${call}` : session);

function cardNames(home: Home): Pick<Card, "session" | "call">[] {
  return (ifPresent(() => readdirSync(home.paths.callers)) ?? []).flatMap((name) => {
    const [, session, call] = /^([0-9a-f]{16})(?:\.([0-9a-f]{16}))?$/.exec(name) ?? [];
    return session ? [{ session, call }] : [];
  });
}

export function leaveCard(home: Home, card: Card): void {
  const { agent, project, transcript } = card;
  writeAtomically(pathOf(home, card), JSON.stringify({ agent, project, transcript }), {
    flush: false,
    staging: home.paths.staging,
  });
}

export const removeCard = (home: Home, card: Pick<Card, "session" | "call">): void =>
  removeFile(pathOf(home, card));

/** Removes the cards of sessions with no lease, whose turn has ended or whose agent crashed. */
export function sweepCards(home: Home): void {
  for (const card of cardNames(home)) if (!leasedUntil(home, card.session)) removeCard(home, card);
}

export function readCards(home: Home): Card[] {
  return cardNames(home).flatMap((name) => {
    const text = leasedUntil(home, name.session) && ifPresent(() => readFileSync(pathOf(home, name), "utf8"));
    const { agent, project, transcript } = asObject(text && tryParse(text));
    const sound = typeof agent === "string" && typeof project === "string";
    return sound ? [{ ...name, agent, project, transcript: asString(transcript) }] : [];
  });
}
