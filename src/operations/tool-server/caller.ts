/**
 * Identifies the session that made an MCP call. If that is uncertain, the call is refused, because a wrong
 * guess would expose another session's history.
 */

import { AGENTS } from "../../agents/registry.js";
import { findExactly, onlyOne } from "../../catalog/resolve.js";
import type { StoreContext } from "../../catalog/store-context.js";
import { TurnlogError } from "../../model/errors.js";
import { importedId } from "../../model/ids.js";
import { asString, type JsonObject } from "../../model/json.js";
import { type Card, callDigest, readCards } from "./cards.js";

export interface Incoming {
  /** The name that the MCP client reports. */
  client: string;
  tool: string;
  input: JsonObject;
  meta: JsonObject;
}

export interface CallingSession {
  session: string;
  /** The agent's transcript file for the session, if a hook reported it. */
  transcript?: string;
  /** The agent's own session id, used to find the transcript by file name if `transcript` is absent. */
  native?: { agent: string; id: string };
}

const WAY_OUT = "Ask the user to start the server as: turnlog --mcp --session S";

function ambiguous(sessions: string[]): TurnlogError {
  const message = `This call could be from any of the sessions ${sessions.toSorted().join(", ")}, and turnlog does not guess.`;
  return new TurnlogError("ambiguous", `${message} Try again in a moment. ${WAY_OUT}`);
}

function namedSession(context: StoreContext, agent: string, id: string, cards: Card[]): CallingSession {
  const stored = findExactly(context.catalog, id);
  const derived = importedId(agent, id);
  const session = stored.some((each) => each.id === derived) ? derived : (onlyOne(id, stored)?.id ?? derived);
  const transcript = cards.find((card) => card.session === session)?.transcript;
  return { session, transcript, native: session === derived ? { agent, id } : undefined };
}

export function callerOf(context: StoreContext, { client, tool, input, meta }: Incoming): CallingSession {
  const agent = AGENTS.find(({ mcpClient }) => mcpClient && client.toLowerCase().startsWith(mcpClient))?.id;
  const cards = readCards(context.home).filter((card) => card.agent === (agent ?? card.agent));
  // A Codex subagent has its own thread id, which is also its session in turnlog.
  const named = asString(meta.threadId) || asString(meta.sessionId);
  if (named) return namedSession(context, agent ?? "codex", named, cards);

  const digest = callDigest(tool, input);
  const isHere = ({ project }: Card) => context.rootOf(project) === context.rootOf();
  const alike = cards.filter(({ call }) => call === digest);
  const announced = alike.some(isHere) ? alike.filter(isHere) : alike;
  if (announced.length > 1) throw ambiguous(announced.map(({ session }) => session));
  if (announced[0]) return announced[0];

  // `CLAUDE_CODE_SESSION_ID` is only one candidate, because it can be wrong. It is set when the server
  // starts, so it is stale after /clear, and other agents inherit it when Claude Code runs them.
  const inherited = (agent ?? "claude-code") === "claude-code" && context.env.CLAUDE_CODE_SESSION_ID;
  const candidates = [
    ...(inherited ? [namedSession(context, "claude-code", inherited, cards)] : []),
    ...cards.filter((card) => !card.call && isHere(card)),
  ];
  const sessions = [...new Set(candidates.map(({ session }) => session))];
  if (sessions.length > 1) throw ambiguous(sessions);
  if (candidates[0]) return candidates[0];
  throw new TurnlogError(
    "not_found",
    `turnlog cannot tell which session is calling: neither the agent nor a hook has said. ${WAY_OUT}, or to run: turnlog --install-hooks`,
  );
}
