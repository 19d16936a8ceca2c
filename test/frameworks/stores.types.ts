// Compiled, never run: the adapters take either kind of store, or a scope, and fit their frameworks.
import type { SessionStore } from "@anthropic-ai/claude-agent-sdk";
import { MessagesAnnotation, StateGraph } from "@langchain/langgraph";
import { openStore } from "turnlog";
import { readUIMessages } from "turnlog/ai-sdk";
import { sessionStore } from "turnlog/claude-agent-sdk";
import { TurnlogSaver } from "turnlog/langgraph";
import { openPostgresStore } from "turnlog/postgres";

const database = await openPostgresStore({ url: process.env.DATABASE_URL });
for (const store of [await openStore(), database, database.scope("a")]) {
  sessionStore(store) satisfies SessionStore;
  new StateGraph(MessagesAnnotation).compile({ checkpointer: new TurnlogSaver(store) });
  await readUIMessages(store, "chat");
}
