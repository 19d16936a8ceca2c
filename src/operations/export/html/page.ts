/**
 * Renders a session as one HTML page. It has no script, and its content security policy keeps even an
 * escaping bug from running code or fetching a resource. Folding, the outline and themes are HTML and CSS.
 */
import { createHash } from "node:crypto";
import { blocksOf, SHOWN_CHARS } from "../blocks.js";
import { type Copy, type Family, mapFamily } from "../copy.js";
import { formatInteger, formatTime, maskingNote, sessionFacts, totals } from "../labels.js";
import { type Overview, overviewOf } from "../overview.js";
import { chart } from "./chart.js";
import { blockMarkup } from "./conversation.js";
import { html, MAX_IMAGE_BYTES, Markup } from "./markup.js";
import { STYLE } from "./style.js";

const POLICY = [
  "default-src 'none'",
  `style-src 'sha256-${createHash("sha256").update(STYLE).digest("base64")}'`,
  "img-src data:",
  "base-uri 'none'",
  "form-action 'none'",
].join("; ");

/** Returns a function that makes the anchor id of the page's nth session or, given `seq`, of its prompt. */
const anchorsOf = (nth: number) => (seq?: number) => (seq === undefined ? `s${nth}` : `s${nth}-${seq}`);

function outline([root, ...children]: Family<Overview>): Markup {
  const prompts = root.prompts.map(
    ({ seq, gist }) =>
      html`<li class="${root.abandoned.has(seq) && "abandoned"}"><a href="#${anchorsOf(0)(seq)}"><span>${gist}</span></a></li>`,
  );
  const links = children.map(
    ({ title }, index) => html`<li><a href="#${anchorsOf(index + 1)()}"><span>${title}</span></a></li>`,
  );
  const themes = ["Auto", "Light", "Dark"].map(
    (name) =>
      html`<label><input type="radio" name="theme" id="${name.toLowerCase()}"${name === "Auto" && " checked"}>${name}</label>`,
  );
  return html`<nav aria-label="Outline">
<div class="top"><a href="#${anchorsOf(0)()}">Overview</a><div role="radiogroup" aria-label="Theme">${themes}</div></div>
<div class="lists">${prompts.length > 0 && html`<h2>Prompts</h2><ol>${prompts}</ol>`}${links.length > 0 && html`<h2>Child sessions</h2><ol>${links}</ol>`}</div>
</nav>`;
}

function heading(overview: Overview, nth: number): Markup {
  const list = (name: string, facts: [string, string][]) =>
    html`<dl class="${name}">${facts.map(([label, value]) => html`<div><dt>${label}</dt><dd>${value}</dd></div>`)}</dl>`;
  const note = nth === 0 && maskingNote(overview);
  return html`<header>${nth > 0 && html`<p class="kicker">Child session ${nth}</p>`}<h1>${overview.title}</h1>
${list("facts", sessionFacts(overview))}${note && html`<p class="masked">${note}</p>`}
<div class="figures">${list("totals", totals(overview))}${chart(overview, ({ prompt }) => `#${anchorsOf(nth)(prompt)}`)}</div></header>`;
}

function* pieces(copy: Copy): Generator<Markup> {
  const overviews = mapFamily(copy.sessions, overviewOf);
  yield html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta http-equiv="X-DNS-Prefetch-Control" content="off">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${overviews[0].title}</title>
<style>${new Markup(STYLE)}</style>
</head>
<body>
${outline(overviews)}
<main>`;
  for (const [nth, overview] of overviews.entries()) {
    const anchor = anchorsOf(nth);
    yield html`<section id="${anchor()}">${heading(overview, nth)}`;
    const { workdir } = overview.state;
    const promptLink = (seq: number) => ({ id: anchor(seq), href: `#${anchor(seq)}` });
    for (const block of blocksOf(overview)) {
      const abandoned = overview.abandoned.has(block.seq);
      const markup = blockMarkup(block, { blob: copy.blob, workdir, abandoned, formatTime, promptLink });
      yield abandoned ? html`<div class="abandoned">${markup}</div>` : markup;
    }
    yield html`</section>`;
  }
  yield html`<footer>Exported by turnlog. Tool output is shown whole up to ${formatInteger(SHOWN_CHARS)} characters, and images up to ${MAX_IMAGE_BYTES / 2 ** 20} MiB.</footer>
</main>
</body>
</html>`;
}

export function* page(copy: Copy): Generator<string> {
  for (const { source } of pieces(copy)) yield `${source}\n`;
}
