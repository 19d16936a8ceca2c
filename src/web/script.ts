/** The site's only client script. Pages are readable without it, but lack live updates and the outline. */
export const SCRIPT = `
const fragmentOf = (text) => Object.assign(document.createElement("template"), { innerHTML: text }).content;

// A form or link with data-live replaces the element with that id, and updates the address bar.
let latest;
async function refresh(address, id) {
  latest?.abort();
  const { signal } = (latest = new AbortController());
  try {
    const page = fragmentOf(await (await fetch(address, { signal })).text());
    document.getElementById(id).replaceChildren(...((page.getElementById(id) ?? page.querySelector("main") ?? page).childNodes));
    history.replaceState(null, "", address);
  } catch (error) {
    if (!signal.aborted) document.getElementById(id).textContent = "turnlog is no longer serving. Start it again.";
  }
}

for (const form of document.querySelectorAll("form[data-live]")) {
  let timer;
  form.addEventListener("input", () => {
    const given = [...new FormData(form)].filter(([, value]) => value);
    clearTimeout(timer);
    timer = setTimeout(refresh, 120, form.getAttribute("action") + "?" + new URLSearchParams(given), form.dataset.live);
  });
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-live], a[data-load]");
  if (!link) return;
  event.preventDefault();
  if (link.dataset.live) refresh(link.href, link.dataset.live);
  else loadPart(link);
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input, select")) return;
  event.preventDefault();
  search.focus();
});

// Load more messages when their link nears the viewport. After the last part, follow the session live.
const nearing = new IntersectionObserver((entries) => entries.forEach((each) => each.isIntersecting && loadPart(each.target)), { rootMargin: "600px" });

async function loadPart(link) {
  nearing.unobserve(link);
  const address = link.dataset.load;
  if (!address) return;
  delete link.dataset.load;
  const response = await fetch(address);
  if (!response.ok) return;
  link.parentElement.replaceWith(fragmentOf(await response.text()));
  watchEnd();
}

// Browsers allow a site only a few connections, so a hidden tab closes its event stream.
function follow(end) {
  let source;
  const connect = () => {
    source?.close();
    if (document.hidden) return;
    source = new EventSource(end.dataset.follow);
    source.onmessage = ({ data, lastEventId }) => {
      const atEnd = end.getBoundingClientRect().top < innerHeight;
      end.dataset.follow = end.dataset.follow.replace(/after=\\d+/, "after=" + lastEventId);
      document.querySelector(".empty")?.remove();
      end.before(fragmentOf(data));
      if (atEnd) end.scrollIntoView({ block: "nearest" });
    };
  };
  document.addEventListener("visibilitychange", connect);
  connect();
}

function watchEnd() {
  for (const link of document.querySelectorAll("a[data-load]")) nearing.observe(link);
  for (const end of document.querySelectorAll("[data-follow]")) follow(end);
}
watchEnd();

for (const folded of document.querySelectorAll(".hit > details")) folded.open = true;

for (const { dataset } of document.querySelectorAll("[data-fill]")) {
  fetch(dataset.fill).then(async (response) => {
    const filled = response.ok ? [...fragmentOf(await response.text()).children] : [];
    for (const part of filled) document.getElementById(part.id).replaceChildren(...part.childNodes);
  });
}
`;
