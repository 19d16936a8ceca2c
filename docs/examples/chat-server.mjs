// A chat server for many users, on Node 22 and version 7 of the AI SDK. docs/building/servers.md explains it.
//
//   MODEL=anthropic/claude-sonnet-4.5 TOKENS='{"some-secret":"user-1"}' node chat-server.mjs
//
//   GET  /chats?cursor=…   the user's chats, a page at a time
//   GET  /chats/NAME       its messages, for `useChat`
//   POST /chats/NAME       {"message": UIMessage} streams the reply. A stored id with other text edits that
//                          message. The same message again is a retry, and gets the reply that it got before,
//                          unless the body also has "trigger": "regenerate-message", as `useChat` sends
//
// With TURNLOG_DATABASE_URL, chats are kept in PostgreSQL, and any number of these servers may share them.
import { createServer } from "node:http";
import { isDeepStrictEqual } from "node:util";
import { isStepCount, streamText, UI_MESSAGE_STREAM_HEADERS } from "ai";
import { openStore, TurnlogError } from "turnlog";
import { connect, readUIMessages } from "turnlog/ai-sdk";
import { openPostgresStore } from "turnlog/postgres";

const MAX_BODY_CHARS = 1_000_000;
const STATUSES = {
  bad_usage: 400,
  bad_name: 400,
  bad_input: 400,
  not_found: 404,
  conflict: 409,
  running: 409,
  too_large: 413,
  unavailable: 503,
};

/** Stands in for your own sign-in. */
const users = new Map(Object.entries(JSON.parse(process.env.TOKENS)));
const { TURNLOG_DATABASE_URL: url, TURNLOG_DATABASE_SCHEMA: schema } = process.env;
const store = await (url ? openPostgresStore({ url, schema }) : openStore());

function send(response, status, body) {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

async function bodyOf(request) {
  let text = "";
  for await (const chunk of request.setEncoding("utf8")) {
    text += chunk;
    if (text.length > MAX_BODY_CHARS) throw new TurnlogError("too_large", "The message is too long.");
  }
  try {
    const { message, trigger } = JSON.parse(text);
    const { id, role, parts } = message;
    // A client speaks only as the user, and only in text: the SDK would fetch the URL of a file.
    if (
      role === "user" &&
      parts.length > 0 &&
      parts.every((part) => part.type === "text" && typeof part.text === "string")
    )
      return { message: { id, role, parts }, regenerate: trigger === "regenerate-message" };
  } catch (cause) {
    throw new TurnlogError("bad_input", 'The body must be {"message": …}.', { cause });
  }
  throw new TurnlogError("bad_input", "The message must be the user's text.");
}

async function sendEvents(response, chunks) {
  response.writeHead(200, UI_MESSAGE_STREAM_HEADERS);
  // A reply is read to its end even if the client has gone, so that what the client saw is saved.
  for await (const chunk of chunks) response.write(`data: ${JSON.stringify(chunk)}\n\n`);
  response.end("data: [DONE]\n\n");
}

/**
 * If `message` is stored and the chat has gone on since, returns the events that repeat its reply. Asking the
 * model again would let a retry that arrives late replace the turns after it.
 */
function earlierReply(messages, message) {
  const index = messages.findLastIndex(({ id }) => id === message.id);
  const next = messages[index + 1];
  if (!next || !isDeepStrictEqual(messages[index]?.parts, message.parts)) return undefined;
  if (next.role !== "assistant") return [];
  const { id } = next;
  const delta = next.parts.map((part) => (part.type === "text" ? part.text : "")).join("");
  return [
    { type: "start", messageId: id },
    { type: "text-start", id },
    { type: "text-delta", id, delta },
    { type: "text-end", id },
    { type: "finish" },
  ];
}

async function reply(chat, { message, regenerate }, response) {
  const log = connect(chat);
  const earlier = !regenerate && earlierReply(await log.uiMessages(), message);
  if (earlier) return sendEvents(response, earlier);
  const stop = new AbortController();
  if (response.destroyed) stop.abort();
  response.on("close", () => stop.abort());
  const result = streamText({
    model: process.env.MODEL,
    tools: log.recall(),
    stopWhen: isStepCount(10),
    abortSignal: stop.signal,
    // The prompt is stored before the model is asked.
    ...(await log.start(message)),
  });
  const stream = result.toUIMessageStream({
    originalMessages: await log.uiMessages(),
    generateMessageId: () => crypto.randomUUID(),
    onEnd: ({ responseMessage }) => log.finishUI(responseMessage),
  });
  await sendEvents(response, stream);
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

  const body = await bodyOf(request);
  // A chat has one writer. A second request waits for the first, which may be saving an aborted reply.
  const chat = await mine.session(name, { waitMs: 5000 });
  try {
    await reply(chat, body, response);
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
