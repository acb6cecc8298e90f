// Sends a bot from a form, and shows in that form how far it has come and how it ended.
import { make, NO_ANSWER, sentence } from "./helpers.js";
import { refresh } from "./site.js";

// Unlike `fetch`, this tells how much has been sent.
function send(address, body, onProgress) {
  return new Promise((resolve) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    request.upload.onprogress = ({ loaded, total }) => onProgress(total ? loaded / total : 0);
    request.upload.onload = () => onProgress(1);
    request.onloadend = () => resolve(request.response ?? { error: request.status === 413 ? "the proxy in front of this server takes no upload of that size" : NO_ANSWER });
    request.open("POST", address);
    request.setRequestHeader("Accept", "application/json");
    request.send(body);
  });
}

export function tell(form, ...parts) {
  form.querySelector(".outcome").replaceChildren(...parts);
}

export const refusal = (...parts) => make("p", "notice bad", ...parts);

// Returns the last line of `file` that a refusal's traceback names, or 0. The traceback has no folder around the bot's.
export function lineAtFault({ refusal: reason, output }, file) {
  const inFile = (text) => [...text.matchAll(/File "(?:\/bot\/)?([^"]+)", line (\d+)/g)].findLast(([, path]) => `/${file}`.endsWith(`/${path}`));
  return Number((inFile(reason) ?? inFile(output))?.[2] ?? 0);
}

// Returns the server's answer, which is that of POST /api/bots.
export async function submit(form, path, query, body) {
  const button = form.querySelector("button.primary");
  const [bar, stage] = [make("progress", ""), make("span", "small muted", "Uploading…")];
  const { name, note } = form.elements;
  button.ariaDisabled = "true";
  tell(form, make("p", "row", bar, stage));
  const answer = await send(`${path}?${new URLSearchParams({ ...query, name: name.value, note: note.value })}`, body, (share) => {
    if (share < 1) bar.value = share;
    else bar.removeAttribute("value");
    stage.textContent = share < 1 ? `Uploading: ${Math.floor(100 * share)}%` : "Playing a trial game…";
  });
  button.ariaDisabled = null;
  if (answer.accepted) {
    const leftOut = answer.left_out.length ? ` Left out: ${answer.left_out.slice(0, 10).join(", ")}.` : "";
    const verdict = answer.is_new ? "Accepted: " : "Nothing has changed since ";
    tell(form, make("p", "notice good", verdict, make("bdi", "strong", answer.bot), ` version ${answer.version_number}${answer.is_new ? "" : ", which"} is on the ladder.${leftOut}`));
    note.value = "";
    refresh();
  } else if (answer.refusal) {
    const [reason, ...trace] = answer.refusal.split("\n");
    const printed = [trace.length ? answer.refusal.slice(answer.refusal.indexOf(": ") + 2) : "", answer.output].filter(Boolean);
    const cause = trace.length ? reason.split(": ")[0] : reason;
    tell(form, refusal(`Refused, and nothing has changed. ${sentence(`in its trial game, ${cause}`)}`), ...printed.map((text) => make("pre", "", text)));
  } else {
    tell(form, refusal(sentence(answer.error.replaceAll("`", ""))));
  }
  form.querySelector(".outcome").scrollIntoView({ block: "nearest" });
  return answer;
}

export const isBusy = (form) => form.querySelector("button.primary").matches(":disabled, [aria-disabled]");
