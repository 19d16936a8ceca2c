import { join } from "node:path";
import type { Agent } from "../agent.js";

/** The folders of Antigravity's app, editor and command line. */
const PRODUCTS = ["antigravity", "antigravity-ide", "antigravity-cli"];

export const antigravity = {
  id: "antigravity",
  name: "Antigravity",
  reader: () => import("./reader.js"),
  resume: "agy --conversation",
  resumable: /[/\\]antigravity-cli[/\\]/,
  history: {
    places: (_, userHome) => PRODUCTS.map((product) => join(userHome, ".gemini", product, "brain")),
    pattern: /^[^/]+\/\.system_generated\/logs\/transcript(?:_full)?\.jsonl$/,
    folders: /^[^/]+(?:\/\.system_generated(?:\/logs)?)?$/,
    depth: 3,
    // Both files have the same steps, but `transcript.jsonl` cuts long fields short.
    successor: () => "transcript_full.jsonl",
  },
} as const satisfies Agent;
