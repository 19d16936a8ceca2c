import { expect, test } from "vitest";
import { githubToken } from "../redaction/fakes.js";
import { jsonl, sandbox } from "../support/sandbox.js";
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
