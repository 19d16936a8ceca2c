/**
 * Access control for the site. The site shows the user's whole history, and binding to loopback is not
 * enough: other pages in the browser and other users of the machine can reach loopback too.
 */

import { randomBytes, timingSafeEqual } from "node:crypto";
import { readFileSync } from "node:fs";
import type { Socket } from "node:net";
import type { HttpBindings } from "@hono/node-server";
import type { MiddlewareHandler } from "hono";
import { getCookie, setCookie } from "hono/cookie";
import { errno } from "../model/errors.js";
import { sha256 } from "../model/ids.js";

const HEADERS = {
  "Content-Security-Policy":
    "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
  "Cache-Control": "no-store",
  "Cross-Origin-Resource-Policy": "same-origin",
  "Cross-Origin-Opener-Policy": "same-origin",
  // With "no-referrer", browsers would also blank the Origin header of form posts, which `guard` checks.
  "Referrer-Policy": "same-origin",
  "X-Content-Type-Options": "nosniff",
  "X-DNS-Prefetch-Control": "off",
};

const newSecret = () => randomBytes(24).toString("base64url");
const isSame = (given: string | undefined, secret: string) =>
  given !== undefined && timingSafeEqual(Buffer.from(sha256(given)), Buffer.from(sha256(secret)));

/** Returns the uid at the other end of a loopback connection. Works only on Linux, otherwise undefined. */
function userAt({ remotePort = 0, localPort = 0 }: Socket): string | undefined {
  // 127.0.0.1 in either byte order, and a port, in the hexadecimal form of /proc/net/tcp.
  const address = (port: number) =>
    `(?:0100007F|7F000001):${port.toString(16).toUpperCase().padStart(4, "0")}`;
  const established = new RegExp(`${address(remotePort)} \\w*${address(localPort)} 01(?: +\\S+){3} +(\\d+) `);
  for (const table of ["/proc/net/tcp", "/proc/net/tcp6"]) {
    try {
      const [, user] = established.exec(readFileSync(table, "latin1")) ?? [];
      if (user !== undefined) return user;
    } catch (error) {
      if (errno(error) !== "ENOENT" && errno(error) !== "EACCES") throw error;
    }
  }
  return undefined;
}

export class Access {
  /** The reusable token in the URL that `--serve` prints. */
  readonly token = newSecret();
  readonly #cookie = newSecret();
  readonly #singleUse = new Set<string>();
  /**
   * The uids that have presented a token. The cookie is valid only for them: browsers send it to every port
   * of the host, so another user's server could learn it.
   */
  readonly #admittedUsers = new Set<string | undefined>();
  readonly #users = new WeakMap<Socket, string | undefined>();
  port = 0;

  /** Creates a token that works once, for a browser's command line, which other local users can read. */
  singleUseToken(): string {
    const token = newSecret();
    this.#singleUse.add(token);
    return token;
  }

  readonly guard: MiddlewareHandler<{ Bindings: HttpBindings }> = async (c, next) => {
    for (const [name, value] of Object.entries(HEADERS)) c.header(name, value);
    // Prevent DNS rebinding: any other host name could be an attacker's, pointed at this machine.
    const host = c.req.header("host");
    if (host !== `127.0.0.1:${this.port}` && host !== `localhost:${this.port}`)
      return c.text("This site answers only on loopback.", 403);
    const origin = c.req.header("origin");
    const from = c.req.header("sec-fetch-site") ?? "none";
    const isRead = c.req.method === "GET" || c.req.method === "HEAD";
    if (
      (origin !== `http://${host}` && (origin !== undefined || !isRead)) ||
      (from !== "same-origin" && from !== "none")
    )
      return c.text("This request came from another site.", 403);

    // Cookies are shared across ports, so each server puts its port in its cookie's name.
    const name = `turnlog-${this.port}`;
    const { socket } = c.env.incoming;
    const user = this.#users.get(socket) ?? userAt(socket);
    this.#users.set(socket, user);
    const token = c.req.query("token");
    if (isRead && token !== undefined && (isSame(token, this.token) || this.#singleUse.delete(token))) {
      this.#admittedUsers.add(user);
      setCookie(c, name, this.#cookie, { httpOnly: true, sameSite: "Strict" });
      return c.redirect("/");
    }
    if (isSame(getCookie(c, name), this.#cookie) && this.#admittedUsers.has(user)) return next();
    return c.text("Open the address that turnlog --serve printed. It has the token.", 401);
  };
}
