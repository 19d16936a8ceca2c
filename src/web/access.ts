/**
 * Access control for the site. The site shows the user's whole history, and binding to loopback is not
 * enough: other pages in the browser and other users of the machine can reach loopback too.
 *
 * Browsers send a cookie to every port of a host. So the cookie is limited to a random base path, which no
 * other server knows, and a browser sees the site under that path. Views and routes know nothing of it: it is
 * taken off each request's path, and put on each address in the response.
 */

import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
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

/** Matches the start of an attribute that holds an address on this site. Views escape the `"` in all text. */
const SITE_ADDRESS = / (?:href|src|action|data-updates)="(?=\/)/g;

/** Runs on every page. Unlike a cookie, local storage belongs to one port. */
export const REMEMBER_BASE_SCRIPT = `
if (location.pathname.startsWith("/~")) localStorage.setItem("turnlog-base", "/" + location.pathname.split("/")[1]);
`;

/** Sends an address that was typed, or bookmarked in an earlier run, to the present base path. */
const FIND_BASE_SCRIPT = String.raw`
const base = localStorage.getItem("turnlog-base");
if (base && !location.pathname.startsWith(base + "/"))
  location.replace(base + location.pathname.replace(/^\/~[^/]*\/?/, "/") + location.search + location.hash);
`;

const REFUSAL = `<!doctype html><html lang="en"><meta name="color-scheme" content="light dark"><title>turnlog</title><script>${FIND_BASE_SCRIPT}</script><p>Open the address that turnlog --serve printed. It has the token.</p></html>`;
const REFUSAL_POLICY = `default-src 'none'; script-src 'sha256-${createHash("sha256").update(FIND_BASE_SCRIPT).digest("base64")}'; frame-ancestors 'none'`;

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
  readonly #base = `/~${randomBytes(12).toString("base64url")}`;
  /** The uids that have presented a token. The cookie is valid only for them. */
  readonly #admittedUsers = new Set<string | undefined>();
  readonly #users = new WeakMap<Socket, string | undefined>();
  port = 0;

  /** Creates a token that works once, for a browser's command line, which other local users can read. */
  singleUseToken(): string {
    const token = newSecret();
    this.#singleUse.add(token);
    return token;
  }

  /** Returns a request's path as the routes name it. */
  withoutBase(path: string): string {
    return path.startsWith(`${this.#base}/`) ? path.slice(this.#base.length) : path;
  }

  /** Returns a copy of `response` whose redirect, links and forms stay under the base path. */
  async #underBase(response: Response): Promise<Response> {
    const isPage = response.headers.get("Content-Type")?.startsWith("text/html") && response.body;
    if (isPage)
      return new Response((await response.text()).replace(SITE_ADDRESS, `$&${this.#base}`), response);
    const location = response.headers.get("Location");
    if (location) response.headers.set("Location", this.#base + location);
    return response;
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

    const name = `turnlog-${this.port}`;
    const { socket } = c.env.incoming;
    const user = this.#users.get(socket) ?? userAt(socket);
    this.#users.set(socket, user);
    const token = c.req.query("token");
    if (isRead && token !== undefined && (isSame(token, this.token) || this.#singleUse.delete(token))) {
      this.#admittedUsers.add(user);
      setCookie(c, name, this.#cookie, { httpOnly: true, sameSite: "Strict", path: this.#base });
      return c.redirect(`${this.#base}/`);
    }
    if (!isSame(getCookie(c, name), this.#cookie) || !this.#admittedUsers.has(user)) {
      c.header("Content-Security-Policy", REFUSAL_POLICY);
      return c.html(REFUSAL, 401);
    }
    await next();
    // A program that sends the cookie itself may leave the base path out.
    if (new URL(c.req.url).pathname.startsWith(`${this.#base}/`)) c.res = await this.#underBase(c.res);
    return undefined;
  };
}
