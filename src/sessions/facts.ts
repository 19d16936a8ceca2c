/** Changes a session's facts: labels such as its title, profile and metadata. */

import { isDeepStrictEqual } from "node:util";
import { TurnlogError } from "../model/errors.js";
import { mergedMetadata, type SessionMetadata } from "../model/metadata.js";
import { checkedOnUse, type Option, type OptionsOf, text } from "../model/options.js";
import type { Draft, Facts } from "../model/records.js";
import type { OpenTranscript } from "./open-transcript.js";
import type { SessionState } from "./state.js";

export const SESSION_CHANGES = {
  title: text({ mayBeEmpty: true }).flag("--title T", "the title; by default the first prompt"),
  profile: text({ mayBeEmpty: true }).flag("--profile P", "the kind of agent"),
  /** Fields that replace the stored fields of the same names. A field set to `undefined` is removed. */
  metadata: checkedOnUse() as Option<SessionMetadata>,
};
export type SessionChanges = OptionsOf<typeof SESSION_CHANGES>;

/** A session that is being written, by an open `Session` or just for one change. */
export interface FactWriter {
  state: SessionState;
  append(drafts: Draft[]): unknown;
}

export const factWriter = (transcript: OpenTranscript): FactWriter => ({
  state: transcript.fold.state,
  append: (drafts) => transcript.append(drafts),
});

/** Validates `changes`, and returns the facts to record. Metadata is merged with that in `before`. */
export function factsFrom({ title, profile, metadata }: SessionChanges, before: Facts = {}): Facts {
  for (const [name, value] of Object.entries({ title, profile }))
    if (value !== undefined && typeof value !== "string")
      throw new TurnlogError("bad_usage", `"${name}" must be a string.`);
  return {
    title,
    profile,
    metadata: metadata === undefined ? undefined : mergedMetadata(before.metadata, metadata),
  };
}

/** Appends an `update` record with the facts that differ from the session's current state, if any do. */
export function writeFacts(writer: FactWriter, facts: Facts): void {
  const changed = Object.entries(facts).filter(
    ([name, value]) => value !== undefined && !isDeepStrictEqual(value, writer.state[name as keyof Facts]),
  );
  if (changed.length > 0) writer.append([{ type: "update", ...Object.fromEntries(changed) }]);
}
