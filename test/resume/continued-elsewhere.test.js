// Resuming a session of which the agent has an older copy than the store.
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { describe, expect, test } from "vitest";
import { jsonl, sandbox } from "../support/sandbox.js";

const TURNS = ["first", "second", "third"].flatMap((word) => [
  { role: "user", content: `${word} question` },
  { role: "assistant", content: `${word} answer` },
]);

/** Gives the agent a session of three turns, and returns it with the file's text up to the third prompt. */
async function inAgent(agent) {
  const box = sandbox();
  box.append("work", TURNS);
  const store = await box.open();
  const { path, sessionId: id } = await store.resume("work", { in: agent });
  const whole = readFileSync(path, "utf8");
  const older = whole.slice(0, whole.lastIndexOf("\n", whole.indexOf("third question")) + 1);
  const messages = async () => (await store.inspect(id)).messages;
  return { box, store, id, path, whole, older, messages };
}

const linesOf = (text) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

describe.each(["claude-code", "codex", "gemini", "pi", "qwen", "copilot-cli"])("%s", (agent) => {
  test("gets the missing lines at the end of its file, once, and a sync adds nothing", async () => {
    const { store, id, path, whole, older, messages } = await inAgent(agent);
    const count = await messages();
    writeFileSync(path, older);
    await store.sync();
    expect(await store.resume(id, { dryRun: true })).toMatchObject({ action: "updated" });
    expect(readFileSync(path, "utf8")).toBe(older);

    expect(await store.resume(id)).toMatchObject({ action: "updated", path, sessionId: id });
    const updated = readFileSync(path, "utf8");
    expect(updated.startsWith(older)).toBe(true);
    expect(linesOf(updated)).toMatchObject(linesOf(whole));
    await store.sync();
    expect(await messages()).toBe(count);
    expect(await store.resume(id)).toMatchObject({ action: "present" });
    expect(readFileSync(path, "utf8")).toBe(updated);
  });

  test("keeps what only its own file has, and the user is told of the other side", async () => {
    const { box, store, id, path, whole, older } = await inAgent(agent);
    const known = new Set(linesOf(older).flatMap(({ id, uuid }) => [id, uuid]));
    const ids = linesOf(whole).flatMap(({ id, uuid }) => id ?? uuid ?? []);
    let ownEnd = whole.slice(older.length).replaceAll("third", "local");
    for (const each of ids.filter((each) => !known.has(each))) ownEnd = ownEnd.replaceAll(each, `f${each}`);
    writeFileSync(path, older + ownEnd);

    const resumed = await store.resume(id);
    expect(readFileSync(path, "utf8")).toBe(older + ownEnd);
    expect(readFileSync(resumed.path, "utf8")).toContain("local answer");
    expect(box.warnings.map(({ message }) => message).join()).toMatch(/continued (both here and )?elsewhere/);
    expect(box.ok(["--session-log", id])).toMatch(/third answer.*local answer/s);
  });
});

test("a last line that the agent left unfinished does not swallow the first new one", async () => {
  const { store, id, path, older } = await inAgent("claude-code");
  writeFileSync(path, `${older}{"type":"us`);
  await store.resume(id);
  const added = readFileSync(path, "utf8").slice(older.length).split("\n").slice(1).join("\n");
  expect(linesOf(added).map(({ type }) => type)).toEqual(["user", "assistant"]);
});

describe("with two machines", () => {
  /** The desktop has two turns of a session, which the laptop has pulled and resumed. */
  async function machines() {
    const { path, whole, older } = await inAgent("claude-code");
    const [desktop, laptop] = [sandbox(), sandbox()];
    const remote = desktop.path("../remote");
    const file = desktop.write(`../home/.claude/projects/p/${basename(path)}`, older);
    const id = basename(path, ".jsonl");
    for (const box of [desktop, laptop])
      box.write(`${box.home}/turnlog.json`, '{"remote":{"encrypt":false}}');
    desktop.ok(["--sync"]);
    desktop.ok(["--push", remote]);
    laptop.ok(["--pull", remote]);
    writeFileSync(laptop.json(["--resume", id, "--workdir", "."]).path, whole);
    laptop.ok(["--sync"]);
    laptop.ok(["--push", remote]);
    return { desktop, laptop, remote, file, id: desktop.json(["--inspect-session", id]).id, whole };
  }

  test("a resume after a pull has the other machine's turns, and says so", async () => {
    const { desktop, remote, file, id, whole } = await machines();
    desktop.ok(["--pull", remote]);
    expect(desktop.run(["--resume", id, "--workdir", "."]).stderr).toContain("continued elsewhere");
    expect(linesOf(readFileSync(file, "utf8"))).toEqual(linesOf(whole));
  });

  test("a session that was continued on both keeps both sides in the file, with a warning", async () => {
    const { desktop, remote, file, id, whole } = await machines();
    const [{ uuid: asked }, { uuid: answered }] = linesOf(whole).slice(-2);
    const local = whole.replaceAll(asked, "local-1").replaceAll(answered, "local-2");
    writeFileSync(file, local);
    desktop.ok(["--sync"]);
    desktop.ok(["--pull", remote]);
    const { stderr } = desktop.run(["--resume", id, "--workdir", "."]);
    expect(stderr).toMatch(/both here and elsewhere.*the last 2 messages here/);
    expect(linesOf(readFileSync(file, "utf8"))).toEqual([...linesOf(local), ...linesOf(whole).slice(-2)]);
  });

  test.each([
    ["earlier", -1000],
    ["later", 1000],
  ])("a handoff and another agent get both sides, if the side here is the %s", async (_, shift) => {
    const { desktop, remote, file, id, whole } = await machines();
    const lines = linesOf(whole);
    const [{ uuid: asked }, { uuid: answered }] = lines.slice(-2);
    for (const line of lines.slice(-2))
      line.timestamp = new Date(Date.parse(line.timestamp) + shift).toISOString();
    writeFileSync(
      file,
      jsonl(lines).replaceAll(asked, "local-1").replaceAll(answered, "local-2").replaceAll("third", "local"),
    );
    desktop.ok(["--sync"]);
    expect(desktop.run(["--handoff", id]).stderr).toBe("");
    expect(desktop.ok(["--pull", remote])).toContain(`diverged ${id}`);
    const [followed, other] = shift > 0 ? ["local", "third"] : ["third", "local"];
    const { stdout, stderr } = desktop.run(["--handoff", id]);
    expect(stderr).toMatch(/two machines.*other side's 2 messages/);
    expect(stdout).toMatch(
      new RegExp(`${followed} answer.*# The other side.*${other} question.*${other} answer`, "s"),
    );
    const { path } = desktop.json(["--resume", id, "--in", "pi", "--workdir", "."]);
    expect(readFileSync(path, "utf8")).toMatch(new RegExp(`${other} answer.*${followed} answer`, "s"));
  });

  test("a fork that a pull made is named", async () => {
    const { desktop, laptop, remote, id } = await machines();
    desktop.ok(["--pull", remote]);
    desktop.append(id, [{ role: "user", content: "here" }]);
    laptop.append(id, [{ role: "user", content: "there" }]);
    laptop.ok(["--push", remote]);
    const [fork] = desktop.json(["--pull", remote]).forked;
    const { stderr } = desktop.run(["--resume", id, "--workdir", "."]);
    expect(stderr).toMatch(new RegExp(`also continued on .*, as session ${fork}`));
  });
});

test("a session that was carried over to another agent says where, once it has gone on there", async () => {
  const { box, store, id } = await inAgent("claude-code");
  const { sessionId, path } = await store.resume(id, { in: "pi" });
  await store.sync();
  expect(box.run(["--resume", id]).stderr).not.toContain("continued in pi");
  const last = linesOf(readFileSync(path, "utf8")).at(-1);
  const message = { role: "user", content: "more" };
  appendFileSync(
    path,
    jsonl([{ type: "message", id: "new", parentId: last.id, timestamp: last.timestamp, message }]),
  );
  await store.sync();
  expect(box.run(["--resume", id]).stderr).toContain(`continued in pi, as session ${sessionId}`);
});

test("Claude Code's folder for a long path is cut to 200 characters and a hash, so projects stay apart", async () => {
  const { box, store } = await inAgent("claude-code");
  const folders = [];
  for (const name of ["a", "b"]) {
    const workdir = box.path(`${"long/".repeat(45)}${name}`);
    mkdirSync(workdir, { recursive: true });
    folders.push(basename(dirname((await store.resume("work", { in: "claude-code", workdir })).path)));
  }
  expect(folders).toEqual(Array(2).fill(expect.stringMatching(/^.{200}-[0-9a-z]{1,6}$/)));
  // The hash is Java's, in which a last character that is one higher adds one.
  const [a, b] = folders.map((folder) => Number.parseInt(folder.slice(201), 36));
  expect(Math.abs(a - b)).toBe(1);
});
