"""Following the gaze while targets are on the screen."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from gazeedge.host.companion.core import Companion
from gazeedge.host.companion.device_view import NO_RIG
from gazeedge.host.companion.feed import Subscription
from gazeedge.host.recording.writer import RecordingWriter
from gazeedge.host.validation.results import Result, evaluate
from gazeedge.link.events import Live
from gazeedge.records import Target
from gazeedge.rig import Rig

POLL_S = 0.05
LATE_S = 0.5  # the longest that a sample is waited for


def obstacle(companion: Companion) -> str | None:
    """Why gaze cannot be measured now, if so."""
    state = companion.state()
    if not (state.connected and state.hello):
        return "The device is not connected."
    if not state.hello.rig:
        return NO_RIG
    if state.paused:
        return "Tracking is paused. Resume it first."
    return "It is outside the study's recording hours." if state.off_hours else None


class ValidationSession:
    """Times are host time. `obstacle` is the first one met; the figures then say nothing of the tracker."""

    def __init__(self, companion: Companion, rig: Rig, subscription: Subscription[Live]) -> None:
        self.rig, self.obstacle = rig, obstacle(companion)
        self._companion, self._subscription = companion, subscription
        self._participant = companion.participant
        self._targets: list[Target] = []
        self._lives: list[Live] = []

    async def watch(self, target: Target) -> None:
        """Return when the target's time is over."""
        self._targets.append(target)
        while (left_s := target.end_s - self._companion.clock()) > 0:
            await self._collect(min(left_s, POLL_S))

    async def result(self) -> Result:
        """The figures of the targets watched since the last result."""
        targets, self._targets = self._targets, []
        end_s = targets[-1].end_s if targets else 0.0
        while self._companion.clock() < end_s + LATE_S and not (self._lives and self._lives[-1].host_s >= end_s):
            await self._collect(POLL_S)
        lives, self._lives = self._lives, []
        return await asyncio.to_thread(evaluate, self.rig, targets, lives)

    def record(self, result: Result) -> None:
        """Looks that are left out of the means are not stored: they would count as the participant's accuracy."""

        def write(writer: RecordingWriter) -> None:
            for point in points:
                writer.add_validation(point)

        points = [point for look in result.looks if not look.left_out for point in look.points()]
        self._companion.recorder.write(write)

    async def _collect(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
        self._lives += self._subscription.drain()
        self.obstacle = self.obstacle or obstacle(self._companion)
        if self._companion.participant != self._participant:
            self.obstacle = "The participant was switched."


@contextmanager
def validating(companion: Companion, rig: Rig) -> Iterator[ValidationSession]:
    """Nothing on the screen teaches inside this block, and no click."""
    with companion.teaching.own_display(), companion.samples.subscribe() as subscription:
        yield ValidationSession(companion, rig, subscription)
