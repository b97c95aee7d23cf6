import shutil
from pathlib import Path

import pytest

from gazeedge.analysis.aoi.areas import read_areas, write_areas
from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import Marker, Programs, StudyTerms, Trial, Window
from gazeedge.records import Status
from tests.analysis.looks import HALVES, LEFT, RIGHT, SACCADE_S, dwell, record_looks, visitor_at
from tests.recording.made import looking, read_table, record, run, with_second_face

HEADER = "stimulus,name,x_px,y_px,width_px,height_px,points_px,start_s,end_s\n"
SCRIPT = [(1, LEFT), (1, RIGHT), (0.5, (420.0, 800.0)), (0.5, LEFT), (2, Status.NO_FACE), (1, RIGHT)]
MARKERS = [(0, "Show cat.png size=big"), (3, "blank"), (4, "show  dog.png size=small"), (6, "blank")]


@pytest.fixture
def path(tmp_path):
    trials = [Trial(1, 0.0, 3.0, "cat.png", {"size": "big"}), Trial(2, 4.0, 6.0, "dog.png", {"size": "small"})]
    events = [(schema.TRIALS, trial) for trial in trials] + [(schema.MARKERS, Marker(*marker)) for marker in MARKERS]
    return record_looks(tmp_path / "a.sqlite", SCRIPT, events=events)


def seconds(rows, name="dwell_s"):
    return pytest.approx([float(row[name]) for row in rows], abs=2 * SACCADE_S)


def refusal(path, areas, *options):
    path.with_name("aois.csv").write_text(areas, encoding="utf-8")
    return run("aoi", path, "--aois", path.with_name("aois.csv"), "-o", path.with_name("out.csv"), *options, status=1)


def test_each_trial_and_area_has_its_measures_and_conditions(path):
    rows = dwell(path, HALVES)
    assert list(rows[0])[:5] == ["participant", "trial", "stimulus", "aoi", "dwell_s"]
    names = ("participant", "trial", "stimulus", "aoi", "fixations", "visits", "valid_share", "size")
    assert [" ".join(row[name] for name in names) for row in rows] == [
        "P1 1 cat.png left 3 2 1.000 big",
        "P1 1 cat.png right 1 1 1.000 big",
        "P1 2 dog.png left 0 0 0.500 small",
        "P1 2 dog.png right 1 1 0.500 small",
    ]
    assert seconds(rows) == [1.9, 1, 0, 1]
    assert [row["first_fixation_s"][:3] for row in rows] == ["0.0", "1.0", "", "1.0"]


def test_markers_and_tables_give_the_recordings_own_trials(path, tmp_path):
    own = dwell(path, HALVES)
    assert dwell(path, HALVES, "--markers", "show {stimulus} size={size}", "--end-markers", "blank") == own
    table = (
        "Participant;Trial;Start_s;End_s;Stimulus;Size\np1;2;4,0;6;dog.png;small\np1;1;0;3;cat.png;big\nP2;1;0;9;x\n"
    )
    (tmp_path / "trials.csv").write_text(table)
    assert dwell(path, HALVES, "--trials", tmp_path / "trials.csv") == own
    (tmp_path / "stimuli.csv").write_text("t_s,file\n0,../pictures/cat.png\n4,dog.png\n")
    rows = dwell(path, HALVES, "--trials", tmp_path / "stimuli.csv")
    assert [(row["stimulus"], row["dwell_s"]) for row in rows[:2]] == [("cat.png", row["dwell_s"]) for row in own[:2]]


def test_the_radius_gives_the_range_and_says_what_is_too_small(path):
    areas = HEADER + "cat.png,near,410,300,300,300\ncat.png,barely,390,300,300,300\ncat.png,tiny,380,480,40,40\n"
    near, barely, tiny = dwell(path, areas)
    looked_s = barely["dwell_s"]
    assert [
        (row["dwell_min_s"], row["dwell_s"], row["dwell_max_s"], row["too_small"]) for row in (near, barely, tiny)
    ] == [
        ("0.000", "0.000", looked_s, "0"),
        ("0.000", looked_s, looked_s, "0"),
        ("0.000", looked_s, looked_s, "1"),
    ]


def test_an_area_may_be_a_polygon_hold_for_a_while_or_move(path):
    areas = HEADER + (
        'CAT.png,notched,,,,,"0,0 900,0 900,1000 0,1000 0,600 500,600 500,400 0,400"\n'
        "cat.png,late,0,0,960,1080,,2.5\n"
        "cat.png,ball,300,400,200,200,,0,1\ncat.png,ball,1400,400,200,200,,1,2\n"
    )
    assert seconds(dwell(path, areas)) == [0.45, 0.5, 1.9]


def test_a_look_on_a_shared_edge_counts_once(tmp_path):
    rows = dwell(record_looks(tmp_path / "a.sqlite", [(1, (960.0, 540.0))], code=None), HALVES)
    assert [(row["participant"], row["trial"], row["dwell_s"][:4]) for row in rows] == [
        ("a", "0", "0.00"),
        ("a", "0", "0.98"),
    ]


def test_bins_give_a_time_course_that_adds_up(path):
    rows = [row for row in dwell(path, HALVES, "--bins", 0.8) if (row["trial"], row["aoi"]) == ("1", "right")]
    assert [(row["bin_start_s"], row["bin_end_s"]) for row in rows][-2:] == [("1.600", "2.400"), ("2.400", "3.000")]
    assert seconds(rows) == [0, 0.6, 0.4, 0]
    assert sum(float(row["dwell_s"]) for row in rows) == pytest.approx(
        float(dwell(path, HALVES)[1]["dwell_s"]), abs=0.002
    )


def test_a_second_face_counts_and_a_visitor_does_not(tmp_path):
    script = [(1, lambda t_s: with_second_face(looking(t_s, *LEFT))), (1, visitor_at(RIGHT))]
    path = record_looks(tmp_path / "a.sqlite", script)
    assert seconds(dwell(path, HALVES)) == [1, 0]
    assert seconds(dwell(path, HALVES, "--visitors")) == [1, 1]


def test_a_look_goes_to_the_program_in_front(tmp_path):
    editor, mail, unnamed = (
        Window("editor", 0, 0, 1920, 1080),
        Window("=mail", 1200, 0, 720, 1080),
        Window("", 0, 0, 600, 600),
    )
    layouts = [Programs(0.0, (mail, editor)), Programs(2.0, (editor, mail)), Programs(3.0, (unnamed, editor))]
    script = [(1, LEFT), (2, RIGHT), (1, LEFT)]
    path = record_looks(tmp_path / "a.sqlite", script, events=[(schema.PROGRAMS, layout) for layout in layouts])
    run("aoi", path, "--programs", "-o", tmp_path / "dwell.csv")
    rows = read_table(tmp_path / "dwell.csv")
    assert ([row["aoi"] for row in rows], [1, 2]) == (["'=mail", "editor"], seconds(rows))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("cat.png,a,0,0,wide,10", "width_px is 'wide'"),
        ("cat.png,a,0,0,-5,10", "above zero"),
        ("cat.png,a,0.1,0.1,0.5,0.5", "give screen pixels"),
        ('cat.png,a,0,0,"1,200",10', "thousands"),
        (",a,0,0,10,10", "stimulus is empty"),
        ("cat.png,a,,,,,0 0 10 10", "2 corners"),
        ("cat.png,a,,,,,0 0 10 10 5", "each corner's x and y"),
        ("cat.png,a,0,0,10,10,,2,1", "not after its start"),
    ],
)
def test_a_bad_area_is_named_with_its_line(path, row, message):
    said = refusal(path, f"{HEADER}cat.png,fine,0,0,10,10\n\n{row}\n")
    assert "aois.csv, line 4" in said and message in said


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("start_s,end_s,stimulus\n0,2,a\n1,3,b\n", "line 3: starts at 1 s, before"),
        ("start_s,end_s,stimulus\n2,1,a\n", "line 2: the trial ends"),
        ("participant,start_s,stimulus\nP9,0,a\n", "line 2: no row is for any"),
        ("start_s,End (ms),stimulus\n0,900,a\n", "if the column 'end (ms)' is end_s"),
        ("onset,stimulus\n0,a\n", "lacks start_s"),
        ("start_s,stimulus\n500,a\n4000,b\n", "line 2: the trial at 500 s has no samples in a.sqlite (0.0 to 6.0 s)"),
        ("start_s,stimulus\n0,a\n3,b\n0,b\n", "line 4: starts at 0 s, before"),
        ("participant,start_s,stimulus\nP1,0,a\n,3,b\nP2,1,b\n,4,a\n", "line 3: names no participant"),
        ("Subject ID,start_s,stimulus\nP1,0,a\nP2,1,b\n", "if the column 'subject id' is participant"),
        ("recording,start_s,stimulus\na,0,a\na.sqlite,1,b\n", "line 3: is for a.sqlite, as is"),
    ],
)
def test_a_bad_trial_is_named_with_its_line(path, table, message):
    path.with_name("trials.csv").write_text(table)
    assert message in refusal(path, HALVES, "--trials", path.with_name("trials.csv"))


def test_rows_that_go_unused_are_named(path, tmp_path):
    record_looks(tmp_path / "b.sqlite", SCRIPT[:1], code="P02")
    (tmp_path / "trials.csv").write_text("participant,start_s,stimulus\nP1,0,a\np1,40,b\nP2,0,a\n")
    (tmp_path / "aois.csv").write_text(HEADER + "a,late,0,0,900,900,,500,1500\n")
    options = ("--trials", tmp_path / "trials.csv", "--aois", tmp_path / "aois.csv", "-o", tmp_path / "out.csv")
    said = run("aoi", tmp_path, *options)
    assert "trials.csv, line 3: the trial at 40 s has no samples in a.sqlite" in said
    assert "no row for P02 (b.sqlite)" in said and "trials.csv, line 4: no recording here is of P2" in said
    assert "aois.csv, line 2: late starts 500 s into the trial" in said


def test_slips_are_named_and_never_give_an_empty_table(path, tmp_path):
    assert "line 2: no trial shows cat.jpg; is it cat.png?" in refusal(path, HEADER + "cat.jpg,a,0,0,10,10\n")
    assert "the first is 'Show cat.png" in refusal(path, HALVES, "--markers", "trial {trial}")
    assert "--trials or --markers" in refusal(record(tmp_path / "b.sqlite"), HEADER + "cat.png,a,0,0,10,10\n")
    assert not (tmp_path / "out.csv").exists()
    assert "would be lost" in run("aoi", path, "--aois", tmp_path / "aois.csv", "-o", tmp_path / "aois.csv", status=1)


def test_a_saved_table_reads_back_with_the_users_own_columns(tmp_path):
    typed = "\ufeffMy areas\nStimulus;Name;X_px;Y_px;Width_px;Height_px;Points_px;Note\n"
    typed += "é.png;=a;0,5;0;10;10;;keep\né.png;b;;;;;-5 0 9 0 4 7\n"
    (tmp_path / "a.csv").write_text(typed, encoding="utf-8")
    write_areas(tmp_path / "b.csv", before := read_areas(tmp_path / "a.csv"))
    after = read_areas(tmp_path / "b.csv")
    assert [(one.name, one.corners_px, one.notes) for one in after] == [
        (one.name, one.corners_px, one.notes) for one in before
    ]
    assert (after[0].name, after[0].corners_px[0], after[0].notes) == ("=a", (0.5, 0), {"note": "keep"})
    assert "'=a" in (tmp_path / "b.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize("command", ["events", "aoi --programs", "draw", "review", "export --format parquet"])
def test_every_command_keeps_to_the_studys_terms(tmp_path, command):
    path = record(tmp_path / "a.sqlite", study=StudyTerms("P1", purpose_withheld=True))
    output = () if command == "review" else ("-o", tmp_path / "out.png")
    assert "debriefing" in run(*command.split(), path, *output, status=1)


def test_a_recording_of_format_1_works_with_every_command(tmp_path):
    path = Path(shutil.copy(Path(__file__).parents[1] / "recording" / "format-1.sqlite", tmp_path))
    before = path.read_bytes()
    assert sum(float(row["dwell_s"]) for row in dwell(path, HALVES, "--markers", "trial {trial}")) > 1.2
    outputs = {"e.csv": "events", "h.png": "draw", "p": "export --format parquet", "b": "export --format bids"}
    for name, command in (outputs | {"r.html": "report", "new.sqlite": "recompute"}).items():
        run(*command.split(), path, "-o", tmp_path / name)
    assert {row["participant"] for row in read_table(tmp_path / "e.csv")} == {"P01"}
    assert path.read_bytes() == before
