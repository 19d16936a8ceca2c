// Starting and stopping other programs: --run, --attach, --kill-session, --resume and the summary command.
import assert from "node:assert/strict";
import { copyFileSync, existsSync, mkdirSync, rmSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import {
  CLAUDE_SESSION,
  giveClaudeSession,
  jsonl,
  LIBRARY,
  sandbox,
  TESTDATA,
  UNDER_WINE,
  until,
} from "./sandbox.js";

const PRINT_ARGUMENTS = "#!/usr/bin/env node\nconsole.log(JSON.stringify(process.argv.slice(2)));\n";
/** Through cmd.exe, each of these would be changed, or would run a command. */
const AWKWARD = ['" & echo made > made.txt & "', "%TEMP%", "a\nb", "a^b", "!TEMP!", "back\\", ""];

const statusOf = (box, name) => box.json(["--inspect-session", name]).status;
function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

test("--run gives a command that npm installed its arguments unchanged", async (t) => {
  const box = sandbox(t);
  await box.installCommand("show", box.write(join(box.root, "tool", "show.js"), PRINT_ARGUMENTS));
  assert.deepEqual(JSON.parse(box.ok(["--run", "--", "show", ...AWKWARD])), AWKWARD);
  await box.installCommand("native", process.execPath);
  const print = ["-p", "JSON.stringify(process.argv.slice(1))"];
  assert.deepEqual(JSON.parse(box.ok(["--run", "--", "native", ...print, ...AWKWARD])), AWKWARD);
  assert.ok(!existsSync(box.path("made.txt")));
});

test("--run quotes another batch file's arguments, and refuses those that quotes cannot protect", (t) => {
  const box = sandbox(t);
  box.write("show.cjs", PRINT_ARGUMENTS);
  box.write("my tools/show.cmd", "@node show.cjs %*\r\n");
  const safe = ["two words", "a&echo made>made.txt", "a|b", "(c)", "a b\\", "x=1,2", ""];
  assert.deepEqual(JSON.parse(box.ok(["--run", "--", "my tools\\show", ...safe])), safe);
  for (const word of AWKWARD.slice(0, 3)) {
    const { status, stderr } = box.run(["--run", "--", "my tools/show.cmd", word]);
    assert.equal(status, 2);
    assert.match(stderr, /is a batch file/);
  }
  assert.ok(!existsSync(box.path("made.txt")));
  assert.equal(box.json(["--list-sessions"]).total, 1);
});

test("a program in the project's folder is not taken for one on the PATH", (t) => {
  const box = sandbox(t);
  box.write("tool.cmd", "@echo made> made.txt\r\n");
  const env = { Path: `.;;${box.env.Path}` };
  assert.match(box.run(["--run", "--", "tool"], { env }).stderr, /"tool" is not a program on the PATH/);
  for (const folder of ["objects", "refs"]) mkdirSync(box.path(`.git/${folder}`), { recursive: true });
  box.write(".git/HEAD", "ref: refs/heads/main\n");
  copyFileSync(join(box.env.SystemRoot, "System32", "hostname.exe"), box.path("git.exe"));
  assert.match(box.run(["--commits"], { env }).stderr, /git, which is not on the PATH/);
  assert.ok(!existsSync(box.path("made.txt")));
});

test("--run records output, status and changes, and passes input on", (t) => {
  const box = sandbox(t);
  const script =
    "fs.writeFileSync('made.txt', fs.readFileSync(0)); console.log('größe'); process.exitCode = 7";
  const { status, stdout } = box.run(["--run", "--session", "job", "--", "node", "-e", script], {
    input: "in",
  });
  assert.deepEqual([status, stdout, box.read("made.txt")], [7, "größe\n", "in"]);
  assert.equal(statusOf(box, "job"), "failed");
  box.ok(["--undo"]);
  assert.ok(!existsSync(box.path("made.txt")));
});

test("--attach types into a recorded program, and --kill-session stops it", async (t) => {
  const box = sandbox(t);
  const script = "console.log(process.pid); process.stdin.on('data', (text) => console.log('got ' + text))";
  const recorder = box.start(["--run", "--session", "repl", "--keep-input", "--", "node", "-e", script]);
  await until(() => recorder.out.includes("\n"));
  const attached = box.start(["--attach", "repl"]);
  attached.stdin.write("hello\n");
  await until(() => attached.out.includes("got hello"));

  box.ok(["--kill-session", "repl"]);
  await Promise.all([recorder.ended, attached.ended]);
  assert.equal(statusOf(box, "repl"), "killed");
  assert.ok(!isAlive(Number.parseInt(recorder.out, 10)));
});

test("--kill-session also stops the program's children", {
  skip: UNDER_WINE && "wine's taskkill lacks /t",
}, async (t) => {
  const box = sandbox(t);
  box.write("wait.cjs", "console.log(process.pid); setInterval(() => {}, 1000);");
  box.write("wait.cmd", "@node wait.cjs\r\n");
  const recorder = box.start(["--run", "--session", "job", "--", ".\\wait"]);
  await until(() => recorder.out.includes("\n"));
  box.ok(["--kill-session", "job"]);
  await until(() => !isAlive(Number.parseInt(recorder.out, 10)));
});

test("--kill-session stops any other writer, but not a process that a stale note names", async (t) => {
  const box = sandbox(t);
  const writer = box.start(["--append", "mywork", "--json"]);
  writer.stdin.write(jsonl([{ role: "user", content: "Hello" }]));
  await until(() => writer.out.includes("\n"));
  const { id } = box.json(["--inspect-session", "mywork"]);
  const notePath = join(box.home, "running", id);
  const note = JSON.parse(box.read(notePath));
  assert.equal(box.json(["--kill-session", "mywork"]).pid, writer.pid);
  await writer.ended;
  assert.equal(statusOf(box, "mywork"), "killed");

  // A new writer has the lock, and has not yet replaced the note, whose pid is now another program's.
  const lock = new URL("storage/lock.js", LIBRARY).href;
  const bystander = box.program(`
    const { acquire } = await import("${lock}");
    await acquire(${JSON.stringify(join(box.home, "locks", `session-${id}`))}, { what: "it" });
    console.log("locked");
    process.stdin.resume();`);
  await until(() => bystander.out.includes("locked"));
  box.write(notePath, JSON.stringify({ ...note, pid: bystander.pid }));
  assert.equal(box.run(["--kill-session", "mywork"]).status, 3);
  assert.ok(isAlive(bystander.pid));
});

test("--resume puts a lost session back, and gives a command that starts the agent", async (t) => {
  const box = sandbox(t);
  const report =
    "#!/usr/bin/env node\nconsole.log(encodeURI(JSON.stringify([process.cwd(), ...process.argv.slice(2)])));\n";
  await box.installCommand("claude", box.write(join(box.root, "agent", "cli.js"), report));
  const transcript = giveClaudeSession(box);
  box.ok(["--sync"]);
  rmSync(transcript);

  const { action, path, launch, command } = box.json(["--resume", CLAUDE_SESSION]);
  assert.deepEqual([action, path], ["restored", transcript]);
  const reported = ({ stdout }) => JSON.parse(decodeURI(stdout));
  const expected = [box.cwd, "--resume", CLAUDE_SESSION];
  assert.deepEqual(reported(box.exec(launch.program, launch.args, launch)), expected);
  assert.deepEqual(reported(box.powerShell(command, { cwd: box.root })), expected);
});

for (const agent of ["codex", "gemini", "pi", "qwen", "copilot-cli"]) {
  test(`--resume carries a session over to ${agent}, and a sync finds no second copy`, (t) => {
    const box = sandbox(t);
    giveClaudeSession(box);
    box.ok(["--sync"]);
    const { path } = box.json(["--resume", CLAUDE_SESSION, "--in", agent]);
    assert.ok(path.startsWith(box.userHome) && existsSync(path), path);
    box.ok(["--sync"]);
    assert.equal(box.json(["--list-sessions", "--source", agent]).total, 1);
  });
}

test("Gemini CLI's projects are matched by their paths in lower case, as it records them", async (t) => {
  const box = sandbox(t);
  const project = join(box.userHome, ".gemini", "tmp", "registered");
  const lower = box.cwd.toLowerCase();
  box.write(
    join(project, "..", "..", "projects.json"),
    JSON.stringify({ projects: { [lower]: "registered" } }),
  );
  box.write(join(project, ".project_root"), lower);
  await cp(join(TESTDATA, "transcripts", "gemini"), join(project, "chats"), { recursive: true });
  giveClaudeSession(box);
  box.ok(["--sync"]);
  assert.equal(box.json(["--list-sessions", "--source", "gemini"]).total, 1);
  assert.ok(box.json(["--resume", CLAUDE_SESSION, "--in", "gemini"]).path.startsWith(project));
});

test("--resume reports what opencode's import said", async (t) => {
  const box = sandbox(t);
  const source = "#!/usr/bin/env node\nconsole.error('refused ' + process.argv[2]); process.exitCode = 1;\n";
  await box.installCommand("opencode", box.write(join(box.root, "agent", "cli.js"), source));
  giveClaudeSession(box);
  box.ok(["--sync"]);
  assert.match(box.run(["--resume", CLAUDE_SESSION, "--in", "opencode"]).stderr, /failed: refused \S/);
});

test("the summary command is a line of cmd.exe, and reads its prompt", (t) => {
  const box = sandbox(t);
  box.write(
    "sum up.cjs",
    "console.log('Summary of ' + /kumquat/.exec(require('fs').readFileSync(0, 'utf8')));",
  );
  const turn = (number) => [
    { role: "user", content: `kumquat ${number}` },
    { role: "assistant", content: "word ".repeat(400) },
  ];
  box.append("mywork", [1, 2, 3, 4, 5, 6].flatMap(turn));
  const settings = JSON.stringify({ compaction: { command: 'node "sum up.cjs"' } });
  box.ok(["--compact", "mywork"], { env: { TURNLOG_CONFIG_CONTENT: settings } });
  assert.match(box.ok(["--session-events", "mywork", "--json"]), /Summary of kumquat/);
});
