// Puts a position into words. `game.you` is the seat of the person who plays or played, if there is one.
import { nameOf } from "./cards.js";
import { make, plural } from "./helpers.js";
import { incidentAt } from "./positions.js";

export const labelOf = (game, seat) => (seat === game.you ? "You" : game.seats[seat].label);
export const placeOf = ({ trick }) => (trick ? `Trick ${trick}` : "The pass");
export const listed = (cards) => new Intl.ListFormat("en-GB").format(cards.map((card) => `the ${nameOf(card)}`));

export function direction(offset, players) {
  if (offset * 2 === players) return "across";
  return `${Math.abs(offset) > 1 ? `${Math.abs(offset)} seats ` : ""}to the ${offset > 0 ? "left" : "right"}`;
}

export function story(game, position, state) {
  const { round, trick, step } = position;
  const { pass_offset: offset, tricks, moon } = game.rounds[round - 1];
  const who = (seat) => make("bdi", "strong", labelOf(game, seat));
  const does = (seat, verb, rest) => [who(seat), ` ${verb}${seat === game.you ? "" : "s"}${rest}`];

  // Tells a move that was not the seat's own, or returns null.
  function standIn(seat, deed) {
    const incident = incidentAt(game, seat, position);
    if (!incident) return null;
    if (incident.name === "forfeit") return [make("span", "fault", `The house ${deed} for `, who(seat), ", which has forfeited.")];
    return [make("span", "fault", `The referee ${deed} for `, who(seat), `, which faulted: ${incident.detail ?? incident.kind}.`)];
  }

  if (state.isOver) {
    const winners = game.places.flatMap((place, seat) => (place === 1 ? [seat] : []));
    const names = winners.flatMap((seat) => [" and ", who(seat)]).slice(1);
    return ["The game is over: ", ...(winners.length > 1 ? [...names, " share first place."] : does(winners[0], "win", "."))];
  }
  if (state.scored) return moon === null ? ["The round is over."] : [who(moon), " shot the moon!"];
  if (!trick && step) return [game.you === undefined ? "The cards have changed hands." : `You get ${listed(state.received[game.you])}.`];
  if (!trick) {
    const others = game.seats.flatMap((_, seat) => standIn(seat, "passes") ?? []);
    return [`Three cards go ${direction(offset, game.seats.length)}.`, ...others.flatMap((each) => [" ", each])];
  }
  if (!step && state.turn === null) return ["Whoever holds the lowest club leads it."];
  if (!step) return [who(state.turn), state.turn === game.you ? " are to lead." : " is to lead."];
  const { seat, card } = state.plays.at(-1);
  const verb = step === 1 ? "lead" : "play";
  const play = standIn(seat, `${verb}s the ${nameOf(card)}`) ?? does(seat, verb, ` the ${nameOf(card)}.`);
  const { points } = tricks[trick - 1];
  return state.winner === null ? play : [...play, " ", ...does(state.winner, "take", ` ${points ? plural(points, "point") : "the trick"}.`)];
}
