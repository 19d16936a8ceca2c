import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/sandbox.js";
import { PAGES, textOf } from "./pages.js";

const anchorsOf = (page) =>
  Array.from(textOf(page).matchAll(/^#+ (.*)/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

const linksOf = (page) =>
  Array.from(textOf(page).matchAll(/\]\((?!https:)([^)#]*)(?:#([^)]+))?\)/g), ([, path, anchor]) => ({
    page,
    target: path ? posix.join(posix.dirname(page), path) : page,
    anchor,
  }));

test("every link leads to a file and a heading that exist", () => {
  const leadsNowhere = ({ target, anchor }) =>
    !existsSync(join(ROOT, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  expect(PAGES.flatMap(linksOf).filter(leadsNowhere)).toEqual([]);
});

test("the README links to the index, and the index to every page", () => {
  const index = "docs/README.md";
  const targetsOf = (page) => linksOf(page).map(({ target }) => target);
  expect(targetsOf("README.md")).toContain(index);
  const pages = PAGES.filter((page) => !page.endsWith("README.md"));
  expect(targetsOf(index)).toEqual(expect.arrayContaining(pages));
});
