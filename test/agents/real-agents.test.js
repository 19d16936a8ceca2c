import { existsSync, readFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fromCache, logged, projectFiles } from "../integrations/hooks/scene.js";
import { REAL_AGENTS } from "./agents.js";
import { LINES, scene } from "./scene.js";

const idOf = (name) => REAL_AGENTS[name].id ?? name;

function hooked(name) {
  const staged = scene(name);
  staged.box.ok(["--install-hooks", idOf(name)]);
  return staged;
}

// Qwen Code refuses `sed -i` on a file that it has not read, Copilot CLI creates no folders, Cline has no undo
// command, and Goose has no hooks. They have tests of their own.
const APART = ["qwen", "copilot-cli", "cline", "goose"];

test.each(Object.keys(REAL_AGENTS).filter((name) => !APART.includes(name)))(
  "%s: a turn is recorded, imported, and undone from outside and from inside",
  (name) => {
    const { box, turn, checkpoints } = hooked(name);
    const before = projectFiles(box);
    const first = turn("Tidy", [
      { write: "src/new.txt", content: "written by the agent\n" },
      { shell: "sed -i 's/^line 1$/first line/' notes.txt" },
      { shell: "mv 'old name.txt' new-name.txt", workdir: "lib" },
      { shell: "rm run.sh" },
    ]);
    expect(first.requests.filter((body) => body.includes("turnlog.js"))).toEqual([]);
    expect(Object.keys(projectFiles(box)).sort()).toEqual(["lib/new-name.txt", "notes.txt", "src/new.txt"]);
    expect(box.read("notes.txt")).toMatch(/^first line\n/);
    box.write("notes.txt", box.read("notes.txt").replace("line 50", "edited by hand"));
    const edited = projectFiles(box);

    const list = checkpoints();
    expect(list.map(({ files }) => files.map(({ change, path }) => `${change} ${path}`))).toEqual([
      ["created src/new.txt"],
      ["modified notes.txt"],
      ["created lib/new-name.txt", "deleted lib/old name.txt"],
      ["deleted run.sh"],
    ]);
    expect(list.map(({ observed }) => observed)).toEqual([false, true, true, true]);
    expect(list.filter(({ unconfirmed, prompt }) => unconfirmed || prompt !== "Tidy")).toEqual([]);

    if (REAL_AGENTS[name].mayDropStop) box.ok(["--sync"]);
    const { sessions } = box.json(["--list-sessions"]);
    expect(sessions).toMatchObject([{ id: list[0].sessionId, source: idOf(name), toolCalls: 4 }]);
    expect(box.ok(["--session-log", sessions[0].id])).toContain("All done.");

    function expectUndone() {
      expect(box.read("notes.txt")).toBe(LINES.replace("line 50", "edited by hand"));
      expect(projectFiles(box)).toEqual({ ...before, "notes.txt": expect.any(String) });
      expect(statSync(box.path("run.sh")).mode & 0o777).toBe(0o755);
      expect(existsSync(box.path("src"))).toBe(false);
    }
    box.ok(["--undo", "--turn"]);
    expectUndone();
    box.ok(["--redo"]);
    expect(projectFiles(box)).toEqual(edited);

    // pi makes no request for a command, so a prompt follows it.
    const { undo, resume } = REAL_AGENTS[name];
    turn(undo, [], ...resume, ...(idOf(name) === "pi" ? ["Go on"] : []));
    expectUndone();
    const { requests } = turn("Again", [{ write: "second.txt", content: "second\n" }], ...resume);
    expect(requests[0]).toMatch(/restored +run\.sh.*removed +src\/new\.txt/);
    expect(checkpoints().at(-1).turnNumber).toBe(3);
    expect(logged(box)).toEqual([]);
  },
);

// The agents run hooks in two ways, as a shell command or as a module, so these two tests take one of each.
test.each(["codex", "pi"])(
  "%s: hooks installed from a cache outlive it, and the agent outlives the hooks",
  (name) => {
    const { box, turn, checkpoints } = scene(name);
    const cached = fromCache(box);
    cached.ok(["--install-hooks", name]);
    cached.clear();
    turn("First", [{ shell: "echo one > one.txt" }]);
    expect(checkpoints()).toMatchObject([{ files: [{ path: "one.txt" }] }]);

    renameSync(box.home, `${box.home}.gone`);
    turn("Second", [{ write: "two.txt", content: "two\n" }]);
    expect(box.read("two.txt")).toBe("two\n");
  },
);

test.each(["gemini", "opencode 2", "kimi-code"])(
  "%s: nothing is recorded once the hooks are uninstalled",
  (name) => {
    const { box, turn, checkpoints } = hooked(name);
    box.ok(["--uninstall-hooks", idOf(name)]);
    for (const [path, text] of Object.entries(REAL_AGENTS[name].settings ?? {}))
      expect(readFileSync(join(box.userHome, path), "utf8")).toBe(text);
    turn("Write", [{ write: "a.txt", content: "a\n" }]);
    expect(box.read("a.txt")).toBe("a\n");
    expect(checkpoints()).toEqual([]);
  },
);

test("codex: patches of several files, patches that fail, and patches sent through the shell", () => {
  const { box, turn, checkpoints } = scene("codex");
  const before = projectFiles(box);
  const patch = (body) => `*** Begin Patch\n${body}*** End Patch\n`;
  box.ok(["--install-hooks", "codex"]);
  turn("Patch", [
    {
      input: patch(
        "*** Update File: notes.txt\n*** Move to: docs/notes.md\n@@\n-line 2\n+second\n*** Delete File: run.sh\n",
      ),
    },
    { input: patch("*** Update File: docs/notes.md\n@@\n-no such line\n+never\n") },
    { shell: `apply_patch <<'EOF'\n${patch("*** Add File: piped.txt\n+piped\n")}EOF`, workdir: "lib" },
  ]);
  box.write("mine.txt", "mine\n");
  expect(
    checkpoints().map(({ tool, unconfirmed, files }) => [tool, unconfirmed, files.map(({ path }) => path)]),
  ).toEqual([
    ["apply_patch", false, ["docs/notes.md", "notes.txt", "run.sh"]],
    ["apply_patch", false, ["lib/piped.txt"]],
  ]);
  box.ok(["--undo", "--turn"]);
  expect(projectFiles(box)).toEqual({ ...before, "mine.txt": expect.any(String) });
});

test.each([
  [
    "gemini",
    "replace",
    { file_path: "notes.txt", instruction: "Rename", old_string: "line 25\n", new_string: "middle\n" },
  ],
  ["kimi-code", "Edit", { path: "notes.txt", old_string: "line 25\n", new_string: "middle\n" }],
  ["cline", "editor", { path: "notes.txt", old_text: "line 25\n", new_text: "middle\n" }],
  ["pi", "edit", { path: "notes.txt", edits: [{ oldText: "line 25\n", newText: "middle\n" }] }],
  ["old pi", "edit", { path: "@notes.txt", edits: [{ oldText: "line 25\n", newText: "middle\n" }] }],
  ["opencode 2", "edit", { path: "notes.txt", oldString: "line 25\n", newString: "middle\n" }],
])("%s: an edit by its %s tool is captured by name", (name, tool, input) => {
  const { box, turn, checkpoints } = hooked(name);
  const read = name === "kimi-code" ? [{ tool: "Read", input: { path: "notes.txt" } }] : [];
  turn("Edit the notes", [...read, { tool, input }]);
  expect(checkpoints()).toMatchObject([
    { tool, observed: false, unconfirmed: false, files: [{ path: "notes.txt", added: 1 }] },
  ]);
  box.ok(["--undo"]);
  expect(box.read("notes.txt")).toBe(LINES);
});

test("pi: a path keeps its @ and its wide space, and an edit finds another spelling of a name", () => {
  const { box, turn } = hooked("pi");
  box.write("it\u2019s.txt", "old\n");
  const before = projectFiles(box);
  turn("Write", [
    { write: "@types/a\u3000b.d.ts", content: "new\n" },
    { tool: "edit", input: { path: box.path("it's.txt"), edits: [{ oldText: "old", newText: "new" }] } },
  ]);
  expect([box.read("@types/a\u3000b.d.ts"), box.read("it\u2019s.txt")]).toEqual(["new\n", "new\n"]);
  box.ok(["--undo", "--turn"]);
  expect(projectFiles(box)).toEqual(before);
});
