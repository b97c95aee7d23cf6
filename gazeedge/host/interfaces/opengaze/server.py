"""Accepting Open Gaze clients, on loopback only: the protocol has no password."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from gazeedge.errors import UserError
from gazeedge.host.companion.core import Companion
from gazeedge.host.interfaces.opengaze.connection import MAX_REQUEST_BYTES, Connection
from gazeedge.host.presence import LOOPBACK

DEFAULT_PORT = 4242
MAX_CLIENTS = 16


@asynccontextmanager
async def serving_opengaze(companion: Companion, port: int = DEFAULT_PORT) -> AsyncIterator[int]:
    """Gives the port, which is a free one if `port` is 0."""
    zero_s = companion.clock()
    clients: set[asyncio.Task[None]] = set()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(clients) >= MAX_CLIENTS:
            writer.transport.abort()
            return
        client = asyncio.create_task(Connection(companion, zero_s, reader, writer).run())
        clients.add(client)
        client.add_done_callback(clients.remove)
        client.add_done_callback(lambda _: writer.transport.abort())  # closing would wait for it to read

    try:
        server = await asyncio.start_server(accept, LOOPBACK, port, limit=MAX_REQUEST_BYTES)
    except OSError as error:
        raise UserError(
            f"cannot serve Open Gaze on port {port}; stop the program that has it, such as Gazepoint Control, "
            "or choose another with --opengaze-port"
        ) from error
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        server.close()
        for client in clients:
            client.cancel()
        await asyncio.gather(*clients, return_exceptions=True)
