/**
 * node drive.js AGENT PROMPT [FLAG…] < steps.json
 *
 * Runs an agent for one turn against a model on loopback that plays one step for each request. It is a
 * program of its own so that the two can share a network namespace.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { json, text } from "node:stream/consumers";
import { REAL_AGENTS } from "./agents.js";

const [name, prompt, ...flags] = process.argv.slice(2);
const agent = REAL_AGENTS[name];
const steps = [...(await json(process.stdin)), { say: "All done." }];
const requests = [];

const server = createServer(async (request, response) => {
  const body = await text(request);
  const aside = agent.aside?.(request.url);
  if (aside)
    return response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(aside));
  const step = request.url.startsWith(agent.route) && steps[requests.length];
  if (!step) return response.writeHead(404).end();
  requests.push(body);
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(agent.reply(step, `call_${process.pid}_${requests.length}`));
});
await once(server.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${server.address().port}`;

for (const [path, content] of Object.entries(agent.files(url, process.env))) {
  mkdirSync(dirname(join(process.env.HOME, path)), { recursive: true });
  writeFileSync(join(process.env.HOME, path), content);
}
const child = spawn(process.execPath, agent.command(prompt, flags), {
  env: { ...process.env, ...agent.env(url) },
  stdio: ["ignore", "pipe", "pipe"],
  timeout: 200_000,
});
const [stdout, stderr, [status]] = await Promise.all([
  text(child.stdout),
  text(child.stderr),
  once(child, "close"),
]);
server.close();
server.closeAllConnections();
console.log(JSON.stringify({ status, stdout, stderr, requests, unplayed: steps.length - requests.length }));
