import { appendFileSync, chmodSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { importLines } from "../support/importing.js";
import { hashes, jsonl, sandbox, until } from "../support/sandbox.js";
import { claudeCode, codex } from "../support/transcripts.js";
import { opencodeDatabase, opencodeExport } from "./homes.js";

const said = (child) =>
  child.out
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line))
    .flatMap((record) => (record.type === "message" ? (record.content[0].text ?? []) : []));

test("an imported session is followed in its agent's file, and nothing is written", async () => {
  const session = claudeCode();
  session.prompt("old");
  session.say("imported");
  const { box, path, summary } = await importLines(session.lines);
  const stored = () => hashes(box.home, (file) => !file.includes("index.db"));
  const before = stored();
  appendFileSync(path, jsonl([session.prompt("not yet imported")]));

  const child = box.start(["--inspect-session", summary.id, "--follow", "--json", "-n", "2"]);
  await until(() => said(child).length === 2);
  session.tool("Bash", { command: "make" }, "long\n".repeat(2000));
  session.say("live \u2028 line");
  const text = jsonl(session.lines.slice(3));
  appendFileSync(path, text.slice(0, -9));
  await until(() => child.out.includes("tool_result"));
  appendFileSync(path, text.slice(-9));
  await until(() => said(child).length === 3);
  session.prompt("after a rewrite");
  box.write(path, `\n${jsonl(session.lines)}`);
  await until(() => said(child).length === 4);

  expect(said(child)).toEqual(["imported", "not yet imported", "live \u2028 line", "after a rewrite"]);
  expect(child.err).toBe("");
  expect(stored()).toEqual(before);
});

test("what a hook imports meanwhile is not shown twice, and what is appended here is shown", async () => {
  const session = claudeCode();
  session.prompt("first");
  const { box, store, path, summary } = await importLines(session.lines);
  const child = box.start(["--inspect-session", summary.id, "--follow", "--json"]);
  await until(() => said(child).length === 1);
  appendFileSync(path, jsonl([session.say("second")]));
  await store.import(path);
  box.append(summary.id, [{ role: "user", content: "third" }]);
  await until(() => said(child).includes("third"));
  expect(said(child)).toEqual(["first", "second", "third"]);
});

test("a session in opencode's database is followed", async () => {
  const box = sandbox();
  const { db, save } = opencodeDatabase(box.path("opencode.db"));
  const session = opencodeExport();
  save({ ...session, messages: session.messages.slice(0, 1) });
  box.ok(["--import-session", "opencode.db"]);
  const child = box.start(["--inspect-session", session.info.id, "--follow", "--json"]);
  await until(() => said(child).length === 1);
  save(session);
  await until(() => said(child).length === 2);
  expect(said(child)[1]).toBe("The test does not await the last insert.");
  db.close();
});

test("a session whose file is gone is followed in the store", async () => {
  const session = claudeCode();
  session.prompt("kept");
  const { store, path, summary } = await importLines(session.lines);
  rmSync(path);
  const records = store.follow(summary.id);
  expect((await records.next()).value.content[0].text).toBe("kept");
  await records.return();
});

test("the command that resumes a session passes its folder and id to the agent as they are", async () => {
  const box = sandbox();
  const [cwd, id] = [box.path("it's $(touch x) here"), "a b;touch y"];
  mkdirSync(cwd);
  const session = codex({ id, cwd });
  session.prompt("zebra");
  const [{ resume }] = box.json(["--import-session", box.write("r.jsonl", jsonl(session.lines))]).sessions;
  expect(box.ok(["--search-sessions", "zebra"])).toContain(resume);
  expect(box.ok(["--inspect-session", id])).toContain(resume);

  chmodSync(box.write("bin/codex", '#!/bin/sh\nprintf "%s\\n" "$PWD" "$@"'), 0o755);
  const { stdout } = box.exec("/bin/sh", ["-c", resume], { env: { PATH: join(box.cwd, "bin") } });
  expect(stdout).toBe(`${cwd}\nresume\n${id}\n`);
});

test("an id that would pass for an option gives no command", async () => {
  expect((await importLines(codex({ id: "--yolo" }).lines)).summary.resume).toBeNull();
});
