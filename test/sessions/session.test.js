import {
  appendFileSync,
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { CODECS } from "../../src/sessions/transcript.ts";
import { collect, FORMATS, hashes, sandbox } from "../support/sandbox.js";

const user = (content) => ({ role: "user", content });
const texts = async (store, name) =>
  (await collect(store.events(name)))
    .filter(({ type }) => type === "message")
    .map(({ content }) => content[0].text);

describe.each(FORMATS)("%s", (format) => {
  async function withSession(...contents) {
    const box = sandbox({ TURNLOG_FORMAT: format });
    const store = await box.open();
    const session = await store.session("work");
    for (const content of contents) await session.append(user(content));
    await session.close();
    return { box, store, summary: await store.inspect("work") };
  }

  test("resumes by name, where it left off", async () => {
    const { store, summary } = await withSession("one");
    expect(summary).toMatchObject({ name: "work", title: "one", status: "idle", messages: 1, format });
    expect(summary.transcript).toMatch(new RegExp(`/\\d{8}-\\d{6}-[0-9a-f]+\\.${format}$`));
    const again = await store.session("work");
    expect(again.id).toBe(summary.id);
    expect(await again.append(user("two"))).toEqual({ seq: summary.revision + 1 });
    await again.close({ status: "completed" });
    expect(await texts(store, "work")).toEqual(["one", "two"]);
    expect((await store.inspect("work")).status).toBe("completed");
  });

  test("takes appends in the order they were made, though nobody awaits them", async () => {
    const { store } = await withSession();
    const session = await store.session("work");
    const long = { role: "tool", callId: "c", content: "x".repeat(5000) };
    const results = await Promise.allSettled(
      [long, user("a"), { role: "nobody" }, user("b")].map((each) => session.append(each)),
    );
    expect(results.map((result) => result.value?.seq ?? result.reason.code)).toEqual([2, 3, "bad_input", 4]);
    await session.close();
    await expect(session.append(user("late"))).rejects.toMatchObject({ code: "closed" });
  });

  test("stores a message as it was when given, whatever the caller then does to it", async () => {
    const { store } = await withSession();
    const session = await store.session("work");
    const input = { deep: { n: 0 } };
    const call = { role: "assistant", content: [{ type: "tool_call", id: "c", name: "run", input }] };
    const long = { role: "tool", callId: "c", content: "x".repeat(5000) };
    // The first is written at once, the second waits for its blob, and the third for its turn.
    for (const lists of [[[call]], [[call, long], [call]]])
      await Promise.all(
        lists.map((list) => {
          const appended = session.append(list);
          input.deep.n++;
          return appended;
        }),
      );
    const given = ({ request }) => JSON.stringify(request).match(/(?<="n":)\d/g);
    expect(given(await session.project({ to: "anthropic" }))).toEqual(["0", "1", "2"]);
    expect(given(await store.project("work", { to: "anthropic" }))).toEqual(["0", "1", "2"]);
  });

  test("is left byte for byte as it was by everything that only reads, and by opening and closing", async () => {
    const { box, store, summary } = await withSession("alpha", "beta");
    appendFileSync(summary.transcript, CODECS[format].encode({ seq: 9 }).subarray(0, 9));
    const before = readFileSync(summary.transcript);
    await store.list();
    await store.search("alpha");
    await store.search("lph", { literal: true });
    await store.usage();
    await store.export("work", { out: box.path("out") });
    await store.reindex();
    await (await store.session("work")).close();
    expect(readFileSync(summary.transcript)).toEqual(before);
  });

  test("mends a torn tail before it appends, and says so", async () => {
    const { box, store, summary } = await withSession("one", "two");
    truncateSync(summary.transcript, readFileSync(summary.transcript).indexOf("two"));
    const session = await store.session("work");
    await session.append(user("three"));
    await session.close();
    expect(box.warnings.map(({ code }) => code)).toEqual(["torn_tail"]);
    expect(await texts(store, "work")).toEqual(["one", "three"]);
    expect(await store.inspect("work")).toMatchObject({ messages: 2, damaged: 0 });
  });

  test("keeps the records after a hole, and reports it to readers and to the next writer", async () => {
    const contents = Array.from({ length: 40 }, (_, index) => `message${index}`);
    const { box, store, summary } = await withSession(...contents);
    await store.search("message20");
    const bytes = readFileSync(summary.transcript);
    writeFileSync(
      summary.transcript,
      bytes.fill(0, bytes.indexOf("message20"), bytes.indexOf("message20") + 500),
    );

    const left = await texts(store, "work");
    expect(left).toEqual(expect.arrayContaining([...contents.slice(0, 20), ...contents.slice(25)]));
    expect(box.warnings.splice(0)).toMatchObject([
      { code: "damage", message: expect.stringMatching(/bytes \d+ to \d+ are damaged/) },
    ]);
    expect(await store.inspect("work")).toMatchObject({ damaged: 1, messages: left.length });
    expect((await store.search("message20")).total).toBe(0);
    expect((await store.search("message39")).total).toBe(1);
    expect(box.warnings.splice(0).at(-1).message).toContain("something may be missing here");
    await (await store.session("work")).close();
    expect(box.warnings).toMatchObject([{ code: "damage" }]);
    await expect(store.convert("work", format === "jsonl" ? "msgpack" : "jsonl")).rejects.toMatchObject({
      code: "conflict",
    });
  });

  test("does not call a session absent when its header is what was damaged", async () => {
    const { store, summary } = await withSession("one");
    writeFileSync(summary.transcript, readFileSync(summary.transcript).fill(0, 0, 40));
    await expect(store.inspect("work")).rejects.toThrow(summary.id);
    expect(await texts(store, summary.id)).toEqual(["one"]);
  });

  test.each(["with", "without"])(
    "does not call a session absent or empty when it cannot be read, %s its sidecar and the index",
    async (derived) => {
      const { box, store, summary } = await withSession("one");
      await store.close();
      if (derived === "without")
        box.exec("sh", ["-c", "rm ../store/index.db* ../store/sessions/*.meta.json"]);
      chmodSync(summary.transcript, 0);
      for (const flag of ["--session-log", "--export-session", "--session"]) {
        const out = flag === "--export-session" ? ["--out", "out"] : [];
        const { status, stderr } = box.runUnprivileged([flag, "work", ...out]);
        expect([flag, status, stderr]).toEqual([flag, 1, expect.stringMatching(/permission/i)]);
      }
      chmodSync(summary.transcript, 0o600);
      expect(box.json(["--list-sessions"]).sessions).toMatchObject([{ name: "work", messages: 1 }]);
    },
  );

  test("refuses a newer format by its number, and leaves the other sessions usable", async () => {
    const { box, store } = await withSession("one");
    const id = "20270101-000000-abcdef";
    const path = join(box.home, "sessions", `${id}.${format}`);
    writeFileSync(path, CODECS[format].encode({ seq: 1, time: "2027", type: "header", format: 7 }));
    const refusal = { code: "newer_format", message: expect.stringContaining("version 7") };
    await expect(collect(store.events(id))).rejects.toMatchObject(refusal);
    await expect(store.session(id)).rejects.toMatchObject(refusal);
    await expect(store.import(path)).rejects.toMatchObject(refusal);
    expect((await store.search("one")).total).toBe(1);
    expect((await store.list({ allProjects: true })).total).toBe(2);
  });

  test("keeps unknown types and fields through a fork, a conversion and a bundle", async () => {
    const { box, store, summary } = await withSession("one");
    const unknown = {
      seq: summary.revision + 1,
      time: summary.updatedAt,
      type: "hologram",
      depth: [1, { z: null }],
    };
    appendFileSync(summary.transcript, CODECS[format].encode(unknown));
    await store.fork("work", "fork");
    await store.convert("fork", format === "jsonl" ? "msgpack" : "jsonl");
    await store.import((await store.export("fork", { out: box.path("out") })).path, { as: "copy" });
    expect(await collect(store.events("copy"))).toContainEqual(unknown);
  });

  test("converts to the other format and stays in it", async () => {
    const { store, summary } = await withSession("one");
    const [other, records] = [format === "jsonl" ? "msgpack" : "jsonl", await collect(store.events("work"))];
    expect(await store.convert("work", other)).toMatchObject({
      ...summary,
      format: other,
      transcript: expect.stringMatching(`${other}$`),
    });
    expect(existsSync(summary.transcript)).toBe(false);
    expect(await collect(store.events("work"))).toEqual(records);
    const session = await store.session("work");
    await session.append(user("two"));
    expect(session.summary().format).toBe(other);
  });

  test("forks at a record, and the fork outlives its origin", async () => {
    const { store, summary } = await withSession("one", "two", "three");
    await store.rename("work", "renamed");
    const fork = await store.fork("renamed", "early", { at: 3 });
    expect(fork).toMatchObject({
      name: "early",
      parentId: null,
      status: "idle",
      forkedFrom: { id: summary.id, seq: 3 },
    });
    expect((await store.fork("renamed", "whole")).name).toBe("whole");
    await expect(store.fork("renamed", "beyond", { at: 99 })).rejects.toMatchObject({ code: "bad_usage" });
    await store.delete("renamed");
    expect(await texts(store, "early")).toEqual(["one", "two"]);
  });

  test("gives the same answers without its sidecars and the index", async () => {
    const { box, store } = await withSession("one");
    const session = await store.session("work");
    await session.append({ role: "assistant", content: "two", usage: { input: 3, output: 4, costUsd: 0.5 } });
    await session.close();
    const answers = async (from) => [await from.list(), await from.usage(), await from.search("two")];
    const before = await answers(store);
    await store.close();
    const derived = Object.keys(hashes(box.home)).filter((name) =>
      /meta\.json$|usage\.jsonl$|^index\.db/.test(name),
    );
    expect(derived.length).toBeGreaterThanOrEqual(3);
    for (const name of derived) rmSync(join(box.home, name));
    expect(await answers(await box.open())).toEqual(before);
  });
});

describe("names", () => {
  test.each(["作業ログ", "naïve café", "תיקון", "🚀 launch", "a.b", "x".repeat(128)])(
    "%s is a name, and no file is called that",
    async (name) => {
      const box = sandbox();
      const store = await box.open();
      await (await store.session(name)).close();
      expect((await store.inspect(name.normalize("NFD"))).name).toBe(name);
      expect(readdirSync(box.home, { recursive: true }).join()).not.toContain(name);
    },
  );

  test.each(["../x", "a/b", "a\\b", "..", "", " x", "-x", "a\nb", "\x1b[31m", "x".repeat(129)])(
    "%j is refused",
    async (name) => {
      const box = sandbox();
      await expect((await box.open()).session(name)).rejects.toMatchObject({ code: "bad_name" });
      expect(existsSync(box.home)).toBe(false);
    },
  );

  test("a name is resolved exactly, then by its start, and is never shared", async () => {
    const store = await sandbox().open({ exact: false });
    for (const name of ["api", "api-tests", "apple", "deployment"]) await (await store.session(name)).close();
    expect((await store.inspect("api")).name).toBe("api");
    expect((await store.inspect("api-")).name).toBe("api-tests");
    await expect(store.inspect("ap")).rejects.toMatchObject({
      code: "ambiguous",
      message: expect.stringMatching(/(?=.*api-tests)(?=.*apple)/s),
    });
    await expect(store.inspect("depolyment")).rejects.toMatchObject({
      code: "not_found",
      message: expect.stringContaining("deployment"),
    });
    await expect(store.delete("deploy")).rejects.toThrow("only in full");
    await expect(store.rename("api", "apple")).rejects.toMatchObject({ code: "name_taken" });
    await expect(store.fork("api", "apple")).rejects.toMatchObject({ code: "name_taken" });
    await (await store.session("deploy")).close();
    expect((await store.list()).total).toBe(5);
  });
});

test("a conversion does not write over a transcript in the other format that has more", async () => {
  const box = sandbox({ TURNLOG_FORMAT: "jsonl" });
  box.append("work", [user("one")]);
  const { transcript } = box.json(["--inspect-session"]);
  const twin =
    box.read(transcript) + CODECS.jsonl.encode({ seq: 4, time: "2026", type: "update", title: "only here" });
  box.ok(["--convert-session", "work", "--to", "msgpack"]);
  box.write(transcript, twin);
  expect([box.run(["--convert-session", "work", "--to", "jsonl"]).status, box.read(transcript)]).toEqual([
    3,
    twin,
  ]);
});

test("an ephemeral session loads nothing and saves nothing, yet reads its own artifacts", async () => {
  const box = sandbox();
  const store = await box.open();
  const session = await store.session("scratch", { ephemeral: true });
  const output = "line\n".repeat(1000);
  await session.append([user("hello"), { role: "tool", callId: "c", content: output }]);
  expect(session.summary()).toMatchObject({ messages: 2, transcript: null });
  const id = (await import("node:crypto")).hash("sha256", output).slice(0, 16);
  expect((await session.readArtifact(id, { limit: 2 })).text).toBe("line\nline\n");
  await session.close();
  expect([existsSync(box.home), readdirSync(box.cwd)]).toEqual([false, []]);
});

test("a line edited by hand is reported, and read as it stands", async () => {
  const box = sandbox({ TURNLOG_FORMAT: "jsonl" });
  box.append("work", [user("colour"), user("second")]);
  const store = await box.open();
  const { transcript } = await store.inspect("work");
  writeFileSync(
    transcript,
    `\ufeff${readFileSync(transcript, "utf8").replace("colour", "color").replaceAll("\n", "\r\n\r\n").trimEnd()}`,
  );
  expect(await texts(store, "work")).toEqual(["color", "second"]);
  expect(box.warnings).toMatchObject([{ message: expect.stringContaining("does not match its checksum") }]);
  box.append("work", [user("third")]);
  expect(await texts(store, "work")).toEqual(["color", "second", "third"]);
});

test("only its owner can read the store", () => {
  const box = sandbox();
  box.append("work", [{ role: "tool", content: "x".repeat(4000), usage: { input: 1 } }]);
  box.ok(["--write-file", "a.txt", "--log-level", "debug"], { input: "a" });
  box.ok(["--search-sessions", "x"]);
  const modes = ["", ...readdirSync(box.home, { recursive: true })].map((name) =>
    statSync(join(box.home, name)).mode.toString(8),
  );
  expect(new Set(modes)).toEqual(new Set(["40700", "100600"]));
});
