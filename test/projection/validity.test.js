import { describe, expect, it } from "vitest";
import { DEFAULTS } from "../../src/config/settings.ts";
import { project } from "../../src/context/project.ts";
import { RENDERERS } from "../../src/context/request.ts";
import { policyOf, replay } from "../../src/context/window/replay.ts";
import { CORPUS, corpusFiles } from "../support/corpus.js";
import { seeded } from "../support/random.js";
import { collect, FORMATS, sandbox } from "../support/sandbox.js";
import { TARGETS, violations } from "./checkers.js";
import { SHAPES, troubled } from "./histories.js";

describe("the checkers", () => {
  const call = { id: "a", name: "read", args: "{}" };
  const reply = (target) => SHAPES[target].reply({ n: 1, calls: [call] });
  it.each([
    ["anthropic", "messages", [{ role: "assistant", content: reply("anthropic").content }]],
    ["openai-chat", "messages", [reply("openai-chat").choices[0].message]],
    ["openai-responses", "input", reply("openai-responses").output],
    ["gemini", "contents", [reply("gemini").candidates[0].content]],
    ["ai-sdk", "messages", reply("ai-sdk").response.messages],
  ])("refuse a call with no result and a result with no call: %s", (target, field, called) => {
    const [prompt, result] = [SHAPES[target].prompt("go"), SHAPES[target].result(call, "ok")];
    expect(violations(target, { [field]: [prompt, ...called, result, prompt] })).toEqual([]);
    expect(violations(target, { [field]: [prompt, ...called, prompt] })).not.toEqual([]);
    expect(violations(target, { [field]: [prompt, result, prompt] })).not.toEqual([]);
  });
});

describe("a troubled history", () => {
  it.each(Array.from({ length: 10 }, (_, seed) => seed))(
    "is valid for every target after every message (seed %i)",
    async (seed) => {
      const random = seeded(seed);
      const box = sandbox({
        TURNLOG_FORMAT: FORMATS[seed % 2],
        TURNLOG_PROJECTION_TURNS: "2",
        TURNLOG_PROJECTION_TOOL_STUBS: "2",
      });
      const store = await box.open();
      let session = await store.session("s");
      await session.append({ role: "system", content: "Be brief." });
      for (const [from, message] of troubled(random, 9)) {
        const { seq } = await session.append(message, { from });
        const options = {
          cacheBreakpoints: seq % 3 === 0,
          omitReasoning: seq % 7 === 0,
          budget: seq % 5 === 0 ? 1500 : undefined,
        };
        for (const to of TARGETS) {
          const { request } = await session.project({ to, ...options });
          const spoken = (request.messages ?? request.input ?? request.contents).some(
            ({ role }) => role !== "system",
          );
          if (spoken) expect(violations(to, request), `${to} after #${seq}`).toEqual([]);
        }
        const event = random.below(40);
        if (event === 0) await session.compact();
        if (event === 1) await session.pin(`pin ${seq}`);
        if (event === 2) await session.close().then(async () => (session = await store.session("s")));
      }
      for (const to of TARGETS) {
        expect(violations(to, (await session.project({ to, whole: true })).request)).toEqual([]);
        expect(await store.project("s", { to })).toEqual(await session.project({ to }));
      }
    },
  );
});

describe.skipIf(!CORPUS)("a real transcript", () => {
  it.for(corpusFiles())(
    "is valid for every target, cut at every message: $name",
    { timeout: 300_000 },
    async ({ path }, { skip }) => {
      const store = await sandbox().open();
      const imported = await store
        .import(path)
        .catch((error) => (error.code === "bad_input" ? skip(error.message) : Promise.reject(error)));
      const records = await collect(store.events(imported.sessions[0]?.id ?? skip("it holds no session")));
      const hashes = [...new Set(records.flatMap((record) => record.blobs ?? []))];
      const stored = new Map(
        await Promise.all(hashes.map(async (hash) => [hash, await store.artifact(hash)])),
      );
      const blobs = (hash) => stored.get(hash);

      const broken = [];
      for (const [index, { type, seq }] of records.entries()) {
        if (type !== "message") continue;
        const cut = records.slice(0, index + 1);
        const window = replay(
          { blobs, forwards: () => cut, backwards: () => cut.toReversed() },
          { policy: policyOf(DEFAULTS) },
        );
        if (window.entries.every(({ role }) => role === "system") && window.step.from === 0) continue;
        for (const to of TARGETS)
          broken.push(
            ...violations(to, project(window, RENDERERS[to], blobs, {}).request).map(
              (rule) => `#${seq} ${to}: ${rule}`,
            ),
          );
      }
      expect(broken.slice(0, 5)).toEqual([]);
    },
  );
});
