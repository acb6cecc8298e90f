"""These tests use a server through the real nginx and the real Caddy, set up by the files of deploy/."""

import asyncio
import json
import os
import signal
import socket
import time
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial
from ipaddress import ip_network
from pathlib import Path
from subprocess import PIPE

import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from playwright.async_api import expect

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.loading.archive import MAX_PACKED_BYTES
from hearts_arena.v1.ladder_pb2 import JoinRequest
from hearts_server.hosting.limits import HostingOptions
from hearts_server.services import Caller, limits
from tests.deploy.proxies import Caddy, Nginx
from tests.server.web.conftest import chromium, new_page  # noqa: F401
from tests.support.commands import hearts, hearts_json, refusal, write_bot
from tests.support.ladders import logged, quick_ladder
from tests.support.real_bots import write_files
from tests.support.redis_servers import free_port
from tests.support.tools import need
from tests.support.uploads import bot_code, needs_sandbox, zip_of
from tests.support.waiting import eventually, until

pytestmark = pytest.mark.slow
SILENCE = 65  # Each time-out of nginx is 60 s by default. Caddy has none.


def two_free_ports():
    """This function returns the first of two consecutive ports."""
    while True:
        with suppress(OSError, OverflowError), ExitStack() as stack:
            first = free_port()
            for port in (first, first + 1):
                stack.enter_context(socket.create_server(("127.0.0.1", port)))
            return first


def port_of(address):
    return int(address.rpartition(":")[2])


@pytest.fixture(params=[Nginx, Caddy], ids=["nginx", "caddy"])
def proxy(request, tmp_path, monkeypatch):
    """This fixture makes a proxy, and has every `hearts` command go through it."""
    need("curl")
    made = request.param(tmp_path / "proxy", two_free_ports())
    monkeypatch.setenv("HEARTS_SERVER", made.grpc)
    monkeypatch.setenv("HEARTS_CA", str(made.ca))
    yield made
    made.stop()


@pytest.fixture
def behind_proxy(proxy, start_node):
    """`async with behind_proxy() as node` runs a node with the flags of docs/proxies.md, and the proxy."""

    @asynccontextmanager
    async def started(**options):
        flags = {"public_url": proxy.site, "advertise": proxy.grpc, "proxies": (ip_network("127.0.0.1"),)}
        async with start_node(**flags, **options) as node:
            await asyncio.to_thread(proxy.start, port_of(node.web), port_of(node.grpc))
            yield node

    return started


async def token_for(node, name):
    return (await node.accounts.join(Caller(), name, (await node.store.accounts.joining()).code))[1]


async def curl(proxy, path, *options, site=None):
    """This function returns a response's status, its headers with any trailers, and its body."""
    command = ["curl", "--silent", "--show-error", "--noproxy", "*", "--max-time", "150", "--cacert", proxy.ca]
    command += ["--dump-header", "/dev/stderr", "--write-out", "%{http_code}", *options, (site or proxy.site) + path]
    process = await asyncio.create_subprocess_exec(*command, stdout=PIPE, stderr=PIPE)
    body, headers = (each.decode(errors="replace") for each in await process.communicate())
    return int(body[-3:]), headers.lower(), body[:-3]


async def post_bot(proxy, token, file, *options, ladder="main"):
    sent = ["--header", f"Authorization: Bearer {token}", "--data-binary", f"@{file}", *options]
    status, headers, body = await curl(proxy, f"/api/bots?name=posted&ladder={ladder}", *sent)
    assert "application/json" in headers, (status, headers, body)
    return status, json.loads(body)


@needs_sandbox
async def test_an_idle_bot_and_silent_trials_outlast_the_default_time_outs(proxy, behind_proxy, store, processes):
    await quick_ladder(store, house=())
    await quick_ladder(store, "uploads")
    async with behind_proxy(hosting=HostingOptions(start_seconds=SILENCE + 60)) as node:
        ada, bob, cy = [await token_for(node, name) for name in ("ada", "bob", "cy")]
        idle = processes.start("connect", write_bot("idle.py"), "--games", 1, "--token", ada)
        await asyncio.to_thread(idle.expect, lambda: "is playing" in idle.stdout)

        slow, started = write_bot("slow.py", top=f"import time; time.sleep({SILENCE})"), time.monotonic()
        submitted, (status, posted) = await asyncio.gather(
            asyncio.to_thread(hearts_json, "submit", slow, "--token", bob, "--ladder", "uploads"),
            post_bot(proxy, cy, slow, ladder="uploads"),
        )
        assert (submitted["accepted"], status, posted["accepted"]) == (True, 200, True)
        assert time.monotonic() - started > SILENCE and "Game" not in idle.stdout

        await asyncio.to_thread(hearts, "admin", "ladder", "--house", "steady", "--data", "data")
        await asyncio.to_thread(idle.ends)
        assert "running Elo" in idle.stdout and "lost" not in idle.stderr
        assert (await asyncio.to_thread(hearts_json, "admin", "backup", "backup.gz", "--data", "data"))["bytes"]


@needs_sandbox
async def test_the_largest_upload_gets_through(proxy, behind_proxy, store):
    await quick_ladder(store)
    async with behind_proxy() as node:
        token = await token_for(node, "ada")
        # Random bytes cannot be compressed, and packing them adds a little.
        files = {"bot.py": bot_code(), "weights": os.urandom(MAX_PACKED_BYTES - (64 << 10))}
        sent = await asyncio.to_thread(hearts_json, "submit", write_files("large", files), "--token", token)
        assert sent["accepted"]

        files["weights"] += bytes(MAX_PACKED_BYTES - len(zip_of(files)))
        Path("largest.zip").write_bytes(zip_of(files))
        for version in ("--http2", "--http1.1"):
            status, said = await post_bot(proxy, token, "largest.zip", version)
            assert (status, said["accepted"]) == (200, True)


@needs_sandbox
async def test_an_early_refusal_reaches_a_caller_that_is_still_sending(proxy, behind_proxy):
    Path("too-large.zip").write_bytes(bytes(MAX_PACKED_BYTES + 1))
    async with behind_proxy() as node:
        token = await token_for(node, "ada")
        for _ in range(20):  # About one in three would be lost if the node did not read on.
            status, said = await post_bot(proxy, token, "too-large.zip", "--http1.1")
            assert status == 413 and "64 MiB" in said["error"]


async def test_an_invite_signs_a_browser_in_and_its_forms_work(proxy, behind_proxy, new_page):  # noqa: F811
    async with behind_proxy() as node:
        await token_for(node, "ada")
        invite = await asyncio.to_thread(hearts_json, "admin", "token", "ada", "--data", "data")
        assert invite["link"].startswith(f"{proxy.site}/")
        page = await new_page(ignore_https_errors=True)
        await page.goto(invite["link"])
        await page.wait_for_url(f"{proxy.site}/me*")
        cookies = {cookie["name"]: cookie for cookie in await page.context.cookies()}
        assert cookies["__Host-hearts-session"]["secure"]

        await page.locator("[name=alias]").fill("Countess")
        async with page.expect_response(lambda response: response.request.method == "POST") as posted:
            await page.get_by_role("button", name="Save").click()
        response = await posted.value
        assert (response.status, await response.request.header_value("origin")) == (303, proxy.site)
        await page.goto(f"{proxy.site}/me")
        await expect(page.locator("[name=alias]")).to_have_value("Countess")

        session = ["--cookie", f"__Host-hearts-session={cookies['__Host-hearts-session']['value']}"]
        for origin, status in ((proxy.site, 303), ("https://elsewhere.example", 403)):
            form = ["--header", f"Origin: {origin}", "--data", "alias=Other"]
            assert (await curl(proxy, "/me/alias", *session, *form))[0] == status


async def test_redirects_health_checks_and_grpc_errors_get_through(proxy, behind_proxy):
    async with behind_proxy():
        status, headers, _ = await curl(proxy, "/enter", site=f"http://127.0.0.1:{proxy.plain_port}")
        assert status in (301, 308) and "location: https://" in headers
        assert (await curl(proxy, "/readyz"))[0] == 200
        async with Endpoint(proxy.grpc, ca=proxy.ca.read_bytes()).aio_channel() as channel:
            health = await health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        assert health.status == health_pb2.HealthCheckResponse.SERVING
        assert "token" in await asyncio.to_thread(refusal, "submit", write_bot("bot.py"), "--token", "wrong")


async def may_join_by_http(proxy, name, code, *options):
    status, _, body = await curl(proxy, "/api/join", "--data", json.dumps({"owner": name, "code": code}), *options)
    assert status in (200, 429), body
    return status == 200


async def may_join_by_grpc(proxy, name, code, *options):
    """This function makes the call with curl, since gRPC's own client cannot choose the address that it calls from."""
    message = JoinRequest(owner=name, code=code).SerializeToString()
    Path("message").write_bytes(len(message).to_bytes(5) + message)
    call = ["--header", "Content-Type: application/grpc", "--header", "TE: trailers", "--data-binary", "@message"]
    _, headers, _ = await curl(proxy, "/hearts_arena.v1.LadderService/Join", "--http2", *call, *options)
    assert "grpc-status: 0" in headers or "grpc-status: 8" in headers, headers  # 8 is RESOURCE_EXHAUSTED.
    return "grpc-status: 0" in headers


@pytest.mark.parametrize("may_join", [may_join_by_http, may_join_by_grpc], ids=["http", "grpc"])
async def test_limits_count_the_real_caller_whatever_it_claims(proxy, behind_proxy, monkeypatch, may_join):
    monkeypatch.setattr(limits, "JOINS_PER_HOUR", 1)
    async with behind_proxy() as node:
        join = partial(may_join, proxy)
        code = (await node.store.accounts.joining()).code
        claim = ["--header", "X-Forwarded-For: 127.0.0.3"]
        assert await join("ada", code, "--interface", "127.0.0.2")
        assert not await join("bob", code, "--interface", "127.0.0.2", *claim)
        assert await join("bob", code, "--interface", "127.0.0.3")


async def test_a_reload_of_the_proxy_loses_no_game(proxy, behind_proxy, store, processes):
    ladder = await quick_ladder(store)
    async with behind_proxy() as node:
        wait = "Path(FOLDER, 'asked').touch()\nwhile not Path(FOLDER, 'go').exists(): time.sleep(0.02)\n"
        top = f"import time\nfrom pathlib import Path\nFOLDER = {str(Path.cwd())!r}"
        bot = write_bot("held.py", top=top, play=f"{wait}return view.legal[0]")
        playing = processes.start("connect", bot, "--games", 2, "--tables", 1, "--token", await token_for(node, "ada"))
        await eventually(lambda: Path("asked").exists())
        await asyncio.to_thread(proxy.reload)
        assert (await curl(proxy, "/readyz"))[0] == 200
        Path("go").touch()
        await asyncio.to_thread(playing.ends)
        assert playing.stdout.count("running Elo") == len(await logged(store, ladder)) == 2
        assert "fault" not in playing.stdout and "lost" not in playing.stderr


def test_workers_each_have_a_port_and_their_bots_meet(proxy, processes):
    port = two_free_ports()
    flags = ["--public-url", proxy.site, "--advertise", proxy.grpc, "--trust-proxy", "127.0.0.1", "--no-uploads"]
    server = processes.serve("--workers", 2, *flags, port=port)
    proxy.start(port_of(server.web), port, port + 1)
    hearts("admin", "ladder", "--players", 3, "--target", 1, "--house", "none", "--data", "data")

    def connect(name, node):
        hearts("join", name, "--code", server.ready()["join_code"], env=(own := {"HEARTS_CONFIG": f"config-{name}"}))
        dialled = {"HEARTS_TOKEN": hearts_json("admin", "token", name, "--data", "data")["token"]}
        dialled["HEARTS_SERVER"] = f"grpcs://127.0.0.1:{proxy.port + node}"
        return processes.start("connect", write_bot(f"{name}.py"), env=own | dialled)

    bots = [connect("ada", 0), connect("bob", 1), connect("cy", 0)]
    for bot in bots:
        bot.expect(lambda bot=bot: "running Elo" in bot.stdout)
    assert any("Moving to" in bot.stderr for bot in bots)

    # The node must notice through the proxy that a bot has died.
    bots[0].signal(signal.SIGKILL)
    until(lambda: sum(node["bots"] for node in hearts_json("admin", "status", "--data", "data")["nodes"]) == 2)
