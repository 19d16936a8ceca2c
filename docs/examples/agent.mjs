// A whole agent on turnlog. Its model is a script, so it needs no key. Run it twice in an empty folder:
// the first run is killed in the middle of a tool, and the second resumes, compacts and undoes.
import { existsSync, readFileSync } from "node:fs";
import { openStore } from "turnlog";

const store = await openStore();
const session = await store.session("example");
await session.configure({
  system: "You are a careful programmer.",
  tools: [
    {
      name: "write_file",
      parameters: { properties: { path: { type: "string" }, text: { type: "string" } } },
    },
  ],
});

if (session.summary().messages === 0)
  await session.append({ role: "user", content: "Write a greeting and a farewell." });
else console.log(`Resuming after ${session.summary().messages} messages.`);

for (;;) {
  const { request } = await session.project({ to: "anthropic" });
  const reply = model(request); // await client.messages.create({ model, max_tokens, ...request })
  await session.append(reply, { from: "anthropic" });
  const calls = reply.content.filter((block) => block.type === "tool_use");
  if (calls.length === 0) break;
  for (const { id, name, input } of calls) {
    await session.workspace.writeFile(input.path, input.text, { tool: name, callId: id });
    console.log(`Wrote ${input.path}.`);
    if (id === "fatal") process.kill(process.pid, "SIGKILL");
    await session.append({ role: "tool", callId: id, content: "Written." });
  }
}

const { path } = await session.compact();
console.log(readFileSync(path, "utf8"));
await session.workspace.undo({ turn: true });
console.log(`Undone: hello.txt ${existsSync("hello.txt") ? "is still here" : "is gone"}.`);
await store.close();

/** Answers the last message, as the Messages API would. */
function model({ messages }) {
  const last = JSON.stringify(messages.at(-1));
  const respond = (block) => ({
    role: "assistant",
    content: [block],
    usage: { input_tokens: 100, output_tokens: 20 },
  });
  const write = (id, path, text) =>
    respond({ type: "tool_use", id, name: "write_file", input: { path, text } });
  if (last.includes("greeting")) return write("first", "hello.txt", "Hello\n");
  if (last.includes('"first"')) return write("fatal", "bye.txt", "Bye\n");
  if (!last.includes("interrupted")) return respond({ type: "text", text: "Both files are written." });
  console.log("The model is told that its last call was interrupted.");
  return write("again", "bye.txt", "Goodbye\n");
}
