"""The board's temperature and throttling. What cannot be read is None, never zero."""

import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path

THERMAL_ZONE = Path("/sys/class/thermal/thermal_zone0/temp")
_POLL_S = 5.0
_CAUSES = ("undervoltage", "frequency capped", "throttled", "soft temperature limit")  # bits 0 to 3
_PAST_SHIFT = 16


@dataclass(frozen=True)
class BoardHealth:
    temperature_c: float | None = None
    throttling: tuple[str, ...] | None = None
    throttled_since_boot: tuple[str, ...] = ()


def read_health() -> BoardHealth:
    try:
        temperature_c = int(THERMAL_ZONE.read_text()) / 1000
    except (OSError, ValueError):
        temperature_c = None
    try:
        answer = subprocess.run(["vcgencmd", "get_throttled"], capture_output=True, text=True, timeout=2, check=True)
        bits = int(answer.stdout.partition("=")[2], 16)
    except (OSError, ValueError, subprocess.SubprocessError):
        return BoardHealth(temperature_c)
    return BoardHealth(temperature_c, _causes(bits), _causes(bits >> _PAST_SHIFT))


def _causes(bits: int) -> tuple[str, ...]:
    return tuple(cause for bit, cause in enumerate(_CAUSES) if bits >> bit & 1)


class HealthMonitor:
    """Keeps `latest` fresh from a thread, since asking the firmware takes longer than a frame."""

    def __init__(self) -> None:
        self.latest = BoardHealth()
        self._closed = threading.Event()
        threading.Thread(target=self._poll, name="health", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _poll(self) -> None:
        while not self._closed.is_set():
            self.latest = read_health()
            self._closed.wait(_POLL_S)
