import { createInterface } from "node:readline";
import { TurnlogError } from "../model/errors.js";
import type { Invocation } from "./invocation.js";

/** Returns if the person at the terminal agrees to `action`, such as "Delete 2 sessions". Anywhere else it takes `--yes`. */
export async function confirm({ stdin, out }: Invocation, action: string): Promise<void> {
  if (!stdin().isTTY) {
    throw new TurnlogError(
      "needs_confirmation",
      `${action}? There is no terminal to ask at, so nothing was done. Pass --yes to go ahead.`,
    );
  }
  const prompt = createInterface({ input: stdin(), output: process.stderr });
  const answer = await new Promise<string>((resolve) => {
    prompt.once("close", () => resolve("")).question(out.masked(`${action}? [y/N] `), resolve);
  });
  prompt.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new TurnlogError("needs_confirmation", "Nothing was done.");
}
