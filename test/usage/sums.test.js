// The sums in the index, kept up through random changes, against counting every request afresh.
import { expect, test } from "vitest";
import { seeded } from "../support/random.js";
import { collect, sandbox } from "../support/sandbox.js";

test.each([1, 2, 3])(
  "a request that several sessions hold counts once, whatever comes and goes (seed %i)",
  async (seed) => {
    const random = seeded(seed);
    const store = await sandbox().open();
    const held = new Map();
    for (let step = 0; step < 40; step++) {
      const name = `session-${random.below(6)}`;
      if (held.has(name) && random.below(4) === 0) {
        await store.delete(name);
        held.delete(name);
      } else {
        const session = await store.session(name);
        const id = `msg_${random.below(12)}`;
        const usage = { input_tokens: 100, output_tokens: 1 + random.below(50) };
        await session.append(
          { type: "message", id, role: "assistant", model: "m", content: "ok", usage },
          { from: "anthropic" },
        );
        await session.close();
        held.set(name, new Map([...(held.get(name) ?? []), [id, usage.output_tokens]]));
      }
      const largest = new Map();
      for (const [id, output] of [...held.values()].flatMap((requests) => [...requests]))
        largest.set(id, Math.max(output, largest.get(id) ?? 0));
      const { total } = await store.usage({ by: random.pick(["day", "model", "project", "session"]) });
      expect([total.requests, total.output]).toEqual([
        largest.size,
        [...largest.values()].reduce((a, b) => a + b, 0),
      ]);
    }
    expect((await store.doctor()).findings).toEqual([]);
  },
);

test("a time to count from is exact to the request", async () => {
  const store = await sandbox().open();
  const session = await store.session("work");
  for (let n = 0; n < 4; n++) {
    await session.append({ role: "assistant", content: "ok", usage: { input: 1, output: 1 } });
    await new Promise((wake) => setTimeout(wake, 3));
  }
  const times = (await collect(store.events("work")))
    .filter(({ usage }) => usage)
    .map(({ time }) => new Date(time));
  const counts = [];
  for (const since of times) counts.push((await store.usage({ since })).total.requests);
  expect(counts).toEqual([4, 3, 2, 1]);
});
