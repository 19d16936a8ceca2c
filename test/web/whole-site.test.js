// Every view is checked by axe in Chromium, and the main paths are walked in Firefox.
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import axe from "axe-core";
import puppeteer from "puppeteer-core";
import { expect, onTestFinished, test } from "vitest";
import { Access } from "../../src/web/access.ts";
import { site } from "../../src/web/site.ts";
import { sample } from "../import/homes.js";
import { launchChromium } from "../support/browser.js";
import { needs, sandbox } from "../support/sandbox.js";
import { serving } from "./serving.js";
import { visiting } from "./watching.js";

const BEFORE = "const bird = 'crow'; // A comment\nlet count = 1;\n";

/** A store with agents' sessions, and an unfinished session, "work", that changed a file and ran a failing tool. */
async function project() {
  const box = sandbox();
  for (const agent of ["claude-code", "codex"]) box.ok(["--import-session", sample(agent)]);
  box.write("birds.js", BEFORE);
  const session = await (await box.open()).session("work");
  await session.append({ role: "user", content: "Rename the bird to heron" });
  await session.workspace.writeFile("birds.js", BEFORE.replace("crow", "heron"));
  await session.append([
    {
      role: "assistant",
      content: [
        { type: "text", text: "See [the guide](https://example.com).\n\n```js\nconst a = 1;\n```" },
        { type: "tool_call", id: "c", name: "bash", input: { command: "npm test" } },
      ],
      usage: { input: 50_000, output: 900, model: "claude-opus-4-5" },
    },
    { role: "tool", callId: "c", isError: true, content: `${"a long line ".repeat(40)}\n`.repeat(8) },
  ]);
  await session.close();
  return box;
}

/** The routes that answer with something other than a whole page. */
const NOT_PAGES = ["/site.css", "/site.js", "/sessions/:id/figures"];

test("axe finds no serious fault in any view, wide and light or narrow and dark", async () => {
  needs("chromium");
  const box = await project();
  const file = new URLSearchParams({ project: box.cwd, path: "birds.js" });
  const [imported] = box.json(["--list-sessions", "--all-projects", "--source", "claude-code"]).sessions;
  const views = {
    "/": ["", "?q=heron", "?from=2026-03-02&to=2026-03-01"],
    "/digest": [""],
    "/spending": ["", "?period=all&stack=agent"],
    "/sessions/:id": ["", "?at=2#hit"],
    "/changes": ["", "?session=work&by=turn&view=split"],
    "/blame": [`?${file}`],
    "/undo": [`?${file}`],
  };
  const { routes } = await site({ store: await box.open(), access: new Access() });
  const served = routes.flatMap(({ method, path }) => (method === "GET" ? path : []));
  expect(new Set(served)).toEqual(new Set([...Object.keys(views), ...NOT_PAGES]));

  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await visiting(browser, await serving(box));
  const addresses = Object.entries(views).flatMap(([route, queries]) =>
    queries.map((query) => route.replace(":id", "work") + query),
  );
  const faults = [];
  for (const address of [...addresses, `/sessions/${imported.id}`, "/nowhere"]) {
    await page.goto(address);
    await page.waitForFunction(() => !document.querySelector("#digest > a"));
    await page.evaluate(axe.source);
    for (const [width, colorScheme] of [
      [1280, "light"],
      [400, "dark"],
    ]) {
      await page.setViewportSize({ width, height: 900 });
      await page.emulateMedia({ colorScheme });
      const { violations } = await page.evaluate(() => {
        for (const block of document.querySelectorAll("details")) block.open = true;
        return window.axe.run({ preload: false, resultTypes: ["violations"] });
      });
      for (const { id, impact, nodes } of violations)
        if (impact === "serious" || impact === "critical")
          faults.push(`${address} ${colorScheme}: ${id} at ${nodes.map(({ target }) => target).join(", ")}`);
    }
  }
  expect(faults, faults.join("\n")).toEqual([]);
}, 300_000);

/** Firefox contacts Mozilla's services on its own. These settings leave it no way out but to loopback. */
const OFFLINE_PREFERENCES = {
  "network.dns.disabled": true,
  "network.trr.mode": 5,
  "network.proxy.type": 0,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "app.normandy.enabled": false,
  "browser.region.network.url": "",
  "browser.safebrowsing.malware.enabled": false,
  "browser.safebrowsing.phishing.enabled": false,
  "datareporting.policy.dataSubmissionEnabled": false,
  "dom.push.connection.enabled": false,
  "extensions.update.enabled": false,
  "media.gmp-manager.updateEnabled": false,
};

test("in Firefox: search, read, watch, review, undo, and break down spending", async () => {
  needs("firefox-esr");
  const box = await project();
  const { url } = await serving(box);
  const profile = join(box.root, "firefox");
  mkdirSync(profile);
  const browser = await puppeteer.launch({
    browser: "firefox",
    executablePath: execFileSync("sh", ["-c", "command -v firefox-esr"], { encoding: "utf8" }).trim(),
    userDataDir: profile,
    extraPrefsFirefox: OFFLINE_PREFERENCES,
    env: { PATH: process.env.PATH, HOME: profile, MOZ_DISABLE_NONLOCAL_CONNECTIONS: "1" },
    defaultViewport: { width: 1280, height: 900 },
    timeout: 120_000,
  });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  const withText = (selector, words) =>
    page.waitForFunction(
      (selector, words) =>
        [...document.querySelectorAll(selector)].find((each) => each.textContent.includes(words)),
      { polling: 50 },
      selector,
      words,
    );
  async function follow(selector, words) {
    const element = await withText(selector, words);
    await Promise.all([page.waitForNavigation(), element.click()]);
  }

  await page.goto(url);
  await withText("#digest li", "interrupted");
  await withText(".row-figures", "+1 −1");
  await page.type("[type=search]", "long line");
  await withText(".snippet mark", "line");
  await withText(".row-figures", "+1 −1");
  await page.waitForFunction(() => location.search === "?q=long+line");
  await follow(".snippet", "long line");
  await withText("#hit mark", "line");
  box.append("work", [{ role: "assistant", content: "Written while watched" }]);
  await withText("main", "Written while watched");

  await follow("main a", "Changes");
  await follow("main a", "Blame");
  await withText("main", "Rename the bird to heron");
  await follow(".bar a", "Changes");
  await follow("main a", "Undo this file");
  await follow("main button", "Undo, changing 1 file");
  expect(box.read("birds.js")).toBe(BEFORE);

  await follow(".bar a", "Spending");
  const amount = await page.$$eval(".bars .amount", (all) => all.at(-1).textContent);
  await follow(".bars a", amount);
  await withText(".totals dd", amount);
  expect(errors).toEqual([]);
}, 300_000);
