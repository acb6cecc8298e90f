import ssl
import urllib.request

import pytest

from hearts_arena.client.endpoint import Endpoint
from hearts_server.cli.support.options import warn_if_exposed
from hearts_server.node.node import NodeOptions
from tests.support.commands import hearts, hearts_json, refusal
from tests.support.redis_servers import certificate


@pytest.mark.slow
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
    assert "together" in refusal(*serve, status=2)


def test_both_ends_warn_when_tokens_would_cross_a_network_in_the_clear(tmp_path, capsys):
    for server, warned in [("arena.example:1", True), ("grpcs://arena.example:1", False), ("localhost:1", False)]:
        warn_if_exposed(Endpoint(server, "token"))
        assert ("in the clear" in capsys.readouterr().err) is warned
    assert NodeOptions(data=tmp_path, host="0.0.0.0").is_exposed and not NodeOptions(data=tmp_path).is_exposed
