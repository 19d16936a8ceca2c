import type { Group, Option } from "./types.js";

export const SECRETS_OPTIONS = {
  secret: {
    value: "ID",
    repeatable: true,
    about: "only this secret, by its id; may be given more than once",
  },
} as const satisfies Record<string, Option>;

const meaning = {
  pattern: { value: "RE", about: "what this RE2 expression matches, in place of known secrets" },
};

export const SECRETS: Group = {
  title: "Get a leaked secret out",
  commands: [
    {
      flag: "scan-secrets",
      operand: "[S]",
      about: "list each secret in the store, masked, with the places that hold it",
      options: ["secret", "pattern"],
      meaning,
      load: () => import("../commands/scrub-secrets.js"),
    },
    {
      flag: "scrub-secrets",
      operand: "[S]",
      about: "remove secrets from the store for good; without --yes, a preview",
      options: ["secret", "pattern", "yes", "dry-run"],
      meaning: { ...meaning, yes: { about: "remove them" } },
      load: () => import("../commands/scrub-secrets.js"),
    },
  ],
  examples: ["--scan-secrets"],
};
