"""Things that a script holds, such as a freeze, and that end by themselves if the script dies.

A lease is a call whose reply stays open. The system closes a dead process's connections, which ends the lease.
"""

import asyncio
import secrets
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import Any, TypeVar

from msgspec import Struct

from gazeedge.host.web.call_table import CallTable

T = TypeVar("T")


class Release(Struct, frozen=True, forbid_unknown_fields=True):
    lease: str


class Leases:
    """Adds the call `release`, whose reply comes once the lease has ended. Closing the connection has no reply."""

    def __init__(self, calls: CallTable) -> None:
        self._calls = calls
        self._held: dict[str, AsyncExitStack] = {}
        calls.add("release", Release, self._release)

    def add(self, name: str, request_type: type[T], hold: Callable[[T], AbstractAsyncContextManager[Any]]) -> None:
        """The reply's one line has the `lease`, and as its `value` what `hold` gives."""
        self._calls.add(name, request_type, lambda request: self._hold(hold(request)))

    async def _hold(self, holding: AbstractAsyncContextManager[Any]) -> AsyncGenerator[Sequence[object]]:
        lease, ended = secrets.token_hex(8), asyncio.Event()
        async with AsyncExitStack() as stack:
            stack.callback(ended.set)
            value = await stack.enter_async_context(holding)
            self._held[lease] = stack
            stack.callback(self._held.pop, lease)
            yield [{"lease": lease, "value": value}]
            await ended.wait()

    async def end_all(self) -> None:
        """Each holder sees its reply end, and may ask again."""
        await asyncio.gather(*(stack.aclose() for stack in list(self._held.values())))

    async def _release(self, request: Release) -> None:
        if stack := self._held.get(request.lease):
            await stack.aclose()
