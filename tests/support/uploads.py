"""This module acts as an author who uploads bots over gRPC."""

import io
import zipfile
from pathlib import Path

import grpc
import pytest

from hearts_arena.v1 import bots_pb2 as pb
from hearts_arena.v1.bots_pb2_grpc import BotServiceStub
from tests.support.commands import write_bot
from tests.support.streams import join
from tests.support.waiting import eventually

needs_sandbox = pytest.mark.sandbox
TAKES_PARAMS = "@classmethod\ndef setup(cls, params): ..."


def bot_code(**parts):
    return write_bot(Path("drafts", "bot.py"), **parts).read_text(encoding="utf-8")


def zip_of(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        for name, content in files.items():
            packed.writestr(zipfile.ZipInfo(name), content)
    return archive.getvalue()


class Author:
    """`for_owner` is whom its requests name."""

    def __init__(self, address, token, for_owner="", ladder=""):
        self.address, self.token, self._for_owner, self._ladder = address, token, for_owner, ladder

    @classmethod
    async def joining(cls, node, name):
        return cls(node.grpc, await join(node.grpc, name))

    def name(self, bot):
        return pb.BotName(ladder=self._ladder, owner=self._for_owner, bot=bot)

    async def call(self, method, request):
        async with grpc.aio.insecure_channel(self.address) as channel:
            return await getattr(BotServiceStub(channel), method)(request, metadata=[("authorization", self.token)])

    async def send(self, archive, bot="bot", **header):
        header = pb.UploadHeader(**{"name": self.name(bot), "size": len(archive), **header})
        chunks = [archive[start : start + (1 << 20)] for start in range(0, len(archive), 1 << 20)]
        parts = [pb.SubmitBotRequest(header=header), *(pb.SubmitBotRequest(chunk=chunk) for chunk in chunks)]
        return await self.call("SubmitBot", iter(parts))

    async def submit(self, bot="bot", files=None, params=None, **parts):
        return await self.send(zip_of({"bot.py": bot_code(**parts), **(files or {})}), bot, params=params)

    async def enter(self, *arguments, **options):
        """This method submits a bot that must be accepted, and returns its version."""
        response = await self.submit(*arguments, **options)
        assert not response.refusal, f"{response.refusal}\n{response.output}"
        return response.version

    async def versions(self, bot=""):
        return list((await self.call("ListVersions", pb.ListVersionsRequest(name=self.name(bot)))).versions)

    async def activate(self, number, bot="bot"):
        return await self.call("ActivateVersion", pb.ActivateVersionRequest(name=self.name(bot), number=number))

    async def retire(self, bot="bot"):
        return await self.call("RetireBot", pb.RetireBotRequest(name=self.name(bot)))

    async def logs(self, bot="bot", **request):
        request = pb.ListLogsRequest(**{"name": self.name(bot), "page_size": 1000, **request})
        return await self.call("ListLogs", request)

    async def logged(self, text, bot="bot"):
        """This method waits for a log entry that holds `text`."""

        async def found():
            return next((entry for entry in (await self.logs(bot)).entries if text in entry.text), None)

        return await eventually(found)


async def refused(call, code):
    """This function returns the message of a call that must fail with the status `code`."""
    with pytest.raises(grpc.aio.AioRpcError) as caught:
        await call
    assert caught.value.code().name == code, caught.value.details()
    return caught.value.details()


def games_of(live, version):
    totals = live.scoreboard.tally.totals.get(version.version_id)
    return totals.games if totals else 0
