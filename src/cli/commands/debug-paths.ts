import { existsSync } from "node:fs";
import { describePaths } from "../../api/paths.js";
import type { Run } from "../invocation.js";
import { printTable } from "../table.js";

export const run: Run = async ({ env, out }) => {
  const { places, sources } = describePaths(env);
  const { user, project, overlay } = sources;
  const config = Object.entries({ user, project, overlay }).flatMap(([layer, paths]) =>
    paths.map((path) => ({ layer, path, exists: existsSync(path) })),
  );
  if (out.json) return out.value({ ...places, config });
  await printTable<{ what: string; path: string; exists: boolean }>(
    out,
    [
      { title: "WHAT", value: ({ what }) => what },
      { title: "EXISTS", value: ({ exists }) => (exists ? "yes" : "no") },
      { title: "PATH", value: ({ path }) => path, style: ({ exists }) => (exists ? undefined : "dim") },
    ],
    [
      ...Object.entries(places).map(([what, path]) => ({ what, path, exists: existsSync(path) })),
      ...config.map(({ layer, ...file }) => ({ what: `${layer} config`, ...file })),
    ],
  );
};
