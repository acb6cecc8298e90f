"""This module makes the fastest event loop that this system has."""

import asyncio


def new_loop() -> asyncio.AbstractEventLoop:
    try:
        import uvloop
    except ImportError:  # It does not exist for Windows.
        return asyncio.SelectorEventLoop()  # The usual loop there cannot wait on a plain socket.
    return uvloop.new_event_loop()
