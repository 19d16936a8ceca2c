// A chat server for many users, on Node 22 and version 7 of the AI SDK. docs/building/servers.md explains it.
//
//   MODEL=anthropic/claude-sonnet-4.5 TOKENS='{"some-secret":"user-1"}' node chat-server.mjs
//
//   GET  /chats?cursor=…   the user's chats, a page at a time
//   GET  /chats/NAME       its messages, for `useChat`
//   POST /chats/NAME       {"message": UIMessage} streams the reply. A stored id edits or regenerates
import { createServer } from "node:http";
import { isStepCount, streamText, UI_MESSAGE_STREAM_HEADERS } from "ai";
import { openStore, TurnlogError } from "turnlog";
import { connect, readUIMessages } from "turnlog/ai-sdk";

const MAX_BODY_CHARS = 1_000_000;
const STATUSES = {
  bad_usage: 400,
  bad_name: 400,
  bad_input: 400,
  not_found: 404,
  conflict: 409,
  running: 409,
  too_large: 413,
};

/** Stands in for your own sign-in. */
const users = new Map(Object.entries(JSON.parse(process.env.TOKENS)));
const store = await openStore();

function send(response, status, body) {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

async function messageIn(request) {
  let text = "";
  for await (const chunk of request.setEncoding("utf8")) {
    text += chunk;
    if (text.length > MAX_BODY_CHARS) throw new TurnlogError("too_large", "The message is too long.");
  }
  try {
    const { id, role, parts } = JSON.parse(text).message;
    // A client speaks only as the user, and only in text: the SDK would fetch the URL of a file.
    if (
      role === "user" &&
      parts.length > 0 &&
      parts.every((part) => part.type === "text" && typeof part.text === "string")
    )
      return { id, role, parts };
  } catch (cause) {
    throw new TurnlogError("bad_input", 'The body must be {"message": …}.', { cause });
  }
  throw new TurnlogError("bad_input", "The message must be the user's text.");
}

async function reply(chat, message, response) {
  const log = connect(chat);
  const stop = new AbortController();
  if (response.destroyed) stop.abort();
  response.on("close", () => stop.abort());
  const result = streamText({
    model: process.env.MODEL,
    tools: log.recall(),
    stopWhen: isStepCount(10),
    abortSignal: stop.signal,
    // The prompt is safe on disk before the model is asked.
    ...(await log.start(message)),
  });
  const stream = result.toUIMessageStream({
    originalMessages: await log.uiMessages(),
    generateMessageId: () => crypto.randomUUID(),
    onEnd: ({ responseMessage }) => log.finishUI(responseMessage),
  });
  response.writeHead(200, UI_MESSAGE_STREAM_HEADERS);
  // It is read to its end even if the client has gone, so that what the client saw is saved.
  for await (const chunk of stream) response.write(`data: ${JSON.stringify(chunk)}\n\n`);
  response.end("data: [DONE]\n\n");
}

async function route(request, response) {
  const user = users.get(request.headers.authorization?.replace(/^Bearer /, ""));
  if (user === undefined) return send(response, 401, { error: "Sign in." });
  const mine = store.scope(user);
  const { pathname, searchParams } = new URL(request.url, "http://localhost");
  if (pathname === "/chats" && request.method === "GET") {
    const { sessions, cursor } = await mine.list({ limit: 50, cursor: searchParams.get("cursor") });
    return send(response, 200, { chats: sessions.map(({ name, title }) => ({ name, title })), cursor });
  }
  const name = /^\/chats\/(\w[\w-]*)$/.exec(pathname)?.[1];
  if (name && request.method === "GET") return send(response, 200, await readUIMessages(mine, name));
  if (!name || request.method !== "POST") return send(response, 404, { error: "There is no such route." });

  const message = await messageIn(request);
  // A chat has one writer. A second request waits for the first, which may be saving an aborted reply.
  const chat = await mine.session(name, { waitMs: 5000 });
  try {
    await reply(chat, message, response);
  } finally {
    await chat.close();
  }
}

const server = createServer((request, response) =>
  route(request, response).catch((error) => {
    const status = (error instanceof TurnlogError && STATUSES[error.code]) || 500;
    if (status === 500) console.error(error);
    if (response.headersSent) response.destroy();
    // A message may name a file or a process of the server's, so the client gets only the code.
    else send(response, status, { error: status === 500 ? "internal" : error.code });
  }),
);
server.listen(Number(process.env.PORT ?? 3000), "127.0.0.1", () =>
  console.log(`http://127.0.0.1:${server.address().port}`),
);
