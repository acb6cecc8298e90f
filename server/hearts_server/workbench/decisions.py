"""This module examines one seat's decisions in a recorded game, for `hearts debug`.

A `Judge` says what a house bot makes of a decision, from that seat's view alone. `choices` shows the game to a bot
again and notes what it chooses now, while the game keeps to the record. `position_test` writes a decision as a pytest
file that uses only public names.
"""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from random import Random

from hearts_arena import house
from hearts_arena.bot import Bot
from hearts_arena.errors import UserError
from hearts_arena.house import search
from hearts_arena.loading.source import COSTLY_HOUSE_BOTS, HOUSE, BotSource, find_bot
from hearts_arena.local.faults import FaultReporter, place_in_game
from hearts_arena.local.messages import Focus, Moment, Ready, moment_of
from hearts_arena.local.plan import Contestant, PlannedGame
from hearts_arena.local.runner import GameRunner
from hearts_arena.local.tables import Watching
from hearts_arena.records import GameRecord
from hearts_arena.rules import masks
from hearts_arena.rules.cards import Card, parse_cards
from hearts_arena.rules.dealing import seat_seed
from hearts_arena.rules.view import View
from hearts_arena.table.clock import TimeControl
from hearts_arena.table.table import Seat, Terms

Cards = tuple[Card, ...]

DEFAULT_SAMPLES = 500
_FIRST_LOOK_SHARE = 8
CLOSE_ENOUGH = 0.3  # The estimates are not sharper than this many points.

_IMPORTS = "from random import Random\n\nfrom hearts_arena import Card, Round, Rules"
_TEMPLATE = '''\
"""A position from a recorded game: {place}. Run it with pytest."""

{imports}

SEAT = {seat}
HANDS = [
{hands}
]
PASSES = {passes!r}
PLAYS = {plays!r}
{expectation}


def make_bot(monkeypatch):
{load}
    bot_class.setup({params!r})
    bot = bot_class.__new__(bot_class)
    bot.rng = Random({seed})
    bot.__init__()
    return bot


def choose_pass(bot, view):
    return [Card(card) for card in {choose_pass}]


def choose_card(bot, view):
    return Card({choose_card})


def test_{name}(monkeypatch):
    bot = make_bot(monkeypatch)
    rules = {rules!r}
    round_ = Round(HANDS, rules, number={number}, totals={totals!r})
    # The bot is asked at each of its earlier turns too, in case it keeps notes, but the game follows the record.
    for seat, cards in enumerate(PASSES):
        if seat == SEAT:
            choose_pass(bot, round_.view(SEAT))
        round_.pass_cards(seat, cards)
    for card in PLAYS.split():
        if round_.turn == SEAT:
            choose_card(bot, round_.view(SEAT))
        round_.play(card)

    view = round_.view(SEAT)
    assert {assertion}, view
'''


@dataclass(frozen=True)
class Decision:
    view: View
    recorded: Cards

    @property
    def moment(self) -> Moment:
        return moment_of(self.view)


def as_flags(moment: Moment) -> tuple[int, int]:
    """This function returns the round and the trick, as --round and --trick take them."""
    round_number, trick = moment
    return round_number + 1, 0 if trick is None else trick + 1


def decisions_of(record: GameRecord, seat: int) -> list[Decision]:
    return [
        Decision(view, (move,) if isinstance(move, Card) else tuple(sorted(move)))
        for view, move in record.decisions()
        if view.seat == seat
    ]


def _with_no_clock(view: View) -> View:
    """A bot that searches stops early under a clock, so its estimates would depend on the machine's load."""
    masks.set_time_left(twin := copy(view), math.inf)
    return twin


class Judge:
    """A `Judge` is a house bot that searches, which estimates each move's cost on `samples` deals."""

    def __init__(self, name: str, samples: int) -> None:
        self.name = HOUSE + name.lower().removeprefix(HOUSE)
        if self.name not in COSTLY_HOUSE_BOTS:
            raise UserError(f"{name!r:.80} cannot judge: choose {' or '.join(COSTLY_HOUSE_BOTS)}")
        self._samples = samples
        self._bot_class: type[Bot] = house.Search
        self._estimate, self._estimate_passes = search.estimate, search.estimate_passes
        if self.name == "house:expert":
            from hearts_arena.house.expert import bot  # This loads numba.

            self._bot_class, self._estimate, self._estimate_passes = bot.Expert, bot.estimate, bot.estimate_passes

    def costs(self, decision: Decision, also: Iterable[Cards] = (), is_quick: bool = False) -> dict[Cards, float]:
        """This method returns the points that each move is expected to cost beyond the best of them, best first.

        For a play, the moves are the legal cards. For a pass, they are the recorded one, those of `also` that are
        legal, and the judge's own.
        """
        samples = max(1, self._samples // _FIRST_LOOK_SHARE) if is_quick else self._samples
        return self._costs(decision, also, Random(samples), samples)

    def regret(self, decision: Decision) -> tuple[Cards, float]:
        """This method returns the judge's move, and how many more points the recorded one is expected to cost.

        The least of several estimates is too low. So one set of deals picks the move, and another measures the gap.
        """
        view = _with_no_clock(decision.view)
        rng = Random(f"{view.hand} {view.unseen} {view.round_number}")
        best = next(iter(self._costs(decision, (), rng, self._samples)))
        if best == decision.recorded:
            return best, 0.0
        if view.passing:
            recorded, better = self._estimate_passes(view, [decision.recorded, best], rng, self._samples)
            return best, recorded - better
        costs = self._estimate(view, rng, self._samples)
        return best, costs[decision.recorded[0]] - costs[best[0]]

    def _costs(self, decision: Decision, also: Iterable[Cards], rng: Random, samples: int) -> dict[Cards, float]:
        view = _with_no_clock(decision.view)
        if view.passing:
            legal = [each for each in also if len(each) == len(set(each) & set(view.hand)) == len(decision.recorded)]
            passes = list(dict.fromkeys([decision.recorded, *legal, parse_cards(self._bot_class().pass_cards(view))]))
            found = dict(zip(passes, self._estimate_passes(view, passes, rng, samples), strict=True))
        else:
            found = {(card,): cost for card, cost in self._estimate(view, rng, samples).items()}
        return {move: found[move] - min(found.values()) for move in sorted(found, key=found.__getitem__)}

    def costliest(
        self, decisions: Sequence[Decision], count: int, progress: Callable[[int], None]
    ) -> list[tuple[Decision, dict[Cards, float]]]:
        """This method returns the `count` decisions that lost the most points, each with the costs of its moves.

        A quick look picks the suspects. They are measured again on new deals, or bad luck alone would lead the list.
        """
        self._bot_class.setup({})  # This loads the compiled engine, which one decision alone would not repay.
        suspects = []
        for done, decision in enumerate(decisions, 1):
            if len(decision.view.legal) > 1:
                suspects.append((self.costs(decision, is_quick=True)[decision.recorded], decision))
            progress(done)
        suspects.sort(key=lambda suspect: -suspect[0])
        measured = [(decision, self.costs(decision)) for _, decision in suspects[: 2 * count]]
        measured.sort(key=lambda each: -each[1][each[0].recorded])
        return [(decision, found) for decision, found in measured[:count] if found[decision.recorded] > 0]


def choices(
    bot: BotSource, record: GameRecord, seat: int, reporter: FaultReporter, until: Moment | None, debugger: bool
) -> tuple[dict[Moment, Cards | None], Ready]:
    """This function returns the bot's answer to each decision up to `until`, or None where it fails, and its class.

    The bot gets the seat's seed and every earlier decision and result, so its own state is what it was. What it prints
    before `until` is hidden, and `debugger` stops it there.
    """
    players = record.rules.players
    moves = {(each.view.seat, each.moment): each.recorded for s in range(players) for each in decisions_of(record, s)}
    chosen: dict[Moment, Cards | None] = {}

    def script(due: Seat, answer: Sequence[Card] | None) -> Sequence[Card] | None:
        moment = moment_of(due.view())
        if due.index == seat:
            chosen[moment] = None if answer is None else tuple(sorted(answer))
        return None if until in chosen else moves[due.index, moment]

    clock = None if record.allowance is None else TimeControl(record.allowance, record.bank or 0)
    contestants = [Contestant.of(bot), Contestant.of(find_bot("house:low"))]
    watching = Watching(replayer=script, focus=Focus(until, debugger))
    with GameRunner(contestants, Terms(record.rules, clock), reporter, watching=watching) as runner:
        list(runner.play([PlannedGame(record.secret, tuple(int(each != seat) for each in range(players)))]))
        return chosen, runner.traits_of(0) or Ready()


def position_test(
    path: Path,
    source: BotSource,
    traits: Ready,
    record: GameRecord,
    decision: Decision,
    costs: Mapping[Cards, float],
    judge: str,
) -> str:
    """This function returns a test that fails until the bot makes a move that the judge approves of.

    The caller must give `costs` with the best move first.
    """
    view, (number, trick) = decision.view, decision.moment
    played = record.rounds[number]
    if trick is None:
        expectation = f"# {judge}'s pass. Change it if you know better.\nGOOD = {_set_of(next(iter(costs)))}"
        assertion = "len(GOOD.intersection(choose_pass(bot, view))) >= 2"
    else:
        good = tuple(move[0] for move, cost in costs.items() if cost <= CLOSE_ENOUGH)
        expectation = f"# The best cards by {judge}'s estimate. Change them if you know better.\nGOOD = {_set_of(good)}"
        assertion = "choose_card(bot, view) in GOOD"
    imports, load = _loading(path, source, traits)
    return _TEMPLATE.format(
        place=f"{place_in_game(number, trick)}, seat {view.seat}",
        name=f"round_{number + 1}_{'pass' if trick is None else f'trick_{trick + 1}'}",
        imports=imports,
        seat=view.seat,
        hands="\n".join(f"    {' '.join(hand)!r}," for hand in played.dealt),
        passes=[] if trick is None else [" ".join(cards) for cards in played.passed],
        plays=" ".join(played.plays[: len(view.tricks) * view.rules.players + len(view.trick)]),
        expectation=expectation,
        load=load,
        params=dict(source.params),
        seed=seat_seed(record.secret, view.seat),
        choose_pass="next(iter(bot.pass_batch([bot], [view])))" if traits.batches_passes else "bot.pass_cards(view)",
        choose_card="next(iter(bot.play_batch([bot], [view])))" if traits.batches_plays else "bot.play(view)",
        rules=view.rules,
        number=number,
        totals=view.totals,
        assertion=assertion,
    )


def _set_of(cards: Cards) -> str:
    return "{" + ", ".join(repr(str(card)) for card in sorted(cards)) + "}"


def _loading(path: Path, source: BotSource, traits: Ready) -> tuple[str, str]:
    """This function returns the test's imports, and its lines that find the bot's class."""
    name = traits.class_name
    if source.script is None:
        return f"{_IMPORTS}, house", f"    bot_class = house.{name}"
    try:
        script = Path(os.path.relpath(source.script, path.parent))
    except ValueError:  # They are on different drives.
        script = source.script
    lines = [
        f"script = (Path(__file__).parent / {script.as_posix()!r}).resolve()",
        "monkeypatch.chdir(script.parent)",
        "monkeypatch.syspath_prepend(script.parent)",
        f"bot_class = runpy.run_path(str(script))[{name!r}]",
    ]
    return f"import runpy\nfrom pathlib import Path\n{_IMPORTS}", "\n".join(f"    {line}" for line in lines)
