/** The commands that change what a session's history is: compact, drop and pin, and their opposites. */

import type { Store } from "../../api/store.js";
import { TurnlogError } from "../../model/errors.js";
import type { Summary } from "../../model/summary.js";
import { gist, plural } from "../../model/text.js";
import type { DryRunOption } from "../../sessions/preview.js";
import { grouped } from "../figures.js";
import { type Invocation, type Run, sessionOperand, sessionOption } from "../invocation.js";
import { wholeNumber } from "../parse.js";
import { safeJson } from "../safe-text.js";

type Verb = (
  store: Store,
  session: Summary,
  invocation: Invocation & DryRunOption,
) => Promise<[value: object, done: string, would: string]>;

const VERBS: Record<string, Verb> = {
  async compact(store, { id }, { dryRun }) {
    const done = await store.compact(id, { dryRun });
    const { seq, path, tokensBefore, tokensAfter } = done;
    const what =
      seq === null
        ? "The history is as it was: a handoff would not make it smaller."
        : `Compacted from about ${grouped(tokensBefore)} tokens to ${grouped(tokensAfter)}. To take it back: turnlog --uncompact ${id}`;
    const would =
      seq === null
        ? "Would leave the history as it is, and write a handoff."
        : `Would compact from about ${grouped(tokensBefore)} tokens to ${grouped(tokensAfter)}, not counting a summary.`;
    return [done, path ? `${what}\nThe handoff is in .turnlog/HANDOFF.md and ${path}` : what, would];
  },
  async uncompact(store, { id }, { dryRun }) {
    const undone = await store.uncompact(id, { dryRun });
    return [
      undone,
      `Took back the compaction at record ${undone.seq}.`,
      `Would take back the compaction at record ${undone.seq}.`,
    ];
  },
  async drop(store, { id, transcript }, { operand, dryRun }) {
    const dropped = await store.drop(id, wholeNumber("--drop", operand), { dryRun });
    const where = `records ${dropped.firstSeq} to ${dropped.lastSeq} of ${transcript}`;
    const sentence = `Dropped ${plural(dropped.turns, "turn")}, kept as ${where}. No file was changed.`;
    return [
      { ...dropped, transcript },
      `${sentence}\nTo take it back: turnlog --undrop ${id}`,
      `Would drop ${plural(dropped.turns, "turn")}: ${where}.`,
    ];
  },
  async undrop(store, { id }, { options, dryRun }) {
    const restored = await store.undrop(id, { force: options.force, dryRun });
    const turns = plural(restored.turns, "turn");
    return [restored, `Brought back ${turns}.`, `Would bring back ${turns}.`];
  },
  async pin(store, { id }, { operand, dryRun }) {
    const pin = await store.pin(id, operand, { dryRun });
    return [
      pin,
      `Pinned as ${pin.id}. To remove it: turnlog --unpin ${pin.id} --session ${id}`,
      `Would pin it as ${pin.id}.`,
    ];
  },
  async unpin(store, { id }, { operand, out, dryRun }) {
    const pin = await store.unpin(id, wholeNumber("--unpin", operand), { dryRun });
    const what = `pin ${pin.id}: ${gist(out.masked(pin.text), 60)}`;
    return [pin, `Removed ${what}`, `Would remove ${what}`];
  },
};

export const run: Run = async (invocation) => {
  const { command, out } = invocation;
  const reference = await (command.operand === "S" ? sessionOperand : sessionOption)(invocation);
  const verb = VERBS[command.flag];
  if (reference === undefined || !verb)
    throw new TurnlogError("bad_usage", `--${command.flag} needs --session S, or --continue.`);
  const store = await invocation.store();
  const session = await store.inspect(reference);
  const dryRun = invocation.options["dry-run"];
  const [value, done, would] = await verb(store, session, { ...invocation, dryRun });
  const result = { sessionId: session.id, ...value, dryRun };
  // A compaction's handoff is what the model is given.
  if (out.json && "handoff" in value)
    out.writeExact(`${safeJson({ ...out.masked(result), handoff: value.handoff })}\n`);
  else out.result(result, dryRun ? would : done);
  if (session.source !== "turnlog")
    out.note(`This changes only what turnlog projects. ${session.source}'s own history is not changed.`);
};
