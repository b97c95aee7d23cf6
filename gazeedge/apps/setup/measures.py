"""What a person can measure with a ruler, read as they type it."""

import re
from typing import NamedTuple

from gazeedge.errors import UserError

Range = tuple[float, float]

_TYPED = re.compile(r"([+-]?(?:\d{1,9}(?:\.\d{0,9})?|\.\d{1,9}))\s*(\D*)")
_FRACTION = re.compile(
    r"(?:(?<![\d.])(\d{1,4})[ -]+)?(\d{1,2})/([1-9]\d?)(?=\s*(?:in|\"))"
)  # an inch ruler's: 20 7/8 in
_PLAIN = str.maketrans(",−–″”", '.--""')
_UNITS = {
    "mm": {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4, "inch": 25.4, "inches": 25.4, '"': 25.4},
    "px": {"px": 1.0},
    "°": {"°": 1.0, "deg": 1.0},
}


class Measure(NamedTuple):
    possible: Range
    least_bare: float = 0.0  # a smaller number, other than zero, is taken only with its unit: it may be cm or inches
    unit: str = "mm"

    def read(self, text: str) -> float:
        if not text.strip():
            raise UserError("Enter this.")
        plain = text.strip().lower().translate(_PLAIN)
        typed = _TYPED.fullmatch(_FRACTION.sub(lambda m: f"{int(m[1] or 0) + int(m[2]) / int(m[3]):.6f}", plain))
        if not typed or typed[2] not in ("", *_UNITS[self.unit]):
            raise UserError(f"Enter one number, in {self.unit}.")
        number = float(typed[1])
        value = number * _UNITS[self.unit].get(typed[2], 1.0)
        low, high = self.possible
        if not typed[2] and 0 < abs(number) < self.least_bare:
            fitting = [
                f"“{number:g} {unit}”" for unit in ("mm", "cm", "m", "in") if low <= number * _UNITS["mm"][unit] <= high
            ]
            if fitting:
                raise UserError(f"That is small for millimetres. Add its unit: {' or '.join(fitting)}.")
        if not low <= value <= high:
            raise UserError(f"That is {value:g} {self.unit}; it must be from {low:g} to {high:g}.")
        return round(value, 1)

    def same(self, text: str, other: str) -> bool:
        """Whether two entries say the same, as "36 cm" and "360" do."""
        try:
            return text == other or self.read(text) == self.read(other)
        except UserError:
            return False

    def write(self, value: float) -> str:
        value = round(value, 1) + 0.0  # not minus zero
        return f"{value:g} {self.unit}" if 0 < abs(value) < self.least_bare else f"{value:g}"


_PIXELS = Measure((200, 16384), unit="px")
_OFFSET = Measure((-2000, 2000), 8)
_LED_ASIDE = Measure((-1000, 1000), 40)

# "The picture" is the lit part of the screen. Left and right are the participant's.
MEASURES = {
    "width_px": _PIXELS,
    "height_px": _PIXELS,
    "width": Measure((60, 5000), 150),
    "height": Measure((60, 5000), 100),
    "camera_from_left": Measure((-1000, 5000), 70),  # the picture's left edge
    "camera_beyond": _OFFSET,  # the picture's bottom edge, or its top for a camera above it
    "camera_out": _OFFSET,  # from the glass
    "left_aside": _LED_ASIDE,  # from the lens
    "left_beyond": _OFFSET,
    "left_out": _OFFSET,
    "right_aside": _LED_ASIDE,
    "right_beyond": _OFFSET,
    "right_out": _OFFSET,
    "eyes_from_left": Measure((-1000, 5000), 70),  # with the eyes in the middle of the camera's view
    "eyes_up": Measure((-1000, 3000), 60),  # from the picture's bottom edge
    "eyes_out": Measure((200, 3000), 200),
    "roll": Measure((-180, 180), unit="°"),
    "focal": Measure((100, 100_000), unit="px"),
}
