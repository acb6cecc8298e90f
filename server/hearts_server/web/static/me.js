// An owner's page: joins the editor to its drafts, and has the editor's form and the upload's submit their bots.
import { Drafts } from "./drafts.js";
import { Editor } from "./editor.js";
import { byId, make } from "./helpers.js";
import { isBusy, lineAtFault, refusal, submit, tell } from "./submitting.js";

const opened = JSON.parse(byId("editing").textContent);
const { ladder } = opened;
const drafts = new Drafts(opened.owner, ladder);
const addressOf = (base) => `${opened.page}&${new URLSearchParams(base ?? { starter: 1 })}`;
const titleOf = (base) => (base ? `${base.bot} v${base.version}: ${base.file}` : "The starter bot");
const button = (label, onclick) => Object.assign(make("button", "small", label), { type: "button", onclick });
let { base } = opened;

function listDrafts() {
  const rows = drafts.others(base).map((draft) => {
    const link = Object.assign(make("a", "link", make("bdi", "", titleOf(draft.base))), { href: addressOf(draft.base) });
    const file = Object.assign(make("a", "button small", "Download"), { href: URL.createObjectURL(new Blob([draft.text])), download: draft.base?.file ?? "bot.py" });
    const discard = button("Discard", () => confirm("Discard this draft for good?") && drafts.write(draft.base, null) && listDrafts());
    return make("li", "actions", link, make("span", "muted", new Date(draft.at).toLocaleString()), file, discard);
  });
  byId("drafts").hidden = !rows.length;
  byId("drafts").querySelector("ul").replaceChildren(...rows);
}

function setUpEditor(form) {
  const editor = new Editor(byId("code"), byId("numbers"), byId("marked"));
  let original = opened.file.text.replace(/\r\n?/g, "\n");
  let isSafe = true;

  function showState() {
    const isChanged = editor.text !== original;
    byId("revert").hidden = !isChanged;
    byId("saved").textContent = !isChanged ? "" : isSafe ? "Draft saved in this browser" : "This browser cannot save your draft";
  }
  function save() {
    isSafe = drafts.write(base, editor.text === original ? null : editor.text, form.elements.name.value) || editor.text === original;
    showState();
  }
  function load() {
    const draft = drafts.read(base);
    editor.text = draft?.text ?? original;
    if (draft) form.elements.name.value = draft.name;
    showState();
  }
  // The version that was just accepted is the one that further changes build on.
  function moveTo(answer, sent) {
    if ([sent, editor.text].includes(drafts.read(base)?.text)) drafts.write(base, null);
    base = { bot: answer.bot, version: answer.version_number, file: opened.file.name };
    original = sent;
    if (editor.text === sent) load();
    else save();
    history.replaceState(null, "", addressOf(base));
    byId("new").hidden = false;
    byId("edited").replaceChildren(make("bdi", "", titleOf(base)));
    for (const link of document.querySelectorAll("[data-file]")) link.href = addressOf({ ...base, file: link.dataset.file });
  }

  form.addEventListener("input", save);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isBusy(form)) return;
    const sent = editor.text;
    const answer = await submit(form, base ? "/me/edit" : "/api/bots", { ladder, ...base }, sent);
    if (answer.accepted) moveTo(answer, sent);
    const line = answer.refusal && editor.text === sent && lineAtFault(answer, opened.file.name);
    if (!line) return;
    editor.mark(line);
    form.querySelector(".outcome .notice").append(" ", button(`Go to line ${line}`, () => editor.goTo(line)));
  });
  byId("revert").addEventListener("click", () => confirm("Go back to the code that you started from?") && editor.replaceAll(original));
  // Another tab has the same file open. If it has dropped the draft, this tab's text may be the only copy.
  addEventListener("storage", (event) => event.key === drafts.keyOf(base) && event.newValue && load());
  addEventListener("beforeunload", (event) => isSafe || event.preventDefault());
  load();
  // Anything typed before now would have been lost.
  byId("code").readOnly = false;
}

function setUpUpload(form) {
  const { file: chooser, name } = form.elements;
  let suggested = "";
  function suggestName() {
    const stem = chooser.files[0]?.name.replace(/(\.tar)?\.\w+$/, "").replace(/(-v\d+)?( \(\d+\))?$/, "") ?? "";
    if (name.value === suggested) name.value = suggested = stem === "bot" ? opened.bot : stem.slice(0, name.maxLength);
  }
  chooser.addEventListener("change", suggestName);
  suggestName();
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const [file] = chooser.files;
    if (isBusy(form)) return;
    if (file.size > opened.max_bytes) return tell(form, refusal(`This file is larger than the limit of ${opened.max_bytes / 2 ** 20} MiB.`));
    // A browser refuses to send a file that has changed since it was chosen, and would not say so.
    if (!(await file.slice(0, 1).text().then(() => true, () => false))) return tell(form, refusal("This file has changed or moved: choose it again."));
    const answer = await submit(form, "/api/bots", { ladder }, file);
    const line = answer.refusal && /\.py$/i.test(file.name) && lineAtFault(answer, "bot.py");
    if (line) form.querySelector(".outcome .notice").append(` See line ${line} of ${file.name}.`);
  });
}

if (byId("edit")) setUpEditor(byId("edit"));
setUpUpload(byId("upload"));
listDrafts();
// Before now, a button would only have reloaded the page.
for (const button of document.querySelectorAll("#edit .primary, #upload .primary")) button.disabled = opened.is_closed;
