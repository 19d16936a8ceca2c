/** Which of an agent's tools change files, for the adapters that put them under checkpoints. */
import { TurnlogError } from "../../model/errors.js";

/** The files that a call will write, or `true` to scan the workspace around it, as a shell command needs. */
export type Writes<Input> = true | ((input: Input) => string | string[]);

export function filesOf<Input>(writes: Writes<Input>, input: Input): string[] | undefined {
  return writes === true ? undefined : [writes(input)].flat();
}

/** A misspelt name would leave a tool without checkpoints, and nobody would know until they needed one. */
export function checkNames(writes: object, tools: string[]): void {
  const unknown = Object.keys(writes).find((name) => !tools.includes(name));
  if (unknown === undefined) return;
  throw new TurnlogError(
    "bad_usage",
    `"${unknown}" is no tool that runs here. Those that do: ${tools.join(", ")}.`,
  );
}
