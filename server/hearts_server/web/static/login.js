// Signs in with an invite that is pasted, or that follows the # of a link. That part leaves the address at once.
import { ask, byId, make, sentence } from "./helpers.js";

const form = byId("sign-in");
let confirmed = "";

async function signIn() {
  const invite = form.elements.invite.value;
  const answer = await ask(form.action, { invite, confirmed: invite === confirmed ? "yes" : "" });
  if (answer.next) return location.replace(answer.next);
  Object.assign(byId("refusal"), { hidden: !answer.error, textContent: answer.error ? sentence(answer.error.replaceAll("`", "")) : "" });
  byId("question").hidden = !answer.invite_of;
  if (!answer.invite_of) return;
  const [now, then] = [answer.signed_in_as, answer.invite_of].map((name) => make("bdi", "strong", name));
  byId("question").replaceChildren("You are signed in as ", now, ", and this invite is for ", then, ". Press Sign in to change to that account.");
  confirmed = invite;
}

function followLink() {
  if (!/hearts\d+_/.test(location.hash)) return;
  form.elements.invite.value = location.hash.slice(1);
  history.replaceState(null, "", form.action);
  signIn();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  signIn();
});
addEventListener("hashchange", followLink);
followLink();
