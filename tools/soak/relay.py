"""A UDP relay on loopback that can lose everything, or only the device's answers."""

import select
import socket
import threading
from contextlib import suppress
from typing import Any, Literal

LOOPBACK = "127.0.0.1"
MAX_HOSTS = 16


class Relay:
    def __init__(self) -> None:
        self.device_port = 0
        self.losing: Literal["nothing", "answers", "everything"] = "nothing"
        self._front = _bound()
        self.port: int = self._front.getsockname()[1]
        self._backs: dict[Any, socket.socket] = {}  # by the host's address
        self._closing = False
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def close(self) -> None:
        self._closing = True
        self._thread.join()
        for each in (self._front, *self._backs.values()):
            each.close()

    def _run(self) -> None:
        while not self._closing:
            hosts = {back: address for address, back in self._backs.items()}
            for ready in select.select([self._front, *hosts], [], [], 0.2)[0]:
                with suppress(OSError):
                    data, sender = ready.recvfrom(2048)
                    if ready is self._front and self.losing != "everything":
                        self._back(sender).sendto(data, (LOOPBACK, self.device_port))
                    elif ready is not self._front and self.losing == "nothing":
                        self._front.sendto(data, hosts[ready])

    def _back(self, host: Any) -> socket.socket:
        back = self._backs[host] = self._backs.pop(host) if host in self._backs else _bound()
        if len(self._backs) > MAX_HOSTS:
            self._backs.pop(next(iter(self._backs))).close()
        return back


def _bound() -> socket.socket:
    udp = socket.socket(type=socket.SOCK_DGRAM)
    udp.bind((LOOPBACK, 0))
    return udp
