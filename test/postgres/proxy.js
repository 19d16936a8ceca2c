import { once } from "node:events";
import { connect, createServer } from "node:net";
import { onTestFinished } from "vitest";
import { urlAt } from "../support/postgres.js";

/**
 * Relays connections to the test's own server, and fails on request. While `mode` is `deaf`, statements reach
 * the server, and each connection is cut in place of a write's answer.
 */
export async function faultyProxy(server) {
  const clients = new Set();
  const upstreams = new Set();
  const traps = new Set();
  const proxy = {
    mode: "open",
    /** How many more answers `deaf` loses, before it turns into `open`. */
    losses: Number.POSITIVE_INFINITY,
    /**
     * Holds back the next statement that has all of `texts`, and resolves with it. Its `deliver` sends it on,
     * even if its client has gone, and resolves once the server has answered. With `answer: false`, the client
     * does not get that answer.
     */
    trap: (texts) => new Promise((resolve) => traps.add({ texts, resolve })),
    /** Cuts every client's connection. */
    cut() {
      for (const client of clients) client.destroy();
    },
  };

  function relay(client) {
    const upstream = connect({ port: server.port, host: "127.0.0.1", noDelay: true });
    clients.add(client);
    upstreams.add(upstream.on("error", () => {}));
    let isWrite = false;
    let isHolding = false;
    let passesAnswers = true;
    const hold = (bytes) => ({
      async deliver({ answer = true } = {}) {
        passesAnswers = answer;
        upstream.write(bytes);
        await once(upstream, "data");
        isHolding = false;
        if (client.destroyed) upstream.end();
      },
    });
    client.on("data", (bytes) => {
      isWrite = bytes.includes("new_records");
      const trap = [...traps].find(({ texts }) => texts.every((text) => bytes.includes(text)));
      if (!trap) return upstream.write(bytes);
      isHolding = true;
      traps.delete(trap);
      trap.resolve(hold(bytes));
    });
    upstream.on("data", (bytes) => {
      if (proxy.mode === "deaf" && isWrite && proxy.losses-- > 0) client.destroy();
      else if (passesAnswers) client.write(bytes);
    });
    client.on("close", () => {
      clients.delete(client);
      if (!isHolding) upstream.end();
    });
    upstream.on("close", () => {
      upstreams.delete(upstream);
      client.end();
    });
  }

  const listener = createServer({ noDelay: true }, (client) => {
    client.on("error", () => {});
    if (server.port === undefined) client.destroy();
    else relay(client);
  }).listen(0, "127.0.0.1");
  await once(listener, "listening");
  onTestFinished(() => {
    for (const socket of [...clients, ...upstreams]) socket.destroy();
    listener.close();
  });
  return Object.assign(proxy, { url: urlAt(listener.address().port) });
}
