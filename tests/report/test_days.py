import re
import time

import msgspec
import pytest

from gazeedge.host.recording import schema
from gazeedge.host.recording.collected import MANIFEST, Box, Copy
from gazeedge.host.recording.entries import Gap, GapReason, TimeZone, ValidationPoint
from gazeedge.records import Status, Target
from tests.analysis.looks import LEFT, record_looks
from tests.recording.made import UTC_S, looking, read_table, run

IN_BERLIN = (schema.TIME_ZONES, TimeZone(0.0, 3600))


def page_text(source, folder):
    run("report", source, "-o", folder / "report.html")
    return " ".join(re.sub("<[^>]*>", " ", (folder / "report.html").read_text(encoding="utf-8")).split())


def beyond(direction_deg):
    return lambda t_s: looking(t_s, status=Status.OFF_SCREEN, gaze=None, raw_px=None, direction_deg=direction_deg)


def test_hours_are_local_and_have_blinks_pupil_reading_and_looks_away(tmp_path):
    reading = [(0.25, (200.0 + 70 * step, 300.0)) for step in range(12)]
    later = [(1, LEFT), (0.2, Status.NO_PUPIL), (0.8, LEFT), (3, beyond((-45.0, 0.0))), (1, beyond((5.0, -30.0)))]
    events = [IN_BERLIN, (schema.GAPS, Gap(9.0, 7203.0, GapReason.PAUSED))]
    path = record_looks(tmp_path / "a.sqlite", reading + later, events=events, utc_s=UTC_S - 3)
    run("report", path, "--by-hour", "-o", tmp_path / "hours.csv")
    names = (
        "hour",
        "gaze_s",
        "blinks_per_min",
        "pupil_mm",
        "off_screen_left_s",
        "off_screen_below_s",
        "not_recording_s",
    )
    rows = read_table(tmp_path / "hours.csv")
    assert [[row[name] for name in names] for row in rows] == [
        ["8", "3.0", "0.0", "4.15", "0.0", "0.0", "0.0"],
        ["9", "1.8", "10.0", "4.15", "3.0", "1.0", "3594.0"],
        ["10", "0.0", "", "", "0.0", "0.0", "3600.0"],
    ]
    assert (float(rows[0]["reading_s"]), rows[0]["scanning_s"]) == (pytest.approx(2.6, abs=0.3), "0.0")
    text = page_text(path, tmp_path)
    for fact in ("2027-01-15 08:59 to 11:00 (UTC+01:00)", "09:00–10:00", "left 3.0 s, right 0.0 s"):
        assert fact in text


def test_a_day_paused_throughout_is_no_loss_and_says_why_it_is_empty(tmp_path):
    gaps = [
        Gap(-5.0, 0.0, GapReason.LINK_LOST),
        Gap(0.0, 60.0, GapReason.COMPANION_STOPPED),
        Gap(60.0, 10_800.0, GapReason.PAUSED),
    ]
    path = record_looks(tmp_path / "a.sqlite", [], events=[IN_BERLIN, *((schema.GAPS, gap) for gap in gaps)])
    run("report", tmp_path, "-o", tmp_path / "table.csv")
    _, day = read_table(tmp_path / "table.csv")
    assert (day["loss_percent"], day["note"], day["started"]) == (
        "",
        "No gaze: paused 3.0 h.",
        "2027-01-15T09:00:00+01:00",
    )
    assert "No gaze: paused 3.0 h" in page_text(tmp_path, tmp_path)
    text = page_text(path, tmp_path)
    assert "No gaze of the participant was recorded (paused 3.0 h)" in text and "Gaze was recorded" not in text


def test_each_validation_has_its_mean_and_none_comes_from_a_look_that_taught(tmp_path):
    looks = [(0.0, 0, 0.2), (0.5, 1, 0.3), (1.0, 2, 1.3), (1.5, 0, 0.9), (2.0, 1, 0.01), (3.0, 2, 0.5)]
    events = [
        (schema.VALIDATIONS, ValidationPoint(t_s, t_s + 0.5, x, 0, "both", error, 0, 0, 0)) for t_s, x, error in looks
    ]
    events += [(schema.TARGETS, Target(t_s, t_s + 0.5, 1.0, 0.0)) for t_s in (2.0, 3.0)]
    path = record_looks(tmp_path / "a.sqlite", [(3, LEFT), (1, lambda t_s: looking(t_s, frozen=True))], events=events)
    assert "was 0.60°, 0.70° in 2 validations" in page_text(path, tmp_path)


def test_a_collected_folder_names_the_quiet_boxes_even_if_all_is_encrypted(tmp_path):
    for code, fault in (("H1", None), ("H2", "link_lost")):
        (folder := tmp_path / "lab" / f"{code}_x").mkdir(parents=True)
        (folder / "day.sqlite.age").write_bytes(b"age")
        copies = {"day.sqlite.age": Copy(3, "", "", UTC_S, UTC_S, UTC_S, UTC_S, fault)}
        box = Box(
            participant=code, protocol="p", collected_utc_s=time.time(), utc_offset_s=0, fault=fault, copies=copies
        )
        (folder / MANIFEST).write_bytes(msgspec.json.encode(box))
    said = run("report", tmp_path / "lab", "-o", tmp_path / "table.csv")
    assert "H2 has gone quiet" in said and "H1" not in said and "gazeedge decrypt" in said
    rows = [(row["participant"], row["last_day"], row["note"][:5]) for row in read_table(tmp_path / "table.csv")]
    assert rows == [("H1", "2027-01-15", ""), ("H2", "2027-01-15", "Quiet")]
    assert re.search(
        "H2 H2_x 2027-01-15 .* Quiet. It had stopped recording .* H1 H1_x", page_text(tmp_path / "lab", tmp_path)
    )
