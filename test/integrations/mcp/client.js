import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { onTestFinished } from "vitest";
import { BIN } from "../../support/sandbox.js";
import { calling } from "../../tools/calling.js";

/** The official client, on a server in a process of its own. A call's third argument is its `_meta`. */
export async function connected(box, args = [], { name = "test", env, cwd = box.cwd } = {}) {
  const client = new Client({ name, version: "1" });
  const command = { command: process.execPath, args: [BIN, "--mcp", ...args] };
  const transport = new StdioClientTransport({
    ...command,
    cwd,
    env: { ...box.env, ...env },
    stderr: "ignore",
  });
  await client.connect(transport);
  onTestFinished(() => client.close());
  async function call(tool, input, _meta) {
    const { content, isError } = await client.callTool({ name: tool, arguments: input, _meta });
    return { text: content[0].text, isError };
  }
  const names = async () => (await client.listTools()).tools.map((tool) => tool.name);
  return { client, pid: transport.pid, call, names, ...calling(call) };
}
