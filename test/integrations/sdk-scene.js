import { writeFileSync } from "node:fs";
import { expect } from "vitest";
import { z } from "zod";

/** Opens a session in a new sandbox, from `makeBox`. */
export async function sceneIn(makeBox, variables) {
  const box = await makeBox(variables);
  const store = await box.open();
  const session = await store.session("s");
  const history = async () => (await store.project("s", { to: "openai-chat" })).request.messages;
  /** What a reader, or the next process after a kill, saw while the tool ran. */
  const midTool = [];
  const write = async ({ path }) => {
    writeFileSync(box.path(path), "written");
    midTool.push(await history());
    return `wrote ${path}`;
  };
  return { box, store, session, history, midTool, write };
}

export const roles = (messages) => messages.map(({ role }) => role).join(" ");
export const schema = z.object({ path: z.string() });
export const INTERRUPTED = { role: "tool", content: expect.stringContaining("interrupted") };

export const CONTINUITY = { TURNLOG_CONFIG_CONTENT: '{"continuity":true}' };
const NOTE = '{"action":"write_file","name":"a","content":"x","expected_revision":0}';
export const RECALLS = [
  ["history", '{"action":"search_contents","query":"WALRUS"}'],
  ["notes", NOTE],
  ["notes", NOTE],
];
export const schemasOf = (session) =>
  session
    .tools()
    .definitions("anthropic")
    .map(({ input_schema }) => input_schema);
export const expectRecalled = (messages) =>
  expect(messages.filter(({ role }) => role === "tool").map(({ content }) => content)).toEqual(
    ['"snippet":"the walrus"', '"revision":1', 'revision of "a" is 1'].map((text) =>
      expect.stringContaining(text),
    ),
  );
