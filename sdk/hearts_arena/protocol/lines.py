"""This module translates between the protocol's events and a line bot's text. docs/line-bots.md specifies the lines."""

import re
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import lru_cache

from hearts_arena import wire
from hearts_arena.rules.cards import parse_cards
from hearts_arena.rules.variants import Rules
from hearts_arena.v1 import cards_pb2
from hearts_arena.v1 import referee_pb2 as pb

MAX_LINE_BYTES = 1 << 20
HELLO = b"hello version=1\n"
"""`HELLO` is the first line. A bot that has read it has finished starting, so its clock may run."""
HOW_TO_ANSWER = "A line bot must print `answer ID CARD`, end the line, and flush its output"
MAY_USE_LINES = 'It was run as a gRPC client. If it reads and prints lines, add protocol = "lines" to its bot.toml'
KEEP_READING = "A line bot must keep reading lines until its input ends"

_NAMES = {number: str(card) for number, card in wire.CARDS.items()}
# The last two forms are slips, which would otherwise pass for the bot's log: `answer id=17 9D` and `answer 9D`.
_ANSWER = re.compile(
    rb"^(?:\xef\xbb\xbf)?[ \t]*answer"
    rb"(?:[ \t]+(?P<id>-?\d{1,18})(?=\s|$)|[ \t]+id=|(?=[ \t]+(?:[2-9tjqka]|10)[cdhs]\b))(?P<cards>.*)\n?",
    re.IGNORECASE | re.MULTILINE,
)
_LATE_IDS_KEPT = 100


class EndlessLine(ValueError):
    """An `EndlessLine` says that a bot has printed more than `MAX_LINE_BYTES` without ending the line."""

    def __init__(self) -> None:
        super().__init__(f"printed a line longer than the limit of {MAX_LINE_BYTES >> 20} MiB. {HOW_TO_ANSWER}")


class LineDialogue:
    """A `LineDialogue` asks a line bot one prompt at a time, however many games it has.

    It calls `write` with the bot's input, and `log` with the lines of its output that are no answers. `open` is the
    prompt that the bot is working on, which was written at `asked_at`.
    """

    def __init__(self, write: Callable[[bytes], None], log: Callable[[bytes], None]) -> None:
        self.open: pb.Prompt | None = None
        self.asked_at = 0.0
        self.answers_heard = 0
        self._write = write
        self._log = log
        self._waiting: deque[tuple[pb.Event, float | None]] = deque()
        self._id = 0
        self._given_up: deque[int] = deque(maxlen=_LATE_IDS_KEPT)
        self._unended = b""

    @property
    def has_unended_answer(self) -> bool:
        """This property tells whether the bot has printed an answer with no newline after it."""
        return _ANSWER.match(self._unended) is not None

    def tell(self, events: Iterable[pb.Event], now: float, clocks_run: bool = False) -> None:
        """This method queues events. If `clocks_run`, as at a remote referee, a prompt loses the time that it waits."""
        for event in events:
            if event.HasField("fault"):
                self._give_up(event.fault.game_id)
            elif event.HasField("voided"):
                self._give_up(event.voided.game_id)
            self._waiting.append((event, now if clocks_run else None))
        self._go_on(now)

    def hear(self, output: bytes, now: float) -> list[tuple[pb.Answer, float]]:
        """This method reads the bot's output, and returns its answers with the seconds that each took."""
        lines, newline, self._unended = (self._unended + output).rpartition(b"\n")
        if len(self._unended) > MAX_LINE_BYTES:
            self._unended = b""
            raise EndlessLine
        lines, answers, log, start = lines + newline, [], [], 0
        for match in _ANSWER.finditer(lines):
            log.append(lines[start : match.start()])
            start = match.end()
            if answer := self._answer_in(match):
                answers.append((answer, now - self.asked_at))
        if text := b"".join([*log, lines[start:]]):
            self._log(text)
        self._go_on(now)
        return answers

    def _answer_in(self, match: re.Match[bytes]) -> pb.Answer | None:
        self.answers_heard += 1
        prompt, given = self.open, int(match["id"]) if match["id"] else None
        if prompt is None or given in self._given_up:
            return None
        self.open = None
        answer = pb.Answer(game_id=prompt.game_id, decision_id=prompt.decision_id)
        if given == self._id:
            try:
                answer.cards.extend(wire.numbers(parse_cards(match["cards"].decode(errors="replace"))))
                return answer
            except ValueError as error:
                mistake = str(error)
        else:
            self._given_up.append(self._id)
            mistake = (
                f"that has the wrong id. The prompt had id={self._id}, so the answer must start `answer {self._id}`"
            )
        answer.error = f"it printed {match[0].decode(errors='replace').strip()!r:.80}, and {mistake}"
        return answer

    def _give_up(self, game_id: str) -> None:
        """This method drops a game's prompt, for which the referee has stopped waiting."""
        if self.open is not None and self.open.game_id == game_id:
            self.open = None
            self._given_up.append(self._id)
        self._waiting = deque(each for each in self._waiting if each[0].prompt.game_id != game_id)

    def _go_on(self, now: float) -> None:
        lines = []
        while self._waiting and self.open is None:
            event, arrived = self._waiting.popleft()
            match event.WhichOneof("kind"):
                case "prompt":
                    self.open, self.asked_at, self._id = event.prompt, now, self._id + 1
                    lines.append(_prompt_line(event.prompt, self._id, 0 if arrived is None else now - arrived))
                case "round_over":
                    lines.append(_round_line(event.round_over))
                case "game_over":
                    lines.append(_game_line(event.game_over))
                case "fault":
                    lines.append(_fault_line(event.fault))
                case "voided":
                    lines.append(f"voided game={event.voided.game_id}\n")
        if lines:
            self._write("".join(lines).encode())


def _prompt_line(prompt: pb.Prompt, number: int, waited: float) -> str:
    view = prompt.view
    leader = view.trick.leader if view.HasField("trick") else ""
    seconds_left = f"{max(0, prompt.seconds_left - waited):.3f}" if prompt.HasField("seconds_left") else ""
    return (
        f"{'pass' if prompt.decision == pb.DECISION_PASS else 'play'} id={number} game={prompt.game_id} "
        f"seat={view.seat} hand={_cards(view.hand[:])} legal={_cards(view.legal[:])} "
        f"trick={_cards(view.trick.cards[:])} leader={leader} {_tricks(view.tricks)} "
        f"passed={_cards(view.passed[:])} received={_cards(view.received[:])} "
        f"pass_offset={view.pass_offset} hearts_broken={view.hearts_broken:d} points={_numbers(view.points[:])} "
        f"totals={_numbers(view.totals[:])} round_number={view.round_number} {_rules(wire.rules_from(view.rules))} "
        f"seed={prompt.seed} seconds_left={seconds_left}\n"
    )


def _round_line(over: pb.RoundOver) -> str:
    return (
        f"round_over game={over.game_id} seat={over.seat} round_number={over.round_number} {_tricks(over.tricks)} "
        f"points={_numbers(over.points)} totals={_numbers(over.totals)} "
        f"moon={over.moon if over.HasField('moon') else ''}\n"
    )


def _game_line(over: pb.GameOver) -> str:
    result = wire.game_result_from(over)
    return (
        f"game_over game={over.game_id} seat={over.seat} totals={_numbers(result.totals)} "
        f"places={_numbers(result.places)} faults={_numbers(result.faults)} "
        f"forfeited={_numbers(map(int, result.forfeited))}\n"
    )


def _fault_line(fault: pb.Fault) -> str:
    kind = pb.FaultKind.Name(fault.kind).removeprefix("FAULT_KIND_").lower()
    return f"fault game={fault.game_id} kind={kind} cards={_cards(fault.cards)} forfeited={fault.forfeited:d}\n"


def _cards(numbers: Iterable[int]) -> str:
    return ",".join([_NAMES[number] for number in numbers])


def _numbers(values: Iterable[int]) -> str:
    return ",".join(map(str, values))


def _tricks(messages: Iterable[cards_pb2.Trick]) -> str:
    tricks = list(messages)
    cards = _cards([number for trick in tricks for number in trick.cards[:]])
    return f"tricks={cards} leaders={_numbers([trick.leader for trick in tricks])}"


@lru_cache(maxsize=64)
def _rules(rules: Rules) -> str:
    return " ".join(f"{field.name}={getattr(rules, field.name):d}" for field in fields(Rules))
