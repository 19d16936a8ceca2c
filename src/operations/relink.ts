import { existsSync, statSync } from "node:fs";
import type { StoreContext } from "../catalog/store-context.js";
import { TurnlogError } from "../model/errors.js";
import { checkOptions, DRY_RUN_ONLY, type DryRunOption } from "../model/options.js";
import type { Home } from "../storage/home.js";
import { recordFacts } from "../storage/store-log.js";
import {
  idAt,
  newWorkspaceId,
  type Registry,
  readRegistry,
  registerWorkspace,
} from "../workspaces/registry.js";
import { realPath } from "../workspaces/root.js";
import { listSessions } from "./list.js";

export interface Relinked {
  from: string;
  to: string;
  sessions: number;
  /** Whether the project's checkpoints moved too. */
  checkpoints: boolean;
}

/** Returns the id of a checkpoint ledger that was pulled for the project at `root` and is not in use yet. */
const pulledAt = (home: Home, { pulled, paths, displaced }: Registry, root: string) =>
  [...pulled].findLast(
    ([id, path]) =>
      path === root && !paths.has(id) && !displaced.has(id) && existsSync(home.paths.ledger(id)),
  )?.[0];

/** Records that a project has moved, possibly from another machine. Relinking the other way undoes it. */
export async function relink(
  context: StoreContext,
  oldPath: string,
  newPath: string,
  options: DryRunOption,
): Promise<Relinked> {
  checkOptions("relink", DRY_RUN_ONLY, options);
  const { home } = context;
  const from = realPath(context.path(oldPath));
  const to = realPath(context.path(newPath));
  if (!statSync(to, { throwIfNoEntry: false })?.isDirectory()) {
    throw new TurnlogError(
      "not_found",
      `There is no folder ${to}. Give the old path, and then the project's present one.`,
    );
  }
  if (from === to && !pulledAt(home, readRegistry(home), from))
    throw new TurnlogError("bad_usage", "The old path and the new one are the same folder.");
  const { total: sessions } = await listSessions(context, {
    project: from,
    archived: "both",
    roots: false,
    limit: 0,
  });

  let checkpoints = false;
  const planMove: Parameters<typeof recordFacts>[1] = () => {
    const registry = readRegistry(home);
    const own = idAt(registry, from);
    const present = idAt(registry, to);
    const hasLedger = (id?: string) => id !== undefined && existsSync(home.paths.ledger(id));
    const moving = hasLedger(own) && from !== to ? own : (pulledAt(home, registry, from) ?? own);
    checkpoints = hasLedger(moving);
    if (sessions === 0 && !checkpoints) {
      throw new TurnlogError(
        "not_found",
        `No session or checkpoint belongs to ${from}. Give a session's workdir as the old path.`,
      );
    }
    const places = { path: registry.storedName(to), from: registry.storedName(from) };
    if (moving && checkpoints && hasLedger(present)) return [{ type: "joined", id: moving, ...places }];
    const id = (checkpoints ? moving : (present ?? moving)) ?? newWorkspaceId();
    return [{ type: "workspace", id, ...places }];
  };
  if (options.dryRun) planMove();
  else {
    await recordFacts(home, planMove);
    await registerWorkspace(home, to);
  }
  return { from, to, sessions, checkpoints };
}
