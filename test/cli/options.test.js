// Options whose behaviour is tested through the library. Here they are shown to reach it.
import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";

const turn = (n) => [
  { role: "user", content: `prompt ${n}` },
  { role: "assistant", content: `reply ${n} ${"word ".repeat(400)}` },
];

test("--title, --ephemeral, --at and --max-count", () => {
  const box = sandbox();
  box.append("work", [1, 2].flatMap(turn), "--title", "A title");
  box.append("fleeting", turn(1), "--ephemeral");
  expect(box.json(["--fork-session", "work", "--as", "fork", "--at", "3"])).toMatchObject({ messages: 2 });
  expect(box.json(["--list-sessions", "--max-count", "1"])).toMatchObject({
    total: 2,
    sessions: [{ title: "A title" }],
  });
});

test("--budget, --cache-breakpoints and --omit-reasoning", () => {
  const box = sandbox();
  const thought = [
    { type: "thinking", thinking: "Hm.", signature: "sealed" },
    { type: "text", text: "Done." },
  ];
  const last = [turn(4)[0], { role: "assistant", content: thought }, turn(5)[0]];
  box.append("work", [...[1, 2, 3].flatMap(turn), ...last], "--from", "anthropic");
  const holds = (...options) => {
    const request = box.ok(["--project-session", "work", "--to", "anthropic", ...options]);
    return ["word ".repeat(400), "sealed", "cache_control"].map((text) => request.includes(text));
  };
  expect(holds()).toEqual([true, true, false]);
  expect(holds("--budget", "400")[0]).toBe(false);
  expect(holds("--omit-reasoning")).toEqual([true, false, false]);
  expect(holds("--cache-breakpoints")).toEqual([true, true, true]);
});

test("--cursor", () => {
  const box = sandbox();
  const output = `${"x".repeat(20_000)}the end`;
  box.append("work", [{ role: "tool", callId: "c", content: output }]);
  const [id] = /(?<=artifact=)\w+/.exec(box.ok(["--session-log", "work"]));
  const first = box.json(["--read-artifact", id]);
  expect(first.text + box.json(["--read-artifact", id, "--cursor", first.cursor]).text).toBe(output);
});
