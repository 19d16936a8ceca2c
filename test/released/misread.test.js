import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";
import { play, SAVED } from "./misread.js";

async function seen(store) {
  const { sessions } = await store.list({ allProjects: true, roots: false });
  const about = async ({ id, title, parentId, messages, usage, inheritedUsage, updatedAt }) => {
    const { request } = await store.project(id, { to: "openai-chat" });
    const history = request.messages.map(({ content }) => content.replace(/\b(?:before-|r)\d+\b/g, ""));
    return [id, { title, parentId, messages, usage, inheritedUsage, updatedAt, history }];
  };
  return Object.fromEntries(await Promise.all(sessions.map(about)));
}

test.each(["gone", "there"])(
  "what the first release misread is corrected, with the sources %s",
  async (sources) => {
    const [old, fresh] = [sandbox(), sandbox()];
    cpSync(SAVED, old.home, { recursive: true });
    const [store, freshStore] = [await old.open(), await fresh.open()];
    await play(fresh.userHome, () => freshStore.sync());
    const [wrong, right] = [await seen(store), await seen(freshStore)];
    expect(Object.keys(right)).toHaveLength(7);
    for (const id of Object.keys(right)) expect(wrong[id]).not.toEqual(right[id]);

    if (sources === "there") await play(old.userHome, () => {});
    expect((await store.sync()).failed).toEqual([]);
    expect(await seen(store)).toEqual(right);
    await play(old.userHome, () => {});
    expect((await store.sync()).agents.filter(({ records, corrected }) => records + corrected > 0)).toEqual(
      [],
    );
    expect([await seen(store), old.warnings, (await store.doctor()).findings]).toEqual([right, [], []]);
  },
);
