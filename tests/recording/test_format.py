import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from gazeedge import records
from gazeedge.errors import UserError
from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import Anchor, Marker, Programs, Trial, Window
from gazeedge.host.recording.reader import Recording
from gazeedge.host.recording.writer import RecordingWriter
from tests.recording.made import HEADER, UTC_S, read_table, record, run

FIXTURES = {version: Path(__file__).with_name(f"format-{version}.sqlite") for version in (1, 2)}

STORED_FIELDS = {
    records.Sample: "features status gaze raw_px source right left eye_mm fixation visitor frozen direction_deg",
    records.Features: "t_s right left head faces other_person",
    records.EyeFeatures: "pupil_px glint0_px glint1_px pupil_diameter_px centre_px doubt_px",
    records.HeadPose: "position_mm yaw_deg pitch_deg roll_deg",
    records.EyeGaze: "x_px y_px position_mm pupil_mm",
    records.Estimate: "x_px y_px radius95_px",
    records.Click: "t_s x_px y_px",
    records.Pointer: "t_s x_px y_px",
    records.ClickCheck: "click error_deg visitor",
    records.Target: "start_s end_s x_px y_px",
    records.Saliency: "t_s kind rows columns cells changed content",
}


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


@pytest.fixture
def old(tmp_path):
    return Path(shutil.copy(FIXTURES[1], tmp_path))


def test_the_layout_is_that_of_its_versions_fixture(tmp_path):
    new, fixture = record(tmp_path / "new.sqlite"), shutil.copy(FIXTURES[schema.VERSION], tmp_path)
    for query in ("PRAGMA user_version", "PRAGMA application_id", "SELECT sql FROM sqlite_master ORDER BY name"):
        assert sql(new, query) == sql(fixture, query)


def test_every_field_of_the_records_is_stored():
    """A new field needs a column, and so a new version and fixture."""
    assert {kind: " ".join(kind.__struct_fields__) for kind in STORED_FIELDS} == STORED_FIELDS


def test_format_1_still_reads(old, tmp_path):
    with Recording(old) as recording:
        assert (recording.header.simulated, recording.header.study.participant) == (True, "P01")
        assert list(recording.events(schema.MARKERS)) == [Marker(1.0, "trial 1")]
        assert next(recording.events(schema.SALIENCY)).grid().any()
    run("export", old, "-o", tmp_path / "gaze.csv")
    rows = read_table(tmp_path / "gaze.csv")
    assert len(rows) == 90
    expected = {
        "t_s": "1.000000",
        "x_px": "440.62",
        "status": "tracking",
        "eye_z_mm": "596.10",
        "right_x_px": "425.34",
        "left_pupil_px": "16.13",
        "utc_s": "1800000001.000000",
    }
    assert {name: rows[30][name] for name in expected} == expected


def test_format_2_still_reads(tmp_path):
    with Recording(Path(shutil.copy(FIXTURES[2], tmp_path))) as recording:
        assert (recording.sample_count, recording.unfinished) == (90, False)
        assert recording.trials() == [Trial(1, 1.0, 2.0, "cat.png", {"block": "a"})]
        assert list(recording.events(schema.POINTER)) == [records.Pointer(1.0, 10.0, 20.0)]
        assert list(recording.events(schema.PROGRAMS)) == [Programs(0.5, (Window("editor", 0, 0, 960, 1080),))]
        assert recording.local_time(1.0).isoformat() == "2027-01-15T09:00:01+01:00"


def contents(path):
    with Recording(path) as recording:
        kept = [table for table in schema.EVENTS if table not in (schema.ANCHORS, schema.TIME_ZONES)]
        return recording.header, list(recording.samples()), [list(recording.events(table)) for table in kept]


def test_reading_leaves_format_1_as_it_is_and_going_on_upgrades_it_whole(old, tmp_path):
    header, *_ = before = contents(old)
    assert (header.study.pointer, header.study.fine_maps, header.study.off_screen) == (False, False, False)
    assert old.read_bytes() == FIXTURES[1].read_bytes()
    RecordingWriter.resume(old, header, Anchor(0.0, UTC_S + 5)).close()
    assert contents(old) == before
    new = record(tmp_path / "new.sqlite")
    for query in (
        "PRAGMA user_version",
        "SELECT m.name, c.* FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) c ORDER BY m.name, cid",
    ):
        assert sql(old, query) == sql(new, query)


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def scribble(path):
    content = path.read_bytes()
    path.write_bytes(content[:-40960] + b"\xff" * 40960)


SPOILERS = {
    "text": (lambda path: path.write_text("t_s,x_px\n" * 100), "not a gazeedge recording"),
    "empty": (lambda path: path.write_bytes(b""), "not a gazeedge recording"),
    "another program's": (lambda path: sql(path, "PRAGMA application_id = 7"), "not a gazeedge recording"),
    "newer": (lambda path: sql(path, "PRAGMA user_version = 3"), "format 3.*upgrade"),
    "truncated": (truncate, "damaged"),
    "scribbled on": (scribble, "damaged"),
    "no header": (lambda path: sql(path, "DELETE FROM about"), "damaged"),
    "no anchor": (lambda path: sql(path, "DELETE FROM anchors"), "damaged"),
    "no table": (lambda path: sql(path, "DROP TABLE gaps"), "damaged"),
}


@pytest.mark.parametrize(("spoil", "message"), SPOILERS.values(), ids=SPOILERS)
def test_a_file_that_cannot_be_read_is_named_and_left_alone(tmp_path, spoil, message):
    path = record(tmp_path / "a.sqlite", range(600))
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(UserError, match=rf"a\.sqlite: .*{message}"):
        RecordingWriter.resume(path, HEADER, Anchor(0.0, UTC_S))
    assert "a.sqlite: " in run("export", path, "-o", tmp_path / "a.csv", status=1)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE packed_samples SET status = 99 WHERE sequence = 9",
        "UPDATE packed_samples SET t_s = NULL WHERE sequence = 9",
        "UPDATE packed_samples SET t_s = 'soon' WHERE sequence = 0",
        "INSERT INTO gaps VALUES (1, 2, 'lunch')",
    ],
)
def test_a_spoilt_row_is_called_damage(tmp_path, edit):
    path = record(tmp_path / "a.sqlite")
    sql(path, edit)
    assert "damaged" in run("export", path, "-o", tmp_path / "a.csv", status=1)
    assert list(tmp_path.iterdir()) == [path]


def test_a_missing_recording_is_not_created(tmp_path):
    assert "no such recording" in run("export", tmp_path / "a.sqlite", "-o", tmp_path / "a.csv", status=1)
    assert "holds no recordings" in run("export", tmp_path, "-o", tmp_path / "out", status=1)
    assert not list(tmp_path.iterdir())
