// Three machines do anything in any order. In the end they agree, and have all that was acknowledged and not deleted.
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { seeded } from "../support/random.js";
import { BIN, ROOT } from "../support/sandbox.js";
import { bulk, exchange, KEY, machines, objects, turn } from "./machines.js";

const SEEDS = (process.env.BACKUP_SEEDS ?? "1,2").split(",").map(Number);
const STEPS = 70;

/** Each session's prompts and note, as one text. Ids may differ between machines, and so may the order in which entries came. */
async function stories(machine) {
  const all = [];
  for (const { id } of await machine.sessions()) all.push((await wordsIn(machine, id)).join(" "));
  return all.sort();
}

async function wordsIn(machine, id) {
  const noted = (await machine.store.notes(id)).flatMap(({ content }) => content.split("\n").filter(Boolean));
  return [...(await machine.prompts(id)).sort(), ...noted];
}

test.each(SEEDS)(
  "three machines converge, and lose nothing (BACKUP_SEEDS=%i)",
  async (seed) => {
    const [all, random] = [await machines(), seeded(seed)];
    /** Every prompt is a word of its own. Those that were acknowledged, and not deleted, are owed. */
    const [owed, files, log] = [new Set(), [[], []], []];
    let count = 0;
    const word = () => `w${++count}`;
    const pushed = () => existsSync(all.url) && objects(all.url, "manifest").length > 0;
    const withSession = (act) => async (machine) => {
      const sessions = (await machine.sessions()).sort((x, y) => x.createdAt.localeCompare(y.createdAt));
      return sessions.length > 0 ? act(machine, random.pick(sessions).id) : undefined;
    };
    async function append(machine, session) {
      const said = word();
      const id = await machine.say(session, said);
      owed.add(said);
      return `${id} ${said}`;
    }

    const actions = {
      begin: (machine) => append(machine, `session-${count}`),
      append: withSession(append),
      async import(machine) {
        const number = random.below(files.length);
        files[number].push(word());
        const words = files[number].slice(0, 1 + random.below(files[number].length));
        const id = await machine.importFile(number + 1, words);
        for (const each of words) owed.add(each);
        return `${id} ${words}`;
      },
      note: withSession(async (machine, id) => {
        const said = word();
        await machine.note(id, `${said}\n`);
        return `${id} ${said}`;
      }),
      rename: withSession(async ({ store }, id) => (await store.rename(id, `name-${word()}`)).id),
      delete: withSession(async (machine, id) => {
        for (const each of await machine.prompts(id)) deleted.add(each);
        await machine.store.delete(id);
        return id;
      }),
      leak: withSession(async (machine, id) => {
        const [session, said] = [await machine.store.session(id), word()];
        // A scrub keeps a secret out of pulls and imports, and not out of what is appended here.
        scrubbed.delete(machine);
        await session.append([...turn(said, bulk(KEY)), { role: "assistant", content: `It is ${KEY}` }]);
        await session.close();
        owed.add(said);
        return `${id} ${said}`;
      }),
      async scrub(machine) {
        const { secrets, remotes } = await machine.store.scrubSecrets();
        expect(remotes.filter(({ rewritten }) => !rewritten)).toEqual([]);
        if (secrets.length > 0) scrubbed.add(machine);
      },
      pack: async ({ store }) => void (await store.pack()),
      push: async (machine) => expect((await machine.push()).failed).toEqual([]),
      pull: async (machine) => pushed() && expect((await machine.pull()).failed).toEqual([]),
      kill(machine) {
        const flag = random.pick(["--push", "--pull"]);
        const env = { KILL_AT: String(1 + random.below(25)) };
        machine.exec(process.execPath, ["--require", join(ROOT, "test/support/kill-at.cjs"), BIN, flag], {
          env,
        });
        return flag;
      },
      async pullHalfCopied(machine) {
        if (!pushed()) return;
        const late = objects(all.url).filter(() => random.below(3) === 0);
        const contents = late.map((path) => readFileSync(path));
        for (const [index, path] of late.entries())
          random.below(2) ? rmSync(path) : writeFileSync(path, contents[index].subarray(0, 90));
        await machine.pull().catch((error) => expect(error.message).toMatch(/has no manifest yet/));
        for (const [index, path] of late.entries()) writeFileSync(path, contents[index]);
      },
    };
    const [deleted, scrubbed] = [new Set(), new Set()];
    const weights = {
      begin: 1,
      append: 7,
      import: 3,
      note: 2,
      rename: 2,
      delete: 1,
      leak: 2,
      scrub: 2,
      pack: 1,
      push: 7,
      pull: 7,
      kill: 1,
      pullHalfCopied: 2,
    };
    const deck = Object.entries(weights).flatMap(([name, weight]) => Array(weight).fill(name));

    // A store that has never met a remote leaves no tombstones.
    for (const machine of all) await actions.begin(machine);
    await exchange(...all);
    for (let step = 0; step < STEPS; step++) {
      const [machine, name] = [random.pick(all), random.pick(deck)];
      const what = await actions[name](machine);
      log.push(`${machine.name} ${name} ${typeof what === "string" ? what : ""}`);
    }
    for (let round = 0; round < 3; round++) await exchange(...all);

    const [first, story] = [all[0], log.join("\n")];
    const told = await stories(first);
    for (const machine of all) {
      expect(await stories(machine), `${machine.name} after\n${story}`).toEqual(told);
      expect(await machine.findings()).toEqual([]);
      expect((await machine.push()).uploadedBytes, story).toBe(0);
    }
    // These machines share one disk, so another of them may have written a readable copy into a project.
    for (const { store } of scrubbed) {
      const places = (await store.scanSecrets()).secrets.flatMap((secret) => secret.places);
      expect(
        places.filter(({ kind }) => kind !== "copy"),
        story,
      ).toEqual([]);
    }
    const kept = new Set(told.flatMap((each) => each.split(" ")));
    expect(
      [...owed].filter((each) => !kept.has(each) && !deleted.has(each)),
      story,
    ).toEqual([]);

    // A session that never parted or was deleted has one name.
    const names = await Promise.all(all.map((machine) => machine.sessions()));
    const parted = new Set(
      names.flat().flatMap(({ id, forkedFrom }) => (forkedFrom ? [id, forkedFrom.id] : [])),
    );
    const named = names.map((sessions) =>
      sessions
        .flatMap(({ id, name }) => (parted.has(id) || story.includes(`delete ${id}`) ? [] : `${id} ${name}`))
        .sort(),
    );
    expect(named, story).toEqual([named[0], named[0], named[0]]);
  },
  240_000,
);
