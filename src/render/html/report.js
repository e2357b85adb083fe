// Adds the filter, links to incidents, the theme switch and the copy buttons. It never builds markup from the report's text.

/** @param {string} selector @param {ParentNode} within @returns {HTMLElement[]} */
const all = (selector, within = document) =>
  [...within.querySelectorAll(selector)].filter((element) => element instanceof HTMLElement);

/** A search for one letter would otherwise mark a hundred thousand places. */
const MOST_HIGHLIGHTED = 50;
const filter = /** @type {HTMLInputElement} */ (document.getElementById("filter"));

/** What the filter searches, taken before any button is added. */
const searchable = all(".incident, .entry").map((element) => ({
  element,
  text: (element.textContent ?? "").toLowerCase(),
}));

/** What the filter or printing unfolded, to be folded again afterwards. @type {Record<string, Element[]>} */
const unfoldedBy = { filter: [], print: [] };

/** Opens an element and all that it is folded in. @param {Element} element @returns {Element[]} those that were closed */
function unfold(element) {
  const opened = [];
  for (let details = element.closest("details"); details; details = details.parentElement?.closest("details") ?? null) {
    if (!details.open) opened.push(details);
    details.open = true;
  }
  return opened;
}

/** @param {string} reason */
function foldAgain(reason) {
  for (const details of unfoldedBy[reason].splice(0)) details.removeAttribute("open");
}

/** @param {HTMLElement} element @param {RegExp} pattern */
function highlight(element, pattern) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(/** @type {Text} */ (walker.currentNode));
  for (const text of texts.filter((node) => !node.parentElement?.closest("button"))) {
    const parts = text.data.split(pattern);
    if (parts.length === 1) continue;
    unfoldedBy.filter.push(...unfold(text.parentElement ?? element));
    text.replaceWith(
      ...parts.map((part, place) =>
        place % 2 === 0 ? part : Object.assign(document.createElement("mark"), { className: "found", textContent: part }),
      ),
    );
  }
}

function applyFilter() {
  foldAgain("filter");
  for (const mark of all("mark.found")) {
    const parent = mark.parentNode;
    mark.replaceWith(mark.textContent ?? "");
    parent?.normalize();
  }
  const terms = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const { element, text } of searchable) {
    element.hidden = !terms.every((term) => text.includes(term));
  }
  for (const row of all("tr[data-incident]")) {
    row.hidden = document.getElementById(row.dataset.incident ?? "")?.hidden ?? false;
  }
  for (const group of all(".group, #overview")) {
    group.hidden = all(".incident, .entry, tr[data-incident]", group).every((part) => part.hidden);
  }
  const matches = terms.length > 0 ? searchable.map(({ element }) => element).filter((element) => !element.hidden) : [];
  const pattern = new RegExp(`(${terms.map((term) => term.replace(/[^\w\s]/g, (c) => (c < "\x80" ? `\\${c}` : c))).join("|")})`, "i");
  for (const [place, element] of matches.entries()) {
    unfoldedBy.filter.push(...unfold(element.parentElement ?? element));
    if (place < MOST_HIGHLIGHTED) highlight(element, pattern);
  }
  const count = `${matches.length} of ${searchable.length} entries match`;
  document.getElementById("matches")?.replaceChildren(terms.length > 0 ? count : "");
}

/** Opens and marks the incident that the address names, and moves the keyboard's focus to it. */
function goToIncident() {
  const incident = document.getElementById(location.hash.slice(1))?.closest(".incident");
  for (const marked of all(".marked")) marked.classList.remove("marked");
  if (!(incident instanceof HTMLElement)) return;
  if (incident.hidden) {
    filter.value = "";
    applyFilter();
  }
  unfold(incident);
  incident.classList.add("marked");
  incident.querySelector("summary")?.focus({ preventScroll: true });
  incident.scrollIntoView();
}

/** @param {HTMLElement} source @param {HTMLButtonElement} button */
async function copy(source, button) {
  try {
    await navigator.clipboard.writeText(source.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    // There is no clipboard over plain HTTP or in a sandboxed frame.
    getSelection()?.selectAllChildren(source);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

for (const source of all(".copyable")) {
  const button = document.createElement("button");
  button.textContent = "Copy";
  button.addEventListener("click", () => copy(source, button));
  source.after(button);
}

// A link to where the address already points changes no hash, but the incident may have been folded since.
for (const link of all('a[href^="#"]')) {
  link.addEventListener("click", () => setTimeout(goToIncident));
}

document.getElementById("theme")?.addEventListener("click", () => {
  const style = document.documentElement.style;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
});

addEventListener("beforeprint", () => unfoldedBy.print.push(...all(".incident").flatMap(unfold)));
addEventListener("afterprint", () => foldAgain("print"));
addEventListener("hashchange", goToIncident);
// The browser moves the focus itself when it has loaded a page at a fragment.
addEventListener("load", () => setTimeout(goToIncident));
filter.addEventListener("input", applyFilter);
document.getElementById("controls")?.removeAttribute("hidden");
goToIncident();
