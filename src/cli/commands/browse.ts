import { openStore } from "../../api/store.js";
import type { Resumed } from "../../resume/resume.js";
import type { Browser } from "../browser/browser.js";
import { type Run, sessionFilter } from "../invocation.js";
import { run as listSessions } from "./list-sessions.js";

export const run: Run = async (invocation) => {
  const { options, out, env, stdin } = invocation;
  const { terminal } = out;
  if (!terminal || !stdin().isTTY || out.json || options.plain || env.TERM === "dumb")
    return void (await listSessions(invocation));

  const [{ Browser }, { Quit, Resume }, { showSessions }] = await Promise.all([
    import("../browser/browser.js"),
    import("../browser/screen.js"),
    import("../browser/session-list.js"),
  ]);
  // A store of its own, since warnings and progress on stderr would be written across the screen.
  const warnings = new Set<string>();
  let browser: Browser | undefined;
  let resumed: Resumed | undefined;
  let progressAt = 0;
  const store = await openStore({
    env,
    mask: !options.raw,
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
    if (!options.raw) out.masker = await store.masker();
    browser = new Browser(store, { input: stdin(), output: terminal, colour: out.colour }, out.masker);
    await showSessions(browser, { ...sessionFilter(options), sort: options.sort });
  } catch (error) {
    if (!(error instanceof Quit)) throw error;
    if (error instanceof Resume) resumed = error.resumed;
  } finally {
    browser?.close();
    await store.close();
    for (const message of warnings) out.note(`turnlog: warning: ${message}`);
  }
  return resumed ? (await import("./resume.js")).goOn(invocation, resumed) : 0;
};
