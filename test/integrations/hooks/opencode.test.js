/** The installed plugin, called as opencode's plugin types say that it will be. */
import { copyFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sandbox } from "../../support/sandbox.js";
import { checkpointsOf, fromCache, logged, pathsOf, projectFiles } from "./scene.js";

const HOST = `
import { mkdirSync, renameSync, writeFileSync as write } from "node:fs";
const stored = { ses_resumed: { parentID: "ses_root" } };
const client = { session: { get: async ({ path }) => ({ data: stored[path.id] ?? {} }) } };
const { default: plugin } = await import(process.argv[1]);
const hooks = await plugin.server({ client, directory: process.cwd(), worktree: "/" });
let calls = 0;
const emit = (type, properties) => hooks.event({ event: { type, properties } });
const prompt = (text, sessionID = "ses_root") =>
  hooks["chat.message"]({ sessionID }, { message: {}, parts: [{ type: "text", text: "attached", synthetic: true }, { type: "text", text }] });
async function tool(tool, args, work, sessionID = "ses_root") {
  const call = { tool, sessionID, callID: "call_" + ++calls };
  await hooks["tool.execute.before"](call, { args: Object.freeze(args) });
  if (work() === "fails") await emit("message.part.updated", { part: { type: "tool", ...call, state: { status: "error", input: args } } });
  else await hooks["tool.execute.after"]({ ...call, args }, Object.freeze({ title: "", output: "", metadata: {} }));
}
`;

/** Runs a script in a process that has loaded the plugin, and has not been told where the store is. */
function play(box, script) {
  const plugin = join(box.root, "plugin.mjs");
  copyFileSync(join(box.userHome, ".config/opencode/plugins/turnlog.js"), plugin);
  const { status, stdout, stderr } = box.exec(
    process.execPath,
    ["--input-type=module", "-e", HOST + script, plugin],
    {
      env: { TURNLOG_HOME: undefined },
    },
  );
  expect({ status, stdout, stderr }).toEqual({ status: 0, stdout: "", stderr: "" });
}

function scene() {
  const box = sandbox();
  box.ok(["--install-hooks", "opencode"]);
  return box;
}

test("undoing a turn takes back its writes, edits, patches, commands and other tools' work", () => {
  const box = scene();
  box.write("a", "old");
  const before = projectFiles(box);
  play(
    box,
    `await prompt("Do it all");
    await tool("write", { filePath: process.cwd() + "/b", content: "b" }, () => write("b", "b"));
    await tool("edit", { filePath: "a", oldString: "old", newString: "new" }, () => write("a", "new"));
    await tool("apply_patch", { patchText: "*** Begin Patch\\n*** Add File: c\\n+c\\n*** End Patch" }, () => write("c", "c"));
    await tool("bash", { command: "mv a d", workdir: "." }, () => renameSync("a", "d"));
    await tool("files_write", {}, () => write("e", "e"));
    await tool("question", {}, () => write("mine", "mine"));
    await emit("session.idle", { sessionID: "ses_root" });`,
  );
  expect(checkpointsOf(box).map(({ tool, observed, prompt }) => [tool, observed, prompt])).toEqual([
    ["write", false, "Do it all"],
    ["edit", false, "Do it all"],
    ["apply_patch", false, "Do it all"],
    ["bash", true, "Do it all"],
    ["files_write", true, "Do it all"],
  ]);
  box.ok(["--undo", "--turn", "--session", "ses_root"]);
  expect(projectFiles(box)).toEqual({ ...before, mine: expect.any(String) });
});

test("the writes of child sessions, new or resumed, are part of the root's turn", () => {
  const box = scene();
  play(
    box,
    `await prompt("Delegate");
    await emit("session.created", { info: { id: "ses_child", parentID: "ses_root" } });
    await emit("session.created", { info: { id: "ses_grandchild", parentID: "ses_child" } });
    for (const id of ["ses_child", "ses_grandchild", "ses_resumed"]) {
      await prompt("Help", id);
      await tool("write", { filePath: id }, () => write(id, id), id);
    }`,
  );
  expect(new Set(checkpointsOf(box).map(({ sessionId }) => sessionId)).size).toBe(3);
  box.ok(["--undo", "--turn", "--session", "ses_root"]);
  expect(projectFiles(box)).toEqual({});
});

test("a tool that fails or is refused is closed at once, as unconfirmed", () => {
  const box = scene();
  play(
    box,
    `await tool("bash", { command: "make" }, () => (write("half", ""), "fails")); write("mine", "mine");`,
  );
  expect(checkpointsOf(box)).toMatchObject([{ unconfirmed: true }]);
  expect(pathsOf(box)).toEqual([["half"]]);
});

test("the end of a turn looks for the session in opencode's database", () => {
  const box = scene();
  play(box, `await emit("session.idle", { sessionID: "ses_root" });`);
  const database = join(box.userHome, ".local/share/opencode/opencode.db");
  expect(logged(box)).toMatchObject([{ code: "not_found", message: expect.stringContaining(database) }]);
});

test("the plugin never throws, with odd events or with turnlog gone", () => {
  const box = sandbox();
  fromCache(box).ok(["--install-hooks", "opencode"]);
  rmSync(box.home, { recursive: true });
  play(
    box,
    `await emit("session.created"); await emit("message.part.updated", {}); await emit("session.idle", {});
    await hooks["chat.message"]({ sessionID: "ses_root" }, {});
    await tool("write", { filePath: "a", content: "x".repeat(1e6) }, () => write("a", "written"));
    await tool("bash", { big: 1n }, () => {});`,
  );
  expect(box.read("a")).toBe("written");
});
