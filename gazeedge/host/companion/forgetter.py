"""Carrying out the orders to forget a span of time in this computer's files."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from gazeedge.errors import UserError
from gazeedge.host.companion.learner_states import LearnerStates
from gazeedge.host.companion.orders.machine import ForgetRecordings
from gazeedge.host.companion.orders.sender import OrderSender
from gazeedge.host.companion.recorder import Recorder


class RecordingForgetter:
    """It forgets in the open recording. Whoever knows of other files sets `elsewhere`, which is told the open one."""

    def __init__(self, recorder: Recorder, orders: OrderSender, learner_states: LearnerStates) -> None:
        self.elsewhere: Callable[[ForgetRecordings, Path | None], int] = lambda *_: 0
        self._recorder, self._orders, self._learner_states = recorder, orders, learner_states
        self._running = asyncio.Lock()

    async def run_due(self) -> int:
        """Returns the number of samples removed. An order that fails stays pending, and is due again later."""
        async with self._running:
            return await self._orders.forget_recordings(self._forget)

    async def _forget(self, span: ForgetRecordings) -> int:
        """The other files are tried even if the open one fails. On the recorder's thread, none is opened meanwhile."""
        recorder, samples, failures = self._recorder, 0, []
        await recorder.flush()  # which opens a file that is to be continued
        for forget in (
            lambda: recorder.forget(span.start_s, span.end_s),
            lambda: recorder.with_writer(lambda writer: self.elsewhere(span, writer.path if writer else None)),
        ):
            try:
                samples += await forget()
            except (UserError, OSError) as error:
                failures.append(str(error))
        self._learner_states.outdate()
        if failures:
            raise UserError("; ".join(dict.fromkeys(failures)))
        return samples
