import { spawn } from "node:child_process";
import { once } from "node:events";
import { openStore } from "../../api/store.js";
import { serve } from "../../web/server.js";
import { withHint } from "../hints.js";
import type { Run } from "../invocation.js";

const OPENERS: Partial<Record<NodeJS.Platform, string>> = { darwin: "open", win32: "explorer" };

export const run: Run = async ({ options, out, env }) => {
  // A store of its own, so that its warnings are shown on the next page.
  const warned = new Set<string>();
  const store = await openStore({
    env,
    mask: true,
    exact: false,
    onWarning: (warning) => warned.add(withHint(warning)),
  });
  const warnings = () => [...warned].filter((message) => warned.delete(message)).slice(0, 5);
  try {
    const served = await serve(
      { store, warnings, raw: options.raw, onBug: (error) => out.note(`turnlog: ${Object(error).stack}`) },
      options.port,
    );
    out.streaming = true;
    out.writeExact(`${out.json ? JSON.stringify({ url: served.url }) : served.url}\n`);
    out.note("Anyone with that address can read every session. Ctrl-C stops.");
    if (out.terminal && !options["no-open"]) {
      spawn(OPENERS[process.platform] ?? "xdg-open", [served.singleUseUrl()], {
        stdio: "ignore",
        detached: true,
      })
        .on("error", () => out.note("No browser could be started. Open the address yourself."))
        .unref();
    }
    await Promise.race(["SIGINT", "SIGTERM"].map((signal) => once(process, signal)));
    served.close();
  } finally {
    await store.close();
  }
};
