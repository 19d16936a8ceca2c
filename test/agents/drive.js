/**
 * node drive.js AGENT PROMPT [FLAG…] < steps.json
 *
 * Runs an agent for one turn against a model on loopback that plays one step for each request. It is a
 * program of its own so that the two can share a network namespace.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readlinkSync } from "node:fs";
import { createServer } from "node:http";
import { json, text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { REAL_AGENTS } from "./agents.js";
import { writeHomeFiles } from "./drivers/programs.js";
import { SUMMARY } from "./drivers/replies.js";

const [name, prompt, ...flags] = process.argv.slice(2);
const agent = REAL_AGENTS[name];
const steps = await json(process.stdin);
if (!steps.at(-1)?.isLast) steps.push({ say: "All done." });
const [requests, asides] = [[], []];

/** Whether any other process is alive in this network namespace, such as a hook that the agent left running. */
function isAnotherRunning() {
  const namespaceOf = (pid) => {
    try {
      return readlinkSync(`/proc/${pid}/ns/net`);
    } catch {
      return undefined; // The process has ended, or is another user's.
    }
  };
  const others = readdirSync("/proc").filter((pid) => /^\d+$/.test(pid) && Number(pid) !== process.pid);
  return others.map(namespaceOf).includes(namespaceOf("self"));
}

const server = createServer(async (request, response) => {
  const body = await text(request);
  const aside = agent.aside?.(request.url);
  if (aside)
    return response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(aside));
  if (!request.url.startsWith(agent.route)) return response.writeHead(404).end();
  const asked = JSON.parse(body);
  // A request with no tools is for a title or a summary, and spends no step. Codex's compaction is scripted.
  const isAside = !asked.tools?.length && name !== "codex";
  const step = isAside ? { say: SUMMARY } : steps[requests.length];
  if (!step) return response.writeHead(404).end();
  (isAside ? asides : requests).push(body);
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(agent.reply(step, `call_${process.pid}_${requests.length}_${asides.length}`, asked));
});
await once(server.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${server.address().port}`;

writeHomeFiles(agent.files(url, process.env));
const [program, ...args] = agent.command(prompt, flags);
const child = spawn(program, args, {
  env: { ...process.env, ...agent.env(url) },
  stdio: ["ignore", "pipe", "pipe"],
  timeout: 200_000,
});
const [stdout, stderr, [status]] = await Promise.all([
  text(child.stdout),
  text(child.stderr),
  once(child, "close"),
]);
while (agent.detachesHooks && isAnotherRunning()) await setTimeout(20);
server.close();
server.closeAllConnections();
console.log(
  JSON.stringify({ status, stdout, stderr, requests, asides, unplayed: steps.length - requests.length }),
);
