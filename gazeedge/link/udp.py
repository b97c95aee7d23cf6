"""A UDP socket and an alarm on asyncio: what the host's transport is made of."""

import asyncio
import errno
import socket
import sys
from collections.abc import Callable, Iterable

from gazeedge.link.channel import Address, Packet

MAX_WAIT_S = 1.0  # asyncio's clock may stand still through sleep, while ours runs on
MIN_WAIT_S = 0.0005
MACOS_REMEDY = (
    "macOS may be denying access to the local network: allow the terminal, or the Python that runs gazeedge, in "
    "System Settings > Privacy & Security > Local Network"
)
_BLOCKED = (errno.EACCES, errno.EPERM)


class Alarm:
    """Ends a wait when it is rung, or when its time comes."""

    def __init__(self) -> None:
        self._rung = asyncio.Event()
        self._failure: Exception | None = None
        self.ring = self._rung.set

    def fail(self, error: Exception) -> None:
        """End the wait by raising this."""
        self._failure = self._failure or error
        self.ring()

    async def wait(self, duration_s: float) -> None:
        timer = asyncio.get_running_loop().call_later(min(max(duration_s, MIN_WAIT_S), MAX_WAIT_S), self.ring)
        try:
            await self._rung.wait()
        finally:
            timer.cancel()
            self._rung.clear()
        if self._failure:
            raise self._failure


class Port(asyncio.DatagramProtocol):
    """To QUIC, an error of the network is a lost packet. `on_error` gets it in words, to explain a failure."""

    def __init__(self, receive: Callable[[bytes, Address], None], on_error: Callable[[str], None]) -> None:
        self._receive = receive
        self._on_error = on_error

    def datagram_received(self, data: bytes, addr: Address) -> None:
        self._receive(data, addr)

    def error_received(self, exc: Exception) -> None:
        if not isinstance(exc, ConnectionError):  # that is how Windows says that nothing listens at the other end
            self._on_error(f"this computer cannot send to the device: {explained(exc)}")


def explained(error: Exception) -> str:
    """An error in looking the device up or sending to it, with the likely remedy."""
    text, number = getattr(error, "strerror", None) or str(error), getattr(error, "errno", None)
    # Under that denial, sending fails with EHOSTUNREACH (65), and `.local` names do not resolve.
    if sys.platform == "darwin" and (number == errno.EHOSTUNREACH or isinstance(error, socket.gaierror)):
        return f"{text}. If the device is on, {MACOS_REMEDY}"
    return f"{text}; check this computer's {'firewall' if number in _BLOCKED else 'network, and that the device is on'}"


def send_all(transport: asyncio.DatagramTransport, packets: Iterable[Packet]) -> None:
    for data, address in packets:
        transport.sendto(data, address)
