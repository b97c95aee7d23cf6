"""A visitor and a second face, from the simulator through the tracker and the companion to every output."""

import asyncio
from itertools import pairwise

import pytest
from msgspec.structs import replace

from gazeedge.host.recording.entries import StudyTerms
from gazeedge.link import events
from gazeedge.tracker import Tracker
from tests.export.test_bids import columns
from tests.recording.made import read_table, run
from tools.harness import runs
from tools.harness.doubles import HELLO, START_S, Bench, stored_samples
from tools.harness.simulated import Simulated

RATE_HZ = 30
FLAGS = ("visitor", "second_face")


@pytest.fixture(scope="module")
def tracked(tmp_path_factory):
    """The recording, its samples, and whether the profile stood still during the second face and the visit."""
    sim = Simulated(2, second_face=((25, 30),), empty_chair=((36, 40),), visitor=((38, 60),))
    tracker, samples, profiles = Tracker(sim.rig), [], {}
    for start_s, end_s in pairwise((0, 26, 30, 41, 54)):
        samples += runs.run(sim, tracker, end_s - start_s, start_s)
        profiles[end_s] = tracker.snapshot()
    still = [runs.same(*pair) for pair in pairwise(profiles.values())]
    path = tmp_path_factory.mktemp("flags") / "day.sqlite"

    async def record():
        async with Bench(path, StudyTerms("P01")).running() as bench:
            bench.connect(replace(HELLO, rig=sim.rig))
            for number, sample in enumerate(samples):
                bench.companion.on_event(
                    events.Recorded(events.StreamPosition("boot", number, START_S + sample.t_s), sample, 0)
                )

    asyncio.run(record())
    return path, samples, still


def flags(samples, name):
    return [str(int(getattr(sample, name))) for sample in samples]


def test_the_profile_learns_beside_a_second_face_but_not_from_a_visitor(tracked):
    _, samples, still = tracked
    assert still == [False, False, True]
    assert flags(samples, "second_face").count("1") == 5 * RATE_HZ
    assert flags(samples, "visitor").count("1") > 10 * RATE_HZ
    assert all(any(sample.gaze and getattr(sample, name) for sample in samples) for name in FLAGS)


@pytest.mark.parametrize("options", [(), ("--resample", RATE_HZ)])
def test_every_export_keeps_them_with_their_flags(tracked, tmp_path, options):
    path, samples, _ = tracked
    run("export", path, "-o", tmp_path / "a.csv", *options)
    run("export", path, "--format", "bids", "-o", tmp_path / "bids", "--visitors", *options)
    rows, stem = read_table(tmp_path / "a.csv"), "sub-P01/ses-01/beh/sub-P01_ses-01_task-freeviewing_recording-eye"
    assert [bool(row["x_px"]) for row in rows] == [bool(sample.gaze) for sample in samples]
    for name in FLAGS:
        assert [row[name] for row in rows] == flags(samples, name)
        for eye in "123":
            assert list(columns(tmp_path / "bids", f"{stem}{eye}_physio")[name]) == flags(samples, name)
        assert set(columns(tmp_path / "bids", f"{stem}1_physioevents")[name]) == {"0", "1"}


def test_recomputing_keeps_every_flag(tracked, tmp_path):
    path, samples, _ = tracked
    run("recompute", path, "-o", tmp_path / "again.sqlite")
    again = [stored.sample for stored in stored_samples(tmp_path / "again.sqlite")]
    assert flags(again, "second_face") == flags(samples, "second_face")
    assert all(new.visitor for new, old in zip(again, samples, strict=True) if old.visitor)


def test_reports_count_a_visitor_apart_and_gaze_beside_a_second_face_as_the_participants(tracked, tmp_path):
    path, samples, _ = tracked
    run("report", path.parent, "-o", tmp_path / "table.csv")
    run("report", path, "-o", tmp_path / "day.html")
    row = read_table(tmp_path / "table.csv")[0]
    own = sum(bool(sample.gaze) and not sample.visitor for sample in samples)
    assert float(row["gaze_s"]) == pytest.approx(own / RATE_HZ, abs=0.1)
    for name in FLAGS:
        assert float(row[f"{name}_s"]) == pytest.approx(flags(samples, name).count("1") / RATE_HZ, abs=0.1)
    assert f"These figures leave out {row['visitor_s']} s" in (tmp_path / "day.html").read_text()
