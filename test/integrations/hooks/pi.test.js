/** The installed extension, after pi has replaced the session that it was loaded for. */
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sandbox } from "../../support/sandbox.js";
import { hook } from "./scene.js";

const HOST = `
const stale = () => { throw new Error("This extension ctx is stale after session replacement or reload."); };
const handlers = [];
(await import(process.argv[1])).default({
  on: (_, handler) => handlers.push(handler),
  registerCommand: (_, { handler }) => handlers.push(handler),
  sendMessage: stale,
});
for (const handler of handlers) await handler({}, new Proxy({}, { get: stale }));
console.log(handlers.length);
`;

test("no handler throws when its context is stale", () => {
  const box = sandbox();
  box.ok(["--install-hooks", "pi"]);
  const extension = join(box.root, "extension.mjs");
  copyFileSync(join(box.userHome, ".pi/agent/extensions/turnlog.js"), extension);
  const ran = box.exec(process.execPath, ["--input-type=module", "-e", HOST, extension]);
  expect(ran).toMatchObject({ status: 0, stdout: "7\n", stderr: "" });
});

test.each([
  ["@types/a.d.ts", "@types/a.d.ts"],
  ["@types/a.d.ts", "types/a.d.ts"],
  ["a\u00a0b", "a\u00a0b"],
  ["a\u00a0b", "a b"],
])("a write to %j is undone, whichever version of pi made it %j", (path, written) => {
  const box = sandbox();
  box.write(written, "mine");
  const call = { session_id: "s", cwd: box.cwd, tool_name: "write", tool_use_id: "1", tool_input: { path } };
  hook(box, "pi", { ...call, hook_event_name: "tool_call" });
  box.write(written, "theirs");
  hook(box, "pi", { ...call, hook_event_name: "tool_result" });
  box.ok(["--undo"]);
  expect(box.read(written)).toBe("mine");
});
