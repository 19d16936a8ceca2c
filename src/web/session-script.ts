/** The session page's client script. It applies updates from `live.ts`, and keeps the reader's place. */
export const SESSION_SCRIPT = String.raw`
(() => {
const session = document.getElementById("session");
if (!session) return;

const POLL_MS = 1000;
/** Later messages are loaded when the end of the page is this near the viewport. */
const NEAR_PX = 600;
/** How many entries before the reader's place are loaded again after Back or a reload. */
const RESTORED_BEFORE = 40;
/** How many times one word of a search is marked. */
const MOST_MARKS = 500;
const byId = (id) => document.getElementById(id);
const entries = byId("entries");
const notices = byId("notices");
const address = new URLSearchParams(location.search);
const seqOf = (entry) => Number(entry.id.slice(1));
const hasLater = () => byId("end").querySelector("[data-extend]") !== null;
const endIsWithin = (pixels) => byId("end").getBoundingClientRect().top < innerHeight + pixels;

/** Whether the page has once reached the last message. From then on, it takes every new one. */
let isLive = false;
/** Whether the viewport stays at the end as the page grows. */
let isFollowing = false;
/** The blocks that the reader has opened or closed, by the id of their part and their position in it. */
let folds = {};

// Search hits

function textNodesOf(element) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes = [];
  for (let start = 0; walker.nextNode(); start += walker.currentNode.length)
    nodes.push({ node: walker.currentNode, start });
  return nodes;
}

/** Marks the matched words, even where highlighting splits them, and unfolds the one that the search showed. */
function markHit() {
  const hit = byId("hit");
  if (!hit || hit.querySelector("mark")) return;
  const [passage, ...words] = JSON.parse(hit.dataset.patterns);
  const text = hit.textContent;
  const spansOf = (pattern) => Array.from(text.matchAll(new RegExp(pattern, "g")), ({ 0: found, index }) => [index, index + found.length]);
  const shownAt = passage ? spansOf(passage).slice(0, MOST_MARKS).map(([start]) => start) : [];
  const isMarked = new Uint8Array(text.length);
  for (const word of words) {
    const spans = spansOf(word);
    const startsWord = ([start]) => shownAt.includes(start) || !/\p{L}/u.test(text[start - 1] ?? "");
    const chosen = spans.some(startsWord) ? spans.filter(startsWord) : spans;
    for (const [nth, [start, end]] of chosen.entries()) if (nth < MOST_MARKS || start === shownAt[0]) isMarked.fill(1, start, end);
  }
  const marks = [];
  for (const { node, start } of textNodesOf(hit)) {
    const length = node.length;
    // From the node's end to its start, so that the offsets still to be marked stay valid.
    for (let end = length; end > 0; end--) {
      if (!isMarked[start + end - 1]) continue;
      let from = end - 1;
      while (from > 0 && isMarked[start + from - 1]) from--;
      const range = new Range();
      range.setStart(node, from);
      range.setEnd(node, end);
      const mark = document.createElement("mark");
      range.surroundContents(mark);
      marks.push({ mark, at: start + from });
      end = from + 1;
    }
  }
  // A block's summary may be cut short, so a match in its body is preferred.
  const inBody = marks.filter(({ mark }) => !mark.closest("summary")).sort((a, b) => a.at - b.at);
  const { mark } = inBody.find(({ at }) => shownAt.includes(at)) ?? inBody[0] ?? marks[0] ?? {};
  mark?.classList.add("current");
  for (const block of mark ? [mark.closest("details")] : hit.querySelectorAll("details")) if (block) block.open = true;
}

// Updates

const partOf = (element) => element.closest(".entry, #actions, #children");
const foldKey = (block) => partOf(block).id + " " + [...partOf(block).querySelectorAll("details")].indexOf(block);

function applyFolds(part) {
  for (const block of part.querySelectorAll("details")) block.open = folds[foldKey(block)] ?? block.open;
}

/** Replaces the part with the same id, or adds an entry in its order. Keeps the focus and the outline's scroll. */
function putPart(part) {
  const old = byId(part.id);
  if (part.hidden) return old?.remove();
  applyFolds(part);
  if (!old) {
    let previous = entries.lastElementChild;
    while (previous && seqOf(previous) > seqOf(part)) previous = previous.previousElementSibling;
    return previous ? previous.after(part) : entries.prepend(part);
  }
  if (old.isEqualNode(part)) return;
  const controlsOf = (element) => [...element.querySelectorAll("a, button, summary, [tabindex]")];
  const focused = controlsOf(old).indexOf(document.activeElement);
  const { scrollTop } = old;
  old.replaceWith(part);
  if (scrollTop > 0) part.scrollTop = scrollTop;
  controlsOf(part)[focused]?.focus({ preventScroll: true });
}

/** Shows each notice once. One of the class "passing" goes when an update no longer has it. */
function showNotices(fresh) {
  const isAmong = (notice, others) => [...others].some((other) => other.isEqualNode(notice));
  for (const notice of notices.querySelectorAll(".passing")) if (!isAmong(notice, fresh)) notice.remove();
  notices.append(...fresh.filter((notice) => !isAmong(notice, notices.children)));
}

const showFailure = (textContent) => showNotices([Object.assign(document.createElement("p"), { className: "passing", textContent })]);

const firstInView = () => [...entries.children].find((entry) => entry.getBoundingClientRect().bottom > 0);
const placeOf = (element) => element && { id: element.id, top: element.getBoundingClientRect().top };

function scrollToPlace(place) {
  const element = place && byId(place.id);
  if (element) scrollBy(0, element.getBoundingClientRect().top - place.top);
}

function keepFollowing() {
  if (isFollowing) scrollTo(0, document.documentElement.scrollHeight);
}

/** Asks for what has changed, and applies it. Returns whether the server answered. */
async function requestUpdate(fields) {
  const given = { ...byId("end").dataset, at: address.get("at") ?? "", mark: address.get("mark") ?? "", ...fields };
  let response;
  let source;
  try {
    response = await fetch(session.dataset.updates, { method: "POST", body: new URLSearchParams(given) });
    source = await response.text();
  } catch {
    showFailure("turnlog is no longer serving, so this page is not up to date. Start it again with turnlog --serve.");
    return false;
  }
  const parts = Object.assign(document.createElement("template"), { innerHTML: source }).content;
  if (response.status === 205) location.reload();
  else if (!response.ok) showFailure("This page is not up to date. " + (parts.querySelector(".empty p") ?? parts).textContent);
  if (response.status !== 200) return false;

  const grew = parts.querySelector(".entry") !== null;
  if (grew && !fields.restoring && fields.extend !== "earlier" && !hasLater() && endIsWithin(0)) isFollowing = true;
  const place = (scrollY > 0 || fields.extend === "earlier") && placeOf(firstInView());
  if (fields.restoring) entries.replaceChildren();
  for (const part of [...parts.children]) {
    if (part.id === "notices") showNotices([...part.children]);
    else putPart(part);
  }
  markHit();
  scrollToPlace(place);
  keepFollowing();
  markCurrentTurn();
  isLive ||= !hasLater();
  return true;
}

// One request at a time, since each starts from the state that the last one left.
let queue = Promise.resolve();
const enqueue = (task) => (queue = queue.then(task, task));

const wantsLater = () => isLive || endIsWithin(NEAR_PX);
let isCatchingUp = false;

function catchUp() {
  if (isCatchingUp || document.hidden) return;
  isCatchingUp = true;
  enqueue(async () => {
    try {
      while ((await requestUpdate({ extend: wantsLater() ? "later" : "" })) && hasLater() && wantsLater());
    } finally {
      isCatchingUp = false;
    }
  });
}

// The reader's place

let currentTurn;

/** Marks the turn that is being read in the outline. */
function markCurrentTurn() {
  const prompts = [...entries.querySelectorAll("[id^=turn-]")];
  const numberOf = (prompt) => Number(prompt.id.slice("turn-".length));
  const passed = prompts.findLast((prompt) => prompt.getBoundingClientRect().top < (isFollowing ? innerHeight : innerHeight / 3));
  const number = passed ? numberOf(passed) : prompts[0] && Math.max(1, numberOf(prompts[0]) - 1);
  const list = byId("prompts");
  const link = list.querySelector('[href$="#turn-' + number + '"]');
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  link?.setAttribute("aria-current", "step");
  if (!link || number === currentTurn) return;
  currentTurn = number;
  const offset = link.getBoundingClientRect().top - list.getBoundingClientRect().top;
  if (offset < 0 || offset > list.clientHeight - link.offsetHeight) list.scrollTop += offset - list.clientHeight / 3;
}

/** Names this step of the browser's history. The place is kept in sessionStorage under that name. */
function historyKey() {
  if (!history.state?.sessionPlace) history.replaceState({ ...history.state, sessionPlace: "place " + Math.random() }, "");
  return history.state.sessionPlace;
}

let placeKey = historyKey();
let isRestoring = false;

function savePlace() {
  if (isRestoring) return;
  const all = [...entries.children];
  const top = firstInView();
  const last = all.findLast((entry) => entry.getBoundingClientRect().top < innerHeight + NEAR_PX);
  const before = all[all.indexOf(top) - RESTORED_BEFORE];
  const after = before ? seqOf(before) : byId("end").dataset.after;
  const range = last && { after, until: seqOf(last) };
  sessionStorage.setItem(placeKey, JSON.stringify({ place: placeOf(top), range, scrollY, folds, isFollowing }));
}

async function restorePlace(saved) {
  folds = saved.folds;
  isRestoring = true;
  isLive = false;
  if (saved.range && !(await requestUpdate({ ...saved.range, revision: 0, restoring: true }))) return;
  for (const part of session.querySelectorAll("#actions, #children")) applyFolds(part);
  session.querySelector("mark.current")?.scrollIntoView({ block: "center" });
  scrollTo(0, saved.scrollY);
  if (saved.scrollY > 0) scrollToPlace(saved.place);
  isFollowing = saved.isFollowing;
  isLive ||= isFollowing;
  isRestoring = false;
}

/** Goes to the saved place if there is one, and otherwise to the place that the address names. */
function openPlace() {
  const saved = JSON.parse(sessionStorage.getItem(placeKey));
  markHit();
  if (saved) return enqueue(() => restorePlace(saved));
  isLive = !hasLater();
  isFollowing = location.hash === "#end";
  const mark = location.hash === "#hit" && session.querySelector("mark.current");
  // Without the fragment, the browser does not scroll to the start of the message once the page has loaded.
  if (mark) history.replaceState(history.state, "", location.pathname + location.search);
  if (mark) mark.scrollIntoView({ block: "center" });
  keepFollowing();
  markCurrentTurn();
}

async function copyCommand(button) {
  const command = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(command);
    button.textContent = "Selected";
  }
  button.addEventListener("blur", () => (button.textContent = "Copy"), { once: true });
}

document.addEventListener("click", (event) => {
  const { target } = event;
  const block = target.closest("#session summary")?.parentElement;
  const extend = target.closest("[data-extend]")?.dataset.extend;
  if (block) {
    folds[foldKey(block)] = !block.open;
    isFollowing = false;
  }
  if (target.matches("#session .copy")) copyCommand(target);
  if (target.closest("a[href]")) savePlace();
  if (!extend) return;
  event.preventDefault();
  isFollowing = false;
  enqueue(() => requestUpdate({ extend }));
});

let lastScrollY = 0;
addEventListener("scroll", () => {
  const isAtBottom = scrollY + innerHeight >= document.documentElement.scrollHeight - 2;
  if (scrollY < lastScrollY && !isAtBottom) isFollowing = false;
  lastScrollY = scrollY;
  markCurrentTurn();
  if (hasLater() && endIsWithin(NEAR_PX)) catchUp();
});
addEventListener("pagehide", savePlace);
addEventListener("popstate", () => {
  placeKey = historyKey();
  openPlace();
});
document.addEventListener("visibilitychange", catchUp);
// Images and fonts change the page's height after it is rendered.
new ResizeObserver(keepFollowing).observe(session);

history.scrollRestoration = "manual";
openPlace();
catchUp();
setInterval(catchUp, POLL_MS);
})();
`;
