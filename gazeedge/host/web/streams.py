"""The streams that the page and the client follow. Each item of a batch is sent as one line of JSON."""

import asyncio
import itertools
from collections.abc import AsyncGenerator, Sequence
from functools import lru_cache

import numpy as np
from msgspec import Struct

from gazeedge.host.companion.core import Companion
from gazeedge.host.recording.entries import Marker
from gazeedge.host.state import Gaze, GazeError, State
from gazeedge.records import Saliency, Sample
from gazeedge.rig import Camera

UPDATE_INTERVAL_S = 1 / 12  # for the live page alone; scripts and the gaze view get each sample at once
STATE_INTERVAL_S = 0.25


class Head(Struct, frozen=True):
    """The point between the eyes, as fractions of the camera's image, and how the head is turned."""

    across: float
    down: float
    distance_mm: float
    yaw_deg: float | None = None
    pitch_deg: float | None = None
    roll_deg: float | None = None


class Recent(Struct, frozen=True):
    click_errors: list[GazeError]
    true_errors: list[GazeError]


class Update(Struct, omit_defaults=True):
    gaze: list[Gaze] = []
    head: Head | None = None
    saliency: Saliency | None = None
    state: State | None = None
    recent: Recent | None = None
    markers: list[Marker] | None = None  # when they have changed


async def samples(companion: Companion) -> AsyncGenerator[Sequence[Gaze]]:
    with companion.samples.subscribe() as subscription:
        yield ()
        while True:
            batch = await subscription.take()
            skipped, subscription.dropped = subscription.dropped, 0
            yield [Gaze.of(live, 0 if index else skipped) for index, live in enumerate(batch)]


async def updates(companion: Companion) -> AsyncGenerator[Sequence[Update]]:
    shown, listed = None, None
    with companion.samples.subscribe() as subscription:
        for turn in itertools.count():
            batch = subscription.drain()
            update = Update([Gaze.of(live) for live in batch])
            if batch and companion.hello and companion.hello.rig:
                update.head = head_in_view(batch[-1].sample, companion.hello.rig.camera)
            if companion.teaching.saliency.latest is not shown:
                update.saliency = shown = companion.teaching.saliency.latest
            if turn % round(STATE_INTERVAL_S / UPDATE_INTERVAL_S) == 0:
                update.state = companion.state()
                update.recent = Recent([*companion.click_errors], [*companion.true_errors])
                if (markers := [*companion.markers]) != listed:
                    update.markers = listed = markers
            if batch or update.saliency or update.state:
                yield [update]
            await asyncio.sleep(UPDATE_INTERVAL_S)


@lru_cache(1)
def _projection(camera: Camera) -> np.ndarray:
    return camera.matrix() @ camera.rotation().T


def head_in_view(sample: Sample, camera: Camera) -> Head | None:
    pose = sample.features.head
    eye_mm = sample.eye_mm or (pose.position_mm if pose else None)
    if eye_mm is None or not sample.features.faces:
        return None
    x, y, depth_mm = (_projection(camera) @ np.subtract(eye_mm, camera.position_mm)).tolist()
    if not depth_mm > 0:
        return None
    angles_deg = (pose.yaw_deg, pose.pitch_deg, pose.roll_deg) if pose else ()
    return Head(x / depth_mm / camera.size_px[0], y / depth_mm / camera.size_px[1], depth_mm, *angles_deg)
