import type { Run } from "../invocation.js";
import type { OptionName } from "./table.js";

export interface Option {
  about: string;
  /** The name of its value, if it takes one. `N`, `SEQ`, `DAYS` and `TOKENS` are whole numbers. */
  value?: string;
  choices?: readonly string[];
  /** Its value is a list, with one item for each time that it is given. */
  repeatable?: true;
  short?: string;
  aliases?: readonly string[];
}

export interface Command {
  /** The flag, and the word after it if several commands share the flag. */
  flag: string;
  verb?: string;
  /** As in `S` or `[S]`. For `S`, `--continue` will do. */
  operand?: string;
  operandChoices?: readonly string[];
  about: string;
  options?: OptionName[];
  required?: OptionName[];
  /** What an option means for this command, where the general words would not do. */
  meaning?: { [name in OptionName]?: Partial<Option> };
  load(): Promise<{ run: Run }>;
}

/** The commands of one task, as `--help` shows them. */
export interface Group {
  title: string;
  commands: Command[];
  examples: string[];
}
