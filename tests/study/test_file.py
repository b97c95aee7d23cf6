"""The study file as people write it, its hours, and the notice made from it."""

import math
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import Programs
from gazeedge.records import Pointer, Saliency, Status
from gazeedge.study.file import day_span_utc_s, read_study
from gazeedge.study.hours import Hours
from tests.recording.made import looking, run, start
from tests.study.made import BERLIN, at, edit, study_file, zone
from tools.harness.doubles import stored, stored_samples


def test_init_leaves_what_only_the_researcher_knows_and_replaces_nothing(tmp_path):
    path = tmp_path / "study.toml"
    assert "not valid yet" in run("study", "init", path)
    assert "fill in `protocol`, `participant`, `agreed_by`" in run("host", "--study", path, status=1)
    assert "already exists" in run("study", "init", path, status=1)


def test_init_starts_tomorrow_so_that_the_researcher_is_not_enrolled(tmp_path):
    path, protocol = tmp_path / "study.toml", 'Étude "7" \\ 2\nfolder = "x"'
    terms = ["--protocol", protocol, "--participant", "P01", "--agreed-by", "Guardian", "--assent", "waived"]
    dates = ["--agreed-until", "2198-01-01", "--retain-until", "2199-01-01", "--hours", "00:00-24:00"]
    assert "has not begun" in run("study", "init", path, *terms, *dates)
    study = read_study(path)
    assert (study.protocol, study.terms.agreed_by) == (protocol, "guardian, assent waived")
    assert study.folder == str(tmp_path / "recordings")
    before = path.read_text().splitlines()
    assert not study.records_at(datetime.now().timestamp() - 60)

    run("study", "enrol", path)
    assert read_study(path).records_at(datetime.now().timestamp())
    assert [line.split()[0] for line in set(path.read_text().splitlines()) - set(before)] == ["starts"]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("agreed_by", "Agreed_By").replace('= "participant"', '= " PARTICIPANT"'),
        lambda text: text.replace("store_clicks", "store-clicks").replace("= true", '= "True"'),
        lambda text: text.replace('"2198-01-01"', "2198-01-01").replace('"2020-01-01"', "2020-01-01"),
        lambda text: text.replace('["daily 00:00-24:00"]', '"daily 00:00-24:00"'),
    ],
)
def test_other_ways_of_saving_it_mean_the_same(tmp_path, change):
    path = study_file(tmp_path)
    clean = read_study(path)
    path.write_bytes(change(path.read_text()).encode())
    assert read_study(path) == clean
    run("study", "enrol", path)
    assert read_study(path).starts > clean.starts


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("store_clicks", "store_click", "did you mean `store_clicks`"),
        ("store_clicks = true", "store_clicks = false\nStore_Clicks = true", "`store_clicks` is given twice"),
        ("store_clicks = true", "", "fill in `store_clicks`"),
        ("store_clicks = true", 'store_clicks = "maybe"', "store_clicks"),
        ("store_clicks = true", "store_clicks = true\nstore_frames = true", "cannot store camera frames"),
        ("version = 1", "version = 2\nnew = 1", "format 2"),
        ('= "participant"', '= "guardian"', "`assent` must say"),
        ('= "participant"', '= "nobody"', 'write "participant" or "guardian"'),
        ('"Zq7"', '"../Zq7"', "cannot be a participant code"),
        ('"IRB-114"', '" "', "`protocol` is empty"),
        ('"2198-01-01"', '"01/02/2198"', "write a day as YYYY-MM-DD"),
        ('"2198-01-01"', "2019-12-31", "before `starts`"),
        ('"2199-01-01"', "2100-01-01", "before `agreed_until`"),
        ('"2199-01-01"', "9999-12-31", "year 9999"),
        ('"recordings"', '"C:\\temp"', "single quotes"),
        ('= ["daily 00:00-24:00"]', "= []", "hours"),
        ('= ["daily 00:00-24:00"]', '= ["Mon-Fri 9:00-5:00"]', "for the afternoon write 17"),
        ('= ["daily 00:00-24:00"]', '= ["Mon-Fry 09:00-17:00"]', "'fry' is no day"),
        ('= ["daily 00:00-24:00"]', '= ["9am-5pm"]', "24-hour range"),
        ('= ["daily 00:00-24:00"]', '= ["09:00-09:00"]', "no span of time"),
        ('"recordings"', '"C:\\Users\\José\\data"', "backslash"),
        ('collect_folder = ""', 'collect_folder = "D:\\new"', "backslash"),
        ('collect_folder = ""', 'collect_folder = "recordings/out"', "found twice"),
        ("collect_public_keys = []", 'collect_public_keys = ["age1"]', "no age public key"),
        ('heartbeat_url = ""', 'heartbeat_url = "monitor.example/ping"', "starting https://"),
        ('heartbeat_url = ""', 'heartbeat_url = "file:///notes.txt"', "starting https://"),
        ("heartbeat_minutes = 5", "heartbeat_minutes = 0", "heartbeat_minutes"),
        ("excluded_programs = []", "exclude_programs = []", "did you mean `excluded_programs`"),
        ("store_programs = false", "store_window_titles = true", "cannot store"),
        ("# What may", "#" * 70_000, "no study file"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    path = study_file(tmp_path)
    edit(path, old, new)
    said = run("study", "check", path, status=1)
    assert message in said
    assert str(path) in said


@pytest.mark.parametrize("typed", ['["Signal", "KeePassXC"]', '"Signal, KeePassXC"', '[" Signal;KeePassXC", ""]'])
def test_excluded_programs_are_told_apart_however_they_are_listed(tmp_path, typed):
    path = study_file(tmp_path)
    edit(path, "excluded_programs = []", f"excluded_programs = {typed}")
    assert read_study(path).terms.excluded_programs == ("Signal", "KeePassXC")


def test_a_study_file_of_version_0_1_collects_and_sends_no_more_than_it_did(tmp_path):
    study = read_study(Path(__file__).with_name("study-0.1.toml"))
    assert (study.heartbeat_url, study.collect_folder) == ("", "")
    away = looking(0.0, -4321.0, status=Status.OFF_SCREEN, gaze=None, direction_deg=(-50.0, 3.0))
    lines = np.tile(np.uint8([[200], [0]]), (64, 96))
    for name, terms in (("old", study.terms), ("new", read_study(study_file(tmp_path)).terms)):
        with start(tmp_path / f"{name}.sqlite", study=terms) as writer:
            writer.add_sample(0.0, "boot", 0, away)
            writer.add_pointer(Pointer(0.0, 1.0, 2.0))
            writer.add_programs(Programs(0.0))
            writer.add_saliency(Saliency(0.0, "picture", 128, 96, lines.tobytes(), content="page"))
        [sample], [stored_map] = (
            [each.sample for each in stored_samples(writer.path)],
            stored(writer.path, schema.SALIENCY),
        )
        assert (sample.right.pupil_mm, stored(writer.path, schema.PROGRAMS)) == (4.1, [])
        if name == "new":
            assert (sample, stored_map.cells, len(stored(writer.path, schema.POINTER))) == (away, lines.tobytes(), 1)
        else:
            assert (sample.direction_deg, sample.raw_px, math.isnan(sample.left.x_px)) == (None, None, True)
            assert (stored_map.grid().shape, round(stored_map.grid().mean())) == ((36, 64), 100)
            assert stored(writer.path, schema.POINTER) == []


@pytest.mark.parametrize(
    ("rules", "a_week"),
    [
        (["Mon-Fri 09:00-17:00"], 40),
        (["MONDAY – friday  9:00 – 17:00", "Wed 16:00-18:00"], 41),
        (["Fri-Mon 10:00-10:30"], 2),
        (["Sat, Sun 22:00-02:00"], 8),
        (["00:00-24:00"], 168),
    ],
)
def test_hours_a_week(rules, a_week):
    assert Hours(rules).a_week == a_week


def test_hours_follow_the_wall_clock_when_it_goes_back():
    with zone(BERLIN):
        start_s, end_s = day_span_utc_s(date(2027, 10, 31))
        hours = Hours(["Sun 02:00-03:00", "Sun 23:00-01:00"])
        assert timedelta(seconds=end_s - start_s) == timedelta(hours=25)
        assert sum(t_s in hours for t_s in range(int(start_s), int(end_s), 60)) == 3 * 60
        assert [at(f"2027-11-01 {time}") in hours for time in ("00:59", "01:00")] == [True, False]


def test_the_notice_says_what_the_file_says_as_text_and_names_nobody(tmp_path):
    path, page = study_file(tmp_path, contact="<script>x</script>", hours=["Tue 10:00-11:00"]), tmp_path / "n.html"

    def kept_and_not():
        run("study", "notice", path, "-o", page)
        return page.read_text().split("What is not stored")

    kept, _ = kept_and_not()
    promises = ("size of your pupils", "angle of your head", "mouse is clicked", "coarse map")
    assert all(each in kept for each in (*promises, "Tue 10:00-11:00", "1 January 2198"))
    edit(path, "= true\n", "= false\n")
    kept, rest = kept_and_not()
    assert not any(each in kept for each in (*promises, "clicks"))
    assert all(each in rest for each in ("Mouse clicks", "maps are not kept", "&lt;script&gt;", "1 January 2199"))
    assert "Zq7" not in kept + rest
    assert "is the study file" in run("study", "notice", path, "-o", path, status=1)


def test_a_folder_in_nobodys_home_is_refused(tmp_path):
    path = study_file(tmp_path)
    edit(path, '"recordings"', '"~recordings"')
    assert "`folder` starts with a user" in run("study", "check", path, status=1)


def test_gaze_goes_on_the_network_only_if_the_study_and_its_notice_say_so(tmp_path):
    path, page = study_file(tmp_path), tmp_path / "n.html"
    for shared in (False, True):
        run("study", "notice", path, "-o", page)
        assert ("other computers" in page.read_text()) == shared
        for command in (("host", "--study"), ("autostart", "install")):  # with no pairing, neither gets far
            assert ("share_on_network" in run(*command, path, "--lsl", status=1)) != shared
        path.write_text(path.read_text().replace("share_on_network = false", "share_on_network = true"))


def test_text_that_is_no_unicode_and_endless_nesting_get_a_message(tmp_path):
    path = tmp_path / "study.toml"
    assert "cannot be written as utf-8" in run("study", "init", path, "--protocol", "caf\udce9", status=1)
    path.write_text("hours = " + "[" * 5000)
    assert "nested too deeply" in run("study", "check", path, status=1)
