"""Generated pages of made-up words, and where a reader's fixations land on them."""

import textwrap
from dataclasses import dataclass

import cv2
import numpy as np

from gazeedge.sim.rng import generator

LETTERS = np.array(list("eeeeetttaaaooiinnsshhrrdlcumwfgypbvk"))
CHARACTERS_PER_S = 24.0  # about 250 words a minute
LANDING_SD_CHARACTERS = 3.5  # so that about one step in eight goes backwards
LANDING_SD_LINES = 0.12
FONT = cv2.FONT_HERSHEY_SIMPLEX
LEAST_PAINTED_WIDTH_PX = 1280  # smaller pages are shrunk from this, as a screenshot would be
THEMES = (((250, 250, 250), (30, 30, 30)), ((226, 238, 244), (40, 44, 52)), ((36, 32, 30), (214, 214, 210)))


@dataclass(frozen=True, slots=True)
class Page:
    """Lines of text on a grid of characters, in shares of the screen."""

    lines: list[str]
    origin: np.ndarray  # the left end of the first line, at half the height of its small letters
    cell: np.ndarray  # a character's width, and the distance between lines


def layout(seed: int, index: int) -> Page:
    rng = generator(seed, "page", index)
    origin, size = rng.uniform((0.06, 0.08), (0.25, 0.25)), rng.uniform((0.5, 0.35), (0.7, 0.68))
    cell = rng.uniform(0.009, 0.012) * np.array([1.0, rng.uniform(3.4, 4.8)])
    columns, rows = (size / cell).astype(int).tolist()
    spaces = np.cumsum(2 + rng.poisson(3.7, columns * rows // 5))
    characters = rng.choice(LETTERS, spaces[-1])
    characters[spaces - 1] = " "
    return Page(textwrap.wrap("".join(characters.tolist()), columns)[:rows], origin, cell)


def fixations(page: Page, rng: np.random.Generator, shown_for_s: np.ndarray) -> np.ndarray:
    """Where someone who reads steadily from the top, and then begins again, looks at these times."""
    lengths = np.array([len(line) for line in page.lines])
    ends = np.cumsum(lengths)
    read = CHARACTERS_PER_S * np.maximum(shown_for_s, 0) % ends[-1]
    rows = np.searchsorted(ends, read, side="right")
    columns = np.clip(rng.normal(read - (ends - lengths)[rows], LANDING_SD_CHARACTERS), 2, lengths[rows] - 2)
    return page.origin + page.cell * np.column_stack([columns, rng.normal(rows, LANDING_SD_LINES)])


def paint(seed: int, index: int, size_px: tuple[int, int]) -> np.ndarray:
    """The page as 8-bit blue, green and red."""
    page, (paper, ink) = layout(seed, index), THEMES[generator(seed, "theme", index).integers(len(THEMES))]
    width, height = np.rint(np.multiply(size_px, max(LEAST_PAINTED_WIDTH_PX / size_px[0], 1))).astype(int).tolist()
    image = np.full((height, width, 3), paper, np.uint8)
    for row, line in enumerate(page.lines):
        (line_px, tall_px), _ = cv2.getTextSize(line, FONT, 1, 1)
        scale = len(line) * page.cell[0] * width / line_px
        x, y = (page.origin + page.cell * (0, row)) * (width, height) + (0, 0.3 * tall_px * scale)
        cv2.putText(image, line, (round(x), round(y)), FONT, scale, ink, max(round(scale), 1), cv2.LINE_AA)
    return cv2.resize(image, size_px, interpolation=cv2.INTER_AREA)
