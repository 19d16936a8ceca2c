import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { waitForUpdate } from "@pydantic/genai-prices";
import { expect, onTestFinished, test } from "vitest";
import { jsonl, sandbox, TESTDATA } from "../support/sandbox.js";
import { claudeCode, codex, uuid } from "../support/transcripts.js";

const TABLE = readFileSync(join(TESTDATA, "prices.json"), "utf8");

/** Imports a Claude Code session with one request to each model, of 100,000 tokens in and 10,000 out. */
async function asked(models, usage = {}) {
  const box = sandbox();
  const session = claudeCode({ start: "2026-09-01T10:00:00Z" });
  session.prompt("go");
  for (const model of models)
    Object.assign(session.say("ok").message, {
      model,
      usage: { input_tokens: 1e5, output_tokens: 1e4, ...usage },
    });
  const store = await box.open();
  await store.import(box.write("../session.jsonl", jsonl(session.lines)));
  return { box, store };
}

async function costs(store, options) {
  const { rows } = await store.usage({ by: "model", ...options });
  return Object.fromEntries(rows.map(({ key, estimatedUsd }) => [key, estimatedUsd]));
}

async function expectCosts(expected, usage) {
  const { store } = await asked(Object.keys(expected), usage);
  expect(await costs(store)).toEqual(expected);
  const unknown = Object.keys(expected).filter((model) => expected[model] === null);
  expect((await store.usage()).unpricedModels).toEqual(unknown.sort());
}

test("a suffix or an alias does not change the price", () =>
  expectCosts({
    "claude-opus-5": 0.75,
    "claude-opus-5[1m]": 0.75,
    "Claude-Opus-5[1M]": 0.75,
    "anthropic/claude-opus-5:thinking": 0.75,
    "claude-opus-5-thinking-high": 0.75,
    "us.anthropic.claude-opus-5-6[1m]": 0.6,
    "claude-opus-5-6-20261201": 0.6,
    "claude-fable-5.1": 1.5,
    "minimax-m2.5": 0.042,
    "global.openai.gpt-6.2-sol": 0.3,
    "gpt-5.4-xhigh": 0.4,
    "gpt-5.4 (high)": 0.4,
    "coder-model": 0.325,
    "kimi-code/kimi-for-coding": 0.135,
  }));

test("a gateway's price does not replace the maker's", () =>
  expectCosts({ "gpt-5-codex": 0.35 }, { cache_read_input_tokens: 1e6 }));

test("the newest agents' default models have a price", async () => {
  const models = `claude-opus-5-6 claude-sonnet-5-6 claude-haiku-5-5 claude-fable-5-2 gpt-6.3-astra gpt-6.2-sol gpt-6.1-sol
    gemini-3.1-pro-preview gemini-4-argon gemini-helium anthropic/claude-sonnet-5.5 qwen3.7-max kimi-k3.1-pro`;
  const { store } = await asked(models.split(/\s+/));
  expect(Object.entries(await costs(store)).filter(([, cost]) => !(cost > 0))).toEqual([]);
});

test("a free or local model costs nothing, and an unknown one is never given another's price", () =>
  expectCosts({
    "qwen/qwen3-coder:free": 0,
    "glm-5-free": 0,
    "kilo-auto/free": 0,
    "cline-free/nemotron-3.5-super-vl": 0,
    "big-pickle": 0,
    "qwen3:0.6b": 0,
    "ollama/gpt-oss-120b": 0,
    "gpt-oss:120b-cloud": null,
    "claude-opus-4-6-1": null,
    "claude-opus-9": null,
    "gpt-5.4-max": null,
    "openrouter/auto": null,
    "kilo-auto/small": null,
    constructor: null,
  }));

test("fast mode has its own price, or none", async () => {
  await expectCosts(
    { "claude-opus-4-6": 4.5, "claude-opus-5[1m]": 1.5, "claude-opus-5-5": 1.2, "claude-haiku-4-5": null },
    { speed: "fast" },
  );
  await expectCosts({ "claude-opus-4-6-fast": 4.5, "gpt-5.4-high-fast": 0.8, "claude-opus-4-5-fast": null });
});

test("Codex's requests follow its fast mode, also across syncs, and its local models are free", async () => {
  const box = sandbox();
  const store = await box.open();
  const session = codex();
  const turn = (service_tier) => {
    session.add("event_msg", { type: "thread_settings_applied", thread_settings: { service_tier } });
    session.prompt("go");
  };
  const spent = async ({ id, lines }) => {
    await store.import(box.write(`../${id}.jsonl`, jsonl(lines)));
    return (await store.usage({ session: id })).total.estimatedUsd;
  };
  const own = { id: uuid(2), lines: session.lines };
  session.add("turn_context", { model: "gpt-5.4" });
  turn("priority");
  session.spend(100_000, 0, 0);
  expect(await spent(own)).toBe(0.5);
  session.spend(200_000, 0, 0);
  expect(await spent(own)).toBe(1.5);
  turn(null);
  session.spend(100_000, 0, 0);
  expect(await spent(own)).toBe(1.75);

  const local = codex({ id: uuid(3), meta: { model_provider: "ollama" } });
  local.prompt("go");
  local.say("ok");
  expect(await spent({ id: uuid(3), lines: local.lines })).toBe(0);
});

test("a session's total is not priced as one long prompt", async () => {
  const box = sandbox();
  const event = (type, data, n) => ({
    type,
    data,
    id: uuid(n),
    parentId: null,
    timestamp: "2026-09-01T10:00:00Z",
  });
  const usage = { inputTokens: 1_200_000, outputTokens: 20_000, cacheReadTokens: 1_000_000 };
  box.write(
    join(box.userHome, `.copilot/session-state/${uuid(1)}/events.jsonl`),
    jsonl([
      event("session.start", { sessionId: uuid(1), version: 1, producer: "copilot-agent" }, 2),
      event("user.message", { content: "go" }, 3),
      event("session.shutdown", { modelMetrics: { "gpt-5.4": { requests: { count: 20 }, usage } } }, 4),
    ]),
  );
  const droid = join(box.userHome, `.factory/sessions/app/${uuid(5)}`);
  const prompt = {
    type: "message",
    id: "m",
    message: { role: "user", content: [{ type: "text", text: "go" }] },
  };
  box.write(
    `${droid}.jsonl`,
    jsonl([{ type: "session_start", id: uuid(5), title: "go", cwd: "/app" }, prompt]),
  );
  box.write(`${droid}.settings.json`, JSON.stringify({ model: "gpt-5.4", tokenUsage: { inputTokens: 1e6 } }));
  const store = await box.open();
  await store.sync();
  expect(await costs(store, { by: "source" })).toEqual({ "copilot-cli": 1.05, droid: 2.5 });
});

/** Serves whatever `answer` writes, on loopback. */
async function serving(answer) {
  const server = createServer((_, response) => answer(response)).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/data.json`;
}

const MODELS = ["claude-opus-4-5", "claude-example-9", "claude-opus-5-6", "gpt-5.4"];
const BEFORE = { "claude-opus-4-5": 0.75, "claude-example-9": null, "claude-opus-5-6": 0.6, "gpt-5.4": 0.4 };
const AFTER = { ...BEFORE, "claude-opus-4-5": 0.39, "claude-example-9": 0.81 };

test("every figure follows an update, and goes back when the table is removed or damaged", async () => {
  const { box, store } = await asked(MODELS);
  const from = await serving((response) => response.end(`\ufeff${TABLE}`));
  expect(await store.updatePrices({ from, dryRun: true })).toMatchObject({ models: 2, changed: true });
  expect(await costs(store)).toEqual(BEFORE);

  const { pricesAsOf: bundledDate } = await store.usage();
  const { pricesAsOf } = await store.updatePrices({ from });
  expect([await costs(store), await costs(store, { session: uuid(1) })]).toEqual([AFTER, AFTER]);
  expect(box.json(["--usage"])).toMatchObject({ pricesAsOf: bundledDate, total: { estimatedUsd: 2.2 } });
  const { store: covered } = await asked(MODELS.slice(0, 2));
  await covered.updatePrices({ from });
  expect((await covered.usage()).pricesAsOf).toBe(pricesAsOf);
  expect((await store.inspect(uuid(1), { details: true })).usage.estimatedUsd).toBe(2.2);
  expect((await store.doctor()).findings).toEqual([]);
  expect((await store.updatePrices({ from })).changed).toBe(false);

  const saved = join(box.home, "prices.json");
  box.write(saved, box.read(saved).replace('"input_mtok":7', '"input_mtok":8'));
  expect(await costs(store)).toEqual(BEFORE);
  expect(box.warnings[0].message).toContain("prices.json is damaged");
  await store.updatePrices({ from });
  expect(await costs(store)).toEqual(AFTER);
  rmSync(saved);
  expect(await costs(store)).toEqual(BEFORE);
});

test("the package's own table passes the check, and changes no price", async () => {
  const models = [
    ...MODELS,
    "deepseek-chat",
    "gpt-5.4-fast",
    "claude-opus-4-6-fast",
    "glm-4.7",
    "gemini-2.5-pro",
  ];
  const { box, store } = await asked(models);
  const before = await costs(store);
  const from = box.write("../data.json", JSON.stringify(await waitForUpdate()));
  expect((await store.updatePrices({ from })).models).toBeGreaterThan(1000);
  expect(await costs(store)).toEqual(before);
});

test("a failed update keeps the table in use, and says why", async () => {
  const { box, store } = await asked(MODELS);
  box.ok(["--update-prices"]);
  const sending = (body) => (response) => response.end(body);
  for (const [answer, reason] of [
    [(response) => response.writeHead(503).end(), /answered 503/],
    [(response) => response.destroy(), /closed|reset/i],
    [sending("<html>Sign in</html>"), /JSON/],
    [sending(TABLE.slice(0, 200)), /JSON/],
    [sending("[]"), /lists no model/],
    [sending(TABLE.replace('"input_mtok": 7', '"input_mtok": -7')), /at \/0\/models\/1\/prices/],
    [sending(TABLE.replace("2026-06-01", "soon")), /constraint/],
    [sending(TABLE.replace("^claude", "(claude")), /regular expression/],
    [sending(" ".repeat(17 * 2 ** 20)), /over 16 MiB/],
  ])
    await expect(store.updatePrices({ from: await serving(answer) })).rejects.toThrow(reason);
  expect(box.run(["--update-prices", "missing.json"])).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/missing.json.*have not changed/),
  });
  expect(await costs(store)).toEqual(AFTER);
});

test("a project's settings cannot choose the table", async () => {
  const { box, store } = await asked(MODELS);
  const other = box.write("other.json", TABLE.replace('"input_mtok": 7', '"input_mtok": 700'));
  box.write("turnlog.json", JSON.stringify({ from: other, prices: { "*": { input: 1, output: 1 } } }));
  box.ok(["--update-prices"]);
  expect(await costs(store)).toEqual(AFTER);
});
