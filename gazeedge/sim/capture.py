"""Writing a scenario as a capture folder, with the truth beside it."""

import csv
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np
import tomli_w
from tqdm import tqdm

from gazeedge.sim.render import Renderer
from gazeedge.sim.scenario import Scenario, frame_times
from gazeedge.sim.truth import Observed, State

FEATURE_COLUMNS = [
    f"{eye}_{point}_{axis}" for eye in ("right", "left") for point in ("pupil", "glint0", "glint1") for axis in "xy"
]
TRUTH_COLUMNS = ["x_px", "y_px", "eye_x_mm", "eye_y_mm", "eye_z_mm", "yaw_deg", "pitch_deg", "roll_deg"]
JPEG_QUALITY = 92
POINTER_SPAN_S = 600.0


def write_capture(
    scenario: Scenario, folder: Path, seconds: float, rate_hz: float = 30.0, frames: bool = False
) -> None:
    """Write rendered frames, or else features. Progress shows if there is a terminal."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "rig.toml").write_text(scenario.rig.toml(), encoding="utf-8")
    (folder / "scenario.toml").write_text(_settings_toml(scenario), encoding="utf-8")
    _write_clicks(scenario, folder, seconds)
    _write_pointer(scenario, folder, seconds)
    _write_stimuli(scenario, folder, seconds)
    if frames:
        _write_frames(scenario, folder, _batches("frames", seconds, rate_hz, size=10))
    else:
        write_features(folder, map(scenario.features, _batches("features", seconds, rate_hz)))
    _write_truth(scenario, folder, _batches("truth", seconds, rate_hz))


def _batches(name: str, seconds: float, rate_hz: float, size: int = 2048) -> Iterator[np.ndarray]:
    with tqdm(desc=name, total=math.ceil(seconds * rate_hz), unit="frame", leave=False, disable=None) as bar:
        for times_s in frame_times(seconds, rate_hz, batch=size):
            yield times_s
            bar.update(len(times_s))


def _settings_toml(scenario: Scenario) -> str:
    settings = msgspec.to_builtins(scenario.settings)
    return tomli_w.dumps({name: value for name, value in settings.items() if value is not None})


def _write_clicks(scenario: Scenario, folder: Path, seconds: float) -> None:
    if clicks := scenario.clicks(0, seconds):
        with _table(folder / "clicks.csv", ["t_s", "x_px", "y_px"]) as table:
            table.writerows((click.t_s, click.x_px, click.y_px) for click in clicks)


def _write_pointer(scenario: Scenario, folder: Path, seconds: float) -> None:
    if scenario.settings.click_rate_per_min():
        with _table(folder / "pointer.csv", ["t_s", "x_px", "y_px"]) as table:
            for from_s in np.arange(0, seconds, POINTER_SPAN_S).tolist():
                table.writerows(scenario.pointer(from_s, min(from_s + POINTER_SPAN_S, seconds)).tolist())


def _write_stimuli(scenario: Scenario, folder: Path, seconds: float) -> None:
    if changes := scenario.picture_changes(0, seconds):
        with _table(folder / "stimuli.csv", ["t_s", "file"]) as table:
            for t_s, index in tqdm(changes, desc="pictures", unit="picture", leave=False, disable=None):
                table.writerow((f"{t_s:.6f}", _save(folder, f"pictures/{index:05}.jpg", scenario.picture(index))))


def _write_frames(scenario: Scenario, folder: Path, batches: Iterator[np.ndarray]) -> None:
    renderer = Renderer(scenario)
    with _table(folder / "frames.csv", ["t_s", "file"]) as table:
        for index, t_s in enumerate(t_s for times_s in batches for t_s in times_s.tolist()):
            table.writerow((f"{t_s:.6f}", _save(folder, f"frames/{index:07}.jpg", renderer.frame(t_s))))


def write_features(folder: Path, batches: Iterable[Observed]) -> None:
    with _table(
        folder / "features.csv", ["t_s", *FEATURE_COLUMNS, "right_pupil_px", "left_pupil_px", "faces"]
    ) as table:
        for seen in batches:
            rows = np.hstack([_feature_rows(seen), seen.pupil_diameter_px])
            for t_s, values, faces in zip(seen.t_s, rows.tolist(), seen.faces, strict=True):
                table.writerow([f"{t_s:.6f}", *_cells(values), faces])


def _write_truth(scenario: Scenario, folder: Path, batches: Iterator[np.ndarray]) -> None:
    with _table(
        folder / "truth.csv", ["t_s", "state", "person", *TRUTH_COLUMNS, *FEATURE_COLUMNS, "pupil_mm"]
    ) as table:
        for times_s in batches:
            truth = scenario.truth(times_s)
            exact = _feature_rows(scenario.exact_features(truth))
            rows = np.column_stack([truth.gaze_px, truth.eye_mm, truth.head_deg, exact, truth.pupil_mm])
            for t_s, state, person, values in zip(times_s, truth.state, truth.person, rows.tolist(), strict=True):
                table.writerow([f"{t_s:.6f}", State(state).name.lower(), person, *_cells(values)])


def _feature_rows(seen: Observed) -> np.ndarray:
    return seen.points_px().reshape(len(seen.t_s), -1)


def _cells(values: list[float]) -> list[str]:
    return ["" if math.isnan(value) else f"{value:.3f}" for value in values]


def _save(folder: Path, name: str, image: np.ndarray) -> str:
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1].tobytes())
    return name


@contextmanager
def _table(path: Path, columns: list[str]) -> Iterator[Any]:
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(columns)
        yield table
