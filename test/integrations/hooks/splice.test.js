import fc from "fast-check";
import { parse, parseTree } from "jsonc-parser";
import { expect, test } from "vitest";
import { appendTo, removeNode } from "../../../src/integrations/hooks/install/settings.ts";

const gap = fc
  .array(fc.constantFrom(" ", "\n", "\r\n", "\t", "// c, ]\n", "/* c, ] */"), { maxLength: 3 })
  .map((pieces) => pieces.join(""));

/** An array of numbers with any spacing and comments, and perhaps a trailing comma. */
const list = fc
  .tuple(fc.array(fc.tuple(gap, gap), { maxLength: 4 }), fc.boolean(), gap)
  .map(([gaps, comma, end]) => {
    const items = gaps.map(([before, after], index) => `${before}${index}${after}`);
    return `[${items.join(",")}${comma && items.length > 0 ? "," : ""}${end}]`;
  });

function read(text) {
  const errors = [];
  const values = parse(text, errors, { allowTrailingComma: true });
  return { values, errors, comments: text.match(/\/\/ c, \]|\/\* c, \] \*\//g) ?? [] };
}

const tree = (text) => parseTree(text, [], { allowTrailingComma: true });

test("appending keeps every value and comment", () => {
  fc.assert(
    fc.property(list, (text) => {
      const before = read(text);
      expect(read(appendTo(text, tree(text), { a: 1 }))).toEqual({
        ...before,
        values: [...before.values, { a: 1 }],
      });
    }),
    { numRuns: 2000, seed: 1 },
  );
});

test("removing any item keeps every other value and every comment", () => {
  fc.assert(
    fc.property(list, (text) => {
      const before = read(text);
      for (const [index, node] of tree(text).children.entries())
        expect(read(removeNode(text, node))).toEqual({
          ...before,
          values: before.values.toSpliced(index, 1),
        });
    }),
    { numRuns: 2000, seed: 1 },
  );
});
