import fc from "fast-check";
import { expect, test } from "vitest";
import { applyDelta, deltaOf } from "../../src/integrations/sdks/json-delta.ts";

/** Few different leaves, so that two values often have much in common. */
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(null, 1, "a", "t".repeat(70), "t".repeat(80)),
    fc.array(tie("value"), { maxLength: 4 }),
    fc.dictionary(fc.constantFrom("a", "b", "__proto__"), tie("value"), { noNullPrototype: true }),
  ),
}));
const parsed = value.map((each) => JSON.parse(JSON.stringify(each)));

test("a delta turns any value into any other, and leaves the first as it was", () => {
  const holds = (before, after) => {
    const copy = JSON.stringify(before);
    const delta = JSON.parse(JSON.stringify(deltaOf(before, after)));
    expect(JSON.stringify(applyDelta(before, delta))).toBe(JSON.stringify(after));
    expect(JSON.stringify(before)).toBe(copy);
  };
  fc.assert(fc.property(parsed, parsed, holds), { seed: 1, numRuns: 2000 });
});

test("an object's keys come back in their order", () => {
  const before = { ranking: { b: 1, c: 2 } };
  for (const ranking of [
    { a: 3, b: 1, c: 2 },
    { c: 2, b: 1 },
    { c: 2, a: 3 },
  ])
    expect(JSON.stringify(applyDelta(before, deltaOf(before, { ranking })))).toBe(
      JSON.stringify({ ranking }),
    );
});

test("the keys of an object in a list come back in their order", () => {
  const before = [{ a: 1, b: 2 }];
  expect(JSON.stringify(applyDelta(before, deltaOf(before, [{ b: 2, a: 1 }])))).toBe('[{"b":2,"a":1}]');
});

test("a list that is trimmed as it grows costs only its new items", () => {
  expect(deltaOf([1, 2, 3], [2, 3, 4])).toEqual({ skip: 1, keep: 2, add: [4] });
});
