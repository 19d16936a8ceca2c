/** What must be true of a store, however a command on it came to an end. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { expect } from "vitest";
import { sha256 } from "../../../src/model/ids.ts";
import { isTemporary } from "../../../src/storage/files.ts";
import { runFixes } from "../../support/doctor.js";
import { tree } from "../../support/project.js";
import { collect, hashes } from "../../support/sandbox.js";
import { using } from "./world.js";

/** These differ from run to run, or are added by recovering. */
const BOOKKEEPING = ["header", "status", "cursor", "repair"];

export const STACK_TRACE = /^\s+at .*:\d+|bug in turnlog/m;

/** An envelope names no readable copy if none could be written. That is warned of, and the artifact is whole. */
const withoutCopies = (content) => content && JSON.stringify(content).replace(/ path=\S+(?= artifact=)/g, "");

/** A compaction is two records, and either does without the other. */
function gistOf(records) {
  const isThere = (seq) => records.some((record) => record.seq === seq && record.type === "compaction");
  return records
    .filter(
      ({ type, cause, compaction }) =>
        !BOOKKEEPING.includes(type) && !(cause === "compact" && isThere(compaction)),
    )
    .map(({ type, cause, role, content, blobs }) => ({
      type: cause === "compact" ? "compaction" : type,
      role,
      content: withoutCopies(content),
      blobs,
    }));
}

/** All that a person would miss. It fails if a record has lost a blob, or a search a session. */
export function look(box) {
  return using(box, async (store) => {
    const seen = { sessions: {}, parents: {}, seqs: {}, formats: {}, requests: {} };
    const { sessions } = await store.list({ allProjects: true, roots: false });
    const keyOf = ({ id, name, copyOf }) => name ?? (copyOf ? `copy of ${copyOf}` : id);
    const findable = [];
    for (const summary of sessions) {
      const parent = sessions.find(({ id }) => id === summary.parentId);
      // An interrupted copy may leave children whose parent never came. Nothing leads to them.
      const key = summary.copyOf && summary.parentId && !parent ? undefined : keyOf(summary);
      const records = await collect(store.events(summary.id));
      for (const blob of records.flatMap(({ blobs = [] }) => blobs))
        expect(sha256(await store.artifact(blob))).toBe(blob);
      if (records.some(({ content }) => JSON.stringify(content)?.includes("heron")))
        findable.push(summary.id);
      if (!key) continue;
      seen.sessions[key] = gistOf(records);
      seen.seqs[key] = records.flatMap(({ type, seq }) => (type === "message" ? [seq] : []));
      seen.formats[key] = summary.format;
      if (parent) seen.parents[key] = keyOf(parent);
    }
    const found = await store.search('"heron"');
    expect(found.sessions.map(({ id }) => id).sort()).toEqual(findable.sort());
    const { checkpoints } = await store.workspace().checkpoints();
    const files = Object.entries(tree(box.cwd)).filter(([path]) => !isTemporary(path.split("/").at(-1)));
    return {
      ...seen,
      requests:
        seen.sessions.main && (await store.project("main", { to: "anthropic" })).request.messages.length,
      experiences: (await store.experiences()).map(({ text }) => text),
      workspace: {
        files: Object.fromEntries(files),
        checkpoints: checkpoints.map(({ id, action, undone, files }) => ({ id, action, undone, files })),
      },
    };
  });
}

/** The doctor passes, or does once its fixes have been run. Gives what it found. */
export async function mend(box, open) {
  const examine = async () => (await using(box, (store) => store.doctor(), open)).findings;
  const findings = await examine();
  runFixes(box, findings);
  if (findings.length > 0) expect(await examine(), "after the doctor's fixes").toEqual([]);
  return findings;
}

/** Each session is as it was, as it will be, or has grown part of the way. A new one is whole or absent. */
function expectBetween({ scene, before, after }, seen) {
  for (const key of Object.keys({ ...before.sessions, ...after.sessions, ...seen.sessions })) {
    const [was, is, will] = [before, seen, after].map(({ sessions }) => sessions[key]);
    if (isDeepStrictEqual(is, was)) continue;
    const grows = is && will && (was || scene.growing);
    expect(is, `session ${key}`).toEqual(grows ? will.slice(0, Math.max(is.length, was?.length ?? 0)) : will);
  }
  expect(seen.experiences).toEqual(before.experiences);
  // The files and their checkpoints move together, or not at all.
  if (!isDeepStrictEqual(seen.workspace, before.workspace)) expect(seen.workspace).toEqual(after.workspace);
}

const holding = (box, word) =>
  Object.keys(hashes(box.root)).filter((name) => readFileSync(join(box.root, name)).includes(word));

/**
 * Judges the store after a command that printed `stdout` and, if it had `finished`, said that it was done.
 * Gives whether the doctor had anything to mend.
 */
export async function judge(staged, { stdout, finished, staleIndex }) {
  const { box, scene, after, last } = staged;
  const mended = (await mend(box)).length > 0;
  let seen = await look(box);
  expectBetween(staged, seen);
  if (scene.args[0] === "--append") {
    const acknowledged = Array.from(stdout.matchAll(/"seq":(\d+)/g), ([, seq]) => Number(seq));
    expect(seen.seqs[scene.args[1]] ?? [], "acknowledged").toEqual(expect.arrayContaining(acknowledged));
  }
  const gist = ({ seqs: _, ...rest }) => rest;
  if (!finished && (scene.mute || scene.repeats || !isDeepStrictEqual(gist(seen), gist(after)))) {
    const { status, stderr } = await staged.again(seen);
    expect(status, `running it again: ${stderr}`).toBe(0);
    seen = await look(box);
  }
  expect(gist(seen), finished ? "acknowledged" : "after running it again").toEqual(gist(after));

  if (scene.afterwards) {
    await using(box, (store) => scene.afterwards(box, store));
    expect(gist(await look(box)), "afterwards").toEqual(gist(last));
  }
  if (scene.secret) {
    await using(box, async (store) => finished || scene.repeats || [await store.gc(), await store.reindex()]);
    expect(holding(box, scene.secret).filter((name) => !(staleIndex && name.includes("index.db")))).toEqual(
      [],
    );
  }
  return mended;
}
