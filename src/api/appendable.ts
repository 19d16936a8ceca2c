/**
 * What `append` takes for each `from`. The providers' own types change too often to repeat here, so only what
 * cannot be right is refused: no object, another provider's fields, or a role that this one does not have.
 * `unknown`, and an object whose fields are not known, pass, and are checked when the program runs.
 */
import type { Dialect } from "../projection/dialects/dialects.js";

type Role = "system" | "user" | "assistant";

/** A message or a response has one of the `fields`. */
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

/** `Given` itself if it may be in that shape. If not, a type whose name the compiler shows. */
export type Appendable<Given, From extends Dialect> = Given &
  (true extends Fits<Given, From> ? unknown : { expected: `a message or a response in the shape "${From}"` });
