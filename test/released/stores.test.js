// What users stored with a release opens, whole, in every later one. make.mjs saved these stores.
import { cpSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { NEWEST_FORMAT } from "../../src/storage/format-version.ts";
import { hashes, sandbox, TESTDATA } from "../support/sandbox.js";
import { answersOf } from "./answers.js";

const VERSIONS = Array.from({ length: NEWEST_FORMAT }, (_, index) => index + 1);
const DERIVED = /\.meta\.json$|\.usage\.jsonl$|index\.db/;

describe.each(VERSIONS)("a store of format %i", (version) => {
  const saved = join(TESTDATA, `stores/format-${version}`);
  const answers = JSON.parse(readFileSync(join(saved, "answers.json"), "utf8"), (key, value) =>
    // The command that resumes a session depends on whether its folder is on this machine.
    key === "resume" && value !== null ? expect.any(String) : value,
  );
  function unpacked() {
    const box = sandbox();
    cpSync(saved, box.root, { recursive: true });
    return box;
  }

  test.each([
    ["as it was saved", () => false],
    ["without what is derived", (path) => DERIVED.test(path)],
  ])("gives the answers that it gave then, %s", async (_, isRemoved) => {
    const box = unpacked();
    for (const path of readdirSync(box.home, { recursive: true }).filter(isRemoved))
      rmSync(join(box.home, path));
    const logs = () => hashes(join(box.home, "sessions"), (path) => !DERIVED.test(path));
    const before = logs();
    const store = await box.open();
    expect(await answersOf(store)).toMatchObject(answers);
    expect([(await store.doctor()).findings, box.warnings, logs()]).toEqual([[], [], before]);
  });

  test("goes on: its sessions take messages, and its checkpoints are undone", () => {
    const box = unpacked();
    for (const name of ["main", "reviewer"]) {
      box.append(name, [{ role: "user", content: "And the heron?" }]);
      expect(box.ok(["--project-session", name, "--to", "gemini"])).toContain("And the heron?");
    }
    box.ok(["--undo", "--turn"]);
    expect(box.read("server.conf")).toBe("port = 80\nworkers = 2\nlog = debug\n");
    expect([...box.read("old.bin", null)]).toEqual([0, 255, 13, 10]);
  });

  test("finds nothing new in the files that it imported, and leaves out the one that was deleted", () => {
    const box = unpacked();
    const copy = (agent, to) =>
      cpSync(join(TESTDATA, "transcripts", agent), join(box.userHome, to), { recursive: true });
    copy("claude-code", ".claude/projects/shop");
    copy("codex", ".codex/sessions");
    copy("pi", ".pi/agent/sessions/shop");
    const { agents } = box.json(["--sync"]);
    expect(agents.filter(({ files }) => files > 0)).toMatchObject(
      [2, 1, 0].map((sessions) => ({ sessions, created: 0, records: 0 })),
    );
  });

  test("imports as a folder into another store, with every session and blob", async () => {
    const store = await sandbox().open();
    expect((await store.import(unpacked().home)).failed).toEqual([]);
    const gist = ({ sessions }) =>
      Object.fromEntries(
        sessions.map(({ summary, records, blobs, requests, notes }) => [
          summary.id,
          { records, blobs, requests, notes },
        ]),
      );
    expect(gist(await answersOf(store))).toMatchObject(gist(answers));
  });

  test("has a bundle that imports whole", async () => {
    const store = await sandbox().open();
    const { sessions } = await store.import(join(saved, "bundle"));
    expect(sessions.map(({ name }) => name)).toEqual(["main", "reviewer"]);
    const { summary, records, blobs, requests, notes } = answers.sessions.find(
      (session) => session.summary.name === "main",
    );
    expect((await answersOf(store)).sessions).toContainEqual(
      expect.objectContaining({ records, blobs, requests, notes }),
    );
    expect(sessions[0].usage).toEqual(summary.usage);
  });
});

test("a store of format 2 has packed sessions and shared steps, and still knows what was scrubbed from it", async () => {
  const box = sandbox();
  cpSync(join(TESTDATA, "stores/format-2"), box.root, { recursive: true });
  const store = await box.open();
  expect((await store.inspect("cold")).packed).toBe(true);
  expect(readFileSync((await store.inspect("chat")).transcript, "latin1")).toContain("shared");
  box.write("door.txt", "plum-40417");
  await expect(store.workspace().writeFile("door.txt", "")).rejects.toThrow("a secret that was scrubbed");
});
