// Sends a class list for its preview and then to be loaded, follows running finals, and offers the browser's time zone.
import { NO_ANSWER, byId, make, pause, sentence } from "./helpers.js";

const FINALS_MS = 2000;
let isUnsaved = false;

async function send(form, isConfirmed) {
  const fields = new FormData(form);
  const file = fields.get("file");
  fields.set("file", file.name);
  if (isConfirmed) fields.set("confirmed", "1");
  let body;
  try {
    body = await file.arrayBuffer();
  } catch {
    return { error: "the file has changed, or cannot be read: choose it again" };
  }
  try {
    const address = `${form.action}&${new URLSearchParams(fields)}`;
    return await (await fetch(address, { method: "POST", body, headers: { accept: "application/json" } })).json();
  } catch {
    return { error: NO_ANSWER };
  }
}

// An invite cannot be shown again, so the page is not left before they are saved.
function offerInvites(encoded) {
  const bytes = Uint8Array.from(atob(encoded), (character) => character.charCodeAt(0));
  byId("invites").href = URL.createObjectURL(new Blob([bytes], { type: "text/csv" }));
  byId("invites").addEventListener("click", () => (isUnsaved = false));
  isUnsaved = true;
}

function takeClassLists(form) {
  const [outcome, preview] = [byId("loaded"), form.querySelector("button")];
  form.addEventListener("input", () => isUnsaved || outcome.replaceChildren());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isUnsaved && !confirm("You have not saved the invites, which cannot be shown again. Go on without them?")) return;
    const isConfirmed = event.submitter?.name === "confirmed";
    [isUnsaved, preview.disabled] = [false, true];
    outcome.replaceChildren(make("p", "small", isConfirmed ? "Loading…" : "Reading…"));
    const answer = await send(form, isConfirmed);
    preview.disabled = false;
    if (answer.error) return outcome.replaceChildren(make("p", "notice bad flush", sentence(answer.error.replaceAll("`", ""))));
    outcome.innerHTML = answer.html;
    if (answer.invites) offerInvites(answer.invites);
    outcome.querySelector(".primary, .button").focus();
  });
  addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());
  preview.disabled = false;
}

async function followFinals(address) {
  while (true) {
    await pause(FINALS_MS);
    const response = await fetch(address).catch(() => null);
    if (!response?.ok) continue;
    const now = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("finals");
    if (!now.dataset.running && !isUnsaved) return location.replace(address.replace("/organiser/finals", "/organiser"));
    if (!byId("finals").querySelector("details[open]")) byId("finals").replaceWith(now);
  }
}

if (byId("roster")) takeClassLists(byId("roster"));
if (byId("zone")) byId("zone").value ||= Intl.DateTimeFormat().resolvedOptions().timeZone;
if (byId("finals")?.dataset.running) followFinals(byId("finals").dataset.running);
