// The positions of a game, and what is on the table at each. Nothing here touches the page.
//
// A position is a round (from 1), a trick (from 1, with 0 for the pass) and a step. In a trick the step counts the
// cards played, and in the pass it is 1 once the cards have changed hands. One more step after a round's last card
// shows its scores.
//
// A game that is still going on has null for the hands that the person cannot see, and for the points of its last
// round. Its early rounds have only their scores, and so no positions.

export function positionsOf({ rounds }) {
  return rounds.flatMap(({ passed, tricks, points }, index) => {
    if (!tricks) return [];
    const steps = (trick, count) => Array.from({ length: count }, (_, step) => ({ round: index + 1, trick, step }));
    const play = tricks.flatMap(({ cards }, at) => steps(at + 1, cards.length + (points && at === tricks.length - 1 ? 2 : 1)));
    return [...steps(0, passed.length ? (tricks.length ? 2 : 1) : 0), ...play];
  });
}

export const compare = (a, b) => a.round - b.round || a.trick - b.trick || a.step - b.step;

export function stateAt({ rounds, seats, places }, { round, trick, step }) {
  const players = seats.length;
  const { dealt, passed, pass_offset: offset, tricks, points, totals } = rounds[round - 1];
  const received = passed.map((_, seat) => passed[(seat - offset + players) % players]);
  const exchanged = passed.length > 0 && (trick > 0 || step > 0);
  const current = tricks[trick - 1];
  const scored = step > players;
  const plays = current && !scored ? current.cards.slice(0, step).map((card, at) => ({ card, seat: (current.leader + at) % players })) : [];
  const finished = tricks.slice(0, step >= players ? trick : Math.max(0, trick - 1));
  const gone = new Set([...finished.flatMap(({ cards }) => cards), ...plays.map(({ card }) => card)]);
  const held = (seat) => (exchanged ? [...dealt[seat].filter((card) => !passed[seat].includes(card)), ...received[seat]] : dealt[seat]);
  const played = (seat) => finished.length + (step < players && plays.some((play) => play.seat === seat) ? 1 : 0);
  const hidden = (seat) => Array(dealt.find(Boolean).length - played(seat)).fill(null);
  const taken = (seat) => finished.reduce((sum, each) => sum + (each.winner === seat ? each.points : 0), 0);
  return {
    hands: seats.map((_, seat) => (dealt[seat] ? held(seat).filter((card) => !gone.has(card)) : hidden(seat))),
    raised: trick > 0 ? [] : (exchanged ? received : passed).flat(),
    received,
    plays,
    scored,
    turn: current && current.leader !== null && step < players ? (current.leader + step) % players : null,
    winner: current && step === players ? current.winner : null,
    points: scored ? points : seats.map((_, seat) => taken(seat)),
    totals: scored || !points ? totals : totals.map((total, seat) => total - points[seat]),
    isOver: scored && round === rounds.length && Boolean(places),
  };
}

// Returns the fault or forfeit for which another chose this seat's move in this trick, with its `name`, if there is one.
export function incidentAt({ faults, forfeits }, seat, { round, trick }) {
  const fault = faults.find((each) => each.seat === seat && each.round === round && each.trick === trick);
  if (fault) return { ...fault, name: "fault" };
  const forfeit = forfeits.find((each) => each.seat === seat && (each.round - round || each.trick - trick) <= 0);
  return forfeit && { ...forfeit, name: "forfeit" };
}
