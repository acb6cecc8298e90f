import select

import pytest

from hearts_arena.loading.source import find_bot
from hearts_arena.local.bots.poller import Poller
from hearts_arena.local.bots.python import PythonProcess
from hearts_arena.local.messages import Load, Ready


@pytest.mark.timeout(60)
def test_a_read_does_not_wait_for_a_message_that_a_check_has_taken():
    poller, heard = Poller(), []
    poller.add(process := PythonProcess(Load(find_bot("house:low"))), heard.append)
    try:
        select.select([process], [], [])  # An event loop would now queue its call of `read`.
        poller.check()
        poller.read()
    finally:
        poller.close(at_once=True)
    assert [type(message) for message in heard] == [Ready]
