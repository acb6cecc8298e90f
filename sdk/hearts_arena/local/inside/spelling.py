"""This module warns an author who compares a card, a suit or a rank with text that can never equal one.

It replaces their `==` with a Python function, which gives the same results but is several times slower. So it stays
after the first game only if the bot's source holds such text. No ladder uses it.
"""

import ast
import linecache
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from hearts_arena.loading.script import is_own_file
from hearts_arena.rules.cards import Card, Rank, Suit

_MOST_WARNINGS = 5
_SUITS = {
    text: suit
    for suit, symbols in zip(Suit, ("♣♧", "♦♢", "♥♡", "♠♤"), strict=True)
    for text in (suit.value, suit.name, suit.name.removesuffix("S"), *symbols)
}
_RANKS = {text: rank for rank in Rank for text in (rank.name, str(rank.value), "23456789TJQKA"[rank - 2])}


@lru_cache(maxsize=4096)
def _right_spelling(kind: type, text: str) -> str | None:
    """This function returns what to write in place of `text`, or None unless it is a misspelt one of this kind."""
    plain = text.strip().upper().replace("\ufe0f", "")
    if kind is Rank:
        return f"Rank.{_RANKS[plain].name} or {_RANKS[plain].value}" if plain in _RANKS else None
    if kind is Suit:
        suit = _SUITS.get(plain)
        return f'Suit.{suit.name} or "{suit.value}"' if suit and text != suit.value else None
    rank, _, suit_name = plain.replace("_", " ").partition(" OF ")
    for rank_text, suit_text in ((rank, suit_name), (plain[:-1], plain[-1:]), (plain[1:], plain[:1])):
        if rank_text in _RANKS and suit_text in _SUITS:
            right = "23456789TJQKA"[_RANKS[rank_text] - 2] + _SUITS[suit_text].value
            return None if text == right else f'"{right}"'
    return None


class SpellingCheck:
    """A `SpellingCheck` calls `tell` once for each line of the bot's that makes such a comparison."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self._folder = Path()
        self._may_end = False
        self._warned: set[tuple[str, int]] = set()

    def begin(self, folder: Path) -> None:
        self._folder, self._may_end = folder, True
        for kind, base in ((Card, str), (Suit, str), (Rank, int)):
            for name in ("__eq__", "__ne__"):
                setattr(kind, name, self._checked(kind, getattr(base, name)))

    def game_over(self) -> None:
        if self._may_end and not any(
            _right_spelling(k, text) for text in self._own_texts() for k in (Card, Suit, Rank)
        ):
            for kind in (Card, Suit, Rank):
                for name in ("__eq__", "__ne__"):
                    delattr(kind, name)
        self._may_end = False

    def _checked(self, kind: type, compare: Callable[[Any, object], object]) -> Callable[[object, object], object]:
        def checked(value: object, other: object) -> object:
            if type(other) is str and (right := _right_spelling(kind, other)):
                self._warn(kind, other, right)
            return compare(value, other)

        return checked

    def _warn(self, kind: type, text: str, right: str) -> None:
        frame: Any = sys._getframe(2)
        if frame.f_globals.get("__name__") == "hearts_arena.rules.trick":  # This is `text in view.trick`.
            frame = frame.f_back
        place = file, line = frame.f_code.co_filename, frame.f_lineno
        if place not in self._warned and len(self._warned) < _MOST_WARNINGS:
            self._warned.add(place)
            self._tell(
                f"Warning: {file}, line {line}: a {kind.__name__.lower()} never equals {text!r}. Write {right}.\n"
                f"    {linecache.getline(file, line).strip()}"
            )

    def _own_texts(self) -> Iterator[str]:
        """This method yields the short texts in the bot's own modules, other than the right names of suits."""
        files = {getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())}
        for file in files:
            if isinstance(file, str) and file.startswith(str(self._folder)) and is_own_file(file, self._folder):
                with suppress(OSError, SyntaxError, ValueError, RecursionError):
                    for node in ast.walk(ast.parse(Path(file).read_bytes())):
                        if isinstance(node, ast.Constant) and isinstance(node.value, str) and len(node.value) < 20:
                            yield node.value
