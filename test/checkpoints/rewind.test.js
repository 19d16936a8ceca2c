import { expect, test } from "vitest";
import { project } from "../support/project.js";
import { BIN, ROOT } from "../support/sandbox.js";

/** Each prompt's turn writes the prompt into a.txt, unless it is a question. */
async function chat(...prompts) {
  const box = await project({ "a.txt": "start\n" });
  const session = await box.store.session("chat");
  const turn = async (prompt) => {
    await session.append({ role: "user", content: prompt });
    if (!prompt.endsWith("?")) await session.workspace.writeFile("a.txt", `${prompt}\n`);
    await session.append({ role: "assistant", content: "Done." });
  };
  for (const prompt of prompts) await turn(prompt);
  const promptsNow = () =>
    box
      .json(["--project-session", "chat", "--to", "openai-chat"])
      .messages.flatMap(({ role, content }) => (role === "user" ? [content] : []));
  return Object.assign(box, { session, turn, state: () => [box.read("a.txt").trim(), ...promptsNow()] });
}

test("a rewind takes back the files and the messages of the same turns, and numbers never shift", async () => {
  const box = await chat("one", "two", "why?");
  expect((await box.session.rewind()).files.outcome).toBe("nothing");
  expect(box.state()).toEqual(["two", "one", "two"]);
  await box.turn("four");
  expect((await box.checkpoints()).map(({ turnNumber }) => turnNumber)).toEqual([4, 2, 1]);
  await box.session.close();
  box.ok(["--rewind", "chat", "--turns", "2", "--dry-run"]);
  expect(box.state()).toEqual(["four", "one", "two", "four"]);
  expect(box.ok(["--rewind", "chat", "--turns", "2"])).toContain("Dropped 2 turns");
  expect(box.state()).toEqual(["one", "one"]);
});

test("a conflict leaves both the files and the messages", async () => {
  const box = await chat("one", "two");
  await box.session.close();
  box.write("a.txt", "mine\n");
  expect(box.run(["--rewind", "chat"]).status).toBe(3);
  expect(box.state()).toEqual(["mine", "one", "two"]);
});

test("when the newest turn wrote nothing, --undo --turn says which earlier turn it takes back", async () => {
  const box = await chat("one", "two", "why?");
  expect(box.run(["--undo", "--turn"]).stderr).toMatch(
    /\(turn 3, "why\?"\) has nothing .* \(turn 2, "two"\)/,
  );
  expect(box.read("a.txt")).toBe("one\n");
});

test("a rewind that is killed at any write happens whole or not at all", async () => {
  const seen = new Set();
  for (let at = 1; ; at++) {
    const box = await chat("one", "two");
    await box.session.close();
    const args = ["--require", `${ROOT}/test/support/kill-at.cjs`, BIN, "--rewind", "chat"];
    if (!box.exec(process.execPath, args, { env: { KILL_AT: String(at) } }).signal) break;
    await box.workspace.recover();
    seen.add(box.state().join(" "));
  }
  expect([...seen]).toEqual(["two one two", "one one"]);
});
