import grpc
import pytest

from hearts_arena.v1 import ladder_pb2
from tests.support.ladders import quick_ladder
from tests.support.streams import join, ladder_call, silent, standings

Code = grpc.StatusCode


async def refused(call):
    with pytest.raises(grpc.RpcError) as raised:
        await call
    return raised.value.code(), raised.value.details()


async def test_a_token_is_stored_only_as_a_hash_and_names_never_reach_keys(store, start_node, bots):
    async with start_node() as node:
        token = await join(node.grpc, "a}b:* c")
        await (await bots.connect(node.grpc, "x}y:*", token=token, policy=silent)).nth("prompt")
        redis = store._db.redis
        keys = await redis.keys(f"{store._db.keys.prefix}*")
        hashes = [await redis.hgetall(key) for key in keys if await redis.type(key) == b"hash"]
    assert "a}b:* c" in str(hashes) and token[6:] not in str(hashes) + str(keys)
    assert "*" not in str(keys)


async def test_only_its_owner_can_play_as_a_bot(start_node, bots):
    async with start_node() as node:
        ada = await bots.join_and_connect(node.grpc, "ada", "bot", policy=silent, instance_id="same")
        prompt = await ada.nth("prompt")
        eve = await bots.join_and_connect(node.grpc, "eve", "bot", policy=silent, instance_id="same")
        await eve.answer(prompt)
        await eve.nth("answer_refused")
        await (await node.ladders.get("")).scoreboard.catch_up()
        rows = [row for row in (await standings(node.grpc)).standings if row.bot == "bot"]
        assert ada.status is None and eve.all("welcome")[0].game_ids == []
    assert sorted(row.owner for row in rows) == ["ada", "eve"] and rows[0].version_id != rows[1].version_id


async def test_a_refused_bot_is_told_the_cause(store, start_node, bots, tmp_path):
    await quick_ladder(store, bots_per_owner=1, versions_per_hour=2)
    async with start_node() as node:
        token = await join(node.grpc, "ada")
        for version in "12":
            await bots.connect(node.grpc, token=token, version=version, policy=silent)
        for hello, code, cause in [
            ({}, Code.UNAUTHENTICATED, "needs a token"),
            ({"token": token + "0"}, Code.UNAUTHENTICATED, "does not know that token"),
            ({"token": (tmp_path / "data/admin-token").read_text().strip()}, Code.PERMISSION_DENIED, "owns no bots"),
            ({"token": token, "ladder": "nope"}, Code.NOT_FOUND, "no ladder 'nope' here. The public ones are: main"),
            ({"token": token, "bot": "House:Steady"}, Code.INVALID_ARGUMENT, "the house's own"),
            ({"token": token, "bot": "second"}, Code.RESOURCE_EXHAUSTED, "may have 1 bot"),
            ({"token": token, "version": "3"}, Code.RESOURCE_EXHAUSTED, "2 new versions an hour"),
        ]:
            status = await (await bots.connect(node.grpc, **hello)).ended()
            assert status[0] is code and cause in status[1]
        assert (await bots.connect(node.grpc, token=token, version="1", ladder="MAIN")).status is None


async def test_a_name_is_taken_once(start_node):
    async with start_node() as node:
        await join(node.grpc, "Ada Lovelace")
        for name in ("ada  lovelace", "\uff21da Lovelace", "House"):
            assert (await refused(join(node.grpc, name)))[0] is Code.ALREADY_EXISTS
        for name in (" ", "a" * 65, "a\nb", "a\u202eb"):
            assert (await refused(join(node.grpc, name)))[0] is Code.INVALID_ARGUMENT


async def test_a_node_that_others_can_reach_needs_a_code(start_node):
    async with start_node(advertise="localhost:50051") as node:
        code = (await node.store.accounts.joining()).code
        assert "needs a join code" in (await refused(join(node.grpc, "ada")))[1]
        assert "is wrong" in (await refused(join(node.grpc, "ada", "é")))[1]
        assert await join(node.grpc, "ada", code.upper())
    async with start_node(advertise="localhost:50051") as node:
        assert (await node.store.accounts.joining()).code == code


async def test_standings_are_paged_and_a_running_game_is_not_public(start_node, bots):
    async with start_node() as node:
        first = await standings(node.grpc, page_size=2)
        second = await standings(node.grpc, page_size=2, page_token=first.next_page_token)
        assert [row.rank for row in (*first.standings, *second.standings)] == [1, 2, 3, 4]
        assert not second.next_page_token
        assert (await refused(standings(node.grpc, page_token="-1")))[0] is Code.INVALID_ARGUMENT
        prompt = await (await bots.join_and_connect(node.grpc, "ada", policy=silent)).nth("prompt")
        request = ladder_pb2.GetRecordRequest(game_id=prompt.game_id)
        assert (await refused(ladder_call(node.grpc, "GetRecord", request)))[0] is Code.NOT_FOUND
