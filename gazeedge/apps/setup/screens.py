"""What the monitors say of their own size, where that can be believed."""

from pathlib import Path

from msgspec import Struct

from gazeedge.errors import UserError
from gazeedge.host.desktop.choice import remember_monitor
from gazeedge.host.desktop.monitors import same_shape
from gazeedge.host.desktop.system import SystemScreen, is_wayland

MIN_WIDTH_MM = 200  # televisions and projectors give their shape, such as 160 × 90, in place of a size
PITCH_MM = (0.05, 1.0)
MADE_UP_PITCHES_MM = (25.4 / 96, 25.4 / 72)  # what systems assume of a monitor that says nothing


class ReportedScreen(Struct, frozen=True):
    name: str
    entries: dict[str, str]  # its millimetres are empty unless they are plausible
    doubt: str
    origin: tuple[int, int]  # on the desktop


def reported_screens() -> list[ReportedScreen]:
    """The primary one first. None without a desktop or the `host` extra; they are then typed in."""
    try:
        from screeninfo import ScreenInfoError, get_monitors
    except ImportError:
        return []
    try:
        monitors = sorted(get_monitors(), key=lambda monitor: not monitor.is_primary)
    except ScreenInfoError:
        return []
    return [
        judge(
            each.name or "Monitor",
            (each.width, each.height),
            (each.width_mm or 0, each.height_mm or 0),
            (each.x, each.y),
        )
        for each in monitors
        if each.width and each.height
    ]


def track_screen(pairing_path: Path, origin: tuple[int, int]) -> None:
    """screeninfo and mss name monitors differently, but agree on where they are."""
    if is_wayland():
        return  # there the monitor is chosen when the desktop asks which to share
    monitors = SystemScreen().monitors()
    chosen = next((each for each in monitors if (each.left, each.top) == origin), None)
    if chosen is None:
        raise UserError("The monitors have changed. Run `gazeedge setup` again.")
    remember_monitor(pairing_path, chosen, monitors)


def judge(name: str, size_px: tuple[int, int], size_mm: tuple[int, int], origin: tuple[int, int]) -> ReportedScreen:
    if (size_px[0] > size_px[1]) != (size_mm[0] > size_mm[1]):  # a rotated monitor gives its size unrotated
        size_mm = size_mm[1], size_mm[0]
    doubt = _doubt(size_px, size_mm)
    texts = [*map(str, size_px), *(("", "") if doubt else map(str, size_mm))]
    return ReportedScreen(
        name, dict(zip(("width_px", "height_px", "width", "height"), texts, strict=True)), doubt, origin
    )


def _doubt(size_px: tuple[int, int], size_mm: tuple[int, int]) -> str:
    if min(size_mm) <= 0:
        return "It does not say how large it is."
    says = f"It claims {size_mm[0]} × {size_mm[1]} mm"
    if max(size_mm) < MIN_WIDTH_MM or not PITCH_MM[0] <= size_mm[0] / size_px[0] <= PITCH_MM[1]:
        return f"{says}, which is unlikely."
    if not same_shape(size_px, size_mm):
        return f"{says}, which is not the shape of its picture."
    if any(abs(size_mm[0] - size_px[0] * pitch_mm) < 1 for pitch_mm in MADE_UP_PITCHES_MM):
        return f"{says}, which the system has probably made up."
    return ""
