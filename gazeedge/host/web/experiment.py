"""The calls by which an experiment says what it shows: markers, trials and targets."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from msgspec import Meta, Struct

from gazeedge.errors import UserError
from gazeedge.host.client import Noted
from gazeedge.host.companion.core import Companion
from gazeedge.host.web.call_table import CallTable
from gazeedge.host.web.leases import Leases

MAX_MARKER_CHARACTERS = 10_000
MAX_TARGET_S = 10.0
REMEMBERED_KEYS = 1000

Text = Annotated[str, Meta(max_length=MAX_MARKER_CHARACTERS)]


class Mark(Struct, frozen=True, forbid_unknown_fields=True):
    text: Text
    t_s: float | None = None  # when it was made, if that was before it was sent
    key: Annotated[str, Meta(max_length=64)] | None = None  # a marker that is sent again with its key is stored once


class StartTrial(Struct, frozen=True, forbid_unknown_fields=True):
    stimulus: Text = ""
    conditions: dict[Text, Text | int | float | bool] = {}


class EndTrial(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class ShowTarget(Struct, frozen=True, forbid_unknown_fields=True):
    x_px: float
    y_px: float
    duration_s: Annotated[float, Meta(gt=0, le=MAX_TARGET_S)] = 1.0
    start_s: float | None = None  # on arrival, if not given


class ExperimentCalls:
    """A marker or trial that cannot be stored does not stop the experiment. Its reply says so, and why."""

    def __init__(self, companion: Companion, calls: CallTable, leases: Leases) -> None:
        self._companion = companion
        self._marked: dict[str, Noted] = {}
        calls.add("mark", Mark, self._mark)
        calls.add("target", ShowTarget, self._target)
        calls.add("start-trial", StartTrial, self._start_trial)
        calls.add("end-trial", EndTrial, lambda _: companion.end_trial())
        leases.add("trial", StartTrial, self._trial)

    def _mark(self, request: Mark) -> Noted:
        if request.key in self._marked:
            return self._marked[request.key]
        now_s = self._companion.clock()
        try:
            noted = Noted(self._companion.mark(request.text, request.t_s).t_s, request.text)
        except UserError as error:
            return Noted(now_s, request.text, stored=False, problem=str(error))
        if request.key:
            self._marked[request.key] = noted
            if len(self._marked) > REMEMBERED_KEYS:
                del self._marked[next(iter(self._marked))]
        return noted

    def _target(self, request: ShowTarget) -> None:
        start_s = self._companion.clock() if request.start_s is None else request.start_s
        self._companion.target(request.x_px, request.y_px, start_s, start_s + request.duration_s)

    def _start_trial(self, request: StartTrial) -> Noted:
        conditions = {name: str(value) for name, value in request.conditions.items()}
        try:
            trial = self._companion.start_trial(request.stimulus, conditions)
        except UserError as error:
            return Noted(self._companion.clock(), request.stimulus, stored=False, problem=str(error))
        return Noted(trial.start_s, request.stimulus, number=trial.number)

    @asynccontextmanager
    async def _trial(self, request: StartTrial) -> AsyncIterator[Noted]:
        noted = self._start_trial(request)
        try:
            yield noted
        finally:
            current = self._companion.state().trial
            if current and (current.number, current.start_s) == (noted.number, noted.t_s):  # not one begun since
                self._companion.end_trial()
