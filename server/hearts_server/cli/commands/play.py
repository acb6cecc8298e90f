"""This module is `hearts play`, which plays games on this machine and sums up how each bot did."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, ClassVar

import typer

from hearts_arena.bot import Bot
from hearts_arena.driver import Driver
from hearts_arena.local.faults import FaultReporter
from hearts_arena.local.plan import FILLER, Contestant, PlannedGame, PlayedGame, fresh_seed, seeded_games
from hearts_arena.local.record_file import games_in, recorder
from hearts_arena.local.runner import GameRunner
from hearts_arena.local.summary import BotSummary
from hearts_arena.local.tables import Watching
from hearts_arena.records import SeatRecord
from hearts_arena.rules.cards import Card
from hearts_arena.rules.variants import MOON, PASS_SIZE
from hearts_arena.rules.view import View
from hearts_arena.table.table import Terms
from hearts_arena.text import count
from hearts_server.cli.support import options, output
from hearts_server.cli.support.narration import Narrator, by_suit, direction, faces, plays, result_json, result_line
from hearts_server.cli.support.output import Json, Report
from hearts_server.cli.support.sources import built_bots
from hearts_server.cli.support.terms import with_terms

_PERSON = "me"
_LISTED_GAMES = 10


@with_terms
@options.with_output
def play(
    terms: Terms,
    bots: Annotated[
        list[str] | None, typer.Argument(metavar="BOT", help="Who plays; `me` is you.", show_default=False)
    ] = None,
    games: Annotated[int, typer.Option(metavar="N", min=1, help="How many games to play.")] = 1,
    seed: options.Seed = None,
    record: options.Record = None,
    show: Annotated[bool, typer.Option("--show", help="Print each trick.")] = False,
    tables: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=4096, help="Games at once. Otherwise 1, or 64 for a bot with play_batch."),
    ] = None,
) -> Report:
    """Play games on this machine. house:steady takes the empty seats."""
    bots = bots or []
    if len(bots) > terms.rules.players:
        raise typer.BadParameter(f"{len(bots)} bots cannot sit in {terms.rules.players} seats: see --players")
    if bots.count(_PERSON) > 1:
        raise typer.BadParameter("only one person can play at a terminal, or they would see each other's cards")
    run = _Run(bots, terms, show, fresh_seed() if seed is None else seed)
    try:
        run.play(games, record, tables)
    except KeyboardInterrupt:
        output.note(f"\nStopped after {count(run.played, 'game')}.")
    return Report(run.as_json, run.summary)


class _Run:
    """A `_Run` plays games between one set of bots, and keeps each bot's sums."""

    def __init__(self, arguments: Sequence[str], terms: Terms, show: bool, seed: int) -> None:
        arguments = [*arguments, *[FILLER] * (terms.rules.players - len(arguments))]
        sources = iter(built_bots([argument for argument in arguments if argument != _PERSON], "play"))
        person = Contestant(SeatRecord(_PERSON, "1"), driver=Driver(_Person))
        self._contestants = [person if argument == _PERSON else Contestant.of(next(sources)) for argument in arguments]
        self._person = arguments.index(_PERSON) if _PERSON in arguments else None
        self._terms = terms if self._person is None else replace(terms, clock=None)
        self._show = show
        self._seed = seed
        identities = [each.identity for each in self._contestants]
        # Different bots of one name go by what was typed for them.
        self._labels = [
            argument if any(other.bot == own.bot and other != own for other in identities) else own.bot
            for own, argument in zip(identities, arguments, strict=True)
        ]
        self._summaries = {identity: BotSummary() for identity in identities}
        self._results = output.JsonItems()
        self.played = 0

    def play(self, games: int, record: Path | None, tables: int | None) -> None:
        planned = seeded_games(self._seed, games, range(len(self._contestants)))
        watching = Watching(self._narrator) if self._show or self._person is not None else None
        reporter = FaultReporter(output.note)
        with (
            recorder(record) as keep,
            GameRunner(self._contestants, self._terms, reporter, tables=tables, watching=watching) as runner,
            output.progress(games, "games", enabled=not watching) as progress,
        ):
            earlier = games_in(record)  # With these counted, a game's number is the one that `--game` takes.
            for game, played in runner.play(planned):
                keep(played.record)
                self._count(played)
                progress(self.played, "")
                if watching or games <= _LISTED_GAMES:
                    result = result_line(played.record, self._names(game))
                    output.write(Report(text=f"Game {earlier + self.played}: {result}"))

    def as_json(self) -> Json:
        return {"seed": self._seed, "games": self._results.items, "bots": [_bot_json(*each) for each in self._ranked()]}

    def summary(self) -> Iterator[str | output.Table]:
        if not (ranked := self._ranked()):
            return
        labels = {each.identity: label for each, label in zip(self._contestants, self._labels, strict=True)}
        columns = ("Bot", "Wins", "Points/round", "Queens", "Moons", "Faults", "ms/move")
        rows = [(labels[identity], *_cells(summary)) for identity, summary in ranked]
        yield f"\n{count(self.played, 'game')} with --seed {self._seed}. Fewer points are better."
        yield output.Table(columns, rows, text_columns=["Bot"])
        if any(summary.seats > self.played for _, summary in ranked):
            yield "A bot with several seats counts once for each."
        for identity, summary in ranked:
            if summary.forfeits:
                forfeits = count(summary.forfeits, "game")
                yield f"{labels[identity]} forfeited {forfeits}. Each forfeited round counts as {MOON} points."

    def _names(self, game: PlannedGame) -> list[str]:
        return [self._labels[position] for position in game.lineup]

    def _narrator(self, game: PlannedGame) -> Narrator:
        seat = None if self._show or self._person is None else game.lineup.index(self._person)
        narrator = Narrator(self._names(game), seat)
        _Person.names = narrator.names
        return narrator

    def _count(self, played: PlayedGame) -> None:
        self.played += 1
        self._results.add(lambda: result_json(played.record))
        for identity, summary in self._summaries.items():
            summary.add(played, [index for index, seat in enumerate(played.record.seats) if seat == identity])

    def _ranked(self) -> list[tuple[SeatRecord, BotSummary]]:
        return sorted(self._summaries.items(), key=lambda item: item[1].points.value) if self.played else []


def _cells(summary: BotSummary) -> tuple[str, ...]:
    points, margin = summary.points.value, summary.points.margin
    return (
        f"{summary.wins:,} ({summary.wins / summary.seats:.0%})",
        f"{points:.2f}" if margin is None else f"{points:.2f} +/- {margin:.2f}",
        f"{summary.queens:,} ({summary.queens / summary.points.rounds:.0%})",
        f"{summary.moons:,}",
        f"{summary.faults:,}",
        f"{1000 * summary.seconds / max(1, summary.decisions):.3f}",
    )


def _bot_json(identity: SeatRecord, summary: BotSummary) -> Json:
    points, margin = summary.points.value, summary.points.margin
    return {
        "bot": identity.bot,
        "version": identity.version,
        "seats": summary.seats,
        "wins": summary.wins,
        "queens": summary.queens,
        "moons": summary.moons,
        "faults": summary.faults,
        "forfeits": summary.forfeits,
        "rounds": int(summary.points.rounds),
        "points_per_round": round(points, 4),
        "low": None if margin is None else round(points - margin, 4),
        "high": None if margin is None else round(points + margin, 4),
        "decisions": summary.decisions,
        "seconds": round(summary.seconds, 6),
    }


class _Person(Bot):
    """A `_Person` is a bot that asks the person at the terminal, who can only choose legal cards."""

    names: ClassVar[Sequence[str]] = ()

    def pass_cards(self, view: View) -> list[Card]:
        return _ask(f"Pass three cards {direction(view.pass_offset, view.rules.players)}", view, PASS_SIZE)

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
            words = input(f"  {question} ({hint}; q quits): ").replace(",", " ").split()
        except EOFError:
            raise KeyboardInterrupt from None
        if [word.lower() for word in words] in (["q"], ["quit"]):
            raise KeyboardInterrupt
        try:
            return _chosen(words, choices, wanted, view)
        except ValueError as error:
            output.say(f"  {error}.")


def _chosen(words: list[str], choices: list[Card], wanted: int, view: View) -> list[Card]:
    if not words and len(choices) == 1:
        return choices
    numbered = {str(number): card for number, card in enumerate(choices, 1)}
    if stray := [word for word in words if word.isdigit() and word not in numbered]:
        raise ValueError(f"There is no choice {stray[0]}")
    cards = [numbered.get(word) or Card(word) for word in words]
    for card in cards:
        if card not in choices:
            problem = "may not be played now" if card in view.hand else "is not in your hand"
            raise ValueError(f"{faces([card])} {problem}: choose from {faces(choices)}")
    if len(set(cards)) != wanted or len(cards) != wanted:
        raise ValueError("Choose one card" if wanted == 1 else "Choose three different cards")
    return cards
