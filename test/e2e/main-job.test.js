import { expect, test } from "vitest";
import { FORMATS, sandbox, until } from "../support/sandbox.js";

test.each(FORMATS)(
  "a session is listed, found, followed, renamed, exported, restored and deleted (%s)",
  async (format) => {
    const box = sandbox({ TURNLOG_FORMAT: format });
    box.ok(["--session", "mywork"]);
    box.append("mywork", [
      { role: "user", content: "The deploy fails" },
      {
        role: "assistant",
        content: [{ type: "tool_call", id: "c", name: "Bash", input: { command: "./deploy" } }],
        usage: { input: 9 },
      },
      { role: "tool", callId: "c", content: "log line\n".repeat(999) },
      { role: "assistant", content: "I found the bug." },
    ]);
    expect(box.ok(["--list-sessions"])).toMatch(/mywork .* 4 +9\n/);
    expect(box.ok(["--search-sessions", "deploy bug"])).toMatch(
      /^mywork .*The deploy fails.*I found the bug/s,
    );
    const follower = box.start(["--inspect-session", "mywork", "--follow"]);
    await until(() => follower.out.includes("I found the bug."));
    box.append("mywork", [{ role: "user", content: "Thank you" }]);
    await until(() => follower.out.includes("Thank you"));

    box.ok(["--rename-session", "mywork", "--as", "sprint-42"]);
    const whole = () => [
      box.json(["--inspect-session", "sprint-42"]),
      box.ok(["--session-log", "sprint-42"]),
      box.json(["--usage", "sprint-42"]),
    ];
    const before = whole();
    box.ok(["--export-session", "sprint-42", "--out", "./backup"]);
    box.ok(["--import-session", "./backup/sprint-42.jsonl", "--as", "restored"]);
    expect(box.ok(["--session-log", "restored"])).toBe(before[1]);
    expect(box.atTerminal(["--delete-session", "restored"], { input: "y\n" }).status).toBe(0);

    expect(box.json(["--list-sessions"]).total).toBe(1);
    expect(whole()).toEqual(before);
    expect(box.ok(["--read-artifact", /artifact=(\w+)/.exec(before[1])[1], "--raw"])).toBe(
      "log line\n".repeat(999),
    );
  },
);
