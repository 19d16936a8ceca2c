/** Kilo loads opencode 1's plugins, and has its tools as well as some of its own. */
import type { HookContract } from "../hook-contract.js";
import { hooks as opencode } from "../opencode/hooks.js";
import { placesOf } from "../opencode/places.js";

const places = placesOf("kilo");

/** Kilo's own tools that only read, or that wait for a person or another agent. */
const NOT_WRITERS =
  "board_(post|read)|(cancel|schedule)_wakeup|kilo_local_recall|(codebase|semantic)_search|suggest|agent_manager|notify_user|open_plan";

export const hooks: HookContract = {
  ...opencode,
  folder: places.settings,
  writers: new RegExp(`^(?!(${NOT_WRITERS})$)${opencode.writers.source.slice(1)}`),
  transcript: places.database,
  install: { ...opencode.install, afterChange: "Restart any Kilo CLI that is running." },
};
