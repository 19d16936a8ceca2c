import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readFileSync, renameSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { project } from "../support/project.js";
import { BIN, hashes, jsonl, needs, sandbox, shellQuote, until } from "../support/sandbox.js";
import { claudeCode, uuid } from "../support/transcripts.js";

const user = (content) => ({ role: "user", content });
const output = (word) => ({ role: "tool", content: `${word} `.repeat(900) });
const holds = (folder, word) =>
  Object.keys(hashes(folder)).filter((name) => readFileSync(join(folder, name)).includes(word));
const names = ({ sessions }) => sessions.map(({ name }) => name);

test("delete leaves no text that was only the session's, and keeps its checkpoints and what others share", async () => {
  const box = await project({ a: "before" });
  box.append("other", [output("shared")]);
  box.append("doomed", [user("aprompt"), output("aresult"), output("shared")]);
  box.append("child", [output("achild")], "--parent", "doomed");
  box.ok(["--write-file", "a", "--session", "child"], { input: "after" });
  box.ok(["--search-sessions", "aresult"]);
  for (const word of ["aprompt", "aresult", "achild"])
    expect(holds(box.root, word).length).toBeGreaterThan(1);

  const plan = box.json(["--delete-session", "doomed", "--dry-run"]);
  expect(box.json(["--delete-session", "doomed", "--yes"])).toEqual({ ...plan, blobs: 2 });
  expect(["aprompt", "aresult", "achild"].flatMap((word) => holds(box.root, word))).toEqual([]);
  expect(holds(box.root, "shared shared")).toHaveLength(3);
  box.ok(["--undo"]);
  expect([box.read("a"), box.json(["--doctor"]).findings]).toEqual(["before", []]);
});

test("delete names the forks and copies that keep the text, and they stay whole", () => {
  const box = sandbox();
  box.append("origin", [output("kept")]);
  box.ok(["--fork-session", "origin", "--as", "fork"]);
  box.ok(["--fork-session", "fork", "--as", "fork of fork"]);
  box.ok(["--import-session", box.json(["--export-session", "origin", "--out", "out"]).path, "--as", "copy"]);
  const { stderr } = box.run(["--delete-session", "origin", "--yes"]);
  expect(stderr.match(/^.*?(?=, an? )/gm).sort()).toEqual(["copy", "fork", "fork of fork"]);
  const [id] = /(?<=artifact=)\w+/.exec(box.ok(["--session-log", "fork"]));
  box.ok(["--gc", "--yes"]);
  const elsewhere = sandbox();
  elsewhere.ok(["--import-session", box.json(["--export-session", "fork", "--out", "out"]).path]);
  expect(elsewhere.ok(["--read-artifact", id, "--raw"])).toBe(output("kept").content);
});

test("beside a damaged transcript, delete removes the session and leaves its blobs for later", () => {
  const box = sandbox();
  box.append("harmed", [user("one"), user("two")]);
  box.append("doomed", [output("aresult")]);
  const { transcript } = box.json(["--inspect-session", "harmed"]);
  writeFileSync(transcript, readFileSync(transcript, "latin1").replace("one", "0ne"), "latin1");
  expect(box.run(["--delete-session", "doomed", "--yes"])).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("--repair-session"),
  });
  expect([names(box.json(["--list-sessions"])), holds(box.home, "aresult").length]).toEqual([["harmed"], 1]);
});

test.each([
  ["keep", [{ text: "alesson", sessionId: null }, { text: "loose" }]],
  ["cleanup", [{ text: "loose" }]],
])("a descendant's experience needs a choice: %s", (choice, left) => {
  const box = sandbox();
  box.append("root", []);
  box.append("child", [], "--parent", "root");
  const { sessionId } = box.json(["--add-experience", "alesson", "--session", "child"]);
  box.ok(["--add-experience", "loose"]);
  expect(sessionId).toBe(box.json(["--inspect-session", "child"]).id);
  for (const args of [[], ["--yes"]]) {
    expect(box.run(["--delete-session", "root", ...args])).toMatchObject({
      status: 3,
      stderr: expect.stringContaining("--keep-derived-experiences"),
    });
  }
  expect(
    box.run(["--delete-session", "root", "--keep-derived-experiences", "--cleanup-derived-experiences"])
      .status,
  ).toBe(2);
  box.ok(["--delete-session", "root", "--yes", `--${choice}-derived-experiences`]);
  box.ok(["--gc", "--yes"]);
  expect(box.json(["--list-experiences"]).experiences).toMatchObject(left);
  expect(holds(box.home, "alesson")).toHaveLength(left.length - 1);
});

test("experiences belong to a project, and forgetting one leaves no trace", () => {
  const box = sandbox();
  const { id } = box.json(["--add-experience", "run the migrations first"]);
  expect(box.ok(["--list-experiences"])).toContain("run the migrations first");
  expect(box.json(["--list-experiences"], { cwd: box.userHome }).experiences).toEqual([]);
  expect(box.json(["--list-experiences", "--all-projects"], { cwd: box.userHome }).experiences).toMatchObject(
    [{ id, project: box.cwd }],
  );
  box.ok(["--forget-experience", id]);
  expect([
    box.run(["--forget-experience", id]).status,
    box.run(["--add-experience", " "]).status,
    holds(box.home, "migrations"),
  ]).toEqual([1, 2, []]);
});

test("archiving changes only what is shown, takes the children along, and is refused while running", async () => {
  const box = sandbox();
  box.append("root", [user("heron")]);
  box.append("child", [user("heron")], "--parent", "root");
  const [before] = box.json(["--list-sessions"]).sessions;
  const running = await (await box.open()).session("child");
  expect(box.run(["--archive-session", "root"]).status).toBe(3);
  await running.close();
  expect(box.json(["--archive-session", "root"])).toEqual({
    ...before,
    archived: true,
    revision: before.revision + 1,
  });
  expect(box.json(["--archive-session", "root"]).revision).toBe(before.revision + 1);
  expect([[], ["--all"]].map((all) => box.json(["--search-sessions", "heron", ...all]).total)).toEqual([
    0, 2,
  ]);
  expect(box.run(["--search-sessions", "heron"]).stderr).toContain("--all");
  box.ok(["--restore-session", "root"]);
  expect(names(box.json(["--list-sessions", "--no-roots"]))).toEqual(["child", "root"]);
});

function oldSessions(box, ...wanted) {
  for (const [index, name] of wanted.entries()) {
    const session = claudeCode({ id: uuid(index), cwd: box.cwd, start: `2020-01-0${9 - index}T00:00:00Z` });
    session.prompt(name);
    session.tool("Bash", {}, `${name} `.repeat(2000));
    const [{ id }] = box.json([
      "--import-session",
      box.write(`../${uuid(index)}.jsonl`, jsonl(session.lines)),
    ]).sessions;
    box.ok(["--rename-session", id, "--as", name]);
  }
}

test("prune previews exactly what it then does, and says why it spares each session", async () => {
  const box = sandbox();
  oldSessions(box, "plain", "running", "grouped", "parent", "touched");
  box.append("young", []);
  box.ok(["--group-session", "grouped", "--as", "team"]);
  box.append("busy child", [user("now")], "--parent", "parent");
  box.append("touched", [user("now")]);
  box.ok(["--add-experience", "stays", "--session", "plain"]);
  await (await box.open()).session("running");
  const prune = (...args) => box.json(["--prune-sessions", "--older-than", "30", "--by", "created", ...args]);
  const before = hashes(join(box.home, "sessions"));

  const preview = prune();
  expect(names(preview)).toEqual(["plain"]);
  expect(preview.spared.map(({ session, reason }) => [session.name, reason])).toEqual([
    ["running", "running"],
    ["grouped", "shared"],
    ["parent", "descendant"],
    ["touched", "recent"],
  ]);
  expect(box.ok(["--prune-sessions", "--older-than", "30"])).toMatch(
    /parent .* its descendant \S+ is updated within the hour.*would go/s,
  );
  expect(box.run(["--prune-sessions", "--older-than", "30", "--delete"]).status).toBe(3);
  expect(box.run(["--prune-sessions", "--older-than", "30", "--yes"]).status).toBe(2);
  expect(box.json(["--prune-sessions", "--older-than", "30"], { cwd: box.userHome }).sessions).toEqual([]);
  expect(hashes(join(box.home, "sessions"))).toEqual(before);

  const bytes = () =>
    ["sessions", "blobs"]
      .flatMap((folder) =>
        Object.keys(hashes(join(box.home, folder))).map(
          (name) => readFileSync(join(box.home, folder, name)).length,
        ),
      )
      .reduce((a, b) => a + b);
  const had = bytes();
  expect(prune("--delete", "--yes")).toEqual({ ...preview, action: "delete" });
  expect([had - bytes(), existsSync(preview.sessions[0].transcript)]).toEqual([preview.bytes, false]);
  expect(box.json(["--list-experiences"]).experiences).toHaveLength(1);

  expect(names(prune("--archive", "--include-shared", "--include-recent"))).toEqual(["grouped", "touched"]);
  expect(names(box.json(["--list-sessions"]))).toEqual(["young", "running", "parent"]);
  expect(
    box.atTerminal(["--prune-sessions", "--older-than", "30", "--archived", "--include-shared", "--delete"], {
      input: "y\n",
    }).stdout,
  ).toContain("Deleted 1 session");
});

test("a session counts as running while a hooked agent is in a turn, or until its lease runs out", () => {
  const box = sandbox();
  oldSessions(box, "hooked");
  const { id } = box.json(["--inspect-session", "hooked"]);
  const hook = (event) =>
    box.ok(["--hook", "claude-code"], {
      input: JSON.stringify({ hook_event_name: event, session_id: uuid(0), cwd: box.cwd, prompt: "go" }),
    });
  const status = () => box.json(["--inspect-session", "hooked"]).status;
  hook("UserPromptSubmit");
  expect(status()).toBe("running");
  for (const args of [
    ["--delete-session", id, "--yes"],
    ["--archive-session", id],
    ["--repair-session", id, "--apply", "--expected-revision", "1"],
  ]) {
    expect(box.run(args)).toMatchObject({ status: 3, stderr: expect.stringContaining("middle of a turn") });
  }
  expect(box.json(["--prune-sessions", "--older-than", "1", "--delete", "--yes"]).spared).toMatchObject([
    { reason: "running" },
  ]);
  hook("Stop");
  expect(status()).toBe("idle");
  hook("UserPromptSubmit");
  utimesSync(join(box.home, "running", `${id}.agent`), 0, new Date(Date.now() - 31 * 60_000));
  expect(status()).toBe("idle");
});

test("a delete takes no child that was created while the person was being asked", async () => {
  needs("script");
  const box = sandbox();
  box.append("doomed", [user("one")]);
  const command = [process.execPath, BIN, "--delete-session", "doomed"].map(shellQuote).join(" ");
  const terminal = spawn("script", ["-qec", command, "/dev/null"], { cwd: box.cwd, env: box.env });
  onTestFinished(() => terminal.kill());
  let shown = "";
  terminal.stdout.on("data", (text) => {
    shown += text;
  });
  await until(() => shown.includes("[y/N]"));
  box.append("late", [user("two")], "--parent", "doomed");
  terminal.stdin.write("y\n");
  const [status] = await once(terminal, "close");
  expect(names(box.json(["--list-sessions", "--no-roots"]))).toEqual(["late", "doomed"]);
  expect([status, shown]).toEqual([3, expect.stringContaining("Nothing was deleted")]);
});

test("gc keeps the prompts of a session that is absent, and forgets those of one that was deleted", async () => {
  const box = await project({ a: "before" });
  box.append("work", [user("aprompt")]);
  box.ok(["--write-file", "a", "--session", "work"], { input: "after" });
  const { transcript } = box.json(["--inspect-session", "work"]);
  const ledgers = join(box.home, "workspaces");
  renameSync(transcript, join(box.root, "aside"));
  box.ok(["--gc", "--yes"]);
  expect(holds(ledgers, "aprompt")).toHaveLength(1);

  // The old ledger is what a delete leaves if it is killed after removing the transcript.
  renameSync(join(box.root, "aside"), transcript);
  cpSync(ledgers, join(box.root, "ledgers"), { recursive: true });
  box.ok(["--delete-session", "work", "--yes"]);
  cpSync(join(box.root, "ledgers"), ledgers, { recursive: true });
  box.ok(["--gc", "--yes"]);
  expect(holds(ledgers, "aprompt")).toEqual([]);
});

test("a delete whose thread dies is not run again on a new session of that name", async () => {
  const box = sandbox();
  box.append("trip", [user("old")]);
  const preload = box.write(
    "dying.cjs",
    `const { isMainThread, parentPort } = require("node:worker_threads");
    if (!isMainThread) {
      const post = parentPort.postMessage.bind(parentPort);
      parentPort.postMessage = (reply) => {
        if (!reply.value) return post(reply);
        require("node:child_process").execFileSync(process.execPath, [${JSON.stringify(BIN)}, "--session", "trip"]);
        process.exit(1);
      };
    }`,
  );
  const server = box.program(
    `const store = await openStore();
    await store.session("other");
    console.log(await store.delete("trip").then(() => "deleted", ({ code }) => code));
    await store.close();`,
    { env: { NODE_OPTIONS: `--require ${preload}` } },
  );
  await server.ended;
  expect([server.out, box.json(["--inspect-session", "trip"]).messages]).toEqual(["io\n", 0]);
});

test("a prune takes no child that its preview did not show", async () => {
  const box = sandbox();
  box.append("parent", [user("one")]);
  box.append("alone", [user("one")]);
  const store = await box.open();
  const which = { olderThanDays: 0, includeRecent: true };
  const only = (await store.prune(which)).sessions.map(({ id }) => id);
  box.append("late", [user("two")], "--parent", "parent");
  expect(names(await store.prune({ ...which, action: "delete", only }))).toEqual(["alone"]);
});

test("a prune spares an old session that has a descendant newer than the limit", async () => {
  const box = sandbox();
  oldSessions(box, "alone", "parent");
  vi.useFakeTimers({ toFake: ["Date"], now: new Date("2020-02-01"), shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
  const store = await box.open();
  const speak = async (name, parent) => {
    const session = await store.session(name, { parent });
    await session.append(user(name));
    await session.close();
  };
  await speak("child", "parent");
  vi.setSystemTime(vi.getRealSystemTime() - 5 * 86_400_000);
  await speak("grandchild", "child");
  vi.useRealTimers();

  const prune = ["--prune-sessions", "--older-than", "30", "--by", "created", "--include-recent"];
  expect(box.ok(prune)).toMatch(/parent .* its descendant \S+ is newer than --older-than/);
  const pruned = box.json([...prune, "--delete", "--yes"]);
  expect(names(pruned)).toEqual(["alone"]);
  expect(pruned.spared).toMatchObject([{ session: { name: "parent" }, descendant: { reason: "newer" } }]);
  expect(names(box.json([...prune.with(2, "4"), "--delete", "--yes"]))).toHaveLength(3);
});
