import { existsSync, lstatSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";

async function withSessions(names, variables) {
  const box = sandbox(variables);
  const store = await box.open();
  for (const name of names) await (await store.session(name)).close();
  return { box, store, file: join(box.home, "open_tabs") };
}

const shown = ({ tabs, active }) =>
  tabs.map(({ id, name }) => (id === active ? `[${name}]` : name)).join(" ");

test("tabs keep their order, outlive a rename, and skip a session that is gone", async () => {
  const { box, store } = await withSessions(["api", "docs", "web"]);
  for (const name of ["web", "api", "docs", "api"]) await store.openTab(name);
  await store.rename("web", "site");
  expect(shown(box.json(["--tab", "list"]))).toBe("site [api] docs");
  expect(shown(box.json(["--tab", "close", "api"]))).toBe("site [docs]");
  expect(shown(await store.closeTab("api"))).toBe("site [docs]");
  await store.delete("docs");
  expect(box.ok(["--tab", "list"])).toMatch(/^ID.*\n.* site .* 1 active\n$/);
  expect(box.run(["--tab", "open", "docs"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("no session"),
  });
});

test.each([
  ["clean", "1\napi\ndocs\n", "api [docs]"],
  ["saved on Windows", "\ufeff1\r\n\r\napi \r\ndocs", "api [docs]"],
  ["with no position", "docs\napi\n", "[docs] api"],
  ["with a position past its end", "7\napi\ndocs\n", "[api] docs"],
  ["with repeated and unknown names", "3\napi\napi\ngone\ndocs\n", "api [docs]"],
])("a file written by hand, %s", async (_, text, expected) => {
  const { box, store, file } = await withSessions(["api", "docs"]);
  box.write(file, text);
  expect(shown(await store.tabs())).toBe(expected);
});

test("the file is in the config folder, is not made by looking, and may be a link", async () => {
  const { box, store } = await withSessions(["api"], { TURNLOG_HOME: "" });
  const file = join(store.context.places.config, "open_tabs");
  expect(file.startsWith(box.userHome)).toBe(true);
  expect(await store.tabs()).toEqual({ tabs: [], active: null });
  expect(existsSync(file)).toBe(false);
  box.write(join(store.context.places.config, "turnlog.json"), "{}");
  symlinkSync(box.write("dotfiles/tabs", ""), file);
  const { active } = await store.openTab("api");
  expect([lstatSync(file).isSymbolicLink(), box.read("dotfiles/tabs")]).toEqual([true, `0\n${active}\n`]);
});

test("tabs that are opened at once are all kept", async () => {
  const names = ["a", "b", "c", "d"];
  const { box, store } = await withSessions(names);
  await Promise.all(names.map((name) => box.start(["--tab", "open", name]).ended));
  expect((await store.tabs()).tabs.map(({ name }) => name).sort()).toEqual(names);
});
