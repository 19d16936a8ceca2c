import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import { generateText } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import OpenAI from "openai";
import { expect, it, onTestFinished } from "vitest";
import { seeded } from "../support/random.js";
import { collect, sandbox } from "../support/sandbox.js";
import { violations } from "./checkers.js";
import { SHAPES, troubled } from "./histories.js";

/** `answer` gives a response, or a string to refuse the request with. */
async function serve(answer) {
  const server = createServer(async (request, response) => {
    const body = answer(await json(request), request.url);
    response.writeHead(typeof body === "string" ? 400 : 200, { "content-type": "application/json" });
    response.end(JSON.stringify(typeof body === "string" ? { error: { message: body } } : body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

it("sends one troubled session through each official client, and appends what each gives back", async () => {
  const session = await (await sandbox().open()).session("s");
  await session.configure({ system: "Be brief.", tools: [{ name: "read", parameters: { properties: {} } }] });
  for (const [from, message] of troubled(seeded(1), 8)) await session.append(message, { from });
  let target;
  const baseURL = await serve((body) => {
    const lost = ["Be brief.", '"tools"'].filter((part) => !JSON.stringify(body).includes(part));
    const reply = SHAPES[target].reply({ n: target, text: `from ${target}`, calls: [] });
    return [...violations(target, body), ...lost].join() || { object: "response", ...reply };
  });
  const [model, options] = ["m", { apiKey: "none", baseURL, maxRetries: 0 }];
  const mock = new MockLanguageModelV3({
    doGenerate: {
      content: [{ type: "text", text: "from ai-sdk" }],
      finishReason: { unified: "stop" },
      usage: { inputTokens: { total: 5 }, outputTokens: {} },
      warnings: [],
    },
  });
  const clients = {
    anthropic: (request) => new Anthropic(options).messages.create({ model, max_tokens: 9, ...request }),
    "openai-chat": (request) => new OpenAI(options).chat.completions.create({ model, ...request }),
    "openai-responses": (request) => new OpenAI(options).responses.create({ model, ...request }),
    gemini: (request) =>
      new GoogleGenAI({
        apiKey: "none",
        vertexai: false,
        httpOptions: { baseUrl: baseURL },
      }).models.generateContent({ model, ...request }),
    "ai-sdk": (request) => generateText({ model: mock, ...request }),
  };
  for (target of Object.keys(clients)) {
    await session.append(await clients[target]((await session.project({ to: target })).request), {
      from: target,
    });
    expect((await session.project({ to: "openai-chat" })).request.messages.at(-1)).toMatchObject({
      role: "assistant",
      content: `from ${target}`,
    });
  }
  expect(session.summary().usage.input).toBe(5);
});

/** Signs each thinking block with a hash of all that was sent before it, and refuses one that no longer fits. */
function bindingModel({ below }) {
  const bare = (value) =>
    JSON.stringify(value ?? null, (key, item) => (key === "cache_control" ? undefined : item));
  const model = { requests: 0, verified: 0 };
  model.answer = (body) => {
    const hash = createHash("sha256").update(bare([body.system, body.tools]));
    for (const message of body.messages) {
      for (const { type, signature } of Array.isArray(message.content) ? message.content : []) {
        if (type !== "thinking") continue;
        if (signature !== hash.copy().digest("hex")) return "a thinking block's prefix has changed";
        model.verified++;
      }
      hash.update(bare(message));
    }
    const n = ++model.requests;
    const calls = Array.from({ length: below(2) * (1 + below(3)) }, (_, at) => ({
      id: `toolu_${n}_${at}`,
      name: "read",
      args: "{}",
    }));
    const thinking = { text: "hm", signature: hash.digest("hex") };
    return (
      violations("anthropic", body).join() ||
      SHAPES.anthropic.reply({ n, text: `reply ${n}`, thinking, calls })
    );
  };
  return model;
}

it("keeps every thinking block valid through 200 turns of steps, compactions, drops, crashes and restarts", {
  timeout: 180_000,
}, async () => {
  const random = seeded(7);
  const model = bindingModel(random);
  const client = new Anthropic({ apiKey: "none", baseURL: await serve(model.answer), maxRetries: 0 });
  const send = (request) => client.messages.create({ model: "m", max_tokens: 9, ...request });
  const box = sandbox();
  let [store, session] = [];
  async function restart() {
    await store?.close();
    const TURNLOG_CONFIG_CONTENT = JSON.stringify({
      projection: {
        turns: 1 + random.below(4),
        toolStubs: random.below(4),
        budget: random.pick([2500, undefined]),
      },
    });
    store = await box.open({ env: { TURNLOG_CONFIG_CONTENT } });
    session = await store.session("s");
  }
  const events = [
    restart,
    () => session.compact(),
    () => session.compact().then(({ seq }) => seq && session.uncompact()),
    () => session.drop(1).then(() => session.undrop()),
    () => session.pin(`pin ${random.below(5)}`),
    () => session.configure({ system: `system ${random.below(3)}` }),
  ];
  const maybe = (odds) => random.next() < odds && random.pick(events)();

  await restart();
  let late = [];
  for (let turn = 1; turn <= 200; turn++) {
    await session.append({ role: "user", content: `prompt ${turn}` });
    for (let calls = [null]; calls.length > 0; ) {
      const asking = session;
      const reply = await send((await session.project({ to: "anthropic", cacheBreakpoints: true })).request);
      if (random.next() < 0.02) await asking.pin(`pinned while waiting, in turn ${turn}`);
      await session.append(reply, { from: "anthropic" });
      await session.append(late.splice(0), { from: "anthropic" });
      calls = reply.content.filter(({ type }) => type === "tool_use");
      await maybe(0.04);
      const results = calls.map((call) =>
        SHAPES.anthropic.result(call, "output\n".repeat(1 + random.below(600))),
      );
      if (random.next() < 0.08) late = await restart().then(() => results.splice(-1));
      for (const result of results) await session.append(result, { from: "anthropic" });
    }
    if (turn % 17 === 0) await session.drop(1 + random.below(4));
    await maybe(0.1);
  }

  const causes = new Set((await collect(store.events("s"))).map(({ cause }) => cause));
  for (const cause of [
    "turns",
    "budget",
    "compact",
    "uncompact",
    "drop",
    "undrop",
    "pin",
    "configure",
    "overtaken",
  ])
    expect(causes).toContain(cause);
  expect(model.verified).toBeGreaterThan(model.requests);

  await session.append({ role: "user", content: "last" });
  await session.append(
    await send((await session.project({ to: "anthropic", cacheBreakpoints: true })).request),
    { from: "anthropic" },
  );
  const { request } = await session.project({ to: "anthropic", cacheBreakpoints: true });
  request.messages[0].content[0].text += "!";
  await expect(send(request)).rejects.toThrow("prefix has changed");
});
