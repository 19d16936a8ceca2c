/** The frame of every page, and the small pieces that several views share. */
import { html, type Markup } from "../operations/export/html/markup.js";
import type { RequestContext } from "./request-context.js";

const SECTIONS = [
  ["/", "Sessions"],
  ["/changes", "Changes"],
  ["/spending", "Spending"],
] as const;

export interface WebPage {
  title: string;
  section: (typeof SECTIONS)[number][1];
  body: Markup;
  /** A sidebar, which the session page uses for its outline. */
  aside?: Markup;
  /** Set if the page reports a mistake in the request, such as a day that does not exist. */
  status?: 400;
}

export const warning = (message: Markup | string): Markup => html`<p class="caution">${message}</p>`;

export function document(request: RequestContext, { title, section, body, aside }: WebPage): string {
  const links = SECTIONS.filter(([path]) => request.store.isOnDisk || path !== "/changes").map(
    ([path, name]) =>
      html`<a href="${path}" aria-current="${name === section ? "page" : "false"}">${name}</a>`,
  );
  const secrets = button("/secrets", request.mask ? "Show secrets" : "Mask secrets", {
    show: request.mask ? "yes" : "",
    back: request.here,
  });
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · turnlog</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="/site.css">
<script src="/site.js" defer></script>
</head>
<body class="${aside ? "outlined" : "plain"}">
<a class="skip" href="#main">Skip to the content</a>
<header class="bar"><b>turnlog</b><div role="navigation" aria-label="Site">${links}</div>${secrets}</header>
${aside}
<main id="main"><div id="warnings" role="status">${request.warnings().map(warning)}</div>${body}</main>
</body>
</html>`.source;
}

export type Fields = Record<string, string | number | undefined>;

export const hidden = (fields: Fields): Markup[] =>
  Object.entries(fields).flatMap(([name, value]) =>
    value === undefined ? [] : html`<input type="hidden" name="${name}" value="${value}">`,
  );

/** Renders a button as a POST form. An action that changes the store or files must use one, not a link. */
export const button = (action: string, label: string, fields: Fields = {}, style = ""): Markup =>
  html`<form method="post" action="${action}">${hidden(fields)}<button class="${style}">${label}</button></form>`;

export const emptyNotice = (heading: string, advice: Markup | string, action?: Markup): Markup =>
  html`<div class="empty"><h2>${heading}</h2><p>${advice}</p>${action}</div>`;

export function selectField(
  name: string,
  label: string,
  chosen: string | undefined,
  choices: (readonly [value: string, label: string])[],
): Markup {
  const options = choices.map(
    ([value, text]) =>
      html`<option value="${value}"${value === (chosen ?? "") && " selected"}>${text}</option>`,
  );
  return html`<label>${label}<select name="${name}">${options}</select></label>`;
}

export const inputField = (
  name: string,
  label: string,
  value: string | undefined,
  type = "text",
  suggestions: string[] = [],
): Markup =>
  html`<label>${label}<input type="${type}" name="${name}" value="${value}" list="${name}-list" autocomplete="off"><datalist id="${name}-list">${[...new Set(suggestions)].map((each) => html`<option value="${each}">`)}</datalist></label>`;

/** Renders a row of large figures, each under its label. */
export const totalsList = (figures: [label: string, value: Markup | string][]): Markup =>
  html`<dl class="totals">${figures.map(([label, value]) => html`<div><dt>${label}</dt><dd>${value}</dd></div>`)}</dl>`;
