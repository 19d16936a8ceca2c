/** Reports which session wrote each line of a file's current content. Takes no lock and writes nothing. */

import { resolve } from "node:path";
import type { Checkpoint } from "../../files/entries.js";
import { readLedger } from "../../files/ledger.js";
import { isBinary } from "../../files/line-diff.js";
import { ledgerPath } from "../../files/paths.js";
import { checkoutOf, type WorkspaceScope } from "../../files/scope.js";
import { TurnlogError } from "../../model/errors.js";
import { checkedRange, checkOptions, MASK_ONLY, numberRange, type OptionsOf } from "../../model/options.js";
import { plural } from "../../model/text.js";
import { turnNumber } from "../../model/turns.js";
import { lineMasker } from "../../secrets/masker.js";
import { findTranscript, readRecords } from "../../sessions/transcript.js";
import type { Home } from "../../storage/home.js";
import { finderIfMasking } from "../../workspaces/environment.js";
import { writeTarget } from "../../workspaces/root.js";
import { Authors } from "./authors.js";
import { Text } from "./text.js";

export const BLAME_OPTIONS = {
  /** The lines to report, from 1. An end beyond the file's last line is clamped. */
  lines: numberRange().flag("--lines A[..B]", "only this line, or these"),
  ...MASK_ONLY,
};
export type BlameOptions = OptionsOf<typeof BLAME_OPTIONS>;

/** If no agent is known to have written the line, every nullable field is null. */
export interface BlamedLine {
  line: number;
  /** The line without its line ending. Bytes that are not UTF-8 are replaced. */
  text: string;
  /** The root session's `source`. Also null if the session is not in the store. */
  agent: string | null;
  sessionId: string | null;
  checkpoint: number | null;
  turnNumber: number | null;
  prompt: string | null;
  time: string | null;
  /** Whether the line was found by a scan around a shell command, which cannot tell who wrote it. */
  observed: boolean;
}

export interface Blame {
  /** Relative to the workspace root. */
  path: string;
  lines: BlamedLine[];
}

function agentOf(home: Home, session: string): string | undefined {
  const file = findTranscript(home, session);
  const [header] = file ? readRecords(home, file) : [];
  return header?.type === "header" ? header.source : undefined;
}

function describer(home: Home): (checkpoint: Checkpoint | undefined) => Omit<BlamedLine, "line" | "text"> {
  const agents = new Map<string | undefined, string | undefined>();
  return (checkpoint) => {
    const root = checkpoint?.sessions[0];
    if (root && !agents.has(root)) agents.set(root, agentOf(home, root));
    return {
      agent: agents.get(root) ?? null,
      sessionId: checkpoint?.sessions.at(-1) ?? null,
      checkpoint: checkpoint?.id ?? null,
      turnNumber: turnNumber(checkpoint?.turn),
      prompt: checkpoint?.prompt ?? null,
      time: checkpoint?.time ?? null,
      observed: checkpoint?.observed ?? false,
    };
  };
}

export async function blame(here: WorkspaceScope, given: string, options: BlameOptions): Promise<Blame> {
  checkOptions("blame", BLAME_OPTIONS, options);
  if (typeof given !== "string" || /^$|\0/.test(given))
    throw new TurnlogError("bad_usage", "Blame takes the path of a file.");
  const range = options.lines === undefined ? undefined : checkedRange("lines", options.lines);
  const refuse = (why: string) => new TurnlogError("bad_input", `${given} cannot be blamed: ${why}.`);
  const { path, refusal } = ledgerPath(here.root, writeTarget(resolve(here.workdir, given)));
  if (refusal) throw refuse(path === here.root ? "it is a folder" : refusal);

  const find = await finderIfMasking(here.context, options, here.root);
  return readLedger(await checkoutOf(here), (ledger) => {
    const state = ledger.observe(path);
    if (state.kind === "absent") throw new TurnlogError("not_found", `There is no file ${given}.`);
    if (state.kind !== "file")
      throw refuse(state.kind === "unknown" ? state.reason : `it is a ${state.kind}`);
    const bytes = ledger.blobs.read(state.blob);
    if (isBinary(bytes)) throw refuse("it is not text");
    const texts = new Text(bytes).lines(0, undefined, "utf8");
    if (range && range.from > texts.length)
      throw new TurnlogError("bad_usage", `${given} has only ${plural(texts.length, "line")}.`);

    const { from = 1, to = texts.length } = range ?? {};
    const authors = new Authors(ledger);
    const describe = describer(ledger.checkout.home);
    const ids = authors.now(path, state);
    const known = new Map(Array.from(new Set(ids), (id) => [id, describe(authors.checkpoints.get(id))]));
    const mask = find && lineMasker([bytes], "utf8", find);
    const lines = texts.slice(from - 1, to).map((text, index) => {
      const line = from + index;
      const author = known.get(ids[line - 1] ?? 0) ?? describe(undefined);
      return Object.assign({ line, text: mask?.(text) ?? text }, author);
    });
    return { path, lines };
  });
}
