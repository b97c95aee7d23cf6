"""The companion's side of the validation: a command asks for one, and a page draws the targets that it is sent."""

import asyncio
import itertools
import math
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from gazeedge.errors import UserError
from gazeedge.host.companion.core import Companion
from gazeedge.host.validation.results import Result, last_showings
from gazeedge.host.validation.session import ValidationSession, obstacle, validating
from gazeedge.host.web.calls import Nothing
from gazeedge.host.web.display.covering import Covering
from gazeedge.host.web.display.sequences import ATTENTION_GETTERS, DOTS, TargetSequence, shuffled
from gazeedge.host.web.display.window import BrowserWindow, tracked_screen
from gazeedge.host.web.server import PageServer
from gazeedge.records import Target
from gazeedge.rig import Point, Rig

PAGE = "static/validate.html"
ANIMATED_ROUNDS = 2  # an attention getter that is missed is shown once more
DRAW_TIMEOUT_S = 10.0
LINGER_S = 1.0  # for the page to put its ribbon back
START_TIMEOUT_S = 900.0

STOPPED = "The validation was stopped before its end, and its figures were not kept."
RESULT_SHOWN = "A validation's result fills the screen, so no click or picture teaches. Press Esc there to end it."


class ValidationRequest(Struct, frozen=True, forbid_unknown_fields=True):
    calibrate: bool = False
    look_s: Annotated[float, Meta(ge=0.2, le=10)] = 1.0
    animated: bool = False

    @property
    def sequence(self) -> TargetSequence:
        return ATTENTION_GETTERS if self.animated else DOTS


class Briefing(Struct, frozen=True):
    """What the first card says."""

    seconds: float
    animated: bool


class ValidationOutcome(Struct, frozen=True):
    result: Result
    taught: int | None  # how many calibration targets could teach; None without a calibration
    recording: str | None


class Dot(Struct, frozen=True):
    """Fractions of the screen; the diameter is one of its width."""

    across: float
    down: float
    diameter: float
    settle_s: float
    animated: bool


class ValidationStep(Struct, frozen=True, omit_defaults=True):
    dot: Dot | None = None
    outcome: ValidationOutcome | None = None
    problem: str | None = None


@dataclass
class _Job:
    request: ValidationRequest
    ending: ValidationStep = field(default_factory=lambda: ValidationStep(problem=STOPPED))
    started: asyncio.Event = field(default_factory=asyncio.Event)
    drawn: asyncio.Event = field(default_factory=asyncio.Event)
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class ValidationPage:
    """Adds the validation's calls and its stream of `ValidationStep`s to a server. One validation runs at a time."""

    def __init__(self, companion: Companion, server: PageServer, any_screen: bool = False) -> None:
        self._companion, self._any_screen, self._covering = companion, any_screen, Covering(companion)
        self._job: _Job | None = None
        server.calls.add("validation-possible", ValidationRequest, self._check_possible)
        server.calls.add("validate", ValidationRequest, self._validate)
        server.calls.add("validation-ready", BrowserWindow, self._ready)
        server.calls.add("validation-drawn", Nothing, self._drawn)
        server.calls.add("validation-stop", Nothing, self._stop)
        server.streams["validation"] = self._steps

    def _check_possible(self, request: ValidationRequest) -> None:
        if self._job:
            raise UserError("Another validation is waiting or under way.")
        self._rig(request)

    async def _validate(self, request: ValidationRequest) -> ValidationOutcome:
        """It is cancelled if the command goes away."""
        self._check_possible(request)
        self._job = job = _Job(request)
        try:
            await asyncio.wait_for(job.started.wait(), START_TIMEOUT_S)
            await job.ended.wait()
        except TimeoutError as error:
            raise UserError(f"Nobody started the validation within {START_TIMEOUT_S / 60:.0f} minutes.") from error
        finally:
            self._job = None
        if job.ending.outcome is None:
            raise UserError(job.ending.problem)
        return job.ending.outcome

    def _ready(self, window: BrowserWindow) -> Briefing:
        request = self._waiting_job().request
        self._rig(request)
        tracked_screen(self._companion, window, self._any_screen)
        sequence = request.sequence
        count = len(sequence.measuring) + request.calibrate * len(sequence.teaching)
        return Briefing(count * (sequence.settle_s + request.look_s), request.animated)

    def _stop(self, _: Nothing) -> None:
        """Before it has started. After that, the page stops it by closing its stream."""
        if self._job and not self._job.started.is_set():
            self._job.started.set()
            self._job.ended.set()

    def _drawn(self, _: Nothing) -> None:
        if self._job:
            self._job.drawn.set()

    def _waiting_job(self) -> _Job:
        if self._job is None or self._job.started.is_set():
            raise UserError("No validation is waiting. Start one with `gazeedge validate`.")
        return self._job

    def _rig(self, request: ValidationRequest) -> Rig:
        if problem := obstacle(self._companion):
            raise UserError(problem)
        hello = self._companion.hello
        assert hello and hello.rig, "or there would be an obstacle"
        if request.calibrate and ((state := self._companion.state()).frozen or state.freeze_leases):
            raise UserError("Learning is frozen, so a calibration would teach nothing. Resume learning first.")
        if request.calibrate and "targets" not in msgspec.json.decode(hello.settings_json).get("evidence", ["targets"]):
            raise UserError('The device learns nothing from a calibration. Add "targets" to its `evidence` setting.')
        return hello.rig

    async def _steps(self) -> AsyncGenerator[Sequence[ValidationStep]]:
        """The page closes it when it goes away or leaves the full screen."""
        try:
            job = self._waiting_job()
            rig = self._rig(job.request)
        except UserError as error:
            yield [ValidationStep(problem=str(error))]
            return
        job.started.set()
        with validating(self._companion, rig) as session:
            try:
                async with aclosing(self._run(job, session)) as dots:
                    async for dot in dots:
                        yield [ValidationStep(dot)]
            except UserError as error:
                job.ending = ValidationStep(problem=f"{_sentence(str(error))} {STOPPED}")
            finally:
                job.ended.set()
        with self._covering(RESULT_SHOWN):
            yield [job.ending]
            await asyncio.sleep(math.inf if job.ending.outcome else LINGER_S)

    async def _run(self, job: _Job, session: ValidationSession) -> AsyncGenerator[Dot]:
        """A calibration is followed by a validation, so that no figure comes from a look that taught."""
        request, sequence, rig = job.request, job.request.sequence, session.rig
        diameter = math.radians(sequence.target_deg) * rig.camera.looks_at_mm[2] / rig.screen.size_mm[0]
        taught = None
        for teaching in (True, False) if request.calibrate else (False,):
            places, results = shuffled(sequence.teaching if teaching else sequence.measuring), []
            for _ in range(ANIMATED_ROUNDS if request.animated else 1):
                for place in places:
                    yield Dot(*place, diameter, sequence.settle_s, request.animated)
                    target = await self._look(job, session, place)
                    if teaching:
                        self._companion.target(target.x_px, target.y_px, target.start_s, target.end_s)
                results.append(await session.result())
                # Before it is taught, the tracker may be far off, so only missing gaze shows that a child looked away.
                missed = [look.mostly_lost if teaching else look.ignored for look in results[-1].looks]
                if not (places := list(itertools.compress(places, missed))):
                    break
            result = last_showings(results, leave_out_ignored=request.animated)
            if teaching:
                taught = sum(not (look.mostly_lost or look.visitor) for look in result.looks)
        session.record(result)
        job.ending = ValidationStep(outcome=ValidationOutcome(result, taught, self._companion.state().recording))

    async def _look(self, job: _Job, session: ValidationSession, place: Point) -> Target:
        """The time counts from the page's word that the dot is drawn."""
        try:
            await asyncio.wait_for(job.drawn.wait(), DRAW_TIMEOUT_S)
        except TimeoutError as error:
            raise UserError("The page did not draw its target.") from error
        start_s = self._companion.clock() + job.request.sequence.settle_s
        width_px, height_px = session.rig.screen.size_px
        target = Target(start_s, start_s + job.request.look_s, place[0] * width_px, place[1] * height_px)
        await session.watch(target)
        job.drawn.clear()
        if session.obstacle or self._job is not job:
            raise UserError(session.obstacle or "`gazeedge validate` has ended.")
        return target


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."
