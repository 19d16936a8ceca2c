/** Shell commands that only read get no scan and no change. Real shells check that they write nothing. */
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { mayOnlyRead } from "../../../dist/lib/files/hooks/read-only-programs.js";
import { onlyReads } from "../../../dist/lib/files/hooks/shell-command.js";
import { has } from "../../support/programs.js";
import { hashes, sandbox } from "../../support/sandbox.js";
import { agentSession, checkpointsOf, hook, logged, pathsOf } from "./scene.js";

const lines = (text) => text.trim().split("\n");

const READING = lines(String.raw`
ls -la
ls * 2>/dev/null || echo none
cd sub && cat b | head -5; pwd
cat < a | sort -rn -k2 | uniq -c
grep -rn "a|b$" --include=*.ts . 2>&1 | wc -l
grep -E 'rm a; $(rm a) > b' a
rg -n --hidden -g '*.ts' one sub/*
find . -type f \( -name '*.ts' -o -mtime -1 \) -not -path './.git/*'
sed -n '1,20p;30p' a
sed -n '/one/,/two/p' a
git status --short && git --no-pager log --oneline -5
git -C sub diff --stat HEAD~1 -- b
git show HEAD:a
git branch -a; git stash list
printf '%s\n' one
test -f a && echo "a > b" # comment
`);

/** Each of these changes a file when bash runs it in `tree()`. */
const WRITING = [
  ...lines(String.raw`
echo x > a
echo x >> a
echo x >| a
echo x &> a
echo x >& a
ls missing 2> a
cat <> new
> new
> new ls
echo x > /dev/null > a
echo x >&1x
ls; rm a
ls && rm a
ls | tee a
ls & rm a
(rm a)
{ rm a; }
echo $(rm a)
echo "$(rm a)"
echo "${"`"}rm a${"`"}"
cat < $(rm a)
cat <(rm a)
cat <<< $(rm a)
echo ${"$"}{x:-$(rm a)}
echo $[$(rm a)]
x=$(rm a) ls
ls() { rm a; }; ls
if true; then rm a; fi
time rm a
! rm a
sed -i 1d a
sed -n 1p a -i
sed -ni 1p a
sed --in-pl 1d a
sed -n '1w new' a
sed -n '1p;w new' a
sed -n '1e rm a' a
sed -n 's/one/two/w new' a
sed -n '/[/p;/]/w p' a
sed -n 1p *
sed -n 1p {-i,a}
sed -n 1p \-i a
sed -n 1p $'\x2di' a
find . -name a -delete
find . -name a -exec rm {} +
find . -fprint new
find . -name a "-del"ete
sort -o new a
sort -ro new a
sort --out=new a
uniq a new
git diff --output=new
git log -1 --output new
git -c alias.x='!rm a' x
GIT_EXTERNAL_DIFF='rm a' git diff
git grep -Orm one
git grep --open=rm one
git checkout a
git stash
git branch new
git remote add new .
test -v 'x[$(rm a)]'
printf -v 'x[$(rm a)]' y
awk 'BEGIN { print > "new" }'
echo a | xargs rm
env rm a
./ls
`),
  "ls\nrm a",
  "ls # comment \\\nrm a",
  "cat <<END\n$(rm a)\nEND",
  'echo "$\\\n(rm a)"',
  "echo a#b; rm a",
  "echo \r# ; rm a",
];

/** These write in another shell, or through a program that may not be installed, or are not understood. */
const DOUBTFUL = lines(`
rg --pre rm one
rg --hostname-bin=./ls one
grep --save-config
tree -o new
file -C
ls &>/dev/null rm a
ls *(e:'rm a':)
cat =(rm a)
echo "$~x"
echo (rm a)
printf %d 'x[$(rm a)]'
cat a &
cat $FILE
ls "unclosed
ls |
Get-ChildItem
constructor
`);

/** A repository with an uncommitted edit, a script named `ls`, and a file whose name is an option. */
function tree() {
  const box = sandbox();
  const run = (shell, command) =>
    spawnSync(shell, ["-c", command], {
      cwd: box.cwd,
      env: { ...box.env, HOME: box.root, LC_ALL: "C" },
      input: "",
      timeout: 10_000,
    });
  box.write("a", "one\n");
  box.write("sub/b", "two\n");
  box.write("-i", "");
  box.write("ls", "rm a\n");
  const commit = "git -c user.name=test -c user.email=test@example.com commit -qm first";
  const setUp = `chmod +x ls && git init -q --template= && git add . && ${commit} && echo two >> a`;
  expect(run("sh", `${setUp} && cp -a . ../saved`).status).toBe(0);
  return {
    run,
    // `git status` refreshes the index, which is a cache.
    state: () => JSON.stringify(hashes(box.cwd, (path) => !path.endsWith("/.git/index"))),
    reset: () => run("sh", "find . -mindepth 1 -delete && cp -a ../saved/. ."),
  };
}

test("common ways to look at files are read-only, and nothing that may write is", () => {
  expect(READING.filter((command) => !mayOnlyRead(command) || !onlyReads(command))).toEqual([]);
  expect([...WRITING, ...DOUBTFUL, ""].filter(onlyReads)).toEqual([]);
});

// The examples use options of GNU's programs.
test.runIf(has("bash") && process.platform === "linux")("each writing example does write", () => {
  const { run, state, reset } = tree();
  const before = state();
  const harmless = WRITING.filter((command) => {
    run("bash", command);
    const after = state();
    reset();
    return after === before;
  });
  expect(harmless).toEqual([]);
  expect(state()).toBe(before);
});

test.for(["sh", "bash", "zsh"])(
  "no command that is judged read-only changes a file in %s",
  (shell, { skip }) => {
    if (shell !== "sh" && !has(shell)) skip();
    const examples = [...READING, ...WRITING, ...DOUBTFUL];
    const words = [...new Set(examples.flatMap((command) => command.split(" ")))].filter(
      // A mutated command must not reach outside the tree.
      (word) => !/^\/(?!dev\/null$)|^["']\//.test(word),
    );
    const insertion = fc.oneof(
      fc.constantFrom(...words).map((word) => ` ${word} `),
      fc.constantFrom(..."'\"\\#;&|<>$*\n", "; rm a", " -i", " new"),
    );
    const mutated = fc
      .tuple(
        fc.constantFrom(...examples),
        fc.array(fc.tuple(fc.nat(80), insertion), { minLength: 1, maxLength: 3 }),
      )
      .map(([command, edits]) =>
        edits.reduce((text, [at, added]) => text.slice(0, at) + added + text.slice(at), command),
      );
    const numRuns = Number(process.env.TURNLOG_SHELL_SAMPLES ?? 8000);
    const judged = [...new Set([...READING, ...fc.sample(mutated, { seed: 25, numRuns })])].filter(onlyReads);
    expect(judged.length).toBeGreaterThan(200);

    const { run, state } = tree();
    const before = state();
    for (const command of judged) {
      run(shell, command);
      expect(state(), command).toBe(before);
    }
  },
);

test.each([
  ["claude-code", "PreToolUse", "PostToolUse", "Bash"],
  ["codex", "PreToolUse", "PostToolUse", "Bash"],
  ["copilot-cli", "PreToolUse", "PostToolUse", "Bash"],
  ["qwen", "PreToolUse", "PostToolUse", "run_shell_command"],
  ["gemini", "BeforeTool", "AfterTool", "run_shell_command"],
  ["pi", "tool_call", "tool_result", "bash"],
  ["opencode", "tool.execute.before", "tool.execute.after", "bash"],
])("%s: an edit saved during a read-only command is not the agent's", (agent, before, after, tool_name) => {
  const box = sandbox();
  const during = (command, file) => {
    const call = { session_id: "one", cwd: box.cwd, tool_name, tool_input: { command } };
    hook(box, agent, { ...call, hook_event_name: before });
    box.write(file, "text");
    hook(box, agent, { ...call, hook_event_name: after });
  };
  during("git log | head", "mine");
  expect(existsSync(box.path(".turnlog"))).toBe(false);
  during("make", "theirs");
  expect(pathsOf(box)).toEqual([["theirs"]]);
  expect(logged(box)).toEqual([]);
});

test.each([
  ["PowerShell", { command: "ls" }],
  ["mcp__box__run", { command: "ls" }],
  ["Bash", { command: "ls", env: { PATH: "." } }],
])("%s with %j is scanned", (tool, input) => {
  const box = sandbox();
  const end = agentSession(box).begin(tool, input);
  box.write("a", "a");
  end();
  expect(pathsOf(box)).toEqual([["a"]]);
});

test("a writer keeps the file that it made while another session was reading", () => {
  const box = sandbox();
  const endWriter = agentSession(box, "claude-code", { session_id: "writer" }).begin("Bash", {
    command: "make",
  });
  const endReader = agentSession(box, "claude-code", { session_id: "reader" }).begin("Bash", {
    command: "ls",
  });
  box.write("made", "1");
  endReader();
  endWriter();
  expect(checkpointsOf(box)).toMatchObject([
    { command: "make", unconfirmed: false, files: [{ path: "made" }] },
  ]);
});

test("a turn that only reads keeps its number, and its session shows as running", () => {
  const box = sandbox();
  const agent = agentSession(box);
  agent.prompt("Look");
  agent.stop();
  const isRunning = () => box.json(["--list-sessions"]).sessions[0].status === "running";
  expect(isRunning()).toBe(false);
  agent.shell("ls");
  expect(isRunning()).toBe(true);
  agent.prompt("Write");
  agent.shell("ls");
  agent.shell("touch a");
  expect(checkpointsOf(box)).toMatchObject([{ turnNumber: 2, prompt: "Write" }]);
});

test("a read-only command ends the calls before it that report no end", () => {
  const box = sandbox();
  const agent = agentSession(box);
  agent.send("PreSkillShellCommand", { command: "make" });
  box.write("skill", "1");
  agent.shell("ls");
  box.write("mine", "1");
  agent.begin("Bash", { command: "make" }, { tool_use_id: "outer" });
  box.write("outer", "1");
  agent.shell("ls", { parent_tool_use_id: "outer" });
  box.write("mine too", "1");
  expect(pathsOf(box)).toEqual([["skill"], ["outer"]]);
});

test("a capture is ended even if its command was rewritten into one that only reads", () => {
  const box = sandbox();
  const end = agentSession(box).begin("Bash", { command: "make" });
  end("PostToolUse", { tool_input: { command: "ls" } });
  box.write("mine", "1");
  expect(checkpointsOf(box)).toEqual([]);
});
