import { getSessionMessages, listSessions } from "@anthropic-ai/claude-agent-sdk";
import { runSessionStoreConformance } from "@anthropic-ai/claude-agent-sdk/testing";
import { describe, expect, test } from "vitest";
import { sessionStore } from "../../src/integrations/sdks/claude-agent-sdk.ts";
import { bothStores, databaseSandboxes, metered, turnCosts } from "../postgres/database.js";
import { faultyProxy } from "../postgres/proxy.js";
import { claudeCode, uuid } from "../support/transcripts.js";

describe.each(bothStores())("on %s", (_, makeBox) => {
  runSessionStoreConformance(async () => sessionStore(await (await makeBox()).open()), { test });

  test("entries come back equal and once, the SDK reads them, and the session is listed, searched and exported", async () => {
    const box = await makeBox();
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
    expect(await listSessions(options)).toMatchObject([
      { sessionId: uuid(1), firstPrompt: "Find the heron" },
    ]);
    expect(await getSessionMessages(uuid(1), options)).toHaveLength(6);
    expect((await (await box.open()).search("heron")).sessions).toMatchObject([
      { title: "Find the heron", toolCalls: 2, status: "idle" },
    ]);
    if (box.sql) return;
    expect(
      box.read(box.json(["--export-session", uuid(1), "--out", ".", "--to", "markdown"]).path),
    ).toContain("Found.");
  });

  test("two scopes with the same key see only their own", async () => {
    const store = await (await makeBox()).open();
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
});

describe("in a database", () => {
  const database = databaseSandboxes();
  const key = { projectKey: "p", sessionId: uuid(1) };
  const said = (n) => ({
    type: "user",
    uuid: uuid(n),
    message: { role: "user", content: `${n} `.repeat(500) },
  });

  test("an append reads as little late in a session as early", async () => {
    const { store, bytesRead } = await metered(await database());
    const sessions = sessionStore(store.scope("t"));
    const { early, late } = await turnCosts(bytesRead, (n) => sessions.append(key, [said(n)]));
    expect(late).toBeLessThan(1.2 * early);
  });

  test("a batch that was stored but not acknowledged is stored once, even its entries with no uuid", async () => {
    const box = await database();
    const proxy = await faultyProxy(box.server);
    const sessions = sessionStore(await box.connect({ url: proxy.url }));
    const batch = [said(3), { type: "custom-title", customTitle: "Herons" }];
    await sessions.append(key, [said(2)]);
    proxy.mode = "deaf";
    await expect(sessions.append(key, batch)).rejects.toMatchObject({ code: "unavailable" });
    proxy.mode = "open";
    await sessions.append(key, batch);
    expect(await sessions.load(key)).toEqual([said(2), ...batch]);
    await sessions.append(key, batch);
    expect(await sessions.load(key)).toEqual([said(2), ...batch, batch[1]]);
  });
});
