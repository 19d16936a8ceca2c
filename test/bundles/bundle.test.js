import {
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { collect, FORMATS, hashes, sandbox } from "../support/sandbox.js";

const user = (content) => ({ role: "user", content });

async function exported(to = "jsonl") {
  const box = sandbox();
  const store = await box.open();
  const root = await store.session("work", { title: "A title" });
  const image = { type: "image", mediaType: "image/png", data: "iVBORw0KGgo=" };
  await root.append([
    user([image]),
    { role: "tool", content: "root ".repeat(999) },
    { role: "assistant", content: "\ud83d", usage: { input: 5, costUsd: 1 } },
  ]);
  const child = await store.session("helper", { parent: "work" });
  await child.append({ role: "tool", content: "child ".repeat(999) });
  await Promise.all([root.close(), child.close()]);
  const { path } = await store.export("work", { out: "out", to });
  const manifest = JSON.parse(box.read("out/work.bundle.json"));
  const other = sandbox();
  return { box, store, path, manifest, other, empty: await other.open() };
}

async function contents(store, home) {
  const { sessions } = await store.list({ allProjects: true, roots: false });
  return {
    summaries: sessions.map(({ transcript: _, ...summary }) => summary),
    records: await Promise.all(sessions.map(({ id }) => collect(store.events(id)))),
    usage: await store.usage(),
    blobs: hashes(join(home, "blobs")),
  };
}

describe.each(FORMATS)("as %s", (to) => {
  test("a bundle gives an empty store the same records, usage and artifacts, by its file or its folder", async () => {
    const { box, store, path, other, empty } = await exported(to);
    expect(path).toBe(box.path(`out/work.${to}`));
    expect((await empty.import(path)).sessions).toMatchObject([{ name: "work" }, { name: "helper" }]);
    expect(await contents(empty, other.home)).toEqual(await contents(store, box.home));
    expect((await empty.import(box.path("out"))).sessions).toMatchObject([{ added: 0 }, { added: 0 }]);
    expect(other.warnings).toEqual([]);
  });
});

test("a later export of the session extends an earlier import, and one that has diverged is refused", async () => {
  const { box, store, path, other, empty } = await exported();
  await empty.import(path);
  box.append("work", [user("more")]);
  await store.export("work", { out: "out" });
  await empty.import(path);
  expect(await contents(empty, other.home)).toEqual(await contents(store, box.home));

  box.append("work", [user("one way")]);
  other.append("work", [user("another way")]);
  await store.export("work", { out: "out" });
  await expect(empty.import(path)).rejects.toMatchObject({
    code: "conflict",
    message: expect.stringContaining("under a new name"),
  });
  const { sessions } = await empty.import(path, { as: "theirs" });
  expect(sessions).toMatchObject([{ name: "theirs" }, { name: null, parentId: sessions[0].id }]);
});

test.each([
  [
    "a record, and has more since",
    ({ transcript }) =>
      writeFileSync(transcript, readFileSync(transcript, "latin1").replace("excerpt", "Excerpt"), "latin1"),
  ],
  ["a child", (_, { transcript }) => rmSync(transcript)],
])("a backup is not replaced once the store has lost %s", async (_, lose) => {
  const { box, store } = await exported();
  box.append("work", [user("more"), user("and more")]);
  lose(await store.inspect("work"), await store.inspect("helper"));
  const before = hashes(box.path("out"));
  await expect(store.export("work", { out: "out" })).rejects.toThrow("that the store no longer has");
  expect(hashes(box.path("out"))).toEqual(before);
});

test("a name that is taken stops the whole import", async () => {
  const { path, other, empty } = await exported();
  other.append("helper", []);
  await expect(empty.import(path)).rejects.toMatchObject({ code: "name_taken" });
  await expect(empty.import(path, { as: "helper" })).rejects.toMatchObject({ code: "name_taken" });
  expect((await empty.list({ allProjects: true, roots: false })).total).toBe(1);
});

test("bundles share a folder, and no export writes over a file that is not its own", async () => {
  const { box, store, empty } = await exported();
  box.append("a: b?", [user("x")]);
  expect((await store.export("a: b?", { out: "out" })).path).toBe(box.path("out/a_ b_.jsonl"));
  expect((await empty.import(box.path("out"))).sessions).toHaveLength(3);
  box.append("notes", []);
  box.write("out/notes.jsonl", "precious");
  await expect(store.export("notes", { out: "out" })).rejects.toMatchObject({ code: "conflict" });
  expect(box.read("out/notes.jsonl")).toBe("precious");
});

test("a bundle that a checkout gave CRLF and a byte order mark still verifies", async () => {
  const { box, path, empty } = await exported();
  for (const file of [path, "out/work.bundle.json"])
    box.write(file, `\ufeff${box.read(file).replaceAll("\n", "\r\n")}`);
  expect((await empty.import(path)).sessions).toHaveLength(2);
});

const rewriteManifest = (box, manifest) => box.write("out/work.bundle.json", JSON.stringify(manifest));
const withChildAt = (manifest, file) => ({
  ...manifest,
  sessions: [manifest.sessions[0], { ...manifest.sessions[1], file }],
});

test.each([
  [
    "a changed blob",
    /does not match its hash/,
    ({ box, manifest }) => box.write(`out/blobs/${manifest.blobs[1]}`, "x"),
  ],
  [
    "a missing blob",
    /missing from the bundle/,
    ({ box, manifest }) => rmSync(box.path(`out/blobs/${manifest.blobs[2]}`)),
  ],
  [
    "a missing child",
    /missing from the bundle/,
    ({ box }) => rmSync(box.path("out/work.children"), { recursive: true }),
  ],
  [
    "a changed record",
    /has changed since/,
    ({ box, path }) => box.write(path, box.read(path).replace("A title", "B title")),
  ],
  [
    "a lost last line",
    /has changed since/,
    ({ box, path }) => box.write(path, box.read(path).replace(/.*\n$/, "")),
  ],
  [
    "a path that leaves it",
    /outside its folder/,
    ({ box, manifest }) => rewriteManifest(box, withChildAt(manifest, "../x.jsonl")),
  ],
  [
    "an absolute path",
    /outside its folder/,
    ({ box, manifest }) => rewriteManifest(box, withChildAt(manifest, box.path("x"))),
  ],
  [
    "a blob that is a path",
    /no hash/,
    ({ box, manifest }) => rewriteManifest(box, { ...manifest, blobs: ["../x"] }),
  ],
  ["a newer version", /version 9/, ({ box, manifest }) => rewriteManifest(box, { ...manifest, format: 9 })],
  [
    "a link that leaves it",
    /outside its folder/,
    ({ box }) => {
      renameSync(box.path("out/work.children"), box.path("away"));
      symlinkSync(box.path("away"), box.path("out/work.children"));
    },
  ],
  [
    "an id that is a path",
    /which is not valid/,
    ({ box, path, manifest }) => {
      rmSync(box.path("out/work.bundle.json"));
      box.write(path, box.read(path).replace(manifest.sessions[0].id, "../../escape"));
    },
  ],
])("a bundle with %s is refused whole", async (_, message, harm) => {
  const bundle = await exported();
  harm(bundle);
  await expect(bundle.empty.import(bundle.path)).rejects.toThrow(message);
  expect(existsSync(bundle.other.home) ? readdirSync(bundle.other.home) : []).toEqual([]);
});

test("a transcript alone imports with a warning, and its artifacts become searchable when they arrive", async () => {
  const { box, store, other, empty } = await exported();
  box.append("solo", [{ role: "tool", content: `${"pad\n".repeat(999)}lemming\n${"pad\n".repeat(999)}` }]);
  const { path } = await store.export("solo", { out: "out" });
  await empty.import(other.write("solo.jsonl", box.read(path)));
  expect(other.warnings[0].message).toContain("came without 1 blob");
  expect((await empty.search("lemming")).total).toBe(0);
  await empty.import(path);
  expect((await empty.search("lemming")).total).toBe(1);
});
