/**
 * node codex-app-server.js ACTIONS
 *
 * Does to Codex what its editors do, and `codex exec` cannot. ACTIONS is a JSON list, each of them one of
 * `{ prompt }`, `{ withdraw }` with an earlier prompt, `{ fork }`, `{ compact }`, `{ review }` and `{ resume }`
 * with a thread's id. With `subagents`, a prompt waits for so many to finish too. It prints the ids of the threads, in the order that it came to them.
 */
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { installed } from "./programs.js";

const server = spawn(process.execPath, [installed("@openai/codex/bin/codex.js"), "app-server"], {
  stdio: ["pipe", "pipe", "inherit"],
});
const [threads, turns] = [[], new Map()];
let finished = 0;
const heard = new EventEmitter();
createInterface(server.stdout).on("line", (line) => {
  const message = JSON.parse(line);
  if (message.method === "turn/completed" && !threads.includes(message.params.threadId)) finished++;
  heard.emit(message.method ? `${message.method} ${message.params?.threadId}` : String(message.id), message);
});
const send = (message) => server.stdin.write(`${JSON.stringify(message)}\n`);

let requests = 0;
async function ask(method, params) {
  send({ id: ++requests, method, params });
  const [{ result, error }] = await once(heard, String(requests));
  if (error) throw new Error(`${method}: ${error.message}`);
  return result;
}

const SETTINGS = { approvalPolicy: "never", sandbox: "workspace-write" };
const enter = async (method, params) =>
  threads.push((await ask(method, { ...SETTINGS, ...params })).thread.id);

async function work(method, params) {
  const threadId = threads.at(-1);
  const [result] = await Promise.all([
    ask(method, { threadId, ...params }),
    once(heard, `turn/completed ${threadId}`),
  ]);
  return result.turn?.id;
}

await ask("initialize", {
  clientInfo: { name: "test", version: "1" },
  capabilities: { experimentalApi: true },
});
send({ method: "initialized" });
for (const { prompt, subagents = 0, withdraw, fork, compact, review, resume } of JSON.parse(
  process.argv[2],
)) {
  if (resume) await enter("thread/resume", { threadId: resume });
  if (threads.length === 0) await enter("thread/start", { cwd: process.cwd() });
  if (prompt) turns.set(prompt, await work("turn/start", { input: [{ type: "text", text: prompt }] }));
  while (finished < subagents) await setTimeout(20);
  if (withdraw) await ask("thread/revert", { threadId: threads.at(-1), beforeTurnId: turns.get(withdraw) });
  if (fork) await enter("thread/fork", { threadId: threads.at(-1) });
  if (compact) await work("thread/compact/start");
  if (review) await work("review/start", { target: { type: "custom", instructions: review } });
}
server.stdin.end();
await once(server, "close");
console.log(JSON.stringify(threads));
