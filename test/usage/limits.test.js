import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { statusLine } from "../../src/index.ts";
import { githubToken } from "../redaction/fakes.js";
import { jsonl, PLAIN_REMOTES, sandbox } from "../support/sandbox.js";
import { claudeCode, codex, uuid } from "../support/transcripts.js";

const HOUR = 3600;
const NOW = Math.floor(Date.now() / 1000);
const iso = (seconds) => new Date(seconds * 1000).toISOString();
const window = (used_percent, window_minutes, resets_at) => ({ used_percent, window_minutes, resets_at });

/** Imports a Codex session that began `ago` seconds ago, and made one request for each of `reports`. */
async function codexSession(box, store, { n, ago, reports, prompt = `task ${n}`, meta }) {
  const session = codex({ id: uuid(n), start: iso(NOW - ago), meta });
  session.prompt(prompt);
  for (const report of reports) {
    session.say("ok");
    session.lines.at(-1).payload.rate_limits = report;
  }
  await store.import(box.write(`../rollout-${n}.jsonl`, jsonl(session.lines)));
  return (await store.inspect(uuid(n))).id;
}

const figures = ({ windows }) =>
  windows.map(({ limit, minutes, usedPercent, hasReset, sessions }) => [
    `${limit} ${minutes} ${usedPercent}%${hasReset ? " reset" : ""}`,
    sessions.map(({ label, requests }) => `${label}: ${requests}`).sort(),
  ]);

async function scene() {
  const box = sandbox(PLAIN_REMOTES);
  const store = await box.open();
  const week = (used) => window(used, 10_080, NOW + 48 * HOUR);
  const both = (short, used) => ({
    limit_id: "codex",
    plan_type: "pro",
    primary: short,
    secondary: week(used),
  });
  const add = (n, ago, ...reports) => codexSession(box, store, { n, ago, reports });
  // Imported newest first, since the order of imports must not matter.
  const newest = await add(
    1,
    HOUR,
    both(window(10, 300, NOW + 3 * HOUR), 60),
    both(window(12, 300, NOW + 3 * HOUR), 61),
    { limit_id: "codex", primary: null, secondary: null },
  );
  await add(2, 20 * HOUR, both(window(96, 300, NOW - 16 * HOUR), 50));
  await add(3, 30 * HOUR, { limit_id: "premium", primary: week(5), secondary: null });
  // A session that is paid by API key reports no limits.
  await add(4, HOUR / 2, null);
  return { box, store, newest };
}

const PREMIUM = ["premium 10080 5%", ["task 3: 1"]];
const ALL = [["codex 300 12%", ["task 1: 3"]], ["codex 10080 61%", ["task 1: 3", "task 2: 1"]], PREMIUM];

test("each limit's newest report is shown, with its age and the sessions that used the window", async () => {
  const { box, store } = await scene();
  const report = await store.limits();
  expect(figures(report)).toEqual(ALL);
  expect(report.windows[0]).toMatchObject({
    source: "codex",
    plan: "pro",
    resetsAt: iso(NOW + 3 * HOUR),
    reportedAt: iso(NOW - HOUR + 8),
  });
  expect(report.windows[0].ageSeconds).toBeGreaterThanOrEqual(HOUR - 8);
  expect(box.ok(["--limits"])).toMatch(
    /^codex 5h: 12% used, resets at .*, reported \w+ ago\n {2}\w+ {2}3 requests.*task 1\ncodex week: 61%/,
  );
  expect(box.json(["--limits", "--source", "claude-code"])).toEqual({ windows: [] });
  expect(sandbox().ok(["--limits"])).toBe("No plan limits have been reported.\n");
  expect((await store.doctor()).findings).toEqual([]);
});

test("limits follow the sessions through packing, a lost index, a pull and a delete", async () => {
  const { box, store, newest } = await scene();
  await store.close();
  box.ok(["--pack", "--older-than", "0"]);
  expect(box.json(["--inspect-session", uuid(3)]).packed).toBe(true);
  for (const file of readdirSync(box.home, { recursive: true }))
    if (/^index\.db|\.meta\.json$/.test(file)) rmSync(join(box.home, file));
  expect(figures(box.json(["--limits"]))).toEqual(ALL);

  const other = sandbox(PLAIN_REMOTES);
  box.ok(["--push", box.path("../remote")]);
  other.ok(["--pull", box.path("../remote")]);
  expect(figures(other.json(["--limits"]))).toEqual(ALL);

  box.ok(["--delete-session", newest, "--yes"]);
  expect(figures(box.json(["--limits"]))).toEqual([
    ["codex 300 96% reset", ["task 2: 1"]],
    ["codex 10080 50%", ["task 2: 1"]],
    PREMIUM,
  ]);
  expect(box.ok(["--limits"])).toMatch(/^codex 5h: reset at .* \(was 96% used\), reported (19|20)h/);
});

test("an older Codex's countdowns are read, and a report that makes no sense is not", async () => {
  const box = sandbox();
  const store = await box.open();
  const old = (resets_in_seconds) => ({
    primary: { used_percent: 3, window_minutes: 299, resets_in_seconds },
  });
  await codexSession(box, store, { n: 1, ago: 600, reports: [old(4 * HOUR)] });
  const nonsense = [
    { primary: window("most", 300, NOW) },
    { primary: window(5, 0, NOW) },
    { primary: [] },
    7,
  ];
  await codexSession(box, store, { n: 2, ago: 300, reports: [old(4 * HOUR - 302), ...nonsense] });
  expect(figures(await store.limits())).toEqual([["codex 300 3%", ["task 1: 1", "task 2: 5"]]]);
});

test("a fork's copy of an old report is not news", async () => {
  const box = sandbox();
  const store = await box.open();
  const report = (used) => ({ primary: window(used, 300, NOW + HOUR) });
  await codexSession(box, store, { n: 1, ago: HOUR, reports: [report(10), report(70)] });
  const fork = codex({ id: uuid(2), start: iso(NOW - 60), meta: { forked_from_id: uuid(1) } });
  fork.add("session_meta", { id: uuid(1) });
  fork.prompt("task 1");
  fork.say("ok");
  fork.lines.at(-1).payload.rate_limits = report(10);
  await store.import(box.write("../fork.jsonl", jsonl(fork.lines)));
  expect(figures(await store.limits())).toEqual([["codex 300 70%", ["task 1: 2"]]]);
});

test("a secret in a report or a title is masked, and gone after a scrub", async () => {
  const box = sandbox();
  const store = await box.open({ maskTitles: true });
  const key = githubToken("limits");
  const reports = [{ limit_id: key, primary: window(1, 300, NOW + HOUR) }];
  await codexSession(box, store, { n: 1, ago: 60, reports, prompt: `use ${key}` });
  expect((await store.limits()).windows[0].sessions[0].label).not.toContain(key);
  await store.close();
  expect(box.ok(["--limits", "--raw"])).toContain(key);
  expect(box.ok(["--limits"]) + box.ok(["--limits", "--json"])).not.toContain(key.slice(4, 20));
  box.ok(["--scrub-secrets", "--yes"]);
  expect(box.json(["--limits", "--raw"]).windows).toMatchObject([{ usedPercent: 1 }]);
  expect(box.ok(["--limits", "--raw", "--json"])).not.toContain(key);
  expect(readFileSync(join(box.home, "index.db"), "latin1")).not.toContain(key);
});

/** The input of a status line, as Claude Code 2.1.358 describes it. */
const input = (short, transcript_path, resets_at = NOW + 2.5 * HOUR) => ({
  session_id: uuid(1),
  transcript_path,
  model: { id: "claude-opus-5-6", display_name: "Opus 5.6" },
  cost: { total_cost_usd: 3.1234 },
  context_window: { context_window_size: 200_000, used_percentage: 37 },
  rate_limits: {
    five_hour: { used_percentage: short, resets_at },
    seven_day: { used_percentage: 18.9, resets_at: NOW + 76.5 * HOUR },
  },
});

function claudeSession(box, n, ago) {
  const session = claudeCode({ id: uuid(n), start: iso(NOW - ago - 2) });
  session.prompt(`task ${n}`);
  session.say("ok");
  return box.write(`../claude-${n}.jsonl`, jsonl(session.lines));
}

test("the status line shows cost, context and limits, which --limits then has, but no scope", async () => {
  const { box, store } = await scene();
  const transcript = claudeSession(box, 11, 20 * 60);
  await store.import(transcript);
  await store.import(claudeSession(box, 12, 10 * HOUR));
  expect(box.ok(["--statusline"], { input: JSON.stringify(input(42, transcript)) })).toMatch(
    /^Opus 5.6 \| \$3.12 \| context 37% \| 5h 42% \(resets in 2h\d+m, as of \d+m ago\) \| week 18% \(resets in 3d4h, as of \d+m ago\)\n$/,
  );
  const report = await store.limits({ source: "claude-code" });
  expect(figures(report)).toEqual([
    ["null 300 42%", ["task 11: 1"]],
    ["null 10080 18.9%", ["task 11: 1", "task 12: 1"]],
  ]);
  expect(report.windows[0].reportedAt).toBe(iso(NOW - 20 * 60));
  expect(await store.scope("tenant").limits()).toEqual({ windows: [] });
});

test("an idle session's refresh neither replaces a newer report, nor makes an old one look new, nor writes", () => {
  const box = sandbox();
  const shown = (...given) => statusLine(input(...given), { env: box.env }).windows[0].usedPercent;
  const file = () => statSync(join(box.home, "limits.json"));
  const idle = claudeSession(box, 1, HOUR);
  expect([shown(10, idle), shown(50, claudeSession(box, 2, 600))]).toEqual([10, 50]);
  const { ino, size } = file();
  expect([shown(10, idle), shown(20, "/no/such/file"), shown(50, box.cwd)]).toEqual([50, 50, 50]);
  expect(file().ino).toBe(ino);
  // A provider sometimes resets everyone's use in mid-window.
  expect(shown(11, claudeSession(box, 3, 300))).toBe(11);
  for (let hours = 3; hours < 50; hours++) shown(12, undefined, NOW + hours * HOUR);
  expect(file().size).toBe(size);
  expect(box.json(["--limits"]).windows[0]).toMatchObject({
    usedPercent: 12,
    resetsAt: iso(NOW + 49 * HOUR),
  });
});

test("of two accounts the last to report is shown, even if its window ends first, unless that has ended", () => {
  const box = sandbox();
  const after = (used, resetsAt) => {
    statusLine(input(used, undefined, resetsAt), { env: box.env });
    return box.json(["--limits"]).windows[0].usedPercent;
  };
  expect([after(99, NOW + 4 * HOUR), after(3, NOW + 2 * HOUR), after(50, NOW - HOUR)]).toEqual([99, 3, 3]);
});

test("the status line shows what it is given, whatever is missing or broken", () => {
  const box = sandbox();
  const run = (value, env) => box.run(["--statusline"], { input: JSON.stringify(value), env });
  const bare = { model: { id: "a\u001b[2J\nb" }, context_window: { used_percentage: null } };
  expect(run(bare).stdout).toMatch(/^a\P{Cc}+b\n$/u);
  expect(run({ rate_limits: { spend_limit: { used_percentage: 104 } } }).stdout).toBe("spend limit 104%\n");
  expect(run(input(99, undefined, NOW - 1)).stdout).toContain("| 5h reset |");
  box.write(join(box.home, "limits.json"), "{");
  box.write(join(box.home, "turnlog.json"), "{");
  expect(run(input(7))).toMatchObject({ stdout: expect.stringContaining("5h 7%"), stderr: "" });
  expect(run(input(8), { TURNLOG_HOME: box.write("../file", "") })).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("5h 8%"),
    stderr: expect.stringContaining("were not kept"),
  });
  expect(run([])).toMatchObject({ status: 2, stderr: expect.stringContaining("--with-statusline") });
});

test("the status line is installed on request, runs, and is removed with the hooks", () => {
  const box = sandbox();
  const before = '{\n  // Mine.\n  "model": "opus"\n}\n';
  const path = box.write(join(box.userHome, ".claude/settings.json"), before);
  const settings = () => JSON.parse(box.read(path).replace("// Mine.", ""));
  box.ok(["--install-hooks"]);
  expect(settings().statusLine).toBeUndefined();
  box.ok(["--install-hooks", "--with-statusline"]);
  const { type, command } = settings().statusLine;
  const { stdout } = box.exec("sh", ["-c", command], {
    input: JSON.stringify(input(42)),
    env: { TURNLOG_HOME: "" },
  });
  expect([type, stdout]).toEqual(["command", expect.stringContaining("5h 42%")]);
  expect(box.json(["--limits"]).windows).toHaveLength(2);
  expect(box.json(["--install-hooks"]).agents).toMatchObject([{ change: "unchanged" }]);
  box.ok(["--install-hooks"], { env: { TURNLOG_HOME: box.path("../a b") } });
  expect(settings().statusLine.command).toContain("a b'");
  box.ok(["--uninstall-hooks"]);
  expect(box.read(path)).toBe(before);
  expect(box.run(["--install-hooks", "codex", "--with-statusline"]).status).toBe(2);
});

test.each(["~/line.sh", "tee >(turnlog --statusline) | ~/line.sh", "turnlog --statusline | cut -c1-20"])(
  "the user's own status line %j is neither replaced nor removed",
  (command) => {
    const box = sandbox();
    const own = { statusLine: { type: "command", command } };
    const path = box.write(join(box.userHome, ".claude/settings.json"), JSON.stringify(own));
    expect(box.run(["--install-hooks", "--with-statusline"]).stderr).toContain("already has a status line");
    expect(JSON.parse(box.read(path))).toMatchObject({ ...own, hooks: {} });
    box.ok(["--uninstall-hooks"]);
    expect(JSON.parse(box.read(path))).toEqual(own);
  },
);
