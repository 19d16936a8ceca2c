/** Serves the site over HTTP, on loopback only. */
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { errno, TurnlogError } from "../model/errors.js";
import { Access } from "./access.js";
import { type SiteOptions, site } from "./site.js";

/** A pasted text is in the address, at up to three characters a byte. One that is too long must get the search's own error. */
const MAX_HEADER_BYTES = 2 ** 21;

export interface Served {
  /** The site's URL, including the access token. */
  url: string;
  /** Returns a URL whose token works only once. */
  singleUseUrl(): string;
  close(): void;
}

/** With no `port`, the system picks a free one. */
export async function serve(
  options: Pick<SiteOptions, "store" | "raw" | "warnings" | "onBug">,
  port = 0,
): Promise<Served> {
  if (port > 65_535) throw new TurnlogError("bad_usage", "A port is a number up to 65535.");
  const access = new Access();
  const app = await site({ ...options, access });
  const server = createServer({ maxHeaderSize: MAX_HEADER_BYTES }, getRequestListener(app.fetch));
  try {
    await once(server.listen(port, "127.0.0.1"), "listening");
  } catch (cause) {
    if (errno(cause) !== "EADDRINUSE") throw cause;
    throw new TurnlogError("io", `Port ${port} is in use. Name another, or none.`, { cause });
  }
  access.port = (server.address() as AddressInfo).port;
  const urlWith = (token: string) => `http://127.0.0.1:${access.port}/?token=${token}`;
  return {
    url: urlWith(access.token),
    singleUseUrl: () => urlWith(access.singleUseToken()),
    close() {
      server.close().closeAllConnections();
    },
  };
}
