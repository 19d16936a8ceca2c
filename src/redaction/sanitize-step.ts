/** A step's shape without its content. It cuts where it did, so the copy projects as the original does. */
import { asArray, asObject, asString, type JsonObject } from "../model/json.js";
import { textPart } from "../model/message.js";
import type { Quote, Recap, Setup, Step, StepCause } from "../model/step.js";

export interface Blanking {
  blank(text: string): string;
  /** Keeps a name that can be no more than that. */
  label(text: string): string;
}

function sanitizeRecap(recap: Recap, { blank }: Blanking): Recap {
  // A quote's id is a hash of its text, which would confirm a guess.
  const quote = ({ seq, text, answer }: Quote) => ({
    seq,
    text: blank(text),
    answer: answer && blank(answer),
  });
  return {
    messages: recap.messages,
    turns: recap.turns,
    first: recap.first && quote(recap.first),
    prompts: recap.prompts.map(quote),
    open: recap.open.map(blank),
    prose: recap.prose && blank(recap.prose),
    files: recap.files.map(blank),
    commands: recap.commands.map(blank),
    errors: recap.errors.map(blank),
    artifacts: recap.artifacts.map(blank),
    experiences: recap.experiences?.map(blank),
  };
}

/** In any provider's shape. One that its provider runs itself may have none. */
const namesIn = (tool: JsonObject): string[] =>
  (tool.functionDeclarations
    ? asArray(tool.functionDeclarations)
    : [tool.function ?? tool.custom ?? tool]
  ).flatMap((declared) => asString(asObject(declared).name) ?? []);

function sanitizeSetup({ system, tools }: Setup, { blank, label }: Blanking): Setup {
  return {
    system: Array.isArray(system)
      ? system.map(({ text }) => ({ type: "text", text: blank(String(text)) }))
      : system && blank(system),
    tools: tools?.flatMap(namesIn).map((name) => ({ name: label(name) })),
  };
}

export function sanitizeStep(step: Step, blanking: Blanking): Step {
  const { blank, label } = blanking;
  const { type, rules, from, stubsBefore, mediaBefore, compaction, undoes } = step;
  return {
    type,
    rules,
    cause: label(step.cause) as StepCause,
    from,
    stubsBefore,
    mediaBefore,
    digest: blank(step.digest),
    recap: sanitizeRecap(step.recap, blanking),
    instructions: step.instructions.map(({ content }) => ({
      role: "system",
      content: content.flatMap((part) => (part.type === "text" ? [textPart(blank(part.text))] : [])),
    })),
    pins: step.pins.map(({ id, text }) => ({ id, text: blank(text) })),
    setup: sanitizeSetup(step.setup, blanking),
    compaction,
    undoes,
  };
}
