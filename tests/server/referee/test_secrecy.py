"""A seat is sent only what it may know."""

from random import Random

import pytest

from hearts_arena import Round, Rules
from hearts_arena.protocol.prompts import PromptWriter
from hearts_arena.v1 import referee_pb2
from hearts_arena.wire import WireView
from tests.support.games import VARIANTS, deal, random_moves, random_round
from tests.support.streams import local_referee


def on_the_wire(writer, round_, seat):
    response = writer.encode(round_.view(seat), round_.phase == "pass", 0)
    return referee_pb2.PlayResponse.FromString(response).events[0].prompt


@pytest.mark.parametrize("rules", VARIANTS, ids=repr)
def test_deals_that_differ_only_in_hidden_cards_send_a_seat_the_same_views(rules):
    rng, compared = Random(repr(rules)), 0
    for _ in range(12):
        hands, number = deal(rng, rules), rng.randrange(6)
        seat, first, second = rng.sample(range(rules.players), 3)
        # Two other seats trade a card each. The games then run in step until either card comes into the open.
        one, other = rng.choice(hands[first]), rng.choice(hands[second])
        swap = {one: other, other: one}
        twins = [Round(hands, rules, number), Round([[swap.get(c, c) for c in hand] for hand in hands], rules, number)]
        writers = [PromptWriter("game", 1), PromptWriter("game", 1)]

        def compare(twins=twins, writers=writers, seat=seat):
            assert twins[0].view(seat) == twins[1].view(seat)
            if twins[0].turn == seat or (twins[0].phase == "pass" and twins[0].view(seat).legal):
                sent = [on_the_wire(*pair, seat).SerializeToString() for pair in zip(writers, twins, strict=True)]
                assert sent[0] == sent[1]

        for passer in range(rules.players if twins[0].phase == "pass" else 0):
            compare()
            visible = seat in (passer, (passer + twins[0].view(0).pass_offset) % rules.players)
            choices = [card for card in hands[passer] if card not in swap]
            passed = rng.sample(choices, 3)
            twins[0].pass_cards(passer, passed)
            # A pass between two other seats is hidden too, so the twins may differ in it.
            twins[1].pass_cards(passer, passed if visible or rng.random() < 0.7 else rng.sample(choices, 3))
        while not twins[0].over:
            compare()
            compared += 1
            common = [card for card in twins[0].legal() if card in twins[1].legal()]
            if not common or twins[0].turn != twins[1].turn:
                break
            card = rng.choice(common)
            for twin in twins:
                twin.play(card)
    assert compared > 50


@pytest.mark.parametrize("rules", VARIANTS[::5], ids=repr)
def test_a_view_survives_the_wire(rules):
    rng = Random(repr(rules))
    round_, writers = random_round(rng, rules), [PromptWriter("game", 1) for _ in range(rules.players)]
    for _ in random_moves(round_, rng):
        for seat in range(rules.players):
            if (view := round_.view(seat)).legal:
                received = WireView(on_the_wire(writers[seat], round_, seat).view, 1.0)
                assert (received, received.voids, received.unseen) == (view, view.voids, view.unseen)
                assert received.sample(Random(1)).view(0) == view.sample(Random(1)).view(0)


async def test_the_secret_and_the_opponents_are_told_only_at_the_end(bots):
    async with local_referee(Rules(target=30), games=1) as local:
        bot = await bots.connect(local.address)
        over = await bot.nth("game_over")
    before = b"".join(event.SerializeToString() for event in bot.events if not event.HasField("game_over"))
    assert len(over.secret) == 32 and over.secret[:8] not in before
    assert [seat.bot for seat in over.seats].count("house:steady") == 3 and b"steady" not in before
