import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../support/sandbox.js";

export const PAGES = [
  "README.md",
  ...readdirSync(join(ROOT, "docs"), { recursive: true })
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

export const textOf = (page) => readFileSync(join(ROOT, page), "utf8");

export const blocksOf = (page, ...languages) =>
  Array.from(textOf(page).matchAll(/^```(\w*)\n(.*?)^```$/gms))
    .filter(([, language]) => languages.includes(language))
    .map(([, , code]) => code);
