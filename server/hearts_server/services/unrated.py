"""This module lets people play a game themselves, against house bots or an upload of their own.

Such a game lives in this node's memory alone. It is never rated, and nothing of it is stored but what an upload logs.
"""

import asyncio
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from hearts_arena.errors import UserError
from hearts_arena.loading.python import load_bot
from hearts_arena.loading.source import HOUSE, HOUSE_VERSIONS, find_bot
from hearts_arena.records import SeatRecord
from hearts_arena.rules.cards import Card
from hearts_arena.rules.dealing import SECRET_BYTES
from hearts_arena.table.inline import InlineQueue
from hearts_arena.table.table import Player, Table, Terms
from hearts_server.core.errors import Forbidden, NotFound, NotPossible, OverLimit, Unavailable
from hearts_server.core.model import ANCHOR, HOUSE_OWNER, VISITOR, Ladder
from hearts_server.core.person import Json, PersonSeat
from hearts_server.hosting.hosted_bot import HostedBot
from hearts_server.hosting.pool import SandboxPool
from hearts_server.hosting.upload_run import UploadLoader, UploadRun
from hearts_server.ladder.bot_logs import BotLogs
from hearts_server.ladder.house_process import HouseBotProcess
from hearts_server.referee.referee import break_off
from hearts_server.referee.session import Admission
from hearts_server.services import Caller
from hearts_server.services.bots import BotName, Bots
from hearts_server.services.limits import AddressLimits
from hearts_server.services.rights import Rights
from hearts_server.services.watching import Watching
from hearts_server.system.lifetime import Background

OPPONENTS = ("house:random", ANCHOR, VISITOR)
SHORT_TARGET = 25
GAMES_PER_ADDRESS = 250  # A class can be behind one router.
GAMES_IN_ALL = 1000
IDLE_SECONDS = 600.0
REPLAYS_KEPT = 500
ID_LENGTH = 32
_EXPERT_CORE_SHARE = 0.15
_WAIT_SECONDS = 1.0
_SWEEP_SECONDS = 1.0
_PERSON = SeatRecord("Player", "1")


@dataclass(frozen=True)
class NewGame:
    """A new game is against house bots, or against one's own `bot` at its version `number` if that is not 0."""

    ladder: str
    opponent: str
    number: int
    is_short: bool


class _Game:
    """A game has no table until its bots are ready. Whoever knows its id may play it, unless it has an `owner`."""

    def __init__(self, terms: Terms, address: str, owner: str) -> None:
        self.id = secrets.token_hex(ID_LENGTH // 2)
        self.terms = terms
        self.address = address
        self.owner = owner
        self.news = asyncio.Event()
        self.person = PersonSeat(_PERSON, self.news.set)
        self.table: Table | None = None
        self.upload: UploadRun | None = None
        self.hints: dict[int, asyncio.Task[Sequence[Card]]] = {}
        self.why_ended = ""
        self.moved_at = time.monotonic()


class UnratedGames:
    """This service runs people's games. `house:expert` has a process of its own here, so no rated game waits for it."""

    def __init__(
        self,
        rights: Rights,
        limits: AddressLimits,
        watching: Watching,
        bots: Bots,
        pool: SandboxPool,
        loader: UploadLoader,
        logs: BotLogs,
        inline: InlineQueue,
        tasks: Background,
    ) -> None:
        self._rights = rights
        self._limits = limits
        self._watching = watching
        self._bots = bots
        self._pool = pool
        self._loader = loader
        self._logs = logs
        self._inline = inline
        self._tasks = tasks
        self._expert = HouseBotProcess(VISITOR, tasks, core_share=_EXPERT_CORE_SHARE)
        self._running: dict[str, _Game] = {}
        self._ended: dict[str, _Game] = {}

    async def start(self, caller: Caller, wanted: NewGame) -> str:
        """This method returns the id of a new game, under the ladder's rules."""
        ladder = (await self._watching.ladder(caller, wanted.ladder)).settings
        target = min(SHORT_TARGET, ladder.terms.rules.target) if wanted.is_short else ladder.terms.rules.target
        terms = replace(ladder.terms, rules=replace(ladder.terms.rules, target=target))
        if wanted.number:
            return await self._start_with_upload(caller, ladder, terms, wanted)
        if wanted.opponent not in OPPONENTS:
            raise UserError(f"choose an opponent from {', '.join(OPPONENTS)}, or sign in to play your own bot")
        game = self._admit(caller, terms, "")
        self._deal(game, [self._house_bot(wanted.opponent)] * (terms.rules.players - 1))
        return game.id

    async def person(self, caller: Caller, game_id: str) -> PersonSeat:
        return (await self._find(caller, game_id)).person

    async def state(self, caller: Caller, game_id: str) -> Json | None:
        """This method gives the bots a moment to move, and returns what the person may know."""
        game = await self._find(caller, game_id)
        with suppress(TimeoutError):
            async with asyncio.timeout(_WAIT_SECONDS):
                while not (game.person.question or game.person.record or game.why_ended):
                    game.news.clear()
                    await game.news.wait()
        return game.person.state()

    async def move(self, caller: Caller, game_id: str, question_id: int, cards: Sequence[str]) -> None:
        game = await self._find(caller, game_id)
        game.person.answer(game.person.take(question_id, cards))
        game.moved_at, game.hints = time.monotonic(), {}

    async def hint(self, caller: Caller, game_id: str, question_id: int) -> Sequence[Card]:
        game = await self._find(caller, game_id)
        view = game.person.open_question(question_id).view
        if question_id not in game.hints:
            game.hints[question_id] = self._tasks.start(self._expert.advise(view, secrets.randbits(32)))
        return await asyncio.shield(game.hints[question_id])

    async def leave(self, caller: Caller, game_id: str) -> None:
        self._end(await self._find(caller, game_id), "you left it")

    async def run(self) -> None:
        """This method ends the games that are left idle."""
        try:
            while True:
                await asyncio.sleep(_SWEEP_SECONDS)
                for game in [
                    each for each in self._running.values() if time.monotonic() - each.moved_at > IDLE_SECONDS
                ]:
                    self._end(game, f"no card was played for {IDLE_SECONDS / 60:.0f} minutes")
        finally:
            self._expert.close()

    def close(self) -> None:
        for game in list(self._running.values()):
            self._end(game, "the server is shutting down")

    async def _find(self, caller: Caller, game_id: str) -> _Game:
        if (game := self._running.get(game_id) or self._ended.get(game_id)) is None:
            raise NotFound("this game is gone: it ended a while ago, or the server has been restarted")
        if game.owner and (await self._rights.require_owner(caller)).id != game.owner:
            raise Forbidden("this game is against someone else's bot, and only its owner may see it")
        if game.why_ended:
            raise NotFound(f"this game has ended, because {game.why_ended}")
        return game

    def _admit(self, caller: Caller, terms: Terms, owner: str) -> _Game:
        address, later = self._limits.address_of(caller), "try again in a few minutes"
        if sum(game.address == address for game in self._running.values()) >= GAMES_PER_ADDRESS:
            raise OverLimit(f"one address may have {GAMES_PER_ADDRESS} games going on at once: {later}")
        if len(self._running) >= GAMES_IN_ALL:
            raise OverLimit(f"all the {GAMES_IN_ALL:,} tables for people are taken: {later}")
        game = _Game(terms, address, owner)
        self._running[game.id] = game
        return game

    async def _start_with_upload(self, caller: Caller, ladder: Ladder, terms: Terms, wanted: NewGame) -> str:
        owner = await self._rights.require_owner(caller)
        found = await self._bots.uploaded(caller, BotName(ladder.name, bot=wanted.opponent), wanted.number)
        if found.bot.disqualified:
            raise Forbidden(f"the organiser has disqualified {found.bot.name}")
        await self._pool.installed()
        for game in [game for game in self._running.values() if game.owner == owner.id]:
            self._end(game, "you started another against a bot of your own")
        if sum(bool(game.owner) for game in self._running.values()) >= (most := max(1, self._pool.places // 2)):
            raise OverLimit(
                f"this server has room for {most} games against uploads, and all are going on: try again in a few "
                "minutes, or play against the house"
            )
        game = self._admit(caller, terms, owner.id)
        identity = SeatRecord(found.bot.name, found.version.label, owner.public_name, found.version.id)
        admission = Admission(identity, terms, 1, owner=owner.id, bot=found.bot.id)
        game.upload = UploadRun(self._pool, admission, log=self._logs.of(admission))
        game.upload.is_awaited = True
        self._tasks.start(self._host(game, game.upload, ladder.id))
        return game.id

    async def _host(self, game: _Game, run: UploadRun, ladder_id: str) -> None:
        async def play(bot: HostedBot) -> None:
            while not (run.session and run.session.online) and await run.step():
                pass
            if run.session is not None and run.is_wanted and not bot.over.is_set():
                run.session.fault_listener = run.log
                self._deal(game, [run.session, *[self._house_bot(ANCHOR)] * (game.terms.rules.players - 2)])
            while await run.step():
                pass

        with suppress(Unavailable, NotPossible):
            await self._loader.play(ladder_id, run, play)
        if game.table is None:
            self._end(game, "your bot did not start. Its log may say why")

    def _house_bot(self, name: str) -> Player:
        identity = SeatRecord(name, HOUSE_VERSIONS[name.removeprefix(HOUSE)], HOUSE_OWNER)
        if name == VISITOR:
            return self._expert.player(identity)
        return self._inline.player(identity, load_bot(find_bot(name)))

    def _deal(self, game: _Game, opponents: list[Player]) -> None:
        # The referee does not list this table, so that a node which is draining never waits for a person.
        secret = secrets.token_bytes(SECRET_BYTES)
        players = secrets.SystemRandom().sample([game.person, *opponents], len(opponents) + 1)
        game.table = Table(game.id, game.terms, secret, players, lambda table: self._end(game, ""), game.person)

    def _end(self, game: _Game, reason: str) -> None:
        """This method keeps a game that was played to its end for its replay. Any other has a `reason`."""
        if self._running.pop(game.id, None) is None:
            return
        game.why_ended, self._ended[game.id] = reason, game
        if len(self._ended) > REPLAYS_KEPT:
            del self._ended[next(iter(self._ended))]
        if reason and game.table is not None:
            break_off(game.table, reason)
        if game.upload is not None:
            game.upload.release()
        game.news.set()
