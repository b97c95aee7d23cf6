"""The companion's side of the full-screen gaze view, and of the practice: dots to click, which teach."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from functools import partial
from typing import Annotated

from msgspec import Meta, Struct

from gazeedge.errors import UserError
from gazeedge.host.companion.core import Companion
from gazeedge.host.state import Gaze
from gazeedge.host.web import streams
from gazeedge.host.web.display.covering import Covering
from gazeedge.host.web.display.window import BrowserWindow, tracked_screen
from gazeedge.host.web.server import PageServer
from gazeedge.records import Click

PAGE = "static/show.html"
PRACTICE_PAGE = f"{PAGE}?practice"
SHOWING = "The full-screen gaze view is open, so no click or picture teaches. Press Esc there to end it."
PRACTISING = "The practice page is open, so only clicks on its dots teach. Press Esc there to end it."

Fraction = Annotated[float, Meta(ge=0, le=1)]


class PracticeClick(Struct, frozen=True, forbid_unknown_fields=True):
    """Fractions of the screen. It is stamped on arrival."""

    across: Fraction
    down: Fraction


def add_gaze_view(companion: Companion, server: PageServer, any_screen: bool = False) -> None:
    covering = Covering(companion)

    async def samples(notice: str) -> AsyncGenerator[Sequence[Gaze]]:
        participant = companion.participant
        with covering(notice):
            async with aclosing(streams.samples(companion)) as batches:
                async for batch in batches:
                    if companion.participant != participant:  # the page starts again, with no heat map
                        return
                    yield batch

    def click(place: PracticeClick) -> None:
        if not (covering.pages[PRACTISING] and companion.hello and companion.hello.rig):
            raise UserError("No practice is under way.")
        width_px, height_px = companion.hello.rig.screen.size_px
        companion.teaching.add_click(Click(companion.clock(), place.across * width_px, place.down * height_px))

    server.calls.add("gaze-view-ready", BrowserWindow, partial(tracked_screen, companion, any_screen=any_screen))
    server.calls.add("practice-click", PracticeClick, click)
    server.streams["gaze-view"] = partial(samples, SHOWING)
    server.streams["practice"] = partial(samples, PRACTISING)
