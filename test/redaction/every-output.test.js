// No output shows a secret. Commands come from the table of flags and pages from the site's routes, so a new one is
// tested without being named here.
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { Access } from "../../src/web/access.ts";
import { site } from "../../src/web/site.ts";
import { terminal, turnlog } from "../cli/browser-terminal.js";
import { COMMANDS } from "../support/commands.js";
import { BIN, jsonl, needs, PLAIN_REMOTES, sandbox, shellQuote, until } from "../support/sandbox.js";
import { serving } from "../web/serving.js";
import { githubToken } from "./fakes.js";
import { leakyStore } from "./leaky-store.js";

/** The outputs that are exact by nature. docs/using/masking.md lists them. */
function isExact(command, words, mode) {
  if (command === "--changes" || command === "--checkpoint diff")
    return mode === "pipe" && !words.includes("--stat");
  if (command === "--checkpoint cat") return mode === "pipe";
  if (command === "--project-session") return !words.includes("--explain");
  if (command === "--compact") return mode === "json";
  return command === "--run";
}

/** These go on until they are stopped. */
const ENDLESS = ["--serve", "--watch", "--follow"];
/** These refuse in this store, for a reason that they print. Every other command must succeed. */
const REFUSED = {
  "--kill-session": /No process holds/,
  "--checkpoint revert": /conflict/,
  "--checkpoint restore": /conflict/,
  "--rewind": /conflict/,
  "--delete-session": /--yes/,
};

/** What to put for each word of an operand, and for each option that takes a value. */
function samplesFor(command, scene) {
  const own = {
    "--import-session": { PATH: scene.transcript },
    "--resume": { S: scene.agentSession },
    "--notes": { NAME: scene.note },
    "--forget-experience": { ID: scene.experience },
    "--checkpoint cat": { N: "4" },
    "--checkpoint revert": { "N[..M]": "2" },
    "--drop": { N: "1" },
    "--unpin": { N: "1" },
  };
  const typed = githubToken("typed");
  return {
    S: scene.name,
    NAME: scene.name,
    PATH: scene.file,
    ID: scene.artifact,
    N: "2",
    "N[..M]": "4",
    QUERY: "is",
    TEXT: `remember ${scene.name}`,
    REMOTE: scene.remote,
    OLD: scene.cwd,
    NEW: scene.box.userHome,
    "--": "--",
    "COMMAND…": scene.program,
    "--as": `${scene.name} ${typed}`,
    "--out": `${scene.name}.md`,
    "--pattern": ".",
    "--older-than": "0",
    "--session": scene.name,
    "--offset": "410",
    "--lines": "5..7",
    "--by": "session,model",
    "--path": scene.file,
    ...own[command.name],
  };
}

/** The plainest call of a command, then one without its optional operands, and one with each of its options. */
function callsOf(command, scene) {
  const samples = samplesFor(command, scene);
  const option = ({ name, value, rules }) => {
    const sample = rules.choices?.[0] ?? samples[name];
    return value === undefined ? [name] : sample && [name, sample];
  };
  const operands = (command.operand?.split(" ") ?? []).map((word) => {
    const optional = word.startsWith("[");
    const sample = command.operandChoices?.[0] ?? samples[optional ? word.slice(1, -1) : word];
    // An operand of a new kind gets the session's name, and the command must then succeed with that.
    return { optional, words: [sample ?? (optional ? [] : scene.name)].flat() };
  });
  const always = command.ownFlags.filter(({ name, rules }) => rules.required || name === "--session");
  const call = (options, given = operands) => [
    ...command.name.split(" "),
    ...always.flatMap((flag) => option(flag) ?? [flag.name, scene.name]),
    ...options,
    ...given.flatMap(({ words }) => words),
  ];
  const required = operands.filter(({ optional }) => !optional);
  const others = command.ownFlags.filter((flag) => !always.includes(flag) && flag.name !== "--continue");
  return [
    call([]),
    ...(required.length < operands.length ? [call([], required)] : []),
    ...others.map(option).flatMap((words) => (words ? [call(words)] : [])),
  ];
}

/** Returns a function that runs a command, each time on the store and the project as they are now. */
function runnerFor({ box, cwd, name, remote }) {
  const saved = join(box.root, "saved");
  const folders = [box.home, box.userHome, box.cwd, remote];
  const copy = (from, to) => cpSync(from, to, { recursive: true, preserveTimestamps: true });
  for (const [index, folder] of folders.entries()) copy(folder, join(saved, String(index)));
  const input = jsonl([{ role: "user", content: name }]);

  return async (words, mode, more = []) => {
    for (const [index, folder] of folders.entries()) {
      rmSync(folder, { recursive: true });
      copy(join(saved, String(index)), folder);
    }
    const args = [...more, ...(mode === "json" ? ["--json"] : []), ...words];
    if (words.some((word) => ENDLESS.includes(word))) {
      const running = box.start(args, { cwd });
      await until(() => running.out !== "" || running.exitCode !== null);
      await sleep(300);
      running.kill("SIGINT");
      await running.ended;
      return { status: running.exitCode ?? 0, text: running.out + running.err };
    }
    // The command's own input is not the terminal, so that it neither asks nor starts an agent.
    const line = `echo ${shellQuote(input.trim())} | ${[process.execPath, BIN, ...args].map(shellQuote).join(" ")}`;
    const { status, stdout, stderr } =
      mode === "terminal"
        ? box.exec("script", ["-qec", line, "/dev/null"], { cwd, input: "" })
        : box.run(args, { cwd, input });
    return { status, text: stdout + stderr };
  };
}

test("no command shows a secret, as text, as JSON or at a terminal", { timeout: 900_000 }, async () => {
  needs("script");
  const scene = await leakyStore();
  const run = runnerFor(scene);
  const faults = [];
  const revealed = new Set();
  const revealing = new Set();
  for (const command of COMMANDS) {
    const name = command.name;
    const [plainest, ...others] = callsOf(command, scene);
    const calls = [
      ...["pipe", "json", "terminal"].map((mode) => [plainest, mode]),
      // JSON has every field. Text is where an option changes what is cut.
      ...others.map((words) => [words, words.includes("--stat") ? "pipe" : "terminal"]),
    ];
    for (const [words, mode] of calls) {
      const { status, text } = await run(words, mode);
      const call = `${words.join(" ")} (${mode})`;
      const leaks = isExact(name, words, mode) ? [] : scene.leaksIn(text);
      if (leaks.length > 0) faults.push(`${call} shows the secret in: ${leaks.join(", ")}`);
      const failed = words === plainest && status !== 0 && !REFUSED[name]?.test(text);
      if (failed || text.includes("This is a bug")) faults.push(`${call} exited with ${status}: ${text}`);
    }
    for (const place of scene.leaksIn((await run(plainest, "json", ["--raw"])).text)) {
      revealed.add(place);
      revealing.add(name);
    }
  }
  expect(faults, faults.join("\n")).toEqual([]);

  // The commands reached the secrets: with --raw, most of them show one, and every one is shown.
  expect(revealing.size).toBeGreaterThan(COMMANDS.length * 0.6);
  for (const words of [
    ["--session-events", scene.agentSession],
    ["--changes", scene.agentSession],
    ["--session-log", "recorded"],
    ["--install-hooks", "claude-code", "--dry-run"],
  ]) {
    for (const place of scene.leaksIn((await run(words, "json", ["--raw"])).text)) revealed.add(place);
    for (const mode of ["json", "terminal"])
      expect(scene.leaksIn((await run(words, mode)).text), words).toEqual([]);
  }
  expect(scene.places.filter((place) => !revealed.has(place))).toEqual([]);
});

test("errors, warnings and the files of a report show no secret", async () => {
  const scene = await leakyStore();
  const { box, cwd, name } = scene;
  rmSync(join(box.home, "blobs"), { recursive: true });
  for (const words of [
    [`--${name}`],
    ["--session-log", `${name}x`],
    ["--blame", `missing/${name}`],
    ["--list-sessions", "--source", name],
    ["--export-session", name, "--out", `${name}.html`],
  ]) {
    const { stderr } = box.run(words, { cwd });
    expect(stderr).toMatch(/^turnlog: /);
    expect(scene.leaksIn(stderr), stderr).toEqual([]);
  }
  expect(box.run(["--blame", `missing/${name}`, "--raw"], { cwd }).stderr).toContain(name);
  box.ok(["--usage", "--by", "session,model", "--out", box.path("usage.csv")], { cwd });
  expect(box.read("usage.csv")).toContain("[REDACTED]");
  for (const file of ["usage.csv", join(cwd, `${name}.html`)])
    expect(scene.leaksIn(box.read(file))).toEqual([]);
});

test.each([
  ["no secret", []],
  ["secrets with --raw", ["--raw"]],
])("the terminal browser shows %s", async (_, flags) => {
  const scene = await leakyStore();
  const line = `cd ${shellQuote(scene.cwd)}; ${turnlog("--browse", ...flags)}`;
  const browser = terminal(scene.box, line, { columns: 130, rows: 900 });
  const screens = [await browser.sees("recorded program")];
  for (const [keys, text] of [
    [["1"], "Written."],
    [["c"], "Checkpoints of"],
    [["Enter"], "PORT=3"],
    [["q", "End", "Up", "r"], "as the checkpoint left it"],
  ]) {
    browser.press(...keys);
    screens.push(await browser.sees(text));
  }
  expect(screens.map((screen) => scene.leaksIn(screen).length > 0)).toEqual(
    screens.map(() => flags.length > 0),
  );
});

test("no page, link, stream or download of the site shows a secret, and every link still works", async () => {
  const scene = await leakyStore();
  const { box, cwd } = scene;
  const { routes } = await site({ store: await box.open({ cwd }), access: new Access() });
  const { origin, setCookie, ask } = await serving(box, { cwd });
  const request = async (method, address, body) => {
    const headers = { cookie: setCookie.split(";")[0], origin };
    const response = await fetch(origin + address, { method, headers, body, redirect: "manual" });
    return { status: response.status, text: `${[...response.headers]}\n${await response.text()}` };
  };

  /** Asks for every route, and then for every address of this site that an answer links to. */
  async function crawl() {
    const params = new URLSearchParams({ project: cwd, path: scene.file, session: scene.id });
    const pathOf = ({ path }) => path.replace(/:\w+/g, scene.id);
    const of = (method) => routes.filter((route) => route.method === method).map(pathOf);
    const addresses = new Set([...of("GET").map((path) => `${path}?${params}`), "/", "/changes", "/?q=is"]);
    const answers = new Map();
    for (const address of addresses) {
      const answer = await request("GET", address);
      answers.set(address, answer);
      for (const [, link] of answer.text.matchAll(/ href="(\/[^"#]*)/g))
        addresses.add(link.replaceAll("&amp;", "&"));
    }
    // With no fields, the button for secrets turns masking on, so it comes last.
    for (const path of of("POST").toSorted((a, b) => (a === "/secrets") - (b === "/secrets")))
      answers.set(`POST ${path}`, await request("POST", path, params));
    return [...answers].map(([address, { status, text }]) => ({
      address,
      status,
      leaks: scene.leaksIn(text),
    }));
  }

  const masked = await crawl();
  expect(masked.filter(({ status, leaks }) => status >= 400 || leaks.length > 0)).toEqual([]);
  expect(scene.leaksIn((await ask(`/sessions/${scene.name}x`)).text)).toEqual([]);

  await ask("/secrets", { body: { show: "yes" } });
  const shown = await crawl();
  const plain = shown.filter(({ leaks }) => leaks.length === 0).map(({ address }) => address.split("?")[0]);
  expect([...new Set(plain)]).toEqual(["/site.css", "/site.js", "POST /sync", "POST /secrets"]);
  expect(shown.flatMap(({ leaks }) => leaks)).toEqual(
    expect.arrayContaining([
      "key in a file",
      "key in a conflict",
      "key in an artifact",
      "edit call",
      "file's name",
    ]),
  );
});

test("a pattern that matches part of a key in a path does not uncover the rest", async () => {
  const box = sandbox();
  const key = githubToken("path");
  box.ok(["--write-file", `${key}.txt`], { input: "x" });
  const { stdout } = box.run(["--scan-secrets", "--pattern", key.slice(14, 24)]);
  expect(stdout).toContain(`versions of ${box.cwd}/[REDACTED].txt`);
  expect(stdout).not.toContain(key.slice(24));
});

test("a progress bar, which only a slow command shows, is masked too", () => {
  const box = sandbox(PLAIN_REMOTES);
  const key = githubToken("progress");
  box.append("work", [{ role: "user", content: "hello" }]);
  box.ok(["--push", box.path(`../${key}`)]);
  const slowClock = box.write("../slow.cjs", "let now = Date.now(); Date.now = () => (now += 500);");
  const { stdout } = box.atTerminal(["--scan-secrets"], { env: { NODE_OPTIONS: `--require ${slowClock}` } });
  expect(stdout).toMatch(/Reading \S*\[REDACTED\] [█░]/);
  expect(stdout).not.toContain(key);
});
