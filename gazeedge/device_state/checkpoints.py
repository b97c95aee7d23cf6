"""Earlier states of a profile, so that forgetting a span of time can go back to before it.

A checkpoint is a hard link to a saved profile, so it costs no write. Its name says until when it learnt. At most
`CAPACITY` are kept, further apart the older they are.
"""

import math
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

CAPACITY = 16  # a guess: after a month of saves, going back loses at most three times what was asked for
_FORMAT = "1"


class DeviceMoment(Struct, frozen=True):
    """A time on the device's clock, which means something only in that run of the service, and as host time."""

    run: str
    device_s: float
    host_s: float

    def is_before(self, other: "DeviceMoment") -> bool:
        return self.device_s < other.device_s if self.run == other.run else self.host_s < other.host_s


class Checkpoint(Struct, frozen=True):
    number: int
    until: DeviceMoment
    path: Path


def checkpoints(folder: Path) -> list[Checkpoint]:
    """Oldest first."""
    found = []
    for path in folder.glob(f"{_FORMAT}_*"):
        with suppress(ValueError):
            _, number, run, device_s, host_s = path.name.split("_")
            found.append(Checkpoint(int(number), DeviceMoment(run, float(device_s), float(host_s)), path))
    return sorted(found, key=lambda checkpoint: checkpoint.number)


def add_checkpoint(folder: Path, profile: Path, until: DeviceMoment) -> None:
    kept = checkpoints(folder)
    number = kept[-1].number + 1 if kept else 0
    folder.mkdir(exist_ok=True)
    (folder / f"{_FORMAT}_{number}_{until.run}_{until.device_s!r}_{until.host_s!r}").hardlink_to(profile)
    while len(kept) >= CAPACITY:
        kept.pop(_least_useful([each.until.host_s for each in kept] + [until.host_s])).path.unlink()


def _least_useful(times_s: list[float]) -> int:
    """The one whose loss leaves the shortest hole for its age. It is never the first or the last."""

    def hole(index: int) -> float:
        age_s = abs(times_s[-1] - times_s[index + 1])
        return abs(times_s[index + 1] - times_s[index - 1]) / age_s if age_s else math.inf

    return min(range(1, len(times_s) - 1), key=hole)
