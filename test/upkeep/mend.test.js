import {
  copyFileSync,
  existsSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { sha256 } from "../../src/model/ids.ts";
import { MARKER } from "../../src/storage/framed.ts";
import { layout } from "../../src/storage/layout.ts";
import { mendEverything } from "../support/doctor.js";
import { project } from "../support/project.js";
import { FORMATS, hashes, sandbox } from "../support/sandbox.js";
import { write } from "../tools/calling.js";

const user = (content) => ({ role: "user", content });
const output = (word) => ({ role: "tool", content: `${word} `.repeat(900) });
const blobOf = (box, text) => layout(box.home).blob(sha256(text));
const harm = (path, from, to) =>
  writeFileSync(path, readFileSync(path, "latin1").replace(from, to), "latin1");
const texts = (box, name) => box.json(["--session-log", name]).messages.map(({ content }) => content[0].text);

describe("gc", () => {
  test("previews, then frees what nothing refers to and what a crash left, and nothing else", async () => {
    const box = await project({ untouched: "only the baseline has this", a: "first" });
    box.append("work", [output("artifact")]);
    await box.shell("echo second > a");
    const needed = hashes(join(box.home, "blobs"));
    box.write(blobOf(box, "orphan"), "orphan");
    utimesSync(box.write(join(box.home, "tmp", "old"), "1234"), 0, 0);
    const young = box.write(join(box.home, "tmp", "young"), "");
    const preview = box.json(["--gc"]);
    expect([preview, existsSync(blobOf(box, "orphan"))]).toEqual([
      { dryRun: true, blobs: 1, checkpoints: 0, leftovers: 1, bytes: 10 },
      true,
    ]);
    expect(box.json(["--gc", "--yes"])).toEqual({ ...preview, dryRun: false });
    expect([hashes(join(box.home, "blobs")), existsSync(young)]).toEqual([needed, true]);
  });

  test("--older-than forgets old checkpoints, keeps the newer ones working, and never reuses a number", async () => {
    const box = await project({ a: "v0" });
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() - 40 * 86_400_000 });
    await box.workspace.writeFile("a", "v1");
    await box.workspace.writeFile("a", "v2").finally(vi.useRealTimers);
    await box.workspace.writeFile("a", "v3");
    const preview = box.json(["--gc", "--older-than", "30"]);
    expect(preview).toMatchObject({ checkpoints: 2, blobs: 2 });
    expect(box.atTerminal(["--gc", "--older-than", "30"], { input: "y\n" }).stdout).toContain(
      "Freed 2 checkpoints, 2 blobs (4 B)",
    );
    await box.workspace.undo();
    expect([box.read("a"), (await box.workspace.undo()).outcome]).toEqual(["v2", "nothing"]);
    await box.shell("echo v4 > a");
    box.ok(["--gc", "--older-than", "0", "--yes"]);
    expect([await box.checkpoints(), hashes(join(box.home, "blobs"))]).toEqual([[], {}]);
    expect(await box.workspace.writeFile("a", "v5")).toEqual({ checkpoint: 6 });
  });

  test("frees a folder that was left unfinished, and is not held up by damaged notes", async () => {
    const box = sandbox({ TURNLOG_CONFIG_CONTENT: '{"continuity":true}' });
    const session = await (await box.open()).session("work");
    for (const name of ["heron", "egret"]) await session.tools().call("notes", write(name, "seen"));
    harm(layout(box.home).notes(session.id), "heron", "Heron");
    box.write(blobOf(box, "orphan"), "orphan");
    utimesSync(join(box.write(join(box.home, "tmp/folder/file"), ""), ".."), 0, 0);
    expect(box.json(["--gc", "--yes"])).toMatchObject({ blobs: 1, leftovers: 1 });
    expect(existsSync(join(box.home, "tmp/folder"))).toBe(false);
  });

  test("stops at a log that it cannot fully read", () => {
    const box = sandbox();
    box.append("work", [output("artifact")]);
    harm(box.json(["--inspect-session"]).transcript, "excerpt", "Excerpt");
    box.write(blobOf(box, "orphan"), "orphan");
    expect(box.run(["--gc", "--yes"])).toMatchObject({
      status: 3,
      stderr: expect.stringContaining("--repair-session"),
    });
    expect(box.json(["--gc", "--yes", "--force"]).blobs).toBe(1);
    expect(existsSync(blobOf(box, output("artifact").content))).toBe(true);
  });
});

describe.each(FORMATS)("repair of %s", (format) => {
  function session() {
    const box = sandbox({ TURNLOG_FORMAT: format });
    const call = { role: "assistant", content: [{ type: "tool_call", id: "c", name: "rm_rf", input: {} }] };
    box.append("work", [user("one"), user("two"), user("three"), call]);
    return { box, ...box.json(["--inspect-session"]) };
  }
  const apply = (box, name, revision) =>
    box.run(["--repair-session", name, "--apply", "--expected-revision", String(revision), "--json"]);

  test("inspects by default, applies only at the revision seen, keeps the original, and records what it did", async () => {
    const { box, transcript, revision } = session();
    harm(transcript, "two", "\0\0\0");
    const harmed = readFileSync(transcript);
    expect(box.json(["--repair-session", "work"])).toMatchObject({
      revision,
      applied: false,
      damage: [{ recoverable: false }],
      unansweredCalls: [{ name: "rm_rf" }],
    });
    expect(box.ok(["--repair-session", "work", "--dry-run"])).toContain(
      `--apply --expected-revision ${revision}`,
    );
    expect([
      box.run(["--repair-session", "work", "--apply"]).status,
      apply(box, "work", revision - 1).status,
    ]).toEqual([2, 3]);
    const running = await (await box.open()).session("work");
    expect(apply(box, "work", revision).status).toBe(3);
    await running.close();
    expect(readFileSync(transcript)).toEqual(harmed);

    const { original } = JSON.parse(apply(box, "work", revision).stdout);
    expect(readFileSync(original)).toEqual(harmed);
    expect(box.run(["--session-log", "work"]).stderr).toBe("");
    expect(texts(box, "work")).toEqual(["one", "three", undefined]);
    expect(box.json(["--session-events", "work"]).events.at(-1)).toMatchObject({
      type: "repair",
      seq: revision + 1,
      dropped: 1,
    });
    expect(JSON.parse(apply(box, "work", revision + 1).stdout).applied).toBe(false);
    box.ok(["--delete-session", "work", "--yes"]);
    expect(existsSync(original)).toBe(false);
  });

  test("keeps the original of an earlier repair at the same revision", () => {
    const { box, transcript, revision } = session();
    harm(transcript, "two", "\0\0\0");
    const [harmed, { original }] = [
      readFileSync(transcript),
      JSON.parse(apply(box, "work", revision).stdout),
    ];
    harm(transcript, "restoredBlobs", "\0".repeat(13));
    expect(JSON.parse(apply(box, "work", revision).stdout).original).not.toBe(original);
    expect(readFileSync(original)).toEqual(harmed);
  });

  test("gives a session that lost its header a new one", () => {
    const { box, id, transcript, revision } = session();
    harm(transcript, "header", "\0\0\0\0\0\0");
    apply(box, id, revision);
    expect(box.json(["--session-events", id]).events[0]).toMatchObject({ seq: 1, type: "header", id });
  });
});

test("repair gets back a record whose frame alone was harmed, and a blob that has a sound copy", () => {
  const box = sandbox();
  box.append("work", [user("one"), output("copied"), output("lost")]);
  const { transcript, revision } = box.json(["--inspect-session"]);
  const bytes = readFileSync(transcript);
  writeFileSync(transcript, bytes.fill(0xff, bytes.indexOf(MARKER, 1), bytes.indexOf(MARKER, 1) + 17));
  for (const word of ["copied", "lost"]) rmSync(blobOf(box, output(word).content));
  box.write(`.turnlog/artifacts/${sha256(output("lost").content).slice(0, 16)}.txt`, "edited since");
  const repair = box.json(["--repair-session", "work", "--apply", "--expected-revision", String(revision)]);
  expect(repair).toMatchObject({
    damage: [{ recoverable: true }],
    missingBlobs: [{ recoverable: true }, { recoverable: false }],
  });
  expect([
    texts(box, "work")[0],
    ...["copied", "lost"].map((word) => existsSync(blobOf(box, output(word).content))),
  ]).toEqual(["one", true, false]);
});

describe("doctor", () => {
  async function healthy() {
    const box = await project({ a: "snapshot" });
    box.append("work", [user("words"), { ...output("artifact"), usage: { input: 7 } }]);
    await box.workspace.writeFile("a", "written");
    box.ok(["--search-sessions", "words"]);
    const {
      project: { id },
      sessions: [{ transcript }],
    } = box.json(["--list-sessions"]);
    return { box, transcript, ledger: layout(box.home).ledger(id) };
  }

  test("mends a ledger and store.log at the cost of the damaged records alone, and keeps their bytes", async () => {
    const { box, ledger } = await healthy();
    await box.workspace.writeFile("b", "second");
    await box.store.addExperience("a lesson");
    harm(ledger, "checkpoint", "Checkpoint");
    // The record of where the workspace is.
    harm(layout(box.home).storeLog, "workspace", "Workspace");
    expect(mendEverything(box)).toBe(2);
    expect(readFileSync(`${ledger}.torn`, "latin1")).toContain("Checkpoint");
    expect((await box.checkpoints()).map(({ id }) => id)).toEqual([2]);
    expect(await box.store.experiences()).toMatchObject([{ text: "a lesson" }]);
    await box.workspace.undo();
    expect(existsSync(box.path("b"))).toBe(false);
  });

  test("passes a sound store, and accounts for every byte", async () => {
    const { box } = await healthy();
    box.write(blobOf(box, "orphan"), "orphan");
    const {
      findings,
      disk: { total, ...parts },
      largest,
    } = box.json(["--doctor"]);
    expect([findings, largest[0].label]).toEqual([[], "work"]);
    expect(parts).toMatchObject({ artifacts: 8100, unreachable: 6 });
    expect(Object.values(parts).reduce((a, b) => a + b)).toBe(total);
    expect(box.ok(["--doctor"])).toMatch(/unreachable +6 B +turnlog --gc.*all is well/s);
  });

  test.each([
    ["a damaged record", ({ transcript }) => harm(transcript, "words", "w0rds")],
    ["a torn tail", ({ transcript }) => truncateSync(transcript, statSync(transcript).size - 5)],
    ["a blob that rotted", ({ box }) => harm(blobOf(box, output("artifact").content), "a", "b")],
    ["a missing snapshot", ({ box }) => rmSync(blobOf(box, "snapshot"))],
    ["a damaged ledger", ({ ledger }) => harm(ledger, "intent", "Intent")],
    ["an interrupted write", ({ ledger }) => truncateSync(ledger, readFileSync(ledger).lastIndexOf(MARKER))],
    [
      "a usage sidecar that lies",
      ({ transcript }) => harm(transcript.replace("msgpack", "usage.jsonl"), '"input":7', '"input":8'),
    ],
    [
      "an index that lies",
      async ({ box }) => {
        const db = new (await import("../../src/storage/sqlite.ts")).Database(join(box.home, "index.db"));
        db.exec("UPDATE sessions SET summary = json_set(summary, '$.messages', 99)");
        db.close();
      },
    ],
    [
      "an index that has lost a word's place",
      async ({ box }) => {
        const db = new (await import("../../src/storage/sqlite.ts")).Database(join(box.home, "index.db"));
        db.exec("UPDATE places SET at = at + 1 WHERE at > 0");
        db.close();
      },
    ],
    [
      "a file that is missing from the stored copy of the tree",
      async ({ box }) => {
        box.write("untouched", "only the baseline has this");
        await box.shell("true");
        rmSync(blobOf(box, "only the baseline has this"));
      },
    ],
    [
      "an experience that has lost its text",
      async ({ box }) => rmSync(blobOf(box, (await box.store.addExperience("a lesson")).text)),
    ],
    [
      "a conversion that was cut short",
      ({ box, transcript }) => {
        copyFileSync(transcript, box.path("kept"));
        box.ok(["--convert-session", "work", "--to", "jsonl"]);
        copyFileSync(box.path("kept"), transcript);
      },
    ],
  ])("finds %s, and its own command mends it", async (_, spoil) => {
    const state = await healthy();
    await spoil(state);
    expect(state.box.run(["--doctor"])).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("turnlog --"),
    });
    expect(mendEverything(state.box)).toBeGreaterThan(0);
  });
});

test("the doctor finds hooks that no longer run this turnlog", () => {
  const box = sandbox();
  box.ok(["--install-hooks", "claude-code"]);
  expect(box.json(["--doctor"]).findings).toEqual([]);
  const settings = join(box.userHome, ".claude/settings.json");
  harm(settings, /bin\/turnlog\.js/g, "gone/turnlog.js");
  expect(mendEverything(box)).toBe(1);
});
