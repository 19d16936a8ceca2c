/** The site's routes. Those that change sessions, files or the masking use POST. */

import { mkdtempSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { Hono } from "hono";
import type { Masker, Store } from "../api/store.js";
import { type ErrorCode, TurnlogError, toTurnlogError } from "../model/errors.js";
import { html } from "../operations/export/html/markup.js";
import { removeTree } from "../storage/files.js";
import { type Access, REMEMBER_BASE_SCRIPT } from "./access.js";
import { blamePage } from "./blame.js";
import { changesPage } from "./changes.js";
import { ConversationIndexes } from "./conversation-index.js";
import { digestPage, rowFigures } from "./digest.js";
import { document, emptyNotice, type WebPage, warning } from "./layout.js";
import { pageUpdate } from "./live.js";
import { SiteMasking } from "./masking.js";
import type { RequestContext, SiteContext } from "./request-context.js";
import { REVIEW_SCRIPT } from "./review-script.js";
import { REVIEW_STYLE } from "./review-style.js";
import { SCRIPT } from "./script.js";
import { sessionPage } from "./session.js";
import { SESSION_SCRIPT } from "./session-script.js";
import { SESSION_STYLE } from "./session-style.js";
import { sessionsPage } from "./sessions.js";
import { SITE_STYLE } from "./style.js";
import { confirmedPage, previewPage } from "./undo.js";
import { spendingPage } from "./usage.js";

export interface SiteOptions {
  store: Store;
  access: Access;
  /** Start with secrets shown. */
  raw?: boolean;
  /** Returns the store's warnings since the previous call. */
  warnings(): string[];
  /** Called with an unexpected error, which is a bug in turnlog. */
  onBug(error: unknown): void;
}

const STATUSES: Partial<Record<ErrorCode, 400 | 404 | 409 | 503>> = {
  bad_usage: 400,
  bad_name: 400,
  bad_input: 400,
  not_found: 404,
  ambiguous: 404,
  running: 409,
  busy: 409,
  conflict: 409,
  unavailable: 503,
};

const UNMASKED: Masker = { text: (text) => text, value: (value) => value, summary: (summary) => summary };

const errorPage = (message: string): WebPage => ({
  title: "That did not work",
  section: "Sessions",
  body: emptyNotice("That did not work", message, html`<a class="button" href="/">All sessions</a>`),
});

/** Returns the page that a form asked to return to, if it is on this site. */
function backAddress({ param }: RequestContext): string {
  const back = param("back") ?? "/";
  return /^\/(?![/\\])[!-~]*$/.test(back) ? back : "/";
}

async function download(
  { store, mask, param }: RequestContext,
  id: string,
): Promise<{ name: string; text: string }> {
  const out = mkdtempSync(join(tmpdir(), "turnlog-export-"));
  try {
    const to = param("to") === "html" ? "html" : "markdown";
    const { path } = await store.export(id, { out, to, redact: mask });
    return { name: basename(path), text: readFileSync(path, "utf8") };
  } finally {
    removeTree(out);
  }
}

export async function site({ store, access, raw, warnings, onBug }: SiteOptions) {
  const app = new Hono<{ Variables: { request: RequestContext } }>({
    getPath: (request) => access.withoutBase(new URL(request.url).pathname),
  });
  const masker = await store.masker();
  const masking = new SiteMasking(masker);
  const indexes = new ConversationIndexes();
  let mask = !raw;
  /** The sync in progress, which every tab that asks for one shares. */
  let syncing: ReturnType<Store["sync"]> | undefined;

  const show = (view: (request: RequestContext) => Promise<WebPage>) => async (c: SiteContext) => {
    const page = await view(c.get("request"));
    return c.html(document(c.get("request"), page), page.status);
  };
  const reportBug = (error: unknown) => {
    if (!(toTurnlogError(error) instanceof TurnlogError)) onBug(error);
  };
  const sessionOf = (c: SiteContext) => store.inspect(c.req.param("id") ?? "");

  app.use(access.guard);
  app.get("/site.css", (c) =>
    c.body(SITE_STYLE + SESSION_STYLE + REVIEW_STYLE, 200, { "Content-Type": "text/css; charset=utf-8" }),
  );
  app.get("/site.js", (c) =>
    c.body(REMEMBER_BASE_SCRIPT + SCRIPT + SESSION_SCRIPT + REVIEW_SCRIPT, 200, {
      "Content-Type": "text/javascript; charset=utf-8",
    }),
  );
  app.use(async (c, next) => {
    const { pathname, search, searchParams } = new URL(c.req.url);
    const isPost = c.req.method === "POST";
    const params = isPost ? new URLSearchParams(await c.req.text()) : searchParams;
    const param = (name: string) => masking.original(params.get(name) ?? "") || undefined;
    c.set("request", {
      store,
      mask,
      masker: mask ? masker : UNMASKED,
      here: isPost ? "/" : access.withoutBase(pathname) + search,
      param,
      warnings,
    });
    await next();
    // Skip downloads, which the export has already masked.
    if (c.get("request").mask && !c.res.headers.has("Content-Disposition"))
      c.res = await masking.response(c.res);
  });

  app.get("/", show(sessionsPage));
  app.get("/spending", show(spendingPage));
  app.get("/sessions/:id/figures", async (c) =>
    c.html((await rowFigures(c.get("request"), await sessionOf(c))).source),
  );
  app.get("/sessions/:id", async (c) => {
    const session = await sessionOf(c);
    return show((request) => sessionPage(request, session, indexes.of(request, session)))(c);
  });
  app.post("/sessions/:id/live", async (c) => {
    const update = await pageUpdate(c.get("request"), await sessionOf(c), indexes);
    return update ? c.html(update.source) : c.body(null, 205);
  });

  // These pages are about a workspace's files, which a store in a database does not have.
  if (store.isOnDisk) {
    app.get("/digest", show(digestPage));
    app.get("/changes", show(changesPage));
    app.get("/blame", show(blamePage));
    app.get("/undo", show(previewPage));
    app.post("/undo", show(confirmedPage));
  }
  app.post("/sync", async (c) => {
    const request = c.get("request");
    // The home page's own syncs are `quiet`. They leave indexing to the next search, and are not redirected.
    const isQuiet = request.param("quiet") !== undefined;
    syncing ??= store.sync({ index: !isQuiet }).finally(() => (syncing = undefined));
    const failures = (await syncing).failed.map(({ path, message }) =>
      message.includes(path) ? message : `${path}: ${message}`,
    );
    if (isQuiet) return c.html(html`<div id="failures">${failures.map(warning)}</div>`.source);
    if (failures.length > 0)
      throw new TurnlogError("bad_input", `${failures.join(" ")} The other files were imported.`);
    return c.redirect(backAddress(request), 303);
  });
  app.post("/secrets", (c) => {
    const request = c.get("request");
    mask = request.param("show") === undefined;
    return c.redirect(backAddress(request), 303);
  });
  app.post("/sessions/:id/export", async (c) => {
    const { name, text } = await download(c.get("request"), (await sessionOf(c)).id);
    const disposition = `attachment; filename="${name.replace(/[^\w.-]/g, "_")}"`;
    return c.body(text, 200, {
      "Content-Type": "application/octet-stream",
      "Content-Disposition": disposition,
    });
  });

  app.notFound((c) => c.html(document(c.get("request"), errorPage("There is no such page.")), 404));
  app.onError((thrown, c) => {
    const error = toTurnlogError(thrown);
    const request = c.get("request");
    reportBug(error);
    const isBug = !(error instanceof TurnlogError);
    const message = isBug ? "This is a bug in turnlog. The terminal has the details." : error.message;
    return c.html(document(request, errorPage(message)), isBug ? 500 : (STATUSES[error.code] ?? 500));
  });
  return app;
}
