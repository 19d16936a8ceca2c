// What a program, and not the command, can get wrong.
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { collect, sandbox } from "../support/sandbox.js";

async function withSession(variables) {
  const box = sandbox(variables);
  box.append("work", [{ role: "user", content: "heron ACME-123456" }]);
  return { box, store: await box.open() };
}

test("options that cannot be meant are refused, and a dry run of a prune deletes nothing", async () => {
  const { box, store } = await withSession();
  const everything = { olderThanDays: 0, includeRecent: true, action: "delete" };
  for (const call of [
    () => store.search("heron", { sort: "newest" }),
    () => store.prune({ ...everything, project: "../other", allProjects: true }),
  ])
    await expect(call()).rejects.toMatchObject({ code: "bad_usage" });
  expect(await store.prune({ ...everything, dryRun: true })).toMatchObject({
    action: "preview",
    sessions: [{ name: "work" }],
  });
  expect([(await store.list()).total, box.warnings]).toEqual([1, []]);
});

test("a relative home starts from cwd", async () => {
  const box = sandbox();
  expect((await box.open({ home: "inner" })).home).toBe(box.path("inner"));
});

test("a project's settings are read again once they have been mended", async () => {
  const { box, store } = await withSession();
  box.write("../other/turnlog.json", "{");
  await expect(store.session("new", { workdir: "../other" })).rejects.toMatchObject({ code: "bad_config" });
  box.write("../other/turnlog.json", "{}");
  expect((await store.session("new", { workdir: "../other" })).name).toBe("new");
});

test("closing a store closes a session that was still opening, and ends reading", async () => {
  const { box, store } = await withSession();
  const opening = store.session("work");
  await store.close();
  expect(box.json(["--inspect-session", "work"]).status).toBe("idle");
  for (const call of [async () => (await opening).pin("late"), () => collect(store.events("work"))])
    await expect(call()).rejects.toMatchObject({ code: "closed" });
});

test("a project's patterns do not unmask what the user's would hide", async () => {
  const { box } = await withSession();
  box.write(`${box.home}/turnlog.json`, '{"redact":{"patterns":["ACME-[0-9]+"]}}');
  box.write("turnlog.json", '{"redact":{"patterns":[]}}');
  for (const args of [
    ["--session-log", "work"],
    ["--search-sessions", "heron"],
  ])
    expect(box.ok(args)).toMatch(/^(?!.*123456).*heron/s);
});

test("a result with an exit code is sent as a failure", async () => {
  const session = await (await withSession()).store.session("work");
  await session.append([
    { role: "assistant", content: [{ type: "tool_call", id: "c", name: "make", input: {} }] },
    { role: "tool", callId: "c", content: "", exitCode: 2 },
  ]);
  const { request } = await session.project({ to: "anthropic" });
  expect(request.messages.at(-1).content).toMatchObject([{ is_error: true }]);
});

test("an output over the limit is refused, and nothing of it is stored", async () => {
  const { box, store } = await withSession();
  const appending = (await store.session("work")).append({ role: "tool", content: "x".repeat(2 ** 27 + 1) });
  await expect(appending).rejects.toMatchObject({ code: "too_large" });
  expect(existsSync(`${box.home}/blobs`)).toBe(false);
});

test("a store that lies in a repository is kept out of it, and hides nothing else", () => {
  const box = sandbox({ TURNLOG_HOME: "store" });
  box.exec("git", ["init", "-q"]);
  box.write("store/turnlog.json", "{}");
  box.append("work", [{ role: "tool", content: "secret ".repeat(900) }]);
  box.ok(["--write-file", "a"], { input: "a" });
  box.ok(["--search-sessions", "secret", "--log-level", "debug"]);
  expect(box.exec("git", ["status", "--porcelain", "-uall"]).stdout).toBe("?? a\n?? store/turnlog.json\n");
});
