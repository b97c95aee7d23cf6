"""A simulated study on a fast clock. Every minute of it is checked against what really happened."""

import asyncio
from collections import Counter
from datetime import date, datetime, timedelta
from itertools import pairwise

import pytest

from gazeedge.analysis.timeline import Timeline
from gazeedge.host.recording.reader import Recording
from gazeedge.link import commands
from gazeedge.study.file import read_study
from tests.recording.made import read_table, run
from tests.study.fast import STEP_S, Desk, Device
from tests.study.made import BERLIN, at, study_file, zone

FIRST, DAYS = date(2027, 3, 15), 21  # from a Monday; the clocks go forward in the night to Sunday the 28th
HOURS = ["Mon-Fri 09:00-13:00", "Sat 23:00-04:00"]
LEFT_ON = {17, 22, 23, 27}  # the nights after these days of March

# What happens, from when, for how many minutes, and how many of those the device's backlog fills.
MISHAPS = [
    ("link_lost", "03-15 10:00", 2, 2),
    ("link_lost", "03-15 11:00", 60, 5),
    ("companion_stopped", "03-16 10:00", 3, 3),
    ("companion_stopped", "03-16 11:00", 40, 5),
    ("device_restarted", "03-17 10:00", 4, 0),
    ("host_off", "03-18 11:00", 10, 0),
    ("paused", "03-19 10:00", 60, 0),
    ("link_lost", "03-22 12:58", 20 * 60 + 32, 0),  # overnight, past midnight
    ("host_asleep", "03-23 12:30", 21 * 60, 0),
    ("host_off", "03-25 00:00", 24 * 60, 0),
    ("link_lost", "03-26 08:00", 120, 0),  # from before the day's login
    ("link_lost", "03-29 09:59", 31, 1),
    ("paused", "03-29 10:00", 20, 0),  # which the device never hears of
    ("forgotten", "03-30 10:00", 15, 0),
    ("paused", "03-31 12:00", 22 * 60, 0),  # through a night's shutdown and a restart of the device
    ("device_restarted", "04-01 05:00", 4, 0),
]
MARKS = ("forgotten", "paused", "off_hours", "host_asleep", "host_off", "device_restarted", "companion_stopped")


def spans():
    found = [(what, at(f"2027-{when}"), minutes * 60, filled * 60) for what, when, minutes, filled in MISHAPS]
    for day in (FIRST + timedelta(days=number) for number in range(DAYS)):
        if not (day.month == 3 and day.day in LEFT_ON):
            start_s = at(f"{day} 13:30")
            found.append(("host_off", start_s, at(f"{day + timedelta(days=1)} 08:30") - start_s, 0))
    return found


def in_hours(t_s):
    local = datetime.fromtimestamp(t_s)
    day, hour = local.weekday(), local.hour
    return (day < 5 and 9 <= hour < 13) or (day == 5 and hour == 23) or (day == 6 and hour < 4)


def truth(t_s, happenings):
    reasons = {what for what, start_s, span_s, filled_s in happenings if start_s + filled_s <= t_s < start_s + span_s}
    if not in_hours(t_s):
        reasons.add("off_hours")
    return next((reason for reason in (*MARKS, "link_lost") if reason in reasons), "data")


async def live_through(desk, end_s):
    happenings, now = spans(), set()
    edges_s = {edge_s for _, start_s, span_s, _ in happenings for edge_s in (start_s, start_s + span_s)}
    await desk.start()
    while desk.now_s <= end_s:
        if desk.now_s in edges_s:
            before = now
            now = {what for what, start_s, span_s, _ in happenings if start_s <= desk.now_s < start_s + span_s}
            await change(desk, now - before, before - now, now)
        await desk.step()


async def change(desk, begun, ended, now):
    desk.linked, desk.asleep, desk.powered = (
        "link_lost" not in now,
        "host_asleep" in now,
        "device_restarted" not in now,
    )
    if "device_restarted" in ended:
        desk.device = Device(desk.now_s, desk.device.paused)
    if "host_off" in ended:
        desk.awake_since_s = desk.now_s
    if desk.companion and begun & {"host_off", "companion_stopped"}:
        await desk.stop(goodbye="host_off" in begun)
    if not desk.companion and not now & {"host_off", "companion_stopped"}:
        await desk.start()
    if "paused" in begun | ended:
        desk.companion.pause("paused" in begun)
    if "forgotten" in ended:
        await desk.companion.forget(15 * 60)
    await asyncio.sleep(0.01)


@pytest.fixture(scope="module")
def lived(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weeks")
    with zone(BERLIN), pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(folder / "state"))
        last = FIRST + timedelta(days=DAYS - 1)
        path = study_file(folder, starts=f"{FIRST} 09:00", agreed_until=last, hours=HOURS)
        study, desk = read_study(path), Desk(path, at(f"{FIRST} 08:00"))
        first_device = desk.device

        async def whole():
            await live_through(desk, study.end_utc_s)
            desk.now_s += 86_400
            await desk.start()  # the first login after the end
            await desk.stop()

        asyncio.run(whole())
        yield study, desk, first_device


def stretches(study):
    """All that the files say, in Unix time: start, end, and "data" or a reason."""
    for path in study.day_files():
        with Recording(path) as recording:
            for t_s, _ in recording.frame_times():
                yield recording.utc_s(t_s), recording.utc_s(t_s) + STEP_S, "data"
            for gap in Timeline(recording).gaps():
                yield recording.utc_s(gap.start_s), recording.utc_s(gap.start_s) + gap.end_s - gap.start_s, gap.reason


def test_every_minute_is_data_or_a_gap_with_the_true_reason(lived):
    study, happenings = lived[0], spans()
    found = sorted(stretches(study))
    assert (found[0][0], found[-1][1]) == pytest.approx((study.start_utc_s, study.end_utc_s), abs=0.01)
    assert max(abs(later[0] - earlier[1]) for earlier, later in pairwise(found)) <= STEP_S

    said = {
        minute: what
        for start_s, end_s, what in found
        for minute in range(round(start_s - 31) // 60 + 1, round(end_s - 31) // 60 + 1)  # by its middle
    }
    minutes = range(int(study.start_utc_s // 60), int(study.end_utc_s // 60))
    assert len(minutes) == DAYS * 24 * 60 - 9 * 60 - 60
    wrong = [
        (f"{datetime.fromtimestamp(minute * 60):%m-%d %H:%M}", said.get(minute), true)
        for minute in minutes
        if said.get(minute) != (true := truth(minute * 60 + 30, happenings))
    ]
    assert not wrong, (len(wrong), wrong[:: max(1, len(wrong) // 30)])
    assert set(Counter(said.values())) == {"data", "link_lost", *MARKS}


def test_each_day_has_one_file_and_nothing_is_kept_from_outside_the_hours_or_a_pause(lived):
    study, happenings = lived[0], spans()
    assert list(study.day_files().values()) == [FIRST + timedelta(days=number) for number in range(DAYS)]
    kept_s = [start_s for start_s, _, what in stretches(study) if what == "data"]
    assert not [t_s for t_s in kept_s if truth(t_s + 0.01, happenings) in ("paused", "off_hours", "forgotten")]
    assert sum(at("2027-03-27 23:00") - 1 < t_s < at("2027-03-28 12:00") for t_s in kept_s) == 4 * 3600 / STEP_S


def test_the_camera_is_off_outside_the_hours_and_enrolment_happens_once(lived):
    study, desk, first_device = lived
    unreachable = (at("2027-03-22 13:00"), at("2027-03-22 13:03"))
    assert all(in_hours(t_s) or unreachable[0] <= t_s < unreachable[1] for t_s in desk.frames_s)
    resets_s = [
        t_s for device in (first_device, desk.device) for t_s, told in device.obeyed if told == commands.Reset()
    ]
    assert resets_s == [study.start_utc_s]


def test_the_folder_can_be_reported_and_exported(lived, tmp_path):
    run("report", lived[0].folder, "-o", tmp_path / "table.csv")
    row = read_table(tmp_path / "table.csv")[0]  # the participant's; each recording's follows
    seconds = sum(float(row[f"{name}_s"]) for name in ("gaze", "outage", "not_recording"))
    assert (row["recordings"], seconds) == (
        str(DAYS),
        pytest.approx(lived[0].end_utc_s - lived[0].start_utc_s, abs=600),
    )
    run("report", lived[0].day_file(date(2027, 3, 25)), "-o", tmp_path / "empty-day.html")
    run("export", lived[0].folder, "-o", tmp_path / "csv")
    assert {row["text"] for row in read_table(tmp_path / "csv" / "Zq7-2027-03-25.events.csv")} == {
        "off_hours",
        "host_off",
    }
