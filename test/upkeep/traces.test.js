// What a deletion must not leave behind, in the places that are easy to forget.
import { readdirSync, readFileSync, statSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { layout } from "../../src/storage/layout.ts";
import { Database } from "../../src/storage/sqlite.ts";
import { hashes, jsonl, sandbox } from "../support/sandbox.js";
import { claudeCode } from "../support/transcripts.js";

const user = (content) => ({ role: "user", content });
const holds = (box, word) =>
  Object.keys(hashes(box.root)).filter((name) => readFileSync(join(box.root, name)).includes(word));
const sizeOfAll = (folder) =>
  Object.keys(hashes(folder)).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);

test("delete takes a session's handoff, and HANDOFF.md only if it is that one, and counts them", () => {
  const box = sandbox();
  for (const name of ["aardvark", "bittern"]) {
    box.append(name, [user(`about the ${name}`)]);
    box.ok(["--compact", name]);
  }
  const onDisk = () => sizeOfAll(join(box.home, "sessions")) + sizeOfAll(box.cwd);
  for (const [name, left] of [
    ["aardvark", ["HANDOFF.md"]],
    ["bittern", []],
  ]) {
    const [had, preview] = [onDisk(), box.json(["--delete-session", name, "--dry-run"])];
    expect(box.json(["--delete-session", name, "--yes"])).toEqual(preview);
    expect([had - onDisk(), holds(box, name)]).toEqual([preview.bytes, []]);
    expect(readdirSync(box.path(".turnlog")).filter((file) => file.endsWith(".md"))).toEqual(left);
  }
});

test("prune counts a HANDOFF.md once, though two sessions wrote the same", () => {
  const box = sandbox();
  for (const name of ["one", "two"]) {
    box.append(name, [user("the same")]);
    box.write(`.turnlog/handoffs/${box.json(["--inspect-session", name]).id}.md`, "the same");
  }
  box.write(".turnlog/HANDOFF.md", "the same");
  const prune = ["--prune-sessions", "--older-than", "0", "--include-recent"];
  expect(box.json(prune).bytes).toBe(box.json([...prune, "--delete", "--yes"]).bytes);
  expect(holds(box, "the same")).toEqual([]);
});

test("delete finds the handoff of an imported session, in a project that the store has no record of", () => {
  const box = sandbox();
  const session = claudeCode({ cwd: box.cwd });
  session.prompt("about the aardvark");
  const [{ id }] = box.json(["--import-session", sandbox().write("s.jsonl", jsonl(session.lines))]).sessions;
  box.ok(["--compact", id]);
  box.ok(["--delete-session", id, "--yes"], { cwd: box.userHome });
  expect(holds(box, "aardvark")).toEqual([]);
});

test("delete does not follow a handoffs folder that is a link", () => {
  const box = sandbox();
  box.append("work", [user("hello")]);
  const theirs = box.write(`../elsewhere/${box.json(["--inspect-session"]).id}.md`, "a person's");
  symlinkSync(box.path("../elsewhere"), box.path(".turnlog/handoffs"));
  box.ok(["--delete-session", "work", "--yes"]);
  expect(box.read(theirs)).toBe("a person's");
});

test.each(["still in the ledger", "set aside"])(
  "delete takes a prompt in a record that a crash cut short, %s",
  (where) => {
    const box = sandbox();
    box.append("work", [user("about the aardvark")]);
    box.ok(["--write-file", "a", "--session", "work"], { input: "text" });
    const ledger = layout(box.home).ledger(box.json(["--list-sessions"]).project.id);
    truncateSync(ledger, statSync(ledger).size - 5);
    if (where === "set aside") box.ok(["--checkpoint", "recover"]);
    box.ok(["--delete-session", "work", "--yes"]);
    expect(holds(box, "aardvark")).toEqual([]);
    expect(box.json(["--undo"]).files).toMatchObject([{ path: "a" }]);
  },
);

test("delete leaves no word in the index, its journal or the log, while another process has the store open", async () => {
  const box = sandbox();
  const store = await box.open();
  const words = Array.from({ length: 3000 }, (_, n) => `${n.toString(36)}aardvark`).join(" ");
  for (const [name, text] of [
    ["kept", "heron"],
    ["doomed", words],
    ["doomed", "more aardvark"],
  ]) {
    box.append(name, [user(text)], "--log-level", "debug");
    await store.search("heron");
  }
  box.run(["--search-sessions", "aardvark AND", "--log-level", "debug"]);
  box.run(["--append", "doomed", "--log-level", "debug"], { input: "aardvark\n" });
  expect(box.run(["--delete-session", "doomed", "--yes"]).stderr).not.toContain("warning");
  expect([holds(box, "aardvark"), (await store.search("heron")).total]).toEqual([[], 1]);
});

test("delete leaves no word in the index even if a reader is in the middle of it", () => {
  const box = sandbox();
  box.append("doomed", [user("aardvark")]);
  box.ok(["--search-sessions", "aardvark"]);
  const reader = new Database(layout(box.home).index);
  reader.exec("BEGIN; SELECT * FROM sessions");
  box.ok(["--delete-session", "doomed", "--yes"]);
  reader.close();
  expect(holds(box, "aardvark")).toEqual([]);
});
