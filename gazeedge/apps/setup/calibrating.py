"""Collecting views of the board, picture by picture, until they give a lens."""

import cv2
import numpy as np
from msgspec import Struct

from gazeedge.apps.setup import board, lens
from gazeedge.apps.setup.lens import CalibratedLens, View
from gazeedge.errors import UserError
from gazeedge.rig import Point

PREVIEW_WIDTH_PX = 640


class BoardSearch(Struct):
    """The outcome of looking for the board in one picture."""

    advice: str
    views: list[View]  # all that are kept, with this one if it was good
    corners_px: list[Point] = []
    jpeg: bytes = b""
    lens: CalibratedLens | None = None
    setback: str = ""  # why views were dropped


def examine(grey: np.ndarray, before: BoardSearch | None, views: list[View]) -> BoardSearch:
    scale = PREVIEW_WIDTH_PX / grey.shape[1]
    preview = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    search = BoardSearch("Show the whole board to the camera.", views, jpeg=cv2.imencode(".jpg", preview)[1].tobytes())
    if (corners_px := board.find_corners_px(grey)) is None:
        return search
    search.corners_px = corners_px.tolist()
    before_px = np.array(before.corners_px) if before and before.corners_px else None
    try:
        search.views = [*views, lens.judge_view(grey, corners_px, before_px, views)]
    except UserError as error:
        search.advice = str(error)
        return search
    search.advice = "Taken. Move the board to another part of the picture."
    if not any(lens.wanted(search.views).values()):
        _finish(search, (grey.shape[1], grey.shape[0]))
    return search


def _finish(search: BoardSearch, size_px: tuple[int, int]) -> None:
    views = search.views
    if misfits := lens.misfits(views, size_px):
        search.views = [view for view in views if view not in misfits]
        search.setback = f"Dropped {len(misfits)} of the views, which did not fit. Keep the board flat, and go on."
        return
    search.views = []
    try:
        search.lens = lens.calibrate(views, size_px)
    except UserError as error:
        search.setback = f"{error} Take them again."
