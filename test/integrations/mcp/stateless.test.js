import { expect, test } from "vitest";
import { jsonl, sandbox } from "../../support/sandbox.js";
import { configure, write } from "../../tools/calling.js";

const meta = (version) => ({
  "io.modelcontextprotocol/protocolVersion": version,
  "io.modelcontextprotocol/clientCapabilities": {},
});

test("a client of revision 2026-07-28 is served with no handshake, and any other is told what to do", () => {
  const box = sandbox();
  configure(box, { continuity: true });
  box.append("work", [{ role: "user", content: "hello" }]);
  const _meta = meta("2026-07-28");
  const requests = [
    ["server/discover", { _meta }],
    ["tools/list", { _meta }],
    ["tools/call", { _meta, name: "notes", arguments: write("plan", "restart") }],
    ["server/discover", { _meta: meta("2099-01-01") }],
    ["tools/call", { _meta: meta("2099-01-01"), name: "notes", arguments: write("late", "x") }],
    ["tools/list", { _meta: { "io.modelcontextprotocol/protocolVersion": "2026-07-28" } }],
    ["prompts/list", { _meta }],
    ["tools/list", {}],
  ];
  const input = jsonl(requests.map(([method, params], id) => ({ jsonrpc: "2.0", id, method, params })));
  const replies = box.ok(["--mcp", "--session", "work"], { input }).trim().split("\n").map(JSON.parse);
  const answers = replies.sort((a, b) => a.id - b.id).map(({ result, error }) => result ?? error);
  const complete = {
    resultType: "complete",
    _meta: { "io.modelcontextprotocol/serverInfo": { name: "turnlog" } },
  };
  const cached = { ...complete, ttlMs: 0, cacheScope: "private" };
  const unsupported = { code: -32022, data: { supported: ["2026-07-28"], requested: "2099-01-01" } };
  expect(answers.slice(0, -1)).toMatchObject([
    { ...cached, supportedVersions: ["2026-07-28"], capabilities: { tools: {} } },
    { ...cached, tools: answers.at(-1).tools },
    { ...complete, isError: false },
    unsupported,
    unsupported,
    { code: -32602 },
    { code: -32601 },
  ]);
  expect(Object.keys(answers.at(-1))).toEqual(["tools"]);
});
