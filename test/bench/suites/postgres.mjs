// The store in PostgreSQL: a long chat beside LangGraph's checkpointer, and one tenant among many.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import pg from "pg";
import { openPostgresStore } from "../../../dist/lib/postgres/index.js";
import { scopeWord } from "../../../dist/lib/postgres/words.js";
import { startPostgres } from "../../support/postgres.js";
import { seeded } from "../../support/random.js";
import { RARE_WORD, SEED, writer } from "../corpus.mjs";
import { median } from "../harness.mjs";

const TURNS = 200;
const LAST_TURNS = 20;
/** The small store has 10,000 messages. The large one has each of its tenants `COPIES` times. */
const SMALL = { tenants: 50, chats: 10, messages: 20 };
const COPIES = 100;
const RUNS = 150;

async function timed(work) {
  const started = performance.now();
  const result = await work();
  return { ms: performance.now() - started, result };
}

const connect = ({ env, scratch }, url, schema) => openPostgresStore({ url, schema, env, cwd: scratch });

/** One turn, as a server without state makes it. Returns the request for the model. */
async function takeTurn(scope, name, { id, question, reply }, options) {
  const session = await scope.session(name);
  await session.append({ role: "user", content: question }, { id });
  const { request } = await session.project({ to: "anthropic", ...options });
  const usage = { input: 1000, output: 200 };
  await session.append({ role: "assistant", content: reply, usage }, { id: `${id}-reply` });
  await session.close();
  return request;
}

/** Returns LangGraph's ways to keep a chat, by schema. A turn returns how many messages the model was given. */
async function langGraphChats(bench, url, closing) {
  const load = (name, file) => import(pathToFileURL(bench.peer(`@langchain/${name}`, file)).href);
  const { AIMessage, HumanMessage } = await load("core", "dist/messages/index.js");
  const graphs = await load("langgraph", "dist/index.js");
  const { PostgresSaver } = await load("langgraph-checkpoint-postgres", "dist/index.js");
  async function chat(schema, messages, durability) {
    const checkpointer = PostgresSaver.fromConnString(url, { schema });
    closing.push(() => checkpointer.end());
    await checkpointer.setup();
    let given;
    const graph = new graphs.StateGraph(new graphs.StateSchema({ messages }))
      .addNode("model", (state, { context }) => {
        given = state.messages.length;
        return { messages: [new AIMessage(context.reply)] };
      })
      .addEdge(graphs.START, "model")
      .compile({ checkpointer });
    return async ({ question, reply }) => {
      const config = { configurable: { thread_id: "chat" }, context: { reply }, durability };
      await graph.invoke({ messages: [new HumanMessage(question)] }, config);
      return given;
    };
  }
  return {
    graph: await chat("graph", graphs.MessagesValue),
    graph_exit: await chat("graph_exit", graphs.MessagesValue, "exit"),
    graph_delta: await chat("graph_delta", graphs.MessagesDeltaValue),
  };
}

async function longChat(bench, url, client, closing) {
  async function chat(schema, options) {
    const store = await connect(bench, url, schema);
    closing.push(() => store.close());
    return async (turn) => (await takeTurn(store.scope("user"), "chat", turn, options)).messages.length;
  }
  const chats = {
    chat: await chat("chat", {}),
    chat_whole: await chat("chat_whole", { whole: true }),
    ...(await langGraphChats(bench, url, closing)),
  };
  const bytesOf = async (schema) => {
    const { rows } = await client.query(
      "SELECT sum(pg_total_relation_size(oid))::float8 AS bytes FROM pg_class WHERE relkind = 'r' AND relnamespace = $1::regnamespace",
      [schema],
    );
    return rows[0].bytes;
  };
  const costs = {};
  for (const schema of Object.keys(chats)) costs[schema] = { times: [], bytes: -(await bytesOf(schema)) };
  const { prose } = writer(seeded(SEED));
  for (let count = 0; count < TURNS; count++) {
    const turn = { id: `m${count}`, question: prose(150), reply: prose(800) };
    for (const [schema, take] of Object.entries(chats)) {
      const { ms, result } = await timed(() => take(turn));
      // By default, turnlog's request has only the window. The others have every message.
      assert(schema === "chat" ? result > 0 : result === 2 * count + 1, schema);
      costs[schema].times.push(ms);
    }
  }
  for (const schema of Object.keys(chats)) costs[schema].bytes += await bytesOf(schema);

  const size = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`;
  const reportTurns = (work, ours, theirs, { from = 0, ...row }) =>
    bench.reportTimes({
      work,
      ours: median(ours.times.slice(from)),
      theirs: median(theirs.times.slice(from)),
      ...row,
    });
  const peer = "LangGraph";
  reportTurns(`a turn, median of the last ${LAST_TURNS}`, costs.chat, costs.graph, {
    peer,
    from: -LAST_TURNS,
    limit: 0.5,
  });
  reportTurns("the same, with the whole history in the request", costs.chat_whole, costs.graph, {
    peer,
    from: -LAST_TURNS,
  });
  for (const [theirs, peer, limits] of [
    [costs.graph, "LangGraph", { time: 0.5, bytes: 0.1 }],
    [costs.graph_exit, 'LangGraph, `durability: "exit"`', {}],
    [costs.graph_delta, "LangGraph, `MessagesDeltaValue`", {}],
  ]) {
    reportTurns(`a turn, median of all ${TURNS}`, costs.chat, theirs, { peer, target: limits.time });
    bench.report({
      work: "the chat's tables and indexes",
      peer,
      ours: size(costs.chat.bytes),
      theirs: size(theirs.bytes),
      ratio: costs.chat.bytes / theirs.bytes,
      limit: limits.bytes,
    });
  }
}

const tenantName = (tenant, copy = 0) => `tenant-${tenant}-copy-${copy}`;

async function writeTenants(store) {
  const { prose } = writer(seeded(SEED));
  for (let tenant = 0; tenant < SMALL.tenants; tenant++)
    for (let chat = 0; chat < SMALL.chats; chat++) {
      const messages = Array.from({ length: SMALL.messages }, (_, index) =>
        index % 2 === 0 ? { role: "user", content: prose(60) } : { role: "assistant", content: prose(150) },
      );
      if (chat === 0) messages[1].content += `${RARE_WORD}.`;
      const session = await store.scope(tenantName(tenant)).session(`chat-${chat}`);
      await session.append(messages);
      await session.close();
    }
}

/**
 * Fills an empty store with copies of the tenants in the schema `written`. A tenant's rows lie apart from each
 * other, as when many tenants write at once. The text index is built afterwards, which is quicker.
 */
async function copyTenants(client, schema, copies) {
  const names = [];
  for (let tenant = 0; tenant < SMALL.tenants; tenant++)
    for (let copy = 0; copy < copies; copy++) {
      const scope = tenantName(tenant, copy);
      names.push({
        copy,
        scope,
        word: scopeWord(scope),
        old_scope: tenantName(tenant),
        old_word: scopeWord(tenantName(tenant)),
      });
    }
  await client.query(
    `CREATE TEMPORARY TABLE copies AS
    SELECT row_number() OVER (ORDER BY s.n, copy) AS new_n, s.n AS old_n, s.id AS old_id,
      left(s.id, -8) || left(md5(s.id || copy), 8) AS new_id, c.scope AS new_scope, old_scope,
      word::tsvector AS new_word, tsvector_to_array(old_word::tsvector) AS old_word
    FROM json_to_recordset($1) c (copy integer, scope text, word text, old_scope text, old_word text)
    JOIN written.sessions s ON s.scope = old_scope`,
    [JSON.stringify(names)],
  );
  const renamed = (text) => `replace(replace(${text}, old_id, new_id), old_scope, new_scope)`;
  const changed = {
    n: "new_n",
    session: "new_n",
    id: "new_id",
    scope: "new_scope",
    fold: renamed("fold"),
    body: `CASE WHEN seq = 1 THEN ${renamed("body")} ELSE body END`,
    words: "ts_delete(words, old_word) || new_word",
  };
  const { rows: indexes } = await client.query(
    "SELECT indexname, indexdef FROM pg_indexes WHERE schemaname = $1 AND indexdef LIKE '%USING gin%'",
    [schema],
  );
  for (const { indexname } of indexes) await client.query(`DROP INDEX ${schema}.${indexname}`);
  await client.query("CREATE INDEX ON copies (old_n); ANALYZE copies");
  for (const table of ["sessions", "records", "words"]) {
    const { fields } = await client.query(`SELECT * FROM written.${table} LIMIT 0`);
    const columns = fields.map(({ name }) => name).filter((name) => name !== "is_root");
    await client.query(`
      INSERT INTO ${schema}.${table} (${columns}) OVERRIDING SYSTEM VALUE
      SELECT ${columns.map((name) => changed[name] ?? name)} FROM written.${table},
        LATERAL (SELECT * FROM copies WHERE old_n = ${table === "sessions" ? "n" : "session"} OFFSET 0) copy`);
  }
  for (const { indexdef } of indexes) await client.query(indexdef);
  await client.query("DROP TABLE copies");
}

async function fillStores(bench, url, client) {
  for (const schema of ["written", "small", "large"]) {
    const store = await connect(bench, url, schema);
    if (schema === "written") await writeTenants(store);
    await store.close();
  }
  // The copies need no check of their foreign keys.
  await client.query("SET session_replication_role = replica; SET maintenance_work_mem = '512MB'");
  await copyTenants(client, "small", 1);
  await copyTenants(client, "large", COPIES);
  await client.query("VACUUM ANALYZE");
  await client.query("CHECKPOINT");
}

async function manyTenants(bench, url, closing) {
  const small = await connect(bench, url, "small");
  const large = await connect(bench, url, "large");
  closing.push(() => Promise.all([small.close(), large.close()]));
  const { prose } = writer(seeded(SEED + 1));
  const turns = Array.from({ length: RUNS }, (_, run) => ({
    id: `m${run}`,
    question: prose(60),
    reply: prose(150),
  }));
  const found = (query) => async (scope) => (await scope.search(query)).total;
  const works = {
    list: async (scope) => (await scope.list()).sessions.length,
    "search, a rare word": found(RARE_WORD),
    "search, two common words": found("the session"),
    "search, a phrase": found('"the a"'),
    "search, the start of a word": found("sess*"),
    "search, a question": found(`why does the import of a file ${RARE_WORD} with an error`),
    turn: async (scope, run) => (await takeTurn(scope, `chat-${run % 7}`, turns[run])).messages.length,
  };
  for (const [work, call] of Object.entries(works)) {
    const times = { small: [], large: [] };
    for (let run = 0; run < RUNS; run++) {
      const tenant = run % SMALL.tenants;
      const scopes = {
        small: small.scope(tenantName(tenant)),
        large: large.scope(tenantName(tenant, (run * 37) % COPIES)),
      };
      const results = {};
      for (const size of run % 2 === 0 ? ["small", "large"] : ["large", "small"]) {
        const { ms, result } = await timed(() => call(scopes[size], run));
        times[size].push(ms);
        results[size] = result;
      }
      assert(results.large > 0, work);
      assert.equal(results.large, results.small, work);
    }
    bench.reportTimes({
      work: `a tenant's ${work}, among a million messages`,
      peer: "among ten thousand",
      ours: median(times.large),
      theirs: median(times.small),
      limit: 1.6,
      target: 1.3,
    });
  }
}

export default async function postgres(bench) {
  const server = await startPostgres({ fsync: "on" });
  const client = new pg.Client(server.url);
  const closing = [() => client.end()];
  try {
    await client.connect();
    await longChat(bench, server.url, client, closing);
    await fillStores(bench, server.url, client);
    await manyTenants(bench, server.url, closing);
  } finally {
    await Promise.allSettled(closing.map((close) => close()));
    await server.remove();
  }
}
