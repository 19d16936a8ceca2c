// One server of test/postgres/faults.test.js. It takes turns of chats from its parent, and reports each
// acknowledged append at once.
import { setTimeout as sleep } from "node:timers/promises";
import { openPostgresStore } from "../../dist/lib/postgres/index.js";

const store = await openPostgresStore(JSON.parse(process.argv[2]));

/** Returns the names of the messages, such as `<q7>`, in the request that a model would get now. */
async function namesInRequest(session) {
  const { request } = await session.project({ to: "anthropic", whole: true });
  return JSON.stringify(request).match(/<[qna]\d+>/g) ?? [];
}

/** Appends a message, and reports its `seq`. If it is new, also reports the history that it was to follow. */
async function append(session, chat, message, options) {
  const history = await namesInRequest(session);
  const { seq } = await session.append(message, options);
  const name = message.content;
  process.send({ acknowledged: { chat, name, seq, history: history.includes(name) ? undefined : history } });
}

/** Repeats an append that has an id in the same session, while the database is away for a moment. */
async function appendWithRetries(session, chat, role, name) {
  for (let tries = 3; ; tries--) {
    try {
      return await append(session, chat, { role, content: name }, { id: name });
    } catch (error) {
      if (error.code !== "unavailable" || tries === 1) throw error;
      await sleep(50);
    }
  }
}

async function answer({ chat, turn, notice }) {
  const session = await store.scope(`tenant-${chat % 20}`).session(`chat-${chat}`);
  try {
    await appendWithRetries(session, chat, "user", `<q${turn}>`);
    // A notice has no id. Only turnlog sends it again, never its caller.
    await append(session, chat, { role: "user", content: `<n${notice}>` });
    await appendWithRetries(session, chat, "assistant", `<a${turn}>`);
  } finally {
    await session.close();
  }
}

process.on("message", async (request) => {
  const outcome = await answer(request).then(
    () => "done",
    (error) => (error.name === "TurnlogError" ? error.code : error.stack),
  );
  process.send({ notice: request.notice, outcome });
});
process.on("disconnect", () => process.exit());
process.send({ ready: true });
