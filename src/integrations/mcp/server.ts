/** `--mcp`: serves the tools over stdio. The SDK's plain `Server` suffices, as `dispatch` validates calls. */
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
  /** The only session to serve. By default each call works on its caller's session. */
  session?: string;
  agent?: string;
}

/**
 * This MCP revision has no handshake: each request names its revision and its client. The SDK's `Server`
 * implements only earlier revisions, so this file adds the rest.
 */
const REVISION = "2026-07-28";
const PREFIX = "io.modelcontextprotocol/";
const UNSUPPORTED_REVISION = -32022;

/** The tool list depends on the user's settings, so clients must not share it or cache it. */
const CACHING = { ttlMs: 0, cacheScope: "private" };

const supportedVersions = [REVISION];

/** Returns the result fields that `REVISION` adds, or undefined for an older revision. Throws if unknown. */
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

/** Returns the call id that Codex and Claude Code send. The notes tool uses it to detect a repeated write. */
const callIdIn = (meta: JsonObject) => asString(meta.callId ?? meta["claudecode/toolUseId"]) || undefined;

/** Serves until the client disconnects and every call is done. Settings are read once, at the start. */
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
      // Writing a note is not destructive, because its earlier revisions stay in the log.
      annotations: { readOnlyHint: name !== "notes", destructiveHint: false, openWorldHint: false },
    }));
    return stateless ? { ...stateless, ...CACHING, tools } : { tools };
  });

  // Run calls one at a time, so that a read which was sent after a write sees that write.
  const queue = new CallQueue();
  server.setRequestHandler(CallToolRequestSchema, async ({ params }) => {
    const name = params.name;
    const input = ownArguments(asObject(params.arguments));
    const meta = asObject(params._meta);
    const stateless = resultFields(meta, info);
    const client =
      asString(asObject(meta[`${PREFIX}clientInfo`]).name) ?? server.getClientVersion()?.name ?? "";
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
  // The SDK starts a handler a few microtasks after its request arrives, and is as late to send the reply. So
  // let the event loop turn both before and after waiting for the queue.
  await nextTurn();
  await queue.drained;
  await nextTurn();
  await server.close();
  if (how === "broken")
    throw new TurnlogError("too_large", "The client sent a message of over 10 MiB. Start the server again.");
}
