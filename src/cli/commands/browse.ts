import { openStore } from "../../api/store.js";
import { FILTER_OPTIONS, SORT } from "../../catalog/filter.js";
import type { Resumed } from "../../operations/resume/resume.js";
import type { Browser } from "../browser/browser.js";
import { type Command, defineCommand } from "../command.js";
import { listSessions } from "./list-sessions.js";

export const browse = defineCommand({
  about: "find, read and tidy sessions with the keyboard; a table when piped",
  options: { ...FILTER_OPTIONS, sort: SORT },
  async run(invocation) {
    const { options, flags, out, env, stdin } = invocation;
    const { terminal } = out;
    if (!terminal || !stdin().isTTY || out.json || flags.plain || env.TERM === "dumb")
      return void (await listSessions.run(invocation));

    const [{ Browser }, { Quit, Resume }, { showSessions }] = await Promise.all([
      import("../browser/browser.js"),
      import("../browser/screen.js"),
      import("../browser/session-list.js"),
    ]);
    // Open a separate store, since the usual store writes warnings and progress to stderr, over the screen.
    const warnings = new Set<string>();
    let browser: Browser | undefined;
    let resumed: Resumed | undefined;
    let progressAt = 0;
    const store = await openStore({
      env,
      mask: !flags.raw,
      exact: false,
      onWarning({ message }) {
        if (!warnings.has(message)) browser?.say(message, "yellow");
        warnings.add(message);
      },
      onProgress({ task, done, total }) {
        if (Date.now() < progressAt || done === total) return;
        progressAt = Date.now() + 100;
        browser?.say(`${task}… ${done}/${total}`);
      },
    });
    try {
      if (!flags.raw) out.masker = await store.masker();
      browser = new Browser(store, { input: stdin(), output: terminal, colour: out.colour }, out.masker);
      await showSessions(browser, options);
    } catch (error) {
      if (!(error instanceof Quit)) throw error;
      if (error instanceof Resume) resumed = error.resumed;
    } finally {
      browser?.close();
      await store.close();
      for (const message of warnings) out.note(`turnlog: warning: ${message}`);
    }
    return resumed ? (await import("./resume.js")).launchAgent(invocation, resumed) : 0;
  },
});

export const manage: Command = { ...browse, about: "the same as --browse" };
