/** The process that checks, and if need be rebuilds, the index of the store in argv. Safe to kill. */
import { existsSync } from "node:fs";
import { constants, setPriority } from "node:os";
import { messageOf } from "../model/errors.js";
import { appendDiagnostic, type LogLevel } from "../storage/failures.js";
import type { Home } from "../storage/home.js";
import { layout } from "../storage/layout.js";
import { Catalog } from "./catalog.js";
import { refreshText } from "./text/text-index.js";
import { checkIndex } from "./verify.js";
import { postponeCheck } from "./weekly-check.js";

function checkAndRebuild(root: string): void {
  const paths = layout(root);
  const log = (level: LogLevel, event: string, message?: string) => {
    const entry = { time: new Date().toISOString(), level, pid: process.pid, event, message };
    if (existsSync(root)) appendDiagnostic(paths.diagnostics, JSON.stringify(entry));
  };
  let unusable: string | undefined;
  const home: Home = {
    paths,
    flush: true,
    now: () => new Date(),
    warn({ message, hint }) {
      // This hint means that the index file was unusable, and only an in-memory index was checked.
      if (hint === "reindex") unusable = message;
    },
  };
  const catalog = new Catalog(home);
  try {
    const flaw = checkIndex(home, catalog, { suspicious: true }).flaw ?? unusable;
    if (flaw) {
      catalog.discard();
      catalog.read((db) => refreshText(home, db), { writes: true });
    }
    catalog.close();
    postponeCheck(home);
    if (flaw) log("warn", "index_rebuilt", flaw);
    else log("info", "index_checked");
  } catch (error) {
    log("error", "index_check_failed", messageOf(error));
  }
}

const [, , root] = process.argv;
if (root) {
  setPriority(constants.priority.PRIORITY_LOW);
  checkAndRebuild(root);
}
