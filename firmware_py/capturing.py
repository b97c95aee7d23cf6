"""`gazeedge-device capture`: the builder's own eyes on known targets, saved as a capture to replay or to report."""

import csv
import math
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import click
import cv2
import msgspec

from firmware_py.config import DeviceConfig
from firmware_py.hardware.lit_camera import TOO_CLOSE, LitCamera
from firmware_py.hardware.panel import open_panel
from firmware_py.service import check_fit
from firmware_py.sources.cameras import open_camera
from gazeedge import __version__
from gazeedge.device_state.folder import StateFolder
from gazeedge.errors import UserError
from gazeedge.files import atomic_folder
from gazeedge.records import Features, Target
from gazeedge.rig import Point, Rig
from gazeedge.vision.pipeline import Vision, open_vision

SPOTS = [(0.5, 0.5), *((x, y) for y in (0.1, 0.5, 0.9) for x in (0.1, 0.5, 0.9) if (x, y) != (0.5, 0.5))]
SETTLE_S = 2.0  # for the exposure, before the first target
TARGET_S = 1.6
REACTION_S = 0.5
SAVED_HZ = 15.0
JPEG_QUALITY = 92
MIN_TERMINAL = (80, 24)
STDOUT = 1

ShowDot = Callable[[Point], Point]  # takes where to draw, and returns where it drew; both in shares of the screen


def allowed_rig(state: StateFolder) -> Rig:
    """The rig, if pictures may be saved now."""
    if state.recording():
        raise UserError(
            "a study is recording, or was when the service stopped, and no picture of a participant is ever stored. "
            "Start the service, let the companion connect and then quit it; then stop the service and try again"
        )
    if state.paused():
        raise UserError("the device is paused, so nothing is captured; resume it first")
    if (rig := state.rig()) is None:
        raise UserError("there is no rig yet, and a capture needs one; run `gazeedge setup` on the host")
    return rig


@contextmanager
def terminal_dots() -> Iterator[ShowDot]:
    """The device cannot draw on the PC's screen, but a terminal that fills that screen can."""
    if not os.isatty(STDOUT):
        raise UserError("the targets are drawn in the terminal, so this needs one; with ssh, add -t")
    click.confirm(
        "This saves 15 s of pictures of your own face. Make this terminal fill the tracked screen (often F11), sit as "
        "a participant would, and follow the dot with your eyes. Ready?",
        default=True,
        abort=True,
    )
    columns, rows = os.get_terminal_size(STDOUT)
    if columns < MIN_TERMINAL[0] or rows < MIN_TERMINAL[1]:
        raise UserError(f"the terminal has only {columns}×{rows} characters; make it fill the screen")

    def show(spot: Point) -> Point:
        column, row = int(spot[0] * columns), int(spot[1] * rows)
        click.echo(f"\x1b[2J\x1b[{row + 1};{column + 1}HO", nl=False, color=True)
        return (column + 0.5) / columns, (row + 0.5) / rows

    click.echo("\x1b[?1049h\x1b[?25l", nl=False, color=True)  # a screen of its own, with no cursor
    try:
        yield show
    finally:
        click.echo("\x1b[?25h\x1b[?1049l", nl=False, color=True)


def save_capture(config: DeviceConfig, rig: Rig, folder: Path, show: ShowDot) -> str:
    """Fill a new or empty folder, and return a sentence on what it holds."""
    vision = open_vision(rig)
    vision.warm_up()
    with (
        atomic_folder(folder) as scratch,
        open_panel(config.lights) as panel,
        closing(open_camera(config.camera)) as source,
    ):
        check_fit(rig, source, config.tracker)
        camera = LitCamera(source, panel, config.lights.nearest_mm)
        camera.start()
        try:
            frames, targets, with_pupils = _watch(camera, vision, rig, show)
        finally:
            panel.close()  # before the camera closes, which may hang
        about = {"version": __version__, "camera": source.name, "picture": camera.picture, "device": config}
        (scratch / "about.json").write_bytes(msgspec.json.format(msgspec.json.encode(about)))
        (scratch / "rig.toml").write_bytes(msgspec.toml.encode(rig))
        _write_frames(scratch, frames)
        _write_table(scratch / "targets.csv", Target.__struct_fields__, list(map(msgspec.structs.astuple, targets)))
    size_mb = sum(len(jpeg) for _, jpeg in frames) / 1e6
    return (
        f"Saved {len(frames)} frames ({size_mb:.0f} MB) in {folder}. A pupil was found in {with_pupils}, "
        f"and the picture was {camera.picture.replace('_', ' ')}."
    )


def _watch(
    camera: LitCamera, vision: Vision, rig: Rig, show: ShowDot
) -> tuple[list[tuple[float, bytes]], list[Target], int]:
    """Frames stay in memory, so that a slow card drops none. Times are from the first target."""
    frames: list[tuple[float, bytes]] = []
    targets: list[Target] = []
    zero_s, with_pupils = math.nan, 0
    show(SPOTS[0])
    while frame := camera.read():
        assert not isinstance(frame.content, Features)
        zero_s = frame.t_s + SETTLE_S if math.isnan(zero_s) else zero_s
        t_s, features = round(frame.t_s - zero_s, 6), vision.process(frame.t_s, frame.content).features
        camera.adjust(frame, features, rig, steady=True)
        if camera.too_close(frame.t_s):
            raise UserError(f"{TOO_CLOSE} Sit back and try again.")
        if t_s >= (targets[-1].end_s if targets else 0):
            if len(targets) == len(SPOTS):
                break
            (x, y), (width_px, height_px) = show(SPOTS[len(targets)]), rig.screen.size_px
            targets.append(Target(t_s + REACTION_S, t_s + TARGET_S, round(x * width_px, 1), round(y * height_px, 1)))
        if targets and (not frames or t_s - frames[-1][0] > 0.95 / SAVED_HZ):
            jpeg = cv2.imencode(".jpg", frame.content, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1]
            frames.append((t_s, jpeg.tobytes()))
            with_pupils += bool(features.right.pupil_px or features.left.pupil_px)
    return frames, targets, with_pupils


def _write_frames(folder: Path, frames: list[tuple[float, bytes]]) -> None:
    (folder / "frames").mkdir()
    rows = [(t_s, f"frames/{index:04}.jpg") for index, (t_s, _) in enumerate(frames)]
    for (_, name), (_, jpeg) in zip(rows, frames, strict=True):
        (folder / name).write_bytes(jpeg)
    _write_table(folder / "frames.csv", ("t_s", "file"), rows)


def _write_table(path: Path, columns: tuple[str, ...], rows: list) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *rows])
