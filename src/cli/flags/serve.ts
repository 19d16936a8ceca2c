import type { Group, Option } from "./types.js";

export const SERVE_OPTIONS = {
  port: { value: "N", about: "the port; a free one unless given" },
  "no-open": { about: "do not start a browser" },
} as const satisfies Record<string, Option>;

export const SERVE: Group = {
  title: "Look at it all",
  commands: [
    {
      flag: "serve",
      about: "show sessions, changes and spending in a browser",
      options: ["port", "no-open"],
      load: () => import("../commands/serve.js"),
    },
  ],
  examples: [],
};
