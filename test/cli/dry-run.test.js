/** Every command in the flag table either takes `--dry-run`, and then changes nothing, or never changes anything. */
import { mkdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { COMMAND_NAMES, COMMANDS } from "../support/commands.js";
import { BIN, hashes, jsonl, ROOT, sandbox, until } from "../support/sandbox.js";
import { claudeCode, uuid } from "../support/transcripts.js";

const READS =
  `list-sessions search-sessions recall inspect-session session-log session-events digest usage limits read-artifact
  grep-artifact handoff changes blame verify-remote project-session notes list-experiences scan-secrets doctor
  completions checkpoint_list checkpoint_show checkpoint_diff tab_list debug_paths debug_config debug_agent
  debug_permissions commits checkpoint_cat`
    .split(/\s+/)
    .map((name) => `--${name.replace("_", " ")}`);
/** These act on input as it comes, so there is nothing to preview. */
const INTERACTIVE = ["--browse", "--manage", "--serve", "--attach", "--mcp", "--hook", "--statusline"];
/** Their dry runs need remotes, agents, damage or git: see test/backup, test/resume, test/upkeep and test/commits. */
const TESTED_ELSEWHERE = [
  "--push",
  "--pull",
  "--clean-remote",
  "--resume",
  "--repair-session",
  "--write-notes",
];

const KEY = `ghp_${"a1B2c3D4e5F6".repeat(3)}`;
const user = (content) => ({ role: "user", content });
const LONG = { role: "tool", content: "a line of output\n".repeat(400) };

function transcript(box, prompts, number = 1) {
  const session = claudeCode({ id: uuid(number), cwd: box.cwd });
  for (const prompt of prompts) {
    session.prompt(prompt);
    session.tool("Bash", { command: "ls" }, `${prompt}\n`.repeat(2000));
  }
  return box.write(join(box.userHome, `.claude/projects/p/${uuid(number)}.jsonl`), jsonl(session.lines));
}

const ok = (box, line, input) => box.ok(line.split(" "), { input });
const written = (box) => ok(box, "--write-file a --session work", "text");
const after = (before, line) => (box) => {
  if (typeof before === "string") ok(box, before);
  else before(box);
  return line;
};
const bundled = (line) =>
  after((box) => {
    ok(box, "--export-session work --out ../bundle");
    ok(box, "--delete-session work --yes");
  }, line);

/** For each command, lines that change something. A function prepares the sandbox, and gives the line. */
const CHANGES = {
  "--update-prices": ["--update-prices"],
  "--sync": [
    after((box) => transcript(box, ["one"]), "--sync"),
    after((box) => {
      transcript(box, ["one"]);
      ok(box, "--sync");
      transcript(box, ["one", "two"]);
    }, "--sync"),
  ],
  "--import-session": [
    (box) => `--import-session ${transcript(box, ["one"])}`,
    (box) => `--import-session ${transcript(box, ["one"])} --as copy`,
    bundled("--import-session ../bundle"),
    bundled("--import-session ../bundle --as copy"),
  ],
  "--undo": [after(written, "--undo")],
  "--redo": [after((box) => [written(box), ok(box, "--undo")], "--redo")],
  "--rewind": [after(written, "--rewind work")],
  "--checkpoint revert": [after(written, "--checkpoint revert 1")],
  "--checkpoint restore": [after(written, "--checkpoint restore 1")],
  "--checkpoint recover": [
    (box) => {
      written(box);
      const killing = ["-r", join(ROOT, "test/support/kill-at.cjs"), BIN, "--write-file", "a"];
      for (let step = 1; !box.run(["--doctor"]).stdout.includes("was interrupted"); step++) {
        const env = { KILL_AT: String(step) };
        expect(box.exec(process.execPath, killing, { input: "other", env }).signal).toBe("SIGKILL");
      }
      return "--checkpoint recover";
    },
  ],
  "--write-file": ["--write-file folder/a"],
  "--install-hooks": ["--install-hooks claude-code"],
  "--uninstall-hooks": [after("--install-hooks claude-code", "--uninstall-hooks claude-code")],
  "--export-session": ["--export-session work --out out", "--export-session work --out out/page.html"],
  "--session": ["--session new", "--session work --title other"],
  "--append": ["--append work", "--append new"],
  "--rename-session": ["--rename-session work --as other"],
  "--fork-session": ["--fork-session work --as other --at 3"],
  "--convert-session": ["--convert-session work --to jsonl"],
  "--delete-session": ["--delete-session work --yes"],
  "--run": ["--run --session build -- touch made"],
  "--kill-session": [
    async (box) => {
      box.start(["--append", "work"]);
      await until(() => box.json(["--inspect-session", "work"]).status === "running");
      return "--kill-session work";
    },
  ],
  "--tab open": ["--tab open work"],
  "--tab close": [after("--tab open work", "--tab close work")],
  "--compact": ["--compact work"],
  "--uncompact": [after("--compact work", "--uncompact work")],
  "--drop": ["--drop 1 --session work"],
  "--undrop": [after("--drop 1 --session work", "--undrop work")],
  "--pin": ["--pin text --session work"],
  "--unpin": [after("--pin text --session work", "--unpin 1 --session work")],
  "--add-experience": ["--add-experience lesson"],
  "--forget-experience": [(box) => `--forget-experience ${box.json(["--add-experience", "lesson"]).id}`],
  "--group-session": ["--group-session work --as team"],
  "--ungroup-session": [after("--group-session work --as team", "--ungroup-session work")],
  "--scrub-secrets": [after((box) => box.append("leak", [user(KEY)]), "--scrub-secrets --yes")],
  "--archive-session": ["--archive-session work"],
  "--restore-session": [after("--archive-session work", "--restore-session work")],
  "--prune-sessions": ["--delete --yes", "--archive"].map(
    (action) => `--prune-sessions --older-than 0 --include-recent ${action}`,
  ),
  "--gc": [after(written, "--gc --older-than 0 --yes")],
  "--pack": ["--pack"],
  "--unpack": [after("--pack", "--unpack")],
  "--reindex": [
    (box) => {
      box.write(box.json(["--inspect-session", "work"]).transcript.replace(/msgpack$/, "meta.json"), "{}");
      return "--reindex";
    },
  ],
  "--relink": [
    (box) => {
      renameSync(box.path(".turnlog"), join(box.root, "old-marker"));
      mkdirSync(join(box.root, "moved"));
      return "--relink . ../moved";
    },
  ],
};

/** Any command may bring the index up to date, and take a lock. */
const files = (box) => hashes(box.root, (path) => !/\/store\/(index\.db|changed\/|locks\/)/.test(path));

function scene() {
  const box = sandbox();
  const reply = { role: "assistant", content: "a long answer ".repeat(1000) };
  box.append("work", [user("one"), reply, LONG, user("two"), reply, user("three")]);
  return box;
}

test("a new command must be given a dry run and a case here, or be listed as needing none", () => {
  const withDryRun = COMMANDS.filter(({ ownFlags }) => ownFlags.some(({ name }) => name === "--dry-run")).map(
    ({ name }) => name,
  );
  const without = COMMAND_NAMES.filter((name) => !withDryRun.includes(name));
  expect(without.sort()).toEqual([...READS, ...INTERACTIVE].sort());
  const tested = withDryRun.filter((name) => !TESTED_ELSEWHERE.includes(name));
  expect(tested.sort()).toEqual(Object.keys(CHANGES).sort());
});

/** The figures of a result, which a dry run must get right. Ids and times differ from run to run. */
function figures(value, path = "") {
  if (typeof value === "number") return [[path, value]];
  return Object.entries(typeof value === "object" ? (value ?? {}) : {}).flatMap(([key, inner]) =>
    figures(inner, `${path}.${key}`),
  );
}

/** In these, the real run's figures tell of what it wrote, or count its own record. */
const OWN_FIGURES =
  /^--(undo|redo|rewind|checkpoint re|run|pack|unpack|scrub|prune|delete|kill|rename|(un)?group|archive|restore)/;

const cases = Object.entries(CHANGES).flatMap(([name, lines]) =>
  lines.map((line, index) => [`${name} (${index + 1})`, line]),
);

test.each(cases)("%s changes nothing with --dry-run, and does as it said without", async (name, given) => {
  const box = scene();
  const [flag, ...rest] = (typeof given === "string" ? given : await given(box)).split(" ");
  const run = (...more) => box.run([...more, flag, ...rest], { input: jsonl([LONG]) });
  const before = files(box);
  const preview = run("--dry-run");
  expect(preview.status, preview.stderr).toBe(0);
  expect(preview.stdout + preview.stderr).toMatch(/would|Nothing was changed/i);
  const foreseen = run("--dry-run", "--json");
  expect(files(box)).toEqual(before);

  const real = run("--json");
  expect(real.status, real.stderr).toBe(0);
  expect(files(box)).not.toEqual(before);
  if (!OWN_FIGURES.test(name))
    expect(figures(JSON.parse(foreseen.stdout)).sort()).toEqual(figures(JSON.parse(real.stdout)).sort());
});

test.each([
  ["--rename-session work --as taken"],
  ["--fork-session work --as taken"],
  ["--fork-session work --as new --at 99"],
  ["--unpin 7 --session work"],
  ["--uncompact work"],
  ["--write-file ../outside"],
  ["--relink nowhere ."],
  ["--run no-such-program"],
  ["--append busy"],
  ["--pin text --session busy"],
  ["--group-session busy --as team"],
  ["--archive-session busy"],
])("a dry run refuses what the command refuses: %s", async (line) => {
  const box = scene();
  box.append("taken", []);
  await (await box.open()).session("busy");
  const [flag, ...rest] = line.split(" ");
  const outcome = (...more) => {
    const { status, stderr } = box.run([flag, ...more, ...rest], { input: "" });
    return { status, stderr };
  };
  const refused = outcome("--dry-run");
  expect(refused.status).toBeGreaterThan(0);
  expect(refused).toEqual(outcome());
});

test("a dry run starts no summariser and no automatic push, and leaves an open session as it was", async () => {
  const box = scene();
  const settings = {
    compaction: { command: "touch summarised" },
    usagePersist: true,
    remote: { url: join(box.root, "remote"), auto: true },
  };
  box.write(join(box.home, "turnlog.json"), JSON.stringify(settings));
  const before = files(box);
  box.append("work", [{ role: "assistant", content: "x", usage: { input: 1 } }], "--dry-run");
  ok(box, "--compact work --dry-run");
  expect(files(box)).toEqual(before);

  const store = await box.open();
  const session = await store.session("work");
  const { transcript: path } = session.summary();
  const bytes = readFileSync(path);
  expect((await session.compact({ dryRun: true })).seq).toBeGreaterThan(0);
  expect(await store.pin("work", "text", { dryRun: true })).toEqual({ id: 1, text: "text" });
  expect((await store.rename("work", "other", { dryRun: true })).name).toBe("other");
  expect(readFileSync(path)).toEqual(bytes);
  expect(await store.pin("work", "real")).toEqual({ id: 1, text: "real" });
});
