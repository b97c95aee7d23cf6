"""A client's TCP socket, whose two directions fail separately.

Scripts often send their last lines and close without reading, so that our next write fails. asyncio's streams would
then discard the lines that had arrived and were not yet read. The client's own system may discard some too: it holds
small writes back until the last is acknowledged (Nagle's algorithm), and drops them if it closes with a reply unread.
So we acknowledge as early as the system lets us, and reply late.
"""

import asyncio
import errno
import socket
from contextlib import suppress

CHUNK_BYTES = 64 * 1024
HOLD_S = 0.004  # short enough for a script that waits for each reply
BURST_HOLD_S = 0.1  # once it has shown that it does not


class ClientSocket:
    """Reads lines, and sends without waiting. What a client sent can still be read after it has closed."""

    def __init__(self, connected: socket.socket) -> None:
        self._socket = connected
        self._received, self._unsent = bytearray(), bytearray()
        self._hold: asyncio.TimerHandle | None = None
        self._holding_records = False
        self._reset = False
        self.cut_short = False  # it was reset before its last lines were read, so its system may have dropped more
        with suppress(OSError):  # the client may have gone already
            connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    @property
    def unsent_bytes(self) -> int:
        return len(self._unsent)

    async def read_line(self, max_bytes: int) -> bytes:
        """With its line break, if it has one. Empty at the end of the stream; cut short once it is over `max_bytes`."""
        while not (end := self._received.find(b"\n") + 1):
            chunk = b""
            if len(self._received) <= max_bytes:
                with suppress(OSError):
                    chunk = await asyncio.get_running_loop().sock_recv(self._socket, CHUNK_BYTES)
            if not chunk:
                end = len(self._received)
                break
            self._received += chunk
            self._acknowledge_at_once()
            with suppress(OSError):
                self._reset |= self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) == errno.ECONNRESET
            self.cut_short = self._reset
        line = bytes(self._received[:end])
        del self._received[:end]
        return line

    def send(self, data: bytes = b"") -> None:
        """It never waits. What the system will not take now goes with a later call."""
        self._unsent += data
        if self._hold or not self._unsent:
            return
        try:
            del self._unsent[: self._socket.send(self._unsent)]
        except BlockingIOError:
            pass
        except OSError as error:
            self._unsent.clear()
            self._reset |= isinstance(error, ConnectionResetError)
        self._acknowledge_at_once()

    def send_record(self, data: bytes) -> None:
        """Gaze does not wait for a hold that began while it was streaming."""
        self._unsent += data
        if not self._holding_records:
            self.release()

    def hold(self, streaming: bool) -> None:
        """Send no reply for a moment, so that a client in mid-burst can close with nothing unread."""
        if streaming and self._holding_records:  # the opening hold is not drawn out
            return
        seconds = BURST_HOLD_S if self._hold else HOLD_S
        if self._hold:
            self._hold.cancel()
        self._hold = asyncio.get_running_loop().call_later(seconds, self.release)
        self._holding_records = not streaming

    def release(self) -> None:
        if self._hold:
            self._hold.cancel()
        self._hold, self._holding_records = None, False
        self.send()

    def _acknowledge_at_once(self) -> None:
        if option := getattr(socket, "TCP_QUICKACK", None):
            with suppress(OSError):
                self._socket.setsockopt(socket.IPPROTO_TCP, option, 1)
