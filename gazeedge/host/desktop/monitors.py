"""Which monitor is tracked, and where a desktop point lies on it."""

from collections.abc import Sequence

from msgspec import Struct

from gazeedge.errors import UserError
from gazeedge.rig import Point, Screen

MAX_ASPECT_MISMATCH = 0.03


def same_shape(size: tuple[float, float], other: tuple[float, float], within: float = MAX_ASPECT_MISMATCH) -> bool:
    return abs(size[0] / size[1] * other[1] / other[0] - 1) <= within


class Monitor(Struct, frozen=True):
    """A rectangle in the units that the system gives for the pointer: pixels, or points on macOS."""

    left: int
    top: int
    width: int
    height: int
    name: str = ""  # the same wherever the monitor is moved and whatever its resolution; empty if unknown

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    def to_screen_px(self, x: float, y: float, screen: Screen) -> Point | None:
        """The point in the rig's pixels, or None if it is on another monitor."""
        across, down = (x - self.left) / self.width, (y - self.top) / self.height
        if 0 <= across < 1 and 0 <= down < 1:
            return across * screen.size_px[0], down * screen.size_px[1]
        return None

    def __str__(self) -> str:
        return f"{self.name or 'monitor'} ({self.width}×{self.height})"


class Undecided(UserError):
    """Several monitors could be the rig's."""


class TrackedMonitor:
    """Once sure of a monitor, it follows that same one as the layout changes."""

    def __init__(self, wanted: str | None = None) -> None:
        self._wanted = wanted  # a name, or a number from 1
        self._chosen: Monitor | None = None
        self._count = 0

    def find(self, monitors: Sequence[Monitor], screen: Screen, any_shape: bool = False) -> Monitor:
        """With `any_shape`, the rig's screen is only nominal: the wanted monitor, or the main one, stands for it."""
        if any_shape and monitors and not self._wanted:
            same_size = (each for each in monitors if each.size == screen.size_px)
            return next(same_size, None) or min(monitors, key=lambda each: abs(each.left) + abs(each.top))
        monitor = self._follow(self._chosen, monitors) if self._chosen else self._choose(monitors, screen)
        if monitor is None:
            raise UserError(f"The tracked monitor is not connected. Plug it in, or {_how_to_choose(monitors)}")
        if not (any_shape or same_shape(monitor.size, screen.size_px)):
            raise UserError(
                f"{monitor} has another shape than the rig's screen ({screen.size_px[0]}×{screen.size_px[1]}), so its "
                f"picture may not fill the panel. Restore the resolution, or {_how_to_choose(monitors)}"
            )
        if self._chosen or self._wanted or monitor.size == screen.size_px:  # otherwise the rig's own may yet come
            self._chosen, self._count = monitor, len(monitors)
        return monitor

    def _choose(self, monitors: Sequence[Monitor], screen: Screen) -> Monitor | None:
        if self._wanted:
            return next((each for n, each in enumerate(monitors, 1) if self._wanted in (str(n), each.name)), None)
        fitting = [each for each in monitors if each.size == screen.size_px]
        fitting = fitting or [each for each in monitors if same_shape(each.size, screen.size_px)]
        if len({(each.left, each.top) for each in fitting}) > 1:  # mirrored ones are as good as each other
            raise Undecided(
                "Several monitors could be the tracked one, so no click or picture teaches. "
                f"To mend this, {_how_to_choose(monitors)}"
            )
        return next(iter(fitting or monitors), None)

    def _follow(self, last: Monitor, monitors: Sequence[Monitor]) -> Monitor | None:
        namesakes = [each for each in monitors if each.name == last.name]
        if last.name and len(namesakes) == 1:
            return namesakes[0]
        # With no name to go by, the size tells them apart; failing that, only an unchanged count lets position do so.
        alike = [each for each in namesakes if each.size == last.size]
        if len(alike) == 1:
            return alike[0]
        if len(monitors) != self._count:
            return None
        return min(namesakes, key=lambda each: abs(each.left - last.left) + abs(each.top - last.top), default=None)


def _how_to_choose(monitors: Sequence[Monitor]) -> str:
    present = "; ".join(f"{n}: {each} at {each.left}, {each.top}" for n, each in enumerate(monitors, 1))
    return f"choose a monitor in `gazeedge setup` or with --monitor. Connected: {present or 'none'}."
