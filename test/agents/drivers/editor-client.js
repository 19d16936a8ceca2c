/**
 * node editor-client.js PROMPT SESSION ANSWER PROGRAM [ARG…]
 *
 * Runs one turn of an agent through the Agent Client Protocol, as an editor does. SESSION is the id of the
 * session to resume, or "new". ANSWER is "allow" or "reject", for every tool that needs approval. It prints
 * the title of each call that the agent asked about.
 */
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { createInterface } from "node:readline";

const [prompt, session, answer, program, ...args] = process.argv.slice(2);
const agent = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
const send = (message) => agent.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);

const replies = new EventEmitter();
createInterface(agent.stdout).on("line", (line) => {
  const { id, method, params, result, error } = JSON.parse(line);
  if (method === undefined) replies.emit(String(id), result, error);
  if (method !== "session/request_permission") return;
  console.log(`Asked about ${params.toolCall.title}`);
  const { optionId } = params.options.find(({ kind }) => kind === `${answer}_once`);
  send({ id, result: { outcome: { outcome: "selected", optionId } } });
});

async function ask(method, params) {
  send({ id: method, method, params });
  const [result, error] = await once(replies, method);
  if (error) throw new Error(`${method}: ${JSON.stringify(error)}`);
  return result;
}

await ask("initialize", { protocolVersion: 1, clientCapabilities: {} });
const place = { cwd: process.cwd(), mcpServers: [] };
const opened = await (session === "new"
  ? ask("session/new", place)
  : ask("session/load", { ...place, sessionId: session }));
await ask("session/prompt", {
  sessionId: opened?.sessionId ?? session,
  prompt: [{ type: "text", text: prompt }],
});
agent.stdin.end();
await once(agent, "close");
