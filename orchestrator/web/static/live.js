// Keeps a page up to date. Every page also works without this script, but then changes only when it is reloaded.
"use strict";

const PAUSE_MS = 2000;
const main = document.querySelector("main");
const toggle = document.getElementById("live");
const offline = document.getElementById("offline");
let paused = false;

// Replace the address, to remove the token, which is now in a cookie, and so that a reload does not send a form again.
const here = new URL(document.body.dataset.here, location.href).href.replace(/\?$/, "");
history.replaceState(null, "", here + location.hash);

// Changes `old` in place, so that focus, selection, open sections and typed text all stay.
function update(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  // Never change a form that someone may be filling in. A form about something else has another id, so it is replaced.
  if (old.nodeName === "FORM" && old.method === "post") return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || old.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  const kind = (node) => `${node.nodeName}#${node.id ?? ""}`;
  const spare = new Map();
  for (const node of old.childNodes) {
    if (!spare.has(kind(node))) spare.set(kind(node), []);
    spare.get(kind(node)).push(node);
  }
  const pairs = [...fresh.childNodes].map((node) => [spare.get(kind(node))?.shift(), node]);
  for (const node of [...spare.values()].flat()) node.remove();
  let next = old.firstChild;
  for (const [kept, node] of pairs) {
    // Moving an element takes its focus away, so move the text between the elements instead.
    while (kept?.nodeType === Node.ELEMENT_NODE && next !== kept && next?.nodeType === Node.TEXT_NODE) {
      const passed = next;
      next = next.nextSibling;
      passed.remove();
    }
    if (kept) update(kept, node);
    if (kept && kept === next) next = next.nextSibling;
    else old.insertBefore(kept ?? node, next);
  }
}

function report(problem) {
  if (offline.textContent !== problem) offline.textContent = problem;
  offline.hidden = !problem;
  toggle.hidden = !main.hasAttribute("data-live");
  toggle.textContent = toggle.dataset.state = paused ? "Paused" : problem ? "Offline" : "Live";
}

async function refresh() {
  try {
    const response = await fetch(here, { signal: AbortSignal.timeout(30000) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!response.ok) return report(`What you see may be out of date. ${page.querySelector("h1").textContent}.`);
    if (paused) return;
    update(main, page.querySelector("main"));
    document.title = page.title;
    report("");
  } catch {
    report("What you see may be out of date. The dashboard does not answer.");
  }
}

async function follow() {
  if (!paused && !document.hidden) await refresh();
  if (main.hasAttribute("data-live")) setTimeout(follow, PAUSE_MS);
}

toggle.addEventListener("click", () => {
  paused = !paused;
  report(offline.textContent);
});

document.addEventListener("keydown", (event) => {
  const menu = document.querySelector("details.menu[open]");
  const search = document.querySelector("input[type=search]");
  if (event.key === "Escape" && menu) {
    menu.open = false;
    menu.querySelector("summary").focus();
  } else if (event.key === "/" && search && !event.target.matches("input") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.select();
    search.focus();
  }
});

// A double click must not send a signal twice.
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.target.dataset.sent) event.preventDefault();
  event.target.dataset.sent = "1";
  setTimeout(() => delete event.target.dataset.sent, 5000);
});

report("");
if (main.hasAttribute("data-live")) setTimeout(follow, PAUSE_MS);
