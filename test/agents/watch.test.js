// A real agent's session, watched on the site from its first prompt to its last answer.
import { expect, onTestFinished, test } from "vitest";
import { CHROMIUM, launchChromium } from "../support/browser.js";
import { until } from "../support/sandbox.js";
import { serving } from "../web/serving.js";
import { expectSameAsReload, readToEnd, visiting } from "../web/watching.js";
import { scene } from "./scene.js";

test.skipIf(!CHROMIUM)(
  "claude-code: the live view follows a session, and ends as a reload does",
  async () => {
    const { box, startTurn } = scene("claude-code");
    box.ok(["--install-hooks", "claude-code"]);
    const browser = await launchChromium();
    onTestFinished(() => browser.close());
    const page = await visiting(browser, await serving(box));
    page.setDefaultTimeout(120_000);
    const store = await box.open();

    // The first command waits for a file, so the page is sure to see the call before its result.
    const release = () => box.write("go", "");
    const ended = startTurn("Tidy the notes", [
      { shell: "for n in $(seq 1200); do [ -e go ] && break; sleep 0.1; done; echo released" },
      { write: "src/new.txt", content: "written by the agent\n" },
      { shell: "cat missing.txt" },
    ]);
    try {
      const sessions = async () => (await store.list({ allProjects: true })).sessions;
      await until(async () => (await sessions()).length > 0);
      await page.goto(`/sessions/${(await sessions())[0].id}`);
      await page.locator(".tool", { hasText: /running|no result/ }).waitFor();
    } finally {
      release();
      await ended;
    }
    await page.getByText("All done.").waitFor();

    box.ok(["--sync"]);
    const [{ revision }] = box.json(["--list-sessions"]).sessions;
    await readToEnd(page, revision);
    expect(await page.locator(".tool summary b").allInnerTexts()).toEqual(["Bash", "Write", "Bash"]);
    expect(await page.locator(".tool .output").first().textContent()).toContain("released");
    expect(await page.locator(".tool.failed summary code").allInnerTexts()).toEqual(["cat missing.txt"]);
    await expectSameAsReload(page, revision);
  },
);
