"""Running a companion with its page and optional services, in the same way for `gazeedge host` and the demo."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import Struct

from gazeedge.errors import UserError
from gazeedge.host.companion.core import Companion
from gazeedge.host.interfaces import lsl
from gazeedge.host.interfaces.opengaze.server import DEFAULT_PORT, serving_opengaze
from gazeedge.host.presence import LOOPBACK, Address
from gazeedge.host.signals import stopping_on_signals
from gazeedge.host.web.browser import LAUNCH_S, can_open, opening
from gazeedge.host.web.display.gaze_view import add_gaze_view
from gazeedge.host.web.display.validation_page import ValidationPage
from gazeedge.host.web.server import PageServer

log = logging.getLogger(__name__)


class Options(Struct, frozen=True):
    """What both commands take. Each field but `any_screen` is an option in `gazeedge.cli._companion`."""

    page_port: int = 0
    opengaze: bool = False
    opengaze_port: int | None = None
    opengaze_teach: bool = False
    lsl: bool = False
    lsl_config: Path | None = None
    any_screen: bool = False  # the rig's screen is assumed, so the full-screen pages accept any monitor


@dataclass(frozen=True)
class Running:
    """What a service is given. It lives until the companion has stopped."""

    companion: Companion
    server: PageServer
    address: Address
    stack: AsyncExitStack
    tasks: asyncio.TaskGroup

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Run `work` until it ends or the companion does. Its failure stops the companion."""
        self.stack.callback(self.tasks.create_task(work).cancel)

    def open_in_browser(self, page: str = "") -> None:
        if can_open():
            self.spawn(_open_in_browser(self.address.url(page)))


async def start_services(running: Running, options: Options) -> None:
    """Start the optional services that `options` asks for, before the link is made."""
    companion = running.companion
    add_gaze_view(companion, running.server, options.any_screen)
    ValidationPage(companion, running.server, options.any_screen)
    if options.opengaze or options.opengaze_port or options.opengaze_teach:
        server = serving_opengaze(companion, options.opengaze_port or DEFAULT_PORT, options.opengaze_teach)
        log.info("Serving Open Gaze at %s:%d.", LOOPBACK, await running.stack.enter_async_context(server))
    if options.lsl or options.lsl_config:
        running.spawn(lsl.Outlet(companion, options.lsl_config).run())
        log.warning("%s", lsl.EXPOSED)


async def serve(companion: Companion, options: Options, on_start: Callable[[Running], None]) -> None:
    """Run until the companion stops by itself, or on Ctrl-C or SIGTERM."""
    server = PageServer(companion)
    try:
        with stopping_on_signals(companion.stop):
            async with asyncio.TaskGroup() as tasks, AsyncExitStack() as stack:
                address = await stack.enter_async_context(server.serving(options.page_port))
                running = Running(companion, server, address, stack, tasks)
                await start_services(running, options)
                on_start(running)
                await companion.run()
    except ExceptionGroup as group:
        plain, others = group.split((UserError, OSError))
        if others or not plain:
            raise
        raise _first(plain.exceptions) from None


def _first(errors: Sequence[Exception]) -> Exception:
    return _first(errors[0].exceptions) if isinstance(errors[0], ExceptionGroup) else errors[0]


async def _open_in_browser(url: str) -> None:
    with opening(url):
        await asyncio.sleep(LAUNCH_S)
