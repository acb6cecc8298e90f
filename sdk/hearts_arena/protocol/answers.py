"""This module encodes a bot's replies as answers, by joining encoded fields as prompts.py does."""

from collections.abc import Iterable
from functools import cache, lru_cache

from hearts_arena.protocol.prompts import heading
from hearts_arena.protocol.replies import Reply
from hearts_arena.v1 import referee_pb2 as pb

_ANSWERS, _ANSWER = pb.PlayRequest.ANSWERS_FIELD_NUMBER << 3 | 2, pb.Answers.ANSWERS_FIELD_NUMBER << 3 | 2


def as_request(replies: Iterable[Reply]) -> bytes:
    """This function returns a `PlayRequest` of answers. Any number of those can be joined into one."""
    parts: list[bytes] = []
    for game_id, decision_id, cards, mistake, _, _ in replies:
        if mistake is None and len(cards) == 1:
            answer = _game(game_id) + _decision(decision_id) + _card(cards[0])
        else:
            error = mistake.text.encode(errors="replace") if mistake else b""  # Protobuf takes no surrogate.
            fields = {"game_id": game_id, "decision_id": decision_id, "cards": cards, "error": error}
            answer = pb.Answer(**fields).SerializeToString()  # type: ignore[arg-type]
        parts += (heading(_ANSWERS, _ANSWER, len(answer)), answer)
    return b"".join(parts)


@lru_cache(maxsize=4096)
def _game(game_id: str) -> bytes:
    return pb.Answer(game_id=game_id).SerializeToString()


@cache
def _decision(decision_id: int) -> bytes:
    return pb.Answer(decision_id=decision_id).SerializeToString()


@lru_cache
def _card(number: int) -> bytes:
    return pb.Answer(cards=[number]).SerializeToString()  # type: ignore[list-item]
