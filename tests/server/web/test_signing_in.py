"""These tests join and sign in over HTTP, and try what must not work."""

import asyncio
import json
import logging
import re
from ipaddress import ip_network

import grpc
import pytest

from hearts_arena.v1 import ladder_pb2
from hearts_arena.v1.ladder_pb2_grpc import LadderServiceStub
from hearts_server.core.invite import Invite
from hearts_server.services import Caller, limits
from hearts_server.store import accounts
from hearts_server.web import frame, throttling
from tests.support.certificates import certificate
from tests.support.commands import hearts, hearts_json, refusal
from tests.support.ladders import quick_ladder
from tests.support.visitors import Visitor, commands_of, links_of, words_of

CHANGES = ("/login", "/logout", "/join", "/api/join", "/api/bots", "/play", "/play/1/move", "/play/1/leave")
CHANGES += tuple(f"/me/{action}" for action in ("edit", "activate", "retire", "alias", "invite"))


async def join(node, body, **headers):
    return await Visitor(node.web).send(
        "POST", "/api/join", body if isinstance(body, bytes) else json.dumps(body), **headers
    )


async def token_for(node, name="ada"):
    return (await node.accounts.join(Caller(), name, (await node.store.accounts.joining()).code))[1]


async def is_signed_in(visitor):
    return (await visitor.get("/me/bots")).status == 200


def organiser(tmp_path):
    return Caller((tmp_path / "data" / "admin-token").read_text().strip())


async def test_json_joins_with_the_checks_of_grpc(start_node, tmp_path):
    async with start_node(public_url="https://hearts.example") as node:
        code = (await node.store.accounts.joining()).code
        joined = await join(node, b"\xef\xbb\xbf" + json.dumps({"owner": " Ada ", "code": code.upper()}).encode())
        assert (joined.status, joined.json["owner"], joined.headers["Cache-Control"]) == (200, "Ada", "no-store")
        assert (await node.rights.require_owner(Caller(joined.json["token"]))).name == "Ada"
        for body, status, cause in [
            ({"owner": "bob"}, 403, "needs a join code"),
            ({"owner": "bob", "code": "\ud800"}, 403, "is wrong"),
            ({"owner": "ADA", "code": code}, 409, "is taken"),
            ({"owner": "a\ud800\n", "code": code}, 400, "control characters"),
            ({"owner": 7}, 400, "send a JSON object"),
            (["ada"], 400, "send a JSON object"),
            (b"[" * 60_000, 400, "send a JSON object"),
            (b"\xff\xfe\xfd", 400, "send a JSON object"),
            (b" " * 70_000, 413, "at most 64 KiB"),
        ]:
            refused = await join(node, body)
            assert (refused.status, cause in refused.json["error"]) == (status, True), refused.json
        await node.accounts.update_joining(organiser(tmp_path), is_open=False, code=None)
        assert "lets nobody join" in (await join(node, {"owner": "bob", "code": code})).json["error"]
        assert "/join" not in links_of(await Visitor(node.web).get("/enter"))


async def test_a_link_is_never_used_up_and_its_sessions_end_with_its_token(start_node, tmp_path, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(accounts, "SESSIONS_PER_TOKEN", 3)
    async with start_node() as node, start_node(data=tmp_path / "other") as other:
        invite = Invite(node.grpc, token := await token_for(node), "main")
        pastes = (invite.link(node.web), f"hearts login {invite}\n", str(invite), token)
        oldest, first, second, third = [await Visitor.signed_in(node.web, pasted) for pasted in pastes]
        assert [await is_signed_in(each) for each in (oldest, first, second, third)] == [False, True, True, True]
        assert token not in str(first.cookies)

        copy = Visitor(other.web)
        copy.cookies = dict(first.cookies)
        assert await is_signed_in(copy)
        await first.post("/logout")
        assert (first.cookies, await is_signed_in(copy), await is_signed_in(second)) == ({}, False, True)

        await node.contest.people.ban(organiser(tmp_path), "ada", True)
        assert "banned" in await second.words("/me")
        await node.contest.people.ban(organiser(tmp_path), "ada", False)
        new_link = commands_of(await second.post("/me/invite"))[0]
        assert (await is_signed_in(second), await is_signed_in(third)) == (True, False)
        assert "has been replaced" in words_of(await third.post("/login", invite=token))
        third = await Visitor.signed_in(node.web, new_link)

        await node.contest.people.revoke_token(organiser(tmp_path), "ada")
        assert "You have been signed out" in await third.words("/me") and (await third.get("/")).status == 200
    assert token not in caplog.text and str(invite) not in caplog.text


async def test_a_session_ends_in_time(start_node, monkeypatch):
    async with start_node() as node:
        token = await token_for(node)
        monkeypatch.setattr(accounts, "SESSION_SECONDS", 0)
        assert not await is_signed_in(await Visitor.signed_in(node.web, token))


@pytest.mark.parametrize(
    ("options", "headers", "is_secure"),
    [({}, {}, False), ({"public_url": "https://hearts.example"}, {}, True), ({}, {"X_Forwarded_Proto": "https"}, True)],
)
async def test_cookies_are_hidden_from_scripts_and_other_sites(start_node, options, headers, is_secure):
    async with start_node(**options) as node:
        response = await Visitor(node.web).post("/login", headers, invite=await token_for(node))
    cookies = response.headers.get_all("Set-Cookie")
    assert len(cookies) == 2
    for cookie in cookies:
        assert "HttpOnly" in cookie and "SameSite=lax" in cookie
        assert ("Secure" in cookie, cookie.startswith("__Host-")) == (is_secure, is_secure)


async def test_no_change_can_be_forged(start_node):
    async with start_node() as node:
        visitor, port = await Visitor.signed_in(node.web, await token_for(node)), node.web.rpartition(":")[2]
        rebound = {"Host": f"evil.example:{port}", "Origin": f"http://evil.example:{port}", "Cookie": None}
        forgeries = [{"Origin": each} for each in ("http://evil.example", "http://127.0.0.1:1", "null", None)]
        forgeries += [{"Sec_Fetch_Site": "same-site"}, rebound, rebound | {"Origin": None}]
        for path in CHANGES:
            for headers in forgeries:
                refused = await visitor.post(path, headers | {"Accept": "application/json"}, owner="eve", alias="eve")
                assert refused.status == 403 and "--public-url" in refused.json["error"], (path, headers)
            assert (await visitor.get(path)).status == (200 if path in ("/login", "/play") else 405)
        assert (
            await visitor.post(
                "/me/alias", {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}, alias="own"
            )
        ).status == 303
        assert [owner.public_name for owner in (await node.store.accounts.owners()).values()] == ["own"]


async def test_a_shared_page_holds_nothing_of_one_visitor(store, start_node, monkeypatch):
    made, real = [], frame.page
    monkeypatch.setattr(throttling, "FRESH_SECONDS", 600)
    monkeypatch.setattr(frame, "page", lambda *template, **values: made.append(1) or real(*template, **values))
    await quick_ladder(store, "cs101", link_key="secret")
    async with start_node() as node:
        members = [await Visitor.signed_in(node.web, await token_for(node, name)) for name in ("Quentin", "Zora")]
        first, second = [await each.get("/?ladder=cs101") for each in members]
        assert (first.status, first.body, len(made)) == (200, second.body, 1) and b"Quentin" not in first.body
        assert b"secret" not in first.body and (await Visitor(node.web).get("/?ladder=cs101")).status == 403
        assert b"cs101" in (await members[0].get("/")).body and b"cs101" not in (await Visitor(node.web).get("/")).body
        for path in ("/me?ladder=main", "/me/bots", "/enter", "/play", "/login"):
            assert (await members[0].get(path)).headers["Cache-Control"] == "no-store", path


async def test_a_proxys_own_authorization_is_ignored(store, start_node):
    await quick_ladder(store, "cs101", link_key="secret")
    async with start_node() as node:
        member = await Visitor.signed_in(node.web, await token_for(node))
        for header in ("Basic dXNlcjpwYXNz", "Bearer of.another.service", "Negotiate YII="):
            for path in ("/", "/?ladder=cs101&key=secret", "/api/server", "/api/standings?ladder=cs101&key=secret"):
                assert (await Visitor(node.web).get(path, Authorization=header)).status == 200, (header, path)
            assert (await Visitor(node.web).get("/?ladder=cs101", Authorization=header)).status == 403
            assert (await member.get("/me?ladder=cs101", Authorization=header)).status == 200
        async with grpc.aio.insecure_channel(node.grpc) as channel:
            call = LadderServiceStub(channel).GetLadder
            assert (
                await call(ladder_pb2.GetLadderRequest(), metadata=[("authorization", "Basic dXNlcg==")])
            ).ladder.name == "main"


@pytest.mark.parametrize("proxies", [(), (ip_network("127.0.0.1"),)])
async def test_limits_count_each_real_caller_only_behind_a_trusted_proxy(start_node, monkeypatch, proxies):
    monkeypatch.setattr(limits, "JOINS_PER_HOUR", 1)
    async with start_node(proxies=proxies) as node, grpc.aio.insecure_channel(node.grpc) as channel:

        async def by_grpc(name, address):
            call = LadderServiceStub(channel).Join(
                ladder_pb2.JoinRequest(owner=name), metadata=[("x-forwarded-for", address)]
            )
            return await call.code() is grpc.StatusCode.OK

        assert (await join(node, {"owner": "a"}, X_Forwarded_For="192.0.2.1")).status == 200
        assert (await join(node, {"owner": "b"}, X_Forwarded_For="192.0.2.9, 192.0.2.1")).status == 429
        assert not await by_grpc("c", "192.0.2.1")
        assert (await join(node, {"owner": "d"}, X_Forwarded_For="192.0.2.2")).status == (200 if proxies else 429)
        assert await by_grpc("e", "192.0.2.3") == bool(proxies)


@pytest.mark.slow
async def test_the_public_url_is_in_every_link_and_invite(processes):
    assert "cannot have a path" in refusal("serve", "--public-url", "https://uni.example/hearts", status=2)
    assert "--public-url takes" in refusal("serve", "--public-url", "hearts.example", status=2)
    assert "--trust-proxy takes" in refusal("serve", "--trust-proxy", "proxy.example", status=2)
    node = processes.serve("--public-url", "HTTPS://Hearts.Example:443/", "--trust-proxy", "127.0.0.1", "--no-uploads")
    site, visitor = "https://hearts.example", Visitor(node.web)
    joined = await visitor.post("/join", {"Origin": site}, owner="ada", code=node.ready()["join_code"])
    link, line = commands_of(joined)
    assert link.startswith(f"{site}/invite#hearts1_") and line.endswith(link.partition("#")[2])
    login = await asyncio.to_thread(hearts_json, "login", link)
    assert (login["owner"], login["ladder"]["link"]) == ("ada", f"{site}/")
    assert hearts_json("admin", "token", "ada", "--data", "data")["link"].startswith(f"{site}/invite#")
    assert re.match(f"{site}/install/hearts_arena-.*whl$", (await visitor.get("/api/server")).json["install"])


@pytest.mark.slow
async def test_the_line_from_the_form_pins_a_private_certificate(processes, tmp_path, new_page):
    pem, key = certificate(tmp_path)
    node, page = (
        processes.serve("--tls-cert", pem, "--tls-key", key, "--no-uploads"),
        await new_page(ignore_https_errors=True),
    )
    await page.goto(f"{node.web}/enter")
    await page.get_by_label("Your name").fill("ada")
    await page.get_by_role("button", name="Join").click()
    line = await page.locator("#line code").text_content()
    assert [cookie["secure"] for cookie in await page.context.cookies()] == [True, True]
    assert "Next: hearts connect BOT" in hearts(*line.split()[1:]).stdout
