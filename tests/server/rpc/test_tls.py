import signal
import ssl
import urllib.request

import pytest

from hearts_arena.client.endpoint import Endpoint
from hearts_server.cli.support import logins
from hearts_server.cli.support.options import warn_if_exposed
from hearts_server.node.options import NodeOptions
from hearts_server.system.certificates import certificates_in
from tests.support.certificates import certificate
from tests.support.commands import hearts, hearts_json, refusal


@pytest.mark.slow
@pytest.mark.main_job
def test_grpc_and_the_site_over_tls(processes, tmp_path):
    pem, key = certificate(tmp_path)
    node = processes.serve("--tls-cert", pem, "--tls-key", key)
    assert node.grpc.startswith("grpcs://") and node.web.startswith("https://")
    assert "--ca" in refusal("ladder", "--server", node.grpc)
    assert "grpcs://HOST:PORT" in refusal("ladder", "--server", node.grpc.removeprefix("grpcs://"))
    first = hearts_json("join", "ada", "--server", node.grpc, "--ca", pem)["token"]
    assert hearts_json("token", "--new")["token"] != first
    assert "Left after 1 game" in hearts("connect", "house:low", "--games", 1).stdout
    with urllib.request.urlopen(f"{node.web}/enter", context=ssl.create_default_context(cafile=pem)) as page:
        assert node.grpc in page.read().decode()


@pytest.mark.slow
def test_a_bad_certificate_is_explained(tmp_path):
    (pem, _), (_, other_key) = certificate(tmp_path), certificate(tmp_path, "other")
    serve = ("serve", "--port", 0, "--web-port", 0, "--tls-cert", pem)
    assert "another certificate's" in refusal(*serve, "--tls-key", other_key)
    assert "must be PEM" in refusal(*serve, "--tls-key", __file__)
    edwards = certificate(tmp_path, "edwards", key="ed25519")
    assert "Ed25519" in refusal(*serve[:-1], edwards[0], "--tls-key", edwards[1])
    assert "together" in refusal(*serve, status=2)


def test_both_ends_warn_when_tokens_would_cross_a_network_in_the_clear(tmp_path, capsys):
    for server, warned in [("arena.example:1", True), ("grpcs://arena.example:1", False), ("localhost:1", False)]:
        warn_if_exposed(Endpoint(server, "token"))
        assert ("in the clear" in capsys.readouterr().err) is warned
    assert NodeOptions(data=tmp_path, host="0.0.0.0").is_exposed and not NodeOptions(data=tmp_path).is_exposed


def shown_at(address):
    host, _, port = address.partition("://")[2].rpartition(":")
    return ssl.get_server_certificate((host, int(port)))


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_a_renewal_is_served_on_both_ports_and_costs_no_game(processes, tmp_path, workers):
    authority = certificate(tmp_path, "authority")
    pem, key = certificate(tmp_path, signed_by=authority)
    node = processes.serve("--tls-cert", pem, "--tls-key", key, "--no-uploads", "--workers", workers)
    addresses = [each[port] for each in node.ready().get("nodes", [node.ready()]) for port in ("grpc", "web")]
    hearts("join", "ada", "--server", node.grpc, "--ca", authority[0])
    invite = hearts_json("admin", "token", "ada", "--data", "data")["invite"]
    hearts("login", invite)
    bot = processes.start("connect", "house:low", "--json")
    bot.expect(lambda: bot.json_lines)

    new_pem, new_key = certificate(tmp_path, "new", key="rsa:2048", signed_by=authority)
    old, new = shown_at(node.web), certificates_in(new_pem.read_bytes())[0]
    new_pem.replace(pem)
    node.signal(signal.SIGHUP)
    node.expect(lambda: "goes on with its old certificate" in hearts("admin", "status", "--data", "data").stdout)
    assert set(map(shown_at, addresses)) == {old}
    new_key.replace(key)
    node.expect(lambda: set(map(shown_at, addresses)) == {new})

    hearts("login", invite, env={"HEARTS_CONFIG": str(tmp_path / "elsewhere")})
    played = len(bot.json_lines)
    bot.expect(lambda: len(bot.json_lines) > played + 8)
    bot.signal()
    assert "void" not in bot.ends().stderr.lower() and "no longer work" not in node.stderr
    assert hearts_json("ladder")["games"] == len(bot.json_lines)


@pytest.mark.slow
def test_a_pinned_certificate_is_replaced_by_new_invites_and_the_organiser_uses_the_folders_own(processes, tmp_path):
    pem, key = certificate(tmp_path, names="DNS:localhost")
    node = processes.serve("--tls-cert", pem, "--tls-key", key, "--no-uploads")
    assert node.grpc.startswith("grpcs://localhost:")
    hearts("join", "ada", "--server", node.grpc, "--ca", "data/admin-trust")
    logins.save(Endpoint("grpcs://127.0.0.1:1", "token", certificate(tmp_path, "unrelated")[0].read_bytes()), "other")
    renew_invite = ("admin", "token", "ada", "--data", "data")
    hearts("login", invite := hearts_json(*renew_invite)["invite"])

    certificate(tmp_path, names="DNS:localhost")
    node.expect(lambda: "no longer work" in node.stderr)
    assert "not the one in the invite" in refusal("login", invite)
    assert "new invite" in refusal("versions")
    hearts("versions", "--ca", pem)
    hearts("login", hearts_json(*renew_invite)["invite"])
    hearts("versions")
