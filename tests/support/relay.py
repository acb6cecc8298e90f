"""This module runs a TCP relay on loopback, which a test can make slow, or lose things."""

import asyncio
import threading
from contextlib import suppress

_PACKET_BYTES = 1400


class Relay:
    """While `lose_reply_to` is set, the next request that holds those bytes gets through, and its reply does not.

    One event loop carries every connection. On a busy machine, starting threads for each can take seconds, which
    Sentinel holds against a healthy server.

    With `bytes_per_second`, it is a slow link with an endless queue in each direction, which all connections share.
    """

    def __init__(self, target=None, bytes_per_second=None):
        self.target = target
        self.bytes_per_second = bytes_per_second
        self._busy_until = {True: 0.0, False: 0.0}
        self.lose_reply_to = None
        self.lost_replies = 0
        self._writers = set()
        self._doomed = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._server = self._wait_for(asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=1024))
        self.port = self._server.sockets[0].getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"

    def cut(self):
        self._wait_for(self._cut())

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self._wait_for(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _wait_for(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _cut(self):
        for writer in self._writers:
            writer.transport.abort()

    async def _stop(self):
        self._server.close()
        while others := asyncio.all_tasks() - {asyncio.current_task()}:
            await self._cut()
            await asyncio.wait(others, timeout=0.1)

    async def _serve(self, requests, client):
        ends = {client}
        try:
            if self.target is not None:
                replies, server = await asyncio.open_connection("127.0.0.1", int(self.target.rpartition(":")[2]))
                ends.add(server)
                self._writers |= ends
                await asyncio.gather(self._copy(requests, server, client, True), self._copy(replies, client, server))
        except OSError:
            pass
        finally:
            self._writers -= ends
            self._doomed -= ends
            client.close()

    async def _copy(self, source, sink, back, carries_requests=False):
        with suppress(OSError):
            while data := await source.read(65536):
                if sink in self._doomed:
                    self.lost_replies += 1
                    break
                if carries_requests and (marker := self.lose_reply_to) and marker in data:
                    self.lose_reply_to = None
                    self._doomed.add(back)
                if self.bytes_per_second:
                    self._queue(data, sink, carries_requests)
                else:
                    sink.write(data)
                    await sink.drain()
        if self.bytes_per_second:
            await asyncio.sleep(self._busy_until[carries_requests] - self._loop.time())
        sink.close()
        back.close()

    def _queue(self, data, sink, direction):
        for start in range(0, len(data), _PACKET_BYTES):
            packet = data[start : start + _PACKET_BYTES]
            arrives = max(self._busy_until[direction], self._loop.time()) + len(packet) / self.bytes_per_second
            self._busy_until[direction] = arrives
            self._loop.call_at(arrives, lambda packet=packet: sink.is_closing() or sink.write(packet))
