"""This module answers the prompts that a Python bot's supervisor sends, from its own tables or from a server's."""

from collections.abc import Callable

from hearts_arena.bot import GameResult
from hearts_arena.client.answering import Answerer
from hearts_arena.driver import Driver
from hearts_arena.local.inside.supervisor import Supervisor
from hearts_arena.local.inside.watchdog import Watchdog
from hearts_arena.local.messages import Failed, Seated, WaitOn
from hearts_arena.rules.transfer import ViewReceiver
from hearts_arena.table.table import Terms


def answer_prompts(supervisor: Supervisor, driver: Driver, watchdog: Watchdog, on_over: Callable[[], None]) -> None:
    """This function goes on until the supervisor has no more, which raises `EOFError`."""
    answerer = Answerer(driver, watchdog, supervisor.send, lambda *failure: supervisor.send(Failed(*failure)))
    if not isinstance(supervisor.peek(), Terms):
        _answer_server(supervisor, answerer, watchdog)
    terms: Terms = supervisor.receive()
    if terms.clock is not None:
        answerer.longest_turn = terms.clock.allowance + terms.clock.bank
        watchdog.expect(answerer.longest_turn)
    seats: dict[str, tuple[int, ViewReceiver]] = {}
    while True:
        for items in supervisor.receive_all():
            for item in items:
                if type(item) is tuple:
                    game_id, decision, passing, view = item
                    seed, views = seats[game_id]
                    answerer.ask(game_id, decision, seed, passing, views.decode(view), None)
                elif isinstance(item, Seated):
                    seats[item.game_id] = item.seed, ViewReceiver(item.seat, terms.rules)
                elif isinstance(item, WaitOn):
                    supervisor.core = item.core
                else:
                    answerer.tell(item.game_id, item.result)
                    if isinstance(item.result, GameResult):
                        del seats[item.game_id]
                        on_over()
        answerer.answer()


def _answer_server(supervisor: Supervisor, answerer: Answerer, watchdog: Watchdog) -> None:
    """This function reads tuples of an encoded `PlayResponse` and its `time.monotonic`, and lists of one `WaitOn`."""
    from hearts_arena.client.events import EventReader  # Games at home do without protobuf.

    reader = EventReader(answerer)
    while True:
        longest_turn = answerer.longest_turn
        for message in supervisor.receive_all():
            if type(message) is tuple:
                reader.read(*message)
            else:
                supervisor.core = message[0].core
        if answerer.longest_turn != longest_turn:
            watchdog.expect(answerer.longest_turn)
        answerer.answer()
