// Three machines do anything in any order. After every step, each still has what it acknowledged, and the remote has
// what was pushed. In the end they agree.
import { readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { generateIdentity, identityToRecipient } from "age-encryption";
import { expect, test } from "vitest";
import { seeded } from "../support/random.js";
import { BIN, hashes, ROOT, sandbox } from "../support/sandbox.js";
import { bulk, exchange, KEY, machine as newMachine, objects, rot, turn } from "./machines.js";

const SEEDS = (process.env.BACKUP_SEEDS ?? "1,2").split(",").map(Number);
const STEPS = 70;
const WEIGHTS = {
  begin: 2,
  append: 7,
  import: 3,
  note: 2,
  rename: 1,
  delete: 2,
  prune: 1,
  leak: 2,
  scrub: 2,
  pack: 1,
  push: 7,
  pull: 7,
  kill: 2,
  pullHalfCopied: 1,
  damage: 3,
  newKey: 1,
  loseLaptop: 1,
  clean: 2,
};

/** Every prompt and every line of a note is a word of its own. */
async function wordsIn(machine, id) {
  const noted = (await machine.store.notes(id)).flatMap(({ content }) => content.split("\n").filter(Boolean));
  return [...(await machine.prompts(id)), ...noted];
}

async function allWords(machine) {
  const words = new Set();
  for (const { id } of await machine.sessions())
    for (const word of await wordsIn(machine, id)) words.add(word);
  return words;
}

const lacking = (owed, held) => [...owed].filter((word) => !held.has(word));

test.each(SEEDS)(
  "three machines lose nothing at any step, and converge (BACKUP_SEEDS=%i)",
  async (seed) => {
    const random = seeded(seed);
    const shared = sandbox();
    const url = join(shared.root, "remote");
    const keys = [];
    const settings = { url };
    const all = [];
    const files = [[], []];
    const log = [];
    /** The words that a push has sent, and those that any machine has deleted, or deleted or pruned. */
    const [pushed, deleted, removed] = [new Set(), new Set(), new Set()];
    const scrubbed = new Set();
    let count = 0;
    const word = () => `w${++count}`;
    const addMachine = async () =>
      Object.assign(await newMachine(`m${++count}`, settings), { owed: new Set() });
    const withSession = (act) => async (machine) => {
      const sessions = (await machine.sessions()).sort((x, y) => x.createdAt.localeCompare(y.createdAt));
      return sessions.length > 0 ? act(machine, random.pick(sessions).id) : undefined;
    };
    async function append(machine, session) {
      const said = word();
      machine.owed.add(said);
      return `${await machine.say(session, said)} ${said}`;
    }
    async function removing(machine, remove) {
      const before = await allWords(machine);
      await remove();
      const gone = lacking(before, await allWords(machine));
      for (const each of gone) [machine.owed.delete(each), removed.add(each)];
      return gone;
    }

    const actions = {
      begin: (machine) => append(machine, `session-${count}`),
      append: withSession(append),
      async import(machine) {
        const number = random.below(files.length);
        files[number].push(word());
        const words = files[number].slice(0, 1 + random.below(files[number].length));
        const id = await machine.importFile(number + 1, words);
        for (const each of words) machine.owed.add(each);
        return `${id} ${words}`;
      },
      note: withSession(async (machine, id) => {
        const said = word();
        await machine.note(id, `${said}\n`);
        machine.owed.add(said);
        return `${id} ${said}`;
      }),
      rename: withSession(async ({ store }, id) => (await store.rename(id, `name-${word()}`)).id),
      delete: withSession(async (machine, id) => {
        for (const each of await wordsIn(machine, id)) deleted.add(each);
        await removing(machine, () => machine.store.delete(id));
        return id;
      }),
      prune: withSession(async (machine, id) => {
        const options = {
          olderThanDays: 0,
          includeRecent: true,
          allProjects: true,
          archived: "both",
          only: [id],
        };
        await removing(machine, () => machine.store.prune({ ...options, action: "delete" }));
        return id;
      }),
      leak: withSession(async (machine, id) => {
        const [session, said] = [await machine.store.session(id), word()];
        // A scrub keeps a secret out of pulls and imports, and not out of what is appended here.
        scrubbed.delete(machine);
        await session.append([...turn(said, bulk(KEY)), { role: "assistant", content: `It is ${KEY}` }]);
        await session.close();
        machine.owed.add(said);
        return `${id} ${said}`;
      }),
      async scrub(machine) {
        const { secrets, skipped, remotes } = await machine.store.scrubSecrets();
        expect(skipped).toEqual([]);
        for (const { command } of remotes.flatMap(({ left }) => left)) expect(command).toMatch(/--machine/);
        if (secrets.length > 0) scrubbed.add(machine);
      },
      pack: async ({ store }) => void (await store.pack()),
      async push(machine) {
        expect((await machine.push()).failed).toEqual([]);
        for (const each of await allWords(machine)) pushed.add(each);
      },
      async pull(machine) {
        expect((await machine.pull()).failed).toEqual([]);
        for (const each of await allWords(machine)) machine.owed.add(each);
      },
      async kill(machine) {
        const args = random.pick([["--push"], ["--pull"], ["--clean-remote", "--yes"]]);
        if (args.length > 1) for (const each of deleted) pushed.delete(each);
        const env = { KILL_AT: String(1 + random.below(40)) };
        machine.exec(process.execPath, ["--require", join(ROOT, "test/support/kill-at.cjs"), BIN, ...args], {
          env,
        });
        return `${args[0]} at ${env.KILL_AT}`;
      },
      async pullHalfCopied(machine) {
        const late = objects(url).filter(() => random.below(3) === 0);
        const contents = late.map((path) => readFileSync(path));
        for (const [index, path] of late.entries())
          random.below(2) ? rmSync(path) : writeFileSync(path, contents[index].subarray(0, 90));
        await machine.pull().catch((error) => expect(error.message).toMatch(/has no manifest yet/));
        for (const [index, path] of late.entries()) writeFileSync(path, contents[index]);
      },
      /** The disk harms a file that has been pushed. Anything may run before the pull that mends it. */
      damage: withSession(async (machine, id) => {
        await machine.store.unpack({ session: id });
        await actions.push(machine);
        const { transcript } = await machine.store.inspect(id);
        const at = random.below(statSync(transcript).size);
        const blob = random.pick(objects(join(machine.home, "blobs")).sort());
        const [harm, act] = random.pick(
          Object.entries({
            cut: () => truncateSync(transcript, at),
            rot: () => rot(transcript, at),
            lose: () => rmSync(transcript),
            blob: () => rmSync(blob),
          }),
        );
        act();
        const [first, run] = random.pick(
          Object.entries({
            nothing() {},
            push: () => machine.push(),
            scrub: () => machine.store.scrubSecrets(),
            clean: () => actions.clean(machine),
          }),
        );
        await run();
        await machine.findings();
        await actions.pull(machine);
        return `${id} ${harm} at ${at}, then ${first}`;
      }),
      async newKey() {
        keys.push(await generateIdentity());
        settings.identityFile = shared.write("keys", keys.join("\n"));
        settings.recipients = [await identityToRecipient(keys.at(-1))];
        for (const machine of all) await machine.configure(settings);
      },
      async loseLaptop(machine) {
        const laptop = await addMachine();
        all[all.indexOf(machine)] = laptop;
        scrubbed.delete(machine);
        await actions.pull(laptop);
        if (random.below(2) === 0)
          await actions.clean(laptop, machine.name).catch((error) => expect(error.code).toBe("not_found"));
        return `for ${laptop.name}`;
      },
      async clean({ store }, machine) {
        for (const each of deleted) pushed.delete(each);
        await store.cleanRemote({ machine });
      },
    };
    const deck = Object.entries(WEIGHTS).flatMap(([name, weight]) => Array(weight).fill(name));

    let lastRestored;
    async function checkNothingIsLost() {
      const story = log.join("\n");
      for (const machine of all)
        expect(lacking(machine.owed, await allWords(machine)), `${machine.name} after\n${story}`).toEqual([]);
      const state = JSON.stringify([hashes(url), pushed.size]);
      if (state === lastRestored) return;
      lastRestored = state;
      const laptop = await newMachine("restored", settings);
      expect((await laptop.pull()).failed, story).toEqual([]);
      expect(lacking(pushed, await allWords(laptop)), `the remote after\n${story}`).toEqual([]);
      await laptop.store.close();
    }

    await actions.newKey();
    for (let n = 0; n < 3; n++) all.push(await addMachine());
    for (const action of ["begin", "push", "pull"]) for (const machine of all) await actions[action](machine);
    for (let step = 0; step < STEPS; step++) {
      const [machine, name] = [random.pick(all), random.pick(deck)];
      log.push(`${machine.name} ${name}`);
      const what = await actions[name](machine).catch((error) => {
        error.message += `\n${log.join("\n")}`;
        throw error;
      });
      if (typeof what === "string") log.push(`${log.pop()} ${what}`);
      await checkNothingIsLost();
    }
    for (let round = 0; round < 3; round++) await exchange(...all);
    await checkNothingIsLost();

    const story = log.join("\n");
    const everyWord = new Set();
    for (const machine of all) for (const each of await allWords(machine)) everyWord.add(each);
    for (const machine of all) {
      const missing = lacking(everyWord, await allWords(machine)).filter(
        (each) => !removed.has(each) && !deleted.has(each),
      );
      expect(missing, `${machine.name} after\n${story}`).toEqual([]);
      expect(await machine.findings(), story).toEqual([]);
      expect((await machine.push()).uploadedBytes, story).toBe(0);
    }
    // These machines share one disk, so another of them may have written a readable copy into a project.
    for (const { store } of scrubbed) {
      const places = (await store.scanSecrets()).secrets.flatMap((secret) => secret.places);
      expect(
        places.filter(({ kind }) => kind !== "copy" && kind !== "remote"),
        story,
      ).toEqual([]);
    }

    // A session that never parted, and was never removed, has one name.
    const names = await Promise.all(all.map((machine) => machine.sessions()));
    const parted = new Set(
      names.flat().flatMap(({ id, forkedFrom }) => (forkedFrom ? [id, forkedFrom.id] : [])),
    );
    const isPlain = (id) => !parted.has(id) && !new RegExp(`(delete|prune) ${id}`).test(story);
    const named = names.map((sessions) =>
      sessions.flatMap(({ id, name }) => (isPlain(id) ? `${id} ${name}` : [])).sort(),
    );
    expect(named, story).toEqual([named[0], named[0], named[0]]);
  },
  400_000,
);
