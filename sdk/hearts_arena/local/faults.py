"""This module tells an author of a bot's exceptions and faults."""

from collections.abc import Callable, Sequence

from hearts_arena.local.messages import Ended
from hearts_arena.records import Incident
from hearts_arena.rules.cards import Card
from hearts_arena.table.table import FAULTS_TO_FORFEIT, FaultKind, Seat
from hearts_arena.text import sentence

_MOST_REPORTS = 20


def place_in_game(round_number: int, trick: int | None) -> str:
    """This function counts rounds and tricks from 1, as people do."""
    return f"round {round_number + 1}, {'the pass' if trick is None else f'trick {trick + 1}'}"


class FaultReporter:
    """A `FaultReporter` tells each distinct trouble once, and only so many, so that the first does not scroll away."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self._seen: set[str] = set()

    def is_news(self, key: str) -> bool:
        news = key not in self._seen and len(self._seen) <= _MOST_REPORTS
        if news:
            self._seen.add(key)
        return news

    def report(self, key: str, text: str) -> None:
        if self.is_news(key):
            self._tell(text if len(self._seen) <= _MOST_REPORTS else "Further faults are counted, but not shown.")

    def failed_in(self, bot: str, game_id: str, trace: str) -> None:
        self.report(bot + trace, f"{bot} failed in game {game_id}:\n{trace.rstrip()}")

    def ended(self, ending: Ended) -> None:
        """This method reports the end of a bot's process, which is then started again."""
        outcome = (
            "It is started again, and forgets its games so far" if ending.hung else "It forfeits its running games"
        )
        text = f"{ending.text}\n" if "\n" in ending.text else f"{sentence(ending.text)} "
        self.report(ending.text, f"Note: {text}{outcome}.")

    def failed(self, seat: Seat, trace: str) -> None:
        self.failed_in(seat.identity.bot, seat.table.id, trace)

    def faulted(self, seat: Seat, fault: Incident, played: Sequence[Card]) -> None:
        name = seat.identity.bot
        if fault.kind != FaultKind.ERROR:
            where = f"game {seat.table.id}, {place_in_game(fault.round, fault.trick)}"
            text = f"{name} faulted in {where}: {sentence(fault.detail)} The referee chose {' '.join(played)} for it."
            self.report(name + fault.detail, text)
        if seat.faults == FAULTS_TO_FORFEIT:
            self.report(name, f"{name} forfeited game {seat.table.id} with its third fault.")
