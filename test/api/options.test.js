// What a program, and not the command, can get wrong.
import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { collect, hashes, sandbox } from "../support/sandbox.js";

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

test("every call that takes options refuses one that it does not know, and changes nothing", async () => {
  const { box, store } = await withSession();
  await store.workspace().writeFile("file", "text");
  const { id } = await store.addExperience("A lesson");
  box.append("long", [{ role: "tool", content: "line\n".repeat(999) }]);
  const [{ blobs }] = (await collect(store.events("long"))).filter((record) => record.blobs);
  const [session, workspace] = [await store.session("open"), store.workspace()];
  const message = { role: "user", content: "hello" };
  /** The arguments before the options. A method that is not listed takes its options first, or is in `NO_OPTIONS`. */
  const leading = new Map([
    [
      store,
      {
        ...Object.fromEntries(
          "session inspect events log follow messages update archive restore delete repair export resume openTab closeTab project compact uncompact rewind undrop notes search recall addExperience import handoff verifyRemote"
            .split(" ")
            .map((name) => [name, ["work"]]),
        ),
        rename: ["work", "new"],
        fork: ["work", "new"],
        convert: ["work", "jsonl"],
        group: ["work", "g"],
        drop: ["work", 1],
        pin: ["work", "text"],
        unpin: ["work", 1],
        relink: [".", "../x"],
        forgetExperience: [id],
        readArtifact: [blobs[0]],
        grepArtifact: [blobs[0], "l"],
      },
    ],
    [session, { append: [message], edit: [1, message], readArtifact: [blobs[0]] }],
    [
      workspace,
      {
        writeFile: ["file", "other"],
        capture: [() => {}],
        revert: [1],
        restore: [1],
        diff: [1],
        diffRange: [{ from: 1 }],
        blame: ["file"],
        fileAt: [1, "file"],
        commits: ["HEAD"],
        writeNotes: ["HEAD"],
      },
    ],
  ]);
  const NO_OPTIONS = new Map([
    [
      store,
      "scope workspace doctor histories unsynced tabs masker artifact close read writerOf toolHosts autoPush",
    ],
    [
      session,
      "appendCustom custom regenerate pin unpin drop uncompact summary orCopy withFacts appendDrafts projectFor withWindow checkHasFolder keepNoWindow mayHaveMessage",
    ],
    [workspace, "checkpoint"],
  ]);
  const before = hashes(box.root, (path) => !/index\.db|\/(changed|logs)\//.test(path));
  const accepted = [];
  for (const [object, given] of leading) {
    for (const [name, { value }] of Object.entries(
      Object.getOwnPropertyDescriptors(Object.getPrototypeOf(object)),
    )) {
      if (
        typeof value !== "function" ||
        name === "constructor" ||
        NO_OPTIONS.get(object).split(" ").includes(name)
      )
        continue;
      const call = async () => {
        const result = object[name](...(given[name] ?? []), { dryrun: true });
        await (result?.next ? result.next() : result);
      };
      const error = await call().catch((thrown) => thrown);
      if (error?.code !== "bad_usage" || !error.message.includes('no option "dryrun"'))
        accepted.push(`${name}: ${error?.message}`);
    }
  }
  expect(accepted.join("\n")).toBe("");
  expect(hashes(box.root, (path) => !/index\.db|\/(changed|logs)\//.test(path))).toEqual(before);
  await expect(box.open({ durable: "disk" })).rejects.toThrow(/openStore\(\) has no option "durable"/);
  await expect(store.gc({ dryrun: true })).rejects.toThrow(/Did you mean "dryRun"/);
  await expect(store.gc({ dryRun: "no" })).rejects.toThrow(/"dryRun" must be true or false/);
});

test("every change to an open session honours dryRun, and refuses an unknown option", async () => {
  const { box, store } = await withSession();
  const session = await store.session("work");
  await session.append({ role: "assistant", content: "done" });
  await session.compact();
  await session.append([
    { role: "user", content: "again" },
    { role: "assistant", content: "done again" },
  ]);
  const pin = await session.pin("Keep this.");
  const changes = [
    (options) => session.drop(1, options),
    (options) => session.regenerate(undefined, options),
    (options) => session.pin("And this.", options),
    (options) => session.unpin(pin.id, options),
    (options) => session.uncompact(options),
    (options) => session.appendCustom("kind", 1, options),
    (options) => session.update({ title: "new" }, options),
    (options) => session.configure({ system: "new" }, options),
    (options) => store.update("work", { title: "new" }, options),
    (options) => store.drop("work", 1, options),
  ];
  const transcript = () => readFileSync(session.summary().transcript);
  const before = transcript();
  for (const change of changes) {
    await change({ dryRun: true });
    await expect(change({ dryrun: true }), `${change}`).rejects.toMatchObject({ code: "bad_usage" });
    expect(transcript().equals(before), `${change}`).toBe(true);
  }
  expect(await store.update("work", { title: "new" }, { dryRun: true })).toMatchObject({ title: "new" });
  expect(box.warnings).toEqual([]);
});

test("a Map is not taken for an empty object, which as a filter would match every session", async () => {
  const { box, store } = await withSession();
  const metadata = new Map([["plan", "free"]]);
  for (const call of [
    () => store.prune({ olderThanDays: 0, includeRecent: true, action: "delete", metadata }),
    () => store.push(new Map([["remote", box.path("../remote")]])),
    () => store.update("work", { metadata }),
    () => store.search("heron", true),
    () => store.changes({ project: [box.cwd] }),
    () => store.changes({ session: "work", turns: { from: 1, too: 2 } }),
    () => store.workspace().capture(null),
  ])
    await expect(call(), `${call}`).rejects.toMatchObject({ code: expect.stringMatching(/^bad_/) });
  expect((await store.list()).total).toBe(1);
});

test("a push or a pull whose filter matches nothing says so, and a pull finds children by their parent's id", async () => {
  const plain = { TURNLOG_CONFIG_CONTENT: '{"remote":{"encrypt":false}}' };
  const { box, store } = await withSession(plain);
  const child = await store.session("child", { parent: "work" });
  await child.close();
  const remote = box.path("../remote");
  expect(box.ok(["--push", remote, "--profile", "codr"])).toBe(
    "No session matches the filter, so nothing was pushed.\n",
  );
  box.ok(["--push", remote]);
  const other = sandbox(plain);
  expect(other.ok(["--pull", remote, "--profile", "codr"])).toMatch(/^No session in .* matches the filter/);
  const { id } = await store.inspect("work");
  expect(other.json(["--pull", remote, "--children", id]).created).toEqual([child.id]);
});
