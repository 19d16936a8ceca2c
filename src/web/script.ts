/** The client script that all pages share. Pages are readable without it. */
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
  const link = event.target.closest("a[data-live]");
  if (!link) return;
  event.preventDefault();
  refresh(link.href, link.dataset.live);
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input, select")) return;
  event.preventDefault();
  search.focus();
});
`;
