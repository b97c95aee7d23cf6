"""What the page, the client and other commands can ask of a running companion."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Annotated

from msgspec import Meta, Struct

from gazeedge.errors import UserError
from gazeedge.host.companion.core import CONFIRM_S, Companion
from gazeedge.host.state import Gaze, OrderKind, OrderReport, State
from gazeedge.host.web.call_table import CallTable
from gazeedge.host.web.experiment import ExperimentCalls
from gazeedge.host.web.leases import Leases
from gazeedge.link.commands import TakeEyeView

FRESH_S = 0.5
POLL_S = 0.005
MAX_FORGET_S = 31 * 86_400.0


class Nothing(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Turn(Struct, frozen=True, forbid_unknown_fields=True):
    on: bool


class ForgetRequest(Struct, frozen=True, forbid_unknown_fields=True):
    last_s: Annotated[float, Meta(gt=0, le=MAX_FORGET_S)]


class FacePoint(Struct, frozen=True, forbid_unknown_fields=True):
    """A point on it, in the camera's image."""

    x_px: float
    y_px: float


class Switch(Struct, frozen=True, forbid_unknown_fields=True):
    participant: Annotated[str, Meta(min_length=1, max_length=4096)]  # a code or, in a study, a study file's path


class Calls(CallTable):
    """The companion's own calls. Services add theirs."""

    def __init__(self, companion: Companion) -> None:
        super().__init__()
        self._companion = companion
        self.add("state", Nothing, lambda _: companion.state())
        self.add("latest", Nothing, self._latest)
        self.add("pause", Turn, lambda request: self._outcome(companion.pause(request.on)))
        self.add("freeze", Turn, self._freeze)
        self.add("reset", Nothing, lambda _: self._outcome(companion.reset()))
        self.add("forget", ForgetRequest, lambda request: companion.forget(request.last_s))
        self.add("eye-view", Nothing, self._eye_view)
        self.add("follow-face", FacePoint, lambda face: companion.follow_face(face.x_px, face.y_px))
        self.add("switch-participant", Switch, self._switch)
        self._leases = Leases(self)
        self._leases.add("frozen", Nothing, self._frozen)
        ExperimentCalls(companion, self, self._leases)

    async def _outcome(self, given: OrderReport) -> OrderReport:
        """Confirmed, or still pending after a short wait. An order that is cancelled is a refusal."""
        report = await self._companion.settled(given)
        if report.state == "cancelled" and report.problem:
            raise UserError(report.problem)
        return report

    async def _freeze(self, request: Turn) -> OrderReport:
        report = await self._outcome(self._companion.freeze(request.on))
        if report.state == "confirmed":
            await self._reported(lambda state: state.freeze_standing == request.on)
        return report

    @asynccontextmanager
    async def _frozen(self, _: Nothing) -> AsyncIterator[bool]:
        """Gives whether the device has confirmed it."""
        with self._companion.freeze_lease():
            yield await self._reported(lambda state: state.frozen and not _is_pending(state, "unfreeze"))
        await self._reported(lambda state: bool(state.freeze_leases or state.freeze_standing) or not state.frozen)

    async def _reported(self, holds: Callable[[State], bool]) -> bool:
        """Wait briefly for the device's status, so that a script's next call finds what its last one did."""
        with suppress(TimeoutError):
            async with asyncio.timeout(CONFIRM_S):
                while (state := self._companion.state()).connected and not holds(state):
                    await asyncio.sleep(POLL_S)
        return holds(self._companion.state())

    async def _switch(self, request: Switch) -> None:
        """The companion drops its leases with the participant. Ending their replies has live scripts ask again."""

        async def switch() -> None:
            before = self._companion.participant
            await self._companion.switch_participant(request.participant)
            if self._companion.participant != before:
                await self._leases.end_all()

        await asyncio.shield(switch())  # a caller that goes away must not leave it half done

    def _latest(self, _: Nothing) -> Gaze | None:
        live = self._companion.samples.latest
        return Gaze.of(live) if live and self._companion.clock() - live.host_s < FRESH_S else None

    async def _eye_view(self, _: Nothing) -> bytes:
        if self._companion.state().paused:
            raise UserError("The camera is off while tracking is paused.")
        return (await self._companion.ask(TakeEyeView())).payload


def _is_pending(state: State, kind: OrderKind) -> bool:
    return any(order.kind == kind and order.state == "pending" for order in state.orders)
