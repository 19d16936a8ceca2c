/** `--mcp`: the tools over stdio. The SDK's plain `Server` is used, since the dispatcher does the checking. */
import { setImmediate as nextTurn } from "node:timers/promises";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import {
  CallToolRequestSchema,
  ErrorCode,
  ListToolsRequestSchema,
  McpError,
} from "@modelcontextprotocol/sdk/types.js";
import { CallQueue } from "../../api/call-queue.js";
import type { Store } from "../../api/store.js";
import { TurnlogError } from "../../model/errors.js";
import { asObject, asString, type JsonObject } from "../../model/json.js";
import { gist } from "../../model/text.js";
import { DESCRIPTIONS, promptFor, schemaOf } from "../../tools/descriptions.js";
import { dispatch } from "../../tools/dispatch.js";
import { decideForServer, listed, usable } from "../../tools/policy.js";
import { ownArguments } from "../../tools/server/cards.js";
import { CACHING, clientIn, resultFields, supportedVersions } from "./stateless.js";

export interface ServerOptions {
  version: string;
  /** The one session to serve, whoever calls. */
  session?: string;
  agent?: string;
}

/** Codex and Claude Code name each call, which makes a write safe to send again. */
const callIdIn = (meta: JsonObject) => asString(meta.callId ?? meta["claudecode/toolUseId"]) || undefined;

/** Resolves when the client has gone and every call is done. The settings are those at the start. */
export async function serve(store: Store, { version, session, agent }: ServerOptions): Promise<void> {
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
    const tools = listed(policy).map((name) => ({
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
    const [name, input, meta] = [
      params.name,
      ownArguments(asObject(params.arguments)),
      asObject(params._meta),
    ];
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
