// What every page does: local times, copy buttons, and keeping itself up to date.
import { byId, NO_ANSWER, pause, sentence } from "./helpers.js";
import { glide } from "./motion.js";

const REFRESH_SECONDS = 2;
const PATIENCE_MS = 10000;
const HOLD_MS = 10000;
// This part of the page is fetched again and again, from the address in its `data-live` or else the page's own.
const live = document.querySelector("[data-live]");
let lastUsed = -Infinity;

function showTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    const today = moment.toDateString() === new Date().toDateString();
    time.textContent = moment.toLocaleString([], today ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" });
  }
}

async function copy(button) {
  const code = button.parentElement.querySelector("code");
  const text = code ? code.textContent : location.href;
  button.dataset.label ??= button.textContent;
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // A site on plain HTTP, as in a classroom, has no clipboard API.
    const field = Object.assign(document.createElement("textarea"), { value: text });
    button.after(field);
    field.select();
    document.execCommand("copy");
    field.remove();
    button.focus();
  }
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = button.dataset.label), 1200);
}

// Changes `old` into `fresh` in place, so that focus, selection and scrolling survive.
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const keyed = new Map([...old.children].filter((child) => child.dataset.key).map((child) => [child.dataset.key, child]));
  let next = old.firstChild;
  for (const wanted of [...fresh.childNodes]) {
    const key = wanted.dataset?.key;
    const match = key ? keyed.get(key) : next?.nodeName === wanted.nodeName && !next.dataset?.key ? next : null;
    if (match) morph(match, wanted);
    if (match && match === next) next = next.nextSibling;
    else old.insertBefore(match ?? wanted, next);
  }
  while (next) {
    const surplus = next;
    next = next.nextSibling;
    // A row that has the focus stays, though newer ones have pushed it off its list.
    if (!(surplus.matches?.("li[data-key], tr[data-key]") && surplus.contains(document.activeElement))) surplus.remove();
  }
}

function update(fresh) {
  const focused = document.activeElement;
  showTimes(fresh);
  // What is under the pointer or the focus holds still, so that it can be chosen, until the visitor walks away.
  const inUse = performance.now() - lastUsed < HOLD_MS;
  for (const held of inUse ? live.querySelectorAll("[data-hold]:is(:hover, :focus-within)") : []) {
    fresh.querySelector(`#${held.id}`)?.replaceWith(held.cloneNode(true));
  }
  glide(live.querySelectorAll(".standings tr[data-key]"), 500, () => morph(live, fresh));
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
}

export async function refresh() {
  const answer = await fetch(live.dataset.live || location.href, { signal: AbortSignal.timeout(PATIENCE_MS) })
    .then(async (response) => new DOMParser().parseFromString(await response.text(), "text/html"))
    .catch(() => null);
  const fresh = answer?.querySelector("[data-live]");
  const problem = answer?.getElementById("problem")?.textContent ?? `${sentence(NO_ANSWER)} This page will catch up when it does.`;
  byId("offline").hidden = Boolean(fresh);
  if (fresh) update(fresh);
  else if (byId("offline").textContent !== problem) byId("offline").textContent = problem;
}

async function keepFresh() {
  for (let refreshed = Date.now(); ; ) {
    // By the clock, so that all watchers ask together and the server makes the page once for them.
    await pause(1000 * REFRESH_SECONDS - (Date.now() % (1000 * REFRESH_SECONDS)));
    if (document.hidden || Date.now() - refreshed < 1000 * ((live.dataset.seconds ?? 0) - REFRESH_SECONDS)) continue;
    refreshed = Date.now();
    await refresh();
  }
}

showTimes(document);
addEventListener("click", (event) => {
  if (event.target.matches("button.copy")) copy(event.target);
});
for (const use of ["pointermove", "keydown"]) addEventListener(use, () => (lastUsed = performance.now()));
if (live) keepFresh();
