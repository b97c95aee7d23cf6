"""The time in which no companion ran is written in truly, whatever has happened to the date and the files."""

import shutil
from collections import Counter
from datetime import date
from pathlib import Path

import pytest

from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import GapReason
from gazeedge.host.recording.reader import Recording
from gazeedge.study.days import explain_absence, last_place_today
from gazeedge.study.file import read_study
from gazeedge.study.participant_index import ParticipantIndex
from tests.recording.made import UTC_S, record
from tests.study.fast import Desk
from tests.study.made import BERLIN, at, edit, study_file, zone
from tools.harness.doubles import in_loop, stored, stored_samples

STOPPED = GapReason.COMPANION_STOPPED


@pytest.fixture
def study(tmp_path):
    """With two seconds recorded on Monday 22 March 2027, at noon."""
    with zone(BERLIN):
        study = read_study(study_file(tmp_path, hours=["daily 09:00-17:00"]))
        Path(study.folder).mkdir()
        record(study.day_file("2027-03-22"), utc_s=at("2027-03-22 12:00"), study=study.terms)
        yield study


def hours(path):
    total = Counter()
    for gap in stored(path, schema.GAPS):
        total[gap.reason.value] += (gap.end_s - gap.start_s) / 3600
    return {reason: round(amount, 2) for reason, amount in total.items()}


def test_a_pause_holds_from_boot_to_login(study):
    paused = [(at("2027-03-22 15:00"), float("inf"))]
    explain_absence(study, at("2027-03-23 10:30"), at("2027-03-23 10:00"), STOPPED, paused)
    assert [hours(path) for path in study.day_files()] == [{"host_off": 3, "paused": 9}, {"paused": 10.5}]


def test_days_written_under_a_wrong_date_are_taken_back_but_samples_never(study):
    explain_absence(study, at("2027-04-21 12:05"), 0.0, STOPPED)
    misdated = record(study.day_file("2027-04-22"), utc_s=at("2027-04-22 12:00"), study=study.terms)
    assert len(study.day_files()) == 32
    explain_absence(study, at("2027-03-22 13:00"), 0.0, STOPPED)
    assert list(study.day_files()) == [study.day_file("2027-03-22"), misdated]
    assert hours(study.day_file("2027-03-22")) == {"companion_stopped": 1}
    assert [len(stored_samples(path)) for path in study.day_files()] == [120, 120]


def test_a_day_whose_file_was_moved_away_is_not_called_lost(study):
    moved = record(study.day_file("2027-03-23"), utc_s=at("2027-03-23 12:00"), study=study.terms)
    ParticipantIndex(study.participant).note("recording", moved)
    moved.unlink()
    explain_absence(study, at("2027-03-24 08:00"), 0.0, STOPPED)
    assert [day.day for day in study.day_files().values()] == [22, 24]


@pytest.mark.parametrize("away_s", [60, 2 * 86_400])
@in_loop
async def test_after_every_file_was_moved_away_the_next_companion_joins_on(tmp_path, away_s):
    desk, index = Desk(study_file(tmp_path), at("2027-06-07 12:00")), ParticipantIndex("Zq7")
    study = read_study(desk.path)
    await desk.start()
    index.make()
    desk.companion.recorder.destination.bookmark_path = index.bookmark_path
    await desk.run(100)
    await desk.stop(goodbye=False)
    [first] = study.day_files()
    index.note("recording", first)
    moved = first.rename(tmp_path / first.name)
    for _ in range(3):
        await desk.step()  # the device goes on, into its backlog
    desk.now_s += away_s - 60
    await desk.start()
    await desk.run(100)
    await desk.stop()
    files = sorted(study.day_files(), key=study.day_files().get)
    assert (files[0].stem, len(files)) == (f"{first.stem}-2", 1 + away_s // 86_400)
    with Recording(moved) as before, Recording(files[0]) as after:
        assert after.created_utc_s == pytest.approx(before.end_utc_s(), abs=0.01)
    if away_s == 60:
        kept = [each.sequence for path in (moved, *files) for each in stored_samples(path)]
        assert len(set(kept)) == len(kept) == len(desk.frames_s)


def test_local_time_is_kept_across_the_change_to_summer_time(study):
    explain_absence(study, at("2027-03-28 18:00"), 0.0, STOPPED)
    with zone("UTC"), Recording(study.day_file("2027-03-28")) as recording:
        assert [f"{recording.local_time(3600 * hour):%H %z}" for hour in (1, 9)] == ["01 +0100", "10 +0200"]


@in_loop
async def test_a_day_that_version_0_1_began_goes_on_and_loses_nothing(tmp_path):
    path = Path(shutil.copy(Path(__file__).with_name("study-0.1.toml"), tmp_path))
    edit(path, "IRB-114", "example")
    edit(path, '= ["Mon-Fri 09:00-17:00"]', '= ["00:00-24:00"]')
    study = read_study(path)
    (first := study.day_file(date.fromtimestamp(UTC_S))).parent.mkdir()
    shutil.copy(Path(__file__).parents[1] / "recording" / "format-1.sqlite", first)
    before = stored_samples(first), stored(first, schema.SALIENCY), stored(first, schema.MARKERS)
    desk = Desk(path, UTC_S + 65)
    await desk.start()
    await desk.run(100)
    await desk.stop()
    assert (stored_samples(first), stored(first, schema.SALIENCY), stored(first, schema.MARKERS)) == before
    assert hours(first)["host_off"] == 0.02
    assert sum(len(stored_samples(file)) for file in study.day_files()) == 90 + len(desk.frames_s) > 90
    assert last_place_today(study, desk.now_s)
