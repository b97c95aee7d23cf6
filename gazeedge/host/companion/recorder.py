"""The companion's recording: a bounded queue, and the thread that keeps SQLite off the event loop."""

import asyncio
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from gazeedge.host.companion.recording_file import RecordingFile, Write
from gazeedge.host.companion.uptime import HostMoment
from gazeedge.host.recording.entries import Anchor, Gap, GapReason, StudyTerms
from gazeedge.host.recording.writer import FLUSH_INTERVAL_S, RecordingWriter
from gazeedge.link.events import Recorded
from gazeedge.link.messages import Hello

MAX_WAITING_SAMPLES = 60_000  # a quarter of an hour's, should the disk hang
MAX_WAITING = 2 * MAX_WAITING_SAMPLES
SWITCH_SLACK_S = 30.0  # the change of file comes a little after the end of its span

T = TypeVar("T")


class Recorder:
    """Records to `path`, or nowhere. Everything happens in the order in which it was asked for.

    `span_s` is the time that the file stands for. Gaps are cut to it, and samples from outside it are dropped.
    """

    def __init__(
        self,
        clock: Callable[[], float],
        path: Path | None = None,
        study: StudyTerms | None = None,
        utc: Callable[[], float] = time.time,
        on_open: Callable[[Path], None] | None = None,
        uptime: Callable[[], HostMoment] | None = None,
    ) -> None:
        """With `uptime`, a closed file's last minutes can be found and forgotten whatever is done to the date."""
        self.destination = RecordingFile(clock, utc, path, study, on_open, uptime)
        self._rig_known = False
        self.span_s = (-math.inf, math.inf)
        self._thread = ThreadPoolExecutor(1, "recorder")
        self._waiting: list[Callable[[], object]] = []
        self._overflow: Gap | None = None
        self._capture_zero_s = 0.0

    @property
    def will_keep(self) -> bool:
        """Whether what is written now reaches a file. None can be made until the device has told its rig."""
        file = self.destination
        return file.wanted and not file.problem and (file.writer is not None or self._rig_known)

    def describe(self, hello: Hello) -> None:
        """Take the rig and settings of the samples that follow."""
        self._rig_known = hello.rig is not None
        self._capture_zero_s = (hello.source == "capture" and hello.source_zero_s) or 0.0
        self._waiting.append(partial(self.destination.describe, hello, self.destination.now()))

    def write(self, write: Write) -> None:
        """Have `write` called with the writer, on the recorder's thread, if there is a recording. Never blocks."""
        if len(self._waiting) < MAX_WAITING:
            self._waiting.append(partial(self.destination.write, write))

    def add_sample(self, event: Recorded) -> None:
        place, sample = event.place, event.sample
        if not self.span_s[0] <= place.host_s < self.span_s[1] + SWITCH_SLACK_S:
            return
        if len(self._waiting) >= MAX_WAITING_SAMPLES:
            start_s = self._overflow.start_s if self._overflow else place.host_s
            self._overflow = Gap(start_s, place.host_s, GapReason.WRITE_FAILED)
            return
        if self._capture_zero_s:
            sample = replace(sample, features=replace(sample.features, t_s=sample.t_s - self._capture_zero_s))
        self.write(lambda writer: writer.add_sample(place.host_s, place.boot, place.seq, sample))

    def add_gap(self, gap: Gap) -> None:
        cut = Gap(max(gap.start_s, self.span_s[0]), min(gap.end_s, self.span_s[1]), gap.reason)
        if cut.start_s <= cut.end_s:
            self.write(lambda writer: writer.add_gap(cut))

    async def switch(
        self, path: Path | None, study: StudyTerms | None = None, between: Callable[[Anchor], None] | None = None
    ) -> None:
        """Close the present file, and go on in another or, with None, in none.

        `between` is called on the recorder's thread while no file is open, with the moment of the switch.
        """
        await self._in_turn(partial(self.destination.switch, path, study, self.destination.now(), between))

    async def forget(self, start_s: float, end_s: float) -> int:
        """Remove a span from the file, and from what is waiting for one. Returns the number of samples removed."""

        def forget(writer: RecordingWriter | None) -> int:
            if writer:
                return writer.forget(start_s, end_s)
            self.destination.write(lambda later: later.forget(start_s, end_s))
            return 0

        return await self.with_writer(forget)

    async def with_writer(self, work: Callable[[RecordingWriter | None], T]) -> T:
        """Do slow work, such as forgetting, on the recorder's thread. Its errors are raised here."""
        return await self._in_turn(lambda: work(self.destination.writer))

    async def flush(self) -> None:
        await self._in_turn(self.destination.flush)

    async def run(self) -> None:
        while True:
            await asyncio.sleep(FLUSH_INTERVAL_S)
            await self.flush()

    async def close(self) -> None:
        """Raises `UserError` if the last writes did not reach the disk."""
        try:
            await self.switch(None)
        finally:
            self._thread.shutdown(wait=False)

    async def _in_turn(self, work: Callable[[], T]) -> T:
        if self._overflow:
            self.add_gap(self._overflow)
        earlier, self._waiting, self._overflow = self._waiting, [], None

        def catch_up_and_work() -> T:
            self.destination.check_in_place()
            for step in earlier:
                step()
            return work()

        # A cancelled caller must not take the earlier writes with it.
        return await asyncio.shield(asyncio.wrap_future(self._thread.submit(catch_up_and_work)))
