import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { githubToken, noise, privateKey } from "../redaction/fakes.js";
import { collect, FORMATS, hashes, jsonl, PLAIN_REMOTES, sandbox } from "../support/sandbox.js";
import { filesHolding } from "../support/store-bytes.js";
import { claudeCode, codex, uuid } from "../support/transcripts.js";

const KEY = githubToken("leaked");
const OTHER = githubToken("other");
const long = (text) => `${"a line of output\n".repeat(1200)}${text}\n${"and another line\n".repeat(40)}`;
const user = (content) => ({ role: "user", content });
const toolRound = (id, output) => [
  { role: "assistant", content: [{ type: "tool_call", id, name: "bash", input: { command: "env" } }] },
  { role: "tool", callId: id, content: output },
];

async function converse(store, name, messages) {
  const session = await store.session(name);
  await session.append(messages);
  await session.close();
}

const messagesOf = async (store, session) =>
  (await collect(store.events(session, { superseded: false }))).filter(({ type }) => type === "message");

/** No 16 characters of its random part are left, in the store or in the project's `.turnlog`. */
function expectGone(box, secret) {
  for (const folder of [box.home, box.path(".turnlog")].filter(existsSync))
    for (const piece of [secret.slice(4, 20), secret.slice(-16)])
      expect(filesHolding(folder, piece)).toEqual([]);
}

function claudeFile(box, prompts) {
  const session = claudeCode({ id: uuid(1), cwd: box.cwd });
  for (const prompt of prompts) {
    session.prompt(prompt);
    session.tool("Bash", { command: `echo ${KEY}` }, long(KEY));
  }
  return box.write(join(box.userHome, `.claude/projects/app/${uuid(1)}.jsonl`), jsonl(session.lines));
}

describe.each(FORMATS)("in %s", (format) => {
  test("a scrub reaches every place, and leaves a sound store that does not take the secret back", async () => {
    const box = sandbox({ TURNLOG_FORMAT: format, TURNLOG_CONFIG_CONTENT: '{"continuity": true}' });
    const store = await box.open();
    box.write(".env", `TOKEN=${KEY}\n`);
    box.write("a.txt", "one\n");
    const main = await store.session("main");
    await main.append([user(`${"Deploy it. ".repeat(8)}Use ${KEY}`), ...toolRound("c1", long(KEY))]);
    await main.append([
      { role: "assistant", content: `Done. ${"It went well. ".repeat(200)}` },
      user(`keep ${OTHER}`),
    ]);
    await main.pin(`the key is ${KEY}`);
    const tools = await main.tools();
    for (const [index, content] of [KEY.slice(0, 10), KEY.slice(10)].entries()) {
      const input = {
        action: index ? "append_to_file" : "write_file",
        name: "keys",
        content,
        expected_revision: index,
      };
      expect(await tools.call("notes", input)).not.toMatchObject({ isError: true });
    }
    await main.workspace.capture(() => [
      box.write(".env", `TOKEN=${KEY}\nB=1\n`),
      box.write("a.txt", "two\n"),
    ]);
    await main.close();
    await store.compact("main");
    await store.fork("main", "fork");
    await store.fork("main", "cold");
    await store.pack({ session: "cold" });
    rmSync((await store.fork("main", "only-notes")).transcript);
    await store.addExperience(`Log in with ${KEY} first`);
    const source = claudeFile(box, ["look"]);
    await store.sync();
    await store.export("main", { out: join(box.root, "bundle") });

    await converse(store, "mended", [user("Look here"), user(KEY), user("last")]);
    const { transcript } = await store.inspect("mended");
    writeFileSync(transcript, readFileSync(transcript, "latin1").replace("Look", "\0\0\0\0"), "latin1");
    await store.repair("mended", { expectedRevision: (await store.inspect("mended")).revision });
    writeFileSync(`${transcript}.torn`, `\x94 cut short: ${KEY.slice(0, 30)}`, "latin1");
    box.write(join(box.home, "logs/turnlog.jsonl"), jsonl([{ message: `bad line ${KEY}` }]));
    box.write(join(box.home, "tmp/.turnlog-1-a.tmp"), KEY);
    await store.search("Deploy");

    const logs = () => hashes(box.root, (path) => !/index\.db|changed/.test(path));
    const before = logs();
    const { secrets } = await store.scanSecrets();
    expect(JSON.stringify(secrets)).not.toContain(KEY.slice(8, 20));
    expect(secrets.map(({ kind }) => kind)).toEqual(["github", "github"]);
    const leak = secrets.find(({ places }) => places.some(({ kind }) => kind === "file"));
    expect([...new Set(leak.places.map(({ kind }) => kind))].sort()).toEqual(
      "artifact copy experience file handoff log notes remnant sidecar temporary transcript".split(" "),
    );
    expect(leak.elsewhere.sort()).toEqual([source, box.path(".env")]);
    expect((await store.scrubSecrets({ dryRun: true })).secrets).toEqual(secrets);
    expect(logs()).toEqual(before);

    expect((await store.scrubSecrets({ secrets: [leak.id] })).skipped).toEqual([]);
    expectGone(box, KEY);
    expect((await store.doctor()).findings).toEqual([]);
    expect((await store.scanSecrets()).secrets).toHaveLength(1);
    expect((await store.inspect("cold")).packed).toBe(true);
    expect((await store.experiences())[0].text).toBe("Log in with [REDACTED] first");
    expect((await store.notes("main"))[0].content).toBe("[REDACTED][REDACTED]");
    for (const name of ["main", "cold"]) {
      const messages = await messagesOf(store, name);
      expect(JSON.stringify(messages.at(-1))).toContain(OTHER);
      expect(Buffer.from(await store.artifact(messages[2].blobs[0])).toString()).toBe(long("[REDACTED]"));
    }

    const undone = await store.workspace().undo();
    expect(JSON.stringify(undone)).toContain("it held a secret that was scrubbed");
    expect([box.read(".env"), box.read("a.txt")]).toEqual([`TOKEN=${KEY}\nB=1\n`, "one\n"]);

    await store.workspace().capture(() => box.write(".env", `TOKEN=${KEY}\nB=2\n`));
    claudeFile(box, ["look", `again, with ${KEY}`]);
    await store.sync();
    await store.import(source, { as: "copy" });
    await store.import(join(box.root, "bundle"));
    await store.import(join(box.root, "bundle"), { as: "restored" });
    expect(await messagesOf(store, uuid(1))).toHaveLength(6);
    expectGone(box, KEY);
    expect((await store.doctor()).findings).toEqual([]);
  });
});

test("a source that is read again, or comes back with the mask, adds nothing twice", async () => {
  const box = sandbox();
  const store = await box.open();
  const session = codex({ cwd: box.cwd });
  for (const prompt of ["first", `use ${KEY}`, "third"]) session.prompt(prompt);
  const path = box.write("rollout.jsonl", jsonl(session.lines));
  const [{ id }] = (await store.import(path)).sessions;
  await store.scrubSecrets();
  const scrubbed = await messagesOf(store, id);
  expect(JSON.stringify(scrubbed)).toContain("use [REDACTED]");
  for (const text of [`\n${jsonl(session.lines)}`, jsonl(session.lines).replaceAll(KEY, "[REDACTED]")]) {
    writeFileSync(path, text);
    await store.import(path);
    expect(await messagesOf(store, id)).toEqual(scrubbed);
  }
  expectGone(box, KEY);
});

test("what only a pattern knows goes from ledgers too, and neither it nor a hook leaves it behind", async () => {
  const box = sandbox();
  const secret = `plum-${noise(20)}`;
  const hook = (event) =>
    box.ok(["--hook", "claude-code"], {
      input: JSON.stringify({ session_id: uuid(1), cwd: box.cwd, ...event }),
    });
  const turn = () => {
    hook({ hook_event_name: "UserPromptSubmit", prompt: `the word is ${secret}` });
    hook({ hook_event_name: "PreToolUse", tool_name: "Bash", tool_input: { command: `login ${secret}` } });
    hook({ hook_event_name: "Stop" });
  };
  box.write("word.txt", secret);
  turn();
  expect(box.run(["--scrub-secrets", "--pattern", secret]).stderr).toContain("Pass --yes");
  expect(filesHolding(box.home, secret).join()).toContain("ledger");
  const said = box.ok(["--scrub-secrets", "--pattern", secret, "--yes"]);
  expect(said).toMatch(/Rotate each key.*word\.txt/s);
  expect(said).not.toContain(secret);
  expectGone(box, secret);
  turn();
  expectGone(box, secret);
});

test("a password that is also a word goes only where it is a password", async () => {
  const store = await sandbox().open();
  await converse(store, "s", [user("POSTGRES_PASSWORD=postgres"), user("restart postgres")]);
  await store.scrubSecrets({ secrets: [(await store.scanSecrets()).secrets[0].id] });
  expect((await messagesOf(store, "s")).map(({ content }) => content[0].text)).toEqual([
    "POSTGRES_PASSWORD=[REDACTED]",
    "restart postgres",
  ]);
});

test("pieces and escaped copies go, and another key that begins alike stays", async () => {
  const box = sandbox();
  const store = await box.open();
  const { lines, body } = privateKey();
  const [jwt, twin] = ["a", "b"].map((seed) => `eyJ${noise(30)}1.eyJ${noise(40, seed)}.${noise(43, seed)}`);
  await converse(store, "leak", [user(lines.join("\n")), user(jwt)]);
  await converse(store, "other", [
    user(JSON.stringify(body.slice(3, 6).join("\n"))),
    user(`${jwt.slice(0, 60)}…`),
    user(twin),
  ]);
  await store.scrubSecrets({ session: "leak" });
  for (const piece of [body[4], jwt.slice(40, 60)]) expect(filesHolding(box.home, piece)).toEqual([]);
  expect((await messagesOf(store, "other")).at(-1).content[0].text).toBe(twin);
});

test("a running session is left and named, and the next scrub finishes without being told what to look for", async () => {
  const box = sandbox();
  const store = await box.open();
  const secret = `plum-${noise(20)}`;
  await converse(store, "idle", [user(secret)]);
  const running = await store.session("running");
  await running.append([user(secret), ...toolRound("c", long(secret))]);
  expect((await store.scrubSecrets({ pattern: "plum-\\w+" })).skipped).toMatchObject([{ code: "running" }]);
  await running.close();
  expect((await store.doctor()).findings).toEqual([]);
  expect(await store.scrubSecrets()).toMatchObject({ secrets: [{ kind: "scrubbed" }], skipped: [] });
  expectGone(box, secret);
});

test("a damaged stretch and a torn tail lose the secret, and nothing else", async () => {
  const box = sandbox();
  const store = await box.open();
  await converse(store, "s", [user(`Look ${KEY} here`), user("sound")]);
  const { transcript } = await store.inspect("s");
  const bytes = readFileSync(transcript, "latin1");
  writeFileSync(transcript, bytes.replace("Look", "\0\0\0\0"), "latin1");
  appendFileSync(transcript, bytes.slice(bytes.indexOf("\x94\xc4", 1), bytes.indexOf(" here")), "latin1");
  await store.scrubSecrets();
  expectGone(box, KEY);
  expect(readFileSync(transcript, "latin1")).toContain("[REDACTED] here");
  expect(await messagesOf(store, "s")).toMatchObject([{ content: [{ text: "sound" }] }]);
});

test("Claude's reasoning is not sent after text that was masked, in a scrubbed session or a redacted copy", async () => {
  const box = sandbox();
  const store = await box.open();
  const reply = (signature) => ({
    role: "assistant",
    content: [
      { type: "thinking", thinking: "Hm.", signature },
      { type: "text", text: "ok" },
    ],
  });
  const session = await store.session("s");
  await session.append([user("hello"), reply("QkVGT1JF"), user(KEY), reply("QUZURVI"), user("go on")], {
    from: "anthropic",
  });
  await session.close();
  await store.import((await store.export("s", { out: box.path("out"), redact: true })).path);
  const signatures = async (name) =>
    JSON.stringify((await store.project(name, { to: "anthropic" })).request).match(/QkVGT1JF|QUZURVI/g);
  expect(await signatures("s")).toEqual(["QkVGT1JF", "QUZURVI"]);
  await store.scrubSecrets();
  expect(await signatures("s")).toEqual(["QkVGT1JF"]);
  expect(await signatures("s.redacted")).toBeNull();
});

test("the remote loses it too, and a pull from a machine that has it brings back the rest once", async () => {
  const [here, there] = [sandbox(PLAIN_REMOTES), sandbox(PLAIN_REMOTES)];
  const [ours, theirs, remote] = [await here.open(), await there.open(), join(here.root, "remote")];
  await converse(ours, "s", [user(KEY), ...toolRound("c", long(KEY))]);
  await ours.push({ remote });
  await theirs.pull({ remote });
  expect(filesHolding(remote, KEY)).not.toEqual([]);
  expect((await ours.scrubSecrets()).remotes).toMatchObject([{ rewritten: true }]);
  expect(filesHolding(remote, KEY)).toEqual([]);
  expect((await ours.scrubSecrets()).remotes).toMatchObject([{ rewritten: false, left: [] }]);

  await converse(theirs, "s", [user(`again ${KEY}`)]);
  await theirs.push({ remote });
  await ours.pull({ remote });
  expectGone(here, KEY);
  expect((await ours.list({ allProjects: true })).sessions).toMatchObject([{ name: "s", messages: 4 }]);
});

test("steps that share a system prompt are whole after a scrub has moved them", async () => {
  const box = sandbox();
  const store = await box.open();
  const session = await store.session("s");
  await session.append([user(KEY), { role: "assistant", content: "ok" }]);
  await session.configure({ system: `Use ${OTHER}. ${"Be brief. ".repeat(100)}` });
  for (let turn = 0; turn < 70; turn++)
    await session.append([
      user(`Question ${turn}`),
      { role: "assistant", content: "It is so. ".repeat(300) },
    ]);
  await session.close();
  expect(readFileSync(session.summary().transcript, "latin1")).toContain("offsets");
  const request = async () => JSON.stringify((await store.project("s", { to: "anthropic" })).request);
  let expected = await request();
  for (const secret of [KEY, OTHER]) {
    await store.scrubSecrets({ pattern: secret });
    expected = expected.replaceAll(secret, "[REDACTED]");
    expect((await request()) === expected).toBe(true);
    expectGone(box, secret);
  }
  expect((await store.doctor()).findings).toEqual([]);
});

test("a wrong id or pattern changes nothing, and is not repeated", async () => {
  const store = await sandbox().open();
  await converse(store, "s", [user(KEY)]);
  for (const [options, code] of [
    [{ secrets: [KEY] }, "not_found"],
    [{ pattern: `(${KEY}` }, "bad_usage"],
  ]) {
    const error = await store.scrubSecrets(options).catch((thrown) => thrown);
    expect([error.code, error.message.includes(KEY)]).toEqual([code, false]);
  }
  expect(JSON.stringify(await messagesOf(store, "s"))).toContain(KEY);
});
