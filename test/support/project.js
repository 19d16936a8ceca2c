import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { sandbox } from "./sandbox.js";

export const numbered = (count) =>
  Array.from({ length: count }, (_, index) => `line ${index + 1}\n`).join("");

/** All that undo must put back: each path's kind, mode and bytes. */
export function tree(folder, prefix = "") {
  const entries = readdirSync(join(folder, prefix)).filter((name) => name !== ".turnlog" && name !== ".git");
  return Object.assign(
    {},
    ...entries.map((name) => {
      const [path, stats] = [join(prefix, name), lstatSync(join(folder, prefix, name))];
      const mode = (stats.mode & 0o7777).toString(8);
      if (stats.isSymbolicLink()) return { [path]: `link to ${readlinkSync(join(folder, path))}` };
      if (stats.isDirectory()) return { [path]: `folder ${mode}`, ...tree(folder, path) };
      return {
        [path]: `${mode}, ${stats.nlink} names: ${stats.isFile() ? readFileSync(join(folder, path), "latin1") : "special"}`,
      };
    }),
  );
}

/** A sandbox with files in its project, an open store, and a shell. */
export async function project(files = {}) {
  const box = sandbox();
  for (const [name, content] of Object.entries(files)) box.write(name, content);
  const store = await box.open();
  const workspace = store.workspace();
  const sh = (script) => expect(box.exec("sh", ["-ec", script])).toMatchObject({ status: 0, stderr: "" });
  return Object.assign(box, {
    store,
    workspace,
    sh,
    tree: () => tree(box.cwd),
    edit: (name, from, to) => box.write(name, box.read(name).replace(from, to)),
    /** Runs a script as an agent's shell tool would. */
    shell: (script, through = workspace) => through.capture(() => sh(script), { tool: "shell" }),
    checkpoints: async () => (await workspace.checkpoints()).checkpoints,
  });
}
