import copy
import json
import pickle
from random import Random

import pytest

from hearts_arena import Card, Game, Rank, Round, Rules, Suit, Trick


@pytest.mark.parametrize(
    ("text", "card"), [("qs", "QS"), ("Q♠", "QS"), ("Q♠\ufe0f", "QS"), ("10H", "TH"), (" th ", "TH"), ("2♣", "2C")]
)
def test_a_card_is_read_as_people_write_it(text, card):
    assert Card(text) is Card(card)
    assert str(Card(text)) == f"{Card(text)}" == card


@pytest.mark.parametrize("text", ["", "Q", "1S", "QX", "QSS", 43, None, ["QS"]])
def test_what_is_no_card_is_refused(text):
    with pytest.raises(ValueError, match="is not a card"):
        Card(text)


def test_a_card_equals_and_hashes_as_its_text():
    assert "QS" in (Card("QS"),)
    assert {"QS": 1}[Card("qs")] == {Card("qs"): 1}["QS"]
    assert Card("QS") != "KS"
    assert json.dumps([Card("QS")]) == '["QS"]'


def test_cards_order_by_rank_then_suit():
    assert sorted(map(Card, ["AC", "TS", "2S", "9H", "2C", "KD"])) == ["2C", "2S", "9H", "TS", "KD", "AC"]
    assert Card("AC") > "KS" and Card("AC") >= "AC" and Card("TC") <= "JC" and "KS" < Card("AC")  # noqa: SIM300


def test_the_parts_of_a_card():
    queen = Card("QS")
    assert (queen.rank, queen.suit, queen.points, queen.id) == (Rank.QUEEN, Suit.SPADES, 13, 43)
    assert [Card(text).id for text in ("2C", "JD", "AS")] == [0, 37, 51]
    assert sum(Card.from_id(id).points for id in range(52)) == 26
    for id in (-1, 52):
        with pytest.raises(ValueError, match="0 to 51"):
            Card.from_id(id)
    with pytest.raises(AttributeError):
        queen.points = 0


def test_values_pickle_copy_and_read_well():
    round_ = Round.deal(Random(1), Rules(passing=False))
    for _ in range(6):
        round_.play(round_.legal()[0])
    view = round_.view(round_.turn)
    for value in (Card("QS"), Rank.TEN, Suit.HEARTS, Rules(players=5), view.trick, view):
        assert pickle.loads(pickle.dumps(value)) == copy.deepcopy(value) == value
    assert pickle.loads(pickle.dumps(round_)).view(round_.turn) == view
    assert pickle.loads(pickle.dumps(Game(Rules(), 3))).round.view(0) == Game(Rules(), 3).round.view(0)
    assert repr(Card("QS")) == "Card('QS')"
    assert repr(Trick("2C 8C", leader=3)) == "Trick('2C 8C', leader=3)"
    assert " ".join(view.hand) in repr(view) and " ".join(view.hand) in repr(round_)


@pytest.mark.parametrize(
    "changes", [{"players": 2}, {"players": 7}, {"players": 4.0}, {"target": 0}, {"passing": "no"}]
)
def test_impossible_rules_are_refused(changes):
    with pytest.raises(ValueError, match=next(iter(changes))):
        Rules(**changes)
