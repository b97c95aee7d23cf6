"""A UDP socket and an alarm on asyncio: what the host's transport is made of."""

import asyncio
from collections.abc import Callable, Iterable

from gazeedge.link.channel import Address, Packet

MAX_WAIT_S = 1.0  # asyncio's clock may stand still through sleep, while ours runs on
MIN_WAIT_S = 0.0005


class Alarm:
    """Ends a wait when it is rung, or when its time comes."""

    def __init__(self) -> None:
        self._rung = asyncio.Event()
        self.ring = self._rung.set

    async def wait(self, duration_s: float) -> None:
        timer = asyncio.get_running_loop().call_later(min(max(duration_s, MIN_WAIT_S), MAX_WAIT_S), self.ring)
        try:
            await self._rung.wait()
        finally:
            timer.cancel()
            self._rung.clear()


class Port(asyncio.DatagramProtocol):
    """Errors of the network are left to QUIC, to which they are lost packets."""

    def __init__(self, receive: Callable[[bytes, Address], None], alarm: Alarm) -> None:
        self._receive = receive
        self._alarm = alarm

    def datagram_received(self, data: bytes, addr: Address) -> None:
        self._receive(data, addr)
        self._alarm.ring()


def send_all(transport: asyncio.DatagramTransport, packets: Iterable[Packet]) -> None:
    for data, address in packets:
        transport.sendto(data, address)
