// A Hearts bot. Change the two functions below, then try it with: hearts play PATH-TO-THIS-FOLDER
//
// A card is text such as "QS" or "TH", and lists of cards are sorted, lowest first. A view has the fields of `View` in
// proto/hearts_arena/v1/cards.proto, in camelCase: hand, legal, trick, tricks, heartsBroken, points, totals...
const { run, rank, suit } = require("./arena.js");

// Returns three cards of view.hand.
function passCards(view) {
  return view.hand.slice(-3);
}

// Returns one card of view.legal.
function play(view) {
  const [led] = view.trick.cards;
  const lowest = view.legal[0];
  if (led === undefined) return lowest;
  if (suit(lowest) !== suit(led)) return view.legal.includes("QS") ? "QS" : view.legal.at(-1);
  // Follow suit with the highest card that still loses the trick.
  const winning = Math.max(...view.trick.cards.filter((card) => suit(card) === suit(led)).map(rank));
  return view.legal.findLast((card) => rank(card) < winning) ?? lowest;
}

run({ passCards, play });
