"""Having the models loaded and the kernels compiled before the first frame needs them."""

from gazeedge.rig import Camera, Light, Rig, Screen
from gazeedge.settings import TrackerSettings
from gazeedge.tracker import Tracker


def typical_rig(size_px: tuple[int, int] = (1280, 800)) -> Rig:
    """Stands in before set-up, for warming up and timing. No gaze computed with it is ever published."""
    return Rig(
        Screen((1920, 1080), (530.0, 300.0)),
        Camera(size_px, 2.0 * size_px[0], (0.0, -180.0, 20.0), (0.0, 40.0, 600.0)),
        (Light((-170.0, -180.0, 20.0)), Light((170.0, -180.0, 20.0))),
    )


def prepare(settings: TrackerSettings) -> None:
    """Fills the caches on disk, and leaves the kernels loaded in this process."""
    from gazeedge.vision.pipeline import open_vision

    rig = typical_rig()
    Tracker(rig, settings, open_vision(rig)).warm_up()
