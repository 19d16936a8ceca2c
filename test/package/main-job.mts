// A user's program. It is checked against the installed package's types, and then run.
import assert from "node:assert/strict";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { openStore, type Summary, TurnlogError } from "turnlog";

const warnings: string[] = [];
const store = await openStore({ onWarning: ({ message }) => warnings.push(message) });
const session = await store.session("library");
await session.append({ role: "user", content: "Fix the flaky build" }, { from: "anthropic" });
await session.append([
  { role: "assistant", content: [{ type: "tool_call", id: "c", name: "bash", input: { command: "make" } }] },
  { role: "tool", callId: "c", content: `${"compiling\n".repeat(500)}undefined symbol: frob\n` },
]);
const { request } = await session.project({ to: "anthropic" });
assert.deepEqual(
  request.messages.map(({ role }) => role),
  ["user", "assistant", "user"],
);

writeFileSync("notes.txt", "one\ntwo\nthree\n");
await session.workspace.writeFile("notes.txt", "ONE\ntwo\nthree\n");
appendFileSync("notes.txt", "mine\n");
await session.workspace.undo();
assert.equal(readFileSync("notes.txt", "utf8"), "one\ntwo\nthree\nmine\n");
await session.close();

const found: Summary[] = (await store.search("frob")).sessions;
assert.equal(found[0]?.name, "library");
// @ts-expect-error This would pass if the types had decayed to `any`.
await assert.rejects(store.project("library", { to: "nobody" }), TurnlogError);
await store.close();
assert.match(warnings.join("\n"), /^Long tool output .* read_artifact.*$/);
console.log(process.version);
