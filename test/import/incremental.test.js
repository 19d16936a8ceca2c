// A hook imports only what is new, and must end with the records that one import of the whole file gives.
import { appendFileSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { agentSession, logged } from "../integrations/hooks/scene.js";
import { seeded } from "../support/random.js";
import { jsonl, sandbox } from "../support/sandbox.js";

function hooked() {
  const box = sandbox();
  const transcript_path = box.write("../session.jsonl", "");
  const claude = agentSession(box, "claude-code", { transcript_path });
  const lines = [];
  const add = (role, text, parent = lines.at(-1)) => {
    const entry = {
      type: role,
      uuid: `u${lines.length}`,
      parentUuid: parent?.uuid ?? null,
      sessionId: claude.payload().session_id,
    };
    lines.push({
      ...entry,
      cwd: box.cwd,
      timestamp: "2026-12-01T10:00:00Z",
      message: { role, content: [{ type: "text", text }] },
    });
    appendFileSync(transcript_path, jsonl([lines.at(-1)]));
  };
  const turn = (parent) => {
    add("user", `prompt ${lines.length}`, parent);
    add("assistant", "words ".repeat(400));
  };
  for (let n = 0; n < 300; n++) turn();
  claude.stop();
  const records = (env) =>
    box
      .json(["--session-events", claude.payload().session_id], { env })
      .events.filter(({ type }) => type !== "cursor")
      .map(({ type, src, to }, _, all) => [
        type,
        src?.key,
        src?.gap,
        to && all.find(({ seq }) => seq === to)?.src.key,
      ]);
  return { box, claude, lines, turn, records, transcript_path };
}

test.each([1, 2])("new turns, rewinds to old ones and repeated lines, a few at a time (seed %i)", (seed) => {
  const random = seeded(seed);
  const { box, claude, lines, turn, records, transcript_path } = hooked();
  const state = join(box.home, "sessions", `${box.json(["--list-sessions"]).sessions[0].id}.import.json`);
  expect(existsSync(state)).toBe(true);
  const changes = [
    () => turn(),
    () => turn(lines[random.below(lines.length / 2) * 2 + 1]),
    () => turn(lines.at(-3)),
    () => turn({ uuid: "in no file" }),
    () => appendFileSync(transcript_path, jsonl([random.pick(lines)])),
    () => random.pick([() => rmSync(state, { force: true }), () => box.write(state, "{")])(),
  ];
  for (let round = 0; round < 12; round++) {
    for (let n = 0; n < 3; n++) random.pick(changes)();
    claude.stop();
  }
  expect(logged(box).filter(({ level }) => level === "error")).toEqual([]);
  const env = { TURNLOG_HOME: join(box.root, "at once") };
  box.ok(["--import-session", transcript_path], { env });
  expect(records()).toEqual(records(env));
  expect(records().filter(([type]) => type === "rewind").length).toBeGreaterThan(3);
});

test("a change in the middle of the file, which a hook does not look at, is found by the next import", () => {
  const { box, claude, turn, transcript_path } = hooked();
  box.write(transcript_path, readFileSync(transcript_path, "utf8").replace("prompt 300", "edited 300"));
  turn();
  claude.stop();
  box.ok(["--import-session", transcript_path]);
  expect(box.json(["--search-sessions", '"edited 300"']).total).toBe(1);
});
