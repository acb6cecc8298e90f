"""This module keeps the state of one running instance of a bot, which outlasts any one of its streams."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from hearts_arena.errors import UserError
from hearts_arena.protocol import events
from hearts_arena.records import SeatRecord
from hearts_arena.table.clock import RefereeClock
from hearts_arena.table.inline import FaultListener
from hearts_arena.table.table import FaultKind, ForfeitKind, Seat, Terms
from hearts_arena.v1 import referee_pb2 as pb
from hearts_server.core.errors import OverLimit, Replaced, Unavailable
from hearts_server.core.pace import Pace
from hearts_server.core.rate_limit import RateLimit
from hearts_server.referee.outbox import Outbox
from hearts_server.referee.remote_seat import RemoteSeat

HEARTBEAT_SECONDS = 5.0
GRACE_SECONDS = 30.0
REMEMBER_SECONDS = 60.0
IDLE_MESSAGES = 1000  # Messages and answers that make no move: this many at once, and two for each game...
IDLE_MESSAGES_PER_SECOND = 100  # ...and this many from then on.
_SLOW_WRITE_SECONDS = 1.0
_STUCK_WRITE_SECONDS = 10.0
_STALL_BLAME_SECONDS = 10.0  # Finding that a connection is dead can take this long.
_STALL_BACKLOG_SECONDS = 0.5  # What is read this soon after a stall may have been sent during it.
_MOVED = "the bot has been moved to another node"


@dataclass(frozen=True)
class Admission:
    """An admission says who a bot is, and what it may do here. Where games are not rated, it has no `ladder` or ids.

    `revision` is that of the ladder's directory when the bot was let in. The bot `is_hosted` if this node runs its
    process. Otherwise a `person` has connected it, who is its `owner` or a member of that team.
    """

    identity: SeatRecord
    terms: Terms
    max_capacity: int
    ladder: str = ""
    owner: str = ""
    bot: str = ""
    revision: int = 0
    grace: float = GRACE_SECONDS
    is_hosted: bool = False
    max_streams: float = math.inf
    ladder_id: str = ""
    person: str = ""


class Session:
    """A session is a player at the far end of a stream. `on_change` is called when `free_seats` or `online` changes."""

    longest_silence = HEARTBEAT_SECONDS

    def __init__(self, admission: Admission, clock: RefereeClock, on_change: Callable[[Session], None]) -> None:
        self.admission = admission
        self.identity = admission.identity
        self.seats: dict[str, RemoteSeat] = {}
        self.outbox: Outbox | None = None
        self.away_since = clock.now()
        self.fault_listener: FaultListener | None = None
        self._clock = clock
        self.on_change = on_change
        self.capacity = 0
        self.moved_at = -math.inf
        self.pace = Pace()
        self.left_over_stall = False
        self._heard_at = clock.now()
        self._waited_off_clock = 0.0
        self._reserved = 0
        self._idle_messages = RateLimit(
            IDLE_MESSAGES + 2 * admission.max_capacity, IDLE_MESSAGES_PER_SECOND, clock.now()
        )
        self._sent_away = False
        self._closing_error: UserError | None = None
        self._untold_move: str | None = None
        self._unwritten: list[RemoteSeat] = []
        self._unsettled: set[str] = set()
        self._endings: dict[str, tuple[float, list[bytes]]] = {}
        self._checked_at = clock.now()

    @property
    def online(self) -> bool:
        """A session is online while its bot is connected and wants games here."""
        return self.outbox is not None and self.capacity > 0 and not self._sent_away

    @property
    def free_seats(self) -> int:
        return max(0, self.capacity - len(self.seats) - self._reserved) if self.online else 0

    @property
    def games(self) -> int:
        """This count includes the games that are about to start."""
        return len(self.seats) + self._reserved

    @property
    def has_left(self) -> bool:
        return self.outbox is None and not self.games

    # What the stream does.

    def attach(self, hello: pb.Hello, fallbacks: Iterable[str]) -> Outbox:
        """This method starts a stream, in place of any older one, and repeats whatever the bot may have missed."""
        if len(hello.game_ids) > IDLE_MESSAGES + 2 * self.admission.max_capacity:
            raise OverLimit("the Hello lists far more games than the bot can have had")
        self._count_idle_message(self._clock.now())
        if self.outbox is not None:
            self.detach(self.outbox, Replaced("the same instance has connected again, and its newer stream goes on"))
        self._count_absence(self._clock.now())
        self.outbox = outbox = Outbox(self._clock.now())
        self._sent_away, self._untold_move = False, None
        self._heard_at = self._clock.now()
        self.send(self._welcome(fallbacks))
        for game_id in dict.fromkeys(hello.game_ids):
            for event in self._endings.get(game_id, (0, []))[1]:
                outbox.put(event)
        for remote in self.seats.values():
            self.send(events.game_started(remote.seat))
            if remote.last_round is not None:
                outbox.put(events.round_over(remote.seat, remote.last_round))
        self._unwritten = [remote for remote in self.seats.values() if remote.seat.is_due]
        self.set_capacity(hello.capacity if hello.HasField("capacity") else 1)
        return outbox

    def detach(self, outbox: Outbox, error: UserError | None) -> None:
        """This method ends a stream and pauses the clocks, unless a newer stream has taken its place."""
        if outbox is self.outbox:
            outbox.close(error)
            self.outbox = None
            self.away_since = self._checked_at = now = self._clock.now()
            self.left_over_stall = self._was_lost_in_stall(now)
            for remote in self.seats.values():
                remote.pause(now)
            self.on_change(self)

    def next_response(self, outbox: Outbox) -> bytes:
        """This method encodes all that is ready to be written. The clocks of its prompts start now."""
        now, prompts = self._clock.now(), []
        if outbox is self.outbox:
            prompts = [remote.write_prompt(now) for remote in self._unwritten if remote.seat.is_due]
            self._unwritten.clear()
            # If its games all wait for bots like this one, then some bot has this many prompts.
            outbox.full_batch = len(self.seats) // self.admission.terms.rules.players
        return outbox.take(prompts, now)

    def receive(self, request: pb.PlayRequest) -> None:
        kind = request.WhichOneof("kind")
        self._heard_at = now = self._clock.now()
        if answers := request.answers.answers:
            self._take_answers(answers, now)
        elif kind not in ("resign", "hello"):
            self._count_idle_message(now)
        if kind == "capacity":
            self.set_capacity(request.capacity.games)
        elif kind == "resign":
            self.resign()
        elif kind == "hello":
            raise UserError("a stream has one Hello, and this is a second: open a new stream to play as another bot")
        if self.outbox is not None and self.outbox.overflowing:
            raise Unavailable("the bot sends messages without reading the replies")

    def set_capacity(self, games: int) -> None:
        self.capacity = min(games, self.admission.max_capacity)
        self._changed()

    def resign(self) -> None:
        self.set_capacity(0)
        for remote in list(self.seats.values()):
            remote.seat.table.forfeit(remote.seat, ForfeitKind.RESIGNED, "the bot left in the middle of the game")
        if self.outbox is not None:
            self.detach(self.outbox, None)

    # What tables and lobbies do.

    def reserve(self) -> None:
        """This method holds a seat for a game that is about to start."""
        self._reserved += 1

    def release(self) -> None:
        self._reserved -= 1
        self._changed()

    def sit(self, seat: Seat) -> RemoteSeat:
        self.seats[seat.table.id] = remote = RemoteSeat(self, seat)
        if self.admission.ladder:
            self._unsettled.add(seat.table.id)
        self.send(events.game_started(seat))
        return remote

    def send(self, event: pb.Event) -> None:
        self.send_encoded(events.encoded(event))

    def send_encoded(self, response: bytes) -> None:
        if self.outbox is not None:
            self.outbox.put(response)

    def queue_prompt(self, remote: RemoteSeat) -> None:
        if (outbox := self.outbox) is not None:
            self._unwritten.append(remote)
            if (count := len(self._unwritten)) == 1 or count == outbox.full_batch:
                outbox.prompts_wait(count)

    def remember(self, game_id: str, response: bytes) -> None:
        """This method keeps one of a game's closing events, in case the stream turns out to have lost it."""
        self._endings.setdefault(game_id, (self._clock.now(), []))[1].append(response)

    def conclude(self, game_id: str, event: pb.Event) -> None:
        """This method sends a game's `game_over`, `rated` or `voided`."""
        self.remember(game_id, response := events.encoded(event))
        self.send_encoded(response)
        self.seats.pop(game_id, None)
        if not event.HasField("game_over"):
            self._unsettled.discard(game_id)
        self._changed()

    def move_to(self, address: str) -> None:
        self._tell_move(address)
        self.wind_down(Unavailable(_MOVED))

    def prepare_move(self, address: str) -> None:
        """This method moves the bot to another node, but tells it only after its last game, since a `Move` is final."""
        self._untold_move = address
        self.wind_down(Unavailable(_MOVED))

    def call_off_move(self) -> None:
        if self._untold_move is not None:
            self._sent_away, self._untold_move = False, None
            self._changed()

    def wind_down(self, error: UserError | None) -> None:
        """This method gives the bot no new game. After its last, the stream ends with `error`, or else with OK."""
        self._sent_away, self._closing_error = True, error
        self._changed()

    # What the passing of time does.

    def check_clocks(self, now: float) -> None:
        if self.outbox is not None:
            for remote in [remote for remote in self.seats.values() if remote.seat.is_due]:
                seat = remote.seat
                if seat.is_due and remote.elapsed(now) > seat.time_limit:
                    self.pace.note(remote.elapsed(now), 1, len(self.seats))
                    seat.table.fail(seat, FaultKind.TIMEOUT, remote.elapsed(now))

    def check_stream(self, now: float) -> None:
        outbox = self.outbox
        if outbox is not None and outbox.writing and now - outbox.written_at > _SLOW_WRITE_SECONDS:
            for remote in self._unwritten:  # A bot cannot hold its clocks back by not reading.
                remote.resume(now)
        if outbox is not None and outbox.writing and now - outbox.written_at > _STUCK_WRITE_SECONDS:
            self.detach(outbox, Unavailable("the bot has stopped reading its stream"))
        elif outbox is not None and now - outbox.written_at > HEARTBEAT_SECONDS - 1 and not outbox.parts:
            self.send(pb.Event(heartbeat=pb.Heartbeat()))
        while self._endings and now - self._endings[oldest := next(iter(self._endings))][0] > REMEMBER_SECONDS:
            del self._endings[oldest]

    def overdue_seats(self, now: float, grace: float) -> list[Seat]:
        """This method returns the seats whose bot has now been away for `grace` seconds of their game."""
        if self.outbox is not None:
            return []
        self._count_absence(now)
        return [remote.seat for remote in self.seats.values() if remote.away_for >= grace and not remote.seat.forfeited]

    def _take_answers(self, answers: Iterable[pb.Answer], now: float) -> None:
        if self.outbox is not None:
            self.outbox.answered()
        seats, waited, decisions = self.seats, self._waited_off_clock, 0
        for answer in answers:
            remote = seats.get(answer.game_id)
            if remote is not None and remote.seat.is_due and answer.decision_id == remote.seat.decisions:
                waited += remote.answer(answer, now)
                decisions += 1
            else:
                self._refuse(answer, remote, now)
        if decisions:
            self.pace.note(waited, decisions, len(seats))
            self._waited_off_clock = 0.0

    def _count_absence(self, now: float) -> None:
        for remote in self.seats.values():
            remote.away_for += now - self._checked_at
        self._checked_at = now

    def _was_lost_in_stall(self, now: float) -> bool:
        """A stream that has just ended was lost in the node's own stall if nothing new has come from it since.

        A later stall is never an excuse, and nor is any for an upload, whose connection no stall can break.
        """
        stall = self._clock.last_long_stall
        is_soon_after = now - stall < _STALL_BLAME_SECONDS and self._heard_at - stall < _STALL_BACKLOG_SECONDS
        return is_soon_after and not self.admission.is_hosted

    def _count_idle_message(self, now: float) -> None:
        if not self._idle_messages.spend(now):
            raise OverLimit(f"the bot sends more than {IDLE_MESSAGES_PER_SECOND} messages a second that make no move")

    def _refuse(self, answer: pb.Answer, remote: RemoteSeat | None, now: float) -> None:
        self._count_idle_message(now)
        decision = answer.decision_id
        if remote is None:
            message = "this bot has no seat at that game: it has ended, or it is another's"
            self.send(events.refusal(answer, pb.REFUSAL_REASON_UNKNOWN_GAME, message))
        elif 0 < decision <= remote.seat.decisions:
            message = f"decision {decision} is past: it was already answered, or it timed out"
            self.send(events.refusal(answer, pb.REFUSAL_REASON_PAST_DECISION, message))
        else:
            message = f"out of turn: this seat has not been asked for decision {decision}"
            self.send(events.refusal(answer, pb.REFUSAL_REASON_OUT_OF_TURN, message))

    def _tell_move(self, address: str) -> None:
        self.moved_at = self._clock.now()
        self.send(pb.Event(move=pb.Move(address=address)))

    def _changed(self) -> None:
        if self.outbox is not None and not self.online and not self.games and not self._unsettled:
            if self._untold_move is not None and self.capacity:
                self._tell_move(self._untold_move)
            self.detach(self.outbox, self._closing_error if self.capacity else None)
        else:
            self.on_change(self)

    def _welcome(self, fallbacks: Iterable[str]) -> pb.Event:
        event = events.welcome(self.admission.terms, self.admission.max_capacity, self.longest_silence)
        event.welcome.MergeFrom(
            pb.Welcome(ladder=self.admission.ladder, game_ids=self.seats, fallback_addresses=fallbacks)
        )
        return event
