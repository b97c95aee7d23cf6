"""The device's link, for a synchronous frame loop: the network has its own thread, and no call here waits for it."""

import asyncio
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Self

from gazeedge.errors import UserError
from gazeedge.link.backlog import BACKLOG_ENTRIES
from gazeedge.link.commands import Answer
from gazeedge.link.device_end import DeviceEnd, Order
from gazeedge.link.messages import DeviceStatus, Hello, Item
from gazeedge.link.pairing import DEFAULT_PORT
from gazeedge.link.udp import Alarm, Port, send_all

__all__ = ["DeviceLink", "Order"]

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
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._end = DeviceEnd(secret, hello)
        self._clock = clock
        self._socket = _bind(address, port)
        self.port: int = self._socket.getsockname()[1]
        self._calls: deque[Callable[[], None]] = deque()  # for the network's thread
        self._orders: deque[Order] = deque()  # for the frame loop
        self._gaze_wanted = self._stopping = False
        self._news = threading.Event()
        self._alarm = Alarm()
        self._loop = asyncio.new_event_loop()
        self._thread = ThreadPoolExecutor(1, "link")

    def __enter__(self) -> Self:
        self._serving = self._thread.submit(lambda: self._loop.run_until_complete(self._serve()))
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self._loop.call_soon_threadsafe(self._alarm.ring)
        self._thread.shutdown()
        self._loop.close()
        self._serving.result()

    @property
    def gaze_wanted(self) -> bool:
        """Read it before `take_orders`, so that the participant is selected before their first frame."""
        return self._gaze_wanted

    def take_orders(self) -> list[Order]:
        """Each must be answered. If the network's thread has failed, its exception is raised here."""
        if self._serving.done():
            self._serving.result()
        return [self._orders.popleft() for _ in range(len(self._orders))]

    def wait_for_orders(self, timeout_s: float) -> None:
        """For an idle loop: sleep until there may be an order, or `gaze_wanted` may have changed."""
        self._news.wait(timeout_s)
        self._news.clear()

    def answer(self, order: Order, answer: Answer = _DONE) -> None:
        self._call(partial(self._end.answer, order, answer))

    def publish(self, item: Item, participant: str | None) -> None:
        self._call(partial(self._end.publish, item, participant))

    def report(self, status: DeviceStatus) -> None:
        self._call(partial(self._end.report, status))

    def introduce(self, hello: Hello) -> None:
        self._call(partial(self._end.introduce, hello))

    def _call(self, call: Callable[[], None]) -> None:
        if len(self._calls) >= BACKLOG_ENTRIES:
            raise RuntimeError("the link's thread has stalled")
        self._calls.append(call)
        self._loop.call_soon_threadsafe(self._alarm.ring)

    async def _serve(self) -> None:
        port = Port(lambda data, address: self._end.receive(data, address, self._clock()), self._alarm)
        transport, _ = await self._loop.create_datagram_endpoint(lambda: port, sock=self._socket)
        try:
            while not self._stopping:
                self._turn(transport)
                await self._alarm.wait(self._end.wake_s - self._clock())
            self._turn(transport)
            self._end.close()
            self._turn(transport)
        finally:
            transport.close()
            await asyncio.sleep(0)  # the socket closes on the loop's next turn

    def _turn(self, transport: asyncio.DatagramTransport) -> None:
        for _ in range(len(self._calls)):
            self._calls.popleft()()
        send_all(transport, self._end.transmit(self._clock()))
        orders = self._end.take_orders()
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
