/** The client script of the review pages. Without it, a long diff opens as a page, and nothing folds at once. */
export const REVIEW_SCRIPT = `
document.addEventListener("click", async (event) => {
  const fold = event.target.closest("[data-fold]");
  if (fold) {
    const open = fold.textContent !== "Fold all";
    for (const card of document.querySelectorAll(".changed-file")) card.open = open;
    fold.textContent = open ? "Fold all" : "Unfold all";
  }

  const entry = event.target.closest(".file-tree li > a");
  if (entry) document.querySelector(entry.hash).open = true;

  // The whole card is replaced, so that its counts and its undo link belong to the diff that it shows.
  const more = event.target.closest("a[data-whole]");
  if (!more) return;
  event.preventDefault();
  more.textContent = "Loading…";
  const page = await fetch(more.href).then((response) => response.text(), () => "");
  const card = new DOMParser().parseFromString(page, "text/html").getElementById(more.dataset.whole);
  if (!card) return location.assign(more.href);
  more.closest(".changed-file").replaceWith(card);
  card.querySelector("summary").focus({ preventScroll: true });
});
`;
