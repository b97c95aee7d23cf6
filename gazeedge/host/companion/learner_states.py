"""Storing what the device had learnt, so that gaze can be computed again from a recording."""

from collections.abc import Callable
from contextlib import suppress

from gazeedge.errors import UserError
from gazeedge.host.companion.recorder import Recorder
from gazeedge.link.commands import TakeSnapshot
from gazeedge.link.host import HostLink


class LearnerStates:
    """One state is stored for each file, each of the device's boots, and each time that learning is taken back."""

    def __init__(self, clock: Callable[[], float], link: HostLink, recorder: Recorder) -> None:
        self._clock, self._link, self._recorder = clock, link, recorder
        self._stored: object = None
        self._edition = 0

    def outdate(self) -> None:
        """A state that is on its way may hold what must be forgotten, or be another participant's."""
        self._edition += 1

    async def store_if_due(self, boot: str | None) -> None:
        writer = self._recorder.destination.writer
        wanted = writer, boot, self._edition
        if writer is None or wanted == self._stored:
            return
        with suppress(UserError):  # it is asked for again
            t_s, answer = self._clock(), await self._link.ask(TakeSnapshot())
            if wanted[-1] == self._edition:
                self._recorder.write(lambda writer: writer.add_learner_state(t_s, answer.payload))
                self._stored = wanted
