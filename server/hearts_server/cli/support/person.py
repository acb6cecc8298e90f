"""This module lets the person at the terminal play, for `hearts play me`."""

from collections.abc import Sequence
from typing import ClassVar

from hearts_arena.bot import Bot
from hearts_arena.rules.cards import Card
from hearts_arena.rules.variants import PASS_SIZE
from hearts_arena.rules.view import View
from hearts_server.cli.support import output
from hearts_server.cli.support.narration import by_suit, faces, plays
from hearts_server.core.person import rule_against
from hearts_server.core.wording import pass_direction


class Person(Bot):
    """A `Person` is a bot that asks the person at the terminal, who can only choose legal cards."""

    names: ClassVar[Sequence[str]] = ()

    def pass_cards(self, view: View) -> list[Card]:
        return _ask(f"Pass three cards {pass_direction(view.pass_offset, view.rules.players)}", view, PASS_SIZE)

    def play(self, view: View) -> Card:
        output.say(f"\n  On the table: {plays(view.trick, self.names)}" if view.trick else "\n  You lead.")
        output.say(f"  Your hand: {faces(by_suit(view.hand))}")
        return _ask("Play", view, 1)[0]


def _ask(question: str, view: View, wanted: int) -> list[Card]:
    choices = by_suit(view.legal)
    output.say("  " + "  ".join(f"{number}:{faces([card])}" for number, card in enumerate(choices, 1)))
    hint = "Enter" if len(choices) == 1 else "by number or name"
    while True:
        try:
            words = input(f"  {question} ({hint}; ? explains; q quits): ").replace(",", " ").split()
        except EOFError:
            raise KeyboardInterrupt from None
        if [word.lower() for word in words] in (["q"], ["quit"]):
            raise KeyboardInterrupt
        if [word.lower() for word in words] in (["?"], ["help"]):
            output.say(_explanation(choices, wanted))
            continue
        try:
            return _chosen(words, choices, wanted, view)
        except ValueError as error:
            output.say(f"  {error}.")


def _explanation(choices: list[Card], wanted: int) -> str:
    numbers, names = " ".join(map(str, range(1, wanted + 1))), " ".join(choices[:wanted])
    what = "The card that you play" if wanted == 1 else "The three cards that you give away"
    lines = [
        f"{what}, by number as in `{numbers}`, or by name as in `{names}`.",
        "A name is a rank (2 to 9, T, J, Q, K or A) and a suit (C, D, H or S, for clubs, diamonds, hearts or spades).",
        "Only the cards that the rules allow have numbers. If there is just one, Enter plays it.",
        "Fewer points are better: each heart that you take costs 1, and the queen of spades 13.",
        "q ends the game. With --web, you would play in a browser, which has the rules and gives hints.",
    ]
    return "\n".join(f"    {line}" for line in lines)


def _chosen(words: list[str], choices: list[Card], wanted: int, view: View) -> list[Card]:
    if not words and len(choices) == 1:
        return choices
    numbered = {str(number): card for number, card in enumerate(choices, 1)}
    if stray := [word for word in words if word.isdigit() and word not in numbered]:
        raise ValueError(f"There is no choice {stray[0]}")
    cards = [numbered.get(word) or Card(word) for word in words]
    for card in cards:
        if card not in choices:
            problem = (
                f"may not be played now ({rule_against(view, card)})" if card in view.hand else "is not in your hand"
            )
            raise ValueError(f"{faces([card])} {problem}: choose from {faces(choices)}")
    if len(set(cards)) != wanted or len(cards) != wanted:
        raise ValueError("Choose one card" if wanted == 1 else "Choose three different cards")
    return cards
