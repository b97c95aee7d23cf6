"""systemd's notification protocol, as in sd_notify(3). Outside systemd it does nothing."""

import logging
import math
import socket
from collections.abc import Mapping

log = logging.getLogger(__name__)

_FEEDS_PER_TIMEOUT = 4


class Notifier:
    """Tells systemd that the service is ready, alive or stopping."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        address = environment.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._feed_every_s = int(environment.get("WATCHDOG_USEC", 0)) / 1e6 / _FEEDS_PER_TIMEOUT
        self._next_feed_s = -math.inf if self._feed_every_s else math.inf
        self._status = ""

    def ready(self) -> None:
        self._send("READY=1")

    def feed_watchdog(self, now_s: float) -> None:
        """Call it from the frame loop alone, so that a stuck loop is what gets the service restarted."""
        if now_s >= self._next_feed_s:
            self._next_feed_s = now_s + self._feed_every_s
            self._send("WATCHDOG=1")

    def status(self, text: str) -> None:
        if text != self._status:
            self._status = text
            log.info("%s", text)
            self._send(f"STATUS={text}")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def _send(self, message: str) -> None:
        if not self._address:
            return
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(message.encode(), socket.MSG_DONTWAIT, self._address)
        except OSError as error:
            log.warning("systemd was not told %s: %s", message, error.strerror)
