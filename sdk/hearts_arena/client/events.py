"""This module gives the protocol's events to a Python bot's `Answerer`."""

import math

from hearts_arena import wire
from hearts_arena.client.answering import Answerer
from hearts_arena.rules.variants import Rules
from hearts_arena.v1 import referee_pb2 as pb

_PASS = pb.DECISION_PASS


class EventReader:
    """An `EventReader` decodes responses. It remembers each game's rules, which a round's result needs."""

    def __init__(self, answerer: Answerer) -> None:
        self._answerer = answerer
        self._rules: dict[str, Rules] = {}

    def read(self, response: bytes, clocks_started: float) -> None:
        """This method takes an encoded `PlayResponse`, whose clocks have run since a `time.monotonic`."""
        answerer = self._answerer
        for event in pb.PlayResponse.FromString(response).events:
            prompt = event.prompt
            if game_id := prompt.game_id:
                if game_id not in self._rules:
                    self._rules[game_id] = wire.rules_from(prompt.view.rules)
                seconds = prompt.seconds_left or (0.0 if prompt.HasField("seconds_left") else math.inf)
                view = wire.WireView(prompt.view, seconds)
                answerer.ask(game_id, prompt.decision_id, prompt.seed, prompt.decision == _PASS, view, clocks_started)
            elif (kind := event.WhichOneof("kind")) == "round_over":
                if answerer.driver.wants_round_results and (rules := self._rules.get(event.round_over.game_id)):
                    answerer.tell(event.round_over.game_id, wire.round_result_from(event.round_over, rules))
            elif kind == "fault":
                answerer.withdraw(event.fault.game_id)
            elif kind == "game_over":
                self._rules.pop(event.game_over.game_id, None)
                answerer.tell(event.game_over.game_id, wire.game_result_from(event.game_over))
            elif kind == "voided":
                self._rules.pop(event.voided.game_id, None)
                answerer.forget(event.voided.game_id)
            elif kind == "welcome":
                clock = event.welcome.clock
                answerer.longest_turn = clock.allowance_seconds + clock.bank_seconds or math.inf
