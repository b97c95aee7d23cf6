"""Learning from clicks, in fixed memory."""

import math
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gazeedge.appearance.store import GRID, SPOT_SAMPLES
from gazeedge.records import Click, Target
from tests.appearance.cartoon import SCREEN, Lessons, anywhere, cartoon, cartoons
from tools.harness.moments import click_on, score
from tools.harness.runs import same

RNG = np.random.default_rng
ESTIMATORS = pytest.mark.parametrize("estimator", ["kernel", "interpolation"])
TAUGHT, HELD_OUT = cartoons(120, 0), cartoons(100, 1)
BUTTON_PX = (100.0, 40.0)


@pytest.fixture(scope="module")
def snapshot():
    return Lessons().click(TAUGHT).model.snapshot()


def accuracy(lessons, moments=HELD_OUT):
    return score(lessons.model, SCREEN, moments)


def assert_good(lessons, moments=HELD_OUT, median_deg=0.5):
    result = accuracy(lessons, moments)
    assert result.median_deg < median_deg and result.lost < 0.05 and result.covered > 0.85, result


@ESTIMATORS
def test_clicks_teach_and_a_snapshot_restores_the_lesson(estimator):
    lessons = Lessons(estimator=estimator).click(TAUGHT)
    assert_good(lessons)
    restored = Lessons(lessons.model.snapshot(), estimator=estimator)
    assert same(restored.model.snapshot(), lessons.model.snapshot())
    for moment in HELD_OUT[:20]:
        before, after = (each.process(moment, learn=False) for each in (lessons, restored))
        assert math.dist((before.x_px, before.y_px), (after.x_px, after.y_px)) < 5
    assert restored.model.clicks_learnt == lessons.model.clicks_learnt > 110


@ESTIMATORS
def test_the_same_clicks_give_the_same_model(estimator):
    first, second = (Lessons(estimator=estimator).click(TAUGHT[:30]) for _ in range(2))
    assert same(first.model.snapshot(), second.model.snapshot())
    assert first.process(HELD_OUT[0]) == second.process(HELD_OUT[0]) is not None


@ESTIMATORS
def test_no_gaze_is_given_from_a_few_clicks_or_from_one_spot(estimator):
    assert accuracy(Lessons(estimator=estimator).click(TAUGHT[:5])).lost == 1
    rng = RNG(0)
    assert accuracy(Lessons(estimator=estimator).click(cartoon(BUTTON_PX, rng) for _ in range(40))).lost == 1


@ESTIMATORS
def test_clicks_along_one_line_are_enough_for_that_line(estimator):
    rng = RNG(0)
    row = [cartoon((x_px, 300.0), rng) for x_px in rng.uniform(50, 1230, 80).tolist()]
    assert_good(Lessons(estimator=estimator).click(row[:50]), row[50:])


def test_no_gaze_is_given_for_shut_eyes_or_for_what_is_no_eye(snapshot):
    lessons, moment = Lessons(snapshot), HELD_OUT[0]
    assert lessons.process(moment)
    assert lessons.process(cartoon(moment.gaze_px, RNG(0), eyes_open=False)) is None
    for frame in (np.zeros_like(moment.frame), RNG(0).integers(256, size=moment.frame.shape, dtype=np.uint8)):
        assert lessons.process(replace(moment, frame=frame)) is None


def test_unwatched_clicks_are_rejected():
    rng = RNG(2)
    lessons = Lessons().click(TAUGHT, lambda moment: anywhere(rng) if rng.random() < 0.3 else moment.gaze_px)
    assert_good(lessons)
    assert lessons.model.clicks_learnt < 100


def test_clicks_as_loose_as_real_ones_teach_and_the_radius_holds():
    rng = RNG(2)
    loose_px = 1.5 * 37  # 1.5° in each direction
    lessons = Lessons().click(TAUGHT, lambda moment: tuple((moment.gaze_px + rng.normal(0, loose_px, 2)).tolist()))
    assert_good(lessons, median_deg=0.9)


def test_targets_teach_though_some_are_ignored_and_the_eyes_come_late_and_leave_early():
    lessons, rng = Lessons(), RNG(3)
    for number in range(48):
        start_s, target_px = lessons.t_s, anywhere(rng)
        watched_px = anywhere(rng) if number % 4 == 0 else target_px
        for gaze_px, frames in ((anywhere(rng), 8), (watched_px, 25), (anywhere(rng), 8), (anywhere(rng), 8)):
            for _ in range(frames):
                lessons.process(cartoon(gaze_px, rng))
        lessons.model.add_target(Target(start_s, lessons.t_s, *target_px))
    assert_good(lessons.rest())


def test_a_model_saved_in_version_1_gives_gaze_and_goes_on_learning():
    with np.load(Path(__file__).parent / "data" / "version-1.npz") as saved:
        lessons = Lessons(dict(saved), max_rank=12, max_samples=64)
    assert len(lessons.labels_px()) == 60
    assert_good(lessons)
    assert_good(Lessons(lessons.click(TAUGHT[60:80]).model.snapshot(), max_rank=12, max_samples=64))


def test_a_click_takes_the_look_before_it_though_the_eyes_have_left():
    lessons, rng = Lessons(), RNG(3)
    for _ in range(50):
        target_px = anywhere(rng)
        for gaze_px, frames in ((anywhere(rng), 6), (target_px, 9), (anywhere(rng), 5)):
            for _ in range(frames):
                lessons.process(cartoon(gaze_px, rng))
        lessons.model.add_click(Click(lessons.t_s, *target_px))
    assert_good(lessons.rest())


def test_a_click_that_arrives_late_still_finds_its_look(snapshot):
    lessons = Lessons(snapshot)
    learnt = lessons.model.clicks_learnt
    for moment in (HELD_OUT[0], *HELD_OUT[1:5]):
        for _ in range(15):
            lessons.process(moment)
    lessons.model.add_click(Click(0.6, *HELD_OUT[0].gaze_px))
    assert lessons.rest().model.clicks_learnt == learnt + 1


def test_a_click_teaches_nothing_off_the_screen_or_unless_the_eyes_were_seen_for_learning(snapshot):
    lessons, moment = Lessons(snapshot), HELD_OUT[0]
    lessons.click([moment], lambda _: (-50.0, 10.0))
    lessons.click([cartoon(moment.gaze_px, RNG(0), eyes_open=False)])
    for _ in range(20):
        lessons.process(moment, learn=False)
    lessons.model.add_click(Click(lessons.t_s, *moment.gaze_px))
    assert same(lessons.rest().model.snapshot(), snapshot)


@pytest.mark.parametrize("watched", [True, False], ids=["watched", "blind"])
def test_a_thousand_clicks_on_one_button_leave_the_rest_alone(snapshot, watched):
    lessons, rng = Lessons(snapshot), RNG(4)
    for number in range(1000):
        click_px = tuple((BUTTON_PX + rng.uniform(-10, 10, 2)).tolist())
        click_on(lessons.model, cartoon(click_px if watched else anywhere(rng), rng), 2.0 * number, click_px, frames=2)
    lessons.t_s = 2000.0
    on_button = np.linalg.norm(lessons.rest().labels_px() - BUTTON_PX, axis=1) < 15
    assert on_button.sum() <= 2 * SPOT_SAMPLES and (~on_button).sum() >= len(TAUGHT) - 2
    assert_good(lessons)


def test_a_full_store_keeps_the_screen_and_the_poses_covered():
    def cells(lessons):
        return {tuple(cell) for cell in (lessons.labels_px() / SCREEN.size_px * GRID).astype(int).tolist()}

    lessons, rng = Lessons(max_samples=96).click(cartoons(96, 5, yaws_deg=(-25.0, 25.0))), RNG(6)
    before = cells(lessons)
    lessons.click(cartoon((rng.uniform(0, 1280), rng.uniform(0, 150)), rng, 25.0) for _ in range(200))
    assert len(lessons.labels_px()) == 96 and cells(lessons) >= before
    assert min(cluster.samples for cluster in lessons.model.clusters()) > 20
    assert_good(lessons, cartoons(60, 7, yaws_deg=(-25.0,)), median_deg=1.0)


def test_memory_is_flat_once_the_store_is_full():
    lessons = Lessons(max_samples=64, max_clusters=3)
    moments = cartoons(100, 8, yaws_deg=(-40.0, -20.0, 0.0, 20.0, 40.0))
    shapes = {name: array.shape for name, array in lessons.model.snapshot().items()}
    lessons.click(moments)
    for moment in moments * 3:  # fills the list of recent looks
        lessons.process(moment)
    tracemalloc.start()
    try:
        used = [tracemalloc.get_traced_memory()[0] for _ in range(3) if lessons.click(moments).click(moments[:30])]
    finally:
        tracemalloc.stop()
    assert used[2] - used[1] < 30_000
    assert {name: array.shape for name, array in lessons.model.snapshot().items()} == shapes
    assert len(lessons.model.clusters()) == 3


def test_a_shift_of_every_label_is_followed(snapshot):
    def moved(moments):
        return [replace(each, gaze_px=(each.gaze_px[0] - 250, each.gaze_px[1])) for each in moments]

    right_half = [moment for moment in TAUGHT if moment.gaze_px[0] > 300]
    assert_good(Lessons(snapshot).click(moved(right_half[:25])), moved(HELD_OUT), median_deg=0.8)


@ESTIMATORS
def test_a_burst_of_clicks_is_learnt_one_heavy_step_a_frame(estimator, monkeypatch):
    lessons, steps = Lessons(estimator=estimator).click(TAUGHT[:20]), []

    def counted(function):
        return lambda *args, **kwargs: (steps.append(lessons.t_s), function(*args, **kwargs))[1]

    for name in ("eigh", "inv"):
        monkeypatch.setattr(np.linalg, name, counted(getattr(np.linalg, name)))
    for moment in TAUGHT[20:30]:
        for _ in range(15):
            lessons.process(moment)
    clicks_s = lessons.t_s - np.arange(10)[::-1] / 2
    for t_s, moment in zip(clicks_s.tolist(), TAUGHT[20:30], strict=True):
        lessons.model.add_click(Click(t_s, *moment.gaze_px))
    assert not steps
    lessons.rest()
    assert len(steps) == len(set(steps)) >= 10


@pytest.mark.parametrize(
    "damage",
    [
        lambda saved: {name: array for name, array in saved.items() if name != "basis"},
        lambda saved: saved | {"version": np.array(3)},
        lambda saved: saved | {"gaze_mm": saved["gaze_mm"] * np.nan},
        lambda saved: saved | {"noise_mm2": -saved["noise_mm2"]},
        lambda saved: saved | {"coefficients": saved["coefficients"][:, :8]},
        lambda saved: saved | {"members": np.zeros_like(saved["members"])},
    ],
    ids=["missing", "version", "nan", "negative", "shape", "empty"],
)
def test_a_damaged_snapshot_is_refused(snapshot, damage):
    with pytest.raises(ValueError, match="saved"):
        Lessons(damage(snapshot))


def test_r2_must_be_less_than_r1():
    with pytest.raises(ValueError, match="r2 must be the smaller"):
        Lessons(r1=0.1, r2=0.2)
