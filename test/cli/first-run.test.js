import { cpSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, sandbox, shellQuote } from "../support/sandbox.js";
import { terminal } from "./browser-terminal.js";

test("a fresh installation shows no warning of Node's, and keeps its bytecode for the next run", async () => {
  const box = sandbox();
  const filter = (path) => !path.endsWith("bytecode");
  for (const name of ["bin", "package.json", "dist/cli"])
    cpSync(join(ROOT, name), join(box.root, name), { recursive: true, filter });
  symlinkSync(join(ROOT, "node_modules"), join(box.root, "node_modules"));
  box.write("turnlog.json", '{"continuity": true}');
  box.append("work", [{ role: "user", content: `Find the heron ghp_${"a1B2".repeat(9)}` }]);

  // The browser loads the most files, and settings, masking and filtering add to them.
  const command = [process.execPath, join(box.root, "bin/turnlog.js"), "--browse"].map(shellQuote).join(" ");
  const screen = terminal(box, `${command} 2>errors`, { columns: 150 });
  await screen.sees(/user +Find the heron/);
  screen.enter("/herom");
  await screen.sees('"herom"');
  screen.press("q");
  await screen.sees("exit 0");
  expect(box.read("errors")).toBe("");
  expect(readdirSync(join(box.root, "dist/cli/bytecode"))).toContainEqual(expect.stringMatching(/--browse$/));
});
