"""The orders that the device has carried out, so that each takes effect once and a host can learn its outcome.

Each is an empty file, which needs no free block on a full disk. An order that a host never sends twice is written down
before it is begun, so that one cut short by a crash is finished at the next start.
"""

import logging
from collections import deque
from contextlib import suppress
from pathlib import Path

from msgspec import DecodeError, Struct, msgpack

from gazeedge.errors import UserError
from gazeedge.files import atomic_file, flush_folder
from gazeedge.link.commands import OrderId, ParticipantCode, Pause, Reset, SetRig

CAPACITY = 256  # a guess: far more than one host gives while another waits for an outcome

log = logging.getLogger(__name__)


class BegunOrder(Struct, frozen=True):
    order_id: OrderId
    participant: ParticipantCode | None
    command: Pause | Reset | SetRig
    version: int = 1


class OrderLog:
    """A disk that refuses stops no order. The outcome is then remembered only until the service restarts."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._begun = folder, folder / "begun"
        self._files = deque(sorted(folder.glob("1-" + "[0-9]" * 9 + "-*")))  # format, number, order
        self._done_unsaved: deque[str] = deque(maxlen=CAPACITY)
        self._withdrawn: deque[str] = deque(maxlen=CAPACITY)

    def is_done(self, order_id: str) -> bool:
        return order_id in self._done_unsaved or any(path.name.endswith(order_id) for path in self._files)

    def is_withdrawn(self, order_id: str) -> bool:
        return order_id in self._withdrawn

    def withdraw(self, order_id: str) -> None:
        self._withdrawn.append(order_id)

    def begin(self, order: BegunOrder) -> None:
        with suppress(OSError, UserError):
            self._folder.mkdir(exist_ok=True)
            with atomic_file(self._begun) as scratch:
                scratch.write_bytes(msgpack.encode(order))

    def take_begun(self) -> BegunOrder | None:
        """The order that was under way when the service last ended, if any. It is given out once."""
        try:
            order = msgpack.decode(self._begun.read_bytes(), type=BegunOrder)
        except (OSError, DecodeError, UserError):
            order = None
        self.end()
        return order if order and not self.is_done(order.order_id) else None

    def end(self) -> None:
        with suppress(OSError):
            self._begun.unlink(missing_ok=True)

    def note_done(self, order_id: str, on_disk: bool = True) -> None:
        if not on_disk:
            self._done_unsaved.append(order_id)
            return
        number = int(self._files[-1].name.split("-")[1]) + 1 if self._files else 0
        self._files.append(self._folder / f"1-{number:09}-{order_id}")
        oldest = self._files.popleft() if len(self._files) > CAPACITY else None
        try:
            if oldest:
                oldest.unlink(missing_ok=True)
            self._folder.mkdir(exist_ok=True)
            self._files[-1].touch()
            flush_folder(self._folder)
        except OSError as error:
            log.warning("An order's outcome was not saved: %s", error.strerror)
