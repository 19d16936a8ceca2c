import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../support/sandbox.js";

export const PAGES = [
  "README.md",
  ...readdirSync(join(ROOT, "docs"), { recursive: true })
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

/** The pages whose examples need no database. test/postgres/guide.test.js runs the other. */
export const PAGES_ON_DISK = PAGES.filter((page) => page !== "docs/building/postgres.md");

export const textOf = (page) => readFileSync(join(ROOT, page), "utf8");

export const blocksOf = (page, ...languages) =>
  Array.from(textOf(page).matchAll(/^```(\w*)\n(.*?)^```$/gms))
    .filter(([, language]) => languages.includes(language))
    .map(([, , code]) => code);
