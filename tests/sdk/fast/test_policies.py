"""These tests cover an author's own policy."""

import runpy
from pathlib import Path
from random import Random

import numpy
import numpy as np
import pytest

from hearts_arena import IllegalMove, Round, fast
from tests.support.commands import hearts, python_says, write_bot

needs_compiler = pytest.mark.skipif(not fast.compiled, reason="the fast extra is not installed")
VIEW = Round.deal(Random(0)).view(0)
TABLE = numpy.arange(4)


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (lambda turn: fast.lowest(turn.hand), "which is the mask of ..$"),
        (lambda turn: turn.legal, "which is the mask of .. .."),
        (lambda turn: 0, "as a mask, and returned 0"),
        (lambda turn: -fast.highest(turn.legal), "as a mask, and returned -"),
    ],
)
def test_an_illegal_card_is_an_error(policy, cause):
    with pytest.raises(IllegalMove, match=f"the policy must return one card of .*{cause}"):
        fast.rollouts(VIEW, Random(0), 20, policy)


def test_an_exception_in_a_policy_reaches_the_caller():
    with pytest.raises(IndexError):
        fast.rollouts(VIEW, Random(0), 20, lambda turn: fast.lowest(turn.legal) + 0 * TABLE[turn.seat + 1])
    with pytest.raises(ZeroDivisionError):
        fast.rollouts(VIEW, Random(0), 20, lambda turn: fast.lowest(turn.legal) + 0 // turn.waiting)


@needs_compiler
@pytest.mark.parametrize(
    ("body", "line", "cause"),
    [
        ("x = 1\n    return Card.from_id(3).id", 8, "Card"),
        ("x = 1\n    return turn.lgeal", 8, "lgeal"),
        ("x = 1\n    return helper(turn.legal)", 4, "open"),
        ("if turn.led:\n        return turn.legal", 5, "whole number on every path"),
        ("return turn.legal / 1", 5, "returns float64"),
        ("x = 1\n    import math", 8, ""),
    ],
)
def test_a_policy_that_cannot_be_compiled_gets_its_line_named(body, line, cause):
    top = "from hearts_arena import Card, fast\ndef helper(cards):\n    cards += 1\n    return open(cards)\n"
    Path("mine.py").write_text(f"{top}@fast.policy\ndef mine(turn):\n    {body}\n")
    with pytest.raises(TypeError, match=rf"mine.py, line {line}: the policy cannot be compiled: .*{cause}") as caught:
        runpy.run_path("mine.py")
    assert len(str(caught.value).splitlines()) == 2


def test_only_a_function_of_one_argument_is_a_policy():
    for wrong in (lambda legal, hand: legal, Random().choice, Random):
        with pytest.raises(TypeError, match="a plain function of one argument"):
            fast.rollouts(VIEW, Random(0), 1, wrong)


def test_without_the_extra_a_policy_must_return_a_mask_too():
    code = """
    from random import Random
    from hearts_arena import IllegalMove, Round, fast
    try:
        fast.rollouts(Round.deal(Random(0)).view(0), Random(0), 1, lambda turn: None)
    except IllegalMove as error:
        print(error)
    """
    assert "line 6: the policy must return a card as a mask, and returned None" in python_says(code, without=("numba",))


def test_a_policy_is_never_compiled_on_the_clock():
    top = "from hearts_arena import fast\ndef low(turn): return fast.lowest(turn.legal)"
    bot = write_bot("bot.py", "return view.legal[fast.rollouts(view, self.rng, 1, low)[:, 0, 0].argmin()]", top=top)
    done = hearts("play", bot, "--target", 1)
    assert "bot.py, line 3: put @fast.policy above this function" in done.stdout + done.stderr


def test_the_masks_of_an_array_are_masks_too():
    assert fast.highest(np.int64(0b0110)) == 0b0100 and fast.lowest(np.int64(0b0110)) == 0b0010
