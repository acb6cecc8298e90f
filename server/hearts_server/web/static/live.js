// A person's game. The bots answer at once, so this shows their moves one by one, and then asks for the person's.
import { nameOf } from "./cards.js";
import { Hand } from "./hand.js";
import { ask, byId, make, pause, plural, recall, remember, sentence } from "./helpers.js";
import { compare, positionsOf, stateAt } from "./positions.js";
import { direction, listed, placeOf, story } from "./story.js";
import { Table } from "./table.js";

const CARD_MS = 600;
const TRICK_MS = 1300;
const READING_MS = 2200;
const GLIDE_MS = 280;
const RETRY_MS = 2000;
const SUITS = { C: "club", D: "diamond", H: "heart", S: "spade" };

class Gone extends Error {}

const here = location.pathname;
let game = null;
let table = null;
let hand = null;
let shown = null;
let onChoose = () => {};

const pace = () => Number(byId("pace").value);

function say(text, isProblem = false) {
  Object.assign(byId("prompt"), { textContent: text, className: isProblem ? "fault" : "" });
}

// Sends any move, and returns once the server has told how the game stands. It throws if the game is gone.
async function update(move) {
  for (let answer = await ask(`${here}/${move ? "move" : "state"}`, move); ; answer = await ask(`${here}/state`)) {
    if ([403, 404].includes(answer.status)) throw new Gone(answer.error);
    const isAway = answer.status === 0 || answer.status > 409;
    Object.assign(byId("offline"), { hidden: !isAway, textContent: isAway ? `${sentence(answer.error)} The game goes on when it answers.` : "" });
    if (answer.game) return void (game = { ...answer.game, you: answer.game.seat });
    if (isAway) await pause(RETRY_MS);
  }
}

function drawSheet(state) {
  const cells = (tag, values) => values.map((value) => make(tag, "num", ...[value].flat()));
  const heads = game.seats.map(({ bot, label }, seat) => [seat === game.you ? "You" : bot.replace("house:", ""), label.slice(bot.length + 2, -1)].map((part) => make("bdi", "clip", part)));
  const rounds = game.rounds.slice(0, shown.round - (state.scored ? 0 : 1));
  byId("sheet").tHead.replaceChildren(make("tr", "", make("th", "", "Round"), ...cells("th", heads)));
  byId("sheet").tBodies[0].replaceChildren(...rounds.map(({ points }, index) => make("tr", "", make("th", "", index + 1), ...cells("td", points))));
  byId("sheet").tFoot.replaceChildren(make("tr", "", make("th", "", "Total"), ...cells("td", state.totals)));
}

function show(position) {
  const glideMs = shown?.round === position.round ? GLIDE_MS * Math.min(1, pace()) : 0;
  const state = stateAt(game, (shown = position));
  table.draw(game, position, state, game.you, glideMs);
  byId("caption").replaceChildren(make("span", "where", `Round ${position.round} · ${placeOf(position)}`), make("span", "", ...story(game, position, state)));
  drawSheet(state);
}

function showButton(label, isDisabled = false) {
  return Object.assign(byId("go"), { textContent: label, hidden: false, disabled: isDisabled });
}

async function pressed(label) {
  showButton(label).focus({ preventScroll: true });
  await new Promise((resolve) => (byId("go").onclick = resolve));
  byId("go").hidden = true;
}

// Shows the positions that have come since the last one shown. The person's own move is shown at once.
async function catchUp(hasMoved) {
  for (const next of positionsOf(game).filter((each) => compare(each, shown) > 0)) {
    const state = stateAt(game, shown);
    const wait = !shown.trick ? READING_MS : state.winner === null ? CARD_MS : TRICK_MS;
    if (state.scored) await pressed("Next round");
    else if (!hasMoved) await pause(wait * pace());
    hasMoved = false;
    show(next);
  }
}

function instruction({ cards, forbidden }) {
  const { pass_offset: offset } = game.rounds[shown.round - 1];
  const { plays, hands } = stateAt(game, shown);
  if (cards > 1) return `Choose three cards to pass ${direction(offset, game.seats.length)}. High cards are usually the ones to be rid of.`;
  const legal = hands[game.you].filter((card) => !(card in forbidden));
  if (legal.length === 1) return `Your turn: you can only play the ${nameOf(legal[0])}.`;
  if (!plays.length) return "Your turn: lead a card.";
  const led = plays[0].card[1];
  return legal[0][1] === led ? `Your turn: play a ${SUITS[led]}.` : `Your turn: you have no ${SUITS[led]}, so play another suit.`;
}

function chooseMove(question) {
  const isPass = question.cards > 1;
  let chosen = [];
  function select(cards) {
    hand.select((chosen = cards));
    const lacking = question.cards - chosen.length;
    showButton(lacking ? `Choose ${lacking} more` : "Pass these cards", lacking > 0);
  }
  hand.open(question.forbidden, isPass);
  say(instruction(question));
  if (isPass) select([]);
  byId("hint").disabled = false;
  byId("hint").onclick = async () => {
    say("house:expert is thinking…");
    const { cards, error } = await ask(`${here}/hint`, { question: question.id });
    if (game.question?.id !== question.id || byId("hint").disabled) return;
    if (!cards) return say(sentence(error), true);
    hand.hint(cards);
    say(`house:expert would ${isPass ? "pass" : "play"} ${listed(cards)}.`);
    if (!isPass) return hand.focus(cards[0]);
    select(cards);
    byId("go").focus({ preventScroll: true });
  };
  return new Promise((resolve) => {
    byId("go").onclick = () => resolve(chosen);
    onChoose = (card) => {
      const rule = question.forbidden[card]?.replace(/\b[2-9TJQKA][CDHS]\b/, (name) => `the ${nameOf(name)}`);
      if (rule) say(`You cannot play the ${nameOf(card)}: ${rule}.`, true);
      else if (!isPass) resolve([card]);
      else if (chosen.includes(card)) select(chosen.filter((each) => each !== card));
      else if (chosen.length < question.cards) select([...chosen, card]);
      else say("You have three already. Choose one of them again to keep it.", true);
    };
  }).finally(() => {
    hand.close();
    say("");
    byId("go").hidden = byId("hint").disabled = true;
  });
}

async function play() {
  await update();
  remember("game", here + location.search);
  table = new Table(game);
  hand = new Hand(table.seats[game.you].hand, (card) => onChoose(card));
  const jack = game.rules.jack_of_diamonds ? "The jack of diamonds takes 10 off. " : "";
  byId("aim").textContent = `${jack}The game ends when someone has ${plural(game.rules.target, "point")}.`;
  show(positionsOf(game).at(-1));
  while (!game.places) {
    const { question } = game;
    await update(question && { question: question.id, cards: (await chooseMove(question)).join(" ") });
    await catchUp(Boolean(question));
  }
  remember("game", null);
  await pause(READING_MS * pace());
  location.replace(`${here}/replay${location.search}`);
}

byId("pace").value = recall("pace") ?? "1";
byId("pace").addEventListener("change", () => remember("pace", byId("pace").value));
addEventListener("keydown", (event) => {
  if (event.key === "h" && !(event.ctrlKey || event.altKey || event.metaKey)) byId("hint").click();
});
play().catch((error) => {
  if (!(error instanceof Gone)) throw error;
  say(sentence(error.message), true);
  byId("hint").hidden = true;
  Object.assign(byId("again"), { hidden: false }).focus();
});
