"""This module follows the files of a node's certificate as they are renewed."""

import asyncio
import logging
from collections.abc import Callable

from hearts_arena.errors import UserError
from hearts_server.system.certificates import Certificate, TlsFiles

_POLL_SECONDS = 1.0
_log = logging.getLogger(__name__)


class Tls:
    """This holds the `certificate` that new connections are shown. `trouble` is why the files are not that one."""

    def __init__(self, files: TlsFiles) -> None:
        self.certificate = Certificate(files)
        self.trouble = ""
        self._files = files

    async def follow_files(self, on_renewal: Callable[[], None]) -> None:
        """This method keeps the last good certificate while the files are missing, half written or wrong."""
        last_failure = ""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                renewed = await asyncio.to_thread(self._renewed)
            except UserError as error:
                if str(error) == last_failure:  # The first may have caught a renewal between its two files.
                    self.trouble = f"The node goes on with its old certificate, since it {error}"
                last_failure = str(error)
                continue
            self.trouble = last_failure = ""
            if renewed is not None:
                if self.certificate.trust not in ("", renewed.trust):
                    _log.warning("invites and saved logins that pin the old certificate no longer work: make new ones")
                self.certificate = renewed
                _log.info("serving the renewed certificate", extra={"expires": renewed.ends})
                try:
                    on_renewal()
                except UserError as error:
                    _log.warning(str(error))

    def _renewed(self) -> Certificate | None:
        return None if self._files.read() == self.certificate.as_read else Certificate(self._files)
