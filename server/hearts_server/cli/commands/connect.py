"""This module is `hearts connect`, which plays a bot on a server and tells its author what happens."""

from contextlib import suppress
from typing import Annotated

import typer

from hearts_arena import wire
from hearts_arena.client.endpoint import Endpoint
from hearts_arena.errors import UserError
from hearts_arena.loading.source import HOUSE, BotSource
from hearts_arena.local.faults import FaultReporter
from hearts_arena.text import checked_name, count, printable, sentence
from hearts_arena.v1 import referee_pb2 as pb
from hearts_server.cli.support import options, output
from hearts_server.cli.support.bots import bot_name, is_upload, rollback_command, versions_of
from hearts_server.cli.support.narration import ranking
from hearts_server.cli.support.output import Json, Report
from hearts_server.cli.support.remote import dial
from hearts_server.cli.support.sources import entries_of

_LEAVING = "\nFinishing the running games. Press Ctrl-C again to give them up."


@options.with_endpoint
@options.with_output
def connect(
    endpoint: Endpoint,
    bot: Annotated[str, typer.Argument(metavar="BOT", help="The bot to play.")],
    tables: Annotated[int, typer.Option(metavar="N", min=1, max=4096, help="The most games to play at once.")] = 8,
    games: Annotated[int | None, typer.Option(metavar="N", min=1, help="Leave after this many games.")] = None,
    ladder: options.Ladder = "",
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="Otherwise its file's or folder's.")
    ] = None,
    version: Annotated[str | None, typer.Option(metavar="LABEL", help="Otherwise a digest of its files.")] = None,
) -> None:
    """Play a bot from this machine, on a ladder or at a local referee.

    The first Ctrl-C finishes the running games and leaves. A second gives them up.
    """
    source = entries_of([bot], "connect")[0].source
    hello = pb.Hello(
        # A ladder keeps the house's names for its own bots.
        bot=checked_name(source.name.removeprefix(HOUSE) if name is None else name, "a bot's name"),
        version=checked_name(source.version if version is None else version, "a version's label"),
        ladder=ladder,
        params={printable(key): printable(value) for key, value in source.params.items()},
    )
    if way_back := _displaced_upload(endpoint, hello):
        output.note(f"Note: this takes the place of your upload. To keep both playing, give --name. {way_back}")
    _play(source, endpoint, hello, tables, games)
    if way_back:
        output.note(way_back)


def _play(source: BotSource, endpoint: Endpoint, hello: pb.Hello, tables: int, games: int | None) -> None:
    from hearts_arena.local.remote_play import RemotePlay
    from hearts_server.system.lifetime import on_interrupt

    faults = FaultReporter(output.note)
    reporter = _Reporter(endpoint.server, faults)
    playing = RemotePlay(source, endpoint, hello, reporter, faults, tables, games)

    def leave() -> None:
        playing.leave()
        with suppress(RuntimeError):  # The signal may have come in the middle of another write.
            output.note(_LEAVING)

    try:
        with on_interrupt(leave, playing.give_up):
            playing.run()
    except KeyboardInterrupt:
        raise UserError("stopped at once, and any running games are forfeited") from None
    output.write(Report(text=f"Left after {count(reporter.games, 'game')}, with {reporter.wins:,} won."))


def _displaced_upload(endpoint: Endpoint, hello: pb.Hello) -> str:
    """This function says how to bring back the upload that connecting will stop, if there is one."""
    if endpoint.token:
        with suppress(UserError), dial(endpoint) as remote:
            for version in versions_of(remote, bot_name(hello.ladder, "", hello.bot)):
                if version.active and is_upload(version):  # Only an active version is hosted.
                    return f"Your upload plays again after: {rollback_command(version, hello.ladder)}"
    return ""


class _Reporter:
    """A `_Reporter` writes a report for each game. On a ladder it waits for the rating, so as to give that too."""

    def __init__(self, server: str, faults: FaultReporter) -> None:
        self.games = self.wins = 0
        self._hello = pb.Hello()
        self._server = server
        self._faults = faults
        self._ladder: str | None = None
        self._unrated: dict[str, pb.GameOver] = {}

    def starting(self, hello: pb.Hello) -> None:
        self._hello = hello

    def lost(self, cause: str) -> None:
        output.note(f"The connection was lost ({cause}). Dialling again.")

    def lost_games(self, games: int) -> None:
        output.note(f"{count(games, 'game')} ended meanwhile: void if the node failed, and otherwise forfeited.")

    def heard(self, event: pb.Event) -> None:
        match event.WhichOneof("kind"):
            case "welcome":
                self._welcomed(event.welcome)
            case "fault":
                self._faulted(event.fault)
            case "game_over" if self._ladder:
                self._unrated[event.game_over.game_id] = event.game_over
            case "game_over":
                self._result(event.game_over, None)
            case "rated" if event.rated.game_id in self._unrated:
                self._result(self._unrated.pop(event.rated.game_id), event.rated)
            case "voided":
                self._unrated.pop(event.voided.game_id, None)
                output.note(f"Game {event.voided.game_id} is void: {event.voided.message}.")
            case "benched":
                output.note(f"Benched: {event.benched.message}.")
            case "notice":
                output.note(f"Note: {event.notice.message}.")
            case "move":
                output.note(f"Moving to {event.move.address} after the running games.")

    def _welcomed(self, welcome: pb.Welcome) -> None:
        if self._ladder is not None:
            output.note("Connected again.")
        else:
            place = f"on the ladder {welcome.ladder}" if welcome.ladder else "at a local referee"
            it = f"{self._hello.bot} (version {self._hello.version})"
            output.say(f"{it} is playing {place}, {self._server}. Ctrl-C leaves.")
        self._ladder = welcome.ladder

    def _faulted(self, fault: pb.Fault) -> None:
        if fault.kind != pb.FAULT_KIND_ERROR:
            chosen = " ".join(wire.cards_from(fault.cards))
            self._faults.report(
                fault.message, f"Fault in game {fault.game_id}: {sentence(fault.message)} The referee chose {chosen}."
            )

    def _result(self, message: pb.GameOver, rated: pb.Rated | None) -> None:
        game = wire.game_result_from(message)
        self.games += 1
        self.wins += game.places[game.seat] == 1 and not game.forfeited[game.seat]
        data: Json = {
            "game_id": game.game_id,
            "seat": game.seat,
            "seats": game.seats,
            "totals": game.totals,
            "places": game.places,
            "faults": game.faults,
            "forfeited": game.forfeited,
        }
        line = f"Game {game.game_id}: {ranking(game.seats, game.totals, game.places, game.forfeited)}"
        if faults := game.faults[game.seat]:
            line += f"  ({count(faults, 'fault')})"
        if rated is not None:
            data |= {"running_elo": rated.running_elo, "change": rated.change}
            line += f"  running Elo {rated.change:+.1f}"
        output.write(Report(data, line))
