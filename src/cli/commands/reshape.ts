/** The commands that change what a session's history is: compact, drop and pin, and their opposites. */

import type { Store } from "../../api/store.js";
import { TurnlogError } from "../../model/errors.js";
import type { Summary } from "../../model/summary.js";
import { gist, plural } from "../../model/text.js";
import { grouped } from "../figures.js";
import { type Invocation, type Run, sessionOperand, sessionOption } from "../invocation.js";
import { wholeNumber } from "../parse.js";
import { safeJson } from "../safe-text.js";

type Verb = (
  store: Store,
  session: Summary,
  invocation: Invocation,
) => Promise<[value: object, sentence: string]>;

const VERBS: Record<string, Verb> = {
  async compact(store, { id }) {
    const done = await store.compact(id);
    const { seq, path, tokensBefore, tokensAfter } = done;
    const what =
      seq === null
        ? "The history is as it was: a handoff would not make it smaller."
        : `Compacted from about ${grouped(tokensBefore)} tokens to ${grouped(tokensAfter)}. To take it back: turnlog --uncompact ${id}`;
    return [done, path ? `${what}\nThe handoff is in .turnlog/HANDOFF.md and ${path}` : what];
  },
  async uncompact(store, { id }) {
    const undone = await store.uncompact(id);
    return [undone, `Took back the compaction at record ${undone.seq}.`];
  },
  async drop(store, { id, transcript }, { operand }) {
    const dropped = await store.drop(id, wholeNumber("--drop", operand));
    const where = `records ${dropped.firstSeq} to ${dropped.lastSeq} of ${transcript}`;
    const sentence = `Dropped ${plural(dropped.turns, "turn")}, kept as ${where}. No file was changed.`;
    return [{ ...dropped, transcript }, `${sentence}\nTo take it back: turnlog --undrop ${id}`];
  },
  async undrop(store, { id }, { options }) {
    const restored = await store.undrop(id, { force: options.force });
    return [restored, `Brought back ${plural(restored.turns, "turn")}.`];
  },
  async pin(store, { id }, { operand }) {
    const pin = await store.pin(id, operand);
    return [pin, `Pinned as ${pin.id}. To remove it: turnlog --unpin ${pin.id} --session ${id}`];
  },
  async unpin(store, { id }, { operand, out }) {
    const pin = await store.unpin(id, wholeNumber("--unpin", operand));
    return [pin, `Removed pin ${pin.id}: ${gist(out.masked(pin.text), 60)}`];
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
  const [value, sentence] = await verb(store, session, invocation);
  const result = { sessionId: session.id, ...value };
  // A compaction's handoff is what the model is given.
  if (out.json && "handoff" in value)
    out.writeExact(`${safeJson({ ...out.masked(result), handoff: value.handoff })}\n`);
  else out.result(result, sentence);
  if (session.source !== "turnlog")
    out.note(`This changes only what turnlog projects. ${session.source}'s own history is not changed.`);
};
