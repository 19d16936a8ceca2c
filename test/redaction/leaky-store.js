/** A store and a project with a different secret in every place that can hold text. */
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { jsonl, sandbox } from "../support/sandbox.js";
import { claudeCode, uuid } from "../support/transcripts.js";
import { calling, configure, write } from "../tools/calling.js";
import { githubToken, noise, privateKey } from "./fakes.js";

const filler = (lines) => "some harmless output\n".repeat(lines);

export async function leakyStore() {
  const box = sandbox({ TURNLOG_PASSPHRASE: "a passphrase for the test", PAGER: "cat" });
  /** By place, the pieces of its secret that must never be shown. */
  const planted = new Map();
  const secret = (place) => {
    const token = githubToken(place);
    planted.set(place, [token.slice(4, 12), token.slice(-8)]);
    return token;
  };
  const said = (place) => `the ${place} is ${secret(place)}`;
  const key = (place) => {
    const { lines } = privateKey();
    const body = Array.from({ length: 20 }, (_, line) => noise(64, `${place} ${line}`));
    planted.set(
      place,
      body.flatMap((line) => [line.slice(0, 12), line.slice(-12)]),
    );
    return `${[lines[0], ...body, lines.at(-1)].join("\n")}\n`;
  };

  const cwd = box.path(secret("project's folder"));
  const run = (args, options) => box.ok(args, { cwd, ...options });
  mkdirSync(cwd);
  configure(box, { continuity: true });
  const branch = secret("branch");
  box.exec("git", ["init", "-b", branch], { cwd });
  box.write(
    join(box.userHome, ".claude/settings.json"),
    JSON.stringify({ env: { A: secret("agent's settings") } }),
  );

  const agent = claudeCode({ cwd });
  agent.prompt(`${"word ".repeat(20)}${secret("clipped title")}`, { gitBranch: branch });
  agent.add("attachment", { attachment: { type: "instructions", content: said("attachment") } });
  agent.tool(
    "Edit",
    { file_path: join(cwd, "a.pem"), old_string: key("edit call"), new_string: "gone" },
    "ok",
  );
  agent.say(said("agent's reply"));
  agent.lines.push({ type: "ai-title", aiTitle: said("agent's title"), sessionId: uuid(1) });
  const transcript = box.write(
    join(box.userHome, `.claude/projects/app/${uuid(1)}.jsonl`),
    jsonl(agent.lines),
  );
  run(["--sync"]);

  const store = await box.open({ cwd });
  const name = secret("name");
  const session = await store.session(name, {
    title: said("title"),
    profile: secret("profile"),
    metadata: { note: secret("metadata"), [secret("metadata's key")]: 1 },
  });
  await session.configure({ system: said("system prompt") });
  await session.append({ role: "user", content: `${said("prompt")}\n${key("pasted key")}${filler(300)}` });
  const password = `${noise(15, "password")}7`;
  planted.set("password", [password.slice(0, 8)]);
  await session.append({
    role: "assistant",
    model: secret("model"),
    usage: { input: 10, output: 5, cacheRead: 0, cacheWrite: 0, model: secret("model") },
    content: [
      { type: "reasoning", text: said("reasoning") },
      { type: "text", text: `${said("reply")}\n\`\`\`sh\nexport DB_PASSWORD=${password}\n\`\`\`` },
      { type: "tool_call", id: "a", name: "bash", input: { command: `echo ${secret("tool input")}` } },
      { type: "tool_call", id: "b", name: secret("tool's name"), input: {} },
    ],
  });
  // The excerpt of this output starts within the key.
  const output = `${filler(100)}${said("artifact")}\n${filler(300)}${key("key in an artifact")}`;
  await session.append({ role: "tool", callId: "a", content: output });
  await session.append({ role: "tool", callId: "b", content: said("tool output"), isError: true });
  await session.append({ role: "assistant", content: "Done." });
  await session.pin(said("pin"));
  const note = secret("note's name");
  await calling(session.tools().call).ok("notes", write(note, said("note")));
  await session.compact({ summarize: () => said("compaction summary") });

  await session.append({ role: "user", content: said("last prompt") });
  const { workspace } = session;
  const file = `${secret("file's name")}.env`;
  const content = `A=${secret("file")}\n${key("key in a file")}`;
  await workspace.writeFile("b.pem", key("replaced key"));
  await workspace.writeFile("b.pem", key("key in a conflict"));
  await workspace.writeFile(file, `${content}PORT=1\n`);
  await workspace.capture(() => writeFileSync(join(cwd, file), `${content}PORT=2\n`), {
    command: `echo ${githubToken("command")}`,
  });
  await workspace.writeFile(file, `${content}PORT=3\n`);
  await workspace.undo();
  await session.append({ role: "assistant", content: "Written." });
  await session.append([
    { role: "user", content: said("dropped prompt") },
    { role: "assistant", content: "Dropped." },
  ]);
  await session.drop();
  await session.close();
  box.write(join(box.userHome, ".gitconfig"), "[user]\nname = Dev\nemail = dev@example.com\n");
  box.exec("git", ["add", file], { cwd });
  box.exec("git", ["commit", "-m", said("commit's subject")], { cwd });
  // An edit by hand in the middle of the key, so that taking back checkpoint 2 conflicts.
  const pem = readFileSync(join(cwd, "b.pem"), "utf8").split("\n");
  writeFileSync(join(cwd, "b.pem"), pem.with(9, pem[10]).join("\n"));

  await store.group(name, secret("group"));
  await store.openTab(name);
  const experience = await store.addExperience(said("experience"));
  const child = await store.session(undefined, { parent: name });
  await child.append({ role: "user", content: said("child's prompt") });
  await store.close();
  const program = ["echo", said("recorded program")];
  run(["--run", "--session", "recorded", "--", ...program]);
  const remote = join(box.root, secret("remote's folder"));
  run(["--push", remote]);
  const [, artifact] = /artifact=(\w+)/.exec(run(["--session-log", name]));

  return {
    box,
    cwd,
    name,
    id: session.id,
    agentSession: uuid(1),
    file,
    note,
    artifact,
    experience: experience.id,
    program,
    remote,
    transcript,
    places: [...planted.keys()],
    /** The places whose secret shows in `text`, whole or in part. A ledger never keeps a command's. */
    leaksIn(text) {
      // biome-ignore lint/suspicious/noControlCharactersInRegex: colours may stand within a secret
      const plain = text.replace(/\x1b\[[\d;]*m|<\/?(?:span|mark)[^<>]*>/g, "");
      const all = [...planted, ["command", [githubToken("command").slice(4, 12)]]];
      return all.flatMap(([place, pieces]) => (pieces.some((piece) => plain.includes(piece)) ? [place] : []));
    },
  };
}
