"""These tests upload bots over HTTP, and install the server's own wheel."""

import asyncio
import io
import subprocess
import sys
import tarfile
import time
import zipfile
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from hearts_server.core.model import Deadline
from hearts_server.hosting import submissions
from tests.support.commands import EXAMPLES, Processes, hearts_json
from tests.support.ladders import quick_ladder
from tests.support.uploads import Author, bot_code, needs_sandbox, zip_of
from tests.support.visitors import Visitor, commands_of, words_of


async def upload(node, author, body, query="name=mybot"):
    return await Visitor(node.web).send("POST", f"/api/bots?{query}", body, Authorization=f"Bearer {author.token}")


def tar_gz_of(name, content):
    packed, member = io.BytesIO(), tarfile.TarInfo(name)
    member.size = len(content)
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


@needs_sandbox
@pytest.mark.slow
@pytest.mark.main_job
async def test_a_file_or_an_archive_gets_the_answer_of_hearts_submit(store, start_node):
    async def submitted(**options):
        flags = ("--server", node.grpc, "--token", author.token)
        return await asyncio.to_thread(hearts_json, "submit", "mybot", *flags, **options)

    await quick_ladder(store, house=())  # Nothing plays, so the answers stay the same.
    code = b"\xef\xbb\xbf" + bot_code().replace("\n", "\r\n").encode()
    Path("mybot").mkdir()
    Path("mybot/bot.py").write_bytes(code)
    async with start_node() as node:
        author = await Author.joining(node, "ada")
        first = await upload(node, author, code, "name=mybot&ladder=main&note=first")
        again = await submitted()
        assert (first.status, first.json, again["note"]) == (200, again | {"is_new": True}, "first")
        for body in (zip_of({"bot.py": code}), tar_gz_of("mybot/bot.py", code), iter([code[:9], code[9:]])):
            assert (await upload(node, author, body)).json == again
        assert (await upload(node, author, zip_of({"bot.py": code, ".env": "KEY=1"}))).json["left_out"] == [".env"]
        assert (await upload(node, author, f"PK = 1\n{bot_code()}".encode())).json["version_number"] == 2

        Path("mybot/bot.py").write_text(bot_code(play="return 1 / 0"))
        refused = await upload(node, author, Path("mybot/bot.py").read_bytes())
        assert (refused.status, refused.json) == (422, await submitted(status=1))
        assert "ZeroDivisionError" in refused.json["refusal"] and "line 9" in refused.json["output"]


@needs_sandbox
@pytest.mark.slow
async def test_an_upload_meets_the_checks_of_grpc(store, start_node, monkeypatch):
    await quick_ladder(store, uploads_per_hour=4)
    await quick_ladder(store, "remote", takes_uploads=False)
    await quick_ladder(store, "late", deadline=Deadline(int(time.time()) - 1, "UTC"))
    async with start_node() as node:
        author, code = await Author.joining(node, "ada"), bot_code().encode()
        monkeypatch.setattr(submissions, "MAX_PACKED_BYTES", 1000)
        for body, query, status, cause in [
            (code, "", 400, "name cannot be empty"),
            (code, "name=house:low", 400, "the house's own"),
            (code, "name=a&ladder=nope", 404, "no ladder"),
            (code, "name=a&ladder=remote", 409, "takes no uploads"),
            (code, "name=a&ladder=late", 409, "deadline"),
            (b"", "name=a", 400, "it is empty"),
            (b"Rar!\x1a\x07\x00", "name=a", 400, "RAR format"),
            (zip_of({"bot.py": code})[:-30], "name=a", 400, "damaged"),
            (iter([b"#" * 600] * 2), "name=a", 413, "larger than the limit"),
            (code, "name=a", 429, "4 times an hour"),
        ]:
            refused = await upload(node, author, body, query)
            assert (refused.status, cause in refused.json["error"]) == (status, True), refused.json
        assert (await upload(node, Author("", "unknown"), code)).status == 403


async def test_an_upload_that_is_too_big_is_refused_before_it_is_read(start_node):
    async with start_node() as node:
        author, site = await Author.joining(node, "ada"), urlsplit(node.web)
        for token, status in ((author.token, b"413"), ("unknown", b"403")):
            reader, writer = await asyncio.open_connection(site.hostname, site.port)
            headers = f"Host: {site.netloc}\r\nAuthorization: Bearer {token}\r\nContent-Length: {(64 << 20) + 1}"
            writer.write(f"POST /api/bots?name=big HTTP/1.1\r\n{headers}\r\n\r\n".encode())
            assert (await reader.readline()).split()[1] == status
            writer.close()


@needs_sandbox
@pytest.mark.slow
async def test_an_edit_keeps_the_other_files_and_the_parameters_which_stay_private(store, start_node):
    await quick_ladder(store, house=())
    async with start_node() as node:
        author, stranger = await Author.joining(node, "ada"), await Author.joining(node, "eve")
        setup = "@classmethod\ndef setup(cls, depth): pass"
        files = {"main.py": bot_code(members=setup), "weights.bin": b"\xff\x00", "lib/tactics.py": "A = 1\n"}
        sent = await author.send(zip_of(files), "a b", script="main.py", params={"depth": "314"}, note="my secret")
        assert not sent.refusal, sent.refusal
        owner, other = [await Visitor.signed_in(node.web, each.token) for each in (author, stranger)]
        opened = await owner.get("/me?ladder=main")
        assert (
            "depth=314" in words_of(opened)
            and "my secret" in words_of(opened)
            and "a b v1: main.py" in words_of(opened)
        )
        assert "is not UTF-8" in await owner.words("/me?ladder=main&bot=a+b&version=1&file=weights.bin")
        public = (await other.get(f"/bots/{sent.version.bot_id}")).body
        assert b"depth" not in public and b"my secret" not in public

        query = "bot=a+b&version=1&name=a+b&file="
        edited = await owner.send("POST", f"/me/edit?{query}lib/tactics.py", b"A = 2\n", Origin=node.web)
        assert (edited.json["version_number"], edited.json["params"]) == (2, {"depth": "314"})
        download = await owner.get("/me/download?bot=a+b&version=2")
        archive = zipfile.ZipFile(io.BytesIO(download.body))
        assert [archive.read(name) for name in files] == [files["main.py"].encode(), b"\xff\x00", b"A = 2\n"]
        assert download.headers["Content-Disposition"] == "attachment; filename*=UTF-8''a%20b-v2.zip"
        assert "has no file" in words_of(await owner.send("POST", f"/me/edit?{query}../../x.py", b"A", Origin=node.web))
        for path in ("/me/download?bot=a+b&version=1", "/me?ladder=main&bot=a+b&version=1", "/me/logs?bot=a+b"):
            assert (await other.get(path)).status == 404, path

        await store.ladders.update("main", lambda ladder: replace(ladder, deadline=Deadline(1, "UTC")))
        for path in ("/me/activate", "/me/retire"):
            late = await owner.post(path, bot="a b", version=1)
            assert late.status == 409 and "The deadline of the ladder main passed" in words_of(late)


@pytest.mark.slow
async def test_the_line_on_the_page_installs_a_hearts_that_serves_the_same_wheel(start_node, tmp_path):
    async with start_node() as node:
        visitor = Visitor(node.web)
        url = (await visitor.get("/api/server")).json["install"]
        assert commands_of(await visitor.get("/enter"))[0] == f"pip install {url}"
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", "installed", url]
        await asyncio.to_thread(subprocess.run, command, check=True)
        wheel = (await visitor.get(urlsplit(url).path)).body
        assert "another version" in await visitor.words("/install/hearts_arena-0.0.1-py3-none-any.whl")
    assert "Requires-Dist: grpcio" in next(Path("installed").glob("*.dist-info/METADATA")).read_text()
    installed, env = (
        Processes(tmp_path, [tmp_path / "installed/bin/hearts"]),
        {"PYTHONPATH": str(tmp_path / "installed")},
    )
    try:
        installed.start("new", "mybot", env=env).ends()
        assert Path("mybot/bot.py").read_bytes() == (EXAMPLES / "starter.py").read_bytes()
        installed.start("play", "mybot", "house:expert", "--target", 1, env=env).ends()
        visitor = Visitor(installed.serve("--no-uploads", env=env).web)
        assert (await visitor.get(urlsplit(url).path)).body == wheel
    finally:
        installed.stop_all()
