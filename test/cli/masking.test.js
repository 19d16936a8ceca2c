import { expect, test } from "vitest";
import { KeyedSessions } from "../../src/integrations/sdks/keyed-sessions.ts";
import { githubToken, privateKey } from "../redaction/fakes.js";
import { jsonl, sandbox, TESTDATA } from "../support/sandbox.js";
import { claudeCode, uuid } from "../support/transcripts.js";

const KEY = githubToken();
const ID = uuid(1);

function leaky() {
  const box = sandbox();
  const session = claudeCode({ id: ID, cwd: box.cwd });
  session.prompt(`${KEY} is the key`);
  session.tool("Bash", { command: "ls" }, "a.txt");
  box.write("../session.jsonl", jsonl(session.lines));
  return box;
}

test("no command prints a key that is in a title, as a table or as JSON", () => {
  const box = leaky();
  for (const args of [
    ["--import-session", "../session.jsonl"],
    ["--list-sessions"],
    ["--list-sessions", "--json"],
    ["--inspect-session", ID],
    ["--tab", "open", ID],
    ["--add-experience", `${KEY} is the key`, "--json"],
    ["--list-experiences"],
    ["--archive-session", ID],
    ["--prune-sessions", "--older-than", "0", "--all", "--json"],
    ["--delete-session", ID, "--yes"],
  ]) {
    const { stdout, stderr } = box.run(args);
    expect(stdout, `${args} ${stderr}`).toContain("[REDACTED] is the key");
    expect(stdout + stderr).not.toContain(KEY.slice(0, 12));
  }
});

test("--raw lifts the mask", () => {
  const box = leaky();
  for (const args of [
    ["--import-session", "../session.jsonl"],
    ["--list-sessions"],
    ["--delete-session", ID, "--dry-run"],
  ])
    expect(box.ok([...args, "--raw"])).toContain(KEY);
});

test("the library masks titles only when asked, also one that was cut short, and never a request", async () => {
  const box = sandbox();
  const [plain, masked] = [await box.open(), await box.open({ maskTitles: true })];
  for (const [name, content] of [
    ["twin-a", `${"word ".repeat(20)}${KEY}`],
    ["twin-b", KEY],
  ]) {
    const session = await plain.session(name);
    await session.append({ role: "user", content });
    await session.close();
  }
  expect((await plain.inspect("twin-a")).title).toContain(KEY.slice(0, 12));
  expect(JSON.stringify(await masked.list())).not.toContain(KEY.slice(0, 12));
  expect(JSON.stringify(await masked.project("twin-b", { to: "anthropic" }))).toContain(KEY);
});

/** A project in which checkpoint 2 changed the line after a private key, and checkpoint 4 replaced a key. */
async function keysInFiles() {
  const box = sandbox();
  const workspace = (await box.open()).workspace();
  const pem = `${privateKey().lines.join("\n")}\n`;
  await workspace.writeFile(".env", `${pem}PORT=1\n`);
  await workspace.writeFile(".env", `${pem}PORT=2\n`);
  await workspace.writeFile("a.pem", pem);
  await workspace.writeFile(
    "a.pem",
    pem.replace(/^\w{60}/gm, (line) => [...line].reverse().join("")),
  );
  return { box, workspace, pem };
}

test("a masked patch has the hunks and the counts of the real one", async () => {
  const { box } = await keysInFiles();
  expect(box.json(["--checkpoint", "diff", "2"]).patch).toContain(
    "@@ -21,4 +21,4 @@\n [REDACTED]\n [REDACTED]\n [REDACTED]\n-PORT=1\n+PORT=2\n",
  );
  const { files, patch } = box.json(["--checkpoint", "diff", "4..4"]);
  expect(files).toMatchObject([{ added: 20, removed: 20 }]);
  expect(patch.match(/^\+\[REDACTED\]$/gm)).toHaveLength(20);
  expect(box.json(["--blame", ".env", "--lines", "23..24"]).lines).toMatchObject([
    { line: 23, text: "[REDACTED]" },
    { line: 24, text: "PORT=2" },
  ]);
});

test("a patch in a pipe applies, and an undo writes the real file", async () => {
  const { box, pem } = await keysInFiles();
  const input = box.ok(["--checkpoint", "diff", "2"]);
  expect(box.exec("git", ["apply", "--reverse"], { input }).status).toBe(0);
  expect(box.read(".env")).toBe(`${pem}PORT=1\n`);
  box.ok(["--undo"]);
  expect(box.read("a.pem")).toBe(pem);
});

test("a secret in a binary file is not in the patch of JSON, in any encoding", async () => {
  const box = sandbox();
  await (await box.open()).workspace().writeFile("a.bin", `\0 ${KEY} `);
  expect(box.json(["--changes"]).patch).toMatch(/GIT binary patch\nliteral 43\n\[REDACTED\]\n/);
});

test("the user's patterns are masked before a table cuts them, and a broken one stops no undo", async () => {
  const box = sandbox({
    TURNLOG_CONFIG_CONTENT: JSON.stringify({ redact: { patterns: ["(", "ACME-\\d{6}"] } }),
  });
  box.ok(["--session", `${"x".repeat(39)} ACME-123456`]);
  const { stdout, stderr } = box.run(["--list-sessions"]);
  expect(stdout).toContain("xxx [REDACT");
  expect(stderr).toContain("not an RE2 pattern");
  box.ok(["--write-file", "a.txt"], { input: "ACME-123456\n" });
  expect(box.ok(["--undo", "--dry-run"])).toContain("-[REDACTED]");
});

test("a masker masks a secret that an ellipsis cuts short, and leaves a mask as it is", async () => {
  const { text } = await (
    await sandbox().open({ settings: { redact: { patterns: ["RED[A-Z]+"] } } })
  ).masker();
  expect(text(`use ${KEY.slice(0, 12)}… or postgres://me:hunt…`)).toBe(
    "use [REDACTED]… or postgres://me:[REDACTED]…",
  );
  expect(text("[REDACTED] and so on…")).toBe("[REDACTED] and so on…");
});

test("a page and Markdown are masked unless asked not to be, and a bundle is whole", async () => {
  const box = leaky();
  box.ok(["--import-session", "../session.jsonl"]);
  const store = await box.open();
  const holdsKey = ({ path }) => box.read(path).includes(KEY);
  for (const ending of ["html", "md"]) {
    expect(holdsKey(box.json(["--export-session", ID, "--out", `a.${ending}`]))).toBe(false);
    expect(holdsKey(box.json(["--export-session", ID, "--out", `b.${ending}`, "--raw"]))).toBe(true);
    expect(holdsKey(await store.export(ID, { out: `c.${ending}` }))).toBe(false);
    expect(holdsKey(await store.export(ID, { out: `d.${ending}`, redact: false }))).toBe(true);
  }
  expect(holdsKey(box.json(["--export-session", ID, "--out", "bundle"]))).toBe(true);
});

test("a file is masked by its own project's patterns, from any folder", () => {
  const box = sandbox();
  box.write(".git/HEAD", "");
  box.write("turnlog.json", JSON.stringify({ redact: { patterns: ["ACME-\\d+"] } }));
  box.ok(["--write-file", "a.txt"], { input: "order ACME-42\n" });
  for (const args of [
    ["--blame", box.path("a.txt")],
    ["--changes", "--project", box.cwd, "--json"],
  ])
    expect(box.ok(args, { cwd: box.userHome })).toContain("order [REDACTED]");
});

test("a store that masks still gives an SDK adapter its exact records", async () => {
  const box = leaky();
  box.ok(["--import-session", "../session.jsonl"]);
  const seen = [];
  const sessions = new KeyedSessions(await box.open({ mask: true }), "sdk", () => ({
    add: (record) => seen.push(record),
  }));
  box.ok(["--rename-session", ID, "--as", "work"]);
  await sessions.read("work", (view) => view());
  expect(JSON.stringify(seen)).toContain(KEY);
});

test("no agent's ids or resume commands, and no cursor, are taken for secrets", () => {
  const box = sandbox();
  box.run(["--import-session", `${TESTDATA}/transcripts`]);
  for (const args of [
    ["--list-sessions", "--all-projects", "--no-roots", "--json"],
    ["--list-sessions", "--all-projects", "-n", "3", "--json"],
    ["--search-sessions", "the", "-n", "100"],
    ["--usage", "--by", "session,model"],
  ]) {
    const raw = box.ok([...args, "--raw"]);
    expect(raw.length).toBeGreaterThan(1000);
    expect(box.ok(args)).toBe(raw);
  }
});
