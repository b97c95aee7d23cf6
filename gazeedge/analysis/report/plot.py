"""One chart as SVG. A plotting library takes longer to draw a report's charts than an hour's samples take to read."""

import base64
import math
from collections.abc import Mapping, Sequence
from html import escape

import numpy as np

GREY, RULE, GRID = "#66707c", "#c4cad1", "#eceef1"
MARGINS = (52, 10, 18, 40)  # left, top, right and bottom

Range = tuple[float, float]
Ticks = Mapping[float, str]
Values = np.ndarray | Sequence[float]


def round_ticks(low: float, high: float) -> Ticks:
    """Three to seven round numbers in the range."""
    rough = (high - low) / 6 or 1
    step = min(step for scale in (1, 2, 5, 10) if (step := scale * 10 ** math.floor(math.log10(rough))) >= rough)
    return {count * step: f"{count * step:g}" for count in range(math.ceil(low / step), int(high / step + 1e-9) + 1)}


class Plot:
    """Ranges run from the left and from the bottom. With `square`, a unit is as long across as up."""

    def __init__(self, size: tuple[int, int], x: Range, y: Range, square: bool = False) -> None:
        self._size, self._parts = size, list[str]()
        self._x, self._y = ((low, high if high != low else low + 1) for low, high in (x, y))
        width, height = size[0] - MARGINS[0] - MARGINS[2], size[1] - MARGINS[1] - MARGINS[3]
        shape = abs((self._x[1] - self._x[0]) / (self._y[1] - self._y[0]))
        self._width: float = min(width, height * shape) if square else width
        self._height: float = min(height, width / shape) if square else height
        self._left, self._top = MARGINS[0] + (width - self._width) / 2, MARGINS[1]

    def axes(self, x_label: str, y_label: str, x_ticks: Ticks | None = None, y_ticks: Ticks | None = None) -> None:
        right, bottom = self._left + self._width, self._top + self._height
        for value, text in (round_ticks(*self._y) if y_ticks is None else y_ticks).items():
            y = self._place([0], [value])[0][1]
            self._parts.append(f'<path d="M{self._left - 4:.1f},{y:.1f}H{right:.1f}" stroke="{GRID}"/>')
            self._text(self._left - 7, y, text, 'text-anchor="end"')
        for value, text in (round_ticks(*self._x) if x_ticks is None else x_ticks).items():
            x = self._place([value], [0])[0][0]
            self._parts.append(f'<path d="M{x:.1f},{bottom:.1f}v4" stroke="{RULE}"/>')
            self._text(x, bottom + 13, text)
        self._parts.append(f'<path d="M{self._left:.1f},{self._top}V{bottom:.1f}H{right:.1f}" stroke="{RULE}"/>')
        self._text((self._left + right) / 2, bottom + 31, x_label)
        self._text(-(self._top + bottom) / 2, self._left - 43, y_label, 'transform="rotate(-90)"')

    def line(self, x: Values, y: Values, colour: str, dots: bool = True) -> None:
        """It breaks at NaN."""
        steps, points, pen = [], [], "M"
        for across, down in self._place(x, y):
            if not math.isnan(down):
                steps.append(f"{pen}{across:.1f},{down:.1f}")
                points.append(f"M{across:.1f},{down:.1f}h0")
            pen = "M" if math.isnan(down) else "L"
        self._parts.append(f'<path d="{"".join(steps)}" stroke="{colour}" stroke-width="1.3"/>')
        if dots:
            self._parts.append(
                f'<path d="{"".join(points)}" stroke="{colour}" stroke-width="4" stroke-linecap="round"/>'
            )

    def bars(self, edges: Values, floors: Values, tops: Values, colour: str) -> None:
        across = np.repeat(edges, 2)[1:-1]
        outline = self._place(np.r_[across, across[::-1]], np.repeat(np.r_[tops, floors[::-1]], 2))
        self._parts.append(f'<polygon points="{" ".join(f"{x:.1f},{y:.1f}" for x, y in outline)}" fill="{colour}"/>')

    def numbered_circles(self, x: Values, y: Values, radii: Values, fill: str, edge: str) -> None:
        for order, ((across, down), radius) in enumerate(zip(self._place(x, y), radii, strict=True), 1):
            shape = f'cx="{across:.1f}" cy="{down:.1f}" r="{radius:.1f}"'
            self._parts.append(f'<circle {shape} fill="{fill}" fill-opacity=".85" stroke="{edge}"/>')
            self._text(across, down, str(order), 'font-size="8"', "#1c232b")

    def image(self, png: bytes) -> None:
        """It fills the plot."""
        shape = f'x="{self._left:.1f}" y="{self._top}" width="{self._width:.1f}" height="{self._height:.1f}"'
        self._parts.append(f'<image {shape} preserveAspectRatio="none" href="{_address("png", png)}"/>')

    def legend(self, colours: Mapping[str, str]) -> None:
        for index, (name, colour) in enumerate(reversed(list(colours.items()))):
            x, y = self._left + self._width - 6 - 50 * index, self._top + self._height - 12
            self._text(x, y, f"● {name}", 'text-anchor="end"', colour)

    def address(self) -> str:
        """As a `data:` address."""
        width, height = self._size
        style = 'fill="none" font-family="system-ui, sans-serif" font-size="12" text-anchor="middle"'
        svg = (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
        )
        return _address("svg+xml", f"{svg} {style}>{''.join(self._parts)}</svg>".encode())

    def _place(self, x: Values, y: Values) -> list[list[float]]:
        across, up = ((np.asarray(values) - low) / (high - low) for values, (low, high) in ((x, self._x), (y, self._y)))
        return np.column_stack([self._left + across * self._width, self._top + (1 - up) * self._height]).tolist()

    def _text(self, x: float, y: float, text: str, more: str = "", colour: str = GREY) -> None:
        self._parts.append(f'<text x="{x:.1f}" y="{y:.1f}" dy=".35em" fill="{colour}" {more}>{escape(text)}</text>')


def _address(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
