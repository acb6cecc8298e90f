"""This module checks a record without trusting whoever made it."""

from collections import Counter
from collections.abc import Sequence

from hearts_arena.errors import UserError
from hearts_arena.local.faults import place_in_game
from hearts_arena.records import GameRecord, RoundRecord
from hearts_arena.rules.cards import Card
from hearts_arena.rules.dealing import SECRET_BYTES, commitment_of
from hearts_arena.rules.game import Game
from hearts_arena.rules.legality import IllegalMove
from hearts_arena.rules.round import Round
from hearts_arena.rules.scoring import places_of
from hearts_arena.table.table import FAULTS_TO_FORFEIT, ForfeitKind, fault_move, stand_in_move


class Discrepancy(UserError):
    """A `Discrepancy` is the first place at which a record is not what the rules and its secret give."""


def verify(record: GameRecord) -> None:
    """This function plays a record's game again, and raises `Discrepancy` where the two differ."""
    if len(record.secret) != SECRET_BYTES or commitment_of(record.secret) != record.commitment:
        raise Discrepancy("the secret does not match its commitment")
    game, replay = Game(record.rules, record.secret), _Replay(record)
    for number, played in enumerate(record.rounds):
        if game.over:
            raise Discrepancy(f"round {number + 1}: the game had already ended")
        replay.round(game.round, played)
    if not game.over:
        raise Discrepancy(f"round {len(record.rounds) + 1} is missing: the game had not ended")
    if record.totals != game.totals:
        raise Discrepancy(f"the totals are {list(game.totals)}, and the record says {list(record.totals)}")
    replay.finish()
    places = places_of(game.totals, [forfeit.seat for forfeit in record.forfeits])
    if record.places != places:
        raise Discrepancy(f"the places are {list(places)}, and the record says {list(record.places)}")


class _Replay:
    def __init__(self, record: GameRecord) -> None:
        self._record = record
        self._moments: set[tuple[int, int | None]] = set()
        self._unmet_faults = Counter((fault.seat, fault.round, fault.trick) for fault in record.faults)
        self._forfeits = {each.seat: _order(each.round, each.trick) for each in record.forfeits}

    def round(self, round_: Round, played: RoundRecord) -> None:
        where = f"round {round_.number + 1}"
        for seat, hand in enumerate(played.dealt):
            if tuple(sorted(hand)) != round_.view(seat).hand:
                raise Discrepancy(f"{where}: the hand dealt to seat {seat} is not the one that the secret gives")
        for seat, cards in enumerate(played.passed):
            self._move(round_, seat, None, cards)
        for position, card in enumerate(played.plays):
            self._move(round_, round_.turn or 0, position // round_.rules.players, (card,))
        if not round_.over:
            raise Discrepancy(f"{where}: the plays stop before the round is over")
        if round_.points != played.points:
            raise Discrepancy(
                f"{where}: the points are {list(round_.points)}, and the record says {list(played.points)}"
            )

    def finish(self) -> None:
        for seat, round_number, trick in +self._unmet_faults:
            raise Discrepancy(f"{place_in_game(round_number, trick)}: seat {seat} has a fault with no move to match")
        by_faults = {each.seat for each in self._record.forfeits if each.kind == ForfeitKind.FAULTS}
        faults = Counter(fault.seat for fault in self._record.faults)
        for seat in range(self._record.rules.players):
            if faults[seat] > FAULTS_TO_FORFEIT or (faults[seat] == FAULTS_TO_FORFEIT) != (seat in by_faults):
                raise Discrepancy(f"seat {seat} has {faults[seat]} faults, which does not fit the record's forfeits")
        for forfeit in self._record.forfeits:
            where = f"{place_in_game(forfeit.round, forfeit.trick)}, seat {forfeit.seat}"
            if (forfeit.round, forfeit.trick) not in self._moments:
                raise Discrepancy(f"{where}: a forfeit at a moment that the game did not have")
            if forfeit.kind not in tuple(ForfeitKind):
                raise Discrepancy(f"{where}: a forfeit of no known kind")

    def _move(self, round_: Round, seat: int, trick: int | None, cards: Sequence[Card]) -> None:
        where, view, passing = f"{place_in_game(round_.number, trick)}, seat {seat}", round_.view(seat), trick is None
        self._moments.add((round_.number, trick))
        try:
            round_.pass_cards(seat, cards) if passing else round_.play(cards[0])
        except IllegalMove as error:
            raise Discrepancy(f"{where}: {error}") from None
        if self._unmet_faults[seat, round_.number, trick]:
            self._unmet_faults[seat, round_.number, trick] -= 1
            forced, cause = fault_move(view, passing), "a fault"
        elif seat in self._forfeits and _order(round_.number, trick) > self._forfeits[seat]:
            forced, cause = stand_in_move(view, passing), "a forfeit"
        else:
            return
        if sorted(forced) != sorted(cards):
            raise Discrepancy(f"{where}: after {cause} the referee chooses {' '.join(forced)}, not {' '.join(cards)}")


def _order(round_number: int, trick: int | None) -> tuple[int, int]:
    return round_number, -1 if trick is None else trick
