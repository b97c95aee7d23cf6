"""The companion's side of the validation: a command asks for one, and a page draws the targets that it is sent."""

import asyncio
import itertools
import math
import random
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from gazeedge.errors import UserError
from gazeedge.host.companion.core import Companion
from gazeedge.host.validation.results import Result
from gazeedge.host.validation.session import Session, obstacle, validating
from gazeedge.host.web.calls import Nothing
from gazeedge.host.web.display.window import Window, tracked_screen
from gazeedge.host.web.server import PageServer
from gazeedge.records import Target
from gazeedge.rig import Point, Rig

PAGE = "static/validate.html"
VALIDATION_GRID = (0.1, 0.5, 0.9)
CALIBRATION_GRID = (0.15, 0.5, 0.85)
TARGET_DEG = 0.6
SETTLE_S = 1.0  # for the eyes to get there, and correct their landing
DRAW_TIMEOUT_S = 10.0
LINGER_S = 1.0  # for the page to put its ribbon back
START_TIMEOUT_S = 900.0

STOPPED = "The validation was stopped before its end, and its figures were not kept."


class Request(Struct, frozen=True, forbid_unknown_fields=True):
    calibrate: bool = False
    look_s: Annotated[float, Meta(ge=0.2, le=10)] = 1.0


class Outcome(Struct, frozen=True):
    result: Result
    taught: int | None  # how many calibration targets could teach; None without a calibration
    recording: str | None


class Dot(Struct, frozen=True):
    """Fractions of the screen; the diameter is one of its width."""

    across: float
    down: float
    diameter: float
    settle_s: float


class Step(Struct, frozen=True, omit_defaults=True):
    dot: Dot | None = None
    outcome: Outcome | None = None
    problem: str | None = None


@dataclass
class _Job:
    request: Request
    ending: Step = field(default_factory=lambda: Step(problem=STOPPED))
    started: asyncio.Event = field(default_factory=asyncio.Event)
    drawn: asyncio.Event = field(default_factory=asyncio.Event)
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class NinePoints:
    def __init__(self, companion: Companion, server: PageServer) -> None:
        self._companion = companion
        self._job: _Job | None = None
        server.calls.add("validation-possible", Request, self._check_possible)
        server.calls.add("validate", Request, self._validate)
        server.calls.add("validation-ready", Window, self._ready)
        server.calls.add("validation-drawn", Nothing, self._drawn)
        server.streams["validation"] = self._steps

    def _check_possible(self, request: Request) -> None:
        if self._job:
            raise UserError("Another validation is waiting or under way.")
        self._rig(request)

    async def _validate(self, request: Request) -> Outcome:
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

    def _ready(self, window: Window) -> float:
        """How many seconds it will take."""
        request = self._waiting_job().request
        self._rig(request)
        tracked_screen(self._companion, window)
        return len(VALIDATION_GRID) ** 2 * (1 + request.calibrate) * (SETTLE_S + request.look_s)

    def _drawn(self, _: Nothing) -> None:
        if self._job:
            self._job.drawn.set()

    def _waiting_job(self) -> _Job:
        if self._job is None or self._job.started.is_set():
            raise UserError("No validation is waiting. Start one with `gazeedge validate`.")
        return self._job

    def _rig(self, request: Request) -> Rig:
        if problem := obstacle(self._companion):
            raise UserError(problem)
        hello = self._companion.hello
        assert hello and hello.rig, "or there would be an obstacle"
        if request.calibrate and self._companion.state().frozen:
            raise UserError("Learning is frozen, so a calibration would teach nothing. Resume learning first.")
        if request.calibrate and "targets" not in msgspec.json.decode(hello.settings_json).get("evidence", ["targets"]):
            raise UserError('The device learns nothing from a calibration. Add "targets" to its `evidence` setting.')
        return hello.rig

    async def _steps(self) -> AsyncGenerator[Sequence[Step]]:
        """It is closed if the page goes away or leaves the full screen."""
        try:
            job = self._waiting_job()
            rig = self._rig(job.request)
        except UserError as error:
            yield [Step(problem=str(error))]
            return
        job.started.set()
        with validating(self._companion, rig) as session:
            try:
                async with aclosing(self._run(job, session)) as dots:
                    async for dot in dots:
                        yield [Step(dot)]
            except UserError as error:
                job.ending = Step(problem=f"{error} {STOPPED}")
            finally:
                job.ended.set()
            yield [job.ending]
            await asyncio.sleep(LINGER_S)

    async def _run(self, job: _Job, session: Session) -> AsyncGenerator[Dot]:
        """A calibration is followed by a validation, so that no figure comes from a look that taught."""
        rig, taught = session.rig, None
        diameter = math.radians(TARGET_DEG) * rig.camera.looks_at_mm[2] / rig.screen.size_mm[0]
        if job.request.calibrate:
            for place in _places(CALIBRATION_GRID):
                yield Dot(*place, diameter, SETTLE_S)
                self._companion.teaching.add_target(await self._look(job, session, place))
            looks = (await session.result()).looks
            taught = sum(bool(look.eyes["both"].mean_px) and not (look.visitor or look.second_face) for look in looks)
        for place in _places(VALIDATION_GRID):
            yield Dot(*place, diameter, SETTLE_S)
            await self._look(job, session, place)
        result = await session.result()
        session.record(result)
        job.ending = Step(outcome=Outcome(result, taught, self._companion.state().recording))

    async def _look(self, job: _Job, session: Session, place: Point) -> Target:
        """The time counts from the page's word that the dot is drawn."""
        try:
            await asyncio.wait_for(job.drawn.wait(), DRAW_TIMEOUT_S)
        except TimeoutError as error:
            raise UserError("The page did not draw its target.") from error
        start_s, (width_px, height_px) = self._companion.clock() + SETTLE_S, session.rig.screen.size_px
        target = Target(start_s, start_s + job.request.look_s, place[0] * width_px, place[1] * height_px)
        await session.watch(target)
        job.drawn.clear()
        if session.obstacle or self._job is not job:
            raise UserError(session.obstacle or "`gazeedge validate` has ended.")
        return target


def _places(grid: Sequence[float]) -> list[Point]:
    """The centre first, where the instructions were, and then an order that cannot be foreseen."""
    centre = grid[1], grid[1]
    others = [place for place in itertools.product(grid, grid) if place != centre]
    return [centre, *random.sample(others, len(others))]
