import { existsSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { places } from "../../src/config/places.ts";
import { jsonSchema } from "../../src/config/schema.ts";
import { moveClock } from "../support/clock.js";
import { COMMANDS } from "../support/commands.js";
import { ROOT, sandbox } from "../support/sandbox.js";

const settingsOf = async (box, env) => (await box.open({ env })).context.sessionSettings();

test("each layer overrides the ones below it; objects merge and arrays replace", async () => {
  const box = sandbox();
  const layer = (chars, tool) =>
    JSON.stringify({ artifacts: { chars, byTool: { [tool]: chars } }, redact: { patterns: [tool] } });
  const env = {};
  const steps = [
    () => box.write(join(box.home, "turnlog.json"), layer(1, "user")),
    () => box.write("turnlog.jsonc", `\ufeff// mine\r\n${layer(2, "project").replace(/}$/, ",}")}`),
    () => box.write(".turnlog/turnlog.json", layer(3, "own")),
    () =>
      Object.assign(env, {
        TURNLOG_CONFIG_DIR: join(box.write("../overlay/turnlog.json", layer(4, "overlay")), ".."),
      }),
    () => Object.assign(env, { TURNLOG_CONFIG_CONTENT: layer(5, "inline") }),
    () => Object.assign(env, { TURNLOG_ARTIFACT_CHARS: "6" }),
  ];
  expect((await settingsOf(box)).artifacts.chars).toBe(3000);
  for (const [index, step] of steps.entries()) {
    step();
    expect((await settingsOf(box, env)).artifacts.chars).toBe(index + 1);
  }
  expect(await settingsOf(box, env)).toMatchObject({
    artifacts: { byTool: { user: 1, project: 2, own: 3, overlay: 4, inline: 5 } },
    redact: { patterns: ["inline"] },
    projection: { turns: 6, toolStubs: 8 },
  });
});

test("a project's file cannot name a command, and the user's can", async () => {
  const box = sandbox();
  box.write(join(box.home, "turnlog.json"), '{"compaction":{"command":"mine"}}');
  box.write(
    "turnlog.json",
    '{"compaction":{"command":"theirs","budget":9},"mcp":{"searchSessions":true},"__proto__":{"lid":false}}',
  );
  expect(await settingsOf(box)).toMatchObject({
    compaction: { command: "mine", budget: 9 },
    mcp: { searchSessions: false },
    lid: true,
  });
  expect(box.warnings.map(({ message }) => message).join()).toContain(`cannot set "compaction.command"`);
});

test.each([
  ['{\n  "lid": true\n  "usage": 1\n}', /turnlog\.json, line 3: comma expected/],
  ['{"projection":{"turns":0}}', /turnlog\.json, line 1: "projection.turns" is wrong. Set it to 1 or more/],
  ['{\n"continuity": {\n"notes": "yes"}}', /line 3: "continuity.notes" is wrong. Set it to true or false/],
  ['{\n\n"tools": {"notes": "no"}}', /line 3: "tools.notes" is wrong. Set it to true or false/],
  [
    '{"permission": {"rules": [\n{"tool": "notes"}]}}',
    /line 2: "permission.rules.0.effect" is wrong. Set it to "allow" or "deny"/,
  ],
  ['{"prices":{"m":{"input":"0.5","output":1}}}', /"prices.m.input" is wrong. Set it to a number, without/],
  ['{"format":"xml"}', /"format" is wrong.*msgpack/],
  ["[]", /the file is wrong/],
  ["[".repeat(200_000), /turnlog\.json/],
])("a bad file is named, with its line or key (%#)", (text, message) => {
  const box = sandbox();
  box.write("turnlog.json", text);
  expect(box.run(["--list-sessions"])).toMatchObject({ status: 1, stderr: expect.stringMatching(message) });
});

test("a bad variable is an error, and an unknown key a warning", () => {
  const box = sandbox();
  expect(box.run(["--list-sessions"], { env: { TURNLOG_ARTIFACT_CHARS: "3k" } })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("whole number"),
  });
  box.write("turnlog.json", '{"artifacts":{"char":1}}');
  expect(box.run(["--list-sessions"])).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('"artifacts.char" is not a setting'),
  });
});

test("an old session outlives every command, and a broken config stops even a deletion that was asked for", async () => {
  const box = sandbox();
  moveClock(-400);
  const old = await (await box.open()).session("old");
  await old.append({ role: "user", content: "from long ago" });
  await old.close();
  const { transcript } = old.summary();
  const bytes = readFileSync(transcript);
  utimesSync(transcript, new Date(), new Date());
  box.append("other", []);
  const prune = ["--prune-sessions", "--older-than", "399", "--delete", "--yes"];
  for (const config of ["{}", '{"retentionDays": 1']) {
    box.write(join(box.home, "turnlog.json"), config);
    for (const { name, operand } of COMMANDS.filter(({ name }) => name !== "--serve")) {
      const { stderr } = box.run([...name.split(" "), operand && "other"].filter(Boolean), { input: "" });
      expect(stderr).not.toContain("bug in turnlog");
    }
    box.run(["--gc", "--older-than", "0", "--yes"]);
    expect(readFileSync(transcript)).toEqual(bytes);
  }
  expect([box.run(prune).status, existsSync(transcript)]).toEqual([1, true]);
  box.write(join(box.home, "turnlog.json"), "{}");
  expect([box.run(prune).status, existsSync(transcript)]).toEqual([0, false]);
});

test("without TURNLOG_HOME, the store and the settings are where the platform keeps such things", () => {
  expect(places({ HOME: "/h", XDG_DATA_HOME: "/d", XDG_CONFIG_HOME: "relative" }, "linux")).toMatchObject({
    store: "/d/turnlog",
    config: "/h/.config/turnlog",
  });
  expect(places({ HOME: "/h" }, "darwin").store).toBe("/h/Library/Application Support/turnlog");
  const box = sandbox({ TURNLOG_HOME: "" });
  const mac = process.platform === "darwin" ? "Library/Application Support" : undefined;
  box.write(join(box.userHome, mac ?? ".config", "turnlog/turnlog.json"), '{"format":"jsonl"}');
  const { transcript } = box.json(["--session", "work"]);
  expect(transcript).toMatch(
    new RegExp(`^${box.userHome}/${mac ?? ".local/share"}/turnlog/sessions/.*jsonl$`),
  );
  expect(existsSync(transcript)).toBe(true);
});

test("a name that would leave a tool on by mistake is a warning", async () => {
  const box = sandbox();
  const rules = [
    { tool: "notes", action: "write", effect: "deny" },
    { tool: "*", action: "write_file", effect: "deny" },
    { tool: "histroy", effect: "deny" },
  ];
  box.write("turnlog.json", JSON.stringify({ tools: { note: false, notes: true }, permission: { rules } }));
  await box.open();
  expect(box.warnings.map(({ message }) => message)).toEqual([
    expect.stringMatching(/"tools.note" names nothing.*history, notes/),
    expect.stringMatching(/"permission.rules.0.action".*write_file/),
    expect.stringContaining('"permission.rules.2.tool"'),
  ]);
});

// `npx vitest run test/config -u` brings it up to date.
test("the JSON Schema that is shipped is the one that files are checked by", async () => {
  await expect(`${JSON.stringify(jsonSchema(), null, 2)}\n`).toMatchFileSnapshot(
    join(ROOT, "docs/turnlog.schema.json"),
  );
});
