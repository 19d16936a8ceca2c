/** Builds a commit's patch against its first parent, file by file, with the turns behind each hunk. */
import { ABSENT, type FileState } from "../../files/entries.js";
import { statusOf } from "../../files/file-status.js";
import { hunksOf } from "../../files/hunks.js";
import { patchOf, quoted } from "../../files/patch.js";
import type { SecretFinder } from "../../model/text.js";
import { BlobBatch } from "../../storage/blobs.js";
import type { Home } from "../../storage/home.js";
import { type ChangedFile, type FilePatch, joinPatches, kindOf } from "../review/changed-files.js";
import { distinctTurns, type TurnOfWork } from "../review/file-details.js";
import { git, readObjects } from "./git-history.js";
import type { TracedCommit } from "./trace.js";

/** A record of `git diff-tree --raw -z`: both modes, both objects, and a path, or two for a rename. */
const RAW_RECORD = /:(\d+) (\d+) (\w+) (\w+) (?:R\d*\0([^\0]*)|\w+)\0([^\0]*)\0/g;

/** Turns the patch of a file that stayed at `to` into the patch of a file that moved there. */
function asRename(patch: string, from: string, to: string): string {
  const names = `diff --git ${quoted(`a/${from}`)} ${quoted(`b/${to}`)}`;
  const body = patch
    .slice(patch.indexOf("\n") + 1)
    .replace(/^--- .*/m, () => `--- ${quoted(`a/${from}`)}${from.includes(" ") ? "\t" : ""}`);
  return `${names}\nrename from ${quoted(from)}\nrename to ${quoted(to)}\n${body}`;
}

export function commitFiles(
  home: Home,
  top: string,
  commit: TracedCommit,
  find?: SecretFinder,
): ChangedFile[] {
  const parents = git(top, ["rev-parse", `${commit.sha}^@`]).toString();
  const flags = ["--root", "--no-commit-id", "--raw", "-r", "-z", "-M", "--ignore-submodules"];
  const listed = git(top, ["diff-tree", ...flags, ...(/^\w+/.exec(parents) ?? []), commit.sha]);
  const records = [...listed.toString().matchAll(RAW_RECORD)];
  const ids = records.flatMap((record) => record.slice(3, 5)).filter((id) => /[^0]/.test(id));
  const contents = new Map(readObjects(top, ids).map((bytes, index) => [ids[index], bytes]));
  const blobs = new BlobBatch(home);
  const stateOf = (mode = "", id = ""): FileState => {
    const bytes = contents.get(id);
    if (!bytes) return ABSENT;
    if (mode === "120000") return { kind: "link", target: bytes.toString() };
    return { kind: "file", blob: blobs.add(bytes), mode: Number.parseInt(mode.slice(-3), 8) };
  };
  const traced = new Map(commit.files.map((file) => [file.path, file]));
  const patches = records.map(([, oldMode, newMode, oldId, newId, renamedFrom, path = ""]): FilePatch => {
    const change = { path, before: stateOf(oldMode, oldId), after: stateOf(newMode, newId), at: 0 };
    const patch = patchOf([change], blobs, find).toString("latin1");
    const { lines = [], authors = [] } = traced.get(path) ?? {};
    const turns = new Map<number | undefined, TurnOfWork>();
    for (const [index, author] of authors.entries())
      if (author)
        turns.set(lines[index], {
          sessionId: author.rootSessionId,
          number: author.turnNumber,
          prompt: author.prompt,
        });
    const hunkTurns = hunksOf(patch).map((hunk) =>
      distinctTurns(
        hunk.lines.map(({ sign, newNumber }) => (sign === "+" ? turns.get(newNumber) : undefined)),
      ),
    );
    return {
      path,
      change: kindOf(change),
      exact: true,
      details: {
        ...statusOf(change, blobs),
        ...(renamedFrom && { renamedFrom }),
        hunkTurns,
        checkpoints: [],
      },
      patch: renamedFrom ? asRename(patch, renamedFrom, path) : patch,
    };
  });
  return joinPatches(patches).files;
}
