// node docs/picture.mjs: takes the README's picture, docs/site.png, of a store made from testdata/. It needs Chromium.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { launchChromium } from "../test/support/browser.js";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), "turnlog-picture-"));
const how = { cwd: scratch, env: { HOME: scratch, TURNLOG_HOME: join(scratch, "store"), TZ: "UTC" } };
const turnlog = here("../bin/turnlog.js");

let server, browser;
try {
  for (const agent of ["claude-code", "codex", "gemini", "opencode", "copilot-cli"])
    execFileSync(
      process.execPath,
      [turnlog, "--import-session", here(`../testdata/transcripts/${agent}`)],
      how,
    );
  server = spawn(process.execPath, [turnlog, "--serve", "--no-open"], how);
  const [address] = await once(server.stdout, "data", { signal: AbortSignal.timeout(60_000) });
  browser = await launchChromium();
  const page = await browser.newPage({ viewport: { width: 1200, height: 860 } });
  await page.goto(String(address).trim());
  await page.goto(`${page.url()}?from=2026-03-01&to=2026-03-31`);
  await page.waitForFunction(() => !document.querySelector("#digest > a, .row-figures:empty"));
  const text = await page.locator("body").innerText();
  if (text.includes(scratch) || text.includes(here(".."))) throw new Error("The page shows a local path.");
  await page.screenshot({ path: here("site.png") });
} finally {
  await browser?.close();
  if (server?.kill()) await once(server, "close");
  rmSync(scratch, { recursive: true, force: true });
}
