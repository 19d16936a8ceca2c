import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import { TurnlogError } from "../model/errors.js";
import type { Invocation } from "./command.js";
import { safeLine } from "./safe-text.js";

/** Asks the user to confirm `action`, such as "Delete 2 sessions". Throws on "no", or with no terminal. */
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

/** Reads a line from the terminal without echoing it. */
async function askHidden(input: NodeJS.ReadStream, question: string): Promise<string> {
  const output = new Writable({ write: (_chunk, _encoding, done) => done() });
  const prompt = createInterface({ input, output, terminal: true });
  process.stderr.write(question);
  const answer = await new Promise<string>((resolve) => {
    prompt.once("close", () => resolve("")).once("line", resolve);
  });
  prompt.close();
  process.stderr.write("\n");
  return answer;
}

/**
 * Asks for a passphrase, twice if it is new. With no terminal, throws an error that tells the user to set the
 * environment variable named `variable`.
 */
export async function askPassphrase(
  input: NodeJS.ReadStream,
  { remote, isNew }: { remote: string; isNew: boolean },
  variable = "TURNLOG_PASSPHRASE",
): Promise<string> {
  const refuse = (why: string) => new TurnlogError("needs_confirmation", `${why}, so nothing was done.`);
  if (!input.isTTY)
    throw refuse(`There is no terminal to ask for a passphrase at, and ${variable} is not set`);
  if (isNew)
    process.stderr.write(
      `Choose a passphrase for ${safeLine(remote)}, and keep it safe. Without it, the backup cannot be opened.\n`,
    );
  const passphrase = await askHidden(
    input,
    isNew ? "New passphrase: " : `Passphrase for ${safeLine(remote)}: `,
  );
  if (passphrase === "") throw refuse("No passphrase was given");
  if (isNew && (await askHidden(input, "Again: ")) !== passphrase) throw refuse("The two passphrases differ");
  return passphrase;
}
