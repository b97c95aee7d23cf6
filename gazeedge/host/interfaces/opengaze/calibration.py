"""Open Gaze's calibration, whose targets the script draws. It is a validation, unless it is asked to teach."""

import asyncio
import logging
import math
from collections.abc import Callable
from statistics import fmean

from gazeedge.errors import UserError
from gazeedge.host.companion.core import Companion
from gazeedge.host.interfaces.opengaze.records import point
from gazeedge.host.interfaces.opengaze.wire import Fields, OpenGazeRequest
from gazeedge.host.validation.results import Result
from gazeedge.host.validation.session import validating
from gazeedge.records import Target
from gazeedge.rig import Point, Rig

DEFAULT_POINTS = ((0.5, 0.5), (0.85, 0.15), (0.85, 0.85), (0.15, 0.85), (0.15, 0.15))
MAX_POINTS = 64
MAX_SECONDS = 10.0  # of the delay, and of the timeout
REACTION_S = 0.4  # a guess; PsychoPy may show a target only once the delay is over

NOT_DRAWN = "An Open Gaze script asked the tracker to draw its targets, which it does not. Use `gazeedge validate`."

log = logging.getLogger(__name__)


class Calibration:
    """One client's settings, run and result."""

    def __init__(
        self, companion: Companion, announce: Callable[[Fields], None], tasks: asyncio.TaskGroup, teach: bool
    ) -> None:
        self._companion, self._announce, self._tasks = companion, announce, tasks
        self._points: list[Point] = [*DEFAULT_POINTS]
        self._seconds = {"CALIBRATE_DELAY": 0.5, "CALIBRATE_TIMEOUT": 1.25}
        self._teach, self._ours_to_draw = teach, False
        self._follows_announcements = False
        self._result: Result | None = None
        self._running: asyncio.Task[None] | None = None

    def answer(self, request: OpenGazeRequest) -> Fields:
        """A run that this starts sends nothing until the event loop's next turn, so after the acknowledgement."""
        setting, name, fields = request.verb == "SET", request.name, request.fields
        match name:
            case "CALIBRATE_DELAY" | "CALIBRATE_TIMEOUT":
                if setting and (seconds := _number(fields, "VALUE", MAX_SECONDS)) is not None:
                    self._seconds[name] = seconds
                return {"VALUE": self._seconds[name]}
            case "CALIBRATE_CLEAR" | "CALIBRATE_RESET":
                if setting:
                    self._points = [*DEFAULT_POINTS] if name == "CALIBRATE_RESET" else []
                return {"PTS": len(self._points)}
            case "CALIBRATE_ADDPOINT":
                self._follows_announcements |= not setting  # PyGaze counts the points; PsychoPy keeps its own time
                return self._add_point(fields if setting else {})
            case "CALIBRATE_SHOW":
                if setting:
                    self._ours_to_draw = fields.get("STATE") == "1"
                return {"STATE": self._ours_to_draw}
            case "CALIBRATE_TEACH":  # our own
                if setting:
                    self._teach = fields.get("STATE") == "1"
                return {"STATE": self._teach}
            case "CALIBRATE_START":
                if setting:
                    self.stop()
                    if fields.get("STATE") == "1" and (hello := self._companion.hello) and hello.rig:
                        self._running = self._tasks.create_task(self._run(hello.rig, [*self._points]))
                return {"STATE": self._running is not None and not self._running.done()}
            case "CALIBRATE_RESULT_SUMMARY":
                return self._summary()
        return {}

    def stop(self) -> None:
        if self._running:
            self._running.cancel()
        self._running = None

    def _add_point(self, fields: dict[str, str]) -> Fields:
        x, y = _number(fields, "X", 1.0), _number(fields, "Y", 1.0)
        if x is not None and y is not None and len(self._points) < MAX_POINTS:
            self._points.append((x, y))
        reply: dict[str, int | float] = {"PTS": len(self._points)}
        for number, place in enumerate(self._points, 1):
            reply[f"X{number}"], reply[f"Y{number}"] = place
        return reply

    async def _run(self, rig: Rig, places: list[Point]) -> None:
        delay_s, timeout_s = self._seconds["CALIBRATE_DELAY"], self._seconds["CALIBRATE_TIMEOUT"]
        drawn, (width_px, height_px) = not self._ours_to_draw, rig.screen.size_px
        if not drawn:
            log.warning("%s", NOT_DRAWN)
        with validating(self._companion, rig) as session:
            end_s, taught = self._companion.clock(), False
            for number, (x, y) in enumerate(places, 1):
                self._announce({"ID": "CALIB_START_PT", "PT": number, "CALX": x, "CALY": y})
                end_s += delay_s + timeout_s
                start_s = end_s - max(timeout_s - REACTION_S, timeout_s / 2)
                target = Target(start_s, end_s, x * width_px, y * height_px)
                await session.watch(target)
                if self._teach and drawn and not session.obstacle:  # only now, so its own gaze is not moved by it
                    taught |= self._taught(target)
                self._announce({"ID": "CALIB_RESULT_PT", "PT": number, "CALX": x, "CALY": y})
            if self._result and self._follows_announcements and places:  # a repeat by PyGaze waits for one more
                self._announce({"ID": "CALIB_START_PT", "PT": len(places) + 1, "CALX": x, "CALY": y})
            self._result = await session.result()
            if drawn and not (taught or session.obstacle):
                session.record(self._result)
        self._announce({"ID": "CALIB_RESULT", **_result_fields(self._result)})

    def _taught(self, target: Target) -> bool:
        try:
            self._companion.target(target.x_px, target.y_px, target.start_s, target.end_s)
        except UserError as error:
            log.warning("An Open Gaze target taught nothing: %s", error)
            return False
        return True

    def _summary(self) -> Fields:
        errors_px = [
            math.dist(mean_px, (look.target.x_px, look.target.y_px))
            for look in (self._result.looks if self._result else ())
            if (mean_px := look.eyes["both"].mean_px)
        ]
        return {"AVE_ERROR": fmean(errors_px) if errors_px else 0.0, "VALID_POINTS": len(errors_px)}


def _result_fields(result: Result) -> Fields:
    """PyGaze counts these to find the number of points, so there may be no others."""
    fields: dict[str, str | int | float] = {}
    for number, look in enumerate(result.looks, 1):
        fields[f"CALX{number}"] = look.target.x_px / result.screen.size_px[0]
        fields[f"CALY{number}"] = look.target.y_px / result.screen.size_px[1]
        both = look.eyes["both"]
        left_px, right_px = look.eyes.get("left", both).mean_px, look.eyes.get("right", both).mean_px
        if not (left_px or right_px):
            left_px = right_px = both.mean_px
        fields |= point("L", left_px, result.screen, str(number))
        fields |= point("R", right_px, result.screen, str(number))
    return fields


def _number(fields: dict[str, str], name: str, most: float) -> float | None:
    """None unless it is from zero to `most`. The reply then shows that the setting is unchanged."""
    try:
        value = float(fields.get(name, ""))
    except ValueError:
        return None
    return value if 0 <= value <= most else None
