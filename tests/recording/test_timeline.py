import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazeedge.analysis.histogram import LogHistogram
from gazeedge.analysis.timeline import Timeline
from gazeedge.host.recording.entries import Gap, GapReason
from gazeedge.host.recording.reader import Recording
from tests.recording.made import add_frames, looking, start

AROUND_A_HOLE = [*range(60), *range(660, 720)]  # nothing from 1 s to 11 s
CASES = {
    "filled by backlog": (range(300), [(1, 3, "link_lost")], []),
    "partly filled": ([*range(60), *range(120, 300)], [(1, 3, "link_lost")], [(1, 2, "link_lost")]),
    "unmarked": (AROUND_A_HOLE, [], [(1, 11, "no_frames")]),
    "noticed late": (AROUND_A_HOLE, [(2, 10.5, "link_lost")], [(1, 11, "link_lost")]),
    "half explained": (AROUND_A_HOLE, [(1, 5, "paused")], [(1, 5, "paused"), (5, 11, "no_frames")]),
    "a pause outranks an outage": (
        AROUND_A_HOLE,
        [(1, 11, "link_lost"), (4, 6, "paused")],
        [(1, 4, "link_lost"), (4, 6, "paused"), (6, 11, "link_lost")],
    ),
    "extended": (range(60), [(1, 5, "off_hours"), (1, 9, "off_hours")], [(1, 9, "off_hours")]),
    "nothing but a pause": ([], [(0, 9, "paused")], [(0, 9, "paused")]),
    "forgotten on another day": (range(60), [(-900, -600, "forgotten"), (600, 900, "forgotten")], []),
    "paused from boot to login": ([], [(0, 4, "companion_stopped"), (4, 9, "paused")], [(0, 9, "paused")]),
    "paused across a restart of the computer": (
        range(60),
        [(1, 3, "paused"), (3, 5, "host_off"), (5, 7, "companion_stopped"), (7, 9, "paused")],
        [(1, 3, "paused"), (3, 5, "host_off"), (5, 9, "paused")],
    ),
    "stopped while recording, and then paused": (
        range(60),
        [(1, 5, "companion_stopped"), (5, 9, "paused")],
        [(1, 5, "companion_stopped"), (5, 9, "paused")],
    ),
    "lost before the recording began": (range(60), [(-4, 0, "link_lost")], []),
    "one frame dropped": ([*range(30), *range(31, 60)], [], [(0.5, 0.517, "no_frames")]),
}


@pytest.mark.parametrize(("frames", "marked", "expected"), CASES.values(), ids=CASES)
def test_gaps_are_the_holes_that_remain(tmp_path, frames, marked, expected):
    with start(tmp_path / "a.sqlite") as writer:
        add_frames(writer, frames)
        for start_s, end_s, reason in marked:
            writer.add_gap(Gap(start_s, end_s, GapReason(reason)))
    with Recording(writer.path) as recording:
        gaps = [(round(gap.start_s, 3), round(gap.end_s, 3), gap.reason) for gap in Timeline(recording).gaps()]
    assert gaps == expected


def test_a_camera_that_idles_leaves_no_gap_and_the_period_is_the_usual_one(tmp_path):
    times_s = [round(frame / 30, 4) for frame in range(90)] + [3 + frame / 2 for frame in range(10)]
    with start(tmp_path / "a.sqlite") as writer:
        for sequence, t_s in enumerate(times_s):
            writer.add_sample(t_s, "boot", sequence, looking(t_s))
    with Recording(writer.path) as recording:
        timeline = Timeline(recording)
        assert timeline.period_s == pytest.approx(1 / 30, rel=1e-4)
        assert not list(timeline.gaps())


@given(st.lists(st.floats(0, 1e4), min_size=1))
def test_a_tallys_median_is_within_its_bins_width(values):
    histogram = LogHistogram()
    histogram.add_all(np.array(values[1:]))
    histogram.add(values[0])
    assert histogram.median == pytest.approx(statistics.median(values), rel=0.007, abs=2e-6)
