"""These tests check that nodes of different releases can share stored values."""

import gzip
import json
from dataclasses import astuple, dataclass, fields, make_dataclass, replace
from pathlib import Path
from typing import NamedTuple

import grpc
import pytest

from hearts_arena.rules.variants import SWITCHES, Rules
from hearts_arena.table.clock import TimeControl
from hearts_arena.table.table import Terms
from hearts_server.core import model
from hearts_server.core.errors import Unavailable, UpgradeNeeded
from hearts_server.core.model import (
    Deadline,
    Finals,
    Ladder,
    LogEntry,
    LogKind,
    NodeStatus,
    Owner,
    Person,
    Role,
    Schedule,
    TokenHolder,
    Version,
    VersionKind,
)
from hearts_server.rating.results import SeatResult
from hearts_server.rating.tally import Tally, Totals
from hearts_server.store import codec
from hearts_server.store.accounts import OwnerChange
from hearts_server.store.ratings import RatingPoint
from hearts_server.store.restore import restore_into
from hearts_server.store.store import open_store
from tests.support.ladders import logged, quick_ladder
from tests.support.later import with_added_field
from tests.support.seeding import Seeder, get_json
from tests.support.waiting import eventually

FINALS = Finals(of="main", games=4, games_each=4, wait_seconds=1, estimated_seconds=2, started=3)
STATUS = NodeStatus(id="n", beat=1, address="old:1", draining=False, bots=0, tables=0, unsettled=0, ladders={})


async def edit(store, key, field, change):
    """This function changes a stored value as a later release would."""
    value = json.loads(await store._db.redis.hget(key, field))
    change(value)
    await store._db.redis.hset(key, field, json.dumps(value))


async def stored(store, key, field):
    return json.loads(await store._db.redis.hget(key, field))


@pytest.mark.parametrize(
    "value",
    [
        Ladder("L", "main"),
        Ladder(
            "L", "f", Terms(Rules(5, passing=False), None), (), deadline=Deadline(1, "UTC", {"o": 2}), finals=FINALS
        ),
        Version("v", "b", 2, "label", VersionKind.UPLOADED, 7, "u"),
        LogEntry(1, "v", "", LogKind.FAULT, "é\n"),
        Schedule(["a", "b"], [[0, 1]]),
        STATUS,
    ],
)
def test_a_value_comes_back_as_it_was(value):
    for compact in (False, True):
        again = codec.decode(type(value), codec.encode(value, compact=compact))
        assert again == value and repr(again) == repr(value)


def test_a_missing_field_has_its_default():
    assert codec.decode(Ladder, '{"id": "L", "name": "main"}') == Ladder("L", "main")
    assert codec.decode(Terms, '{"rules": {"players": 3}}') == Terms(Rules(players=3))
    assert codec.decode(SeatResult, '["v", 2]') == SeatResult("v", 2)


def test_every_switch_added_since_the_first_release_is_off_by_default():
    """The claim script and `why_unplayable` both take a switch that one side lacks to be off."""
    assert [switch.name for switch in SWITCHES if switch.default] == ["passing"]


def test_an_added_field_is_written_only_once_it_is_used():
    later = make_dataclass("Rules", [("shoot_the_sun", bool, False)], bases=(Rules,), frozen=True)
    first_release = (
        '{"players": 4, "passing": true, "jack_of_diamonds": false, "queen_waits": false, '
        '"queen_breaks_hearts": false, "target": 100}'
    )
    assert codec.encode(later()) == codec.encode(Rules()) == first_release and not codec.added_fields(later())
    in_use = Terms(later(shoot_the_sun=True))
    assert json.loads(codec.encode(in_use))["rules"]["shoot_the_sun"] is True
    assert codec.added_fields([in_use]) == ["shoot_the_sun"]
    assert "shoot_the_sun" not in codec.encode(Terms(later()), codec.encode(in_use).encode())

    class Person(NamedTuple):
        student_id: str = ""
        email: str = ""
        team: str = ""

    assert codec.encode(Person("1", "")) == '["1", ""]' and codec.encode(Person("1", "", "t")) == '["1", "", "t"]'
    assert codec.encode(Person("2"), b'["1", "", "t", "later"]') == '["2", "", "", "later"]'


def test_the_first_releases_fields_are_still_the_first_of_their_types():
    """A renamed class would otherwise lose its guard without a sign."""
    types = vars(model) | {kind.__name__: kind for kind in (Rules, Terms, TimeControl, SeatResult, RatingPoint)}
    for name, released in codec._FIRST_RELEASE_FIELDS.items():
        assert " ".join(codec._names(types[name])).startswith(released), name


def test_an_unknown_member_of_an_enum_asks_for_an_upgrade():
    with pytest.raises(UpgradeNeeded, match="the Role 'auditor': upgrade the node"):
        codec.decode(TokenHolder, '{"role": "auditor"}')


def test_a_checkpoint_with_more_sums_is_read():
    saved = json.loads(Tally().dump()) | {"totals": {"v": [*astuple(Totals(games=3)), 7]}}
    assert Tally.load(json.dumps(saved).encode()).totals == {"v": Totals(games=3)}


def test_a_type_that_the_first_release_never_reads_is_written_whole():
    @dataclass
    class Team:
        size: int = 1

    assert codec.encode(Team()) == '{"size": 1}' and not codec.added_fields(Team(2))


async def test_unknown_fields_of_a_ladder_and_its_bots_outlast_every_change(store):
    seeder = Seeder(store, await quick_ladder(store))
    keys, ladder = store._db.keys, seeder.ladder
    at, first = keys.ladder(ladder.id), await seeder.enter("a")
    await edit(store, keys.ladders, "main", lambda value: value.update(motto="hi"))
    await edit(store, keys.ladders, "main", lambda value: value["terms"]["rules"].update(shoot_the_sun=False))
    await edit(store, at.bots, first.id, lambda value: value.update(colour="red"))
    await edit(store, at.versions, first.seat.version_id, lambda value: value.update(note="tuned"))

    ladder = await store.ladders.update("main", lambda now: replace(now, terms=Terms(Rules(target=50))))
    await store.ladders.mark(ladder.id, first.id, "retired")
    assert (await seeder.enter("a")).seat == first.seat
    directory = await store.ladders.directory(ladder)
    entry = directory.bots[first.id], directory.versions[first.seat.version_id]
    await store.finals.start(ladder, replace(ladder, id="F", name="f", finals=FINALS), [entry], Schedule([], []))

    for name, ladder_id in (("main", ladder.id), ("f", "F")):
        settings, at = await stored(store, keys.ladders, name), keys.ladder(ladder_id)
        assert settings["motto"] == "hi" and settings["terms"]["rules"]["shoot_the_sun"] is False
        assert settings["terms"]["rules"]["target"] == 50
        assert (await stored(store, at.bots, first.id))["colour"] == "red"
        assert (await stored(store, at.versions, first.seat.version_id))["note"] == "tuned"


async def test_unknown_fields_of_an_account_outlast_every_change(store):
    accounts, keys, ada = store.accounts, store._db.keys, Owner("o", "Ada")
    await accounts.save(await accounts.stamp(), [OwnerChange(None, ada, Person("1"), "old")])
    (digest,) = await store._db.redis.hkeys(keys.tokens)
    await edit(store, keys.owners, "o", lambda value: value.update(pronouns="she"))
    await edit(store, keys.people, "o", lambda value: value.append("team 7"))
    await edit(store, keys.tokens, digest, lambda value: value.update(expires=7))
    assert (await accounts.owners(), await accounts.people()) == ({"o": ada}, {"o": Person("1")})

    await accounts.save(await accounts.stamp(), [OwnerChange(ada, replace(ada, alias="A"), Person("2"))])
    await accounts.replace_token(await accounts.holder_of("old"), "old", "new")
    (digest,) = await store._db.redis.hkeys(keys.tokens)
    assert (await stored(store, keys.owners, "o")).items() >= {"alias": "A", "pronouns": "she"}.items()
    assert await stored(store, keys.people, "o") == ["2", "", "team 7"]
    assert (await stored(store, keys.tokens, digest))["expires"] == 7
    assert await accounts.holder_of("new") == TokenHolder(Role.OWNER, "o")


async def test_a_result_with_more_fields_is_read(store):
    seat = ["v", 1, 2, 0, 0, 0, 0, 9, 30]
    entry = {
        "game": "g",
        "at": 5,
        "rounds": 1,
        "seats": json.dumps([[*seat, "more"]]),
        "elo": "[[1.5],[2],[3]]",
        "x": 1,
    }
    await store._db.redis.xadd(store._db.keys.ladder("L").results, entry, id="1-0")
    (result,) = await store.games.results("L", 0, 10)
    assert (result.seats, result.running, result.changes) == ((SeatResult(*seat),), (1.5,), (2,))


@pytest.mark.parametrize(
    ("change", "plays"),
    [
        (lambda rules: rules.update(shoot_the_sun=False), True),
        (lambda rules: rules.pop("queen_waits"), True),
        (lambda rules: rules.update(shoot_the_sun=True), False),
        (lambda rules: rules.update(passing=False), False),
        (lambda rules: rules.update(target=99), False),
    ],
)
async def test_a_claim_compares_rules_by_their_meaning(store, change, plays):
    rules = {field.name: getattr(Rules(), field.name) for field in reversed(fields(Rules))}
    change(rules)
    await store._db.redis.set(store._db.keys.ladder("L").rules, json.dumps(rules))
    await store.games.renew_lease("node", 60)
    if not plays:
        with pytest.raises(Unavailable, match="rules have changed"):
            await store.games.claim("node", Ladder("L", "main"), "g", ["owner"])
    else:
        await store.games.claim("node", Ladder("L", "main"), "g", ["owner"])
    assert await store.games.claimed_by("node") == ({"g"} if plays else set())


@pytest.mark.parametrize(
    ("change", "unknown"),
    [
        (lambda value: value["terms"]["rules"].update(shoot_the_sun=True), "the rule `shoot_the_sun`"),
        (lambda value: value.update(house=["house:later"]), "house:later"),
    ],
)
async def test_a_node_refuses_only_the_ladder_that_it_cannot_play(store, start_node, bots, change, unknown):
    ladder, keys = await quick_ladder(store), store._db.keys
    await quick_ladder(store, "other")
    await edit(store, keys.ladders, "main", lambda value: value["terms"]["rules"].update(shoot_the_sun=False))
    message = f"the ladder main has {unknown}, which this node does not know: upgrade the node"
    async with start_node() as node:
        bot = await bots.join_and_connect(node.grpc, "ada")
        await eventually(lambda: logged(store, ladder))
        await edit(store, keys.ladders, "main", change)
        await store._db.redis.incr(keys.ladder(ladder.id).revision)
        assert await bot.ended() == (grpc.StatusCode.FAILED_PRECONDITION, message)
        assert (await get_json(node.web, "/api/ladder", 409))["error"] == message
    async with start_node() as node:
        assert (await get_json(node.web, "/api/ladder", 409))["error"] == message
        assert (await get_json(node.web, "/api/ladder?ladder=other"))["ladder"] == "other"


async def test_an_added_field_waits_for_the_first_releases_nodes_and_then_marks_the_data(store, redis_url, prefix):
    await quick_ladder(store)
    await store.nodes.exchange(STATUS, 60)
    await store._db.redis.zadd(store._db.keys.leases, {"n": "+inf", "starting": "+inf", "dead": 1})
    await store.games.renew_lease("upgraded", 60)
    await store.ladders.update("main", lambda now: with_added_field(now, ""))
    with pytest.raises(UpgradeNeeded, match=r"cannot read `added_later`.*: old:1, starting$"):
        await store.ladders.update("main", lambda now: with_added_field(now, "Spring"))
    assert "added_later" not in await stored(store, store._db.keys.ladders, "main") and await store._db.format() == "1"

    await store._db.redis.zrem(store._db.keys.leases, "n", "starting")
    await store.ladders.update("main", lambda now: with_added_field(now, "Spring"))
    Path("backup").write_bytes(b"".join([part async for part in store.backup()]))
    assert json.loads(gzip.decompress(Path("backup").read_bytes()).splitlines()[0])["format"] == 1.1
    await restore_into(redis_url, f"{prefix}-copy", Path("backup"))
    for each in (prefix, f"{prefix}-copy"):
        async with open_store(redis_url, each) as opened:
            assert await opened._db.format() == "1.1"
            assert (await stored(opened, opened._db.keys.ladders, "main"))["added_later"] == "Spring"
