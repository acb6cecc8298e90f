"""One seat's recorded decisions, and what `house:search` makes of them from that seat's view alone."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from random import Random

from hearts_arena.house.search import Search, estimate, estimate_passes
from hearts_arena.records import GameRecord
from hearts_arena.rules.cards import Card
from hearts_arena.rules.view import View

Cards = tuple[Card, ...]
Moment = tuple[int, int | None]
"""A round and a trick, both from 0. The trick is None for the pass."""

_FIRST_LOOK_SHARE = 8


@dataclass(frozen=True)
class Decision:
    view: View
    recorded: Cards

    @property
    def moment(self) -> Moment:
        return moment_of(self.view)


def moment_of(view: View) -> Moment:
    return view.round_number, None if view.pass_offset and not view.received else len(view.tricks)


def decisions_of(record: GameRecord, seat: int) -> list[Decision]:
    return [
        Decision(view, (move,) if isinstance(move, Card) else tuple(sorted(move)))
        for view, move in record.decisions()
        if view.seat == seat
    ]


def costs(decision: Decision, samples: int, also: Iterable[Cards] = ()) -> dict[Cards, float]:
    """The points that each move is expected to cost beyond the best of them, best first.

    For a play that is every legal card. For a pass it is the recorded one, those of `also` that are legal, and
    search's own.
    """
    view, rng = decision.view, Random(samples)
    if decision.moment[1] is None:
        legal = [cards for cards in also if len(cards) == len(set(cards) & set(view.hand)) == len(decision.recorded)]
        passes = list(dict.fromkeys([decision.recorded, *legal, Search().pass_cards(view)]))
        found = dict(zip(passes, estimate_passes(view, passes, rng, samples), strict=True))
    else:
        found = {(card,): cost for card, cost in estimate(view, rng, samples).items()}
    return {move: found[move] - min(found.values()) for move in sorted(found, key=found.__getitem__)}


def costliest(
    decisions: Sequence[Decision], count: int, samples: int, progress: Callable[[int], None]
) -> list[tuple[Decision, dict[Cards, float]]]:
    """A quick look picks the suspects. They are measured again on new deals, or bad luck alone would lead the list."""
    suspects = []
    for done, decision in enumerate(decisions, 1):
        if len(decision.view.legal) > 1:
            suspects.append((costs(decision, max(1, samples // _FIRST_LOOK_SHARE))[decision.recorded], decision))
        progress(done)
    suspects.sort(key=lambda suspect: -suspect[0])
    measured = [(decision, costs(decision, samples)) for _, decision in suspects[: 2 * count]]
    measured.sort(key=lambda each: -each[1][each[0].recorded])
    return [(decision, found) for decision, found in measured[:count] if found[decision.recorded] > 0]
