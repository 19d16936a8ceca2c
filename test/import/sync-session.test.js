import { expect, test } from "vitest";
import { jsonl, sandbox } from "../support/sandbox.js";
import { claudeCode, uuid } from "../support/transcripts.js";
import { opencodeDatabase, opencodeSession } from "./homes.js";

test("a sync of one session reads it and its subagents, and leaves other and deleted sessions alone", async () => {
  const box = sandbox();
  const store = await box.open();
  const save = (name, options, prompts) => {
    const agent = claudeCode(options);
    for (const prompt of prompts) agent.prompt(prompt);
    return box.write(`${box.userHome}/.claude/projects/app/${name}.jsonl`, jsonl(agent.lines));
  };
  const sync = async (options) => (await store.sync({ session: uuid(1), ...options })).agents[0];
  await store.import(save(uuid(1), { id: uuid(1) }, ["One"]));
  save(uuid(1), { id: uuid(1) }, ["One", "Two"]);
  save(`${uuid(1)}/subagents/agent-a`, { id: uuid(1), agentId: "a" }, ["Help"]);
  save(uuid(2), { id: uuid(2) }, ["Another"]);

  expect(await sync({ dryRun: true })).toMatchObject({ created: 1, updated: 1 });
  expect(await sync()).toMatchObject({ source: "claude-code", sessions: 2, created: 1, updated: 1 });
  expect(await sync()).toMatchObject({ created: 0, records: 0 });
  const stored = async () => (await store.list({ allProjects: true, roots: false })).sessions;
  expect((await stored()).map(({ messages }) => messages).sort()).toEqual([1, 2]);

  await store.delete((await stored()).find(({ parentId }) => parentId).id);
  await sync();
  expect((await stored()).map(({ sourceId }) => sourceId)).toEqual([uuid(1)]);
});

test("a sync of one session in an agent's database reads no other session from it", async () => {
  const box = sandbox();
  const store = await box.open();
  const { db, save } = opencodeDatabase(box.path("opencode.db"));
  const session = opencodeSession("ses_watched");
  save({ ...session, messages: session.messages.slice(0, 1) });
  const [{ id, messages }] = (await store.import("opencode.db")).sessions;
  save(session);
  save(opencodeSession("ses_child", { parentID: "ses_watched" }));
  save(opencodeSession("ses_other"));
  await store.sync({ session: id });
  db.close();
  const { sessions } = await store.list({ allProjects: true, roots: false });
  expect(sessions.map(({ sourceId }) => sourceId).sort()).toEqual(["ses_child", "ses_watched"]);
  expect((await store.inspect(id)).messages).toBeGreaterThan(messages);
});
