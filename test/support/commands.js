/** Every command, loaded, with its flags apart from the common ones. */

import { flagsOf } from "../../src/cli/command.ts";
import { loadCommands } from "../../src/cli/commands/index.ts";

export const COMMANDS = (await loadCommands()).map((command) => ({ ...command, ownFlags: flagsOf(command) }));
export const COMMAND_NAMES = COMMANDS.map(({ name }) => name);
