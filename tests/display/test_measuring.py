"""Which windows are accepted, and the figures of awkward looks."""

import pytest
from msgspec.structs import replace

from gazeedge.errors import UserError
from gazeedge.host.recording import schema
from gazeedge.host.recording.quality import Quality
from gazeedge.host.validation.results import evaluate
from gazeedge.host.validation.session import validating
from gazeedge.host.validation.tables import figure_lines, sample_lines
from gazeedge.host.web.display.window import BrowserWindow, check_window
from gazeedge.link.events import Live
from gazeedge.records import Features, Sample, Status, Target
from tools.harness.doubles import RIG, Bench, in_loop, stored

ON_TARGET = Sample(Features(0.0), Status.TRACKING, raw_px=(960.0, 540.0), eye_mm=(0.0, 0.0, 600.0))
TARGETS = [Target(start_s, start_s + 1, 960.0, 540.0) for start_s in (0.0, 1.0)]


@pytest.mark.parametrize(
    ("page", "monitor", "ratio", "seen", "refusal"),
    [
        ((1920, 1080), (1920, 1080), 1.0, None, None),
        ((1097, 617), (1098, 618), 1.75, None, None),
        ((1745, 982), (1920, 1080), 1.1, None, None),  # zoomed
        ((1600, 900), (1600, 900), 2.0, True, None),  # macOS scales its whole picture
        ((1600, 900), (1600, 900), 2.0, None, "3200×1800"),
        ((1920, 1080), (1920, 1080), 1.0, False, "not the tracked monitor"),  # its twin
        ((1920, 1200), (1920, 1200), 1.0, True, "1920×1200"),
        ((1920, 1040), (1920, 1080), 1.0, True, "does not fill"),
    ],
)
def test_only_a_window_that_covers_the_tracked_screen_is_accepted(page, monitor, ratio, seen, refusal):
    window = BrowserWindow(True, page, monitor, ratio)
    with pytest.raises(UserError, match=refusal or "does not fill"):
        check_window(window if refusal else replace(window, full_screen=False), RIG.screen, seen)
    if not refusal:
        check_window(window, RIG.screen, seen)


def test_a_target_without_frames_is_all_loss_and_has_no_accuracy():
    result = evaluate(RIG, TARGETS, [Live(frame / 50, ON_TARGET) for frame in range(50)])
    assert result.looks[1].eyes["both"].quality == Quality(None, None, None, 100.0)
    assert result.means == {"both": Quality(0.0, 0.0, 0.0, 50.0)}
    nothing = evaluate(RIG, TARGETS, [])
    assert list(figure_lines(nothing))[3].split()[-4:] == ["–", "–", "–", "100.0%"]


@in_loop
async def test_a_visitors_look_is_flagged_and_not_the_participants_accuracy(tmp_path):
    visitor = replace(ON_TARGET, raw_px=(0.0, 0.0), visitor=True)
    result = evaluate(RIG, TARGETS, [Live(frame / 50, visitor if frame >= 50 else ON_TARGET) for frame in range(100)])
    assert result.means["both"].accuracy_deg == 0
    assert "another person" in list(figure_lines(result))[2]
    assert list(sample_lines(result))[-1].split()[3:] == ["-1", "0.0000", "0.0000", "1", "0"]
    async with Bench(tmp_path / "r.sqlite").running() as bench:
        bench.connect()
        with validating(bench.companion, RIG) as session:
            session.record(result)
    assert [point.accuracy_deg for point in stored(tmp_path / "r.sqlite", schema.VALIDATIONS)] == [0]
