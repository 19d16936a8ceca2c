/** Changing what a session is labelled with. */

import { isDeepStrictEqual } from "node:util";
import { TurnlogError } from "../model/errors.js";
import { mergedMetadata, type SessionMetadata } from "../model/metadata.js";
import type { Option } from "../model/options.js";
import { checkedOnUse, type OptionsOf, text } from "../model/options.js";
import type { Draft, Facts } from "../model/records.js";
import type { SessionState } from "./state.js";

export const SESSION_CHANGES = {
  title: text({ mayBeEmpty: true }).flag("--title T", "the title; by default the first prompt"),
  profile: text({ mayBeEmpty: true }).flag("--profile P", "the kind of agent"),
  /** Its fields replace the stored fields of the same names. One that is `undefined` is removed. */
  metadata: checkedOnUse() as Option<SessionMetadata>,
};
export type SessionChanges = OptionsOf<typeof SESSION_CHANGES>;

/** A session that is being written, by an open `Session` or just for one change. */
export interface FactWriter {
  state: SessionState;
  append(drafts: Draft[]): unknown;
}

/** The facts that `changes` come to, for a session that has the facts `before`. */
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

/** Records those of `facts` that are news, if any is. */
export function writeFacts(writer: FactWriter, facts: Facts): void {
  const news = Object.entries(facts).filter(
    ([name, value]) => value !== undefined && !isDeepStrictEqual(value, writer.state[name as keyof Facts]),
  );
  if (news.length > 0) writer.append([{ type: "update", ...Object.fromEntries(news) }]);
}
