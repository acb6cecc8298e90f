"""This module takes a bot silently through a game's earlier decisions, and stops at one, for `hearts debug`."""

import io
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout

from hearts_arena.driver import Driver
from hearts_arena.local.messages import Focus, moment_of
from hearts_arena.rules.view import View


def focused(driver: Driver, focus: Focus) -> Driver:
    """This function returns the same bot, made silent except at one decision."""
    original = driver.bot_class
    if focus.debugger:
        from hearts_arena.local.inside.debugger import Debugger

    def call(method: Callable[..., object], views: Sequence[View], *arguments: object) -> object:
        if not views or moment_of(views[0]) != focus.moment:
            with _silence():
                return method(*arguments)
        return Debugger().call(method, *arguments) if focus.debugger else method(*arguments)

    def single(name: str) -> Callable[..., object]:
        return lambda bot, view: call(getattr(original, name), [view], bot, view)

    def batch(name: str) -> object:
        return classmethod(lambda cls, bots, views: call(getattr(original, name), views, bots, views))

    def hook(name: str) -> Callable[..., object]:
        return lambda bot, result: call(getattr(original, name), [], bot, result)

    members: dict[str, object] = {name: hook(name) for name in ("round_over", "game_over")}
    members |= {"play_batch": batch("play_batch")} if driver.batches_plays else {"play": single("play")}
    members |= {"pass_batch": batch("pass_batch")} if driver.batches_passes else {"pass_cards": single("pass_cards")}
    return Driver(type(original.__name__, (original,), members))


@contextmanager
def _silence() -> Iterator[None]:
    hook, sys.breakpointhook = sys.breakpointhook, lambda *args, **kwargs: None
    try:
        with redirect_stdout(io.StringIO()):
            yield
    finally:
        sys.breakpointhook = hook
