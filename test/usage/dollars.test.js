import { readFileSync } from "node:fs";
import { join } from "node:path";
import { calcPrice } from "@pydantic/genai-prices";
import { expect, test } from "vitest";
import { PACKAGE_DATE } from "../../src/sessions/usage/price-table.ts";
import { seeded } from "../support/random.js";
import { jsonl, ROOT, sandbox } from "../support/sandbox.js";
import { claudeCode, codex, uuid } from "../support/transcripts.js";

const MILLION = 1e6;

/** Imports one Claude Code session with these requests. */
async function spent(requests, box = sandbox()) {
  const session = claudeCode();
  session.prompt("go");
  for (const { model, time, input = 0, output = 0, read = 0, write = 0, hour = 0 } of requests) {
    const line = session.say("ok");
    line.timestamp = time ?? line.timestamp;
    line.message.model = model;
    line.message.usage = {
      input_tokens: input,
      output_tokens: output,
      cache_read_input_tokens: read,
      cache_creation_input_tokens: write,
      cache_creation: { ephemeral_5m_input_tokens: write - hour, ephemeral_1h_input_tokens: hour },
    };
  }
  const store = await box.open();
  await store.import(box.write("../session.jsonl", jsonl(session.lines)));
  return Object.assign(box, { store });
}

test("the date of the pinned table is known", () => {
  // A new table needs its date in price-table.ts, and bin/recent-prices.mjs must be run again.
  const { dependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  expect([dependencies["@pydantic/genai-prices"], PACKAGE_DATE]).toEqual(["0.1.13", "2026-10-15"]);
});

test("each request costs what the table says, on its date and in its tier", async () => {
  const random = seeded(1);
  const models = [
    "claude-sonnet-4-6",
    "claude-opus-4-5",
    "gpt-5.6-sol",
    "gemini-2.5-pro",
    "deepseek-chat",
    "kimi-k2",
  ];
  const requests = Array.from({ length: 300 }, () => {
    const [time, write] = [Date.UTC(2026, 0, 1) + random.below(300 * 86_400_000), random.below(90_000)];
    const tokens = { input: random.below(90_000), read: random.below(200_000), output: random.below(9000) };
    return {
      model: random.pick(models),
      time: new Date(time).toISOString(),
      ...tokens,
      write,
      hour: random.below(write),
    };
  });
  const costOf = ({ model, time, input, output, read, write, hour }) =>
    calcPrice(
      {
        input_tokens: input + read + write,
        output_tokens: output,
        cache_read_tokens: read,
        cache_write_tokens: write,
        cache_write_1h_tokens: hour,
      },
      model,
      { timestamp: new Date(time) },
    ).total_price;
  const sum = (some) =>
    expect.closeTo(
      some.reduce((total, request) => total + costOf(request), 0),
      6,
    );
  const { store } = await spent(requests);
  for (const session of [undefined, uuid(1)]) {
    const { rows } = await store.usage({ session, by: "model" });
    expect(Object.fromEntries(rows.map((row) => [row.key, row.estimatedUsd]))).toEqual(
      Object.fromEntries(
        models.map((model) => [model, sum(requests.filter((each) => each.model === model))]),
      ),
    );
    // These cut through the index's quarters of an hour, and once through the same one.
    const times = requests.map(({ time }) => new Date(time)).sort((a, b) => a - b);
    for (const [since, until] of [
      [times[40], times[200]],
      [times[7], new Date(+times[7] + 1)],
    ]) {
      const within = requests.filter(
        ({ time, model }) => new Date(time) >= since && new Date(time) < until && /e/.test(model),
      );
      expect((await store.usage({ session, since, until, model: "E" })).total).toMatchObject({
        requests: within.length,
        estimatedUsd: sum(within),
      });
    }
  }
  expect((await store.inspect(uuid(1), { details: true })).usage.estimatedUsd).toEqual(sum(requests));
  expect((await store.doctor()).findings).toEqual([]);
});

test.each([
  ["claude-opus-4-5-20251101", { input: MILLION, output: MILLION, read: MILLION }, 5 + 25 + 0.5],
  ["claude-opus-4-5", { write: 2 * MILLION, hour: MILLION }, 6.25 + 10],
  ["anthropic/claude-opus-4.5", { input: MILLION }, 5],
  ["us.anthropic.claude-opus-4-5-20251101-v1:0", { output: MILLION }, 25],
  ["claude-opus-4-5@20251101", { input: MILLION }, 5],
  ["claude-sonnet-4-6", { input: 200_000, time: "2026-03-01T00:00:00Z" }, 0.6],
  ["claude-sonnet-4-6", { input: 300_000, time: "2026-03-01T00:00:00Z" }, 1.8],
  ["claude-sonnet-4-6", { input: 300_000, time: "2026-04-01T00:00:00Z" }, 0.9],
])("%s with %j costs $%d", async (model, tokens, dollars) => {
  const { store } = await spent([{ model, ...tokens }]);
  expect((await store.usage()).total).toMatchObject({
    estimatedUsd: dollars,
    costUsd: null,
    unpricedRequests: 0,
  });
});

test("a reported cost wins, what has no price is counted, and the setting adds and overrides", async () => {
  const box = sandbox();
  const reply = (model, costUsd) => ({
    role: "assistant",
    content: "ok",
    model,
    usage: { input: MILLION, costUsd },
  });
  box.append("work", [reply("claude-opus-4-5", 1), reply("claude-opus-4-5"), reply("home-grown-7b")]);
  expect(box.json(["--usage", "--by", "model"])).toMatchObject({
    total: { costUsd: null, estimatedUsd: 6, unpricedRequests: 1 },
    rows: [{ estimatedUsd: 6 }, { estimatedUsd: null, unpricedRequests: 1 }],
    unpricedModels: ["home-grown-7b"],
  });
  expect(box.ok(["--usage"])).toMatch(
    /~\$6\.00\+\n\n~ is an estimate, at the list prices of 2026-12-21.*\n.* 1 of the requests.*home-grown-7b/,
  );
  expect(box.ok(["--inspect-session", "work"])).toContain("~$6.00+");

  const prices = { "claude-opus-4-5": { input: 2, output: 0 }, "Home-*": { input: 0.5, output: 0 } };
  box.write(`${box.home}/turnlog.json`, JSON.stringify({ prices }));
  const expected = { estimatedUsd: 3.5, unpricedRequests: 0 };
  for (const args of [[], ["work"]]) expect(box.json(["--usage", ...args]).total).toMatchObject(expected);
  expect(box.json(["--inspect-session", "work"]).usage).toMatchObject(expected);
  box.write(`${box.home}/turnlog.json`, JSON.stringify({ prices: { m: { input: -1, output: 0 } } }));
  expect(box.run(["--usage"])).toMatchObject({ status: 1, stderr: expect.stringContaining("prices") });
});

test("two groupings, and the filters", async () => {
  const model = "claude-opus-4-5";
  const box = await spent(
    ["2026-03-01", "2026-03-02", "2026-03-08", "2026-04-01"].map((day) => ({
      model,
      output: 100,
      time: `${day}T12:00:00Z`,
    })),
  );
  const other = codex({ cwd: box.cwd, start: "2026-03-03T12:00:00Z" });
  other.prompt("go");
  other.say("done");
  await box.store.import(box.write("../rollout.jsonl", jsonl(other.lines)));
  const rows = (...args) =>
    box
      .json(["--usage", ...args])
      .rows.map(({ key, thenKey, output }) => [key, thenKey, output].filter(Boolean).join(" "));
  expect(rows("--by", "week,source")).toEqual([
    "2026-02-23 claude-code 100",
    "2026-03-02 claude-code 200",
    "2026-03-02 codex 10",
    "2026-03-30 claude-code 100",
  ]);
  expect(rows("--by", "model,month", "--until", "2026-03-08")).toEqual([
    `${model} 2026-03 300`,
    "gpt-test 2026-03 10",
  ]);
  expect(rows("--by", "profile", "--source", "codex")).toEqual(["unknown 10"]);
  expect(rows("--by", "source", "--project", ".")).toEqual(["codex 10"]);
  expect(rows("--by", "week,agent")).toEqual(rows("--by", "week,source"));
  for (const by of ["day,day", "agent,source", "day,model,source", "day,", "hour"])
    expect(box.run(["--usage", "--by", by]).status).toBe(2);
});

test("the dearest cache misses are pointed out, and a compaction is none", async () => {
  const at = (minute, tokens) => ({
    model: "claude-opus-4-5",
    time: new Date(Date.UTC(2026, 2, 1, 11, minute)).toISOString(),
    ...tokens,
  });
  const box = await spent([
    at(0, { write: 100_000 }),
    at(1, { read: 100_000, write: 20_000 }),
    at(41, { read: 20_000, write: 101_000 }),
    at(42, { write: 30_000 }),
    at(43, { read: 10_000, input: 20_000 }),
  ]);
  expect((await box.store.usage({ session: uuid(1) })).cacheMisses).toMatchObject([
    { tokens: 100_000, idleSeconds: 2400, extraUsd: 0.575 },
    { tokens: 20_000, idleSeconds: 60, extraUsd: 0.09 },
  ]);
  expect(box.ok(["--usage", uuid(1)])).toMatch(/~\$0\.5750 .* 100k tokens paid for again, 40 minutes/);
});

test("the table is loaded only when a request has yet to be priced", () => {
  const box = sandbox();
  const watch = box.write(
    "../watch.cjs",
    'process.on("exit", () => console.error(Object.keys(require.cache).some((path) => path.includes("genai-prices"))));',
  );
  const loads = (args, input) =>
    box
      .run(args, { input, env: { NODE_OPTIONS: `--require ${watch}` } })
      .stderr.trim()
      .endsWith("true");
  const reply = { role: "assistant", content: "ok", model: "claude-opus-4-5", usage: { input: 1 } };
  const event = { session_id: uuid(1), cwd: box.cwd, hook_event_name: "UserPromptSubmit", prompt: "go" };
  expect([
    loads(["--append", "work"], jsonl([reply])),
    loads(["--hook", "claude-code"], JSON.stringify(event)),
    loads(["--list-sessions"]),
    loads(["--usage"]),
    loads(["--usage"]),
  ]).toEqual([false, false, false, true, false]);
});
