import shutil
import sqlite3
from contextlib import closing
from itertools import permutations

import pymovements
import pytest

from gazeedge.captures import gazefile
from gazeedge.host.recording.entries import Gap, GapReason, Marker, StudyTerms, Trial
from gazeedge.records import Features, Sample, Status
from tests.recording.made import UTC_S, add_frames, looking, read_table, record, run, start, with_second_face


def exported(path, *options):
    output = path.with_suffix(".csv")
    run("export", path, "--format", "csv", "-o", output, *options)
    return read_table(output)


def test_rows_are_a_gaze_files_with_flags_and_the_date(tmp_path):
    samples = [looking(0.0), looking(0.0, visitor=True), with_second_face(looking(0.0))]
    rows = exported(record(tmp_path / "a.sqlite", range(3), samples.__getitem__))
    assert list(rows[0]) == [*gazefile.COLUMNS, "participant", "trial", "stimulus", "utc_s"]
    assert [list(row.values())[:-4] for row in rows] == [gazefile.cells(s, n / 60) for n, s in enumerate(samples)]
    assert float(rows[2]["utc_s"]) == pytest.approx(UTC_S + 2 / 60, abs=1e-5)
    assert not (tmp_path / "a.events.csv").exists()


def test_markers_and_gaps_lie_beside_the_gaze_and_formulas_stay_text(tmp_path):
    plain = ['a, "b"\nc & é', "-1.5", "trial 1"]
    formulas = ["=1+1", "+SUM(A1)", "-2+3", "@A1", " =1", "\t=1"]
    with start(tmp_path / "a.sqlite") as writer:
        add_frames(writer, range(60))
        for text in plain + formulas:
            writer.add_marker(Marker(0.5, text))
        writer.add_gap(Gap(1.0, 4.0, GapReason.PAUSED))
    exported(writer.path)
    *markers, gap = read_table(tmp_path / "a.events.csv")
    assert [row["text"] for row in markers] == plain + [f"'{text}" for text in formulas]
    assert (gap["t_s"], gap["duration_s"], gap["kind"], gap["text"]) == ("1.000000", "3.000000", "gap", "paused")

    run("export", record(tmp_path / "b.sqlite"), "-o", tmp_path / "a.csv")
    assert read_table(tmp_path / "a.events.csv") == []


def test_resampling_interpolates_but_invents_no_gaze_in_a_blink_or_gap(tmp_path):
    def gliding(frame):
        return Sample(Features(0.0), Status.NO_PUPIL) if 30 <= frame < 42 else looking(0.0, 100.0 + 5 * frame)

    with start(tmp_path / "a.sqlite") as writer:
        add_frames(writer, [*range(60), *range(120, 181)], gliding)
        writer.add_gap(Gap(1.0, 2.0, GapReason.PAUSED))
    rows = exported(writer.path, "--resample", 50)
    assert [row["t_s"] for row in rows] == [f"{tick / 50:.6f}" for tick in range(151)]
    assert [row["x_px"] for row in rows[:25]] == [f"{100 + 6 * tick:.2f}" for tick in range(25)]
    assert {(row["x_px"], row["status"]) for row in rows[25:35]} == {("", "no_pupil")}
    assert {(row["x_px"], row["status"]) for row in rows[50:100]} == {("", "paused")}


@pytest.mark.parametrize(
    ("method", "rate_hz", "unit", "options"), [("ivt", 60, "s", ()), ("idt", 50, "ms", ("--resample", 50))]
)
def test_pymovements_loads_it_and_finds_the_fixations(tmp_path, method, rate_hz, unit, options):
    exported(record(tmp_path / "a.sqlite", range(1200)), *options)
    experiment = pymovements.Experiment(1920, 1080, 53.1, 29.9, 60, "upper left", rate_hz)
    gaze = pymovements.gaze.from_csv(
        tmp_path / "a.csv", experiment, time_column=f"t_{unit}", time_unit=unit, pixel_columns=["x_px", "y_px"]
    )
    gaze.pix2deg()
    gaze.pos2vel()
    gaze.detect(method)
    assert len(gaze.events.frame) == 60


def test_a_folder_gives_a_file_for_each_released_recording(tmp_path):
    for name, withheld in [("P1", False), ("P2", True)]:
        (tmp_path / "study" / name).mkdir(parents=True)
        for day in (1, 2):
            record(tmp_path / "study" / name / f"{day}.sqlite", study=StudyTerms(name, purpose_withheld=withheld))
    assert run("export", tmp_path / "study", "-o", tmp_path / "out").count("Left out") == 2
    assert sorted((tmp_path / "out").rglob("*.*")) == [tmp_path / "out" / "P1" / f"{day}.csv" for day in (1, 2)]


@pytest.mark.parametrize("command", ["export", "report", "recompute"])
def test_no_output_replaces_a_recording(tmp_path, command):
    path = record(tmp_path / "a.sqlite")
    before = path.read_bytes()
    assert "another name" in run(command, path, "-o", path, status=1)
    assert path.read_bytes() == before


def test_rows_carry_the_participant_trial_and_stimulus_as_text(tmp_path):
    with start(tmp_path / "a.sqlite", study=StudyTerms("P1")) as writer:
        add_frames(writer, range(4))
        writer.add_trial(Trial(3, 1 / 60, 3 / 60, '=ba"nan,a', {"side": "left"}))
    cells = [(row["participant"], row["trial"], row["stimulus"]) for row in exported(writer.path)]
    assert cells == [("P1", "", ""), *[("P1", "3", "'=ba\"nan,a")] * 2, ("P1", "", "")]
    (trial,) = read_table(tmp_path / "a.events.csv")
    assert (trial["kind"], trial["duration_s"], trial["conditions"]) == ("trial", "0.033333", '{"side":"left"}')


def test_a_look_beyond_the_screen_keeps_its_direction_and_pupil(tmp_path):
    away = looking(0.0, status=Status.OFF_SCREEN, gaze=None, raw_px=None, direction_deg=(-40.0, 5.0))
    (row,) = exported(record(tmp_path / "a.sqlite", [0], lambda _: away))
    assert (row["x_px"], row["direction_right_deg"], row["left_pupil_mm"]) == ("", "-40.00", "4.20")


def test_fixation_numbers_that_restart_in_the_file_are_made_unique(tmp_path):
    path = record(tmp_path / "a.sqlite", range(80))
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE packed_samples SET fixation = fixation % 2")
    assert [row["fixation"] for row in exported(path)][::20] == ["0", "1", "2", "3"]


def test_a_copy_of_an_open_recording_is_exported_with_word_that_it_is_unfinished(tmp_path):
    with start(tmp_path / "live.sqlite") as writer:
        add_frames(writer, range(120))
        writer.flush()
        shutil.copy(writer.path, tmp_path / "a.sqlite")
    assert run("export", tmp_path / "a.sqlite", "-o", tmp_path / "a.csv").count("is unfinished") == 1
    assert len(read_table(tmp_path / "a.csv")) == 120
    assert "unfinished" not in run("export", writer.path, "-o", tmp_path / "b.csv")


def test_no_table_replaces_one_of_another_kind(tmp_path):
    path = record(tmp_path / "a.sqlite")
    for command in ("export", "events", "report"):
        run(command, path, "-o", tmp_path / f"{command}.csv")
    for command, other in permutations(("export", "events", "report"), 2):
        assert "would be lost" in run(command, path, "-o", tmp_path / f"{other}.csv", status=1)
    run("report", path, "-o", tmp_path / "report.csv")
    run("events", path, "-o", tmp_path / "export.events.csv")
    run("export", path, "-o", tmp_path / "export.csv")
    assert read_table(tmp_path / "export.events.csv")[0]["kind"] == "fixation"
