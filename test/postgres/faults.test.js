// Four server processes with no common disk share 200 chats. Clients take turns on them all the while, and
// repeat a failed turn on any server. Meanwhile each fault is aimed at one more turn, whose statement a proxy
// holds back, so that the fault hits work in progress however slow the machine is.
import { fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { openPostgresStore } from "../../src/postgres/index.ts";
import { startPostgres } from "../support/postgres.js";
import { seeded } from "../support/random.js";
import { needs, sandbox } from "../support/sandbox.js";
import { faultyProxy } from "./proxy.js";

const SEED = Number(process.env.FAULT_SEED ?? 1);
const CHATS = 200;
const CLIENTS = 6;
/** Each client starts at most this many turns during one fault. */
const TURNS_PER_FAULT = 5;
const ROUNDS = 2;
const LEASE_MS = 1000;
const LIMIT_MS = 600_000;
/** How an attempt at a turn may end, besides `done`. */
const FAILURES = ["killed", "unavailable", "running", "conflict"];

/** A server process with a home of its own, which reaches the database through a proxy of its own. */
class Server {
  #child;
  #ready;
  #exited;
  #attempts = new Map();

  constructor(proxy, acknowledged) {
    this.proxy = proxy;
    this.acknowledged = acknowledged;
    this.box = sandbox();
    this.start();
    onTestFinished(() => this.kill());
  }

  start() {
    const options = JSON.stringify({ url: this.proxy.url, leaseMs: LEASE_MS, timeoutMs: LIMIT_MS });
    const { cwd, env } = this.box;
    this.#child = fork(new URL("chat-server.mjs", import.meta.url), [options], { cwd, env, execArgv: [] });
    this.#ready = once(this.#child, "message");
    this.#child.on("message", ({ acknowledged, notice, outcome }) => {
      if (acknowledged) this.acknowledged.push(acknowledged);
      this.#attempts.get(notice)?.(outcome);
      this.#attempts.delete(notice);
    });
    this.#exited = once(this.#child, "close").then(([code, signal]) => {
      for (const end of this.#attempts.values()) end(signal === "SIGKILL" ? "killed" : `exit code ${code}`);
      this.#attempts.clear();
    });
  }

  get ready() {
    return this.#ready;
  }

  /** Resolves with how the attempt ended. */
  async attempt(request) {
    await this.#ready;
    if (!this.#child.connected) return "killed";
    return new Promise((end) => {
      this.#attempts.set(request.notice, end);
      // If the process has just been killed, its exit ends the attempt.
      this.#child.send(request, () => {});
    });
  }

  signal(name) {
    this.#child.kill(name);
  }

  async kill() {
    this.signal("SIGKILL");
    await this.#exited;
  }
}

/** The servers, and their clients' record of what was asked and acknowledged. */
async function startCluster(database) {
  const acknowledged = [];
  const servers = [];
  for (let count = 0; count < 4; count++) servers.push(new Server(await faultyProxy(database), acknowledged));
  await Promise.all(servers.map(({ ready }) => ready));
  const turns = [];
  let attempts = 0;
  const cluster = {
    database,
    servers,
    acknowledged,
    turns,
    newTurn(chat) {
      turns.push({ chat, turn: turns.length });
      return turns.at(-1);
    },
    async attempt(server, turn) {
      const outcome = await server.attempt({ ...turn, notice: attempts++ });
      expect(["done", ...FAILURES]).toContain(outcome);
      return outcome;
    },
    /** Repeats a turn, on the server that `choose` returns, until it is done. */
    async finish(turn, choose) {
      while ((await cluster.attempt(choose(), turn)) !== "done") await sleep(100);
    },
    /** Repeats a turn until the statement that stores its message `name` is on its way, and holds that. */
    async holdAt(server, turn, name) {
      // The statement has the chat's name in the session's state, and the message as JSON in an array.
      const trap = server.proxy.trap(["new_records", `chat-${turn.chat}"`, `text\\":\\"${name}`]);
      for (;;) {
        const outcome = cluster.attempt(server, turn);
        const first = await Promise.race([trap, outcome]);
        if (first.deliver) return { deliver: first.deliver, outcome };
        expect(first).not.toBe("done");
      }
    },
  };
  return cluster;
}

const replyOf = ({ turn }) => `<a${turn}>`;
const acknowledgements = ({ acknowledged }, turn) =>
  acknowledged.filter(({ name }) => name === replyOf(turn));

/** Each fault takes a turn that only it works on, the server to hit, and another server. */
const FAULTS = {
  async "a kill after the commit"(cluster, turn, server) {
    const held = await cluster.holdAt(server, turn, replyOf(turn));
    await held.deliver({ answer: false });
    await server.kill();
    server.start();
    expect(await held.outcome).toBe("killed");
    expect(acknowledgements(cluster, turn)).toEqual([]);
  },

  async "a kill, whose last statement arrives under the next writer"(cluster, turn, server, other) {
    const held = await cluster.holdAt(server, turn, replyOf(turn));
    await server.kill();
    server.start();
    expect(await held.outcome).toBe("killed");
    const next = await cluster.holdAt(other, turn, "<n");
    await held.deliver();
    await next.deliver();
    expect(await next.outcome).toBe("done");
  },

  async "a stop past the lease"(cluster, turn, server, other) {
    const held = await cluster.holdAt(server, turn, replyOf(turn));
    server.signal("SIGSTOP");
    // The other server has the lease, and has not written yet, when the first one wakes.
    const next = await cluster.holdAt(other, turn, "<n");
    server.signal("SIGCONT");
    await held.deliver();
    expect(await held.outcome).toBe("conflict");
    await next.deliver();
    expect(await next.outcome).toBe("done");
  },

  async "a cut after the commit of a message without an id"(cluster, turn, server) {
    const held = await cluster.holdAt(server, turn, "<n");
    await held.deliver({ answer: false });
    server.proxy.cut();
    expect(await held.outcome).toBe("done");
  },

  async "a cut, whose statement arrives after the turn"(cluster, turn, server) {
    const held = await cluster.holdAt(server, turn, "<n");
    server.proxy.cut();
    expect(await held.outcome).toBe("done");
    await held.deliver();
  },

  async "a crash of the database after the commit"(cluster, turn, server) {
    const held = await cluster.holdAt(server, turn, replyOf(turn));
    await held.deliver({ answer: false });
    // The cut keeps the server from a connection that the database has not closed yet.
    await Promise.all([cluster.database.stop("SIGQUIT"), server.proxy.cut()]);
    expect(await held.outcome).toBe("unavailable");
    await cluster.database.start();
    expect(acknowledgements(cluster, turn)).toEqual([]);
  },

  async "a crash of the database just after an acknowledgement"(cluster, turn, server) {
    const held = await cluster.holdAt(server, turn, replyOf(turn));
    await cluster.database.stop("SIGQUIT");
    await cluster.database.start();
    // Whether the server's own retries outlast the restart is left to chance.
    expect(["done", "unavailable"]).toContain(await held.outcome);
  },
};

async function runFaults(cluster) {
  const { servers } = cluster;
  const random = seeded(SEED);
  const faults = Array.from({ length: ROUNDS }, () => Object.entries(FAULTS))
    .flat()
    .map(([name, run]) => ({ name, run, order: random.next(), first: random.below(servers.length) }))
    .sort((a, b) => a.order - b.order);
  const clients = Array.from({ length: CLIENTS }, (_, index) => seeded(SEED * 100 + index));
  for (const [chat, { name, run, first }] of faults.entries()) {
    // The clients leave the faults' chats alone. Half of their turns go to a few chats, to contend for them.
    const load = clients.map(async ({ below, pick }) => {
      for (let count = 0; count < TURNS_PER_FAULT; count++) {
        const turn = cluster.newTurn(faults.length + below(pick([20, CHATS - faults.length])));
        await cluster.finish(turn, () => pick(servers));
      }
    });
    const other = servers[(first + 1) % servers.length];
    const fault = async () => {
      const turn = cluster.newTurn(chat);
      await run(cluster, turn, servers[first], other).catch((cause) => {
        throw new Error(`During ${name}: ${cause.message}`, { cause });
      });
      await cluster.finish(turn, () => other);
    };
    await Promise.all([fault(), ...load]);
    await Promise.all(servers.map(({ ready }) => ready));
  }
  // Every chat can still be continued.
  await Promise.all(
    clients.map(async ({ pick }, index) => {
      for (let chat = index; chat < CHATS; chat += CLIENTS)
        await cluster.finish(cluster.newTurn(chat), () => pick(servers));
    }),
  );
}

test.skipIf(process.platform === "win32")(
  "under kills, stops, cuts and crashes, no acknowledged message is lost or doubled, and no chat forks",
  { timeout: LIMIT_MS },
  async () => {
    needs("postgres");
    const database = await startPostgres({ fsync: "on" });
    onTestFinished(() => database.remove());
    const cluster = await startCluster(database);
    await runFaults(cluster);

    const { env, cwd } = sandbox();
    const store = await openPostgresStore({ url: database.url, env, cwd, timeoutMs: LIMIT_MS });
    onTestFinished(() => store.close());
    expect((await store.list()).total).toBe(CHATS);
    for (let chat = 0; chat < CHATS; chat++) {
      const messages = await store.scope(`tenant-${chat % 20}`).messages(`chat-${chat}`);
      const names = messages.map(({ content }) => content[0].text);
      expect(names, `doubled in chat ${chat}`).toEqual([...new Set(names)]);
      const asked = cluster.turns.filter((turn) => turn.chat === chat);
      expect(names.filter((name) => !name.startsWith("<n")).sort()).toEqual(
        asked.flatMap((turn) => [`<q${turn.turn}>`, replyOf(turn)]).sort(),
      );
      for (const { name, seq, history } of cluster.acknowledged.filter((each) => each.chat === chat)) {
        const place = names.indexOf(name);
        expect(messages[place]?.seq, `${name} was lost from chat ${chat}`).toBe(seq);
        if (history) expect(names.slice(0, place), `chat ${chat} forked at ${name}`).toEqual(history);
      }
    }
    expect(cluster.acknowledged.length).toBeGreaterThanOrEqual(3 * cluster.turns.length);
  },
);
