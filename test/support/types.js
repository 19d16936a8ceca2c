import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { ROOT, sandbox } from "./sandbox.js";

/**
 * Compiles files in an application that has installed turnlog, with and without `exactOptionalPropertyTypes`.
 * `packages` maps each other installed package to the folder whose `node_modules` has it. Returns the errors
 * in those files and in turnlog's own declarations.
 */
export function typeErrors(files, packages) {
  const box = sandbox();
  box.write("package.json", '{"type": "module"}');
  for (const path of ["package.json", "dist/lib"])
    cpSync(join(ROOT, path), box.path(`node_modules/turnlog/${path}`), {
      recursive: true,
      filter: (file) => !file.endsWith(".js"),
    });
  const prices = "node_modules/@pydantic/genai-prices";
  cpSync(join(ROOT, prices), box.path(prices), { recursive: true });
  for (const [name, folder] of Object.entries({ "@types/node": ".", ...packages })) {
    mkdirSync(dirname(box.path(`node_modules/${name}`)), { recursive: true });
    symlinkSync(join(ROOT, folder, "node_modules", name), box.path(`node_modules/${name}`), "junction");
  }
  for (const file of files) box.write(basename(file), readFileSync(join(ROOT, file)));
  const flags =
    "--noEmit --strict --module nodenext --target es2023 --lib es2024,esnext.disposable,dom --types node";
  const errors = [[], ["--exactOptionalPropertyTypes"]].flatMap((stricter) => {
    const args = [...flags.split(" "), ...stricter, ...files.map((file) => basename(file))];
    const { stdout, stderr, error } = box.exec(join(ROOT, "node_modules/.bin/tsc"), args);
    if (error || stderr) throw error ?? new Error(stderr);
    // The SDKs' own declarations, which are outside the sandbox, have errors of their own.
    return stdout.split("\n").filter((line) => /^[^\s.]/.test(line));
  });
  return errors.join("\n");
}
