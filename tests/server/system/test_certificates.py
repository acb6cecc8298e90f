import asyncio
from datetime import UTC, datetime, timedelta

import grpc
import pytest

from hearts_arena.errors import UserError
from hearts_server.system.certificates import Certificate, TlsFiles
from tests.support.certificates import P256, certificate

CURVE = "ec -pkeyopt ec_paramgen_curve:"


async def grpc_shakes_hands(chain, key, trusted):
    server = grpc.aio.server()
    port = server.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials([(key, chain)]))
    await server.start()
    async with grpc.aio.secure_channel(f"127.0.0.1:{port}", grpc.ssl_channel_credentials(trusted)) as channel:
        with pytest.raises(grpc.RpcError) as answer:
            await asyncio.wait_for(channel.unary_unary("/nothing")(b""), 30)
    await server.stop(None)
    return answer.value.code() is grpc.StatusCode.UNIMPLEMENTED


@pytest.mark.parametrize("key", [P256, f"{CURVE}secp384r1", "rsa:2048"])
async def test_a_key_that_grpc_can_use_is_accepted(tmp_path, key):
    read = Certificate(TlsFiles(*certificate(tmp_path, key=key)))
    assert await grpc_shakes_hands(read.chain, read.key, read.authority.encode())


@pytest.mark.parametrize(("key", "name"), [("ed25519", "Ed25519"), (f"{CURVE}secp521r1", "P-521")])
async def test_a_key_with_which_grpc_starts_and_then_fails_is_refused(tmp_path, key, name):
    files = TlsFiles(*certificate(tmp_path, key=key))
    assert not await grpc_shakes_hands(*files.read(), files.certificate.read_bytes())
    with pytest.raises(UserError, match=f"cannot use {name} keys.*RSA, P-256, P-384"):
        Certificate(files)


@pytest.mark.parametrize(
    ("key", "cause"),
    [("ed448", "Ed448"), (f"{CURVE}secp256k1", "such keys"), ("rsa-pss", "such keys"), ("rsa:1024", "too short")],
)
def test_other_keys_are_refused(tmp_path, key, cause):
    with pytest.raises(UserError, match=cause):
        Certificate(TlsFiles(*certificate(tmp_path, key=key)))


async def test_files_as_people_save_them_work(tmp_path):
    pem, key = certificate(tmp_path, signed_by=certificate(tmp_path, "authority"))
    clean = Certificate(TlsFiles(pem, key))
    pem.write_bytes(b"\xef\xbb\xbf" + (key.read_bytes() + b"Notes\n" + pem.read_bytes()).replace(b"\n", b"\r\n"))
    read = Certificate(TlsFiles(pem, pem))
    assert await grpc_shakes_hands(read.chain, read.key, clean.authority.encode()) and read.ends == clean.ends


def test_names_and_dates(tmp_path):
    read = Certificate(TlsFiles(*certificate(tmp_path, days=90, names="DNS:*.example.org,IP:::1")))
    assert read.is_for("arena.example.org") and read.is_for("[::1]") and not read.is_for("example.org")
    now = datetime.now(UTC)
    said = [read.warning(now + timedelta(days)) for days in (-1, 70, 80, 91)]
    assert "not valid until" in said[0] and not said[1] and "expires at" in said[2] and "expired at" in said[3]
    assert not Certificate(TlsFiles(*certificate(tmp_path, days=6))).warning(now + timedelta(1))
