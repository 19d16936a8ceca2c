/** The contract between the history repairs and each provider's renderer. */
import type { JsonObject } from "../../model/json.js";
import type {
  MediaPart,
  Message,
  Part,
  ReasoningPart,
  ToolCallPart,
  ToolResultPart,
} from "../../model/message.js";
import type { Setup } from "../../model/step.js";
import type { WindowEntry } from "../entry.js";

/**
 * A repaired message. Any `extra` or opaque part is in the target's format, and media have `data` or
 * `url`. Each call is answered in the `tool` messages that directly follow, unless `willAnswer` is true.
 */
export interface Sendable extends Message {
  /** True if the message came from the target provider, so it is sent back in its original shape. */
  own?: boolean;
  /** True if this continues the same reply, or the same original message, as the previous message. */
  continues?: boolean;
}

export interface Prepared {
  setup: Setup;
  /** The system messages that open the history. */
  opening: Sendable[];
  messages: Sendable[];
}

export interface RenderOptions {
  cacheBreakpoints?: boolean;
  omitReasoning?: boolean;
}

export interface Renderer<Request> {
  /** The `origin` of the messages that came from this provider, which are called its own. */
  origin: string;
  /** Whether the provider requires a user or tool message before each reply. */
  takesTurns: boolean;
  /** Whether results must come in the order of their calls. */
  pairsByOrder?: boolean;
  /** Matches the ids that the provider accepts on its own calls. Other calls need an id valid everywhere. */
  ownIds: RegExp;
  /** Whether the provider's own reasoning part has the data, such as a signature, needed to send it again. */
  replays(reasoning: ReasoningPart): boolean;
  /** Whether the provider accepts this picture or file in such a message. `failed` marks an error result. */
  takes(media: MediaPart, place: { role: Message["role"]; own: boolean; failed: boolean }): boolean;
  /** Removes references to reasoning from the provider's own message, when that reasoning is not sent. */
  unlinked?(message: WindowEntry): WindowEntry;
  /** Whether this call takes free text instead of a JSON object as its arguments. */
  takesText?(call: ToolCallPart): boolean;
  /** Whether the result suits this type of call. If not, both are sent as an ordinary function call's. */
  answers?(call: ToolCallPart, result: ToolResultPart): boolean;
  /** Whether a blank text part must still be sent, for example because it carries a signature. */
  needs?(part: Part): boolean;
  /** Whether this reply was paused, so that it is sent as the last message for the provider to continue. */
  resumes?(reply: Message): boolean;
  /** Whether the caller's SDK is about to supply this call's result, judging by the messages in `round`. */
  willAnswer?(call: ToolCallPart, round: readonly Message[]): boolean;
  /** For an imported message in this provider's format, picks the `extra` fields that can still be sent. */
  portable?(extra: JsonObject): JsonObject | undefined;
  render(prepared: Prepared, options: RenderOptions): Request;
}

export interface Repair {
  seq: number;
  kind:
    | "unanswered"
    | "stray"
    | "arguments"
    | "id"
    | "name"
    | "empty"
    | "reasoning"
    | "opaque"
    | "media"
    | "turn"
    | "text";
  detail: string;
}
