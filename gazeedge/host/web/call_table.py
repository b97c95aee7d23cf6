"""Named calls whose requests are checked JSON."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from gazeedge.errors import UserError

T = TypeVar("T")


class CallTable:
    def __init__(self) -> None:
        self._handlers: dict[str, tuple[type, Callable[[Any], Any]]] = {}

    def add(self, name: str, request_type: type[T], handler: Callable[[T], Any]) -> None:
        """`handler`, plain or async, runs on the event loop. It returns bytes, or anything that msgspec can encode.

        An async generator of batches is sent as a stream.
        """
        self._handlers[name] = request_type, handler

    async def answer(self, name: str, request_json: bytes) -> Any:
        if name not in self._handlers:
            raise UserError(f"there is no call named {name[:40]!r}")
        request_type, handler = self._handlers[name]
        try:
            request: Any = msgspec.json.decode(request_json or b"{}", type=request_type)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise UserError(f"{name}: {error}") from error
        reply = handler(request)
        return await reply if inspect.isawaitable(reply) else reply
