// After `erase`, no byte of a tenant is left, and everything of the other tenants is.
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { bothStores } from "../postgres/database.js";
import { collect, hashes, PLAIN_REMOTES, ROOT, sandbox } from "../support/sandbox.js";
import { filesHolding } from "../support/store-bytes.js";

/** Each tenant's name is also the word that marks all its data. */
const GONE = "zebrafinch";
const STAYS = "kookaburra";
const COMMON = "output that both tenants have\n".repeat(900);
const settings = { continuity: true, usagePersist: true };

const round = (mark, id, output) => [
  {
    role: "assistant",
    content: [{ type: "tool_call", id, name: "read", input: { mark } }],
    model: `${mark}-model`,
    usage: { input: 10, output: 1 },
  },
  { role: "tool", callId: id, content: output },
];

/** Gives a tenant some of everything. With `workdir`, that includes checkpoints and experiences. */
async function furnish(store, mark, workdir) {
  const scope = store.scope(mark);
  const session = await scope.session(`${mark}-chat`, { title: mark, metadata: { mark }, workdir });
  await session.append({ role: "user", content: `heron ${mark}` });
  await session.append([...round(mark, "a", `${mark}\n`.repeat(3000)), ...round(mark, "b", COMMON)]);
  await session.appendCustom("state", { mark });
  await session
    .tools()
    .call("notes", { action: "write_file", name: "a", content: mark, expected_revision: 0 });
  if (workdir) {
    await session.workspace.writeFile("plan.txt", `${mark} first`);
    await session.workspace.writeFile("plan.txt", `${mark} second`);
    await store.addExperience(`${mark} lesson`, { session: session.id });
  }
  await session.compact();
  await session.close();
  await (await scope.session(`${mark}-child`, { parent: session.id })).close();
  await scope.fork(session.id, `${mark}-fork`);
  await scope.archive(`${mark}-fork`);
  const ghost = await scope.session(`${mark}-ghost`, { ephemeral: true, workdir });
  await ghost.append(round(mark, "c", "short"));
  if (workdir) await ghost.workspace.writeFile("ghost.txt", mark);
  await ghost.close();
  await scope.usage();
  await scope.search(mark);
  return scope;
}

/** All that a tenant can read. */
async function contentsOf(scope) {
  const { sessions } = await scope.list({ allProjects: true, archived: "both", roots: false });
  const each = ({ id }) => Promise.all([scope.messages(id), scope.notes(id), collect(scope.events(id))]);
  return [await Promise.all(sessions.map(each)), (await scope.usage()).total];
}

/** The files or tables that hold `text`. */
async function placesHolding(box, text) {
  if (!box.sql) return filesHolding(box.home, text);
  const tables = await box.sql("SELECT tablename FROM pg_tables WHERE schemaname = $1", [box.schema]);
  const patterns = [text, Buffer.from(text).toString("hex")].map((each) => `%${each}%`);
  const holding = [];
  for (const { tablename } of tables)
    if ((await box.sql(`SELECT FROM ${tablename} t WHERE t::text ILIKE ANY($1)`, [patterns])).length > 0)
      holding.push(tablename);
  return holding;
}

async function twoTenants(box) {
  const store = await box.open({ settings });
  const folderOf = (mark) => (box.sql ? undefined : join(box.write(`../${mark}/own.txt`, "mine"), ".."));
  const gone = await furnish(store, GONE, folderOf(GONE));
  const stays = await furnish(store, STAYS, folderOf(STAYS));
  return { store, gone, stays };
}

describe.each(bothStores())("on %s", (_, makeBox) => {
  test("erase leaves nothing of one tenant and all of another, as its dry run foretold", async () => {
    const box = await makeBox();
    const { store, gone, stays } = await twoTenants(box);
    const before = await Promise.all([gone, stays].map(contentsOf));
    const preview = await gone.erase({ dryRun: true });
    await expect(gone.erase({ dryrun: true })).rejects.toThrow('Did you mean "dryRun"');
    expect(await contentsOf(gone)).toEqual(before[0]);
    expect((await placesHolding(box, GONE)).length).toBeGreaterThan(4);

    expect(await gone.erase()).toEqual({ ...preview, dryRun: false });
    expect(preview).toMatchObject({ sessions: { length: 3 }, ephemeralRequests: 1, remotes: [] });
    expect(await placesHolding(box, GONE)).toEqual([]);
    expect(await contentsOf(stays)).toEqual(before[1]);
    expect(await gone.erase()).toMatchObject({ sessions: [], blobs: 0, ephemeralRequests: 0 });
    expect(store.erase).toBeUndefined();
    expect(box.warnings).toEqual([]);
  });

  test("a copy that was imported under another name is named by erase and by delete", async () => {
    const box = await makeBox();
    const { store, gone } = await twoTenants(box);
    const { id } = await gone.inspect(`${GONE}-chat`);
    const { path } = await store.export(id, { out: "../bundle" });
    await store.import(path, { as: "mine" });
    const copy = { id: (await store.inspect("mine")).id, name: "mine", relation: "copy" };
    expect((await store.delete(id, { dryRun: true })).copies).toContainEqual(copy);
    expect((await gone.erase()).copies).toContainEqual(copy);
  });

  test("nothing is erased while a session is running, here or elsewhere", async () => {
    const box = await makeBox();
    const { gone } = await twoTenants(box);
    const before = await contentsOf(gone);
    const elsewhere = (await box.open()).scope(GONE);
    for (const open of [
      () => elsewhere.session(`${GONE}-child`),
      () => gone.session("x", { ephemeral: true }),
    ]) {
      const session = await open();
      await expect(gone.erase()).rejects.toMatchObject({ code: "running" });
      await session.close();
    }
    expect(await contentsOf(gone)).toEqual(before);
  });
});

test("a tenant's files stay, without turnlog's copies, and the folder can be used again", async () => {
  const box = sandbox();
  const { store, gone } = await twoTenants(box);
  const folder = box.path(`../${GONE}`);
  const files = () => hashes(folder, (path) => !path.includes(".turnlog"));
  const before = [files(), hashes(box.path(`../${STAYS}`))];
  await gone.delete(`${GONE}-chat`, { experiences: "keep" });
  await store.pack({ session: (await gone.inspect(`${GONE}-fork`)).id });
  expect(await gone.erase()).toMatchObject({ workspaces: [folder], sharedWorkspaces: [], experiences: 1 });
  expect([files(), hashes(box.path(`../${STAYS}`))]).toEqual(before);
  expect(Object.keys(hashes(join(folder, ".turnlog"))).sort()).toEqual([".gitignore", "workspace"]);
  expect(filesHolding(box.home, GONE)).toEqual([]);
  expect((await store.doctor()).findings).toEqual([]);
  expect((await store.workspace(`../${STAYS}`).checkpoints({ allSessions: true })).total).toBe(3);

  const again = await gone.session("again", { workdir: folder });
  await again.workspace.writeFile("plan.txt", "new");
  expect((await again.workspace.checkpoints({ allSessions: true })).total).toBe(1);
});

test("a busy process erases on another thread, while another tenant's session is open", async () => {
  const box = sandbox();
  await twoTenants(box);
  const child = box.program(`
    const store = await openStore();
    await store.scope("${STAYS}").session("busy");
    console.log((await store.scope("${GONE}").erase()).sessions.length);
    await store.close();`);
  await child.ended;
  expect([child.out, child.err]).toEqual(["3\n", ""]);
  expect(filesHolding(box.home, GONE)).toEqual([]);
});

test("a folder that another tenant has worked in keeps its checkpoints, and is named", async () => {
  const box = sandbox();
  const { store, gone, stays } = await twoTenants(box);
  const guest = await stays.session("guest", { workdir: `../${GONE}` });
  await guest.workspace.writeFile("guest.txt", "hello");
  expect(await gone.erase()).toMatchObject({ workspaces: [], sharedWorkspaces: [box.path(`../${GONE}`)] });
  await guest.workspace.undo();
  expect(() => box.read(`../${GONE}/guest.txt`)).toThrow("ENOENT");
  expect(filesHolding(box.home, `heron ${GONE}`)).toEqual([]);
  expect((await store.doctor()).findings).toEqual([]);
});

test.each(["msgpack", "jsonl"])(
  "damaged %s sessions are erased, or named if their scope is lost",
  async (format) => {
    const box = sandbox();
    const store = await box.open({ settings: { format } });
    async function damaged(mark, name, spoilt) {
      const session = await store.scope(mark).session(name);
      await session.append([`${mark} one`, `${mark} two`].map((content) => ({ role: "user", content })));
      await session.close();
      const path = session.summary().transcript;
      const bytes = readFileSync(path);
      const at = bytes.indexOf(spoilt);
      writeFileSync(path, bytes.fill(0, at, at + spoilt.length));
      return session.id;
    }
    const mine = [await damaged(GONE, "middle", "one"), await damaged(GONE, "head", "header")];
    expect((await store.scope(GONE).erase()).sessions.sort()).toEqual(mine.sort());
    expect(filesHolding(box.home, GONE)).toEqual([]);

    const unknown = await damaged(STAYS, "lost", "scope");
    expect(await store.scope(GONE).erase()).toMatchObject({ sessions: [], unreadable: [unknown] });
  },
);

test("another tenant's damage stops the freeing of blobs loudly, and a second run finishes", async () => {
  const box = sandbox();
  const { gone, stays } = await twoTenants(box);
  const { transcript } = await stays.inspect(`${STAYS}-chat`);
  const whole = readFileSync(transcript);
  const at = whole.indexOf("blobs");
  writeFileSync(transcript, Buffer.from(whole).fill(0, at + 5, at + 9));
  await expect(gone.erase()).rejects.toThrow("Erase again");
  writeFileSync(transcript, whole);
  await gone.erase();
  expect(filesHolding(box.home, GONE)).toEqual([]);
});

test("an erasure that is killed at any change is finished by the next", { timeout: 240_000 }, async () => {
  const box = sandbox();
  const { store, stays } = await twoTenants(box);
  const before = await contentsOf(stays);
  await store.close();
  const folders = [box.home, box.path(`../${GONE}`)];
  for (const folder of folders) cpSync(folder, `${folder}.saved`, { recursive: true });
  const NODE_OPTIONS = `--require ${JSON.stringify(join(ROOT, "test/support/kill-at.cjs"))}`;
  let kills = 0;
  for (let at = 1; ; at += 2) {
    const env = { NODE_OPTIONS, KILL_AT: String(at) };
    const child = box.program(`await (await openStore()).scope("${GONE}").erase();`, { env });
    const [status, signal] = await child.ended;
    if (status === 0) break;
    expect(signal, child.err).toBe("SIGKILL");
    kills++;
    const next = await box.open({ settings });
    await next.scope(GONE).erase();
    expect([...filesHolding(box.home, GONE), ...filesHolding(join(folders[1], ".turnlog"), GONE)]).toEqual(
      [],
    );
    expect(await contentsOf(next.scope(STAYS))).toEqual(before);
    await next.close();
    for (const folder of folders) {
      rmSync(folder, { recursive: true });
      cpSync(`${folder}.saved`, folder, { recursive: true });
    }
  }
  expect(kills).toBeGreaterThan(3);
});

test("a pull brings nothing back, and the commands that erase names empty the remote", async () => {
  const box = sandbox(PLAIN_REMOTES);
  const remote = join(box.root, "remote");
  const { store, gone, stays } = await twoTenants(box);
  const before = await contentsOf(stays);
  await store.push({ remote });
  // Another machine continues one of the tenant's sessions, and starts one that this machine never sees.
  const laptop = await sandbox(PLAIN_REMOTES).open();
  await laptop.pull({ remote });
  for (const name of [`${GONE}-child`, "unseen"]) {
    const session = await laptop.scope(GONE).session(name);
    await session.append({ role: "user", content: `more of ${GONE}` });
    await session.close();
  }
  await laptop.push({ remote });

  const { remotes } = await gone.erase();
  expect(remotes.map((each) => each.remote)).toEqual([remote, remote]);
  expect(await store.pull({ remote })).toMatchObject({ created: [], ledgers: 0, experiences: 0, failed: [] });
  expect(filesHolding(box.home, GONE).filter((path) => !path.startsWith("remotes"))).toEqual([]);
  expect((await store.doctor()).findings).toEqual([]);

  for (const { command } of remotes) box.ok(command.split(" ").slice(1));
  expect((await gone.erase()).remotes).toEqual([]);
  expect(filesHolding(box.home, GONE)).toEqual([]);
  const fresh = sandbox(PLAIN_REMOTES);
  const restored = await fresh.open();
  await restored.pull({ remote });
  expect(filesHolding(fresh.home, GONE)).toEqual([]);
  expect((await contentsOf(restored.scope(STAYS)))[0]).toHaveLength(before[0].length);

  const returning = await gone.session("back");
  await returning.close();
  await store.push({ remote });
  await store.cleanRemote({ remote });
  expect((await restored.pull({ remote })).created).toEqual([returning.id]);
});
