// The replay: shows one position at a time, and keeps the address and the debug command in step with it.
import { byId, make, recall, remember } from "./helpers.js";
import { compare, incidentAt, positionsOf, stateAt } from "./positions.js";
import { labelOf, placeOf, story } from "./story.js";
import { Table } from "./table.js";

const STEP_MS = 650;
const PAUSE_MS = 1500;
const GLIDE_MS = 280;

const { replay, command, start, you } = JSON.parse(byId("replay").textContent);
const game = { ...replay, you };
const players = game.seats.length;
const positions = positionsOf(game);
const last = positions.length - 1;
const table = new Table(game);
const marks = marksOf(game);
let at = 0;
let timer = null;
let linkTimer = null;
let cameByTab = false;

const viewer = () => (byId("view").value === "all" ? null : Number(byId("view").value));
const indexOf = (wanted) => positions.findIndex((each) => compare(each, wanted) >= 0);

function marksOf({ rounds }) {
  return rounds.flatMap(({ tricks, moon }, index) => {
    const round = index + 1;
    const queen = tricks.findIndex(({ cards }) => cards.includes("QS"));
    const taken = { round, trick: queen + 1, step: players, kind: "queen", words: `${labelOf(game, tricks[queen].winner)} took the queen of spades` };
    const shot = { round, trick: tricks.length, step: players + 1, kind: "shot", words: moon !== null && `${labelOf(game, moon)} shot the moon` };
    return moon === null ? [taken] : [taken, shot];
  });
}

function drawMark(mark) {
  const words = `Round ${mark.round}: ${mark.words}`;
  const button = make("button", mark.kind, mark.kind === "queen" ? "♠" : make("span", "moon"));
  Object.assign(button, { type: "button", title: words, ariaLabel: words, tabIndex: -1, onclick: () => go(indexOf(mark)) });
  button.style.left = `${(100 * indexOf(mark)) / last}%`;
  return button;
}

function quoted(word) {
  if (/^[\w@%+=:,./-]+$/.test(word)) return word.replace(/^-/, "./-");
  return navigator.platform.startsWith("Win") ? `"${word.replaceAll('"', "")}"` : `'${word.replaceAll("'", `'"'"'`)}'`;
}

// The decision is that of the seat viewed, or else one that the caption says went wrong, or else the next to be made.
function drawCommand(position, state) {
  const { round, trick } = position;
  const movers = trick ? state.plays.slice(-1).map(({ seat }) => seat) : [...game.seats.keys()];
  const faulted = movers.find((seat) => incidentAt(game, seat, position)?.name === "fault");
  const seat = viewer() ?? faulted ?? state.turn ?? movers[0] ?? 0;
  const own = byId("own-bot").value.trim();
  const words = ["hearts debug", own ? quoted(own) : command.bots[seat], command.source, `--round ${round} --trick ${trick} --seat ${seat}`, command.flags];
  byId("debug").textContent = words.join(" ").trim();
  const whose = seat === you ? "your seat" : make("bdi", "strong", labelOf(game, seat));
  byId("decision").replaceChildren(`the ${trick ? "card" : "pass"} of `, whose, ` in round ${round}${trick ? `, trick ${trick}` : ""}`);
}

function show(wanted) {
  const target = Math.max(0, Math.min(last, wanted));
  const stepped = Math.abs(target - at) === 1 && positions[target].round === positions[at].round;
  at = target;
  const position = positions[at];
  const state = stateAt(game, position);
  table.draw(game, position, state, viewer(), stepped ? GLIDE_MS / byId("speed").value : 0);

  const where = `Round ${position.round} of ${game.rounds.length} · ${placeOf(position)}`;
  byId("caption").replaceChildren(make("span", "where", where), make("span", "", ...story(game, position, state)));
  Object.assign(byId("scrub"), { value: at, ariaValueText: where });
  [...byId("sheet").tBodies[0].rows].forEach((row, index) => {
    row.classList.toggle("current", index === position.round - 1);
    row.classList.toggle("ahead", index >= position.round);
  });
  drawCommand(position, state);
  // Browsers refuse to rewrite the address as often as a held key would ask.
  clearTimeout(linkTimer);
  linkTimer = setTimeout(() => history.replaceState(null, "", `#${new URLSearchParams({ ...position, view: byId("view").value })}`), 100);
}

function setPlaying(playing) {
  clearTimeout(timer);
  timer = null;
  byId("play").textContent = playing ? "Pause" : "Play";
  byId("caption").ariaLive = playing ? "off" : "polite";
  if (!playing) return;
  const { trick, step } = positions[at];
  timer = setTimeout(() => {
    show(at + 1);
    setPlaying(at < last);
  }, (!trick || step >= players ? PAUSE_MS : STEP_MS) / byId("speed").value);
}

function go(wanted) {
  setPlaying(false);
  show(wanted);
}

const isWholeTrick = ({ trick, step }) => (trick ? step >= players : step === 0);
const startsRound = (index) => positions[index - 1]?.round !== positions[index].round;

function seek(way, test) {
  let index = at + way;
  while (index > 0 && index < last && !test(positions[index], index)) index += way;
  go(index);
}

const ACTIONS = {
  first: () => go(0),
  last: () => go(last),
  back: () => go(at - 1),
  next: () => go(at + 1),
  "back-trick": () => seek(-1, isWholeTrick),
  "next-trick": () => seek(1, isWholeTrick),
  play() {
    if (timer === null) show(at === last ? 0 : at + 1);
    setPlaying(timer === null && at < last);
  },
};
const KEYS = {
  Home: ACTIONS.first,
  End: ACTIONS.last,
  ArrowLeft: ACTIONS.back,
  ArrowRight: ACTIONS.next,
  "Shift+ArrowLeft": ACTIONS["back-trick"],
  "Shift+ArrowRight": ACTIONS["next-trick"],
  "[": () => seek(-1, (_, index) => startsRound(index)),
  "]": () => seek(1, (_, index) => startsRound(index)),
  " ": ACTIONS.play,
  m: () => go(indexOf(marks.find((mark) => indexOf(mark) > at) ?? marks[0])),
  v() {
    byId("view").selectedIndex = (byId("view").selectedIndex + 1) % (players + 1);
    show(at);
  },
};

// A link may leave out any part, and one past the end of the game leads to its end.
function followLink(link) {
  const asked = new URLSearchParams(link);
  if ([...byId("view").options].some(({ value }) => value === asked.get("view"))) byId("view").value = asked.get("view");
  if (!asked.has("round")) return go(at);
  const [round, trick, step] = ["round", "trick", "step"].map((name) => Number(asked.get(name)) || 0);
  const found = indexOf({ round, trick, step });
  go(found < 0 ? last : found);
}

for (const [id, action] of Object.entries(ACTIONS)) byId(id).addEventListener("click", action);
Object.assign(byId("scrub"), { max: last }).addEventListener("input", (event) => go(Number(event.target.value)));
byId("view").addEventListener("change", () => show(at));
// The event has the address that was asked for. By now, show()'s timer may have put the last position back in `location`.
addEventListener("hashchange", (event) => followLink(new URL(event.newURL).hash.slice(1)));
addEventListener("pointerdown", () => (cameByTab = false));
addEventListener("keydown", (event) => {
  cameByTab ||= event.key === "Tab";
  const action = KEYS[`${event.shiftKey ? "Shift+" : ""}${event.key}`];
  // Someone who tabs to a button or a menu expects Space to work it. Someone who has clicked it does not.
  const taken = event.target === byId("own-bot") || (event.key === " " && cameByTab && event.target.matches("button, select"));
  if (!action || taken || event.ctrlKey || event.altKey || event.metaKey) return;
  event.preventDefault();
  // Some browsers would work the control all the same, as the key goes up or in a menu.
  if (event.target.matches(event.key === " " ? "button, select" : "select")) event.target.blur();
  action();
});
byId("own-bot").value = recall("own-bot") ?? "";
byId("own-bot").addEventListener("input", (event) => {
  remember("own-bot", event.target.value);
  show(at);
});
byId("marks").append(...marks.map(drawMark));
followLink(location.hash.slice(1) || start);
