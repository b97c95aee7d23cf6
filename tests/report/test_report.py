import math
import re

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from gazeedge.analysis.report.figures import Use
from gazeedge.analysis.report.summary import RecordingSummary
from gazeedge.host.recording.entries import Gap, GapReason, StudyTerms, ValidationPoint
from gazeedge.host.recording.reader import Recording
from gazeedge.records import Click, ClickCheck, Features, Sample, Status
from tests.recording.made import UTC_S, add_frames, looking, read_table, record, run, start, with_second_face

CODE = "<img src=x onerror=alert(1)>"
JITTER_PX = 5
PLACES_PX = (900.0, 1020.0)
JITTER_DEG = math.degrees(JITTER_PX * 531 / 1920 / 600)


def planted(frame):
    """Eighteen seconds of gaze, then two each of loss, an empty chair, a visitor and a second face."""
    t_s, sign = frame / 60, (-1) ** frame
    if t_s < 18:
        status = Status.LEARNING if t_s < 4 else Status.TRACKING
        return looking(t_s, PLACES_PX[frame // 30 % 2] + sign * JITTER_PX, 540.0, fixation=frame // 30, status=status)
    if t_s < 22:
        return Sample(Features(t_s), Status.NO_PUPIL if t_s < 20 else Status.NO_FACE)
    other = looking(t_s, 100.0 + sign * 7, 100.0, visitor=True)
    return other if t_s < 24 else with_second_face(planted(frame - 10 * 60))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    with start(tmp_path_factory.mktemp("planted") / "a.sqlite", study=StudyTerms(CODE), simulated=True) as writer:
        add_frames(writer, range(26 * 60), planted)
        writer.add_gap(Gap(26.0, 30.0, GapReason.LINK_LOST))
        writer.add_gap(Gap(30.0, 100.0, GapReason.PAUSED))
        writer.add_validation(ValidationPoint(1.0, 2.0, 960.0, 540.0, "both", 0.45, None, 0.1, 0.0))
        for t_s, error_deg, visitor in [
            (1, 0.5, 0),
            (2, 0.8, 0),
            (3, 9.0, 0),
            (19, None, 0),
            (23, 9.0, 1),
            (25, 9.0, 0),
        ]:
            writer.add_click_check(ClickCheck(Click(t_s, 0.0, 0.0), error_deg, bool(visitor)))
    return writer.path


def summarise(path):
    with Recording(path) as recording:
        return RecordingSummary(recording)


def test_all_time_is_accounted_for_and_a_pause_is_not_loss(path):
    total = summarise(path).total
    seconds = {Use.GAZE: 20, Use.OFF_SCREEN: 0, Use.OUTAGE: 4, Use.NOT_RECORDING: 70}
    seconds |= dict.fromkeys([Use.LOST, Use.ABSENT, Use.VISITOR], 2)
    assert dict(total.seconds) == pytest.approx(seconds)
    assert (total.loss_percent, total.second_face_s) == pytest.approx((100 * 6 / 26, 2))


def test_frames_that_the_device_dropped_are_loss(tmp_path):
    with start(tmp_path / "a.sqlite") as writer:
        for sequence, frame in enumerate(frame for frame in range(600) if frame % 10 not in (4, 5)):
            writer.add_sample(frame / 60, "boot", sequence, looking(frame / 60))
    total = summarise(writer.path).total
    assert (total.seconds[Use.GAZE], total.loss_percent) == pytest.approx((8, 20))


def test_figures_are_the_planted_ones_of_the_participant(path):
    summary = summarise(path)
    total = summary.total
    assert (total.click_error_deg.count, total.click_error_deg.median) == (3, 0.8)
    assert total.rms_s2s_deg.median == pytest.approx(2 * JITTER_DEG, rel=3e-3)
    assert total.std_deg.median == pytest.approx(JITTER_DEG, rel=3e-3)
    assert (total.fixation_s.count, total.fixation_s.median) == (40, pytest.approx(0.5, abs=0.06))
    assert summary.converged_after_s == pytest.approx(4)
    assert np.argwhere(summary.heat_s).tolist() == [[36, 60], [36, 68]]


def test_the_page_stands_alone_in_a_browser_and_the_code_stays_text(path, tmp_path, program):
    output = tmp_path / "report.html"
    run("report", path, "-o", output)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        page.set_default_timeout(300_000)
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(output.as_uri())
        drawn = page.evaluate("[...document.images].map(image => image.naturalWidth > 0)")
        header, methods = page.inner_text("header"), page.inner_text("#methods")
    assert drawn == [True] * 8
    assert [url for url in requested if not url.startswith("data:")] == [output.as_uri()]
    assert CODE in header
    for fact in ["simulated", "60 Hz", "60 cm", "clicks and the saliency", "0.80° (3 clicks)", "0.45°", "23.1%"]:
        assert fact in methods


@pytest.mark.parametrize("frames", [0, 1, 100])
def test_a_recording_with_nobody_in_it_claims_no_figure(tmp_path, frames):
    path = record(tmp_path / "a.sqlite", range(frames), lambda _: Sample(Features(0.0), Status.NO_FACE))
    run("report", path, "-o", tmp_path / "a.html")
    text = re.sub("<[^>]*>", "", (tmp_path / "a.html").read_text(encoding="utf-8"))
    assert "Accuracy was not measured" in text
    assert "°" not in text


def test_a_folder_gives_a_line_for_each_released_participant(tmp_path):
    for day, study in enumerate([StudyTerms("=P1"), StudyTerms("=P1"), StudyTerms("P2"), StudyTerms("P3", "", True)]):
        record(tmp_path / f"day{day}.sqlite", utc_s=UTC_S + day * 86400, study=study)
    run("report", tmp_path, "-o", tmp_path / "table.csv")
    rows = [
        (row["participant"], row["recording"], row["gaze_s"], row["fixations"])
        for row in read_table(tmp_path / "table.csv")
    ]
    assert rows == [
        ("'=P1", "", "4.0", "12"),
        ("'=P1", "day0.sqlite", "2.0", "6"),
        ("'=P1", "day1.sqlite", "2.0", "6"),
        ("P2", "", "2.0", "6"),
        ("P2", "day2.sqlite", "2.0", "6"),
    ]
    run("report", tmp_path, "-o", tmp_path / "table.html")
    page = (tmp_path / "table.html").read_text(encoding="utf-8")
    assert re.findall(r"day\d", page) == ["day0", "day1", "day2"]
    assert "retention date has passed: 1" in page
