"""The companion's side of the full-screen gaze view."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from functools import partial

from gazeedge.host.companion.core import Companion
from gazeedge.host.state import Gaze
from gazeedge.host.web import streams
from gazeedge.host.web.display.window import Window, tracked_screen
from gazeedge.host.web.server import PageServer

PAGE = "static/show.html"
SHOWING = "The full-screen gaze view is open, so no click or picture teaches. Press Esc there to end it."


def add_gaze_view(companion: Companion, server: PageServer) -> None:
    server.calls.add("gaze-view-ready", Window, partial(tracked_screen, companion))
    server.streams["gaze-view"] = partial(_samples, companion)


async def _samples(companion: Companion) -> AsyncGenerator[Sequence[Gaze]]:
    """The ribbon alone would not do: where the screen cannot be seen, the centre prior would go on teaching."""
    companion.notices["gaze view"] = SHOWING
    try:
        with companion.teaching.own_display():
            async with aclosing(streams.samples(companion)) as batches:
                async for batch in batches:
                    yield batch
    finally:
        companion.notices.pop("gaze view", None)
