"""The host's link, on asyncio. It reconnects for ever, looking the device's name up afresh each time."""

import asyncio
import math
import socket
from collections.abc import Callable
from contextlib import closing, suppress

from gazeedge.errors import UserError
from gazeedge.link.channel import Address, Packet
from gazeedge.link.clock import HostClock
from gazeedge.link.commands import Answer, Command, WantGaze
from gazeedge.link.events import Event, StreamPosition
from gazeedge.link.host_end import HostEnd
from gazeedge.link.outbox import QueuedCommand
from gazeedge.link.pairing import Pairing
from gazeedge.link.udp import Alarm, Port, explained, send_all

RETRY_S = 0.5
ANSWER_TIMEOUT_S = 10.0
FINISH_TIMEOUT_S = 3.0
PARTICIPANT_CHANGED = "the participant has changed"
_FINISH_POLL_S = 0.02


class RefusedError(UserError):
    """A command was not carried out."""


class HostLink:
    """The link for one participant at a time. Events go to `on_event`. Only `clock` may be used from other threads."""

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
        self.pairing = pairing
        self._on_event = on_event
        self._end = HostEnd(pairing.secret, participant, resume, want_gaze)
        self._alarm = Alarm()
        self._goodbye: list[Packet] = []  # for the connection that has just been left
        self._wake_s = math.inf  # what the alarm was last set for
        self._failed_attempts = 0
        self._finished = self._redial = False

    @property
    def connected(self) -> bool:
        return self._end.connected

    @property
    def down_because(self) -> str | None:
        return None if self.connected else self._end.down_because

    def to_device_s(self, host_s: float) -> float | None:
        return self._end.clock.to_device_s(host_s) if self._end.clock.ready else None

    def to_host_s(self, device_s: float) -> float | None:
        return self._end.clock.to_host_s(device_s) if self._end.clock.ready else None

    def send(self, command: Command, on_device_clock: bool = False) -> None:
        """Queue a command. Teaching that cannot be sent within seconds is dropped; the rest waits for the device."""
        self._submit(QueuedCommand(command, self.clock(), on_device_clock))

    def send_order(self, order_id: str, command: Command) -> None:
        """Send an order while connected. It is never resent: either `Answered` or `Disconnected` follows."""
        self._end.submit_order(order_id, command, self.clock())
        self._alarm.ring()

    async def ask(self, command: Command, timeout_s: float = ANSWER_TIMEOUT_S) -> Answer:
        """A command's answer. Raises `RefusedError`, or `UserError` if the device is out of reach or does not answer.

        A command that gets no answer may still have been carried out. If that matters, give it as an order.
        A long answer is waited for as long as each `timeout_s` brings more of it.
        """
        if not self.connected:
            raise UserError(f"the device is not connected ({self.pairing.address}: {self._end.down_because})")
        answered: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        end, queued = self._end, QueuedCommand(command, self.clock(), on_answer=answered.set_result)
        self._submit(queued)
        try:
            while not answered.done():
                had_bytes = len(queued.payload)
                await asyncio.wait([answered], timeout=timeout_s)
                if not answered.done() and len(queued.payload) <= had_bytes:
                    raise UserError(f"the device ({self.pairing.address}) did not answer; try again")
        finally:
            end.withdraw(queued)
        answer = answered.result()
        if answer.refused:
            raise RefusedError(answer.text)
        return answer

    async def run(self) -> None:
        """Until `finish` or cancellation. An exception in `on_event` ends it too."""
        while not self._finished:
            self._redial = False
            try:
                transport, address = await self._open()
            except (OSError, UnicodeError) as error:
                self._end.disconnect(f"cannot reach {self.pairing.address}: {explained(error)}")
                self._deliver()
            else:
                with closing(transport):
                    await self._converse(transport, address)
            if not (self._finished or self._redial):
                await asyncio.sleep(RETRY_S)

    async def drain(self, timeout_s: float = FINISH_TIMEOUT_S) -> bool:
        """Tell the device to stop tracking, and hand over its last samples. Says whether all that was done."""
        with suppress(TimeoutError, UserError):
            async with asyncio.timeout(timeout_s):
                await self.ask(WantGaze(False))
                stopped_s = self.clock()
                while self.connected and not self._end.has_everything_up_to(stopped_s):
                    await asyncio.sleep(_FINISH_POLL_S)
                return self.connected
        return False

    async def finish(self, timeout_s: float = FINISH_TIMEOUT_S) -> None:
        """Drain the link, and make `run` return."""
        await self.drain(timeout_s)
        self._finished = True
        self._alarm.ring()

    def set_pairing(self, pairing: Pairing, reason: str = "the pairing has changed") -> None:
        """Leave the present device, if any, and connect with this pairing."""
        self._hang_up(reason)
        self.pairing, self._failed_attempts = pairing, 0
        self._end.use_secret(pairing.secret)

    def set_participant(self, participant: str | None) -> None:
        """Connect afresh for another participant, not yet asking for gaze. No command or sample is carried over."""
        end = HostEnd(self.pairing.secret, participant, want_gaze=False)
        self._hang_up(PARTICIPANT_CHANGED)
        self._end = end

    def _hang_up(self, reason: str) -> None:
        self._goodbye += self._end.say_goodbye(self.clock(), reason)
        self._redial = True
        self._deliver()
        self._alarm.ring()

    def _submit(self, queued: QueuedCommand) -> None:
        self._end.submit(queued)
        self._alarm.ring()

    async def _open(self) -> tuple[asyncio.DatagramTransport, Address]:
        """A name may have several addresses. They are tried in turn, IPv4 first."""
        loop = asyncio.get_running_loop()
        turn, self._failed_attempts = self._failed_attempts, self._failed_attempts + 1
        found = sorted(await loop.getaddrinfo(self.pairing.address, self.pairing.port, type=socket.SOCK_DGRAM))
        family, *_, address = found[turn % len(found)]
        # A device with both Ethernet and Wi-Fi may answer from its other address. QUIC's keys say who sent a packet.
        port = Port(lambda data, _: self._receive(data, address), self._note_error)
        anywhere = "0.0.0.0" if family == socket.AF_INET else "::"  # Windows cannot read from an unbound socket
        transport, _ = await loop.create_datagram_endpoint(lambda: port, local_addr=(anywhere, 0))
        return transport, address

    async def _converse(self, transport: asyncio.DatagramTransport, address: Address) -> None:
        self._end.connect(address, self.clock())
        try:
            while not (self._finished or self._redial):
                send_all(transport, self._end.transmit(self.clock()))
                self._deliver()
                if self._end.needs_connection:
                    return
                if self.connected:
                    self._failed_attempts = 0
                self._wake_s = self._end.wake_s
                await self._alarm.wait(self._wake_s - self.clock())
            self._deliver()
        finally:
            goodbye, self._goodbye = self._goodbye, []
            send_all(transport, goodbye + self._end.say_goodbye(self.clock(), self._end.down_because))

    def _receive(self, data: bytes, address: Address) -> None:
        """Most packets are one sample, and are dealt with here: waking `_converse` would cost as much again."""
        try:
            self._end.receive(data, address, self.clock())
            self._deliver()
        except Exception as error:  # noqa: BLE001 - it ends `run`, where asyncio would only log it
            self._alarm.fail(error)
        if not self._end.quiet or self._end.wake_s != self._wake_s:
            self._alarm.ring()

    def _note_error(self, text: str) -> None:
        self._end.network_error = text

    def _deliver(self) -> None:
        for event in self._end.take_events():
            self._on_event(event)
