/** Several machines, each with a home and a store of its own, and the remote that they share. */
import { readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { githubToken } from "../redaction/fakes.js";
import { collect, jsonl, sandbox } from "../support/sandbox.js";
import { claudeCode, uuid } from "../support/transcripts.js";

export const KEY = githubToken("leaked");

/** Long enough to become a blob. */
export const bulk = (word) => `${word} and the heron's log\n`.repeat(300);

export const turn = (word, output = bulk(word)) => [
  { role: "user", content: word },
  {
    role: "assistant",
    content: [{ type: "tool_call", id: "call", name: "bash", input: {} }],
    usage: { input: 1, output: 2 },
  },
  { role: "tool", callId: "call", content: output },
];

export async function machine(name, remote, variables = {}) {
  const box = sandbox(variables);
  const self = Object.assign(box, {
    name,
    /** The remote is in plain text, so that tests can look into it, unless they set `encrypt` or a key. */
    async configure(settings) {
      const config = { continuity: true, remote: { machine: name, encrypt: false, ...settings } };
      box.env.TURNLOG_CONFIG_CONTENT = JSON.stringify(config);
      await self.store?.close();
      self.store = await box.open();
    },
    push: (options) => self.store.push(options),
    pull: (options) => self.store.pull(options),
    async say(session, ...words) {
      const open = await self.store.session(session);
      await open.append(words.flatMap((word) => turn(word)));
      await open.close();
      return open.id;
    },
    async note(session, text) {
      const open = await self.store.session(session);
      const [{ revision = 0 } = {}] = await self.store.notes(open.id);
      const action = "append_to_file";
      await open
        .tools()
        .call("notes", { action, name: "plan.md", content: text, expected_revision: revision });
      await open.close();
    },
    /** Writes an agent's file that has these prompts, and imports it. */
    async importFile(number, words) {
      const file = claudeCode({ id: uuid(number) });
      for (const word of words) [file.prompt(word), file.tool("Bash", { command: "make" }, bulk(word))];
      const path = box.write(
        join(box.userHome, `.claude/projects/app/${uuid(number)}.jsonl`),
        jsonl(file.lines),
      );
      return (await self.store.import(path)).sessions[0].id;
    },
    sessions: async () =>
      (await self.store.list({ allProjects: true, archived: "both", roots: false, limit: 5000 })).sessions,
    /** The names of the sessions that are not archived. */
    listed: async () =>
      (await self.sessions()).flatMap(({ name, archived }) => (archived ? [] : [name])).sort(),
    names: async () => (await self.sessions()).map(({ name }) => name).sort(),
    /** A session's prompts, without those that a reread has superseded. It fails if one of its blobs is missing. */
    async prompts(session) {
      const records = await collect(self.store.events(session));
      for (const blob of records.flatMap(({ blobs = [] }) => blobs)) await self.store.artifact(blob);
      const start = records.findLastIndex(({ cause }) => cause === "reread") + 1;
      return records
        .slice(start)
        .filter(({ role }) => role === "user")
        .map(({ content }) => content[0].text);
    },
    findings: async () => (await self.store.doctor()).findings,
  });
  await self.configure(remote);
  return self;
}

/** Machines a, b and c, which share a folder. */
export async function machines(settings = {}, variables = {}) {
  const url = join(sandbox().root, "remote");
  const all = [];
  for (const name of "abc") all.push(await machine(name, { url, ...settings }, variables));
  /** A new laptop, which has pulled and has nothing else. */
  async function restored(more = {}) {
    const laptop = await machine("laptop", { url, ...settings, ...more }, variables);
    expect((await laptop.pull()).failed).toEqual([]);
    return laptop;
  }
  return Object.assign(all, { url, restored });
}

/** The paths of a folder remote's objects whose names end so. */
export const objects = (url, ending = "") =>
  readdirSync(url, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name.endsWith(ending))
    .map((entry) => join(entry.parentPath, entry.name));

export async function exchange(...all) {
  for (const each of all) await each.push();
  for (const each of all) await each.pull();
}

/** Changes a file in place, as a failing disk would: its size and its modification time stay. */
export function rot(path, from, length = 1) {
  const { atime, mtime } = statSync(path);
  const bytes = readFileSync(path);
  for (let at = from; at < from + length; at++) bytes[at] ^= 0x55;
  writeFileSync(path, bytes);
  utimesSync(path, atime, mtime);
}
