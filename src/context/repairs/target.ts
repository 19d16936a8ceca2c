/** What the repairs must know of a provider, and what they hand to its renderer. */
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
 * A message that is fit to send. Any `extra` or opaque part in it is the target's own, media hold `data`
 * or `url`, and a reply's calls are each answered, by id, in the `tool` messages that directly follow it.
 */
export interface Sendable extends Message {
  /** It came from the target, so it goes back in the shape that it had. */
  own?: boolean;
  /** It is more of the same reply, or the rest of the same message, as the one before. */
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
  /** The `origin` of the messages that are its own. */
  origin: string;
  /** Whether the model speaks only after the user or a tool has. */
  takesTurns: boolean;
  /** Whether results must come in the order of their calls. */
  pairsByOrder?: boolean;
  /** The ids of its own that it takes back. Others are kept if every provider would take them. */
  ownIds: RegExp;
  /** Whether its own reasoning has what it takes to be sent again. */
  replays(reasoning: ReasoningPart): boolean;
  /** Whether it takes a picture or a file of its own, or another's, at this place. */
  takes(media: MediaPart, place: { role: Message["role"]; own: boolean; failed: boolean }): boolean;
  /** Its own message without what would point at reasoning that is not sent. */
  unlinked?(message: WindowEntry): WindowEntry;
  /** Whether its own call takes free text. */
  takesText?(call: ToolCallPart): boolean;
  /** Whether its own kind of call can be answered by this result. If not, both become ordinary ones. */
  answers?(call: ToolCallPart, result: ToolResultPart): boolean;
  /** Whether a part with no text in it carries something that must be sent all the same. */
  needs?(part: Part): boolean;
  /** Whether its own last reply is sent as it stands, for the provider to go on with. */
  resumes?(reply: Message): boolean;
  /** Whether the caller's SDK is about to answer this call itself, given the messages since. */
  willAnswer?(call: ToolCallPart, round: readonly Message[]): boolean;
  /** The fields that still hold in a message that another agent sent to this provider. */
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

export type OnRepair = (seq: number, kind: Repair["kind"], detail: string) => void;
