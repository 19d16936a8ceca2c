// A filter chooses the same sessions in a list, a search, a usage report, a prune, a push and a pull.
import { join } from "node:path";
import { expect, test } from "vitest";
import { FILTER_OPTIONS } from "../../src/catalog/filter.ts";
import { jsonl, PLAIN_REMOTES, sandbox } from "../support/sandbox.js";
import { claudeCode, uuid } from "../support/transcripts.js";

const ALL = { allProjects: true, archived: "both", roots: false, limit: 100 };
const NATIVE = ["child", "grouped", "hidden", "nested", "plain", "shared", "sibling", "worktree"];
const EVERYONE = [...NATIVE, "old"].sort();
const except = (...names) => EVERYONE.filter((name) => !names.includes(name));

/** For each filter, its values and the sessions that each must choose. A new filter needs a row. */
const CASES = {
  allProjects: [[{ allProjects: true }, EVERYONE]],
  project: [
    [{ project: "." }, except("nested", "sibling", "worktree", "old")],
    [{ project: ["inner", "../other"] }, ["nested", "sibling"]],
  ],
  repo: [[{ repo: true }, except("nested", "sibling", "old")]],
  archived: [
    [{ archived: true }, ["hidden"]],
    [{ archived: false }, except("hidden")],
  ],
  roots: [[{ roots: true }, except("child")]],
  children: [[{ children: "plain" }, ["child"]]],
  profile: [[{ profile: ["reviewer", "tester"] }, ["grouped", "shared"]]],
  group: [[{ group: "team" }, ["grouped"]]],
  source: [
    [{ source: "claude-code" }, ["old"]],
    [{ source: ["turnlog", "codex"] }, NATIVE],
  ],
  metadata: [[{ metadata: { share: true } }, ["shared"]]],
  model: [[{ model: ["OPUS", "claude-test"] }, ["old", "shared"]]],
  branch: [[{ branch: ["topic", "absent"] }, ["worktree"]]],
  since: [[{ since: new Date("2026-06-01") }, NATIVE]],
  until: [[{ until: new Date("2026-06-01") }, ["old"]]],
};

async function scene() {
  const box = sandbox(PLAIN_REMOTES);
  const git = (...args) => box.exec("git", ["-c", "user.name=a", "-c", "user.email=a@b", ...args]);
  git("init", "-q");
  git("commit", "-q", "--allow-empty", "-m", "first");
  git("worktree", "add", "-q", "-b", "topic", "../tree");
  for (const folder of ["inner", "../other"]) git("init", "-q", folder);
  const store = await box.open();
  const options = {
    plain: {},
    child: { parent: "plain" },
    hidden: {},
    grouped: { profile: "tester" },
    shared: { profile: "reviewer", metadata: { share: true } },
    nested: { workdir: "inner" },
    sibling: { workdir: "../other" },
    worktree: { workdir: "../tree" },
  };
  const names = new Map();
  // Each session's input is a power of two, so a total says which sessions it counts.
  for (const [name, given] of Object.entries(options)) {
    const session = await store.session(name, given);
    const reply = { role: "assistant", content: "ok", model: name === "shared" ? "opus" : "small" };
    await session.append([
      { role: "user", content: "heron" },
      { ...reply, usage: { input: 2 ** (8 + NATIVE.indexOf(name)), output: 1 } },
    ]);
    if (name === "worktree") await session.workspace.capture(() => box.write("../tree/file", "text"));
    await session.close();
    names.set(session.id, name);
  }
  await store.archive("hidden");
  await store.group("grouped", "team");
  const file = claudeCode({ id: uuid(1) });
  file.prompt("heron");
  file.tool("Bash", { command: "ls" }, "ok");
  names.set((await store.import(box.write("../old.jsonl", jsonl(file.lines)))).sessions[0].id, "old");
  return { box, store, named: (ids) => ids.map((each) => names.get(each.id ?? each)).sort() };
}

test("every filter has a case", () => {
  expect(Object.keys(CASES).sort()).toEqual(Object.keys(FILTER_OPTIONS).sort());
});

test.each(Object.values(CASES).flat())("%j chooses the same sessions everywhere", async (filter, wanted) => {
  const { box, store, named } = await scene();
  const { limit, ...defaults } = { ...ALL, allProjects: filter.project || filter.repo ? undefined : true };
  const given = { ...defaults, ...filter };
  const remote = (name) => join(box.root, name);

  const { input } = (await store.usage(filter)).total;
  const counted = [...NATIVE.filter((_, bit) => input & (2 ** (8 + bit))), ...(input % 256 ? ["old"] : [])];
  await store.push({ remote: remote("whole") });
  const laptop = await box.open({ home: remote("laptop") });
  // The children of a session can be asked for once that session is here.
  if (filter.children) await laptop.pull({ remote: remote("whole"), roots: true });
  expect({
    list: named((await store.list({ ...given, limit })).sessions),
    search: named((await store.search("heron", { ...given, limit })).sessions),
    usage: counted.sort(),
    push: named((await store.push({ remote: remote("part"), ...filter })).sessions),
    pull: named((await laptop.pull({ remote: remote("whole"), ...filter })).created),
  }).toEqual({ list: wanted, search: wanted, usage: wanted, push: wanted, pull: wanted });

  // A prune chooses among roots, and takes each with its descendants.
  const { roots: _, ...ofRoots } = given;
  const pruning = { olderThanDays: 0, includeRecent: true, includeShared: true };
  if ("roots" in filter || "children" in filter)
    await expect(store.prune({ ...pruning, ...filter })).rejects.toMatchObject({ code: "bad_usage" });
  else expect(named((await store.prune({ ...pruning, ...ofRoots })).sessions)).toEqual(wanted);
});

test("a project's checkpoints and experiences travel without those of a repository nested in it", async () => {
  const { box, store } = await scene();
  for (const folder of [".", "inner"]) await store.workspace(folder).writeFile("file", folder);
  await store.addExperience("outer", { session: "plain" });
  await store.addExperience("inner", { session: "nested" });
  const remote = join(box.root, "remote");
  expect(await store.push({ remote, project: "." })).toMatchObject({ ledgers: 1, experiences: 1 });
  await store.push({ remote });
  const laptop = await box.open({ home: join(box.root, "laptop") });
  expect(await laptop.pull({ remote, project: "." })).toMatchObject({ ledgers: 1, experiences: 1 });
});

test("a filter flag that is repeated means any of them, and any other is refused", async () => {
  const { box, named } = await scene();
  const list = ["--list-sessions", "--all-projects"];
  expect(named(box.json([...list, "--profile", "tester", "--profile", "reviewer"]).sessions)).toEqual([
    "grouped",
    "shared",
  ]);
  const roles = (...names) =>
    box.json(["--search-sessions", "ok", ...names.flatMap((name) => ["--role", name])]).hits;
  expect(new Set(roles("tool", "assistant").map(({ role }) => role))).toEqual(new Set(["tool", "assistant"]));
  expect(new Set(roles("tool", "user").map(({ role }) => role))).toEqual(new Set(["tool"]));
  expect(box.run([...list, "-n", "1", "--limit", "2"])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/given twice/),
  });
});
