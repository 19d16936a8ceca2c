import { spawn } from "node:child_process";
import { once } from "node:events";
import { boolean, count } from "../../model/options.js";
import { windowsProgram } from "../../workspaces/programs.js";
import { defineCommand } from "../command.js";
import { withHint } from "../hints.js";
import { openStoreFor } from "../open-store.js";

const OPENERS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "open",
  win32: windowsProgram("explorer.exe"),
};

export const serve = defineCommand({
  about: "show sessions, changes and spending in a browser",
  flags: {
    port: count().flag("--port N", "the port; a free one unless given"),
    noOpen: boolean().flag("--no-open", "do not start a browser"),
  },
  async run({ flags, out, env }) {
    // Open a separate store, whose warnings are collected and shown on the next page served.
    const warned = new Set<string>();
    const store = await openStoreFor("--serve", {
      env,
      mask: true,
      exact: false,
      onWarning: (warning) => warned.add(withHint(warning)),
    });
    const warnings = () => [...warned].filter((message) => warned.delete(message));
    try {
      const served = await (await import("../../web/server.js")).serve(
        { store, warnings, raw: flags.raw, onBug: (error) => out.note(`turnlog: ${Object(error).stack}`) },
        flags.port,
      );
      out.streaming = true;
      out.writeExact(`${out.json ? JSON.stringify({ url: served.url }) : served.url}\n`);
      out.note("Anyone with that address can read every session. Ctrl-C stops.");
      if (out.terminal && !flags.noOpen) {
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
  },
});
