"""What the page, the client and other commands can ask of a running companion."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from gazeedge.errors import UserError
from gazeedge.host.companion import Companion
from gazeedge.host.state import Gaze
from gazeedge.link.commands import TakeEyeView

MAX_MARKER_CHARACTERS = 10_000
FRESH_S = 0.5
MAX_FORGET_S = 31 * 86_400.0

T = TypeVar("T")


class Nothing(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Turn(Struct, frozen=True, forbid_unknown_fields=True):
    on: bool


class Mark(Struct, frozen=True, forbid_unknown_fields=True):
    text: Annotated[str, Meta(max_length=MAX_MARKER_CHARACTERS)]


class Forget(Struct, frozen=True, forbid_unknown_fields=True):
    last_s: Annotated[float, Meta(gt=0, le=MAX_FORGET_S)]


class Calls:
    """The companion's own calls. Services add theirs."""

    def __init__(self, companion: Companion) -> None:
        self._companion = companion
        self._handlers: dict[str, tuple[type, Callable[[Any], Any]]] = {}
        self.add("state", Nothing, lambda _: companion.state())
        self.add("latest", Nothing, self._latest)
        self.add("mark", Mark, lambda request: companion.mark(request.text))
        self.add("pause", Turn, lambda request: companion.pause(request.on))
        self.add("freeze", Turn, lambda request: companion.freeze(request.on))
        self.add("reset", Nothing, lambda _: companion.reset())
        self.add("forget", Forget, lambda request: companion.forget(request.last_s))
        self.add("eye-view", Nothing, self._eye_view)

    def add(self, name: str, request_type: type[T], handler: Callable[[T], Any]) -> None:
        """`handler`, plain or async, runs on the event loop. It returns bytes, or anything that msgspec can encode."""
        self._handlers[name] = request_type, handler

    async def answer(self, name: str, request_json: bytes) -> Any:
        if name not in self._handlers:
            raise UserError(f"this companion has no call named {name[:40]!r}")
        request_type, handler = self._handlers[name]
        try:
            request: Any = msgspec.json.decode(request_json or b"{}", type=request_type)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise UserError(f"{name}: {error}") from error
        reply = handler(request)
        return await reply if inspect.isawaitable(reply) else reply

    def _latest(self, _: Nothing) -> Gaze | None:
        live = self._companion.samples.latest
        return Gaze.of(live) if live and self._companion.clock() - live.host_s < FRESH_S else None

    async def _eye_view(self, _: Nothing) -> bytes:
        if self._companion.state().paused:
            raise UserError("The camera is off while tracking is paused.")
        return (await self._companion.ask(TakeEyeView())).payload
