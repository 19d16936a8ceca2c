import { FORMATS } from "../../model/records.js";
import type { Group, Option } from "./types.js";

export const EXPORTING_OPTIONS = {} as const satisfies Record<string, Option>;

export const EXPORTING: Group = {
  title: "Back up and share",
  commands: [
    {
      flag: "export-session",
      operand: "S",
      about: "write a bundle that imports whole, children and artifacts included",
      required: ["out"],
      options: ["to"],
      meaning: {
        out: { value: "DIR", about: "the folder" },
        to: { choices: FORMATS, about: "the format; jsonl unless given" },
      },
      load: () => import("../commands/export-session.js"),
    },
  ],
  examples: ["--export-session mywork --out ./backup"],
};
