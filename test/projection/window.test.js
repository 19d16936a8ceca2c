import { mkdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { moveClock } from "../support/clock.js";
import { bytesRead, collect, FORMATS, hashes, jsonl, ROOT, sandbox } from "../support/sandbox.js";
import { TARGETS, violations } from "./checkers.js";
import { appendTurns, SHAPES, turn } from "./histories.js";

const SMALL = { TURNLOG_PROJECTION_TURNS: "2", TURNLOG_PROJECTION_TOOL_STUBS: "1" };
const text = async (session, options) =>
  JSON.stringify((await session.project({ to: "openai-chat", ...options })).request);
const typed = async (store, type) =>
  (await collect(store.events("s"))).filter((record) => record.type === type);
async function started(variables, turns = 0) {
  const box = sandbox(variables);
  const store = await box.open();
  const session = await store.session("s");
  await appendTurns(session, 1, turns);
  return { box, store, session };
}

describe.each(FORMATS)("the window (%s)", (TURNLOG_FORMAT) => {
  it("only grows between steps, for every target", async () => {
    const { store, session } = await started({ TURNLOG_FORMAT, TURNLOG_PROJECTION_TURNS: "6" });
    const last = {};
    let breaks = 0;
    for (let n = 1; n <= 30; n++)
      for (const message of turn(n)) {
        const { seq } = await session.append(message);
        for (const to of message.role === "assistant" ? [] : TARGETS) {
          const { request, explanation } = await session.project({ to });
          const sent = JSON.stringify(request.messages ?? request.input ?? request.contents).slice(0, -1);
          const stepped = explanation.lastBreak?.seq === seq + 1;
          expect(sent.startsWith(last[to] ?? "")).toBe(!stepped);
          last[to] = sent;
          if (stepped) breaks++;
        }
      }
    expect([breaks, (await typed(store, "step")).length]).toEqual([3 * TARGETS.length, 3]);
  });

  it("gives the same bytes on another day, under other settings, in a fork and after export, and writes nothing", async () => {
    const { box, store, session } = await started(
      { ...SMALL, TURNLOG_FORMAT, TURNLOG_PROJECTION_TOOL_STUBS: "0" },
      12,
    );
    await session.close();
    await store.fork("s", "fork");
    await store.export("s", { out: "bundle" });
    await store.import("bundle", { as: "copy" });
    const args = (name) => ["--project-session", name, "--to", "anthropic"];
    const first = box.ok(args("s"));
    const before = hashes(join(box.home, "sessions"));
    const env = { TURNLOG_PROJECTION_TURNS: "9", TURNLOG_LID: "0" };
    for (const name of ["s", "fork", "copy"]) expect(box.ok(args(name), { env })).toBe(first);
    expect(first).toContain("read_artifact r");
    moveClock(400);
    expect((await store.project("s", { to: "anthropic" })).request).toEqual(JSON.parse(first));
    expect(hashes(join(box.home, "sessions"))).toEqual(before);
  });

  it.runIf(process.platform === "linux")("is resumed without reading what lies before it", async () => {
    const { store, session } = await started({ ...SMALL, TURNLOG_FORMAT });
    for (let n = 0; n < 100; n++)
      await session.append([
        { role: "user", content: `prompt ${n}` },
        { role: "assistant", content: "word ".repeat(n < 80 ? 50_000 : 10) },
      ]);
    const live = await text(session);
    await session.close();
    const before = bytesRead();
    expect(await text(await store.session("s"))).toBe(live);
    expect(bytesRead() - before).toBeLessThan(statSync(session.summary().transcript).size / 10);
  });

  it("drops and brings back turns across a step, keeping pins made since", async () => {
    const { session } = await started({ ...SMALL, TURNLOG_FORMAT }, 9);
    await session.pin("the plan");
    const whole = await text(session);
    await session.drop(1);
    await session.drop(6);
    expect(await text(session)).toMatch(/the plan.*answer 2"}]}$/);
    await session.undrop();
    expect(await text(session)).toMatch(/answer 8"}]}$/);
    await session.undrop();
    expect(await text(session)).toBe(whole);
    await expect(session.undrop()).rejects.toMatchObject({ code: "not_found" });
    await expect(session.drop(10)).rejects.toThrow("the history has 9");
    await session.drop(1);
    await appendTurns(session, 10, 10);
    await expect(session.undrop()).rejects.toMatchObject({ code: "conflict" });
    await session.undrop({ force: true });
    expect(await text(session)).toBe(whole);
  });
});

describe("a step", () => {
  it("keeps the first prompt and the opening system message, and lets the model fetch the rest", async () => {
    const { store, session } = await started(SMALL);
    await session.append({ role: "system", content: "Be brief." });
    await appendTurns(session, 1, 11);
    const { request, explanation } = await session.project({ to: "anthropic" });
    expect(request.system).toBe("Be brief.");
    expect(request.messages[0].content).toMatch(/First request\n\nprompt 1\n[\s\S]*- prompt 9$/);
    const earlier = await session.readArtifact(/before-\d+/.exec(request.messages[0].content)[0]);
    const [, id] = /make 3"}\n\n#\d+ tool\nresult (\S+):/.exec(earlier.text);
    expect((await session.readArtifact(id)).text).toBe(turn(3)[2].content);
    expect((await store.readArtifact(id)).text).toBe(turn(3)[2].content);
    expect(explanation.dropped.turns).toBe(9);
    await expect(store.readArtifact("r5-0123456789")).rejects.toMatchObject({ code: "not_found" });
  });

  it.each([false, true])(
    "stubs old results and arguments within a long turn (ephemeral: %s)",
    async (ephemeral) => {
      const session = await (await sandbox(SMALL).open()).session("s", { ephemeral });
      await session.append({ role: "user", content: "go" });
      const input = { path: "a.ts", text: "x".repeat(999) };
      const output = (n) => `line ${n}\n`.repeat(n % 2 ? 50 : 5000);
      for (let n = 0; n < 10; n++)
        await session.append([
          { role: "assistant", content: [{ type: "tool_call", id: `c${n}`, name: "write", input }] },
          { role: "tool", callId: `c${n}`, content: output(n) },
        ]);
      const { request, explanation } = await session.project({ to: "anthropic" });
      expect(request.messages[1].content[0].input).toEqual({
        path: "a.ts",
        text: expect.stringContaining(explanation.stubbed[0].id),
      });
      expect(request.messages.at(-1).content[0].content).toBe(output(9));
      expect(explanation.stubbed).toHaveLength(18);
      for (const [index, { id, what }] of explanation.stubbed.entries()) {
        const whole = what === "result" ? output(index >> 1) : JSON.stringify(input);
        expect((await session.readArtifact(id, { limit: 9999 })).text.slice(0, 9000)).toBe(
          whole.slice(0, 9000),
        );
      }
      expect(await text(session, { whole: true })).toContain(JSON.stringify(output(0)));
    },
  );

  it("waits for the next prompt while reasoning is bound to the turn", async () => {
    const { store, session } = await started(SMALL);
    const { prompt, reply, result } = SHAPES.anthropic;
    await session.append(prompt("go"), { from: "anthropic" });
    for (let n = 0; n < 15; n++) {
      const call = { id: `c${n}`, name: "read", args: "{}" };
      await session.append(
        [reply({ n, thinking: { text: "", signature: "s" }, calls: [call] }), result(call, "x".repeat(500))],
        { from: "anthropic" },
      );
    }
    expect(await typed(store, "step")).toEqual([]);
    await session.append(prompt("next"), { from: "anthropic" });
    expect(await typed(store, "step")).toHaveLength(1);
    expect(await text(session, { to: "anthropic" })).not.toContain("thinking");
  });

  it("is never taken with the lid off", async () => {
    const { store, session } = await started({ ...SMALL, TURNLOG_LID: "0" }, 12);
    expect(await typed(store, "step")).toEqual([]);
    expect((await session.project({ to: "openai-chat" })).request.messages).toHaveLength(48);
  });

  it("meets a budget, whether it is set or asked for, and does so rarely", async () => {
    const asked = await started({ TURNLOG_LID: "0" });
    const set = await started({ TURNLOG_CONFIG_CONTENT: '{"projection":{"budget":2000}}' });
    for (const [{ session }, budget] of [
      [asked, 2000],
      [set, undefined],
    ]) {
      const breaks = new Set();
      for (let n = 1; n <= 30; n++)
        for (const message of turn(n)) {
          await session.append(message);
          if (message.role === "assistant") continue;
          const { request, explanation } = await session.project({ to: "openai-chat", budget });
          expect(JSON.stringify(request).length / 4).toBeLessThanOrEqual(2000);
          breaks.add(explanation.lastBreak?.seq);
        }
      expect(breaks.size).toBeLessThan(10);
    }
  });

  it("records the system prompt and tools once, and gives them to each provider in its shape", async () => {
    const { store, session } = await started(SMALL);
    const schema = { type: "object", properties: { a: { type: "string" } } };
    const setup = {
      system: "Be brief.",
      tools: [
        { name: "read", input_schema: schema },
        { type: "web_search_20250305", name: "web_search" },
      ],
    };
    await session.configure(setup);
    await session.configure({ system: "Be brief." });
    expect(await typed(store, "step")).toHaveLength(1);
    await appendTurns(session, 1, 6);
    const request = async (to) => (await session.project({ to })).request;
    expect(await request("anthropic")).toMatchObject(setup);
    expect((await request("openai-chat")).tools).toEqual([
      { type: "function", function: { name: "read", parameters: schema } },
    ]);
    expect(await request("openai-responses")).toMatchObject({
      instructions: "Be brief.",
      tools: [{ name: "read", parameters: schema }],
    });
    expect((await request("gemini")).config.tools).toEqual([
      { functionDeclarations: [{ name: "read", parametersJsonSchema: schema }] },
    ]);
    for (const tools of [null, false]) {
      await session.configure({ tools });
      expect(Object.keys(await request("anthropic"))).toEqual(["system", "messages"]);
    }
    for (const setup of [{ system: 7 }, { system: { toString: 1 } }])
      await expect(session.configure(setup)).rejects.toMatchObject({ code: "bad_usage" });
  });

  it("is planned in memory for an imported session, and fixed once the session goes on here", async () => {
    const box = sandbox(SMALL);
    const lines = Array.from({ length: 20 }, (_, n) => ({
      type: "message",
      timestamp: "2026-01-01T00:00:00Z",
      message: { role: n % 2 ? "assistant" : "user", content: [{ type: "text", text: `said ${n}` }] },
    }));
    box.write("pi.jsonl", jsonl([{ type: "session", id: "p", cwd: box.cwd }, ...lines]));
    const [{ id }] = box.json(["--import-session", "pi.jsonl"]).sessions;
    const explain = (env) => box.json(["--project-session", id, "--to", "gemini", "--explain"], { env });
    expect(explain()).toMatchObject({ kept: { turns: 4 }, lastBreak: { recorded: false } });
    expect(explain({ TURNLOG_LID: "0" })).toMatchObject({ kept: { turns: 10 }, lastBreak: null });
    box.append(id, [{ role: "assistant", content: "more" }]);
    expect(explain({ TURNLOG_LID: "0" })).toMatchObject({
      kept: { turns: 4 },
      lastBreak: { cause: "adopt" },
    });
    expect(box.run(["--drop", "1", "--session", id]).stderr).toContain("pi's own history is not changed");
  });
});

describe("compaction", () => {
  it("carries the open request, pins, files, commands and errors through five in a row, and takes each back", async () => {
    const { box, session } = await started({}, 3);
    const request = `Now fix Y.\n\n${"Exactly so. ".repeat(300)}`;
    await session.pin("1. keep the plan");
    await session.append({ role: "user", content: request });
    await session.workspace.writeFile("src/y.ts", "y");
    const before = [];
    for (let n = 0; n < 5; n++) {
      await session.append([
        {
          role: "assistant",
          content: [{ type: "tool_call", id: "t", name: "bash", input: { command: `npm test ${n}` } }],
        },
        {
          role: "tool",
          callId: "t",
          exitCode: 1,
          content: `${"fine\n".repeat(900)}Error: y${n} is broken\n${"fine\n".repeat(900)}`,
        },
      ]);
      before.push(await text(session));
      await session.compact();
    }
    const { messages } = (await session.project({ to: "anthropic" })).request;
    expect(messages).toHaveLength(1);
    for (const handoff of [messages[0].content, box.read(".turnlog/HANDOFF.md")])
      for (const fact of [
        `## Open request\n\n${request}`,
        "1. keep the plan",
        "prompt 1",
        "Answered: answer 3",
        "- src/y.ts",
        "npm test 0 (exit 1)",
        "Error: y0 is broken",
        "## Artifacts",
      ])
        expect(handoff).toContain(fact);
    await session.uncompact();
    expect(await text(session)).toBe(before[4]);
    for (let n = 0; n < 4; n++) await session.uncompact();
    expect((await session.project({ to: "openai-chat" })).request.messages).toHaveLength(1 + 13 + 10);
    await expect(session.uncompact()).rejects.toMatchObject({ code: "not_found" });
  });

  it.each([
    ["empty", () => " \n"],
    ["failed", () => Promise.reject(new Error("overloaded"))],
    ["longer", (prompt) => prompt + prompt],
  ])("changes nothing if the summary is %s", async (word, summarize) => {
    const { box, session } = await started({}, 5);
    const before = hashes(box.root);
    await expect(session.compact({ summarize })).rejects.toThrow(word);
    expect(hashes(box.root)).toEqual(before);
  });

  it("lets a summariser use the session, and keeps what is appended meanwhile", async () => {
    const { session } = await started({}, 5);
    const summarize = async (prompt) => {
      await session.append({ role: "user", content: "meanwhile" });
      return `Saw ${prompt.match(/answer \d/g).length} answers.`;
    };
    await session.compact({ summarize });
    expect(await text(session)).toMatch(/Saw 5 answers\..*"meanwhile"}]}$/);
  });

  it("happens at a budget, without the summariser if that fails, and not at all if it cannot help", async () => {
    const { box, store, session } = await started({ TURNLOG_LID: "0" });
    let asked = 0;
    session.autoCompact({ budget: 2000, summarize: () => (++asked === 1 ? "" : "All is well.") });
    await appendTurns(session, 1, 20);
    const compactions = await typed(store, "compaction");
    expect(compactions.map(({ summary }) => summary.includes("All is well."))).toEqual([
      false,
      ...Array(asked - 1).fill(true),
    ]);
    expect(asked).toBeGreaterThan(1);
    expect(violations("gemini", (await session.project({ to: "gemini" })).request)).toEqual([]);

    const tries = asked;
    await session.append({ role: "user", content: "huge ".repeat(20_000) });
    for (let n = 0; n < 5; n++) await session.append(turn(n).slice(1, 3));
    expect(asked).toBe(tries);
    expect(box.warnings.map(({ message }) => message)).toEqual([
      expect.stringContaining("empty"),
      expect.stringContaining("never cut"),
    ]);
  });

  it("works from the command line, with the user's command and a handoff for each session", () => {
    const box = sandbox();
    for (const name of ["a", "b"])
      box.append(name, [{ role: "user", content: `goal of ${name} $(touch pwned)` }, ...turn(1), ...turn(2)]);
    const command = (line) => ({
      env: { TURNLOG_CONFIG_CONTENT: JSON.stringify({ compaction: { command: line } }) },
    });
    expect(box.run(["--compact", "a"], command("echo no key >&2; exit 4"))).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("exited with 4: no key"),
    });
    expect(box.run(["--compact", "a"], command("echo Half of a summ; kill -9 $$"))).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("SIGKILL"),
    });
    const a = box.json(["--compact", "a"], command("grep -c '^assistant: answer'"));
    box.ok(["--compact", "b"]);
    expect(box.read(a.path)).toMatch(/goal of a[\s\S]*## Summary\n\n2\n/);
    expect(box.read(".turnlog/HANDOFF.md")).toContain("goal of b");
    expect(Object.keys(hashes(box.cwd))).not.toContain("pwned");
    box.ok(["--uncompact", "a"]);
    box.ok(["--pin", "plan", "--session", "a"]);
    expect(box.ok(["--project-session", "a", "--to", "anthropic", "--explain"])).toMatch(
      /kept +9 messages[\s\S]*1: plan\ncache .*\(pin\)/,
    );
    box.ok(["--unpin", "1", "--session", "a"]);
    expect(box.run(["--drop", "1"]).status).toBe(2);
    expect(box.ok(["--drop", "1", "--session", "a"])).toContain("records 7 to 10");
    box.ok(["--undrop", "a"]);
    expect(box.json(["--project-session", "a", "--to", "openai-chat"]).messages).toHaveLength(9);
  });
});

it("runs the example agent, which is killed mid-tool, resumes, compacts and undoes", () => {
  const box = sandbox();
  mkdirSync(box.path("node_modules"));
  symlinkSync(ROOT, box.path("node_modules/turnlog"));
  box.write("agent.mjs", box.read(join(ROOT, "docs/examples/agent.mjs")));
  expect(box.exec(process.execPath, ["agent.mjs"]).signal).toBe("SIGKILL");
  expect(box.read("bye.txt")).toBe("Bye\n");
  const { status, stdout } = box.exec(process.execPath, ["agent.mjs"]);
  expect(stdout).toMatch(
    /Resuming after 4 messages[\s\S]*interrupted[\s\S]*# Handoff[\s\S]*- hello.txt\n- bye.txt[\s\S]*hello.txt is gone/,
  );
  expect(status).toBe(0);
});

it("never gives a pin's id to another, so a repeated unpin removes nothing else", async () => {
  const store = await sandbox().open();
  const session = await store.session("s");
  await session.pin("first");
  await session.unpin((await session.pin("second")).id);
  await session.close();
  expect((await store.pin("s", "third")).id).toBe(3);
  await expect(store.unpin("s", 2)).rejects.toMatchObject({ code: "not_found" });
});
