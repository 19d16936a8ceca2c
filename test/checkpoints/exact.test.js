import { cpSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { numbered, project, tree } from "../support/project.js";

const FILES = {
  "image.png": Buffer.from("89504e470d0a1a0a0000000d49484452ff00fe", "hex"),
  "latin1.txt": Buffer.from("caf\xe9\nna\xefve\n", "latin1"),
  "crlf.txt": "\ufeffone\r\ntwo\r\nthree",
  "run.sh": "#!/bin/sh\n",
  "src/a.txt": numbered(30),
  "src/deep/b.txt": "b\n",
  empty: "",
};
const SETUP =
  "chmod 755 run.sh; chmod 750 src/deep; ln -s src/a.txt link; ln -s nowhere dangling; echo shared > one; ln one two";

const SCRIPTS = {
  "binary, Latin-1 and CRLF edits":
    "printf '\\377\\0' >> image.png; LC_ALL=C sed -i s/caf/the/ latin1.txt; sed -i s/two/2/ crlf.txt",
  "a last newline added and removed": "echo >> crlf.txt; printf 'x' > run.sh; echo now > empty",
  "edits far apart": "sed -i -e 2d -e 's/line 15/x/' -e '29a\\\nnew' src/a.txt",
  modes: "chmod 644 run.sh; chmod 755 empty",
  "links made, changed and removed":
    "ln -sfn run.sh link; rm dangling; ln -s src new; rm empty; ln -s one empty",
  "a link replaced by a file": "sed -i s/line/LINE/ link",
  "creations, in new folders": "mkdir -p x/y/z; echo new > x/y/z/file; touch x/nothing",
  "deletions, of a whole folder": "rm -r src empty image.png",
  renames: "mv src lib; mv run.sh empty",
  "a file that became a folder, and a folder a file":
    "rm run.sh; mkdir run.sh; echo in > run.sh/in; rm -r src; echo file > src",
  "a folder that became a link": "mv src/deep moved; ln -s ../moved src/deep",
  "odd names": `echo 1 > 'a b'; echo 2 > "q\\"t"; echo 3 > "$(printf 'tab\\there')"; echo 4 > 日本語; echo 5 > ./-n`,
  "a write through a hard link": "echo more >> one",
  "a hard link broken": "sed -i s/shared/mine/ one",
  "a hard link removed, and another made": "rm two; ln run.sh also.sh",
  "both names of a file removed": "rm one two",
  "a folder that cannot be written": "echo x > src/deep/c; chmod 555 src/deep",
};

test.each(Object.entries(SCRIPTS))("undo and redo are exact for %s", async (_, script) => {
  const box = await project(FILES);
  box.sh(SETUP);
  const before = box.tree();
  await box.shell(script);
  const after = box.tree();
  expect(after).not.toEqual(before);
  for (let round = 0; round < 2; round++) {
    await box.workspace.undo();
    expect(box.tree()).toEqual(before);
    await box.workspace.redo();
    expect(box.tree()).toEqual(after);
  }
  box.sh("chmod -R u+w .");
});

test.each(Object.entries(SCRIPTS).slice(0, 12))("git apply takes the patch of %s", async (_, script) => {
  const box = await project(FILES);
  box.sh(SETUP);
  const copy = join(box.root, "copy");
  cpSync(box.cwd, copy, { recursive: true, verbatimSymlinks: true });
  await box.shell(script);
  const input = box.run(["--checkpoint", "diff", "1"], { encoding: "buffer" }).stdout;
  expect(box.exec("git", ["apply", "--whitespace=nowarn"], { cwd: copy, input })).toMatchObject({
    status: 0,
    stderr: "",
  });
  // A patch knows nothing of folders or hard links.
  const files = (folder) =>
    Object.entries(tree(folder)).flatMap(([path, what]) =>
      what.startsWith("folder") ? [] : [[path, what.replace(/, \d names/, "")]],
    );
  expect(files(copy)).toEqual(files(box.cwd));
});

test("--current compares with the files as they are now, and a terminal gets colour but no stored control", async () => {
  const box = await project({ a: "old\n" });
  await box.workspace.writeFile("a", "agent \x1b]0;title\x07\n");
  box.write("a", "person\n");
  expect(box.ok(["--checkpoint", "diff", "1", "--current"])).toContain("-old\n+person\n");
  expect(box.atTerminal(["--checkpoint", "diff", "1"]).stdout).toContain("\x1b[32m+agent ␛]0;title␇\x1b[39m");
});

test("a write keeps the file's mode and its hard links, follows a link inside the project, and makes folders", async () => {
  const box = await project(FILES);
  box.sh(SETUP);
  const before = box.tree();
  for (const path of ["run.sh", "one", "link", "dangling", "new/folder/file"])
    await box.workspace.writeFile(path, "written");
  expect(["two", "src/a.txt", "nowhere"].map((path) => box.read(path))).toEqual([
    "written",
    "written",
    "written",
  ]);
  expect(statSync(box.path("run.sh")).mode & 0o777).toBe(0o755);
  expect(await box.workspace.writeFile("run.sh", "written")).toEqual({ checkpoint: null });
  await box.workspace.restore(1);
  expect(box.tree()).toEqual(before);
});

test("a merge keeps CRLF, Latin-1 and a mode that the person set", async () => {
  const text = (first, last) => Buffer.from(`${first}\r\n\xe9\r\n\xe8\r\n${last}`, "latin1");
  const box = await project({ a: text("old", "end") });
  await box.workspace.writeFile("a", text("agent", "end"));
  box.write("a", text("agent", "fin\xe9"));
  box.sh("chmod 700 a");
  await box.workspace.undo();
  expect([readFileSync(box.path("a")), statSync(box.path("a")).mode & 0o777]).toEqual([
    text("old", "fin\xe9"),
    0o700,
  ]);
});

test("a folder that the write made stays if the person has put something in it", async () => {
  const box = await project();
  await box.workspace.writeFile("new/deep/agent", "x");
  box.write("new/mine", "y");
  await box.workspace.undo();
  expect(Object.keys(box.tree())).toEqual(["new", "new/mine"]);
});

test("a file that was renamed, and then edited by hand, goes back with the edit", async () => {
  const box = await project({ a: numbered(9) });
  await box.shell("sed -i 1s/.*/agent/ a");
  await box.shell("mv a b");
  box.edit("b", "line 9", "person");
  await box.workspace.restore(1);
  expect(box.tree()).toEqual({ a: expect.stringContaining(numbered(9).replace("line 9", "person")) });
});

test.each([
  ["the file", "rm src/a; ln -s ../../outside/a src/a"],
  ["its folder", "rm -r src; ln -s ../outside src"],
])("a link swapped in for %s is a conflict, and not even force writes through it", async (_, swap) => {
  const box = await project({ "src/a": "old", "src/gone": "gone", "../outside/a": "agent" });
  const [before, outside] = [box.tree(), tree(box.path("../outside"))];
  await box.shell("printf agent > src/a; rm src/gone");
  box.sh(swap);
  await expect(box.workspace.undo()).rejects.toMatchObject({ code: "conflict" });
  await box.workspace.undo({ force: true });
  expect([box.tree(), tree(box.path("../outside"))]).toEqual([before, outside]);
});

test("a hard link swapped in since is not written through", async () => {
  const box = await project({ a: "old", "../outside": "agent" });
  await box.workspace.writeFile("a", "agent");
  box.sh("rm a; ln ../outside a");
  await box.workspace.undo();
  expect([box.read("a"), box.read("../outside")]).toEqual(["old", "agent"]);
});

test("without root's powers, undo gets through what an agent made read-only, and a write respects it", async () => {
  const box = await project({ a: "old", guarded: "mine" });
  box.sh("ln a b; chmod 444 guarded");
  const before = box.tree();
  await box.shell("mkdir -p m/x; echo 1 > m/x/f; chmod -R a-w m; echo new > a; chmod 444 a");
  const run = (...args) => box.runUnprivileged(args, { input: "x" });
  expect(run("--write-file", "guarded")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("permission denied"),
  });
  expect(run("--undo")).toMatchObject({ status: 0 });
  expect(box.tree()).toEqual(before);
});
