"""The host's link, on asyncio. It reconnects for ever, looking the device's name up afresh each time."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import closing, suppress

from gazeedge.errors import UserError
from gazeedge.link.channel import Address
from gazeedge.link.clock import HostClock
from gazeedge.link.commands import Answer, Command, WantGaze
from gazeedge.link.events import Event, StreamPosition
from gazeedge.link.host_end import HostEnd
from gazeedge.link.outbox import QueuedCommand
from gazeedge.link.pairing import Pairing
from gazeedge.link.udp import Alarm, Port, send_all

RETRY_S = 0.5
FINISH_TIMEOUT_S = 3.0
_FINISH_POLL_S = 0.02


class RefusedError(UserError):
    """A command was not carried out."""


class HostLink:
    """One participant's link. Only `clock` may be used from other threads."""

    def __init__(
        self,
        pairing: Pairing,
        on_event: Callable[[Event], None],
        *,
        participant: str | None = None,
        resume: StreamPosition | None = None,
        want_gaze: bool = True,
        clock: Callable[[], float] | None = None,
    ) -> None:
        self.clock = clock or HostClock(resume.host_s if resume else 0.0)
        self._pairing = pairing
        self._on_event = on_event
        self._end = HostEnd(pairing.secret, participant, resume, want_gaze)
        self._alarm = Alarm()
        self._failed_attempts = 0
        self._finished = False

    @property
    def connected(self) -> bool:
        return self._end.connected

    def to_device_s(self, host_s: float) -> float | None:
        return self._end.clock.to_device_s(host_s) if self._end.clock.ready else None

    def to_host_s(self, device_s: float) -> float | None:
        return self._end.clock.to_host_s(device_s) if self._end.clock.ready else None

    def send(self, command: Command, on_device_clock: bool = False) -> None:
        """Queue a command. Teaching that cannot be sent within seconds is dropped; the rest waits for the device."""
        self._submit(QueuedCommand(command, self.clock(), on_device_clock))

    async def ask(self, command: Command) -> Answer:
        """Wait for a command's answer, or raise `RefusedError`. Cancelling withdraws it, if it is still unsent."""
        answers: asyncio.Queue[Answer] = asyncio.Queue(1)
        errand = QueuedCommand(command, self.clock(), on_answer=answers.put_nowait)
        self._submit(errand)
        try:
            answer = await answers.get()
        finally:
            self._end.withdraw(errand)
        if answer.refused:
            raise RefusedError(answer.text)
        return answer

    async def run(self) -> None:
        """Until `finish` or cancellation. An exception in `on_event` ends it too."""
        while not self._finished:
            try:
                transport, address = await self._open()
            except (OSError, UnicodeError) as error:
                self._end.disconnect(f"cannot reach {self._pairing.address}: {error}")
                self._deliver()
            else:
                with closing(transport):
                    await self._converse(transport, address)
            if not self._finished:
                await asyncio.sleep(RETRY_S)

    async def finish(self, timeout_s: float = FINISH_TIMEOUT_S) -> None:
        """Tell the device to stop, hand over its last samples, and make `run` return."""
        if self.connected:
            with suppress(TimeoutError, RefusedError):
                async with asyncio.timeout(timeout_s):
                    await self.ask(WantGaze(False))
                    stopped_s = self.clock()
                    while self.connected and not self._end.has_everything_up_to(stopped_s):
                        await asyncio.sleep(_FINISH_POLL_S)
        self._finished = True
        self._alarm.ring()

    def _submit(self, errand: QueuedCommand) -> None:
        self._end.submit(errand)
        self._alarm.ring()

    async def _open(self) -> tuple[asyncio.DatagramTransport, Address]:
        """A name may have several addresses. They are tried in turn, IPv4 first."""
        loop = asyncio.get_running_loop()
        turn, self._failed_attempts = self._failed_attempts, self._failed_attempts + 1
        found = sorted(await loop.getaddrinfo(self._pairing.address, self._pairing.port, type=socket.SOCK_DGRAM))
        family, *_, address = found[turn % len(found)]
        # A device with both Ethernet and Wi-Fi may answer from its other address. QUIC's keys say who sent a packet.
        port = Port(lambda data, _: self._end.receive(data, address, self.clock()), self._alarm)
        anywhere = "0.0.0.0" if family == socket.AF_INET else "::"  # Windows cannot read from an unbound socket
        transport, _ = await loop.create_datagram_endpoint(lambda: port, local_addr=(anywhere, 0))
        return transport, address

    async def _converse(self, transport: asyncio.DatagramTransport, address: Address) -> None:
        self._end.connect(address, self.clock())
        try:
            while not self._finished:
                send_all(transport, self._end.transmit(self.clock()))
                self._deliver()
                if self._end.needs_connection:
                    return
                if self.connected:
                    self._failed_attempts = 0
                await self._alarm.wait(self._end.wake_s - self.clock())
            self._deliver()
        finally:
            send_all(transport, self._end.say_goodbye(self.clock()))

    def _deliver(self) -> None:
        for event in self._end.take_events():
            self._on_event(event)
