"""What the page, the client and other commands can ask of a running companion."""

from typing import Annotated

from msgspec import Meta, Struct

from gazeedge.errors import UserError
from gazeedge.host.companion.core import Companion
from gazeedge.host.state import Gaze
from gazeedge.host.web.call_table import CallTable
from gazeedge.link.commands import TakeEyeView

MAX_MARKER_CHARACTERS = 10_000
FRESH_S = 0.5
MAX_FORGET_S = 31 * 86_400.0


class Nothing(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Turn(Struct, frozen=True, forbid_unknown_fields=True):
    on: bool


class Mark(Struct, frozen=True, forbid_unknown_fields=True):
    text: Annotated[str, Meta(max_length=MAX_MARKER_CHARACTERS)]


class Forget(Struct, frozen=True, forbid_unknown_fields=True):
    last_s: Annotated[float, Meta(gt=0, le=MAX_FORGET_S)]


class Calls(CallTable):
    """The companion's own calls. Services add theirs."""

    def __init__(self, companion: Companion) -> None:
        super().__init__()
        self._companion = companion
        self.add("state", Nothing, lambda _: companion.state())
        self.add("latest", Nothing, self._latest)
        self.add("mark", Mark, lambda request: companion.mark(request.text))
        self.add("pause", Turn, lambda request: companion.pause(request.on))
        self.add("freeze", Turn, lambda request: companion.freeze(request.on))
        self.add("reset", Nothing, lambda _: companion.reset())
        self.add("forget", Forget, lambda request: companion.forget(request.last_s))
        self.add("eye-view", Nothing, self._eye_view)

    def _latest(self, _: Nothing) -> Gaze | None:
        live = self._companion.samples.latest
        return Gaze.of(live) if live and self._companion.clock() - live.host_s < FRESH_S else None

    async def _eye_view(self, _: Nothing) -> bytes:
        if self._companion.state().paused:
            raise UserError("The camera is off while tracking is paused.")
        return (await self._companion.ask(TakeEyeView())).payload
