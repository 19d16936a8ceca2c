import { existsSync } from "node:fs";
import { Environment } from "../../workspaces/environment.js";
import type { Run } from "../invocation.js";
import { printTable } from "../table.js";

/** It reads no settings, so it can still say where a broken file is. */
export const run: Run = async ({ env, out }) => {
  const context = new Environment({ env });
  const { root, sessions, blobs, index, diagnostics } = context.home.paths;
  const places = { home: root, sessions, blobs, index, log: diagnostics, workspace: context.rootOf() };
  const { user, project, overlay } = context.configSources();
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
