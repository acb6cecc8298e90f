// The positions of a game, and what is on the table at each. Nothing here touches the page.
//
// A position is a round (from 1), a trick (from 1, with 0 for the pass) and a step. In a trick the step counts the
// cards played, and in the pass it is 1 once the cards have changed hands. One more step after a round's last card
// shows its scores.

export function positionsOf({ rounds, seats }) {
  return rounds.flatMap(({ passed, tricks }, index) => {
    const steps = (trick, count) => Array.from({ length: count }, (_, step) => ({ round: index + 1, trick, step }));
    const play = tricks.flatMap((_, at) => steps(at + 1, seats.length + (at === tricks.length - 1 ? 2 : 1)));
    return [...steps(0, passed.length ? 2 : 0), ...play];
  });
}

export function stateAt({ rounds, seats }, { round, trick, step }) {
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
  const taken = (seat) => finished.reduce((sum, each) => sum + (each.winner === seat ? each.points : 0), 0);
  return {
    hands: seats.map((_, seat) => held(seat).filter((card) => !gone.has(card))),
    raised: trick > 0 ? [] : (exchanged ? received : passed).flat(),
    plays,
    scored,
    turn: current && step < players ? (current.leader + step) % players : null,
    winner: current && step === players ? current.winner : null,
    points: scored ? points : seats.map((_, seat) => taken(seat)),
    totals: scored ? totals : totals.map((total, seat) => total - points[seat]),
  };
}
