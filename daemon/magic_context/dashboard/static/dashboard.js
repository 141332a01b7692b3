// Comforts only: every page works without this file.
const root = document.documentElement;
const REFRESH_MS = 2000;

if (localStorage.theme) root.dataset.theme = localStorage.theme;

const address = new URL(location.href);
for (const name of ["token", "said"]) address.searchParams.delete(name);
history.replaceState(null, "", address);

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
}

function expandAll(button) {
  const parts = [...button.closest(".card").querySelectorAll("details")];
  const open = parts.some((part) => !part.open);
  for (const part of parts) part.open = open;
  button.textContent = open ? "Collapse all" : "Expand all";
}

/** The request under the pointer in the chart of a session. */
function pointedAt(plot, x) {
  const series = JSON.parse(plot.dataset.series);
  const { left, width } = plot.getBoundingClientRect();
  const at = Math.max(0, Math.min(series.size.length - 1, Math.floor(((x - left) / width) * series.size.length)));
  const number = Number(plot.dataset.first) + at;
  const line = (label, tokens) => `\n${label} ${tokens.toLocaleString("en")}`;
  const figures = [
    line("Cached", series.size[at] - series.rewritten[at]),
    line("Not cached", series.rewritten[at]),
    line("The host alone", series.unmanaged[at]),
  ];
  return { href: plot.dataset.href + number, tip: `Request ${number}${figures.join("")}` };
}

const tip = Object.assign(document.createElement("div"), { className: "tip" });

function showTip(target, x, y) {
  const text = target.matches(".plot") ? pointedAt(target, x).tip : target.closest("[data-tip]")?.dataset.tip;
  if (!text) return tip.remove();
  tip.textContent = text;
  document.body.append(tip);
  tip.style.left = `${Math.min(x + 14, root.clientWidth - tip.offsetWidth - 8)}px`;
  tip.style.top = `${Math.max(8, y - tip.offsetHeight - 10)}px`;
}

addEventListener("pointermove", (event) => showTip(event.target, event.clientX, event.clientY));
addEventListener("focusin", ({ target }) => {
  const { right, top } = target.getBoundingClientRect();
  showTip(target, right, top);
});

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) if (menu !== except) menu.open = false;
}

addEventListener("click", ({ target, clientX }) => {
  if (target.matches("[data-theme-switch]")) switchTheme();
  if (target.matches("[data-expand]")) expandAll(target);
  if (target.matches(".plot")) location.href = pointedAt(target, clientX).href;
  closeMenus(target.closest(".menu"));
});

// Arrow keys change a list at every press, so the keyboard submits filters with their button.
let byKeyboard = false;
addEventListener("pointerdown", () => (byKeyboard = false));
addEventListener("change", ({ target }) => {
  if (!byKeyboard && target.matches("[data-submit-on-change] select")) target.form.requestSubmit();
});

// A form comes back to its own page, and should come back to the same place in it.
addEventListener("submit", ({ target }) => {
  if (target.method === "post") sessionStorage[location.pathname] = JSON.stringify([scrollY, nameOf(target)]);
});

const nameOf = (form) => form.querySelector("[name=form]")?.value;

function comeBack([top, name]) {
  const same = [...document.forms].find((form) => nameOf(form) === name);
  // Lone buttons share a name, and the next one in a list must not take the focus of one that has gone.
  if (name !== "button") same?.querySelector("input:not([type=hidden]), textarea, button")?.focus();
  scrollTo(0, top);
}

addEventListener("keydown", (event) => {
  byKeyboard = true;
  if (event.key === "Escape") closeMenus();
  if (event.ctrlKey || event.metaKey || event.target.matches("input, textarea, select")) return;
  const selector = { "/": "[type=search]", "[": "[rel=prev]", "]": "[rel=next]" }[event.key];
  const element = selector && document.querySelector(selector);
  if (!element) return;
  event.preventDefault();
  if (event.key === "/") element.focus();
  else element.click();
});

/** Keeps the live part of a page current while it is looked at, but never from under a selection or the focus. */
async function refresh(live) {
  if (!document.hidden) {
    const response = await fetch(location.href).catch(() => null);
    root.classList.toggle("offline", !response || response.status === 401);
    const html = response?.ok ? await response.text() : "";
    const fresh = new DOMParser().parseFromString(html, "text/html").querySelector("[data-live]");
    const busy = live.contains(document.activeElement) || !getSelection().isCollapsed;
    if (fresh && !busy && !fresh.isEqualNode(live)) live.replaceChildren(...fresh.childNodes);
  }
  setTimeout(refresh, REFRESH_MS, live);
}

addEventListener("DOMContentLoaded", () => {
  if (sessionStorage[location.pathname]) comeBack(JSON.parse(sessionStorage[location.pathname]));
  sessionStorage.removeItem(location.pathname);
  for (const text of document.querySelectorAll("pre:has(mark)")) {
    text.scrollTop = text.querySelector("mark").offsetTop - text.offsetTop - 60;
  }
  for (const live of document.querySelectorAll("[data-live]")) setTimeout(refresh, REFRESH_MS, live);
});
