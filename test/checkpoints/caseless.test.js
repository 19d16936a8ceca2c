// Undo, blame and projects on disks that take several spellings for one name.
import { mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { caselessProject, macProject } from "../support/caseless.js";
import { numbered, project } from "../support/project.js";
import { BIN, jsonl, PLAIN_REMOTES, ROOT } from "../support/sandbox.js";

const FILES = { "Components/a.ts": numbered(9), "Components/Inner/b.ts": "b\n", "button.tsx": "button\n" };
const KILL = ["--require", `${ROOT}/test/support/kill-at.cjs`, BIN];

/** Renames in two steps, since Linux takes a rename between two spellings of one file for no change. */
function respell(box, from, to) {
  renameSync(box.path(from), box.path("between"));
  renameSync(box.path("between"), box.path(to));
}
const names = (box) => Object.keys(box.tree()).sort();

describe.each([
  ["a disk that ignores case", caselessProject],
  ["an imitation of macOS", macProject],
])("on %s", (_, create) => {
  test("renames that change only case are undone and redone", async () => {
    const box = await create(FILES);
    const before = box.tree();
    await box.workspace.capture(() => {
      respell(box, "Components", "components");
      respell(box, "button.tsx", "Button.tsx");
      box.write("Button.tsx", "edited too\n");
    });
    const after = box.tree();
    expect(box.run(["--undo"])).toMatchObject({ status: 0 });
    expect(box.tree()).toEqual(before);
    await box.workspace.redo();
    expect(box.tree()).toEqual(after);
    await box.workspace.undo({ paths: ["Button.tsx"] });
    expect([readdirSync(box.cwd).includes("button.tsx"), box.read("button.tsx")]).toEqual([true, "button\n"]);
  });

  test.each([
    ["only respelled", () => {}, "Components"],
    ["also edited", (box) => box.write("components/Inner/b.ts", "edited\n"), "components"],
  ])(
    "after one file of a folder is undone, whose others were %s, undo goes on",
    async (_, edit, spelling) => {
      const box = await create(FILES);
      const before = box.tree();
      await box.workspace.capture(() => box.write("button.tsx", "earlier\n"));
      await box.workspace.capture(() => {
        respell(box, "Components", "components");
        box.write("components/a.ts", "edited\n");
        edit(box);
      });
      await box.workspace.undo({ paths: ["components/a.ts"] });
      expect(box.tree()).toHaveProperty([`${spelling}/a.ts`], before["Components/a.ts"]);
      await box.workspace.undo();
      await box.workspace.undo();
      expect(box.tree()).toEqual(before);
    },
  );

  test("a rewind gives a name its spelling back", async () => {
    const box = await create(FILES);
    const before = box.tree();
    const session = await box.store.session("work");
    await session.append({ role: "user", content: "Rename it" });
    await box.workspace.capture(() => respell(box, "Components", "components"), { session: session.id });
    await session.close();
    box.ok(["--rewind", "work"]);
    expect(box.tree()).toEqual(before);
  });

  test("a folder gets its spelling back with the files that undo does not know", async () => {
    const box = await create({ ...FILES, "Components/Inner/node_modules/x.js": "x\n" });
    await box.workspace.capture(() => respell(box, "Components", "components"));
    box.write("components/mine.ts", "mine\n");
    const after = box.tree();
    await box.workspace.undo();
    expect(names(box)).toEqual(
      Object.keys(after)
        .map((path) => path.replace(/^c/, "C"))
        .sort(),
    );
    await box.workspace.redo();
    expect(box.tree()).toEqual(after);
  });

  test("an undo of a rename that is killed at any write loses nothing", async () => {
    const box = await create(FILES);
    box.write("Components/node_modules/x.js", "x\n");
    const before = box.tree();
    await box.workspace.capture(() => {
      respell(box, "Components", "components");
      respell(box, "button.tsx", "Button.tsx");
      box.write("Button.tsx", "edited too\n");
    });
    const after = box.tree();
    let at = 1;
    for (; box.exec(process.execPath, [...KILL, "--undo"], { env: { KILL_AT: `${at}` } }).signal; at++) {
      expect(box.read("components/a.ts")).toBe(numbered(9));
      await box.workspace.undo();
      expect(box.tree(), `killed at write ${at}`).toEqual(before);
      await box.workspace.redo();
      expect(box.tree(), `killed at write ${at}`).toEqual(after);
    }
    expect(at).toBeGreaterThan(4);
  });

  test("a tool that misspells a path has one change, under the disk's spelling", async () => {
    const box = await create(FILES);
    const before = box.tree();
    await box.workspace.capture(() => box.edit("Components/a.ts", "line 2", "two"), {
      files: ["COMPONENTS/A.ts"],
    });
    await box.workspace.writeFile("components/new.ts", "new\n");
    const paths = (await box.checkpoints()).map(({ files }) => files.map(({ path }) => path));
    expect(paths).toEqual([["Components/new.ts"], ["Components/a.ts"]]);
    const { path, lines } = await box.workspace.blame("components/A.TS");
    expect([path, lines[0].checkpoint, lines[1].checkpoint]).toEqual(["Components/a.ts", null, 1]);
    await box.workspace.undo({ paths: ["components/a.ts"] });
    await box.workspace.undo();
    expect(box.tree()).toEqual(before);
  });

  test("a tool that names a file may respell it", async () => {
    const box = await create(FILES);
    const before = box.tree();
    await box.workspace.capture(() => respell(box, "button.tsx", "Button.tsx"), { files: ["Button.tsx"] });
    await box.workspace.undo();
    expect(box.tree()).toEqual(before);
  });

  test("a spelling that the person chose since is kept", async () => {
    const box = await create(FILES);
    await box.workspace.capture(() => {
      box.edit("Components/a.ts", "line 2", "two");
      rmSync(box.path("Components/Inner"), { recursive: true });
    });
    respell(box, "Components", "ui");
    respell(box, "ui", "COMPONENTS");
    await box.workspace.undo();
    expect(names(box)).toEqual([
      "COMPONENTS",
      "COMPONENTS/Inner",
      "COMPONENTS/Inner/b.ts",
      "COMPONENTS/a.ts",
      "button.tsx",
    ]);
    expect(box.read("COMPONENTS/a.ts")).toBe(numbered(9));
  });

  test("blame follows a file that the person respelled", async () => {
    const box = await create();
    await box.workspace.writeFile("button.tsx", numbered(3));
    respell(box, "button.tsx", "Button.tsx");
    expect((await box.workspace.blame("Button.tsx")).lines.map(({ checkpoint }) => checkpoint)).toEqual([
      1, 1, 1,
    ]);
  });

  test("sessions whose names differ in case stay apart in a store and in a folder remote", async () => {
    const box = await create();
    const inStore = (name) => ({ env: { ...PLAIN_REMOTES, TURNLOG_HOME: box.path(name) } });
    for (const name of ["Fix", "fix"])
      box.ok(["--append", name], {
        ...inStore("one"),
        input: jsonl([{ role: "user", content: `I am ${name}` }]),
      });
    box.ok(["--push", "./remote"], inStore("one"));
    box.ok(["--pull", "./remote"], inStore("two"));
    for (const name of ["Fix", "fix"])
      expect(box.ok(["--session-log", name], inStore("two"))).toContain(`I am ${name}`);
  });

  test("a deleted file does not come back over another spelling of its name, unless forced", async () => {
    const box = await create(FILES);
    const before = box.tree();
    await box.workspace.capture(() => rmSync(box.path("button.tsx")));
    box.write("Button.tsx", "mine\n");
    const mine = box.tree();
    const { status, stdout } = box.run(["--undo"]);
    expect([status, box.tree()]).toEqual([3, mine]);
    expect(stdout).toContain("this disk takes it and Button.tsx for one name");
    await box.workspace.undo({ force: true });
    expect(box.tree()).toEqual(before);
    await box.workspace.redo();
    expect(box.tree()).toEqual(mine);
  });

  test("a tracked file in an ignored folder survives the undo of its respelling", async () => {
    const box = await create({
      ".gitignore": "dist\n",
      "dist/Kept.js": "kept\n",
      "dist/other.js": "other\n",
    });
    box.sh("git init -q; git config core.ignorecase true; git add -f dist/Kept.js");
    const before = box.tree();
    await box.workspace.capture(() => respell(box, "dist/Kept.js", "dist/kept.js"));
    await box.workspace.undo();
    expect(box.tree()).toEqual(before);
  });

  test("a project is one project in any spelling, and keeps its checkpoints when it is respelled", async () => {
    const box = await create({ "App/.turnlog/.gitignore": "*\n", "App/a": "old\n" });
    box.ok(["--write-file", "a"], { cwd: box.path("App"), input: "new\n" });
    const source = box.write(
      "../claude.jsonl",
      jsonl(
        [
          { role: "user", content: "Write it" },
          {
            role: "assistant",
            content: [
              {
                type: "tool_use",
                id: "t",
                name: "Write",
                input: { file_path: box.path("aPP/NOTES.md"), content: "A note of some length\n" },
              },
            ],
          },
          {
            role: "user",
            content: [{ type: "tool_result", tool_use_id: "t", content: "File created successfully" }],
          },
        ].map((message, index) => ({
          type: message.role,
          sessionId: "s1",
          uuid: `u${index}`,
          parentUuid: index > 0 ? `u${index - 1}` : null,
          timestamp: "2025-01-01T00:00:00.000Z",
          cwd: box.path("app"),
          message,
        })),
      ),
    );
    box.write("App/notes.md", "A note of some length\n");
    box.ok(["--import-session", source]);
    const { sessions } = await box.store.list({ project: box.path("APP") });
    expect(sessions.map(({ workdir }) => workdir)).toEqual([box.path("App")]);
    const options = { cwd: box.path("App") };
    expect(box.json(["--changes", sessions[0].id], options).files.map(({ path }) => path)).toEqual([
      "notes.md",
    ]);
    expect(box.json(["--blame", "notes.md"], options).lines[0].sessionId).toBe(sessions[0].id);

    respell(box, "App", "app");
    box.ok(["--undo"], { cwd: box.path("app") });
    expect(box.read("app/a")).toBe("old\n");
    expect((await box.store.list({ project: box.path("app") })).sessions).toHaveLength(1);
  });

  test.each([[[]], [["--to", "markdown"]]])(
    "exports %j of names that differ in case do not overwrite",
    async (flags) => {
      const box = await create();
      for (const name of ["Fix", "fix"]) box.append(name, [{ role: "user", content: `I am ${name}` }]);
      box.ok(["--export-session", "Fix", "--out", "out", ...flags]);
      const first = box.tree();
      const { status, stderr } = box.run(["--export-session", "fix", "--out", "out", ...flags]);
      expect([status === 0, box.tree()]).toEqual([false, first]);
      expect(stderr).toContain("is not this session's");
    },
  );

  test("what a command unpacks is taken back, and an old file that it moves in is not", async () => {
    const box = await create({ "conf.txt": "mine\n" });
    for (const name of ["new.txt", "conf.txt", "only.txt"]) box.write(`../old/${name}`, `old ${name}\n`);
    box.sh("touch -t 202001010000 ../old/*; tar -C ../old -cf ../old.tar new.txt conf.txt");
    const shell = (command) => box.workspace.capture(() => box.sh(command), { command });
    const before = box.tree();
    await shell("tar xf ../old.tar --no-same-owner --no-same-permissions");
    await box.workspace.undo();
    expect(box.tree()).toEqual(before);
    await shell("mv ../old/only.txt . 2>/dev/null");
    expect((await box.workspace.undo()).skipped).toMatchObject([{ path: "only.txt", cause: "only-copy" }]);
  });
});

test("on a disk without links, undo names a link that it cannot restore, and takes back the rest", async (t) => {
  const box = await caselessProject({ a: "old\n" });
  if (box.disk !== "a real exFAT image") t.skip("needs a disk without links");
  const elsewhere = await project({ a: "old\n" });
  elsewhere.sh("ln -s a link");
  await elsewhere.shell("rm link; echo new > a");
  // The project moves to the disk, with its marker.
  box.sh(`cp -r "${elsewhere.cwd}/." .; rm -r "${elsewhere.cwd}"`);
  const { status, stderr } = box.run(["--undo"], { env: { TURNLOG_HOME: elsewhere.home } });
  expect([status, box.read("a")]).toEqual([0, "old\n"]);
  expect(stderr).toContain("link cannot be taken back: it was a symbolic link");
});

test("a rename between Unicode forms is undone", async () => {
  const box = await macProject({ "caf\u00e9/menu": "menu\n" });
  const before = box.tree();
  await box.workspace.capture(() => respell(box, "caf\u00e9", "cafe\u0301"));
  expect(names(box)).toEqual(["cafe\u0301", "cafe\u0301/menu"]);
  await box.workspace.undo();
  expect(box.tree()).toEqual(before);
});

test("checkpoints of two files that are one name here never cost the file that is here", async () => {
  const box = await project({ "README.md": "same\n", Makefile: "upper\n", makefile: "lower\n" });
  await box.shell("rm Makefile makefile");
  await box.shell("cp README.md readme.md");
  box.sh("rm readme.md");
  const onMac = {
    env: { MAC_FOLDER: box.cwd, NODE_OPTIONS: `--require "${ROOT}/test/support/imitate-mac.cjs"` },
  };
  box.ok(["--undo", "--force"], onMac);
  expect(names(box)).toEqual(["README.md"]);
  expect(box.run(["--undo"], onMac)).toMatchObject({
    status: 3,
    stderr: expect.stringContaining("one name"),
  });
  box.ok(["--undo", "--skip-conflicts"], onMac);
  expect(names(box)).toEqual(["Makefile", "README.md"]);
});

test("where case matters, two spellings are two files", async () => {
  const box = await project({ "Dir/a": "upper\n" });
  mkdirSync(box.path("dir"), { recursive: true });
  box.write("dir/a", "lower\n");
  const before = box.tree();
  await box.shell("rm -rf Dir");
  await box.workspace.undo();
  expect(box.tree()).toEqual(before);
});
