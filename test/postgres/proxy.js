import { once } from "node:events";
import { connect, createServer } from "node:net";
import { onTestFinished } from "vitest";
import { urlAt } from "../support/postgres.js";

/**
 * Relays connections to the test's own server, and fails on request. Set `mode` to:
 * - `deaf`: statements reach the server, and each connection is cut in place of a write's answer.
 * - `stalled`: statements are held back until `release` is called, even if their client has gone.
 */
export async function faultyProxy(server) {
  const sockets = new Set();
  const held = [];
  const proxy = {
    mode: "open",
    /** How many more answers `deaf` loses, before it turns into `open`. */
    losses: Number.POSITIVE_INFINITY,
    /** Delivers the held statements, and resolves once the server has answered them. */
    async release() {
      proxy.mode = "open";
      const answers = [...new Set(held.map(({ upstream }) => upstream))].map((each) => once(each, "data"));
      for (const { upstream, bytes } of held.splice(0)) upstream.write(bytes);
      await Promise.all(answers);
    },
  };
  const listener = createServer((client) => {
    const upstream = connect(server.port, "127.0.0.1");
    let isWrite = false;
    for (const socket of [client, upstream]) sockets.add(socket.on("error", () => {}));
    client.on("data", (bytes) => {
      isWrite = bytes.includes("new_records");
      if (proxy.mode === "stalled" && isWrite) held.push({ upstream, bytes });
      else upstream.write(bytes);
    });
    upstream.on("data", (bytes) => {
      if (proxy.mode === "deaf" && isWrite && proxy.losses-- > 0) client.destroy();
      else client.write(bytes);
    });
    upstream.on("close", () => client.destroy());
  }).listen(0, "127.0.0.1");
  await once(listener, "listening");
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    listener.close();
  });
  return Object.assign(proxy, { url: urlAt(listener.address().port) });
}
