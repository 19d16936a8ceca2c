// turnlog ignores what git ignores, and no more. Git itself is the oracle.
import { existsSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { IgnoreRules } from "../../src/files/ignore-rules.ts";
import { project } from "../support/project.js";
import { seeded } from "../support/random.js";
import { sandbox } from "../support/sandbox.js";
import { filesHolding } from "../support/store-bytes.js";

const COMMIT = "git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m commit";
const FOLDERS = ["build", "src", "Out", "node_modules", "a b", "[id]", "café"];
const FILES = [".env", "a.log", "keep.log", "main.c", "MAIN.o", "#note", "é.txt"];
const PATTERNS = [
  ...["build/", "/build", "build/*", "**/src/build", "src/**", "out/", "a b", "\\[id]/", "caf*", "*/", "*"],
  ...[".env", "*.log", "keep.log", "/main.c", "*.[oc]", "main.?", "\\#note", "é.txt  ", "src/*.log"],
];

const pathsOf = ({ files }) => files.map(({ path }) => path);
const rulesOf = (box, root = box.cwd) =>
  new IgnoreRules({ root, userHome: box.userHome, env: box.env, home: { warn: expect.unreachable } });

function run(box, script, cwd = box.cwd) {
  const { status, stdout, stderr } = box.exec("sh", ["-ec", script], { cwd });
  expect(status, stderr).toBe(0);
  return stdout;
}

/** Each makes a repository, and returns its folder relative to the project. */
const LAYOUTS = {
  plain: (box) => run(box, "git init -q") && "",
  "SHA-256": (box) => run(box, "git init -q --object-format=sha256") && "",
  "index version 4": (box) => run(box, "git init -q; git config index.version 4") && "",
  "split index": (box) =>
    run(box, "git init -q; git config core.splitIndex true; git config splitIndex.maxPercentChange 100") &&
    "",
  "ignored case": (box) => run(box, "git init -q; git config core.ignoreCase true") && "",
  "linked worktree": (box) =>
    run(box, `git init -q main; cd main; ${COMMIT}; git worktree add -q ../project`, box.root) && "",
  "nested repository": (box) =>
    run(box, "git init -q; printf '*.c\\n!lib/' > .gitignore; git init -q lib") || "lib/",
  "submodule in an ignored folder": (box) =>
    run(
      box,
      `git init -q; git init -q ../lib; (cd ../lib; ${COMMIT}); echo vendor/ > .git/info/exclude
       git -c protocol.file.allow=always submodule -q add -f "$PWD/../lib" vendor/lib`,
    ) || "vendor/lib/",
};

const SEEDS = Number(process.env.TURNLOG_SEEDS ?? 3);
const ROUNDS = Object.keys(LAYOUTS).flatMap((layout, index) =>
  Array.from({ length: SEEDS }, (_, round) => [layout, index * 1000 + round + 1]),
);

test.each(ROUNDS)(
  "agrees with git, and undoes every file that git does not ignore: %s, seed %i",
  async (layout, seed) => {
    const { below, pick } = seeded(seed);
    const box = await project();
    const prefix = LAYOUTS[layout](box);
    const top = box.path(prefix);
    const git = (args, input) =>
      box.exec("git", ["--literal-pathspecs", ...args], { cwd: top, input }).stdout;
    const listed = (...flags) =>
      git(["ls-files", "-z", ...flags])
        .split("\0")
        .filter(Boolean);
    const folder = (depth) => Array.from({ length: depth }, () => `${pick(FOLDERS)}/`).join("");
    const rules = () => Array.from({ length: 4 }, () => (below(3) ? "" : "!") + pick(PATTERNS)).join("\n");
    const files = [...new Set(Array.from({ length: 120 }, () => folder(below(4)) + pick(FILES)))];
    const some = (oneIn) => files.filter(() => below(oneIn) === 0);
    for (const file of files) box.write(prefix + file, `the person's ${file}`);

    for (let round = 0; round < 3; round++) {
      box.write(join(box.userHome, ".config/git/ignore"), rules());
      box.write(git(["rev-parse", "--path-format=absolute", "--git-path", "info/exclude"]).trim(), rules());
      for (const depth of [0, 1, 1, 2]) box.write(`${prefix}${folder(depth)}.gitignore`, rules());
      git(["add", "-f", "--", ...some(5)]);
      git(["add", "-f", "--intent-to-add", "--", ...some(20)]);
      git(["rm", "-qf", "--cached", "--ignore-unmatch", "--", ...some(6)]);

      const ignored = new Set(listed("--others", "--ignored", "--exclude-standard"));
      const tracked = new Set(listed());
      expect(tracked.size).toBeGreaterThan(0);
      const ours = rulesOf(box);
      expect(files.filter((file) => ours.ignores(prefix + file))).toEqual(
        files.filter((file) => ignored.has(file)),
      );

      const covered = files.filter(
        (file) => tracked.has(file) || !(ignored.has(file) || file.includes("node_modules/")),
      );
      await box.workspace.capture(() => {
        for (const file of covered) box.write(prefix + file, "the agent's");
        git(["rm", "-qf", "--ignore-unmatch", "--", ...covered.filter(() => below(6) === 0)]);
        git(["rm", "-qf", "--cached", "--ignore-unmatch", "--", ...some(6)]);
        git(["add", "-f", "--", ...some(6).filter((file) => existsSync(join(top, file)))]);
        box.write(join(box.userHome, ".config/git/ignore"), rules());
      });
      await box.workspace.undo();
      expect(files.map((file) => box.read(prefix + file))).toEqual(
        files.map((file) => `the person's ${file}`),
      );
    }
  },
);

const SETS_IT = "[core]\nexcludesFile = ~/mine\n";

test.each([
  ["a quoted value", true, { ".gitconfig": '[Core] EXCLUDESFILE = "~/mi"\\\nne ; [a] comment\r\n' }],
  ["the XDG settings", true, { ".config/git/config": SETS_IT }],
  ["a moved XDG folder", true, { "xdg/git/ignore": ".env" }, { XDG_CONFIG_HOME: "~/xdg" }],
  ["GIT_CONFIG_GLOBAL", true, { other: SETS_IT }, { GIT_CONFIG_GLOBAL: "~/other" }],
  ["GIT_CONFIG_SYSTEM", true, { other: SETS_IT }, { GIT_CONFIG_SYSTEM: "~/other" }],
  [
    "the environment",
    true,
    {},
    { GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: "core.excludesFile", GIT_CONFIG_VALUE_0: "~/mine" },
  ],
  ["an include", true, { ".gitconfig": "[include]\npath = other", other: SETS_IT }],
  [
    "a setting that is emptied",
    false,
    { ".gitconfig": `${SETS_IT}excludesFile =`, ".config/git/ignore": ".env" },
  ],
  ["another section", false, { ".gitconfig": '[core "x"]\nexcludesFile = ~/mine' }],
  ...[
    ["gitdir:project/", true],
    ["gitdir:/**/pro[i-k]e?t/.git", true],
    ["gitdir/i:PROJECT/", true],
    ["gitdir:~/", false],
    ["onbranch:topic/", true],
    ["onbranch:main", false],
    ["hasconfig:remote.*.url:https://example.com/**", true],
    ["hasconfig:remote.*.url:https://example.org/**", false],
  ].map(([condition, holds]) => [
    condition,
    holds,
    { ".gitconfig": `[includeIf "${condition}"]\npath = ~/other`, other: SETS_IT },
  ]),
])("finds the global ignore file as git does, given %s", (_, isIgnored, files, variables = {}) => {
  const box = sandbox();
  run(box, "git init -q -b topic/x; git remote add origin https://example.com/a/b.git");
  for (const [name, text] of Object.entries({ mine: ".env", ...files }))
    box.write(join(box.userHome, name), text);
  for (const [name, value] of Object.entries(variables)) box.env[name] = value.replace("~", box.userHome);
  expect(box.exec("git", ["check-ignore", ".env"]).status).toBe(isIgnored ? 0 : 1);
  expect(rulesOf(box).ignores(".env")).toBe(isIgnored);
});

test("a workspace inside a repository follows its rules, unless the whole workspace is ignored", () => {
  const box = sandbox();
  for (const name of ["app/a.log", "app/b.log", "scratch/main.c"]) box.write(name, "");
  box.write(".gitignore", "*.log\nscratch/\n");
  run(box, "git init -q; git add -f app/b.log");
  expect(["a.log", "b.log"].map((file) => rulesOf(box, box.path("app")).ignores(file))).toEqual([
    true,
    false,
  ]);
  expect(rulesOf(box, box.path("scratch")).ignores("main.c")).toBe(false);
});

/** A project whose ignored folder has a tracked file, with an uncommitted edit, and an untracked file. */
async function withBuildFolder() {
  const box = await project({
    ".gitignore": "build/\n*.log\n",
    "build/tools/run.sh": "v1\n",
    "build/out": "built",
    a: "a",
  });
  box.sh(
    `git init -q -b main; git add -f a .gitignore build/tools; ${COMMIT}; echo mine >> build/tools/run.sh`,
  );
  return box;
}

test.each([
  "git checkout -q build/tools/run.sh",
  "git rm -qf build/tools/run.sh",
  "git rm -qrf --cached build; echo new > build/tools/run.sh",
  "git mv build/tools/run.sh build/tools/go.sh",
  "rm -r build/tools; ln -s .. build/tools",
  "git add -f build/out; echo new > a",
  ": > .gitignore",
])("`%s` in an ignored folder is undone exactly", async (script) => {
  const box = await withBuildFolder();
  const before = box.tree();
  await box.shell(script);
  expect((await box.workspace.undo()).skipped).toEqual([]);
  expect(box.tree()).toEqual(before);
});

test("a tracked file is captured with no git on the PATH, and its untracked neighbours are not", async () => {
  const box = await withBuildFolder();
  const env = { PATH: box.userHome };
  const hook = (hook_event_name) => {
    const event = {
      session_id: "s",
      cwd: box.cwd,
      hook_event_name,
      tool_name: "Bash",
      tool_use_id: "1",
      tool_input: { command: "make" },
    };
    box.ok(["--hook", "claude-code"], { env, input: JSON.stringify(event) });
  };
  hook("PreToolUse");
  box.sh("echo new | tee build/tools/run.sh build/tools/new build/out");
  hook("PostToolUse");
  expect((await box.checkpoints()).map(pathsOf)).toEqual([["build/tools/run.sh"]]);
  box.ok(["--undo"], { env });
  expect(box.read("build/tools/run.sh")).toBe("v1\nmine\n");
});

test("a tracked file that was missing is removed again, and one whose folder was removed comes back", async () => {
  const box = await withBuildFolder();
  await box.shell("rm -r build");
  expect((await box.workspace.undo()).skipped).toMatchObject([{ path: "build" }]);
  expect(box.read("build/tools/run.sh")).toBe("v1\nmine\n");
  box.sh("touch build/out; rm -r build/tools");
  await box.shell("git checkout -q build");
  await box.workspace.undo();
  expect(existsSync(box.path("build/tools"))).toBe(false);
});

test("a file that one command writes and force-adds is left, with a warning, and is captured from then on", async () => {
  const box = await withBuildFolder();
  // File times lag the clock by up to a tick.
  await box.shell("sleep 0.05; echo more >> build/out; git add -f build/out; echo new > a");
  expect((await box.workspace.undo()).skipped).toMatchObject([
    { path: "build/out", reason: "it was ignored when the command began" },
  ]);
  await box.shell("rm build/out");
  await box.workspace.undo();
  expect(box.read("build/out")).toBe("builtmore\n");
});

test("a file that git moves into an ignored folder comes back, and undo names the copy that it leaves", async () => {
  const box = await withBuildFolder();
  await box.shell("sleep 0.05; git mv a build/a");
  expect((await box.workspace.undo()).skipped).toMatchObject([{ path: "build/a" }]);
  expect(box.read("a")).toBe("a");
});

test("a large file that a rule matches is captured while it is tracked, and tracking it is no change", async () => {
  const box = await withBuildFolder();
  truncateSync(box.write("big.log", ""), 2 ** 21);
  await box.shell("git add -f big.log");
  await box.shell("git rm -q --cached big.log");
  expect(await box.checkpoints()).toEqual([]);
  box.sh("git add -f big.log");
  await box.shell("git rm -qf big.log");
  await box.workspace.undo();
  expect(box.read("big.log").length).toBe(2 ** 21);
});

test.each([
  ["is tracked", "git add -f x.log", "true"],
  ["has been added since", "true", "git add -f x.log"],
  ["was tracked then", "git add -f x.log", "git rm -qf --cached x.log"],
])("a file that a rule matches but that %s is merged, not skipped as a log", async (_, before, after) => {
  const box = await withBuildFolder();
  box.sh(`seq 9 > x.log; ${before}`);
  await box.shell("{ echo agent; seq 9; } > x.log");
  box.sh(`echo person >> x.log; ${after}`);
  await box.workspace.undo();
  expect(box.read("x.log")).toMatch(/^1\n.*person\n$/s);
});

test("a file that is untracked between commands is left alone, and one that is added is captured", async () => {
  const box = await withBuildFolder();
  await box.shell("true");
  box.sh("git rm -qrf --cached build; git add -f build/out");
  await box.shell("echo new | tee build/tools/run.sh build/out");
  await box.workspace.undo();
  expect([box.read("build/tools/run.sh"), box.read("build/out")]).toEqual(["new\n", "built"]);
});

test("a damaged index is reported, and a file that was tracked when the command began is still undone", async () => {
  const box = await withBuildFolder();
  const index = box.path(".git/index");
  await box.workspace.capture(() => {
    box.write("build/tools/run.sh", "new");
    writeFileSync(index, readFileSync(index).subarray(0, 100));
  });
  expect(box.warnings[0].message).toMatch(/Could not read git's index/);
  await box.workspace.undo();
  expect(box.read("build/tools/run.sh")).toBe("v1\nmine\n");
});

test("a scrub reaches the names of ignored files, and of tracked files that are missing", async () => {
  const secret = `ghp_${"a1B2c3".repeat(6)}`;
  const box = await withBuildFolder();
  box.sh(
    `mkdir build/${secret}.d; touch ${secret}.log build/${secret} build/${secret}.d/x; git add -f build; rm build/${secret}`,
  );
  await box.shell("echo new > a");
  expect(filesHolding(box.home, secret)).not.toEqual([]);
  await box.store.scrubSecrets();
  expect(filesHolding(box.home, secret)).toEqual([]);
  await box.shell("echo newer > a");
  expect(filesHolding(box.home, secret)).toEqual([]);
});
