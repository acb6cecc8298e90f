"""These measurements set the compiled engine beside OpenSpiel and the first release, on one core."""

import subprocess
import sys
import time
from random import Random
from statistics import median

import pyspiel

from hearts_arena import Round
from tests.releases.install import TODAY, install

# Each program prints how much work it does in a CPU second.
_PLAY_OUT = """
import time
from random import Random
from hearts_arena import Round
from hearts_arena.house.playout import Position, play_out
rng = Random(0)
positions = [Position.of(Round.deal(rng, number=3)) for _ in range(5000)]
started = time.process_time()
for position in positions:
    play_out(position)
print(len(positions) / (time.process_time() - started))
"""
_SEARCH = """
import time
from random import Random
from hearts_arena import Round
from hearts_arena.house import Search
Search.setup({})
bot, started = Search(), time.process_time()
for number in (2, 3):
    round_ = Round.deal(Random(number), number=number)
    for seat in range(4 if round_.phase == "pass" else 0):
        round_.pass_cards(seat, bot.pass_cards(round_.view(seat)))
    while not round_.over:
        round_.play(bot.play(round_.view(round_.turn)))
print(108 / (time.process_time() - started))
"""
_ROLLOUTS = f"from {__name__} import rate, rollouts; print(rate(rollouts('rules'), 4000))"
NO_EXTRA = "import sys; sys.modules['numba'] = None\n"


def rate(work, count):
    started = time.process_time()
    work(count)
    return count / (time.process_time() - started)


def rollouts(policy):
    """This function returns work that deals and plays whole rounds with no pass, from 20 opening leads."""
    from hearts_arena import fast

    rng = Random(0)
    views = [round_.view(round_.turn) for round_ in (Round.deal(rng, number=3) for _ in range(20))]
    return lambda count: [fast.rollouts(view, rng, count // len(views), policy) for view in views]


def compiled_rollouts(policy):
    from hearts_arena import fast

    if not fast.compiled:
        sys.exit("The engine's benchmark needs the fast extra.")
    return rollouts(policy)


def in_turns(seconds, **measures):
    turns = [[measure() for measure in measures.values()] for _ in range(max(3, int(seconds)))]
    return dict(zip(measures, map(median, zip(*turns, strict=True)), strict=True))


def printed_by(installation, code):
    return float(subprocess.check_output([installation.python, "-c", code], cwd=installation.tree))


def random_rollouts(seconds):
    rng, deck, work = Random(0), list(range(52)), compiled_rollouts("random")
    game = pyspiel.load_game("hearts(pass_cards=false,qs_breaks_hearts=false)")

    def dealt():
        state = game.new_initial_state()
        state.apply_action(0)
        rng.shuffle(deck)
        for card in deck:
            state.apply_action(card)
        return state

    def from_python(count):
        for _ in range(count):
            state = dealt()
            while not state.is_terminal():
                state.apply_action(rng.choice(state.legal_actions()))

    def in_cpp(count):
        """Python cannot call the evaluator, but a search of one simulation calls it once. That needs a dealt state."""
        bot = pyspiel.MCTSBot(game, pyspiel.RandomRolloutEvaluator(count, 0), 2.0, 1, 100, False, 0, False)
        assert bot.mcts_search(dealt()).explore_count == 1

    return in_turns(
        seconds,
        random=lambda: rate(work, 200_000),
        openspiel_python=lambda: rate(from_python, 2000),
        openspiel_cpp=lambda: rate(in_cpp, 20_000),
    )


def rollouts_by_rules(seconds):
    """The release is not charged for its deals, and today's engine is."""
    release, work = install("0.1.0"), compiled_rollouts("rules")
    return in_turns(
        seconds,
        rules=lambda: rate(work, 200_000),
        play_out=lambda: printed_by(release, _PLAY_OUT),
        rules_interpreted=lambda: printed_by(TODAY, NO_EXTRA + _ROLLOUTS),
    )


def search(seconds):
    release = install("0.1.0")
    return in_turns(
        seconds / 2,
        search_interpreted=lambda: printed_by(TODAY, NO_EXTRA + _SEARCH),
        search_released=lambda: printed_by(release, _SEARCH),
        search_compiled=lambda: printed_by(TODAY, _SEARCH),
    )
