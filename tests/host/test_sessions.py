"""What an experiment asks of the companion: markers, trials, targets, exclusions and the next participant."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from gazeedge.apps.host import recording_for
from gazeedge.errors import UserError
from gazeedge.host.companion import alerts
from gazeedge.host.evidence import Exclusion
from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import GapReason, Programs, StudyTerms, Window
from gazeedge.link import commands, events
from gazeedge.records import Click, ClickCheck, Diagnostics, Pointer, Saliency, Target
from tests.recording.made import looking
from tools.harness.doubles import HELLO, START_S, Bench, in_loop, stored, stored_samples, until

EXCLUDING = StudyTerms("P01", excluded_programs=("bank",))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "p.sqlite"


async def sensing(bench):
    await until(lambda: bench.evidence.emit)
    return bench.evidence.emit


@pytest.mark.parametrize(("recorded", "why"), [(False, "nothing is being recorded"), (True, "first connects")])
@in_loop
async def test_a_marker_that_cannot_be_kept_is_refused_and_not_listed_but_loggers_hear_it(path, recorded, why):
    async with Bench(path if recorded else None).running() as bench:
        for note in (bench.companion.mark, bench.companion.start_trial):
            with pytest.raises(UserError, match=why):
                note("early")
        assert (list(bench.companion.markers), bench.companion.marker_feed.latest.text) == ([], "early")


@in_loop
async def test_the_next_companion_lists_the_markers_and_numbers_the_trials_on(path):
    async with Bench(path).running() as bench:
        bench.connect()
        bench.companion.mark("first")
        bench.companion.start_trial("a.png", {"block": "1"})
        bench.wait(2)
        bench.companion.start_trial("b.png")
        bench.wait(3)
    async with Bench(path, start_s=START_S + 60).running() as bench:
        await until(lambda: bench.companion.markers)
        bench.companion.mark("second, with the device still away")
        assert bench.companion.start_trial("c.png").number == 3
        bench.wait(1)
        assert (bench.companion.end_trial().stimulus, bench.companion.end_trial()) == ("c.png", None)
        assert [each.t_s - START_S for each in bench.companion.markers] == [0, 60]
    trials = stored(path, schema.TRIALS)
    assert [(each.number, each.start_s, each.end_s) for each in trials] == [(1, 0, 2), (2, 2, 5), (3, 60, 61)]
    assert (trials[0].conditions, len(stored(path, schema.MARKERS))) == ({"block": "1"}, 2)


@in_loop
async def test_a_target_teaches_when_it_has_ended_or_is_refused_in_words():
    async with Bench().running() as bench:
        target = bench.companion.target
        with pytest.raises(UserError, match="not tracking"):
            target(5, 6, START_S, START_S + 1)
        bench.connect()
        for arguments, why in (
            ((5000, 6, START_S, START_S + 1), "not on the screen"),
            ((float("nan"), 6, START_S, START_S + 1), "not on the screen"),
            ((5, 6, 1.0, 2.0), "clock of the samples"),
            ((5, 6, START_S - 60, START_S - 59), "10 s ago"),
        ):
            with pytest.raises(UserError, match=why):
                target(*arguments)
        target(5, 6, START_S, START_S + 2)
        target(7, 8, START_S - 2, START_S)
        assert bench.link.of(commands.AddTarget) == [commands.AddTarget(Target(START_S - 2, START_S, 7, 8))]
        bench.wait(2)
        await until(lambda: len(bench.link.of(commands.AddTarget)) == 2)
        with bench.companion.freeze_lease(), pytest.raises(UserError, match="frozen"):
            target(5, 6, START_S, START_S + 3)


@pytest.mark.parametrize("allowed", [False, True])
@in_loop
async def test_the_pointer_and_programs_pass_only_if_the_terms_name_them(path, allowed):
    async with Bench(path).running() as bench:
        bench.companion.obey(
            StudyTerms("P01", pointer=allowed, programs=allowed, off_screen=allowed, fine_maps=allowed)
        )
        bench.connect()
        emit = await sensing(bench)
        emit(Pointer(START_S, 1.0, 2.0))
        emit(Programs(START_S, (Window("editor", 0, 0, 9, 9),)))
        bench.companion.on_event(events.Live(START_S, replace(looking(0.0), gaze=None, direction_deg=(50.0, 0.0))))
        told = bench.companion.samples.latest.sample
        assert [bool(each) for each in (told.direction_deg, told.right, told.left)] == [allowed] * 3
        for columns, content in ((96, "page"), (16, "motion")):
            emit(Saliency(START_S, "picture", 9, columns, bytes(9 * columns), content=content))
            shown = bench.companion.teaching.saliency.latest
            assert (shown.columns, shown.content) == (
                (columns, content) if allowed else (min(columns, 64), "unclassified")
            )
        bench.wait(1)
        bench.disconnect()
    assert len(bench.link.of(commands.AddPointer)) == len(stored(path, schema.POINTER)) == allowed
    assert [len(each.windows) for each in stored(path, schema.PROGRAMS)] == [1, 0] * allowed


@in_loop
async def test_an_excluded_program_leaves_a_gap_from_before_the_news_of_it(path):
    async def second():
        bench.wait(1)
        bench.frame()
        bench.now_s -= 1 / 60
        await bench.recorder.flush()

    async with Bench(path, EXCLUDING).running() as bench:
        companion = bench.companion
        companion.obey(EXCLUDING)
        companion.exclude(Exclusion(START_S, False))
        bench.connect()
        emit = await sensing(bench)
        bench.frame(host_s=START_S - 5)  # from the backlog, when nobody watched the desktop
        bench.now_s = START_S
        for _ in range(4):
            await second()
        emit(Click(bench.now_s, 1.0, 1.0))
        companion.exclude(Exclusion(bench.now_s - 0.9, True))
        companion.samples.latest = None
        await second()
        with pytest.raises(UserError, match="excludes"):
            companion.mark("secret")
        assert (companion.state().excluded, companion.samples.latest) == (True, None)
        bench.wait(1)
        companion.exclude(Exclusion(bench.now_s, False))
        await second()
        bench.wait(2)
    assert [round(each.t_s) for each in stored_samples(path)] == [1, 2, 3, 7]
    assert stored(path, schema.CLICKS) == []
    [gap] = stored(path, schema.GAPS)
    assert (gap.start_s, gap.end_s, gap.reason) == (pytest.approx(3.1), 6, GapReason.EXCLUDED)
    assert [each.on for each in bench.link.of(commands.WantGaze)] == [False, True]


@in_loop
async def test_with_programs_excluded_nothing_is_kept_from_while_the_companion_was_stopped(path):
    async with Bench(path, EXCLUDING).running() as bench:
        bench.companion.obey(EXCLUDING)
        bench.companion.exclude(Exclusion(START_S, False))
        bench.connect()
        bench.now_s += 20
        bench.frame(host_s=START_S + 10)
        bench.frame()
        bench.wait(2)
    assert [round(each.t_s) for each in stored_samples(path)] == [20]


@in_loop
async def test_nothing_is_carried_over_to_the_next_participant(path):
    other = path.with_name("q.sqlite")
    async with Bench(path, StudyTerms("P01")).running() as bench:
        companion = bench.companion
        begin = lambda: bench.recorder.switch(other, StudyTerms("P02"))  # noqa: E731
        with pytest.raises(UserError, match="out of reach"):
            await companion.hand_over("P02", begin)
        bench.connect()
        await sensing(bench)
        with companion.freeze_lease() as freeze, companion.samples.subscribe() as reader:
            await companion.settled(freeze)
            bench.frame(100.0)
            companion.mark("theirs")
            companion.start_trial("a.png")
            companion.on_event(events.Checked(bench.now_s, ClickCheck(Click(0.0, 1.0, 1.0), 0.5)))
            await companion.hand_over("P02", begin)
            bench.connect()
            state = companion.state()
            assert (state.participant, state.frozen, state.freeze_leases) == ("P02", False, 0)
            assert (state.orders, state.trial, state.last_gaze_host_s) == ((), None, None)
            assert (*companion.markers, *companion.click_errors, *reader.drain()) == ()
            bench.frame(200.0)
            assert companion.start_trial("a.png").number == 1
    assert [[each.sample.gaze.x_px for each in stored_samples(file)] for file in (path, other)] == [[100], [200]]
    assert stored(other, schema.MARKERS) + stored(other, schema.LEARNING_CHANGES) == []
    assert stored(path, schema.TRIALS)[0].end_s is not None


@pytest.mark.parametrize(
    ("first", "code", "name"),
    [
        ("P1.sqlite", "P2", "P2"),
        ("lab-P1-am.sqlite", "P2", "lab-P2-am"),
        ("P10.sqlite", "P2", "P10_P2"),
        ("a.sqlite", "P1", "a"),
    ],
)
def test_each_participant_has_a_file_of_their_own(first, code, name):
    assert recording_for(Path(first), "P1", code) == Path(f"{name}.sqlite")


@pytest.mark.parametrize(("source", "gaps"), [("camera", [(0, 5)]), ("capture", [])])
@in_loop
async def test_waiting_for_the_device_is_a_gap_unless_it_would_lie_before_a_captures_zero(path, source, gaps):
    async with Bench(path).running() as bench:
        bench.wait(5)
        bench.connect(replace(HELLO, source=source))
    assert [(gap.start_s, gap.end_s) for gap in stored(path, schema.GAPS)] == gaps


@in_loop
async def test_a_poor_picture_and_a_faulty_rig_are_named_and_a_second_face_is_not():
    bench, child = Bench(), looking(0.0)
    with_parent = replace(child, features=replace(child.features, faces=2))
    bench.connect()
    for _ in range(4000):
        bench.companion.on_event(events.Live(bench.now_s, with_parent))
        bench.wait(1)
    bench.report(picture="too_dark")
    bench.wait(5)
    assert bench.companion.state().notices == ()
    bench.wait(20)
    assert bench.companion.state().notices == (alerts.POOR_PICTURE["too_dark"],)
    bench.report(picture="ok", diagnostics=Diagnostics(None, (), 0, 0, None, 0, False, False, rig_fault="Swapped."))
    bench.wait(20)
    assert bench.companion.state().notices == (alerts.RIG_FAULT.format("Swapped."),)


@pytest.mark.parametrize(
    ("version", "upgrade", "where"), [("0.0.9", "device", "the device"), ("10.0", "companion", "this computer")]
)
@in_loop
async def test_the_older_end_is_named(version, upgrade, where):
    bench = Bench()
    bench.connect(replace(HELLO, software_version=version))
    state = bench.companion.state()
    assert (state.versions.device, state.versions.upgrade) == (version, upgrade)
    assert state.notices[0].endswith(f"Upgrade it on {where}.")
