// The card table, which draws one position of a replay or of a game that is going on.
import { arranged, back, face } from "./cards.js";
import { byId, make } from "./helpers.js";
import { glide } from "./motion.js";
import { direction, labelOf } from "./story.js";

// Clockwise from the viewer, since the next seat is on the left.
const CHAIRS = {
  3: ["near", "left", "right"],
  4: ["near", "left", "far", "right"],
  5: ["near", "left", "far-left", "far-right", "right"],
  6: ["near", "left", "far-left", "far", "far-right", "right"],
};

export class Table {
  #faces = new Map();

  constructor(game) {
    this.seats = game.seats.map((_, seat) => buildSeat(game, seat));
  }

  // A card keeps its element, so that it can slide from one place to the next.
  face(card) {
    if (!this.#faces.has(card)) this.#faces.set(card, face(card));
    return this.#faces.get(card);
  }

  // `viewer` is the seat whose cards alone are shown, or null for all.
  draw(game, position, state, viewer, glideMs) {
    const chairOf = (seat) => (seat - (viewer ?? game.you ?? 0) + game.seats.length) % game.seats.length;
    const handOf = (element) => this.seats[state.plays.find(({ card }) => card === element.dataset.card)?.seat]?.hand;
    for (const { card } of state.plays) this.face(card);
    const change = () => {
      this.#drawSeats(game, position, state, viewer, chairOf);
      byId("centre").replaceChildren(...this.#centreOf(game, position, state, chairOf));
    };
    glide(this.#faces.values(), glideMs, change, handOf);
  }

  #drawSeats(game, { round, trick }, state, viewer, chairOf) {
    this.seats.forEach(({ element, total, points, hand }, seat) => {
      const forfeited = game.forfeits.some((each) => each.seat === seat && (each.round - round || each.trick - trick) <= 0);
      element.dataset.chair = CHAIRS[game.seats.length][chairOf(seat)];
      element.classList.toggle("turn", state.turn === seat);
      element.classList.toggle("forfeited", forfeited);
      total.textContent = state.totals[seat];
      points.textContent = state.points[seat] && !state.scored ? `${state.points[seat] > 0 ? "+" : ""}${state.points[seat]}` : "";
      const open = viewer === null || viewer === seat;
      hand.replaceChildren(...(open ? arranged(state.hands[seat]).map((card) => this.face(card)) : state.hands[seat].map(back)));
    });
    for (const [card, element] of this.#faces) element.classList.toggle("raised", state.raised.includes(card));
  }

  #centreOf(game, { round, trick }, state, chairOf) {
    const players = game.seats.length;
    if (state.scored) return [summaryOf(game, round, state)];
    if (!trick) return [make("p", "sign", `Pass ${direction(game.rounds[round - 1].pass_offset, players)}`)];
    return state.plays.map(({ seat, card }) => {
      const spot = make("div", seat === state.winner ? "spot taker" : "spot", this.face(card));
      const angle = (2 * Math.PI * chairOf(seat)) / players;
      spot.style.setProperty("--x", (-Math.sin(angle) * (players > 4 ? 1.3 : 1)).toFixed(3));
      spot.style.zIndex = Math.round(10 + 9 * Math.cos(angle)); // Nearer cards lie on top, so that every index shows.
      spot.style.setProperty("--y", Math.cos(angle).toFixed(3));
      return spot;
    });
  }
}

function buildSeat(game, seat) {
  const { bot, owner } = game.seats[seat];
  const [total, points, hand] = [make("b", "total"), make("span", "points"), make("div", "hand")];
  const name = make("bdi", "clip", seat === game.you ? "You" : bot);
  const who = make("span", "who", name, make("small", "clip", `Seat ${seat}`, owner && " · ", make("bdi", "", owner)));
  const element = make("div", "seat", make("div", "plate", who, points, total), hand);
  Object.assign(element, { role: "group", ariaLabel: `Seat ${seat}: ${labelOf(game, seat)}` });
  total.title = "Total";
  points.title = "Points in this round";
  element.dataset.seat = seat;
  byId("felt").append(element);
  return { element, total, points, hand };
}

function summaryOf(game, round, state) {
  const ranks = state.isOver ? game.places : state.totals;
  const order = [...game.seats.keys()].sort((a, b) => ranks[a] - ranks[b]);
  const signed = (points) => `${points < 0 ? "" : "+"}${points}`;
  const row = (seat) => make("li", "", make("bdi", "clip", labelOf(game, seat)), make("span", "", signed(state.points[seat])), make("b", "", state.totals[seat]));
  return make("div", "summary", make("h3", "", state.isOver ? "Final scores" : `After round ${round}`), make("ol", "", ...order.map(row)));
}
