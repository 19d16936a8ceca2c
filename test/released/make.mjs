// npm run build && node test/released/make.mjs
// Saves a store of the current format version in testdata/, with some of everything in it. Run it once for each version.
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { openStore } from "../../dist/lib/index.js";
import { NEWEST_FORMAT } from "../../dist/lib/storage/format-version.js";
import { answersOf } from "./answers.js";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const destination = here(`../../testdata/stores/format-${NEWEST_FORMAT}`);
if (existsSync(destination)) throw new Error(`${destination} stands for what users have. Do not replace it.`);

const root = join(tmpdir(), "turnlog-sample");
const [home, cwd, agents] = ["store", "project", "agents"].map((name) => join(root, name));
for (const folder of [root, cwd]) mkdirSync(folder);
const env = { HOME: root, TURNLOG_HOME: home, TURNLOG_CONFIG_CONTENT: '{"continuity": true}' };
const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

async function turn(session, n, output = `${n} passed`) {
  const from = "anthropic";
  const reply = (part, content) => ({
    type: "message",
    id: `msg_${session.name}_${n}_${part}`,
    role: "assistant",
    model: "claude-sonnet-4-5",
    content,
    usage: { input_tokens: 10 + n, output_tokens: 20, cache_read_input_tokens: 100 * n },
  });
  const thinking = { type: "thinking", thinking: "Run them first.", signature: `signed-${n}` };
  const call = { type: "tool_use", id: `toolu_${n}`, name: "bash", input: { command: `make test-${n}` } };
  const result = { type: "tool_result", tool_use_id: call.id, content: output };
  await session.append({ role: "user", content: `Mend test ${n}, café 日本語` }, { from });
  await session.append(reply("a", [thinking, call]), { from });
  await session.append({ role: "user", content: [result] }, { from });
  await session.append(reply("b", [{ type: "text", text: `Test ${n} passes.` }]), { from });
}

async function converse(store) {
  const main = await store.session("main");
  await main.configure({ system: "Be careful.", tools: main.tools().definitions("anthropic").slice(0, 1) });
  await main.pin("Never touch the migrations.");
  await turn(main, 1, `${"ok\n".repeat(1200)}FAIL: timeout after 30 s\n`);
  const note = {
    action: "write_file",
    name: "handoff/ci.md",
    content: "Raise the limit.",
    expected_revision: 0,
  };
  await main.tools().call("notes", note, { callId: "toolu_note" });
  await main.compact();
  for (let n = 2; n <= 15; n++) await turn(main, n);
  await main.drop(1);
  const picture = { type: "image", mediaType: "image/png", data: PIXEL };
  await main.append({ role: "user", content: [picture, { type: "text", text: "Half an emoji: \ud83d" }] });

  writeFileSync(join(cwd, "server.conf"), "port = 80\nworkers = 2\nlog = info\n");
  writeFileSync(join(cwd, "old.bin"), Buffer.from([0, 255, 13, 10]));
  // Enough files for the first scan to store them in a batch file.
  mkdirSync(join(cwd, "pages"));
  for (let n = 1; n <= 33; n++) writeFileSync(join(cwd, `pages/${n}.txt`), `Page ${n}\n`);
  await main.workspace.writeFile("server.conf", "port = 8080\nworkers = 2\nlog = info\n");
  await main.workspace.capture(() => rmSync(join(cwd, "old.bin")));
  await main.workspace.writeFile("mistake.txt", "a mistake\n");
  await main.workspace.undo();
  await main.close({ status: "completed" });
  writeFileSync(
    join(cwd, "server.conf"),
    readFileSync(join(cwd, "server.conf"), "utf8").replace("info", "debug"),
  );

  const child = await store.session("reviewer", { parent: "main", profile: "review" });
  await turn(child, 1);
  await child.close();
  await store.convert("reviewer", "jsonl");
}

/** Long enough for its steps to leave out what they repeat. */
async function chat(store) {
  const session = await store.session("chat");
  await session.configure({ system: "Answer in one line. ".repeat(200) });
  for (let n = 1; n <= 70; n++) {
    await session.append({ role: "user", content: `Question ${n}` });
    await session.append({ role: "assistant", content: `Answer ${n}.${" It is so.".repeat(220)}` });
  }
  await session.close();
}

try {
  const store = await openStore({ env, cwd });
  await converse(store);
  await store.fork("main", "shelved", { at: 8 });
  await store.archive("shelved");
  await store.group("main", "release");
  await store.addExperience("Run the migrations before the tests", { session: "main" });
  for (const agent of ["claude-code", "codex", "pi"])
    cpSync(here(`../../testdata/transcripts/${agent}`), join(agents, agent), { recursive: true });
  await store.import(agents);
  await store.delete((await store.list({ allProjects: true, source: "pi" })).sessions[0].id);
  await chat(store);
  await store.fork("main", "cold");
  for (const session of [
    "cold",
    "reviewer",
    (await store.list({ allProjects: true, source: "codex" })).sessions[0].id,
  ])
    await store.pack({ session });
  await store.addExperience("The door code is plum-40417");
  await store.scrubSecrets({ pattern: "plum-[0-9]+" });
  await store.export("main", { out: join(root, "bundle") });
  writeFileSync(join(root, "answers.json"), `${JSON.stringify(await answersOf(store), null, 1)}\n`);
  await store.close();
  // The last process to leave folds the index's journal into it.
  spawnSync(process.execPath, [here("../../bin/turnlog.js"), "--reindex"], { cwd, env });
  const filter = (path) => !/[\\/](agents|locks|running|\.gitignore)$|-(wal|shm)$/.test(path);
  cpSync(root, destination, { recursive: true, filter });
} finally {
  rmSync(root, { recursive: true });
}
