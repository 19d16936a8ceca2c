import { getSessionMessages, listSessions } from "@anthropic-ai/claude-agent-sdk";
import { runSessionStoreConformance } from "@anthropic-ai/claude-agent-sdk/testing";
import { expect, test } from "vitest";
import { sessionStore } from "../../src/integrations/sdks/claude-agent-sdk.ts";
import { sandbox } from "../support/sandbox.js";
import { claudeCode, uuid } from "../support/transcripts.js";

runSessionStoreConformance(async () => sessionStore(await sandbox().open()), { test });

test("entries come back equal and once, the SDK reads them, and the session is listed, searched and exported", async () => {
  const box = sandbox();
  const key = { projectKey: box.cwd.replace(/[^a-zA-Z0-9]/g, "-"), sessionId: uuid(1) };
  const session = claudeCode({ id: uuid(1), cwd: box.cwd });
  session.prompt("Find the heron");
  session.tool("Bash", { command: "cat log" }, `${"a line \ud800\n".repeat(9000)}the heron`);
  session.tool("Bash", { command: "cat more" }, "another line\n".repeat(9000));
  session.say("Found.");
  const entries = [
    ...session.lines,
    { type: "user", message: { role: "nobody" }, data: { $blob: "a".repeat(64) } },
  ];

  const [one, other] = [sessionStore(await box.open()), sessionStore(await box.open())];
  await Promise.all([one.append(key, entries.slice(0, 3)), one.append(key, entries.slice(1, 4))]);
  await other.append(key, entries.slice(2));
  expect(await one.load(key)).toEqual(JSON.parse(JSON.stringify(entries)));

  const options = { sessionStore: one, dir: box.cwd };
  expect(await listSessions(options)).toMatchObject([{ sessionId: uuid(1), firstPrompt: "Find the heron" }]);
  expect(await getSessionMessages(uuid(1), options)).toHaveLength(6);
  expect(box.json(["--search-sessions", "heron"]).sessions).toMatchObject([
    { title: "Find the heron", toolCalls: 2, status: "idle" },
  ]);
  expect(box.read(box.json(["--export-session", uuid(1), "--out", ".", "--to", "markdown"]).path)).toContain(
    "Found.",
  );
});

test("two scopes with the same key see only their own", async () => {
  const store = await sandbox().open();
  const [mine, theirs] = ["user-1", "user-12"].map((name) => sessionStore(store.scope(name)));
  const [key, entry] = [
    { projectKey: "p", sessionId: "s" },
    { type: "note", text: "x".repeat(20_000) },
  ];
  await theirs.append(key, [entry]);
  await mine.delete(key);
  expect([await mine.load(key), await mine.listSessions("p"), await theirs.load(key)]).toEqual([
    null,
    [],
    [entry],
  ]);
});
