import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { githubToken } from "../redaction/fakes.js";
import { sandbox, until } from "../support/sandbox.js";
import { terminal, turnlog } from "./browser-terminal.js";

const SECRET = githubToken();
const say = (role, content) => ({ role, content });

/** Newest first, the list is: docs, then login with its child. */
async function stocked() {
  const box = sandbox();
  const store = await box.open();
  const add = async (name, messages, options) => {
    const session = await store.session(name, options);
    const time = Date.now();
    await until(() => Date.now() > time);
    await session.append(messages);
    await session.close();
  };
  const steps = Array.from({ length: 60 }, (_, index) =>
    say("assistant", index === 30 ? "the zebra cookie expired" : `step ${index}`),
  );
  await add("login", [say("user", "Fix the login form"), ...steps]);
  await add("scout", [say("user", "Look around")], { parent: "login" });
  await add("docs", [say("user", "Write the manual"), say("assistant", "The manual is written")]);
  const names = async (options) => (await store.list(options)).sessions.map(({ name }) => name).sort();
  return Object.assign(box, { store, add, names });
}

async function browsing(box, options) {
  const screen = terminal(box, turnlog(), options);
  await screen.sees("SESSION");
  return screen;
}

test("a pipe gets the table, by either name", async () => {
  const box = await stocked();
  const table = box.ok(["--list-sessions"]);
  expect(table).toContain("login");
  expect([box.ok(["--browse"]), box.ok(["--manage"])]).toEqual([table, table]);
  expect(box.json(["--browse"]).total).toBe(2);
  expect(box.ok([])).toContain("Usage: turnlog");
});

test("lists, previews, filters, and goes down to children", async () => {
  const screen = await browsing(await stocked());
  expect(await screen.sees("› docs", "The manual is written", /login +\+1/)).not.toContain("scout");
  screen.type("/lgn");
  expect(await screen.sees("› login", '"lgn"', "step 59")).not.toContain("docs");
  screen.press("Enter", "Right");
  await screen.sees("Children of login", "› scout");
  screen.press("Left", "Escape");
  await screen.sees("› login", "docs");
  screen.type("?");
  await screen.sees("search the text of every session");
});

test("the preview of a recorded program is its last lines", async () => {
  const box = sandbox();
  box.ok(["--run", "--", "seq", "500"], { input: "" });
  await (await browsing(box)).sees(/› seq 500 +completed/, /output +499\noutput +500\n/);
});

test("a search opens the conversation at its match, and the page can be searched too", async () => {
  const screen = await browsing(await stocked());
  screen.enter('s"zebra cookie"');
  await screen.sees("Search for", "› login", "zebra cookie");
  screen.press("Enter");
  expect(await screen.sees("zebra cookie", "step 31")).not.toContain("step 59");
  screen.enter("/step 7");
  await screen.sees("step 7\n");
  screen.type("G");
  await screen.sees("step 59");
  screen.type("g");
  await screen.sees("Fix the login form");
});

test("follows a running session, which cannot be deleted", async () => {
  const box = await stocked();
  const screen = await browsing(box);
  const session = await box.store.session("docs");
  await screen.sees(/docs +running/);
  screen.type("f");
  await screen.sees("following");
  await session.append(say("assistant", `${"filler\n".repeat(40)}hot off the press`));
  await screen.sees("hot off the press");
  screen.enter("qdy");
  await screen.sees("is running");
  expect(await box.names()).toEqual(["docs", "login"]);
});

test("renames, forks, exports, archives and restores", async () => {
  const box = await stocked();
  const screen = await browsing(box);
  screen.enter("r\x15login");
  await screen.sees('The name "login" is taken');
  screen.enter("r\x15手册");
  await screen.sees("› 手册");
  screen.enter("Fcopy");
  await screen.sees("› copy");
  screen.enter("e\r\rout");
  await screen.sees("Exported to");
  expect(box.read("out/copy.md")).toContain("The manual is written");
  screen.type("a");
  await screen.sees("Archived copy");
  expect(await box.names()).toEqual(["login", "手册"]);
  screen.type("A");
  await screen.sees("Archive of", "› copy");
  screen.type("a");
  await screen.sees("Nothing is archived");
  expect(await box.names()).toEqual(["copy", "login", "手册"]);
});

test("delete shows the family and asks, and pasted text presses no keys", async () => {
  const box = await stocked();
  const screen = await browsing(box);
  screen.tmux("set-buffer", "dy\n");
  screen.tmux("paste-buffer", "-p");
  screen.type("jd");
  await screen.sees("login", "scout", "Delete 2 sessions for good?");
  screen.press("Enter");
  await screen.sees("Nothing was done");
  expect(await box.names({ roots: false })).toEqual(["docs", "login", "scout"]);
  screen.enter("dy");
  await screen.sees("Deleted 2 sessions", "› docs");
  expect(await box.names({ roots: false })).toEqual(["docs"]);
});

test("delete names a fork that stays, and asks what becomes of experiences", async () => {
  const box = await stocked();
  await box.store.fork("login", "retry");
  await box.store.archive("retry");
  box.ok(["--add-experience", "Cookies expire", "--session", "scout"]);
  const screen = await browsing(box);
  screen.enter("/login");
  await screen.sees("› login");
  screen.type("d");
  await screen.sees("retry (fork)", "Cookies expire", "(keep, cleanup)");
  screen.enter("k\ry");
  await screen.sees("Deleted 2 sessions");
  expect(box.ok(["--list-experiences"])).toContain("Cookies expire");
});

test("undo shows the patch, and takes back only what was agreed to", async () => {
  const box = await stocked();
  const write = (name, text) => box.store.workspace().writeFile(name, text, { session: "docs" });
  box.write("a.txt", "old\n");
  await write("a.txt", `new ${SECRET}\n`);
  const screen = await browsing(box);
  screen.type("c\r");
  await screen.sees("Checkpoint 1", "-old", "+new [REDACTED]");
  screen.enter("quno");
  await screen.sees("Nothing was done");

  screen.type("u");
  await screen.sees("+old", "Undo checkpoint 1?");
  await write("b.txt", "meanwhile\n");
  screen.enter("y");
  await screen.sees("changed since you were asked");
  expect([box.read("a.txt"), box.read("b.txt")]).toEqual([`new ${SECRET}\n`, "meanwhile\n"]);

  screen.enter("uy");
  await screen.sees("Took back checkpoint 2", "undone");
  expect(existsSync(box.path("b.txt"))).toBe(false);
  screen.type("U");
  await screen.sees("Redo checkpoint 2?");
  screen.enter("y");
  await screen.sees("Put back checkpoint 2");
  screen.enter("uy");
  await screen.sees("Took back checkpoint 2", "undone");
  box.write("a.txt", "mine\n");
  screen.type("u");
  await screen.sees("conflict", "No file was changed");
  expect(box.read("a.txt")).toBe("mine\n");
});

test("tabs are opened, switched and shared with the command", async () => {
  const box = await stocked();
  const screen = await browsing(box);
  screen.type("tjt");
  await screen.sees("1 docs", "[2 login]");
  screen.type("1");
  await screen.sees("[1 docs]", "The manual is written", "revision");
  screen.press("Tab");
  await screen.sees("[2 login]", /name +login/);
  const { tabs, active } = box.json(["--tab", "list"]);
  expect([tabs.map(({ name }) => name), active]).toEqual([["docs", "login"], tabs[1].id]);
});

test("secrets are masked and control characters are shown, in the list, the preview and the log", async () => {
  const box = await stocked();
  await box.add(undefined, [say("user", `use ${SECRET}`), say("assistant", "\x1b]2;seized\x07 done")]);
  const screen = await browsing(box);
  expect(await screen.sees("› use [REDACTED]", "␛]2;seized")).not.toContain("ghp_");
  screen.type("\rG");
  expect(await screen.sees("␛]2;seized", "assistant #")).not.toContain("ghp_");
  expect(screen.state("#{pane_title}")).not.toBe("seized");
});

test("fits itself to each new size", async () => {
  const box = await stocked();
  await box.add(undefined, [say("user", "日本語のとても長い題名 👩‍👩‍👧 ".repeat(9))]);
  const screen = await browsing(box);
  await screen.sees(/› 日本語.*… +interrupted +turnlog +1 +now$/m, "─".repeat(80));
  screen.resize(160, 30);
  await screen.sees(/AGE │/);
  screen.resize(3, 2);
  await screen.loses("AGE");
  screen.resize(40, 10);
  await screen.sees(/^ {2}docs +now$/m, "q quit");
});

test("Ctrl-Z gives the shell its terminal until fg", async () => {
  const screen = terminal(await stocked(), "bash --norc");
  screen.enter(turnlog());
  await screen.sees("› docs");
  screen.press("C-z");
  await screen.sees("Stopped");
  expect(screen.state("#{alternate_on}")).toBe("0");
  screen.enter("fg");
  await screen.sees("› docs");
  screen.type("j");
  await screen.sees("› login");
});

test.each([
  ["q", 0, (screen) => screen.type("q")],
  ["Ctrl-C in a question", 0, (screen) => screen.type("r\x03")],
  ["SIGTERM", 143, (_, box) => process.kill(Number(box.read("pid")), "SIGTERM")],
])("gives the terminal back after %s", async (_, status, leave) => {
  const box = await stocked();
  const screen = terminal(box, `sh -c 'echo $$ > pid; exec "$@"' - ${turnlog("--browse")}`);
  await screen.sees("The manual is written");
  const modes = () => screen.state("#{alternate_on} #{cursor_flag} #{wrap_flag}");
  expect(modes()).toBe("1 0 0");
  leave(screen, box);
  await screen.sees(`exit ${status}, modes kept`);
  expect(modes()).toBe("0 1 1");
});
