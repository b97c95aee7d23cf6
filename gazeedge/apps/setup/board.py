"""The printed chessboard, and finding it in a picture."""

import io

import cv2
import numpy as np

CORNERS = (9, 6)  # inner ones, across and down
SQUARE_MM = 12.0  # small enough for a 12 mm lens at 600 mm; the calibration does not depend on it
_PAGE_MM = (210.0, 279.0)  # fits both A4 and US Letter
_SEARCH_WIDTH_PX = 800
_REFINING = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_MAX_ITER, 40, 0.005)


def corners_mm() -> np.ndarray:
    across, down = np.meshgrid(*map(np.arange, CORNERS))
    return (SQUARE_MM * np.column_stack([across.ravel(), down.ravel(), np.zeros(across.size)])).astype(np.float32)


def printable_pdf() -> bytes:
    from matplotlib.figure import Figure
    from matplotlib.patches import Rectangle

    figure = Figure(figsize=(_PAGE_MM[0] / 25.4, _PAGE_MM[1] / 25.4))
    page = figure.add_axes((0, 0, 1, 1), xlim=(0, _PAGE_MM[0]), ylim=(0, _PAGE_MM[1]))
    page.set_axis_off()
    columns, rows = CORNERS[0] + 1, CORNERS[1] + 1
    left_mm, bottom_mm = (_PAGE_MM[0] - columns * SQUARE_MM) / 2, (_PAGE_MM[1] - rows * SQUARE_MM) / 2
    for column, row in np.ndindex(columns, rows):
        if (column + row) % 2 == 0:
            corner_mm = left_mm + column * SQUARE_MM, bottom_mm + row * SQUARE_MM
            page.add_patch(Rectangle(corner_mm, SQUARE_MM, SQUARE_MM, facecolor="black", linewidth=0))
    advice = "gazeedge lens board\nPrint with a laser printer: most inkjet ink is invisible in infrared.\n"
    page.text(
        _PAGE_MM[0] / 2, 35, f"{advice}Glue it to something flat and stiff. Its scale does not matter.", ha="center"
    )
    pdf = io.BytesIO()
    figure.savefig(pdf, format="pdf")
    return pdf.getvalue()


def find_corners_px(grey: np.ndarray) -> np.ndarray | None:
    """In the order of `corners_mm`, from either end."""
    scale = min(1.0, _SEARCH_WIDTH_PX / grey.shape[1])
    small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    found, rough = cv2.findChessboardCornersSB(small, CORNERS)
    if not found:
        return None
    corners = ((rough.reshape(-1, 1, 2) + 0.5) / scale - 0.5).astype(np.float32)
    reach_px = max(3, round(0.4 * square_px(corners)))
    return cv2.cornerSubPix(grey, corners, (reach_px, reach_px), (-1, -1), _REFINING).reshape(-1, 2)


def square_px(corners_px: np.ndarray) -> float:
    """The shortest side of any square."""
    grid = corners_px.reshape(CORNERS[1], CORNERS[0], 2)
    return float(min(np.linalg.norm(np.diff(grid, axis=axis), axis=2).min() for axis in (0, 1)))


def blur_px(grey: np.ndarray, corners_px: np.ndarray) -> float:
    """How far an edge takes to rise from 10% to 90%."""
    return float(np.ravel(cv2.estimateChessboardSharpness(grey, CORNERS, corners_px.reshape(-1, 1, 2))[0])[0])
