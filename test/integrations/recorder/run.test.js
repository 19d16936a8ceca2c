import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runProgram } from "../../../src/index.ts";
import { terminal, turnlog } from "../../cli/browser-terminal.js";
import { githubToken } from "../../redaction/fakes.js";
import { collect, sandbox, until } from "../../support/sandbox.js";

const sh = (script, ...options) => ["--run", "--session", "job", ...options, "--", "sh", "-c", script];
const eventsOf = (box) => box.json(["--session-events", "job", "--raw"]).events;
const outputOf = (events) =>
  events.flatMap(({ origin, content }) => (origin === "run" ? content[0].text : [])).join("");

test("records output, the exit status and a checkpoint, and is otherwise not noticed", () => {
  const box = sandbox();
  box.write("a.txt", "before\n");
  const ran = box.run(
    sh("printf '\\033[1mze%s\\033[0m\\n' bra; echo oops > /dev/stderr; echo after > a.txt; exit 7"),
  );
  expect(ran).toMatchObject({
    status: 7,
    stdout: "\x1b[1mzebra\x1b[0m\n",
    stderr: expect.stringMatching(/^oops\n/),
  });
  expect(eventsOf(box).at(-1)).toMatchObject({ type: "status", status: "failed", exitCode: 7 });
  expect(box.json(["--search-sessions", "zebra"]).hits).toMatchObject([{ role: "assistant" }]);
  box.ok(["--undo", "--session", "job"]);
  expect(box.read("a.txt")).toBe("before\n");
});

test("the program's words reach it as they are, even turnlog's own flags", () => {
  const box = sandbox();
  const words = ["--json", "--hook", "--", "$(touch x)", "a b", "", "-h"];
  for (const lead of [["--run", "--"], ["--run"]])
    expect(box.ok([...lead, "printf", "[%s]", ...words])).toBe("[--json][--hook][--][$(touch x)][a b][][-h]");
  const { session, exitCode } = JSON.parse(box.ok(["--json", "--run", "--", "echo", "it's"]));
  expect([session.status, session.title, exitCode]).toEqual(["completed", "echo 'it'\\''s'", 0]);
});

test("a program that is not there leaves no session", () => {
  const box = sandbox();
  box.write("script", "echo hi\n");
  expect(box.run(["--run"])).toMatchObject({ status: 2, stderr: expect.stringContaining("needs a program") });
  expect(box.run(["--run", "--", "npm test"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("sh -c"),
  });
  expect(box.run(["--run", "--", "./script"]).stderr).toContain("permissions");
  expect(box.json(["--list-sessions"]).total).toBe(0);
});

test("input reaches the program and is not recorded", () => {
  const box = sandbox();
  expect(box.ok(sh("wc -c"), { input: "hunter2" }).trim()).toBe("7");
  expect(readFileSync(box.json(["--inspect-session", "job"]).transcript, "latin1")).not.toContain("hunter2");
});

test("a closed pipe ends a program that would print for ever", () => {
  const box = sandbox();
  const { stdout, stderr } = box.exec("sh", ["-c", `${turnlog(...sh("yes"))} | head -1`], { input: "" });
  expect([stdout, stderr]).toEqual(["y\n", ""]);
  expect(box.json(["--inspect-session", "job"]).status).toBe("killed");
});

test("an interrupt goes to the program, which may outlive it", async () => {
  const box = sandbox();
  const running = box.start(sh("trap 'echo caught; exit 0' INT; echo ready; read line"));
  await until(() => running.out.includes("ready"));
  running.kill("SIGINT");
  expect([(await running.ended)[0], running.out]).toEqual([0, "ready\ncaught\n"]);
});

test("a disk that fills stops the record and not the program", () => {
  const box = sandbox();
  box.append("job", []);
  const line = turnlog(...sh("seq 400000; echo finished"));
  const { status, stdout, stderr } = box.exec("sh", ["-c", `ulimit -f 1000; exec ${line}`], { input: "" });
  expect([status, stdout.slice(-9)]).toEqual([1, "finished\n"]);
  expect(stderr).toContain("Recording has stopped");
  const kept = outputOf(eventsOf(box));
  expect(kept.length > 0 && stdout.startsWith(kept)).toBe(true);
});

test("in a terminal, the last of a burst of output is not lost, and a long paste does not jam", async () => {
  const box = sandbox();
  const store = await box.open();
  const script = "stty raw -echo; echo ready; seq 30000; head -c 200000 | wc -c; seq 30000";
  let input;
  await runProgram(store, ["sh", "-c", script], {
    session: "job",
    terminal: { columns: 80, rows: 24 },
    onStart(running) {
      input = running.input;
    },
    onOutput: (bytes) => Buffer.from(bytes).includes("ready") && input.write("x".repeat(200_000)),
  });
  const numbers = Array.from({ length: 30_000 }, (_, index) => `${index + 1}\n`).join("");
  expect(outputOf(await collect(store.events("job"))) === `ready\n${numbers}200000\n${numbers}`).toBe(true);
});

test("an interactive program gets a terminal of the right size, and its password is not recorded", async () => {
  const box = sandbox();
  const script = `stty -echo; stty size; read word; stty size; echo "got \${#word}"; read name; echo "hi $name"; exit 3`;
  const screen = terminal(box, turnlog(...sh(script)));
  await screen.sees("24 80");
  screen.resize(100, 30);
  const tty = screen.state("#{pane_tty}");
  await until(() => box.exec("stty", ["-F", tty, "size"]).stdout === "30 100\n");
  screen.enter("hunter2");
  await screen.sees("30 100", "got 7");
  box.ok(["--attach", "job"], { input: "there\n" });
  await screen.sees("hi there", "exit 3, modes kept");
  expect(outputOf(eventsOf(box))).toBe("24 80\n30 100\ngot 7\nhi there\n");
});

test("closing the terminal ends the program, and the session is closed with its checkpoint", async () => {
  const box = sandbox();
  const store = await box.open();
  const screen = terminal(box, turnlog(...sh("touch made; echo ready; exec cat")));
  await screen.sees("ready");
  screen.tmux("kill-server");
  await until(async () => (await store.inspect("job")).status !== "running");
  expect((await collect(store.events("job"))).at(-1)).toMatchObject({ status: "killed", exitCode: 129 });
  expect((await store.workspace().checkpoints()).checkpoints).toMatchObject([{ unconfirmed: false }]);
});

test("without the optional package it says so, and uses pipes", async () => {
  const box = sandbox();
  const absent = box.write(
    "../absent.cjs",
    `const Module = require("node:module"), load = Module._load;
    Module._load = (name, ...rest) => load(name.replace("node-pty", "not-installed"), ...rest);`,
  );
  const line = turnlog(...sh('[ -t 1 ] || echo piped; read word; echo "got $word"'));
  const screen = terminal(box, line, { columns: 200, env: { NODE_OPTIONS: `--require ${absent}` } });
  await screen.sees("runs on pipes", "piped");
  screen.enter("it");
  await screen.sees("got it", "exit 0, modes kept");
});

test("attach replays, sends input and ends with the program, in a store whose path is too long for a socket", async () => {
  const box = sandbox();
  const home = join(box.root, "deep".repeat(40));
  box.env.TURNLOG_HOME = home;
  const running = box.start(sh('echo first; read word; echo "got $word"', "--keep-input"));
  running.stdin.end();
  await until(() => running.out.includes("first"));
  const sockets = join(home, "sockets");
  const modes = [sockets, join(sockets, readdirSync(sockets)[0])].map((path) => statSync(path).mode & 0o777);
  expect(modes).toEqual([0o700, 0o600]);
  const { status, stdout, stderr } = box.run(["--attach", "job"], { input: "mail\n" });
  expect([status, stdout.endsWith("first\ngot mail\n")]).toEqual([0, true]);
  expect(stderr).toContain("completed, with exit status 0");
  await running.ended;
  expect(readdirSync(sockets)).toEqual([]);
});

test("attach says when input goes nowhere, and ends when the writer crashes", async () => {
  const box = sandbox();
  const writer = box.start(["--append", "job", "--json"]);
  writer.stdin.write(`${JSON.stringify({ role: "user", content: "hello" })}\n`);
  await until(() => writer.out.includes("seq"));
  const attached = box.start(["--attach", "job"]);
  attached.stdin.write("anyone?\n");
  await until(() => attached.out.includes("hello") && attached.err.includes("Input is not being sent"));
  writer.kill("SIGKILL");
  expect((await attached.ended)[0]).toBe(0);
  expect(attached.err).toContain("orphaned");
  expect(existsSync(join(box.home, "sockets"))).toBe(false);
});

test("what attach replays is masked, and cannot steer a terminal", () => {
  const box = sandbox();
  const secret = githubToken();
  box.append("job", [{ role: "assistant", origin: "run", content: `\x1b]2;seized\x07\x9b2J ${secret}\n` }]);
  expect(box.ok(["--attach", "job"])).toBe("␛]2;seized␇\\u009b2J [REDACTED]\n");
  expect(box.ok(["--attach", "job", "--raw"])).toContain(secret);
});
