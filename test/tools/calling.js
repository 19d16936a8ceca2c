/** A model's side of the tools. */
import { join } from "node:path";
import { expect } from "vitest";
import { sandbox } from "../support/sandbox.js";

export const configure = (box, config) => box.write(join(box.home, "turnlog.json"), JSON.stringify(config));

/** `call(name, input, options)` gives `{text, isError}`, from a toolset or from a server. */
export function calling(call) {
  const ok = async (...args) => {
    const { text, isError } = await call(...args);
    expect(isError, text).toBe(false);
    return JSON.parse(text);
  };
  return {
    ok,
    async refused(...args) {
      const { text, isError } = await call(...args);
      expect(isError, text).toBe(true);
      return text;
    },
    async pages(name, input) {
      const pages = [await ok(name, input)];
      while (pages.at(-1).next_cursor)
        pages.push(await ok(name, { ...input, cursor: pages.at(-1).next_cursor }));
      return pages;
    },
  };
}

export async function equipped({ config = { continuity: true }, env, ...options } = {}) {
  const box = sandbox(env);
  configure(box, config);
  const store = await box.open();
  const session = await store.session("s", options);
  return { box, store, session, ...calling(session.tools().call) };
}

export const write = (name, content, expected_revision = 0) => ({
  action: "write_file",
  name,
  content,
  expected_revision,
});
export const append = (...args) => ({ ...write(...args), action: "append_to_file" });
export const read = (name) => ({ action: "read_file", name });
export const search = (query, more) => ({ action: "search_contents", query, ...more });
export const LIST = { action: "list_files_by_prefix" };

/** An item's contents, with the pieces of each put together again. */
export function joined(pages) {
  const texts = [];
  for (const { text, input, output, error, offset } of pages.flatMap(({ contents }) => contents))
    texts.push((offset ? texts.pop() : "") + (text ?? input ?? output ?? error));
  return texts;
}
