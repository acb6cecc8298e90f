"""These tests cover the pipe to a child, and its frames."""

from random import Random

import pytest

from hearts_arena.processes.pipe import FrameReader, Pipe, framed
from hearts_arena.processes.tree import ProcessTree


def test_frames_come_out_whole_however_the_stream_is_cut():
    rng = Random(0)
    payloads = [rng.randbytes(rng.choice([0, 1, 4, 8, 300])) for _ in range(500)]
    stream, reader, found = b"".join(map(framed, payloads)), FrameReader(), []
    while stream:
        cut = rng.choice([1, 3, 4, 5, 8, 12, 304, 700])
        found += reader.feed(stream[:cut])
        stream = stream[cut:]
    assert found == payloads


def test_a_frame_over_the_limit_is_refused_at_its_header():
    with pytest.raises(ValueError, match="over the limit"):
        FrameReader(10).feed(framed(b"x" * 11)[:5])


def test_a_write_never_waits_for_a_child_that_is_itself_waiting_to_write():
    pipe, sent, received = Pipe(), Random(0).randbytes(3 << 20), b""
    echo = ProcessTree(["cat"], stdin=pipe.child_reads, stdout=pipe.child_writes)
    pipe.handed_over()
    pipe.write(sent[: 2 << 20])
    pipe.write(sent[2 << 20 :])
    pipe.close_output()
    while data := pipe.read():
        received += data
    pipe.close()
    assert received == sent and echo.status(30) == echo.kill() == 0
