/** Harms a store's files as a disk might, and judges whether turnlog notices. */
import { readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { expect } from "vitest";
import { tree } from "../../support/project.js";
import { collect, hashes } from "../../support/sandbox.js";
import { mend } from "./oracle.js";
import { randomFor, trial } from "./scale.js";
import { using, world } from "./world.js";

export const TARGETS = {
  transcripts: /^sessions\/[^.]+\.(msgpack|jsonl)$/,
  ledgers: /ledger\.msgpack$/,
  "store.log": /^store\.log$/,
  sidecars: /\.meta\.json$|\.usage\.jsonl$|^sync\.jsonl$|baseline$/,
  blobs: /^blobs\//,
  "the index": /^index\.db$/,
};

const HARMS = {
  "a flipped bit"(bytes, at, random) {
    bytes[at] ^= 1 << random.below(8);
  },
  "a zeroed range": (bytes, at, random) =>
    bytes.fill(0, at, Math.min(bytes.length, at + 1 + random.below(600))),
};

function questionsFor(sessions, blobs) {
  const each = (items, name, ask) => items.map((item) => [`${name} ${item}`, (store) => ask(store, item)]);
  const ids = sessions.map(({ id }) => id);
  return [
    ["list", async (store) => (await store.list({ roots: false })).sessions],
    ["usage", (store) => store.usage()],
    ["experiences", (store) => store.experiences()],
    ["checkpoints", (store) => store.workspace().checkpoints()],
    ["restore", (store) => store.workspace().restore(1, { dryRun: true })],
    ...each(["heron", "gamma", "shared went"], "search", (store, words) => store.search(words)),
    ...each(ids, "events", (store, id) => collect(store.events(id))),
    ...each(ids, "request", (store, id) => store.project(id, { to: "anthropic" })),
    ...each(blobs, "artifact", async (store, blob) => Buffer.from(await store.artifact(blob)).toString()),
  ];
}

/** Each answer, and whether anything that came with it told of damage. */
function answers(box, questions, open) {
  const askAll = async (store) => {
    const all = new Map();
    for (const [name, ask] of questions) {
      box.warnings.length = 0;
      const value = await ask(store).catch((error) => {
        expect(error.name, `${name}: ${error.stack}`).toBe("TurnlogError");
        box.warnings.push(error);
      });
      const marked = name === "list" && value?.some(({ damaged }) => damaged > 0);
      all.set(name, { value, told: marked || box.warnings.length > 0 });
    }
    return all;
  };
  return using(box, askAll, open);
}

/** Gives, for each trial, what the damage came to. `open` is the `openStore` under test. */
export async function damage(target, format, trials, open) {
  const box = await world(format, { prepare: (_, store) => store.compact("main") });
  const random = randomFor(`damage ${target} ${format}`);
  const { sessions } = await using(box, (store) => store.list({ roots: false }));
  const stored = Object.keys(hashes(box.home));
  const blobs = stored.filter((name) => TARGETS.blobs.test(name)).map((name) => name.slice(-64));
  const [questions, files] = [
    questionsFor(sessions, blobs),
    stored.filter((name) => TARGETS[target].test(name)).sort(),
  ];
  const [truth, project] = [await answers(box, questions, open), tree(box.cwd)];
  const differing = (given) =>
    [...given].filter(([name, { value }]) => !isDeepStrictEqual(value, truth.get(name).value));

  const outcomes = [];
  for (let round = 0; round < trials; round++) {
    box.reset();
    const [name, harm] = [random.pick(files), Object.keys(HARMS)[round % 2]];
    const path = join(box.home, name);
    const [sound, { atime, mtimeMs }] = [readFileSync(path), statSync(path)];
    // Most of a small index is empty, and zeroing a zero is no damage.
    const filled = [...sound.keys()].filter((at) => sound[at] !== 0);
    const [bytes, at] = [Buffer.from(sound), random.pick(filled)];
    HARMS[harm](bytes, at, random);
    writeFileSync(path, bytes);
    // A disk that rots leaves a file's time alone. Another program that writes to it does not.
    if (random.below(2) === 0) utimesSync(path, atime, mtimeMs / 1000);

    await trial(`${harm} at byte ${at} of ${name}`, async () => {
      const wrong = differing(await answers(box, questions, open));
      const silent = wrong.filter(([, { told }]) => !told).map(([question]) => question);
      // SQLite has no checksums, so this much is known: in the index, only the doctor finds every flipped bit.
      if (target !== "the index") expect(silent, "wrong answers with no warning").toEqual([]);
      const findings = await mend(box, open);
      if (["transcripts", "ledgers", "store.log", "blobs"].includes(target))
        expect(findings, "the doctor's findings").not.toEqual([]);

      const lost = differing(await answers(box, questions, open)).map(([question]) => question);
      if (target === "sidecars" || target === "the index")
        expect(lost, "lost with what is derived").toEqual([]);
      // Whatever else is damaged, a session loses nothing unless its own transcript is.
      const others = lost.filter(
        (question) => question.startsWith("events") && !name.includes(question.slice(7)),
      );
      if (target !== "blobs") expect(others, "other sessions").toEqual([]);
      expect(tree(box.cwd)).toEqual(project);
      outcomes.push(
        silent.length > 0
          ? "wrong until the doctor ran"
          : wrong.length > 0
            ? "reported"
            : "no answer changed",
      );
    });
  }
  return outcomes;
}
