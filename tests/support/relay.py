"""A TCP relay on loopback, which a test can make lose things."""

import socket
import threading
from contextlib import suppress


class Relay:
    """While `lose_reply_to` is set, the next request that holds those bytes gets through, and its reply does not."""

    def __init__(self, target=None):
        self.target = target
        self.lose_reply_to = None
        self.lost_replies = 0
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = set()
        self._doomed = set()
        self.port = self._listener.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self._close(*self._sockets.copy())

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self._close(self._listener)
        self.cut()

    def _close(self, *sockets):
        for each in sockets:
            self._sockets.discard(each)
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self):
        with suppress(OSError):
            while client := self._listener.accept()[0]:
                try:
                    server = self._dial()
                    for each in (client, server):
                        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                except OSError:
                    client.close()
                    continue
                self._sockets |= {client, server}
                for source, sink in ((client, server), (server, client)):
                    threading.Thread(target=self._copy, args=(source, sink, source is client), daemon=True).start()

    def _dial(self):
        if self.target is None:
            raise ConnectionRefusedError
        return socket.create_connection(("127.0.0.1", int(self.target.rpartition(":")[2])))

    def _copy(self, source, sink, carries_requests):
        with suppress(OSError):
            while data := source.recv(65536):
                if source in self._doomed:
                    self.lost_replies += 1
                    break
                if carries_requests and (marker := self.lose_reply_to) and marker in data:
                    self.lose_reply_to = None
                    self._doomed.add(sink)
                sink.sendall(data)
        self._close(source, sink)
