"""These tests cover each kind of Redis that a node can be given, and each way in which it can fail."""

import asyncio
from contextlib import ExitStack

import pytest

from tests.support.certificates import certificate
from tests.support.commands import hearts, refusal
from tests.support.ladders import quick_ladder
from tests.support.redis_servers import RedisServer, free_port
from tests.support.seeding import Seeder
from tests.support.streams import first_legal, silent
from tests.support.waiting import eventually

PASSWORD, ESCAPED = "p@ss/word", "p%40ss%2Fword"


@pytest.mark.parametrize("through_sentinel", [False, True])
@pytest.mark.parametrize("secure", [False, True])
async def test_a_game_is_rated(redis_program, through_sentinel, secure, tmp_path, start_node, bots):
    options = {"program": redis_program} | ({"password": PASSWORD, "tls": certificate(tmp_path)} if secure else {})
    scheme, login, query = (
        ("rediss", f":{ESCAPED}@", f"?ssl_ca_certs={options['tls'][0]}") if secure else ("redis", "", "")
    )
    with ExitStack() as stack:
        server = stack.enter_context(RedisServer(tmp_path / "redis", **options))
        url = f"{scheme}://{login}127.0.0.1:{server.port}/2{query}"
        if through_sentinel:
            watch = [
                f"sentinel monitor arena 127.0.0.1 {server.port} 1",
                *[f'sentinel auth-pass arena "{PASSWORD}"'] * secure,
            ]
            sentinel = stack.enter_context(RedisServer(tmp_path / "sentinel", *watch, sentinel=True, **options))
            query += f"&sentinel_password={ESCAPED}" * secure
            url = f"{scheme}+sentinel://{login}127.0.0.1:{free_port()},127.0.0.1:{sentinel.port}/arena/2{query}"
        async with start_node(redis=url) as node:
            await (await bots.join_and_connect(node.grpc, "ada")).nth("rated")
        assert list(server.client.info("keyspace")) == ["db2"]


@pytest.mark.slow
def test_a_node_warns_of_risky_settings_and_names_a_wrong_password_without_showing_it(tmp_path, processes):
    with RedisServer(
        tmp_path / "redis", 'save ""', "maxmemory 1gb", "maxmemory-policy allkeys-lru", password="right"
    ) as server:
        log = processes.serve("--redis", f"redis://:right@127.0.0.1:{server.port}").stderr
        assert "set to evict keys" in log and "keeps nothing on disk" in log and "right" not in log
        for url, cause in [
            (f"redis://:hunter2@127.0.0.1:{server.port}", "password"),
            (f"redis://127.0.0.1:{server.port}?password=hunter2&colour=red", "unknown option"),
            (f"redis+sentinel://:hunter2@127.0.0.1:{server.port}", "no Redis URL"),
            (f"redis+sentinel://:hunter2@127.0.0.1:{free_port()}/arena", "No master found"),
        ]:
            message = refusal("serve", "--port", 0, "--web-port", 0, "--redis", url)
            assert cause in message and "hunter2" not in message


async def test_while_redis_is_full_games_finish_and_their_results_wait(tmp_path, start_node, bots):
    with RedisServer(tmp_path / "redis") as server:
        async with start_node(redis=f"redis://127.0.0.1:{server.port}") as node:
            bot = await bots.join_and_connect(node.grpc, "ada", policy=silent)
            prompt = await bot.nth("prompt")
            server.client.config_set("maxmemory", 1)
            bot.policy = first_legal
            await bot.answer(prompt)
            await bot.nth("game_over")
            await eventually(lambda: not node.cluster.is_ready)
            refused = await (await bots.connect(node.grpc, "other", token=bot.token)).ended()
            assert not bot.all("rated") and refused[1] == "the server cannot reach its data just now"
            server.client.config_set("maxmemory", 0)
            assert (await bot.nth("rated")).game_id == prompt.game_id


async def test_standings_follow_a_log_that_a_failover_has_cut_back(store, start_node):
    seeder = Seeder(store, ladder := await quick_ladder(store))
    table, log = await seeder.table(), store._db.keys.ladder(ladder.id).results
    await seeder.finish(table, games=2)
    await store._db.redis.copy(log, f"{log}:on-the-replica")
    await seeder.finish(table, games=2)
    async with start_node() as node:
        board = (await node.ladders.get("")).scoreboard
        async with board._lock:
            await store._db.redis.rename(f"{log}:on-the-replica", log)
            await seeder.finish(table[::-1], games=3)
        await asyncio.wait_for(board.catch_up(), 30)
        assert [board.tally.totals[bot.seat.version_id].wins for bot in table] == [2, 0, 0, 3]


@pytest.mark.slow
def test_the_systems_authorities_count_beside_a_named_one_unless_the_docs_variables_are_set(tmp_path):
    (own, key), (other, _) = certificate(tmp_path), certificate(tmp_path, "other")
    with RedisServer(tmp_path / "redis", tls=(own, key)) as server:
        url = f"rediss://127.0.0.1:{server.port}?ssl_ca_certs={other}"
        doctor = ("doctor", "--redis", url, "--no-uploads", "--port", 0, "--web-port", 0)
        hearts(*doctor, env={"SSL_CERT_FILE": str(own)})
        alone = {"SSL_CERT_FILE": str(other), "SSL_CERT_DIR": "/dev/null"}
        assert "CERTIFICATE_VERIFY_FAILED" in hearts(*doctor, env=alone, status=1).stdout
