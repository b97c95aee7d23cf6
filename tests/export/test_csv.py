import pymovements
import pytest

from gazeedge.captures import gazefile
from gazeedge.host.recording.entries import Gap, GapReason, Marker, StudyTerms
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
