"""This module finds the bots that a command or a program names, and gives each a label that tells it from the rest."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hearts_arena.bot import Bot
from hearts_arena.loading.source import HOUSE, HOUSE_VERSIONS, BotSource, find_bot, split_argument
from hearts_arena.terminal import note
from hearts_arena.text import with_params


@dataclass(frozen=True)
class ClassWithParams:
    """`lab.sweep` hands these to users, who only pass them on. `parts_of` opens one."""

    _bot_class: type[Bot]
    _params: Mapping[str, str]

    def __repr__(self) -> str:
        return f"<{with_params(self._bot_class.__name__, self._params)}>"


NamedBot = str | os.PathLike[str] | type[Bot] | ClassWithParams


class Entry(NamedTuple):
    label: str
    source: BotSource


def listed(bots: NamedBot | Iterable[NamedBot]) -> list[NamedBot]:
    """This function takes one bot for a list of one."""
    return [bots] if isinstance(bots, str) or not isinstance(bots, Iterable) else list(bots)


def parts_of(bot: NamedBot) -> tuple[str | type[Bot], Mapping[str, str]]:
    """This function returns a bot's location or class, and its parameters. A house bot's class becomes its name."""
    if isinstance(bot, str | os.PathLike):
        return split_argument(os.fspath(bot))
    bot_class, params = (bot._bot_class, bot._params) if isinstance(bot, ClassWithParams) else (bot, {})
    if not (isinstance(bot_class, type) and issubclass(bot_class, Bot)):
        hint = ": give its class, since each game gets an instance of its own" if isinstance(bot, Bot) else ""
        raise TypeError(f'a bot is a Bot class, a path or a text such as "house:steady", and not {bot!r:.80}{hint}')
    is_house = bot_class.__module__.startswith("hearts_arena.house.") and bot_class.__name__.lower() in HOUSE_VERSIONS
    return HOUSE + bot_class.__name__.lower() if is_house else bot_class, params


def find_entries(bots: Sequence[NamedBot], find: Callable[[str], BotSource] = find_bot) -> list[Entry]:
    """This function finds bots, and builds those whose sources have changed. Each place or class is read once.

    A label is the bot's name, with its parameters where those tell it from another of that name.
    """
    parts = [parts_of(bot) for bot in bots]
    found: dict[str | type[Bot], BotSource] = {}
    classes = Counter[str]()
    for place, params in parts:
        if isinstance(place, str) and place not in found:
            found[place] = _built(find(with_params(place, params)))
        elif isinstance(place, type) and place not in found:
            from hearts_arena.loading.classes import send  # cloudpickle takes a while to import.

            classes[name := place.__name__] += 1
            found[place] = BotSource(f"{name}#{classes[name]}" if classes[name] > 1 else name, sent_class=send(place))
    sources = [found[place].given(params) for place, params in parts]
    some_params = {source.name: source.params for source in sources}
    varied = {source.name for source in sources if source.params != some_params[source.name]}
    names = [with_params(source.name, source.params if source.name in varied else {}) for source in sources]
    # Different bots that still have one name go by where they are.
    bearers = Counter(name for name, _ in set(zip(names, (each.version for each in sources), strict=True)))
    return [
        Entry(with_params(place, params) if bearers[name] > 1 and isinstance(place, str) else name, source)
        for name, source, (place, params) in zip(names, sources, parts, strict=True)
    ]


def _built(source: BotSource) -> BotSource:
    if source.manifest.build:
        from hearts_arena.local.building import build

        build(source, note)
    return source
