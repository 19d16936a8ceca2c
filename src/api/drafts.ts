/** From what a caller appends to the drafts of records. */
import { TurnlogError } from "../model/errors.js";
import { isMedia, type Part } from "../model/message.js";
import { asJson, checkedMetadata, type MessageMetadata } from "../model/metadata.js";
import type { Draft, MessageDraft } from "../model/records.js";
import { type Dialect, readMessages } from "../projection/dialects/dialects.js";

export interface AppendOptions<From extends Dialect = Dialect> {
  /** The shape of what is appended. `turnlog` unless given. */
  from?: From;
  /** Your own id for it. If it becomes several messages, they share the id and the metadata. */
  id?: string;
  metadata?: MessageMetadata;
}

const MAX_LABEL_CHARS = 256;

function checkLabel(name: string, value: unknown): void {
  if (typeof value === "string" && value !== "" && value.length <= MAX_LABEL_CHARS) return;
  throw new TurnlogError("bad_usage", `"${name}" must be a string of 1 to ${MAX_LABEL_CHARS} characters.`);
}

export function messageDrafts(message: unknown, { from, id, metadata }: AppendOptions): MessageDraft[] {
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

/** Blobs are shared by the whole store, so a message that named one by its hash could read another scope's. */
export function refuseBlobs(drafts: Draft[]): void {
  if (drafts.some((draft) => draft.type === "message" && draft.content.some(namesBlob)))
    throw new TurnlogError(
      "bad_input",
      'In a scope, a message cannot name a "blob" or an "artifact". Give the content itself.',
    );
}
