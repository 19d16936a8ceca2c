// Other platforms are only imitated here, by the errors that they are documented to give.
import { expect, test } from "vitest";
import { LIBRARY, sandbox } from "../support/sandbox.js";

/** Runs `work` with storage's modules as `files` and `asyncFs`, once `arrange` has changed `fs`. */
function onPlatform(box, arrange, work) {
  const source = `
    import fs from "node:fs";
    import { syncBuiltinESMExports } from "node:module";
    const failure = (code) => Object.assign(new Error(code), { code, syscall: "any" });
    const refuse = (code) => { throw failure(code); };
    ${arrange}
    syncBuiltinESMExports();
    const [files, asyncFs] = await Promise.all(["files", "async-fs"].map((name) => import(new URL("storage/" + name + ".js", "${LIBRARY}"))));
    ${work}`;
  return box.exec(process.execPath, ["--input-type=module", "-e", source]);
}
const WRITE =
  'files.writeAtomically("new/file", "text", { flush: true }); await asyncFs.flushFolders(["new"]);';

test.each([
  ["EINVAL", 0],
  ["EIO", 1],
])(
  "a folder that cannot be flushed is passed over, and one whose flush fails is not (%s)",
  (code, status) => {
    const arrange = `fs.fsyncSync = () => refuse("${code}"); fs.fsync = (_, done) => done(failure("${code}"));`;
    const { stderr, ...ended } = onPlatform(sandbox(), arrange, WRITE);
    expect([ended.status, stderr.includes(code)]).toEqual([status, status !== 0]);
  },
);

test("on Windows no folder is flushed, and a file that is open elsewhere is replaced once it is free", () => {
  const box = sandbox();
  const arrange = `
    const { renameSync } = fs;
    let tries = 0;
    fs.renameSync = (from, to) => (++tries < 4 ? refuse("EPERM") : renameSync(from, to));
    fs.fsyncSync = fs.fsync = () => refuse("EPERM");`;
  const work = `Object.defineProperty(process, "platform", { value: "win32" }); ${WRITE}`;
  expect([onPlatform(box, arrange, work).stderr, box.read("new/file")]).toEqual(["", "text"]);
});
