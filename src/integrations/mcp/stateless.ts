/**
 * Revision 2026-07-28 of MCP has no handshake: each request names its revision and its client. The SDK's `Server`
 * speaks the revisions before it, and what a server of tools must add for this one is here.
 */
import { ErrorCode, McpError, SUPPORTED_PROTOCOL_VERSIONS } from "@modelcontextprotocol/sdk/types.js";
import { asObject, asString, isObject, type JsonObject } from "../../model/json.js";

const REVISION = "2026-07-28";
const PREFIX = "io.modelcontextprotocol/";
const UNSUPPORTED_REVISION = -32022;

/** The tools follow the user's settings, so a client keeps their list to itself, and not for long. */
export const CACHING = { ttlMs: 0, cacheScope: "private" };

export const supportedVersions = [REVISION];

export const clientIn = (meta: JsonObject): string | undefined =>
  asString(asObject(meta[`${PREFIX}clientInfo`]).name);

/** What this revision adds to a result. Nothing for a request of an earlier one, and an error for an unknown one. */
export function resultFields(meta: JsonObject, serverInfo: JsonObject): JsonObject | undefined {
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
