/** Taking back the last turns: their files and their messages, together or not at all. */

import { findSession } from "../catalog/list.js";
import type { StoreContext } from "../catalog/store-context.js";
import type { ReverseOptions } from "../checkpoints/options.js";
import type { Owner } from "../checkpoints/owner.js";
import type { Reversal } from "../checkpoints/reverse.js";
import { scopeOfHooked, writtenInLastTurns, writtenSince } from "../checkpoints/rewind.js";
import { sessionInScope, siteOf, type WorkspaceScope } from "../checkpoints/scope.js";
import { takeBack } from "../checkpoints/take-back.js";
import { checkCount } from "../model/errors.js";
import type { Draft } from "../model/records.js";
import { type Dropped, planDrop } from "../projection/drop.js";
import { findTranscript } from "../sessions/transcript.js";
import { withSession } from "./with-session.js";
import { workspaceScope } from "./workspace-scope.js";

export interface RewindOptions
  extends Pick<ReverseOptions, "dryRun" | "stat" | "force" | "keepUnconfirmed" | "mask"> {
  /** 1 unless given. */
  turns?: number;
}

export interface Rewound {
  /** The messages that left the history. Null for another agent's session, whose history is its own. */
  dropped: Dropped | null;
  files: Reversal;
}

const howOf = ({ dryRun, stat, force, keepUnconfirmed, mask }: RewindOptions) => ({
  dryRun,
  stat,
  force,
  keepUnconfirmed,
  mask,
});

/** The caller is the session's writer, and `append` adds a record to its transcript. */
export async function rewindOpen(
  scope: WorkspaceScope & { owner: Owner },
  options: RewindOptions,
  append: (record: Draft) => void,
): Promise<Rewound> {
  const { id, state, backwards, ephemeral } = scope.owner;
  const [rewind, dropped] = planDrop(backwards(), options.turns ?? 1);
  const files = await takeBack(
    scope,
    { action: "rewind", session: id, includes: writtenSince(scope.owner, dropped.firstSeq) },
    howOf(options),
    {
      record: ephemeral ? undefined : { session: id, seq: state.revision + 1 },
      append: () => append({ ...rewind, withFiles: true }),
    },
  );
  return { dropped, files };
}

export async function rewindStored(
  context: StoreContext,
  reference: string,
  options: RewindOptions,
): Promise<Rewound> {
  const { turns = 1 } = options;
  checkCount("The number of turns", turns);
  const here = workspaceScope(context, context.cwd);
  const id = (await sessionInScope(here, { session: reference })) ?? reference;
  const summary = findTranscript(context.home, id) && (await findSession(context, id));
  if (summary?.source === "turnlog") return withSession(context, id, (session) => session.rewind(options));

  const scope = await scopeOfHooked(here, id, summary?.workdir);
  const includes = await writtenInLastTurns(await siteOf(scope), id, turns);
  return {
    dropped: null,
    files: await takeBack(scope, { action: "rewind", session: id, includes }, howOf(options)),
  };
}
