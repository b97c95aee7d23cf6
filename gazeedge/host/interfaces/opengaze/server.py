"""Accepting Open Gaze clients, on loopback only: the protocol has no password."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from gazeedge.errors import UserError
from gazeedge.host.companion.core import Companion
from gazeedge.host.interfaces.opengaze.client_socket import ClientSocket
from gazeedge.host.interfaces.opengaze.connection import Connection, Shared
from gazeedge.host.presence import LOOPBACK

DEFAULT_PORT = 4242
MAX_CLIENTS = 16
VACANCY_S = 1.0  # a script that connects once for each marker leaves again well within this


@asynccontextmanager
async def serving_opengaze(companion: Companion, port: int = DEFAULT_PORT, teach: bool = False) -> AsyncIterator[int]:
    """Gives the port, which is a free one if `port` is 0. With `teach`, a script's calibration teaches the tracker."""
    shared = Shared(companion.clock(), teach)
    clients: set[asyncio.Task[None]] = set()

    async def accept() -> None:
        while True:
            try:
                connected, (_, client_port) = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:  # the client left while it waited, or the process is out of files
                await asyncio.sleep(VACANCY_S)
                continue
            if len(clients) >= MAX_CLIENTS:
                await asyncio.wait(clients, timeout=VACANCY_S, return_when=asyncio.FIRST_COMPLETED)
            if len(clients) >= MAX_CLIENTS:
                connected.close()
            else:
                start(connected, client_port)

    def start(connected: socket.socket, client_port: int) -> None:
        client = asyncio.create_task(Connection(companion, shared, ClientSocket(connected), client_port).run())
        clients.add(client)
        client.add_done_callback(clients.remove)
        client.add_done_callback(lambda _: connected.close())

    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise UserError(
            f"cannot serve Open Gaze on port {port}; stop the program that has it, such as Gazepoint Control, "
            "or choose another with --opengaze-port"
        ) from error
    with listener:
        listener.setblocking(False)
        accepting = asyncio.create_task(accept())
        try:
            yield listener.getsockname()[1]
        finally:
            for task in (accepting, *clients):
                task.cancel()
            await asyncio.gather(accepting, *clients, return_exceptions=True)
