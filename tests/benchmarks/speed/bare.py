"""This script is the baseline: two grpc.aio processes that bounce one 80-byte message to and fro on one stream.

With no arguments it serves. With PORT and COUNTER_FILE it is the client, and counts its round trips there.
"""

import asyncio
import mmap
import sys
from pathlib import Path

import grpc


async def serve():
    async def echo(requests, context):
        while (message := await context.read()) is not grpc.aio.EOF:
            await context.write(message)

    server = grpc.aio.server()
    methods = {"Echo": grpc.stream_stream_rpc_method_handler(echo)}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("bare", methods)])
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    print(port, flush=True)
    await server.wait_for_termination()


async def bounce(port, counter):
    with Path(counter).open("r+b") as file:
        count = memoryview(mmap.mmap(file.fileno(), 8)).cast("Q")
    async with grpc.aio.insecure_channel(f"127.0.0.1:{port}") as channel:
        call = channel.stream_stream("/bare/Echo")()
        while True:
            await call.write(b"x" * 80)
            await call.read()
            count[0] += 1


if __name__ == "__main__":
    asyncio.run(bounce(*sys.argv[1:]) if sys.argv[1:] else serve())
