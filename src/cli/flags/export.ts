import { EXPORT_FORMATS } from "../../exporters/formats.js";
import type { Group, Option } from "./types.js";

export const EXPORTING_OPTIONS = {
  redact: { about: "mask a bundle too, and keep only what its page shows" },
  sanitize: { about: "blank all content, and keep the structure" },
} as const satisfies Record<string, Option>;

export const EXPORTING: Group = {
  title: "Back up and share",
  commands: [
    {
      flag: "export-session",
      operand: "S",
      about: "write a bundle that imports whole, or a page to read; children included",
      required: ["out"],
      options: ["to", "raw", "redact", "sanitize", "dry-run"],
      meaning: {
        raw: { about: "do not mask a page or Markdown" },
        out: { about: "a folder, or a file that ends in .html or .md" },
        to: { choices: EXPORT_FORMATS, about: "the format; by default what PATH ends in, else jsonl" },
      },
      load: () => import("../commands/export-session.js"),
    },
  ],
  examples: ["--export-session mywork --out ./backup", "--export-session mywork --out page.html"],
};
