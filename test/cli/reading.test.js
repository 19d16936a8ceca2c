import { existsSync, mkdirSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { collect, jsonl, sandbox } from "../support/sandbox.js";
import { claudeCode, codex, uuid } from "../support/transcripts.js";
import { terminal, turnlog } from "./browser-terminal.js";

const RULES = Array.from({ length: 400 }, (_, index) => `rule ${index}`).join("\n");
const said = (records) => records.map(({ content }) => content[0].text ?? content[0].type);

async function imported(...transcripts) {
  const box = sandbox();
  const store = await box.open();
  for (const [index, { lines }] of transcripts.entries())
    await store.import(box.write(`${index}.jsonl`, jsonl(lines)));
  return Object.assign(box, { store });
}

function threeTurns(replies = 1) {
  const agent = claudeCode();
  agent.prompt(RULES, { isMeta: true });
  for (const turn of ["one", "two", "three"]) {
    agent.prompt(`ask ${turn}`);
    agent.tool("Bash", { command: "ls" }, `output ${turn}`);
    for (let count = 0; count < replies; count++) agent.say(`answer ${turn}`);
  }
  return agent;
}

/** The reply "draft" is amended to "final" after a later prompt. */
async function amended() {
  const agent = claudeCode();
  agent.prompt("first");
  const reply = agent.say("draft");
  agent.prompt("second");
  const box = await imported(agent);
  reply.message.content[0].text = "final";
  agent.lines.push(reply);
  await box.store.import(box.write("0.jsonl", jsonl(agent.lines)));
  return box;
}

test("the log folds what nobody typed, unless it is asked for", async () => {
  const agent = codex();
  agent.item({ type: "message", role: "developer", content: [{ type: "input_text", text: RULES }] });
  agent.prompt(`<environment_context>\n${RULES}\n</environment_context>`);
  agent.prompt("fix the build");
  agent.tool(
    "shell",
    { command: ["sh", "-c", "make all"] },
    JSON.stringify({ output: "a\nb", metadata: { exit_code: 2 } }),
  );
  const box = await imported(agent);
  const log = box.ok(["--session-log", uuid(2)]);
  expect(log.split("\n").indexOf("  fix the build")).toBeLessThan(10);
  expect(log).toMatch(
    /400 lines folded.*turn 1.*command: \["sh","-c","make all"\].*\(exit 2\)\n {2}a\n {2}b\n/s,
  );
  expect(log).not.toContain("rule 399");
  expect(box.ok(["--session-log", uuid(2), "--full"]).match(/rule 399/g)).toHaveLength(2);
  const [{ seq }] = (await box.store.search('"rule 399"')).hits;
  expect(box.ok(["--session-log", uuid(2), "--around", `${seq}`]).match(/rule 399/g)).toHaveLength(1);
});

test("edits are diffs, and nested arguments stay apart", async () => {
  const agent = claudeCode();
  const edits = [{ old_string: "keep\nold", new_string: "keep\nnew\x1b]0;x" }];
  agent.tool("MultiEdit", { file_path: "a.ts", edits }, "ok");
  agent.tool(
    "Todo",
    {
      todos: [
        { step: "a", done: true },
        { step: "b", tags: { x: "1\n2" } },
      ],
    },
    "ok",
  );
  const log = (await imported(agent)).ok(["--session-log", uuid(1)]);
  expect(log).toContain("  file_path: a.ts\n  edits:\n    • @@\n       keep\n      -old\n      +new␛]0;x\n");
  expect(log).toContain(
    "    • step: a\n      done: true\n    • step: b\n      tags:\n        x:\n          1\n          2\n",
  );
});

test("the log picks prompts, leaves out tools, and shows the end or the middle", async () => {
  const box = await imported(threeTurns());
  const log = (options) => collect(box.store.log(uuid(1), options));
  const prompts = await log({ prompts: true });
  expect([said(prompts), prompts.map(({ turn }) => turn)]).toEqual([
    ["ask one", "ask two", "ask three"],
    [1, 2, 3],
  ]);
  expect(await log({ prompts: true, limit: 1, mask: true })).toMatchObject([{ turn: 3 }]);
  expect(said(await log({ tools: false, limit: 3 }))).toEqual(["answer two", "ask three", "answer three"]);
  expect(said(await log({ around: prompts[1].seq, limit: 3 }))).toEqual([
    "answer one",
    "ask two",
    "tool_call",
  ]);
  expect(said(await log({ around: 1, limit: 2 }))).toEqual([RULES, "ask one"]);
  expect(await log({ around: prompts[2].seq })).toHaveLength(11);
  expect(await log({ limit: 0 })).toEqual([]);
  await expect(log({ around: 999 })).rejects.toMatchObject({ code: "not_found" });
  const flags = ["--no-tools", "--around", `${prompts[1].seq}`, "-n", "2"];
  expect(said(box.json(["--session-log", uuid(1), ...flags]).messages)).toEqual(["ask two", "answer two"]);
});

test("an amended message is shown once, in its place", async () => {
  const box = await amended();
  const records = await collect(box.store.log(uuid(1)));
  expect(said(records)).toEqual(["first", "final", "second"]);
  const [hit] = (await box.store.search("final")).hits;
  expect(records[1].amendedBy).toEqual([hit.seq]);
  expect(said(await collect(box.store.log(uuid(1), { around: hit.seq, limit: 1 })))).toEqual(["final"]);
  expect(said(box.json(["--session-log", uuid(1)]).messages)).toEqual(["first", "final", "second"]);

  const screen = terminal(box, turnlog("--browse", "--all-projects"), { rows: 50 });
  await screen.sees("› first");
  screen.press("Enter");
  expect(await screen.sees(/final.*turn 2\n +second/s)).not.toContain("draft");
});

test("at a terminal, a log that is longer than the screen goes to the pager", async () => {
  const box = await imported(threeTurns(500));
  const log = (PAGER, ...flags) =>
    terminal(box, `PAGER='${PAGER}' ${turnlog("--session-log", uuid(1), ...flags)}`);
  await log("head -n 5 | sed s/^/paged/").sees(/paged +ask one\nexit 0, modes kept/);
  const short = sandbox();
  const env = { TURNLOG_HOME: box.home, PAGER: "no-such-pager" };
  const line = (...flags) => turnlog("--session-log", uuid(1), ...flags);
  await terminal(short, `${line("--no-pager")} && ${line("--prompts")} && ${line()}`, { env }).sees(
    /answer three.*ask one.*ask three.*"no-such-pager" was not found.*exit 1/s,
  );
});

test("the browser steps from prompt to prompt, and unfolds", async () => {
  const screen = terminal(await imported(threeTurns(20)), turnlog("--browse", "--all-projects"));
  await screen.sees("› ask one");
  screen.press("Enter");
  await screen.sees("next prompt");
  await screen.loses("reading…");
  for (const [key, turn] of [
    ["]", 1],
    ["]", 2],
    ["]", 3],
    ["[", 2],
  ]) {
    screen.type(key);
    await screen.sees(new RegExp(`^.*\\nuser #.* turn ${turn}\\n`));
  }
  screen.type("z");
  await screen.sees(/rule 1\n/);
});

test("a list shows the columns that differ", async () => {
  const feature = claudeCode({ id: uuid(5) });
  feature.prompt("hello", { gitBranch: "feature" });
  const other = codex({ cwd: "/home/dev/site" });
  other.prompt("hello");
  for (const session of [feature, other]) session.say("Hello.");
  const box = await imported(threeTurns(), feature, other);
  const list = (...flags) => box.ok(["--list-sessions", "--all-projects", ...flags]);
  expect(list()).toMatch(/^ID +NAME +AGENT +PROJECT +UPDATED.*\n.* codex +dev\/site /);
  expect(list("--source", "claude-code")).toMatch(/^ID +NAME +BRANCH +UPDATED/);
  await box.store.archive(uuid(2));
  expect(list("--archived")).toMatch(/^ID +NAME +STATUS +UPDATED.*\n.*archived/);
});

test("a new name that is the start of an id says what it hides", async () => {
  const box = await imported(threeTurns());
  const { id } = await box.store.inspect(uuid(1));
  expect(box.run(["--session", id.slice(0, 4)])).toMatchObject({
    status: 0,
    stderr: expect.stringContaining(id),
  });
  for (const name of [id.slice(0, 4), id, "work"]) expect(box.run(["--session", name]).stderr).toBe("");
});

test("an export's path may name the page itself", async () => {
  const box = await imported(threeTurns());
  const exported = (out, to) => box.store.export(uuid(1), { out, to });
  expect(box.ok(["--export-session", uuid(1), "--out", "x.html"])).toBe(
    `Exported 1 session to ${box.path("x.html")} (0 secrets masked)\n`,
  );
  expect(box.read("x.html")).toContain("<html");
  expect((await exported("new/x.md", "markdown")).path).toBe(box.path("new/x.md"));
  await expect(exported("y.html", "markdown")).rejects.toMatchObject({ code: "bad_usage" });
  expect(existsSync(box.path("y.html"))).toBe(false);
  box.write("mine.md", "my notes");
  await expect(exported("mine.md")).rejects.toMatchObject({ code: "conflict" });
  expect(box.read("mine.md")).toBe("my notes");
  mkdirSync(box.path("old.html"));
  for (const folder of ["old.html", "slash.html/"]) {
    expect((await exported(folder)).path).toMatch(/\.jsonl$/);
    expect(statSync(box.path(folder)).isDirectory()).toBe(true);
  }
});

test("restoring says whether anything was archived", async () => {
  const box = sandbox();
  const store = await box.open();
  await (await store.session("work")).close();
  await (await store.session("child", { parent: "work" })).close();
  const restore = () => box.ok(["--restore-session", "work"]);
  expect(restore()).toBe("work was not archived. Nothing changed.\n");
  await store.archive("child");
  expect(restore()).toBe("work was not archived. Restored 1 session under it.\n");
  await store.archive("work");
  expect(restore()).toBe("Restored work.\n");
});
