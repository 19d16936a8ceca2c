/** What a store says of itself. A later release may add fields to any of it, and may change none. */
import { createHash } from "node:crypto";

const TARGETS = ["anthropic", "openai-chat", "openai-responses", "gemini", "ai-sdk"];
const digest = (data) => createHash("sha256").update(data).digest("hex").slice(0, 16);

async function aboutSession(store, { transcript: _, workdir: __, ...summary }) {
  const [records, blobs, requests] = [[], {}, {}];
  for await (const record of store.events(summary.id)) {
    records.push(`${record.seq} ${record.type} ${digest(JSON.stringify(record.content ?? null))}`);
    for (const blob of record.blobs ?? []) blobs[blob] = (await store.artifact(blob)).length;
  }
  // An imported session has no recorded steps, so only the others' requests are promised byte for byte.
  for (const to of summary.source === "turnlog" ? TARGETS : [])
    requests[to] = digest(JSON.stringify((await store.project(summary.id, { to })).request));
  return { summary, records, blobs, requests, notes: await store.notes(summary.id) };
}

/** The answers that need no folder, which a store in a database gives too. */
export async function sessionAnswersOf(store) {
  const { sessions } = await store.list({ allProjects: true, archived: "both", roots: false });
  const found = await store.search("timeout", { archived: "both" });
  return {
    sessions: await Promise.all(sessions.map((summary) => aboutSession(store, summary))),
    usage: (await store.usage({ by: "model" })).total,
    found: found.sessions.map(({ id }) => id).sort(),
  };
}

export async function answersOf(store) {
  return {
    ...(await sessionAnswersOf(store)),
    checkpoints: (await store.workspace().checkpoints()).checkpoints,
    experiences: (await store.experiences()).map(({ id, text }) => ({ id, text })),
  };
}
