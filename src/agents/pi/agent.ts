import { join } from "node:path";
import type { Agent } from "../agent.js";
import { chosenSessionFolder, piFolder } from "./places.js";

export const pi = {
  id: "pi",
  name: "pi",
  reader: () => import("./reader.js"),
  hooks: () => import("./hooks.js"),
  writer: () => import("./writer.js"),
  resume: "pi --session",
  history: {
    places: (env, userHome) =>
      [chosenSessionFolder(env, userHome) ?? [], join(piFolder(env, userHome), "sessions")].flat(),
    // In deeper folders only session-like names match, since extensions keep other logs there.
    pattern:
      /^(?:(?![^/]*Z_|subagent-artifacts\/)[^/]+\/)?[^/]+\.jsonl$|\/(?:session|\d{4}-[^/]+Z_[^/]+)\.jsonl$/,
    usualFolder: /\/\.pi\/agent\//,
    depth: 8,
  },
} as const satisfies Agent;
