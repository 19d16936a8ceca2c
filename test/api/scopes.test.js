// No call in one scope reads or changes another's.
import { existsSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { bothStores } from "../postgres/database.js";
import { collect, hashes, sandbox } from "../support/sandbox.js";

const said = (content) => ({ role: "user", content });
const CONTINUITY = { continuity: true, usagePersist: true };

/** A session with a bit of everything, all of which holds `mark`. The request's id is the same in every scope. */
async function furnish(scope, name, mark) {
  const session = await scope.session(name, { title: `${mark} title`, metadata: { mark } });
  await session.append(said(`heron ${mark}`), { id: "m1", metadata: { mark } });
  await session.append([
    {
      role: "assistant",
      content: [{ type: "tool_call", id: "c", name: "read", input: {} }],
      responseId: `shared-${name}`,
      model: `${mark}-model`,
      usage: { input: 10, output: 1 },
    },
    { role: "tool", callId: "c", content: `${mark} ${name}\n`.repeat(900) },
  ]);
  await session.appendCustom("state", { mark });
  await session
    .tools()
    .call("notes", { action: "write_file", name: "a", content: mark, expected_revision: 0 });
  await session.close();
  await scope.group(name, "team");
  const [blob] = (await collect(scope.events(name))).flatMap(({ blobs }) => blobs ?? []);
  return { id: session.id, blob };
}

const inSession = (work) => async (scope, reference, blob) => {
  const session = await scope.session(reference);
  try {
    return await work(session, blob, reference);
  } finally {
    await session.close();
  }
};

/** Each takes the scope, a reference to a session, and an artifact's id. */
const CALLS = {
  session: inSession(async (session) => [
    await session.messages(),
    await session.custom(),
    session.summary(),
  ]),
  prompt: inSession(async (session) => {
    await session.append(said("news?"));
    return session.project({ to: "anthropic" });
  }),
  edit: inSession((session) => session.edit("m1", said("edited"))),
  ownArtifact: inSession((session, blob) => session.readArtifact(blob)),
  namedBlob: inSession(async (session, blob) => {
    await session.append(said([{ type: "file", mediaType: "text/plain", blob }]));
    return session.readArtifact(blob);
  }),
  tools: inSession(async (session, blob) => [
    await session.tools().call("read_artifact", { id: blob }),
    await session.tools().call("history", { action: "search_contents", query: "heron" }),
    await session.tools().call("search_sessions", { query: "heron" }),
  ]),
  workspace: inSession((session) => session.workspace.checkpoints({ allSessions: true })),
  child: async (scope, parent) => (await scope.session(undefined, { parent })).close(),
  list: (scope) => scope.list({ allProjects: true, archived: "both", roots: false }),
  children: (scope, children) => scope.list({ children }),
  latest: (scope) => scope.latest(),
  log: (scope, reference) => collect(scope.log(reference)),
  search: (scope) => scope.search("heron", { archived: "both" }),
  literal: (scope) => scope.search("heron", { literal: true }),
  fuzzy: (scope) => scope.search("titel"),
  searchOne: (scope, session) => scope.search("heron", { session }),
  usage: (scope) => Promise.all(["model", "session"].map((by) => scope.usage({ by }))),
  erase: (scope) => scope.erase(),
  limits: (scope) => scope.limits(),
  usageOfOne: (scope, session) => scope.usage({ session }),
  read: (scope, reference) => scope.read(reference, (source) => [...source.forwards()]),
  events: (scope, reference) => collect(scope.events(reference)),
  async follow(scope, reference) {
    const stop = AbortSignal.timeout(20);
    return collect(scope.follow(reference, { signal: stop }));
  },
  project: (scope, reference) => scope.project(reference, { to: "gemini" }),
  update: (scope, reference) => scope.update(reference, { title: "changed" }),
  rename: (scope, reference) => scope.rename(reference, "only"),
  fork: (scope, reference) => scope.fork(reference, "copy"),
  group: (scope, reference) => scope.group(reference, "team"),
  pin: (scope, reference) => scope.pin(reference, "pinned"),
  unpin: (scope, reference) => scope.unpin(reference, 1),
  artifact: async (scope, _, blob) => Buffer.from(await scope.artifact(blob)).toString(),
  readArtifact: (scope, _, blob) => scope.readArtifact(blob),
  grepArtifact: (scope, _, blob) => scope.grepArtifact(blob, "."),
  ...Object.fromEntries(
    [
      "inspect",
      "messages",
      "notes",
      "archive",
      "restore",
      "delete",
      "compact",
      "uncompact",
      "drop",
      "undrop",
    ].map((verb) => [verb, (scope, reference) => scope[verb](reference)]),
  ),
};

/** Every row that the database has for these sessions. */
function rowsOf(box, sessions) {
  const rowsIn = (table) =>
    box.sql(
      `SELECT s::text AS session, t::text AS row FROM sessions s JOIN ${table} t ON t.session = s.n WHERE s.id = ANY($1) ORDER BY 1, 2`,
      [sessions.map(({ id }) => id)],
    );
  return Promise.all(["records", "blobs", "notes", "requests"].map(rowsIn));
}

test.for(bothStores())(
  "on %s, no call in one scope reads or changes another's, or what is in no scope",
  async ([, makeBox]) => {
    const box = await makeBox();
    const store = await box.open({ settings: CONTINUITY });
    const other = store.scope("user-12");
    const theirs = [
      await furnish(other, "trip", "THEIRS"),
      await furnish(other, "only", "THEIRS"),
      await furnish(store, "trip", "THEIRS-unscoped"),
    ];
    const ghost = await other.session("ghost", { ephemeral: true });
    await ghost.append({ role: "assistant", content: "x", model: "THEIRS", usage: { input: 5 } });
    const isTheirs = (path) =>
      theirs.some(({ id, blob }) => path.includes(id) || path.includes(blob.slice(4)));
    const state = async () => [
      box.sql
        ? await rowsOf(box, theirs)
        : hashes(box.home, (path) => isTheirs(path) && !/changed|locks/.test(path)),
      await other.list(),
      await other.usage(),
    ];
    const before = await state();
    expect(before[2].total.input).toBe(25);
    expect(Object.keys(other).filter((verb) => verb !== "name" && !CALLS[verb])).toEqual([]);

    const ids = theirs.flatMap(({ id }) => [id, id.slice(0, -2)]);
    const references = ["trip", "only", "tri", "ghost", "copy", ...ids];
    const blobs = theirs.flatMap(({ blob }) => [blob, blob.slice(0, 16)]);
    const verbs = Object.keys(CALLS);
    const [succeeded, scopes] = [new Set(), ["user-1", "user-12 ", "USER-12", "user-1%"]];
    async function attempt(scope, [verb, reference, blob]) {
      const answer = await CALLS[verb](scope, reference, blob).then(
        (value) => succeeded.add(verb) && value,
        (error) => (error.name === "TurnlogError" ? error.message : Promise.reject(error)),
      );
      // A session may be given any name, even one that is another scope's id.
      const text = (JSON.stringify(answer) ?? "").replaceAll(reference, "");
      expect(text, `${verb} ${reference}`).not.toContain("THEIRS");
      expect(text).not.toContain('"scope":"user-12"');
    }

    const stranger = store.scope("stranger");
    for (const verb of verbs.toReversed()) await attempt(stranger, [verb, theirs[0].id, theirs[0].blob]);
    const call = fc.tuple(
      ...[verbs, [...references, "trip", "trip", "trip"], blobs].map((each) => fc.constantFrom(...each)),
    );
    let run = 0;
    await fc.assert(
      fc.asyncProperty(fc.array(call, { minLength: 25, maxLength: 25 }), async (calls) => {
        const mine = store.scope(scopes[run++] ?? `user-${run}0`);
        await furnish(mine, "trip", "mine");
        expect((await mine.usage()).total.input).toBe(10);
        for (const each of calls) await attempt(mine, each);
        expect(await state()).toEqual(before);
      }),
      { seed: 18, numRuns: 12, endOnFailure: true },
    );
    expect(succeeded.size).toBeGreaterThan(20);
  },
);

test("a scope has its own names, and the store sees every session by its id", async () => {
  const box = sandbox();
  const store = await box.open();
  const [a, b] = [await furnish(store.scope("a"), "trip", "A"), await furnish(store.scope("b"), "trip", "B")];
  expect(a.id).not.toBe(b.id);
  await expect(store.inspect("trip")).rejects.toMatchObject({ code: "not_found" });
  expect((await store.list({ allProjects: true })).sessions.map(({ scope }) => scope)).toEqual(["b", "a"]);
  expect(await store.fork(a.id, "copy")).toMatchObject({ scope: "a", metadata: { mark: "A" } });
  await expect(store.rename(a.id, "copy")).rejects.toMatchObject({ code: "name_taken" });
  expect((await store.scope("a").readArtifact(a.blob.slice(0, 16))).text).toMatch(/^A trip/);
  expect((await store.scope("a").search("heron")).total).toBe(2);

  await store.scope("a").compact("trip");
  expect(existsSync(box.path(".turnlog"))).toBe(false);
  for (const name of [undefined, "", 12]) expect(() => store.scope(name)).toThrow("A scope's name");

  await store.export(b.id, { out: join(box.root, "bundle") });
  const restored = await sandbox().open();
  await furnish(restored, "trip", "unscoped");
  await restored.import(join(box.root, "bundle"));
  expect((await restored.scope("b").inspect("trip")).id).toBe(b.id);
  expect((await store.doctor()).findings).toEqual([]);
});

test("a session in a scope has files only in a folder that it is given", async () => {
  const box = sandbox();
  const mine = (await box.open()).scope("a");
  const bare = await mine.session("bare");
  await expect(bare.workspace.writeFile("a", "x")).rejects.toThrow('"workdir"');
  await bare.append(said("hello"));
  expect((await bare.rewind()).dropped.turns).toBe(1);
  box.write("../a/.git/HEAD", "");
  const housed = await mine.session("housed", { workdir: "../a" });
  await housed.workspace.writeFile("note", "x");
  expect(box.read("../a/note")).toBe("x");
});

test("by default, the start of a name finds nothing and changes nothing", async () => {
  const box = sandbox();
  const store = await box.open();
  const { id } = await furnish(store, "user-12", "x");
  for (const reference of ["user-1", id.slice(0, 5)])
    for (const call of [() => store.project(reference, { to: "gemini" }), () => store.drop(reference)])
      await expect(call()).rejects.toMatchObject({
        code: "not_found",
        message: `There is no session "${reference}".`,
      });
  expect((await (await box.open({ exact: false })).inspect("user-1")).id).toBe(id);
  expect(box.json(["--inspect-session", "user-1"]).id).toBe(id);
});

test("two scopes' folders within one repository share no files or checkpoints", async () => {
  const box = sandbox();
  box.write(".git/HEAD", "");
  box.write("tenants/a/plan", "before");
  const store = await box.open();
  const first = await store.scope("a").session("s", { workdir: "tenants/a" });
  await first.workspace.writeFile("plan", "private");
  const second = await store.scope("b").session("s", { workdir: "tenants/b" });
  expect((await second.workspace.checkpoints({ allSessions: true })).total).toBe(0);
  await expect(second.workspace.writeFile("../a/plan", "taken")).rejects.toThrow("outside");
  await second.workspace.writeFile("plan", "own");
  expect([box.read("tenants/a/plan"), box.read("tenants/b/plan")]).toEqual(["private", "own"]);
});

test("the start of an id reaches no session's checkpoints, unless exact is off and it has one meaning", async () => {
  const box = sandbox();
  const store = await box.open();
  const ids = [];
  for (const name of ["a", "b"]) {
    const session = await store.session(name, { ephemeral: true });
    await session.workspace.writeFile(name, "written");
    ids.push(session.id);
  }
  const short = { session: ids[0].slice(0, -1) };
  await expect(store.workspace().undo(short)).rejects.toMatchObject({ code: "not_found" });
  const loose = (await box.open({ exact: false })).workspace();
  await expect(loose.undo({ session: "2" })).rejects.toMatchObject({ code: "ambiguous" });
  expect((await loose.checkpoints(short)).total).toBe(1);
  expect((await store.workspace().checkpoints({ session: ids[0] })).total).toBe(1);
});
