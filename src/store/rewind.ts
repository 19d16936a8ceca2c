/** Taking back the last turns: their files and their messages, together or not at all. */
import { existsSync } from "node:fs";
import type { StoreContext } from "../catalog/store-context.js";
import { rootsElsewhere } from "../checkpoints/find-sessions.js";
import type { Owner } from "../checkpoints/owner.js";
import type { Reversal } from "../checkpoints/reverse.js";
import { writtenInLastTurns, writtenSince } from "../checkpoints/rewind.js";
import { checkCount, TurnlogError } from "../model/errors.js";
import type { Draft } from "../model/records.js";
import type { Summary } from "../model/summary.js";
import { type Dropped, planDrop } from "../projection/drop.js";
import { findTranscript } from "../sessions/transcript.js";
import { borrowing } from "./borrowing.js";
import { findSession } from "./listing.js";
import { type Place, sessionInScope, siteOf, takeBack } from "./undo.js";
import type { ReverseOptions } from "./workspace.js";

export interface RewindOptions extends Pick<ReverseOptions, "dryRun" | "stat" | "force" | "keepUnconfirmed"> {
  /** 1 unless given. */
  turns?: number;
}

export interface Rewound {
  /** The messages that left the history. Null for another agent's session, whose history is its own. */
  dropped: Dropped | null;
  files: Reversal;
}

const howOf = ({ dryRun, stat, force, keepUnconfirmed }: RewindOptions) => ({
  dryRun,
  stat,
  force,
  keepUnconfirmed,
});

/** The caller is the session's writer, and `append` adds a record to its transcript. */
export async function rewindOpen(
  place: Place & { owner: Owner },
  options: RewindOptions,
  append: (record: Draft) => void,
): Promise<Rewound> {
  const { id, state, backwards, ephemeral } = place.owner;
  const [rewind, dropped] = planDrop(backwards(), options.turns ?? 1);
  const files = await takeBack(
    place,
    { action: "rewind", session: id, includes: writtenSince(place.owner, dropped.firstSeq) },
    howOf(options),
    {
      record: ephemeral ? undefined : { session: id, seq: state.revision + 1 },
      append: () => append({ ...rewind, withFiles: true }),
    },
  );
  return { dropped, files };
}

/** The workspace that a hooked session wrote in: this one, else its own, else the only one that has its checkpoints. */
async function placeOfHooked(context: StoreContext, id: string, summary?: Summary): Promise<Place> {
  const at = (workdir: string): Place => ({ context, workdir, root: context.rootOf(workdir) });
  const here = at(context.cwd);
  const roots = await rootsElsewhere(await siteOf(here), id);
  const own = summary?.workdir && existsSync(summary.workdir) ? context.rootOf(summary.workdir) : undefined;
  const root = roots.find((each) => each === own) ?? roots[0];
  if (roots.length > 1 && root !== own) {
    const message = `Session ${id} wrote in several workspaces. Rewind it from one of them: ${roots.join(", ")}`;
    throw new TurnlogError("ambiguous", message);
  }
  return root ? at(root) : here;
}

export async function rewindStored(
  context: StoreContext,
  reference: string,
  options: RewindOptions,
): Promise<Rewound> {
  const { turns = 1 } = options;
  checkCount("The number of turns", turns);
  const here = { context, workdir: context.cwd, root: context.rootOf() };
  const id = (await sessionInScope(here, { session: reference })) ?? reference;
  const summary = findTranscript(context.home, id) && (await findSession(context, id));
  if (summary?.source === "turnlog") return borrowing(context, id, (session) => session.rewind(options));

  const place = await placeOfHooked(context, id, summary);
  const includes = await writtenInLastTurns(await siteOf(place), id, turns);
  return {
    dropped: null,
    files: await takeBack(place, { action: "rewind", session: id, includes }, howOf(options)),
  };
}
