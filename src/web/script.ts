/**
 * The client script of the pages with filters: the home page and Spending. It updates the results as the form
 * changes, keeps the home page in sync, loads its digest and figures, and keeps the reader's place.
 */
export const SCRIPT = `
(() => {
const form = document.querySelector("form[data-live]");
if (!form) return;

const TYPING_MS = 120;
const POLL_MS = 3000;
const MAX_POLL_MS = 30000;
const STOPPED = "turnlog is no longer serving, so this page is not up to date. Start it again with turnlog --serve.";
const results = document.getElementById("results");
const warnings = document.getElementById("warnings");
const polls = "polls" in form.dataset;
const rows = () => [...results.querySelectorAll(".listed")];
const rowWith = (key) => rows().find((row) => row.dataset.key === key);
form.classList.add("is-live");

// The reader's place

function currentPlace() {
  const row = scrollY > 0 && rows().find((each) => each.getBoundingClientRect().bottom > 0);
  const unfolded = rows().filter((each) => each.querySelector("details[open]")).map((each) => each.dataset.key);
  return { scrollY, key: row?.dataset?.key, top: row && row.getBoundingClientRect().top, unfolded };
}

function goTo(place) {
  for (const key of place.unfolded) rowWith(key)?.querySelector("details")?.setAttribute("open", "");
  const row = rowWith(place.key);
  if (row) scrollBy(0, row.getBoundingClientRect().top - place.top);
  else if (scrollY !== place.scrollY) scrollTo(0, place.scrollY);
}

/** The place that Back or a reload returned to. It holds while the page fills in, until the reader acts. */
let restored;

/** Changes the page, and leaves the scroll position and the focus on what they were on. */
function changing(change) {
  const place = restored ?? currentPlace();
  const focused = results.contains(document.activeElement) && document.activeElement;
  change();
  goTo(place);
  if (!focused || focused.isConnected) return;
  const same = [...results.querySelectorAll("a, button, summary")].find((each) => each.href === focused.href && each.className === focused.className && (each.href || each.textContent === focused.textContent));
  same?.focus({ preventScroll: true });
}

// Requests

function showWarning(text, kind = "") {
  if ([...warnings.children].some((shown) => shown.textContent === text)) return;
  changing(() => warnings.append(Object.assign(document.createElement("p"), { className: "masked " + kind, textContent: text })));
}

function clearWarnings(kind) {
  for (const shown of warnings.querySelectorAll("." + kind)) changing(() => shown.remove());
}

/** Fetches and parses a page, and shows its warnings. Returns undefined if the request failed or was aborted. */
async function load(address, options) {
  let response, source;
  try {
    response = await fetch(address, options);
    source = await response.text();
  } catch {
    if (!options?.signal?.aborted) showWarning(STOPPED, "stopped");
    return undefined;
  }
  if (response.status === 401) return showWarning(STOPPED, "stopped");
  clearWarnings("stopped");
  const page = Object.assign(document.createElement("template"), { innerHTML: source }).content;
  for (const { textContent } of page.querySelectorAll("#warnings > p")) showWarning(textContent);
  return page;
}

const failureIn = (page) => page.querySelector(".empty p")?.textContent;

// The digest and the rows' figures

let digestAddress;
let digestRequest;

async function loadDigest() {
  digestRequest?.abort();
  const { signal } = (digestRequest = new AbortController());
  const page = digestAddress && (await load(digestAddress, { signal }));
  if (!page || signal.aborted) return;
  const fresh = page.getElementById("digest") ?? page.querySelector(".empty");
  const shown = document.getElementById("digest");
  const wereOpen = [...shown.querySelectorAll("details")].map(({ open }) => open);
  fresh.querySelectorAll("details").forEach((block, index) => (block.open = wereOpen[index]));
  if (!fresh.isEqualNode(shown)) changing(() => shown.replaceChildren(...fresh.childNodes));
}

/** By session id: the figures last loaded, and the row's stamp at that time. */
const figures = new Map();
const nearRows = new Set();
let isLoadingFigures = false;

function showFigures(row) {
  for (const part of figures.get(row.dataset.key)?.parts ?? []) row.querySelector("." + part.className).replaceWith(part.cloneNode(true));
}

/** Loads the figures of the rows near the viewport one at a time, so that a click never waits long for the server. */
async function loadFigures() {
  if (isLoadingFigures) return;
  isLoadingFigures = true;
  const isDue = (row) => nearRows.has(row) && figures.get(row.dataset.key)?.stamp !== row.dataset.stamp;
  for (let row; (row = rows().find(isDue)); ) {
    const page = await load(row.querySelector("a").href + "/figures");
    if (!page) break;
    const { key, stamp } = row.dataset;
    figures.set(key, { stamp, parts: [...page.querySelectorAll(".row-figures, .branch")] });
    if (failureIn(page)) showWarning(failureIn(page));
    if (rowWith(key)) changing(() => showFigures(rowWith(key)));
  }
  isLoadingFigures = false;
}

const nearing = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) isIntersecting ? nearRows.add(target) : nearRows.delete(target);
  loadFigures();
}, { rootMargin: "400px" });

function watchResults() {
  nearing.disconnect();
  nearRows.clear();
  for (const row of rows()) {
    showFigures(row);
    nearing.observe(row);
  }
}

// The results

/** The results as the server last sent them, before their figures were filled in. */
let received = results.innerHTML;
let resultsRequest;

/** Adds the projects, agents and branches that have appeared since the form was rendered. */
function updateChoices(page) {
  for (const select of form.querySelectorAll("select")) {
    const known = new Set([...select.options].map(({ value }) => value));
    const offered = page.querySelectorAll('.filters select[name="' + select.name + '"] option');
    for (const { value, text } of offered) if (!known.has(value)) select.add(new Option(text, value));
  }
}

/** Replaces the results with those at the address. A poll gives way to a request that the reader made. */
async function refresh(address, isPoll) {
  if (isPoll && resultsRequest) return;
  resultsRequest?.abort();
  const request = (resultsRequest = new AbortController());
  const page = await load(address, { signal: request.signal });
  if (request.signal.aborted) return;
  resultsRequest = undefined;
  if (!page) return;
  const fresh = page.getElementById("results") ?? page.querySelector("main");
  if (!isPoll) history.replaceState(null, "", address);
  document.title = page.querySelector("title").textContent;
  updateChoices(page);
  if (fresh.innerHTML === received) return;
  received = fresh.innerHTML;
  const oldAddress = digestAddress;
  digestAddress = fresh.querySelector("#digest a")?.href;
  changing(() => {
    const oldDigest = document.getElementById("digest");
    if (oldDigest && digestAddress === oldAddress) fresh.querySelector("#digest").replaceWith(oldDigest);
    results.replaceChildren(...fresh.childNodes);
    watchResults();
  });
  await loadDigest();
}

function submit() {
  // A year that is half typed, such as 0020, is below the field's minimum.
  if (!form.checkValidity()) return;
  const given = new URLSearchParams([...new FormData(form)].filter(([name, value]) => value && !(name === "period" && value === "dates")));
  refresh(form.getAttribute("action") + (given.size > 0 ? "?" + given : ""));
}

let typingTimer;
form.addEventListener("input", ({ target }) => {
  const { period, from, to } = form.elements;
  if (target === period && period.value !== "dates") from.value = to.value = "";
  if (target === from || target === to) period.value = from.value || to.value ? "dates" : "";
  clearTimeout(typingTimer);
  typingTimer = setTimeout(submit, TYPING_MS);
});

results.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-live]");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  refresh(link.href);
});

results.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const bars = [...results.querySelectorAll(".bars a")];
  if (!step || event.altKey || event.metaKey || !bars.includes(event.target)) return;
  event.preventDefault();
  bars[bars.indexOf(event.target) + step]?.focus();
});

// Keeping in sync

let pollTimer;
let isPolling = false;

async function sync() {
  const action = results.querySelector("#sync form")?.action;
  const page = action && (await load(action, { method: "POST", body: new URLSearchParams({ quiet: "yes" }) }));
  if (!page) return;
  const failures = [...page.querySelectorAll("#failures > p, .empty p")].map(({ textContent }) => textContent);
  for (const shown of warnings.querySelectorAll(".unsynced")) if (!failures.includes(shown.textContent)) changing(() => shown.remove());
  for (const failure of failures) showWarning(failure, "unsynced");
}

/** Syncs and refreshes. The pause grows with the time that this took, so a large store is not kept busy. */
async function poll() {
  if (isPolling || document.hidden) return;
  isPolling = true;
  clearTimeout(pollTimer);
  const started = performance.now();
  try {
    await sync();
    await refresh(location.href, true);
  } finally {
    isPolling = false;
    pollTimer = setTimeout(poll, Math.min(MAX_POLL_MS, Math.max(POLL_MS, 5 * (performance.now() - started))));
  }
}

if (!polls) return;

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, select")) return;
  event.preventDefault();
  form.elements.q.focus();
});

const savePlace = () => history.replaceState({ place: currentPlace() }, "");
addEventListener("beforeunload", savePlace);
results.addEventListener("click", savePlace);
for (const name of ["wheel", "touchstart", "keydown", "pointerdown", "input"]) addEventListener(name, () => (restored = undefined), { passive: true });
document.addEventListener("visibilitychange", () => {
  // A commit changes what is uncommitted, and no session.
  if (!document.hidden) loadDigest();
  poll();
});

history.scrollRestoration = "manual";
restored = history.state?.place;
if (restored) goTo(restored);
else form.elements.q.focus({ preventScroll: true });
digestAddress = results.querySelector("#digest a")?.href;
watchResults();
loadDigest().then(() => (restored = undefined)).then(poll);
})();
`;
