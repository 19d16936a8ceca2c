import assert from "node:assert/strict";
import { openStore } from "../../../dist/lib/index.js";

const PIECES = [
  ...[
    "AND",
    "OR",
    "NOT",
    "NEAR(",
    "NEAR",
    "(",
    ")",
    '"',
    '""',
    "*",
    ",",
    ", 3",
    "^",
    ":",
    "-",
    "+",
    "{",
    "}",
    "\\",
    "'",
  ],
  ...[
    "heron",
    "fooBar",
    "c++",
    "c#",
    "main.ts",
    "tool:",
    "label",
    "日本語",
    "😀",
    "ß",
    "İ",
    "ﬁ",
    "é",
    "9".repeat(30),
  ],
  ...["\u0301", "\u200b", "\u00ad", "\u2028", "\ud83d", "\0", "\n", "\x1b[31m", "$&", "[", "?", "%", "_"],
];

export async function fuzzer() {
  const warnings = [];
  const store = await openStore({ durability: "process", onWarning: (warning) => warnings.push(warning) });
  const session = await store.session("only");
  await session.append({ role: "user", content: `${PIECES.join(" ")} ${"a ".repeat(1000)}` });
  await session.close();
  return async (random) => {
    const piece = () => random.pick(PIECES).repeat(random.below(25) === 0 ? random.below(1500) : 1);
    const query = Array.from(
      { length: 1 + random.below(10) },
      () => piece() + random.pick([" ", " ", ""]),
    ).join("");
    warnings.length = 0;
    try {
      await store.search(query, { literal: random.below(10) === 0 });
    } catch (error) {
      if (error.code === "bad_usage") return "refused";
      throw new Error(`The query was ${JSON.stringify(query)}`, { cause: error });
    }
    // An expression that SQLite refuses would be taken for a damaged index.
    assert.deepEqual(
      warnings.filter(({ code }) => code !== "query"),
      [],
      JSON.stringify(query),
    );
    return "taken";
  };
}
