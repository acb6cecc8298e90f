"""This script trains the networks of `house:expert` by self-play: python scripts/train_expert.py [--help]

At each decision of a round, every distinct card is tried on the true deal, and the network plays the round out for all
seats. The network then learns the gaps between those results. It sees only what the seat could, so it learns their mean
over the deals that fit. It needs the `fast` extra, and learns from no outside data.
"""

import argparse
import math
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from hearts_arena.engine.arrays import Matrix, Vector
from hearts_arena.engine.chance import RANDOM_MASK, advance, any_card
from hearts_arena.engine.compiler import ENGINE_OPTIONS, make_callable_from
from hearts_arena.engine.dealing import Masks
from hearts_arena.engine.network import SIGNS, WIDTH
from hearts_arena.engine.playout import Turn, play_out
from hearts_arena.engine.position import NOBODY, Position, rule_values
from hearts_arena.house.expert import policy
from hearts_arena.house.expert.features import PASS, ROWS, card_rows
from hearts_arena.house.expert.policy import MOST_CARDS, POINT, Memory
from hearts_arena.house.expert.weights import FILE, OTHER, USUAL, network_for
from hearts_arena.rules.cards import QUEEN, cards_of
from hearts_arena.rules.variants import DECKS, PASS_SIZE, Rules, pass_offset

ROUNDS = 3_000_000
ROUNDS_A_STEP = 128
LEARNING_RATE = 0.006
DECAY = 0.02
EXPLORING = 0.3  # In the rounds that are learnt from, a card that is dearer by so many points is e times less likely.
BLUNDERS = 0.02  # This share of their cards is picked at random.
FOCUS = 1.0  # A card that is dearer by so many points counts e times less, so that the weights go to the close choices.
LEAST_FOCUS = 0.05
_MOST_DECISIONS = 52 + PASS_SIZE
_SHARED_ROWS, _CARD_ROWS = 16, 7

Reals = NDArray[np.float32]


class Notes(NamedTuple):
    """`Notes` hold the decisions of one round. The arrays are indexed by decision, and then by card."""

    count: Vector  # Its one item is the number of the next decision.
    seats: Vector
    played: Vector
    choices: Vector  # This says how many cards each decision has.
    cards: Matrix
    costs: Matrix
    results: NDArray[np.float64]
    shared_rows: Matrix
    card_rows: Masks


def note_decision(turn: Turn, kind: int, memory: Memory, notes: Notes) -> int:
    """This function writes a decision down, and returns a card that is most often the cheapest."""
    at = notes.count[0]
    notes.count[0] += 1
    cards, costs = notes.cards[at], notes.costs[at]
    choices = policy.list_costs(turn, kind, memory, cards, costs)
    for place, row in enumerate(policy.context_of(turn, kind, memory)):
        notes.shared_rows[at, place] = row
    state, played, least = advance(turn.random + 1), 0, math.inf
    for choice in range(choices):
        for place, row in enumerate(card_rows(turn, kind, cards[choice])):
            notes.card_rows[at, choice, place] = row
        state = advance(state)
        cost = costs[choice] / POINT + EXPLORING * math.log(-math.log(uniform(state)))
        if cost < least:
            played, least = cards[choice], cost
    if uniform(advance(state)) < BLUNDERS:
        played = any_card(turn.legal, advance(advance(state)))
    notes.seats[at], notes.played[at], notes.choices[at] = turn.seat, played, choices
    return played


def uniform(state: int) -> float:
    return ((state & RANDOM_MASK) + 0.5) / (RANDOM_MASK + 1)


def explore(turn: Turn, both: tuple[Memory, Notes]) -> int:
    return note_decision(turn, policy.kind_of(turn), both[0], both[1])


def branch_off(turn: Turn, branch: tuple[Memory, Notes, int, int]) -> int:
    """This function repeats the noted round up to one decision, plays another card there, and then its own."""
    memory, notes, decision, card = branch
    at = notes.count[0]
    notes.count[0] += 1
    return int(notes.played[at]) if at < decision else card if at == decision else policy.choose_card(turn, memory)


def start_play(dealt: Vector, passes: Vector, to_left: int, hands: Vector, points: Vector) -> None:
    for seat in range(len(dealt)):
        hands[seat], points[seat] = dealt[seat] ^ (passes[seat] | passes[seat - to_left]), 0


def study_round(position: Position, dealt: Vector, state: int, memory: Memory, notes: Notes, room: Matrix) -> int:
    """This function notes a round, with the result of every card at every decision, and returns how many there were.

    Of the passes, it notes only that of seat 0.
    """
    hands, points, passes = room[0], room[1], room[2]
    players, to_left, picks = memory.players, memory.to_left, PASS_SIZE if memory.to_left else 0
    notes.count[0] = 0
    for seat in range(players):
        passes[seat] = policy.complete_pass(position, seat, dealt[seat], 0, 0, memory) if seat and picks else 0
    for _ in range(picks):
        state = advance(state)
        turn = policy.passing_turn(dealt[0], passes[0], position.rules.jack_of_diamonds, memory)
        passes[0] |= note_decision(Turn(*turn[:-1], state & RANDOM_MASK), PASS, memory, notes)
    noted_pass = passes[0]
    start_play(dealt, passes, to_left, hands, points)
    play_out(explore, (knowing(passes, state, memory), notes), position, hands, points, 0, NOBODY, state)
    decisions, chosen = notes.count[0], 0
    for at in range(decisions):
        for choice in range(notes.choices[at] if notes.choices[at] > 1 else 0):
            card, passes[0] = notes.cards[at, choice], noted_pass
            if at < picks:
                passes[0] = policy.complete_pass(position, 0, dealt[0], chosen | card, 0, memory)
            start_play(dealt, passes, to_left, hands, points)
            notes.count[0] = picks
            play_out(
                branch_off, (knowing(passes, state, memory), notes, at, card), position, hands, points, 0, NOBODY, 1
            )
            notes.results[at, choice] = points[notes.seats[at]] - points.sum() / players
        chosen |= notes.played[at]
    return int(decisions)


def knowing(passes: Vector, state: int, memory: Memory) -> Memory:
    """This function notes who passed the queen. It often does not, since a playout knows only some of the passes."""
    giver = NOBODY
    for seat in range(memory.players if state & 3 else 0):
        giver = seat if passes[seat] & QUEEN else giver
    return Memory(memory.weights, memory.players, giver, memory.to_left)


def add_slopes(notes: Notes, at: int, weights: Any, slopes: Reals) -> None:
    """This function adds the gradient of one decision's squared error, in which only the gaps between cards count."""
    choices = notes.choices[at]
    costs = notes.costs[at, :choices] / POINT
    focus = np.exp((costs.min() - costs) / FOCUS) + LEAST_FOCUS
    errors = costs - notes.results[at, :choices]
    errors = focus / focus.sum() * (errors - (focus * errors).sum() / focus.sum())
    shared, hidden = np.zeros(WIDTH, np.float32), np.zeros(WIDTH, np.float32)
    shared_slope = np.zeros(WIDTH, np.float32)
    for row in notes.shared_rows[at]:
        add_row(shared, weights[row])
    for choice in range(choices):
        hidden[:] = 0
        add_row(hidden, shared)
        for row in notes.card_rows[at, choice]:
            add_row(hidden, weights[row])
        for unit in range(WIDTH):
            hidden[unit] = errors[choice] * SIGNS[unit] * (hidden[unit] > 0)
        add_row(shared_slope, hidden)
        for row in notes.card_rows[at, choice]:
            add_row(slopes[row], hidden)
    for row in notes.shared_rows[at]:
        add_row(slopes[row], shared_slope)


@numba.njit(**ENGINE_OPTIONS)
def add_row(total: Reals, row: Any) -> None:
    for unit in range(len(total)):
        total[unit] += np.float32(row[unit])


def adam_step(exact: Reals, weights: Any, slopes: Reals, mean: Reals, square: Reals, rate: np.float32) -> None:
    """This function moves the weights, which are flat here, rounds them to bytes, and clears the slopes."""
    f = np.float32
    for i in range(len(exact)):
        mean[i] += f(0.1) * (slopes[i] - mean[i])
        square[i] += f(0.005) * (slopes[i] * slopes[i] - square[i]) + f(1e-9)
        # The slopes are sums, so the 5 keeps a rare row from moving as far as a common one on the luck of one deal.
        step = mean[i] / (np.sqrt(square[i]) + f(5)) + f(DECAY) * exact[i]
        exact[i] = min(max(exact[i] - rate * step, f(-127 / POINT)), f(127 / POINT))
        weights[i], slopes[i] = np.int8(np.rint(exact[i] * f(POINT))), 0


make_callable_from(study_round, ENGINE_OPTIONS)
_study_round = numba.njit(**ENGINE_OPTIONS)(study_round)
_add_slopes, _adam_step = map(numba.njit(error_model="numpy"), (add_slopes, adam_step))


@numba.njit
def learn_from(position: Position, deals: Matrix, seeds: Vector, memory: Memory, notes: Notes, slopes: Reals) -> None:
    room = np.zeros((3, memory.players), np.int64)
    for deal in range(len(deals)):
        for at in range(_study_round(position, deals[deal], seeds[deal], memory, notes, room)):
            if notes.choices[at] > 1:
                _add_slopes(notes, at, memory.weights, slopes)


def empty_notes() -> Notes:
    def table(*shape: int) -> Masks:
        return np.zeros((_MOST_DECISIONS, *shape), np.int64)

    by_card = table(MOST_CARDS), table(MOST_CARDS), table(MOST_CARDS).astype(float)
    return Notes(table(), table(), table(), table(), *by_card, table(_SHARED_ROWS), table(MOST_CARDS, _CARD_ROWS))


def random_deals(rng: np.random.Generator, players: int, count: int) -> Masks:
    deck = np.array([1 << card.id for card in cards_of(DECKS[players])])
    deals: Masks = rng.permuted(np.tile(deck, (count, 1)), axis=1).reshape(count, players, -1).sum(axis=2)
    return deals


def train(network: str, rounds: int, seed: int) -> NDArray[np.int8]:
    """This function returns the weights of the network with that name. Each step plays under eight sets of rules."""
    every = [Rules(players, jack_of_diamonds=jack) for players in DECKS for jack in (False, True)]
    tables = [rules for rules in every if network_for(rules) == network]
    rng, steps = np.random.default_rng(seed), rounds // ROUNDS_A_STEP
    exact, notes, began = 0.02 * rng.standard_normal((ROWS, WIDTH), np.float32), empty_notes(), time.monotonic()
    weights = np.rint(exact * POINT).astype(np.int8)
    slopes, mean, square = np.zeros((3, ROWS, WIDTH), np.float32)
    for step in range(steps):
        for _ in range(8):
            rules = tables[rng.integers(len(tables))]
            memory = Memory(weights, rules.players, NOBODY, pass_offset(rules, int(rng.integers(60))) % rules.players)
            deals = random_deals(rng, rules.players, ROUNDS_A_STEP // 8)
            learn_from(
                Position(rule_values(rules), 0, 0), deals, rng.integers(1, 1 << 61, len(deals)), memory, notes, slopes
            )
        rate = np.float32(LEARNING_RATE * min(20 * (step + 1) / steps, 1 - step / steps))
        _adam_step(*(each.ravel() for each in (exact, weights, slopes, mean, square)), rate)
        if (step + 1) % max(steps // 10, 1) == 0:
            print(f"{network}: step {step + 1:,} of {steps:,}, after {time.monotonic() - began:.0f} s", flush=True)
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="how many rounds each network learns from")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, default=FILE, help="where to write, if not over the bundled weights")
    options = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        jobs = {name: pool.submit(train, name, options.rounds, options.seed) for name in (USUAL, OTHER)}
        np.savez_compressed(options.out, **{name: job.result() for name, job in jobs.items()})  # type: ignore[arg-type]


if __name__ == "__main__":
    main()
