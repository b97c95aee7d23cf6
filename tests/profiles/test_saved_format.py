"""A profile as each version wrote it must go on loading, or every participant's learning is lost in an upgrade.

Version 1's fixture was learnt from 45 s of rendered frames. `python -m tests.profiles.test_saved_format` makes the
current version's, by teaching that profile more. A new format gets a new fixture beside these.
"""

import lzma
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from gazeedge.device_state.checkpoints import DeviceMoment
from gazeedge.device_state.profiles import CURRENT, ProfileStore
from gazeedge.records import Status
from gazeedge.snapshots import VERSION
from gazeedge.tracker import Tracker
from gazeedge.tracking.settings import TrackerSettings
from gazeedge.vision.pipeline import open_vision
from tools.harness.runs import covered, radius_px, run
from tools.harness.simulated import Simulated

SIM = Simulated(seed=1, rig="ov9281", clicks_per_min=60)


def fixture_file(version):
    return Path(__file__).with_name(f"version-{version}.profile.xz")


def load(version, method="fused", vision=None):
    settings = TrackerSettings(method=method)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "P1").mkdir()
        Path(folder, "P1", CURRENT).write_bytes(lzma.decompress(fixture_file(version).read_bytes()))
        with closing(ProfileStore(Path(folder), pytest.fail)) as store:
            return store.load("P1", SIM.rig, lambda snapshot: Tracker(SIM.rig, settings, vision, snapshot))


@pytest.fixture(params=range(1, VERSION + 1))
def restored(request):
    return partial(load, request.param)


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


def test_version_1_keeps_no_narrow_radius_until_evidence_has_tested_it():
    old, new = (run(SIM, load(version), 2, start_s=100)[-30:] for version in (1, 2))
    assert radius_px(old) > 1.3 * radius_px(new)
    assert covered(SIM, old) > 0.95


def make_fixture():
    tracker = load(1)
    run(SIM, tracker, 50, start_s=45)
    with tempfile.TemporaryDirectory() as folder, closing(ProfileStore(Path(folder), print)) as store:
        store.save("P1", SIM.rig, tracker.snapshot(), DeviceMoment("", 0.0, 0.0))
        fixture_file(VERSION).write_bytes(lzma.compress(Path(folder, "P1", CURRENT).read_bytes()))


if __name__ == "__main__":
    make_fixture()
