"""Heat maps, scan paths and areas, drawn onto a BGR picture of the screen."""

from collections import defaultdict
from collections.abc import Iterable

import cv2
import numpy as np

from gazeedge.analysis.aoi.areas import Area
from gazeedge.analysis.columns import Columns, runs, take
from gazeedge.analysis.heat import blurred
from gazeedge.analysis.pictures.viewings import Viewing

HEAT_COLUMNS = 240
RADIUS95_SDS = 2.45  # of a round Gaussian
MIN_BLUR_SHARE = 0.012  # of the screen's width: about 0.6°, so that a fixation covers the fovea
MAX_PATH_FIXATIONS = 200  # of one trial; more cannot be followed

WHITE, BLACK = (255, 255, 255), (20, 20, 20)
# In BGR, from Okabe & Ito's set for colour-blind readers.
COLOURS = ((0, 159, 230), (233, 180, 86), (115, 158, 0), (167, 121, 204), (66, 228, 240), (0, 94, 213), (178, 114, 0))

Gaze = Iterable[tuple[Viewing, Columns]]


def heat_map(screen: np.ndarray, gaze: Gaze) -> np.ndarray:
    """Time in fixations and pursuit. Each participant's is blurred by their own mean radius."""
    height_px, width_px = screen.shape[:2]
    shape = max(1, round(HEAT_COLUMNS * height_px / width_px)), HEAT_COLUMNS
    grids_s = defaultdict[str, np.ndarray](lambda: np.zeros(shape))
    radii = defaultdict[str, np.ndarray](lambda: np.zeros(2))  # seconds, and their sum with the radius as weight
    for viewing, looks in _looks(gaze, (width_px, height_px)):
        duration_s, extent = looks["until_s"] - looks["t_s"], ((0, height_px), (0, width_px))
        grid_s = np.histogram2d(looks["look_y_px"], looks["look_x_px"], shape, extent, weights=duration_s)[0]
        grids_s[viewing.source.participant] += grid_s
        radii[viewing.source.participant] += duration_s.sum(), duration_s @ looks["radius95_px"]
    heat = np.zeros(shape)
    for participant, (total_s, radius_px_s) in radii.items():
        sd_share = max(MIN_BLUR_SHARE, radius_px_s / (total_s or 1) / RADIUS95_SDS / width_px)
        heat += blurred(grids_s[participant], sd_share * HEAT_COLUMNS)
    level = cv2.resize((heat / (heat.max() or 1)).astype(np.float32), (width_px, height_px))
    colours = cv2.applyColorMap((60 + 185 * level).astype(np.uint8), cv2.COLORMAP_TURBO)
    opacity = 0.72 * np.clip((level - 0.02) * 4, 0, 1)
    return cv2.blendLinear(colours, screen, opacity, 1 - opacity)


def scan_paths(screen: np.ndarray, gaze: Gaze) -> np.ndarray:
    """Each trial's first fixations, numbered, with an area that grows with duration. A participant has one colour."""
    paths = defaultdict[tuple[str, str, float], list[list[float]]](list)
    for (source, trial), looks in _looks(gaze, (screen.shape[1], screen.shape[0])):
        path = paths[source.participant, source.name, trial.start_s]
        for run, _ in zip(runs(looks["event_s"]), range(MAX_PATH_FIXATIONS - len(path)), strict=False):
            duration_s = looks["until_s"][run.stop - 1] - looks["t_s"][run.start]
            path.append([looks["look_x_px"][run].mean(), looks["look_y_px"][run].mean(), duration_s])
    picture, unit = screen.copy(), screen.shape[1] / 1920
    participants = list(dict.fromkeys(participant for participant, _, _ in paths))
    for (participant, _, _), path in paths.items():
        colour = COLOURS[participants.index(participant) % len(COLOURS)]
        points = [(round(x_px), round(y_px)) for x_px, y_px, _ in path]
        outlined_line(picture, points, colour, closed=False)
        for order, (point, (_, _, duration_s)) in enumerate(zip(points, path, strict=True), 1):
            radius_px = round(unit * max(15, 42 * min(duration_s, 2.0) ** 0.5))
            cv2.circle(picture, point, radius_px + 2, BLACK, -1, cv2.LINE_AA)
            cv2.circle(picture, point, radius_px, colour, -1, cv2.LINE_AA)
            _write(picture, str(order), point, BLACK, 0.65 * unit, centred=True)
    picture = cv2.addWeighted(picture, 0.85, screen, 0.15, 0)
    for index, participant in enumerate(participants if len(participants) > 1 else ()):
        label(picture, participant, (round(12 * unit), round((12 + 38 * index) * unit)), COLOURS[index % len(COLOURS)])
    return picture


def draw_areas(picture: np.ndarray, areas: Iterable[Area]) -> None:
    for area in areas:
        corners = [(round(x_px), round(y_px)) for x_px, y_px in area.corners_px]
        outlined_line(picture, corners, WHITE, closed=True)
        x_px, y_px = min(corners, key=lambda corner: corner[::-1])
        label(picture, area.name, (max(0, x_px), max(0, y_px)), WHITE)


def outlined_line(picture: np.ndarray, points: list[tuple[int, int]], colour: tuple[int, ...], closed: bool) -> None:
    """It shows on light and dark alike."""
    width_px = max(1, round(picture.shape[1] / 800))
    for shade, thickness_px in ((BLACK, width_px + 2), (colour, width_px)) if len(points) > 1 else ():
        cv2.polylines(picture, [np.array(points, np.int32)], closed, shade, thickness_px, cv2.LINE_AA)


def label(picture: np.ndarray, text: str, corner_px: tuple[int, int], colour: tuple[int, ...]) -> None:
    """Dark text on a coloured tag, below and right of the corner."""
    scale = 0.75 * picture.shape[1] / 1920
    (width_px, height_px), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 2)
    (x_px, y_px), pad_px = corner_px, max(2, round(9 * scale))
    cv2.rectangle(picture, corner_px, (x_px + width_px + 2 * pad_px, y_px + height_px + 2 * pad_px), colour, -1)
    _write(picture, text, (x_px + pad_px, y_px + pad_px + height_px), BLACK, scale)


def png(picture: np.ndarray) -> bytes:
    return cv2.imencode(".png", picture)[1].tobytes()


def _write(
    picture: np.ndarray, text: str, at_px: tuple[int, int], colour: tuple[int, ...], scale: float, centred: bool = False
) -> None:
    thickness_px = 2 if scale > 0.5 else 1
    (width_px, height_px), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, thickness_px)
    origin = (at_px[0] - width_px // 2, at_px[1] + height_px // 2) if centred else at_px
    cv2.putText(picture, text, origin, cv2.FONT_HERSHEY_SIMPLEX, scale, colour, thickness_px, cv2.LINE_AA)


def _looks(gaze: Gaze, size_px: tuple[int, int]) -> Gaze:
    """The samples in fixations and pursuit, scaled from each recording's screen to the picture."""
    for viewing, samples in gaze:
        looks = take(samples, np.isfinite(samples["look_x_px"]) & np.isfinite(samples["radius95_px"]))
        wide, high = np.divide(size_px, viewing.source.screen_px)
        scales = {"look_x_px": wide, "look_y_px": high, "radius95_px": wide}
        yield viewing, looks | {name: looks[name] * scale for name, scale in scales.items()}
