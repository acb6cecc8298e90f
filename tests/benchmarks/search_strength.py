"""This script measures `house:search` on one core: python tests/benchmarks/search_strength.py [--help]

Every figure is over single rounds of the standard game, a quarter of them in each pass direction. Each deal is
played from every seat, and the 95% intervals treat a deal, not a round, as one observation.
"""

import argparse
import math
import time
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random
from statistics import fmean, stdev

from hearts_arena import Card, Round
from hearts_arena.house import Search, Steady

SEATS = range(4)


@dataclass
class Timings:
    """These are the CPU seconds of each decision, by kind."""

    passes: list = field(default_factory=list)
    choices: list = field(default_factory=list)
    forced: list = field(default_factory=list)

    def __str__(self):
        every = self.passes + self.choices + self.forced
        return (
            f"{1000 * fmean(every):.1f} ms a decision ({1000 * fmean(self.choices):.1f} a card that is not forced, "
            f"{1000 * fmean(self.passes):.1f} a pass, {1000 * max(every):.0f} at most)"
        )


class Ours:
    """This class seats one of our bots, and times it."""

    def __init__(self, bot_class, seed):
        self.bot = bot_class()
        self.bot.rng = Random(seed)
        self.timings = Timings()

    def pass_cards(self, table, seat):
        return self.bot.pass_cards(table.round.view(seat))

    def play(self, table, seat):
        return self.bot.play(table.round.view(seat))


class Ismcts:
    """This class seats OpenSpiel's C++ ISMCTSBot, with random rollouts, for a fixed time a move."""

    def __init__(self, seconds_a_pass, seconds_a_card, uct_c, seed):
        import pyspiel

        def bot(seconds):
            return pyspiel.ISMCTSBot(
                seed,
                pyspiel.RandomRolloutEvaluator(1, seed),
                uct_c,
                max_simulations=10**9,
                final_policy_type=pyspiel.ISMCTSFinalPolicyType.MAX_VISIT_COUNT,
                max_wall_clock_time=seconds,
            )

        self.game = pyspiel.load_game("hearts(qs_breaks_hearts=false)")
        # OpenSpiel passes one card at a time.
        self.passer, self.player = bot(seconds_a_pass / 3), bot(seconds_a_card)
        self.timings = Timings()

    def pass_cards(self, table, seat):
        # OpenSpiel 2.0.2 crashes when it resamples a round in which an earlier seat has passed. Passes are made
        # unseen, so nothing is lost by turning the table until this seat is the first.
        hands = table.hands[seat:] + table.hands[:seat]
        state, cards = self._state(table.offset, hands, []), []
        for _ in range(3):
            cards.append(self._step(self.passer, state))
            state.apply_action(cards[-1])
        return [Card.from_id(card) for card in cards]

    def play(self, table, seat):
        return Card.from_id(self._step(self.player, self._state(table.offset, table.hands, table.moves)))

    def _step(self, bot, state):
        """This method asks again if the machine paused the bot so long that it had no time to try a move."""
        import pyspiel

        for _ in range(5):
            with suppress(pyspiel.SpielError):
                return bot.step(state)
        return bot.step(state)

    def _state(self, offset, hands, moves):
        state = self.game.new_initial_state()
        state.apply_action(offset % 4)
        for card in [hands[i % 4][i // 4] for i in range(52)] + moves:
            state.apply_action(card.id)
        return state


class Table:
    """A table is one round, with the history that OpenSpiel needs to rebuild it."""

    def __init__(self, deal):
        self.round = Round.deal(Random(deal), number=deal % 4)
        self.offset = self.round.view(0).pass_offset
        self.hands = [self.round.view(seat).hand for seat in SEATS]
        self.moves = []

    def play(self, players):
        round_ = self.round
        for seat in SEATS if round_.phase == "pass" else ():
            cards = timed(players[seat].timings.passes, players[seat].pass_cards, self, seat)
            round_.pass_cards(seat, cards)
            self.moves += cards
        while not round_.over:
            player = players[round_.turn]
            times = player.timings.choices if len(round_.legal()) > 1 else player.timings.forced
            card = timed(times, player.play, self, round_.turn)
            round_.play(card)
            self.moves.append(card)
        return round_.points


def timed(times, decide, *args):
    start = time.process_time()
    answer = decide(*args)
    times.append(time.process_time() - start)
    return answer


def margin(values):
    return 1.96 * stdev(values) / math.sqrt(len(values))


def interval(values):
    return f"{fmean(values):.2f} +/- {margin(values):.2f}"


def ratio(tops, bottoms):
    """This function gives the ratio of two paired means, with its interval by the delta method."""
    value = fmean(tops) / fmean(bottoms)
    residuals = [top - value * bottom for top, bottom in zip(tops, bottoms, strict=True)]
    return f"{value:.3f} +/- {margin(residuals) / fmean(bottoms):.3f}"


def contest(name, first, second, seatings, deals):
    """This function plays each deal once for each set of seats that `first` takes, and prints both sides' points."""
    firsts, seconds, moons = [], [], [0, 0]
    for deal in deals:
        sides = [], []
        for seats in seatings:
            points = Table(deal).play([first if seat in seats else second for seat in SEATS])
            for seat in SEATS:
                sides[seat not in seats].append(points[seat])
            if sum(points) > 26:
                moons[points.index(0) not in seats] += 1
        firsts.append(fmean(sides[0]))
        seconds.append(fmean(sides[1]))
    print(f"{name}: {len(deals)} deals, {len(deals) * len(seatings)} rounds")
    print(f"  points a round  {interval(firsts)} against {interval(seconds)}")
    print(f"  difference      {interval([a - b for a, b in zip(firsts, seconds, strict=True)])}")
    print(f"  ratio           {ratio(firsts, seconds)}")
    print(f"  moons           {moons[0]} against {moons[1]}")
    print(f"  time            {first.timings}")
    print(f"  against         {second.timings}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deals", type=int, default=300, help="deals against house:steady")
    parser.add_argument("--ismcts-deals", type=int, default=160, help="deals against ISMCTSBot; 0 skips it")
    parser.add_argument("--uct-c", type=float, default=10.0, help="ISMCTSBot's exploration constant")
    parser.add_argument("--samples", default=str(Search.samples))
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    Search.setup({"samples": args.samples})
    start = args.seed * 1_000_000

    search = Ours(Search, args.seed)
    alone = [{seat} for seat in SEATS]
    contest("search against three steady", search, Ours(Steady, 0), alone, range(start, start + args.deals))
    if args.ismcts_deals:
        rival = Ismcts(fmean(search.timings.passes), fmean(search.timings.choices), args.uct_c, args.seed)
        deals = range(start, start + args.ismcts_deals)
        contest("two search against two ISMCTSBot", Ours(Search, args.seed), rival, [{0, 2}, {1, 3}], deals)


if __name__ == "__main__":
    main()
