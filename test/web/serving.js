import { request } from "node:http";
import { text } from "node:stream/consumers";
import { until } from "../support/sandbox.js";

/** Starts `--serve` for as long as the test lasts. `ask` sends any headers, with the cookie unless it is overridden. */
export async function serving(box, options) {
  const server = box.start(["--serve", "--no-open", "--json"], options);
  await until(() => server.out.includes("\n") || server.exitCode !== null);
  const { url } = JSON.parse(server.out || server.err);
  const { origin, port } = new URL(url);
  const send = (path, { body, method = body === undefined ? "GET" : "POST", ...headers } = {}) =>
    new Promise((resolve, reject) => {
      const given = Object.fromEntries(Object.entries(headers).filter(([, value]) => value !== undefined));
      request({ host: "127.0.0.1", port, path, method, headers: given }, async (response) =>
        resolve({ status: response.statusCode, headers: response.headers, text: await text(response) }),
      )
        .on("error", reject)
        .end(body && String(new URLSearchParams(body)));
    });
  const [setCookie] = (await send(url.slice(origin.length))).headers["set-cookie"];
  const ask = (path, more = {}) =>
    send(path, { cookie: setCookie.split(";")[0], origin: more.body ? origin : undefined, ...more });
  return { server, url, origin, port, setCookie, ask };
}
