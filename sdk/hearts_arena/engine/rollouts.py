"""This module tries moves from a view on many deals, by the rules of thumb, at random, or by an author's policy."""

from collections.abc import Callable, Iterable, Sequence
from math import prod
from typing import Any

from hearts_arena.engine.arrays import Matrix, Scores, Vector, integers
from hearts_arena.engine.chance import advance, any_card
from hearts_arena.engine.kernel import Kernel
from hearts_arena.engine.playout import Turn, Work, play_deals
from hearts_arena.engine.position import NOBODY, Position, position_of
from hearts_arena.engine.tactics import likely_pass
from hearts_arena.rules import masks
from hearts_arena.rules.cards import ALL, cards_of, mask_of, parse_cards
from hearts_arena.rules.legality import IllegalMove
from hearts_arena.rules.variants import PASS_SIZE
from hearts_arena.rules.view import View

Policy = Callable[[Turn], int]

_DEALS_AT_ONCE = 8192  # Machine code cannot be interrupted, so Ctrl-C and the clock get their chance between calls.


class Rollouts:
    """`Rollouts` plays on from one view with one of the kernels below, which is given `extra` before all else."""

    def __init__(self, view: View, kernel: Kernel[..., tuple[int, int]], *extra: object) -> None:
        self.position = position_of(view)
        self._taken = integers(view.points)
        self._room = [integers(view.points) for _ in range(3)]
        self._kernel = kernel
        self._extra = extra

    def scores(self, deals: Matrix, moves: Sequence[int], seeds: Vector = None, shooters: Sequence[int] = ()) -> Scores:
        """This method returns the round's scores as `[deal, move, seat]`. Only a policy that draws needs `seeds`."""
        shape = len(deals), len(moves), len(self._taken)
        scores = memoryview(bytearray(4 * prod(shape))).cast("i", shape)
        seeds = integers([0] * len(deals)) if seeds is None else seeds
        plans = integers(moves), integers(shooters or [NOBODY] * len(moves))
        for start in range(0, len(deals), _DEALS_AT_ONCE):
            part = slice(start, start + _DEALS_AT_ONCE)
            work = Work(self._taken, deals[part], seeds[part], *plans, scores[part], *self._room)
            picked, legal = self._kernel(*self._extra, self.position, work)
            if legal:
                raise IllegalMove(f"the policy must return one card of {' '.join(cards_of(legal))}, {_not(picked)}")
        return scores


def pass_masks(view: View, passes: Iterable[Iterable[str]]) -> list[int]:
    """This function turns passes into moves, and raises `ValueError` for one that the seat cannot make."""
    moves = []
    for cards in map(parse_cards, passes):
        moves.append(mask_of(cards))
        if len(cards) != PASS_SIZE or (moves[-1] & masks.hand_of(view)).bit_count() != PASS_SIZE:
            raise ValueError(f"a pass is three different cards of the hand, not {' '.join(cards)!r}")
    if not moves:
        raise ValueError("there is no pass to try")
    return moves


def _not(picked: int) -> str:
    if picked <= 0 or picked & ~ALL:
        return f"as a mask, and returned {picked}"
    return f"and returned {picked:#x}, which is the mask of {' '.join(cards_of(picked))}"


def _pass_by_rules(position: Position, seat: int, hand: int, chosen: int, state: int, memory: Any) -> int:
    return likely_pass(hand, chosen, position.rules.jack_of_diamonds)


def _pass_at_random(position: Position, seat: int, hand: int, chosen: int, state: int, memory: Any) -> int:
    for _ in range(PASS_SIZE - chosen.bit_count()):
        state = advance(state)
        chosen |= any_card(hand ^ chosen, state)
    return chosen


def _card_at_random(turn: Turn, memory: Any) -> int:
    return any_card(turn.legal, turn.random)


def _card_of_author(turn: Turn, policy: Policy) -> int:
    return policy(turn)


@Kernel
def by_rules(position: Position, work: Work) -> tuple[int, int]:
    return play_deals(None, _pass_by_rules, 0, position, work)


@Kernel
def at_random(position: Position, work: Work) -> tuple[int, int]:
    return play_deals(_card_at_random, _pass_at_random, 0, position, work)


@Kernel
def by_author(policy: Policy, position: Position, work: Work) -> tuple[int, int]:
    return play_deals(_card_of_author, _pass_by_rules, policy, position, work)
