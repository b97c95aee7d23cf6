"""Collecting views of the board, picture by picture, until they give a lens."""

import cv2
import numpy as np
from msgspec import Struct

from gazeedge.apps.setup import board, lens
from gazeedge.apps.setup.lens import Lens, View
from gazeedge.errors import UserError
from gazeedge.rig import Point

PREVIEW_WIDTH_PX = 640


class Glance(Struct):
    """What one picture came to."""

    advice: str
    views: list[View]  # all that are kept, with this one if it was good
    corners_px: list[Point] = []
    jpeg: bytes = b""
    lens: Lens | None = None
    setback: str = ""  # why views were dropped


def examine(grey: np.ndarray, before: Glance | None, views: list[View]) -> Glance:
    scale = PREVIEW_WIDTH_PX / grey.shape[1]
    preview = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    glance = Glance("Show the whole board to the camera.", views, jpeg=cv2.imencode(".jpg", preview)[1].tobytes())
    if (corners_px := board.find_corners_px(grey)) is None:
        return glance
    glance.corners_px = corners_px.tolist()
    before_px = np.array(before.corners_px) if before and before.corners_px else None
    try:
        glance.views = [*views, lens.judge_view(grey, corners_px, before_px, views)]
    except UserError as error:
        glance.advice = str(error)
        return glance
    glance.advice = "Taken. Move the board to another part of the picture."
    if not any(lens.wanted(glance.views).values()):
        _finish(glance, (grey.shape[1], grey.shape[0]))
    return glance


def _finish(glance: Glance, size_px: tuple[int, int]) -> None:
    views = glance.views
    if misfits := lens.misfits(views, size_px):
        glance.views = [view for view in views if view not in misfits]
        glance.setback = f"Dropped {len(misfits)} of the views, which did not fit. Keep the board flat, and go on."
        return
    glance.views = []
    try:
        glance.lens = lens.calibrate(views, size_px)
    except UserError as error:
        glance.setback = f"{error} Take them again."
