/** `--mcp`: the tools over stdio. The SDK's plain `Server` is used, since the dispatcher does the checking. */
import { setImmediate as nextTurn } from "node:timers/promises";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import {
  CallToolRequestSchema,
  ErrorCode,
  ListToolsRequestSchema,
  McpError,
  SUPPORTED_PROTOCOL_VERSIONS,
} from "@modelcontextprotocol/sdk/types.js";
import { CallQueue } from "../../api/call-queue.js";
import type { Store } from "../../api/store.js";
import { DESCRIPTIONS, promptFor, schemaOf } from "../../context/tools/descriptions.js";
import { dispatch } from "../../context/tools/dispatch.js";
import { decideForServer, listedTools, usable } from "../../context/tools/policy.js";
import { TurnlogError } from "../../model/errors.js";
import { asObject, asString, isObject, type JsonObject } from "../../model/json.js";
import { gist } from "../../model/text.js";
import { ownArguments } from "../../operations/tool-server/cards.js";

export interface ServerOptions {
  version: string;
  /** The one session to serve, whoever calls. */
  session?: string;
  agent?: string;
}

// Revision 2026-07-28 of MCP has no handshake: each request names its revision and its client. The SDK's `Server`
// speaks the revisions before it, and what a server of tools must add for this one is here.

const REVISION = "2026-07-28";
const PREFIX = "io.modelcontextprotocol/";
const UNSUPPORTED_REVISION = -32022;

/** The tools follow the user's settings, so a client keeps their list to itself, and not for long. */
const CACHING = { ttlMs: 0, cacheScope: "private" };

const supportedVersions = [REVISION];

const clientIn = (meta: JsonObject): string | undefined =>
  asString(asObject(meta[`${PREFIX}clientInfo`]).name);

/** What this revision adds to a result. Nothing for a request of an earlier one, and an error for an unknown one. */
function resultFields(meta: JsonObject, serverInfo: JsonObject): JsonObject | undefined {
  const requested = meta[`${PREFIX}protocolVersion`];
  if (requested === undefined || SUPPORTED_PROTOCOL_VERSIONS.includes(asString(requested) ?? ""))
    return undefined;
  if (requested !== REVISION)
    throw new McpError(UNSUPPORTED_REVISION, "Unsupported protocol version", {
      supported: supportedVersions,
      requested,
    });
  if (!isObject(meta[`${PREFIX}clientCapabilities`]))
    throw new McpError(ErrorCode.InvalidParams, `_meta must have ${PREFIX}clientCapabilities.`);
  return { resultType: "complete", _meta: { [`${PREFIX}serverInfo`]: serverInfo } };
}

/** Codex and Claude Code name each call, which makes a write safe to send again. */
const callIdIn = (meta: JsonObject) => asString(meta.callId ?? meta["claudecode/toolUseId"]) || undefined;

/** Resolves when the client has gone and every call is done. The settings are those at the start. */
export async function serveMcp(store: Store, { version, session, agent }: ServerOptions): Promise<void> {
  const policy = decideForServer(await store.surroundings.layers(), agent);
  const hostOf = await store.toolHosts(session === undefined ? undefined : (await store.inspect(session)).id);
  const info = { name: "turnlog", version };
  const offer = { capabilities: { tools: {} }, instructions: promptFor(usable(policy)) || undefined };
  const server = new Server(info, offer);
  server.fallbackRequestHandler = async ({ method, params }) => {
    const stateless = resultFields(asObject(params?._meta), info);
    if (method !== "server/discover" || !stateless)
      throw new McpError(ErrorCode.MethodNotFound, "Method not found");
    return { ...stateless, ...CACHING, supportedVersions, ...offer };
  };
  server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
    const stateless = resultFields(asObject(params?._meta), info);
    const tools = listedTools(policy).map((name) => ({
      name,
      description: DESCRIPTIONS[name].about,
      inputSchema: schemaOf(name),
      // A note's earlier revisions stay in its log.
      annotations: { readOnlyHint: name !== "notes", destructiveHint: false, openWorldHint: false },
    }));
    return stateless ? { ...stateless, ...CACHING, tools } : { tools };
  });

  // One at a time, as in a session, so that a read which was sent after a write sees it.
  const queue = new CallQueue();
  server.setRequestHandler(CallToolRequestSchema, async ({ params }) => {
    const name = params.name;
    const input = ownArguments(asObject(params.arguments));
    const meta = asObject(params._meta);
    const stateless = resultFields(meta, info);
    const client = clientIn(meta) ?? server.getClientVersion()?.name ?? "";
    const host = hostOf({ client, tool: name, input, meta });
    const call = { name, input, callId: callIdIn(meta) };
    const { text, isError } = await queue.run(() => dispatch(policy, host, call));
    return { ...stateless, content: [{ type: "text", text }], isError };
  });
  server.onerror = ({ message }) =>
    store.surroundings.warn({ code: "bad_line", message: `Not an MCP message: ${gist(message, 200)}` });

  const ended = new Promise<"gone" | "broken">((resolve) => {
    process.stdin.once("end", () => resolve("gone"));
    process.stdout.on("error", () => resolve("gone"));
    server.onclose = () => resolve("broken");
  });
  await server.connect(new StdioServerTransport());
  const how = await ended;
  // The SDK starts a request, and sends its answer, a few promises later than it is given them.
  await nextTurn();
  await queue.drained;
  await nextTurn();
  await server.close();
  if (how === "broken")
    throw new TurnlogError("too_large", "The client sent a message of over 10 MiB. Start the server again.");
}
