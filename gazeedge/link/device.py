"""The device's link, for a synchronous frame loop: the network has its own thread, and no call here waits for it."""

import math
import select
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Self

from gazeedge.errors import UserError
from gazeedge.link.backlog import BACKLOG_ENTRIES, backlog_entries_at
from gazeedge.link.commands import Answer, Teaching
from gazeedge.link.device_end import DeviceEnd, ReceivedCommand
from gazeedge.link.messages import DeviceStatus, Hello, Item
from gazeedge.link.pairing import DEFAULT_PORT
from gazeedge.link.udp import MIN_WAIT_S

__all__ = ["DeviceLink", "ReceivedCommand"]

HOLD_S, MAX_HOLD_S = 0.2, 0.3  # for what is not urgent; in between, it can go with the answer to a probe
_MAX_READ_BYTES = 2048  # more than any of our packets
_DONE = Answer()


class DeviceLink:
    """A context manager. `clock` must be the one that stamps the frames."""

    def __init__(
        self,
        secret: bytes,
        hello: Hello,
        *,
        address: str = "",
        port: int = DEFAULT_PORT,
        frame_rate_hz: float = 60.0,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._end = DeviceEnd(secret, hello, backlog_entries_at(frame_rate_hz))
        self._clock = clock
        self._socket = _bind(address, port)
        self.port: int = self._socket.getsockname()[1]
        self._calls: deque[Callable[[], None]] = deque()  # for the network's thread
        self._orders: deque[ReceivedCommand] = deque()  # for the frame loop
        self._gaze_wanted = self._host_silent = self._stopping = False
        self._news = threading.Event()
        self._bell, self._bell_push = socket.socketpair()  # wakes the network's thread
        self._bell_push.setblocking(False)
        self._socket.setblocking(False)
        self._thread = ThreadPoolExecutor(1, "link")

    def __enter__(self) -> Self:
        self._serving = self._thread.submit(self._serve)
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self._ring()
        self._thread.shutdown()
        for each in (self._socket, self._bell, self._bell_push):
            each.close()
        self._serving.result()

    @property
    def gaze_wanted(self) -> bool:
        """Read it before `take_orders`, so that the participant is selected before their first frame."""
        return self._gaze_wanted

    @property
    def host_silent(self) -> bool:
        return self._host_silent

    @property
    def host_offset_s(self) -> float | None:
        """Host time less the device's, to within the network's delay. None until a host has had gaze."""
        return self._end.host_offset_s

    def take_orders(self) -> list[ReceivedCommand]:
        """Each must be answered. If the network's thread has failed, its exception is raised here."""
        if self._serving.done():
            self._serving.result()
        return [self._orders.popleft() for _ in range(len(self._orders))]

    def wait_for_orders(self, timeout_s: float) -> None:
        """For an idle loop: sleep until there may be an order, or `gaze_wanted` may have changed."""
        self._news.wait(timeout_s)
        self._news.clear()

    def answer(self, order: ReceivedCommand, answer: Answer = _DONE) -> None:
        """The answer to teaching waits for the next sample's packet, since no host waits for it."""
        self._call(partial(self._end.answer, order, answer), urgent=not isinstance(order.command, Teaching))

    def publish(self, item: Item, participant: str | None, urgent: bool = True) -> None:
        """Items that are not urgent wait to share a packet, and a waking of the thread."""
        self._call(partial(self._end.publish, item, participant), urgent)

    def report(self, status: DeviceStatus, urgent: bool = True) -> None:
        self._call(partial(self._end.report, status), urgent)

    def introduce(self, hello: Hello) -> None:
        self._call(partial(self._end.introduce, hello))

    def _call(self, call: Callable[[], None], urgent: bool = True) -> None:
        if len(self._calls) >= BACKLOG_ENTRIES:
            raise RuntimeError("the link's thread has stalled")
        self._calls.append(call)
        if urgent:
            self._ring()

    def _ring(self) -> None:
        with suppress(BlockingIOError):  # it has been rung often enough
            self._bell_push.send(b".")

    def _serve(self) -> None:
        """A bare `select`, since asyncio would cost more for each sample than QUIC does."""
        held_until_s = -math.inf
        while not self._stopping:
            wait_s = min(max(self._end.wake_s - self._clock(), MIN_WAIT_S), MAX_HOLD_S)
            ready, _, _ = select.select([self._socket, self._bell], [], [], wait_s)
            if self._bell in ready:
                self._bell.recv(_MAX_READ_BYTES)
            if self._bell in ready or self._clock() >= held_until_s:
                held_until_s = self._clock() + HOLD_S
                self._make_calls()
            if self._socket in ready:
                with suppress(OSError):  # errors of the network are left to QUIC, to which they are lost packets
                    self._end.receive(*self._socket.recvfrom(_MAX_READ_BYTES), self._clock())
            self._turn()
        self._make_calls()
        self._turn()
        self._end.close()
        self._turn()

    def _make_calls(self) -> None:
        for _ in range(len(self._calls)):
            self._calls.popleft()()

    def _turn(self) -> None:
        for data, address in self._end.transmit(self._clock()):
            with suppress(OSError):
                self._socket.sendto(data, address)
        orders, self._host_silent = self._end.take_orders(), self._end.host_silent
        if orders or self._gaze_wanted != self._end.gaze_wanted:
            self._orders.extend(orders)
            self._gaze_wanted = self._end.gaze_wanted
            self._news.set()


def _bind(address: str, port: int) -> socket.socket:
    """An empty address means every interface, on IPv6 as well where the system has it."""
    ipv6 = ":" in address or (not address and socket.has_dualstack_ipv6())
    udp = socket.socket(socket.AF_INET6 if ipv6 else socket.AF_INET, socket.SOCK_DGRAM)
    try:
        if ipv6:
            udp.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, False)
        udp.bind((address, port))
    except OSError as error:
        udp.close()
        raise UserError(
            f"cannot listen on UDP {address or '*'}:{port}: {error.strerror}; "
            "stop the service if it is already running, or choose another port"
        ) from error
    return udp
