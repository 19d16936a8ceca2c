/** Validates the messages and data that a caller appends, and converts them to drafts: unwritten records. */

import { type Dialect, readMessages } from "../context/dialects/dialects.js";
import { TurnlogError } from "../model/errors.js";
import { DIALECTS, isMedia, type Part } from "../model/message.js";
import { asJson, checkedMetadata, type MessageMetadata } from "../model/metadata.js";
import { checkedOnUse, checkOptions, choice, type Option, type OptionsOf } from "../model/options.js";
import type { Draft, MessageDraft } from "../model/records.js";

export const APPEND_OPTIONS = {
  from: choice(DIALECTS).flag("--from F", "the shape of the messages; turnlog unless given"),
  /** Your own id for the message. If the input becomes several messages, they share the id and metadata. */
  id: checkedOnUse<string>(),
  metadata: checkedOnUse() as Option<MessageMetadata>,
};
export type AppendOptions<From extends Dialect = Dialect> = OptionsOf<typeof APPEND_OPTIONS> & {
  from?: From | undefined;
};

const MAX_LABEL_CHARS = 256;

// The types below check the argument of `append` against its `from` option. Providers' types change too often
// to repeat here, so only clear mistakes are rejected: a non-object, another provider's fields, or an unknown
// role. `unknown`, and an object with unknown fields, compile and are checked at run time.

type Role = "system" | "user" | "assistant";

/** For each dialect: the `fields` of which a message or response has at least one, and the valid roles. */
interface Shapes {
  turnlog: { fields: "content"; role: Role | "tool" };
  anthropic: { fields: "content"; role: Role };
  "openai-chat": {
    fields: "content" | "tool_calls" | "choices";
    role: Role | "developer" | "tool" | "function";
  };
  "openai-responses": { fields: "content" | "type" | "output" | "id"; role: string };
  gemini: { fields: "parts" | "candidates"; role: "user" | "model" | "system" | "function" | "tool" };
  "ai-sdk": { fields: "content" | "steps" | "response"; role: Role | "tool" };
}

type HasRole<Given, Known> = Given extends { role: infer Its }
  ? [Its & Known] extends [never]
    ? false
    : true
  : true;

type FitsOne<Given, From extends Dialect> = unknown extends Given
  ? true
  : Given extends object
    ? [keyof Given] extends [never]
      ? true
      : [keyof Given & Shapes[From]["fields"]] extends [never]
        ? false
        : HasRole<Given, Shapes[From]["role"]>
    : false;

type Fits<Given, From extends Dialect> = Given extends readonly (infer Each)[]
  ? [Each] extends [never]
    ? true
    : FitsOne<Each, From>
  : FitsOne<Given, From>;

/** `Given` if it could be in the shape `From`. Otherwise a type that explains the compiler's error. */
export type Appendable<Given, From extends Dialect> = Given &
  (true extends Fits<Given, From> ? unknown : { expected: `a message or a response in the shape "${From}"` });

function checkLabel(name: string, value: unknown): void {
  if (typeof value === "string" && value !== "" && value.length <= MAX_LABEL_CHARS) return;
  throw new TurnlogError("bad_usage", `"${name}" must be a string of 1 to ${MAX_LABEL_CHARS} characters.`);
}

export function messageDrafts(message: unknown, options: AppendOptions, call = "append"): MessageDraft[] {
  checkOptions(call, APPEND_OPTIONS, options);
  const { from, id, metadata } = options;
  const drafts = readMessages(message, from ?? "turnlog");
  if (id !== undefined) checkLabel("id", id);
  const checked = metadata === undefined ? undefined : checkedMetadata(metadata);
  for (const draft of drafts) {
    if (id !== undefined) draft.messageId = id;
    if (checked) draft.metadata = checked;
  }
  return drafts;
}

export function customDraft(kind: string, data: unknown): Draft {
  checkLabel("kind", kind);
  return { type: "custom", kind, data: asJson("data", data) };
}

const namesBlob = (part: Part): boolean =>
  part.type === "tool_result"
    ? part.artifact !== undefined || part.content.some(namesBlob)
    : isMedia(part) && part.blob !== undefined;

/** Rejects messages that name a blob by hash, which may be another tenant's, or in a database another session's. */
export function refuseBlobs(drafts: Draft[]): void {
  if (drafts.some((draft) => draft.type === "message" && draft.content.some(namesBlob)))
    throw new TurnlogError(
      "bad_input",
      'In a scope or a database, a message cannot name a "blob" or an "artifact". Give the content itself.',
    );
}
