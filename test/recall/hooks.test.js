import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Database } from "../../dist/lib/storage/sqlite.js";
import { agentSession, logged } from "../integrations/hooks/scene.js";
import { jsonl, sandbox } from "../support/sandbox.js";
import { uuid } from "../support/transcripts.js";
import { recalled, SAME_ERROR, session } from "./scene.js";

const FAILURE = {
  tool_name: "Bash",
  tool_input: { command: "npm test" },
  error: `Exit code 1\n${SAME_ERROR}`,
};

async function hooked({ isOn = true, isIndexed = true } = {}) {
  // With the usual deadline, a slow machine could stop indexing early.
  const box = sandbox({ TURNLOG_RECALL_MS: "60000" });
  if (isOn) box.write(join(box.home, "turnlog.json"), '{"recall": true}');
  const store = await box.open();
  const id = await session(box).fixWith("npm run migrate").saveTo(store);
  if (isIndexed) await store.recall(SAME_ERROR);
  const input = (name, fields) => JSON.stringify(agentSession(box).payload(name, fields));
  function send(name, fields, { agent = "claude-code", env } = {}) {
    const stdout = box.ok(["--hook", agent, "--reply"], { input: input(name, fields), env });
    expect(logged(box).filter(({ message }) => !/its start was not recorded/.test(message))).toEqual([]);
    return stdout && JSON.parse(stdout);
  }
  return {
    box,
    store,
    id,
    input,
    send,
    start: (options) => send("SessionStart", { source: "startup" }, options),
    fail: (fields, options) => send("PostToolUseFailure", { ...FAILURE, ...fields }, options),
  };
}

test("a failure gets its fix once in a session, even from parallel hooks", async () => {
  const { box, id, input, fail } = await hooked();
  expect(fail()).toEqual({
    systemMessage: `turnlog recalled a fix from session ${id}.`,
    hookSpecificOutput: {
      hookEventName: "PostToolUseFailure",
      additionalContext: box.ok(["--recall", SAME_ERROR]).trimEnd(),
    },
  });
  expect(fail()).toBe("");
  const hooks = [1, 2, 3].map(() => box.start(["--hook", "claude-code"]));
  for (const each of hooks)
    each.stdin.end(input("PostToolUseFailure", { ...FAILURE, session_id: "another" }));
  await Promise.all(hooks.map(({ ended }) => ended));
  expect(hooks.filter(({ out }) => out.includes("npm run migrate"))).toHaveLength(1);
});

test("recall is off by default, and a project's file cannot turn it on", async () => {
  const { box, fail } = await hooked({ isOn: false });
  box.write("turnlog.json", '{"recall": true}');
  expect(fail()).toBe("");
  box.write(join(box.home, "turnlog.json"), '{"compaction": {"recall": true}}');
  expect(fail()).toBe("");
});

test("only a failure is looked up, with or without an exit status", async () => {
  const { send } = await hooked();
  const after = (command, tool_response, agent) =>
    JSON.stringify(
      send(
        "PostToolUse",
        { session_id: command, tool_name: "Bash", tool_input: { command }, tool_response },
        { agent },
      ),
    );
  expect(after("npm test", { stdout: SAME_ERROR })).toBe('""');
  expect(after("cat old.log | tail", { stdout: SAME_ERROR })).toBe('""');
  expect(after("npm test | tail", { stdout: SAME_ERROR })).toContain("npm run migrate");
  const quiet = SAME_ERROR.replace("Error: ", "");
  expect(after("npm test", quiet, "codex")).toContain("npm run migrate");
  expect(after("./show-log", quiet, "codex")).toBe('""');
});

test("a start gets the newest experiences that fit, and a prompt gets only what is sure", async () => {
  const { store, send } = await hooked();
  for (let number = 0; number < 12; number++)
    await store.addExperience(`Lesson ${number}: ${"wait for the queue ".repeat(6)}`);
  const { systemMessage, hookSpecificOutput } = send("SessionStart", { source: "startup" });
  expect(systemMessage).toMatch(/^turnlog recalled \d experiences of this repository\.$/);
  expect(hookSpecificOutput.additionalContext).toMatch(/Lesson 11.*Lesson 10/s);
  expect(hookSpecificOutput.additionalContext.length).toBeLessThan(1100);
  expect(send("SessionStart", { source: "resume" })).toBe("");
  expect(send("UserPromptSubmit", { prompt: "Rename the settings page" })).toBe("");
  expect(JSON.stringify(send("UserPromptSubmit", { prompt: `Why?\n${SAME_ERROR}` }))).toContain(
    "npm run migrate",
  );
});

test("a prompt gets the reply to nearly the same prompt, and none of the command's looser matches", async () => {
  const { box, store, send } = await hooked();
  const task = "The nightly thumbnail upload hangs forever when the storage bucket throttles large requests";
  const reply = "The uploader held the advisory lock while it retried. I moved the retry outside it.";
  async function answered(number) {
    const earlier = session(box, { number });
    earlier.prompt(task);
    earlier.say(reply);
    await earlier.saveTo(store);
    // A search brings the text index up to date.
    await store.search("thumbnail");
  }
  const ask = (prompt, asker) => JSON.stringify(send("UserPromptSubmit", { prompt, session_id: asker }));
  await answered(2);
  const looser = `${task}, so add a progress bar with a cancel button`;
  expect(await recalled(store, "nightly thumbnail upload hangs when the bucket throttles")).toContain(reply);
  expect(ask("nightly thumbnail upload hangs when the bucket throttles", "first")).toBe('""');
  expect(ask(looser, "first")).toBe('""');
  expect(ask(`${task} again!`, "first")).toContain(reply);
  await answered(3);
  expect(ask(task, "second")).toBe('""');
});

test("a fix that takes work back is given after a failure, and not for an error pasted into a prompt", async () => {
  const { box, store, start, send, fail } = await hooked();
  const error = "fatal: heron socket refused";
  await session(box, { number: 2 })
    .fail("make", error)
    .run("git checkout -- heron.c")
    .run("make")
    .saveTo(store);
  start();
  expect(send("UserPromptSubmit", { prompt: error })).toBe("");
  expect(JSON.stringify(fail({ error }))).toContain("git checkout -- heron.c");
});

test("a start gives up indexing at its deadline or on a busy index, and a failure never indexes", async () => {
  const { box, start, fail } = await hooked({ isIndexed: false });
  expect(fail()).toBe("");
  start({ env: { TURNLOG_RECALL_MS: "0" } });
  expect(fail()).toBe("");
  const db = Database.attach(join(box.home, "index.db"));
  db.transaction(0, () => start());
  expect(fail()).toBe("");
  start();
  db.transaction(0, () => expect(JSON.stringify(fail())).toContain("npm run migrate"));
  db.close();
});

test("a session that changed since it was indexed supplies no fix, nor does an archived one", async () => {
  const { box, store, id, start, fail } = await hooked();
  await store.archive(id);
  expect(fail()).toBe("");
  await store.restore(id);
  start();
  expect(JSON.stringify(fail())).toContain("npm run migrate");
  await session(box).fixWith("npm run migrate").fail().saveTo(store);
  expect(fail({ session_id: "another" })).toBe("");
});

test("a turn's end indexes the turn, without what was recalled, and a delete forgets what a session was told", async () => {
  const { box, store, send, fail } = await hooked();
  const block = fail({ session_id: uuid(2) }).hookSpecificOutput.additionalContext;
  const later = session(box, { number: 2 })
    .fail("make", `fatal: heron socket refused\n${block}`)
    .run("./start-heron")
    .run("make");
  send("Stop", {
    session_id: uuid(2),
    transcript_path: box.write(join(box.root, "later.jsonl"), jsonl(later.lines)),
  });
  expect(JSON.stringify(fail({ error: "fatal: heron socket refused" }))).toContain("./start-heron");
  expect(await recalled(store)).toContain("npm run migrate");
  expect((await store.search("migrate")).total).toBe(1);
  const { id } = await store.inspect(uuid(2));
  expect(readdirSync(join(box.home, "recalled"))).toContain(id);
  await store.delete(id);
  expect(readdirSync(join(box.home, "recalled"))).not.toContain(id);
});

test.each([
  [undefined, '{\n  "recall": true\n}\n'],
  [
    '\ufeff{\r\n  // mine\r\n  "lid": false\r\n}\r\n',
    '\ufeff{\r\n  // mine\r\n  "lid": false,\r\n  "recall": true\r\n}\r\n',
  ],
  ['{"recall": false}', '{"recall": true}'],
])("--install-hooks --recall turns the setting on in %j", (before, expected) => {
  const box = sandbox();
  const config = join(box.home, "turnlog.json");
  if (before) box.write(config, before);
  const hooks = () => JSON.parse(box.read(join(box.userHome, ".codex/hooks.json"))).hooks;
  box.ok(["--install-hooks", "codex"]);
  const plain = hooks();
  expect([plain.SessionStart[0].matcher, JSON.stringify(plain.PostToolUse).includes("--reply")]).toEqual([
    "compact",
    false,
  ]);
  box.ok(["--install-hooks", "codex", "--recall", "--dry-run"]);
  expect(existsSync(config) ? box.read(config) : undefined).toBe(before);
  box.ok(["--install-hooks", "codex", "--recall"]);
  expect(box.read(config)).toBe(expected);
  box.ok(["--install-hooks", "codex"]);
  expect(hooks().SessionStart[0].matcher).toContain("startup");
  expect(JSON.stringify(hooks().PostToolUse)).toContain("--reply");
});
