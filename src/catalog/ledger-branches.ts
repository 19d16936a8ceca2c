/** Indexes the git branches in workspaces' ledgers (checkpoint logs), incrementally and only on demand. */

import type { LedgerRecord } from "../files/entries.js";
import { hasRecordHead } from "../model/validate.js";
import { type Bookmark, bookmark, isBookmarkValid } from "../sessions/bookmark.js";
import { type FileView, viewing } from "../storage/file-view.js";
import { ifPresent } from "../storage/files.js";
import { framed } from "../storage/framed.js";
import { type Database, LONG_WAIT_MS, parseStored } from "../storage/sqlite.js";
import { readRegistry } from "../workspaces/registry.js";
import type { StoreContext } from "./store-context.js";

function noteBranches(db: Database, workspace: string, record: LedgerRecord): void {
  if (record.type !== "checkpoint" || record.action !== "write") return;
  for (const { before, after } of record.git ?? [])
    for (const branch of new Set([before.branch, after.branch]))
      for (const id of branch === null ? [] : record.sessions)
        db.run("INSERT OR IGNORE INTO ledger_branches VALUES (?, ?, ?)", branch, id, workspace);
}

function catchUp(db: Database, workspace: string, view: FileView): void {
  const [saved] = db.all<{ bookmark: string }>("SELECT bookmark FROM ledgers WHERE workspace = ?", workspace);
  const mark: Bookmark | undefined = saved && parseStored(saved.bookmark);
  let offset = mark && isBookmarkValid(mark, view) ? mark.offset : 0;
  if (offset > 0 && offset === view.size) return;
  db.transaction(LONG_WAIT_MS, () => {
    if (offset === 0) db.run("DELETE FROM ledger_branches WHERE workspace = ?", workspace);
    for (const item of framed.read(view, offset, view.size)) {
      if (item.kind === "torn") break;
      offset = item.end;
      if (item.kind === "record" && hasRecordHead(item.record))
        noteBranches(db, workspace, item.record as LedgerRecord);
    }
    db.run("INSERT OR REPLACE INTO ledgers VALUES (?, ?)", workspace, JSON.stringify(bookmark(view, offset)));
  });
}

/** Maps each session's id to the git branches that its checkpoints were made on. */
export function checkpointedBranches({ home, catalog }: StoreContext): Map<string, string[]> {
  const read = (db: Database) => {
    const present = [...readRegistry(home).paths.keys()].filter((workspace) =>
      ifPresent(() => {
        viewing(home.paths.ledger(workspace), (view) => catchUp(db, workspace, view));
        return true;
      }),
    );
    const rows = `(SELECT id, json_group_array(DISTINCT branch) AS names FROM ledger_branches
      WHERE workspace IN (SELECT value FROM json_each(?)) GROUP BY id)`;
    return db.column<[string, string[]]>("json_array(id, json(names))", rows, JSON.stringify(present));
  };
  return new Map(catalog.read(read, { writes: true }));
}
