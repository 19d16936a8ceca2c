/**
 * node first-model.js AGENT
 *
 * Runs an agent with no model chosen, and prints the model that it asks for. The agent is stopped at its
 * first request that offers tools, since earlier ones are for a title or for routing.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { REAL_AGENTS } from "./agents.js";
import { writeHomeFiles } from "./drivers/programs.js";
import { UNCONFIGURED } from "./drivers/unconfigured.js";

const name = process.argv[2];
const agent = { ...REAL_AGENTS[name], ...UNCONFIGURED[name] };

let model;
const server = createServer(async (request, response) => {
  const body = await text(request);
  if (model || !/"tools":\[\{/.test(body)) return response.writeHead(404).end();
  // Gemini's API has the model in the path.
  model = JSON.parse(body).model ?? /models\/([^:]+)/.exec(request.url)[1];
  process.kill(-child.pid, "SIGKILL");
});
await once(server.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${server.address().port}`;

writeHomeFiles(agent.files(url, {}));
const [program, ...args] = agent.command("Say hello", []);
const child = spawn(program, args, {
  env: { ...process.env, ...agent.env(url) },
  stdio: ["ignore", 2, 2],
  detached: true,
  timeout: 200_000,
});
await once(child, "exit");
server.close();
server.closeAllConnections();
console.log(model ?? "");
