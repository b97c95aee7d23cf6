"""Saying when an excluded program is in front, so that nothing is recorded meanwhile."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from gazeedge.errors import UserError
from gazeedge.host.desktop.programs import SystemWindows
from gazeedge.host.desktop.programs.layout import excluded_in_front
from gazeedge.host.evidence import Exclusion

POLL_S = 0.2
ANSWER_S = 0.7  # with `POLL_S`, within the second by which an exclusion may be backdated

UNKNOWN = "Nothing is recorded, because the study excludes some programs and the one in front cannot be known. {}"
NO_ANSWER = "The desktop does not answer."


async def watch_exclusions(
    clock: Callable[[], float],
    excluded: Callable[[], Sequence[str]],
    emit: Callable[[Exclusion], None],
    desktop: SystemWindows,
) -> None:
    """Emit the first state and each change, until cancelled. With no program excluded, the desktop is left alone.

    It runs whether or not the device is connected, since samples from that time may arrive later.
    """
    loop, thread = asyncio.get_running_loop(), ThreadPoolExecutor(1, "programs")
    last: tuple[bool, str | None] | None = None
    clear_s = clock()

    def report(asked_s: float, active: bool, cause: str | None = None) -> None:
        nonlocal last, clear_s
        if (active, cause) != last:
            starts = active and not (last and last[0])
            emit(Exclusion(clear_s if starts else clock(), active, cause and UNKNOWN.format(cause)))
        last, clear_s = (active, cause), asked_s

    def in_front(programs: Sequence[str]) -> bool:
        return excluded_in_front(desktop.windows(), programs)

    try:
        while True:
            asked_s, programs = clock(), excluded()
            if programs:
                answer = loop.run_in_executor(thread, in_front, programs)
                if not (await asyncio.wait([answer], timeout=ANSWER_S))[0]:
                    report(asked_s, True, NO_ANSWER)
                try:
                    report(asked_s, await answer)
                except UserError as error:
                    report(asked_s, True, str(error))
            else:
                report(asked_s, False)
            await asyncio.sleep(POLL_S)
    finally:
        thread.submit(desktop.close)
        thread.shutdown(wait=False)
