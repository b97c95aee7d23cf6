"""A profile as version 1 wrote it must go on loading, or every participant's learning is lost in an upgrade.

`python -m tests.profiles.test_saved_format` made the fixture. A new format gets a new fixture beside this one.
"""

import heapq
import lzma
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from firmware_py.checkpoints import Moment
from firmware_py.profiles import CURRENT, ProfileStore
from gazeedge.records import Click, Status
from gazeedge.tracker import Tracker
from gazeedge.tracking.settings import TrackerSettings
from gazeedge.vision.pipeline import open_vision
from tools.harness.simulated import Simulated

FIXTURE = Path(__file__).with_name("version-1.profile.xz")
SIM = Simulated(seed=1, rig="ov9281", clicks_per_min=60)
LEARNING_S, RATE_HZ = 45, 30


@pytest.fixture
def restored(tmp_path):
    (tmp_path / "P1").mkdir()
    (tmp_path / "P1" / CURRENT).write_bytes(lzma.decompress(FIXTURE.read_bytes()))

    def restore(method, vision=None):
        settings = TrackerSettings(method=method)
        with closing(ProfileStore(tmp_path, pytest.fail)) as store:
            return store.load("P1", SIM.rig, lambda snapshot: Tracker(SIM.rig, settings, vision, snapshot))

    return restore


def test_the_saved_kappa_tracks_from_the_first_sample(restored):
    def track(tracker):
        return [tracker.process_features(row) for row in SIM.features(2, start_s=100)]

    samples, untaught = track(restored("fused")), track(Tracker(SIM.rig))
    first_deg, untaught_deg = (np.nanmedian(SIM.sample_errors_deg(each[:15])) for each in (samples, untaught))
    assert first_deg < 0.7 < 1.5 < untaught_deg
    assert Status.TRACKING in {sample.status for sample in samples}  # once the eyes have been seen to fit
    assert not any(sample.visitor for sample in samples)


def test_the_saved_appearance_gives_gaze_with_no_lesson(restored):
    tracker = restored("appearance", open_vision(SIM.rig))
    samples = [tracker.process_frame(t_s, frame) for t_s, frame in SIM.frames(3, rate_hz=15, start_s=100)]
    errors_deg = SIM.sample_errors_deg(samples)
    assert np.isfinite(errors_deg).mean() > 0.6
    assert np.nanmedian(errors_deg) < 5


def make_fixture():
    tracker = Tracker(SIM.rig, vision=open_vision(SIM.rig))
    clicks = ((click.t_s, click) for click in SIM.clicks(LEARNING_S))
    for t_s, event in heapq.merge(clicks, SIM.frames(LEARNING_S, RATE_HZ), key=lambda timed: timed[0]):
        tracker.add_click(event) if isinstance(event, Click) else tracker.process_frame(t_s, event)
    coarse = {  # so that it compresses
        name: array.astype(np.float16).astype(np.float32) if array.dtype == np.float32 else array
        for name, array in tracker.snapshot().items()
    }
    with tempfile.TemporaryDirectory() as folder, closing(ProfileStore(Path(folder), print)) as store:
        store.save("P1", SIM.rig, coarse, Moment("", 0.0, 0.0))
        FIXTURE.write_bytes(lzma.compress(Path(folder, "P1", CURRENT).read_bytes()))


if __name__ == "__main__":
    make_fixture()
