import numpy as np
import pytest
from msgspec.structs import replace

from gazeedge.eye.screen import angles_to_deg
from gazeedge.kappa.saliency import saliency_of
from gazeedge.kappa.settings import PUBLISHED
from gazeedge.records import Click, EyeFeatures, Saliency, Status, Target
from gazeedge.sim import ScriptedFixation
from gazeedge.tracker import Tracker
from gazeedge.tracking.settings import TrackerSettings
from tools.harness.runs import between, covered, error_deg, lost, radius_px, run, same
from tools.harness.simulated import Simulated

KAPPA_DEG = (3.0, 3.0)


@pytest.mark.parametrize(
    ("scene", "limit_deg"),
    [
        ({"content": "pictures", "clicks_per_min": 0}, 0.7),
        ({"content": "desktop"}, 0.6),
        ({"content": "desktop", "unwatched_clicks": 0.5}, 0.7),
        ({"content": "pictures", "head_motion": "wide"}, 0.8),
        ({"content": "film"}, 2.0),
    ],
    ids=["saliency alone", "clicks alone", "half the clicks unwatched", "restless head", "centre alone"],
)
def test_error_falls_and_the_radius_is_honest_from_the_start(scene, limit_deg):
    sim = Simulated(2, kappa_deg=KAPPA_DEG, **scene)
    samples = run(sim, Tracker(sim.rig), 70)
    untaught = run(sim, Tracker(sim.rig, TrackerSettings(evidence=())), 10, start_s=60)
    assert error_deg(sim, between(samples, 45)) < limit_deg < error_deg(sim, untaught)
    assert covered(sim, samples) > 0.9
    assert radius_px(between(samples, 45)) < 0.8 * radius_px(samples[:15])
    assert next(sample for sample in samples if sample.gaze).status is Status.LEARNING


def test_smoothing_lowers_noise_without_smearing_saccades():
    sim = Simulated(2)
    samples = between(run(sim, Tracker(sim.rig), 40), 20)
    assert samples[-1].status in (Status.TRACKING, Status.NO_PUPIL)
    samples = [sample for sample in samples if sample.gaze]
    raw_px = np.array([sample.raw_px for sample in samples])
    smooth_px = np.array([(sample.gaze.x_px, sample.gaze.y_px) for sample in samples])
    assert error_deg(sim, samples) < sim.errors_deg([sample.t_s for sample in samples], raw_px).mean()
    leaps = np.linalg.norm(np.diff(raw_px, axis=0), axis=1) > 100
    assert leaps.sum() > 20
    assert np.array_equal(raw_px[1:][leaps], smooth_px[1:][leaps])


@pytest.mark.parametrize("hidden", ["right", "left"])
def test_one_eye_is_enough_and_the_second_may_join_later(hidden):
    sim = Simulated(3, kappa_deg=(4.5, 1.0))
    tracker = Tracker(sim.rig)
    one = run(sim, tracker, 50, change=lambda features: replace(features, **{hidden: EyeFeatures()}))
    both = run(sim, tracker, 6, start_s=50)
    assert error_deg(sim, between(one, 35)) < 0.8
    assert covered(sim, one) > 0.9
    assert error_deg(sim, between(both, 52)) < 0.8


def one_glint(features):
    right, left = (replace(eye, glint1_px=None) for eye in (features.right, features.left))
    return replace(features, right=right, left=left)


@pytest.mark.parametrize("eyes", [1, 2])
def test_gaze_goes_on_with_one_glint_and_a_wider_radius(eyes):
    def change(features):
        return one_glint(features if eyes == 2 else replace(features, left=EyeFeatures()))

    sim = Simulated(4, content="desktop", glances_per_min=0)
    tracker = Tracker(sim.rig)
    run(sim, tracker, 30)
    unharmed = run(sim, Tracker(sim.rig, snapshot=tracker.snapshot()), 15, start_s=30)
    after = run(sim, tracker, 15, start_s=30, change=change)
    assert lost(sim, after) < 0.05
    assert error_deg(sim, after) < (1.0 if eyes == 2 else 2.0)
    assert covered(sim, after) > 0.9
    assert radius_px(between(after, 32)) > 1.1 * radius_px(between(unharmed, 32))


def test_one_glint_alone_gives_no_distance_and_so_no_gaze():
    sim = Simulated(4)
    tracker = Tracker(sim.rig)
    assert {sample.status for sample in run(sim, tracker, 3, change=one_glint)} <= {Status.NO_GLINTS, Status.NO_PUPIL}
    assert tracker.diagnostics().rejections["one_glint"] > 0.9 * tracker.diagnostics().pupils_seen


def test_an_empty_chair_gives_no_gaze_and_teaches_nothing():
    sim = Simulated(5, empty_chair=((0, 100),))
    tracker = Tracker(sim.rig)
    before = tracker.snapshot()
    tracker.add_click(Click(0.0, 100, 100))
    assert {(sample.gaze, sample.status) for sample in run(sim, tracker, 10)} == {(None, Status.NO_FACE)}
    assert same(before, tracker.snapshot())


def test_gaze_off_the_screen_is_withheld_and_teaches_nothing():
    sim = Simulated(
        6,
        clicks_per_min=0,
        looks=tuple(ScriptedFixation(t, t + 0.5, 2000 + 60 * (t % 1), 500) for t in np.arange(20, 30, 0.5)),
    )
    tracker = Tracker(sim.rig)
    run(sim, tracker, 22)
    learnt = tracker.diagnostics().fixations_learnt
    samples = run(sim, tracker, 7, start_s=22)
    assert not any(sample.gaze for sample in samples)
    assert sum(sample.status is Status.OFF_SCREEN for sample in samples) > 150
    assert tracker.diagnostics().fixations_learnt == learnt > 0


def test_freezing_holds_everything_learnt():
    sim = Simulated(7)
    tracker = Tracker(sim.rig)
    run(sim, tracker, 15)
    tracker.frozen = True
    before = tracker.snapshot()
    assert all(sample.frozen for sample in run(sim, tracker, 10, start_s=15))
    assert same(before, tracker.snapshot())


def test_with_a_second_face_looks_teach_but_clicks_do_not():
    sim = Simulated(7, content="pictures", clicks_per_min=30, kappa_deg=KAPPA_DEG, second_face=((0, 100),))
    tracker = Tracker(sim.rig)
    samples = run(sim, tracker, 60)
    assert all(sample.second_face and not sample.visitor for sample in samples)
    assert error_deg(sim, between(samples, 50)) < 0.9
    assert tracker.diagnostics().clicks_learnt == 0
    assert {check.error_deg for check in tracker.take_click_checks()} == {None}


@pytest.mark.parametrize(("seen_from_s", "scored"), [(0.0, False), (4.8, True)])
def test_clicks_stay_in_doubt_while_a_parent_is_missed_but_not_after_a_passer_by(seen_from_s, scored):
    sim = Simulated(7, clicks_per_min=0, blinks_per_min=0, glances_per_min=0, second_face=((seen_from_s, 5),))
    tracker = Tracker(sim.rig)
    run(sim, tracker, 8)
    tracker.add_click(Click(7.9, 500, 500))
    assert [check.error_deg is not None for check in tracker.take_click_checks()] == [scored]


def test_a_look_beyond_the_screen_keeps_its_direction():
    sim = Simulated(6, content="desktop", looks=(ScriptedFixation(20, 22, -700, 500),))
    tracker = Tracker(sim.rig)
    samples = [sample for sample in between(run(sim, tracker, 22), 20.5) if sample.direction_deg]
    assert len(samples) > 30
    assert {(sample.status, sample.gaze) for sample in samples} == {(Status.OFF_SCREEN, None)}
    true_deg = [angles_to_deg(sample.eye_mm, sim.rig.screen.to_mm(-700, 500)) for sample in samples]
    assert np.subtract([sample.direction_deg for sample in samples], true_deg).mean(axis=0) == pytest.approx(0, abs=2)


def test_clicks_overrule_misleading_saliency_even_after_they_stop():
    def shifted(image, t_s):
        return saliency_of(np.roll(image, 25, axis=1), t_s)

    sim = Simulated(8, clicks_per_min=30)
    tracker, samples = Tracker(sim.rig), []
    for event in sim.events(130, saliency_of=shifted):
        if isinstance(event, Saliency):
            tracker.set_saliency(event)
        elif not isinstance(event, Click):
            samples.append(tracker.process_features(event))
        elif event.t_s < 60:
            tracker.add_click(event)
    assert error_deg(sim, between(samples, 110)) < 0.8
    assert covered(sim, between(samples, 110)) > 0.85


def test_a_switch_pressed_with_the_pointer_parked_does_not_mislead():
    sim = Simulated(9, content="film", kappa_deg=(3.0, 0.5))
    tracker, samples = Tracker(sim.rig), []
    for index, features in enumerate(sim.features(60)):
        if index % 20 == 0:
            tracker.add_click(Click(features.t_s, 850, 600))
        samples.append(tracker.process_features(features))
    assert error_deg(sim, between(samples, 40)) < 2.5
    assert covered(sim, samples) > 0.9


def test_known_points_calibrate_at_once():
    points = [(x, y) for x in (200, 640, 1080) for y in (150, 480, 810)]
    looks = tuple(ScriptedFixation(1 + index, 2 + index, *point) for index, point in enumerate(points))
    sim = Simulated(10, content="film", kappa_deg=(3.0, -4.0), looks=looks)
    tracker = Tracker(sim.rig, TrackerSettings(evidence=("targets",)))
    run(sim, tracker, 10)
    for look in looks:
        tracker.add_target(Target(look.start_s + 0.3, look.end_s, look.x_px, look.y_px))
    assert error_deg(sim, between(run(sim, tracker, 10, start_s=10), 11.5)) < 0.45


def test_late_clicks_teach_as_prompt_ones_do():
    sim = Simulated(11, content="desktop", kappa_deg=KAPPA_DEG)
    tracker, clicks, samples = Tracker(sim.rig), list(sim.clicks(50)), []
    for features in sim.features(50):
        while clicks and clicks[0].t_s + 3 <= features.t_s:
            tracker.add_click(clicks.pop(0))
        samples.append(tracker.process_features(features))
    assert error_deg(sim, between(samples, 35)) < 0.6


def test_each_click_is_scored_before_it_teaches():
    sim = Simulated(12, content="desktop", kappa_deg=(3.0, -5.0), unwatched_clicks=0.0)
    tracker = Tracker(sim.rig, TrackerSettings(evidence=("clicks",)))
    run(sim, tracker, 60)
    errors_deg = [check.error_deg for check in tracker.take_click_checks() if check.error_deg is not None]
    assert errors_deg[0] > 3
    assert tracker.diagnostics().click_error_deg == pytest.approx(np.median(errors_deg))
    assert np.median(errors_deg) < 1.2
    assert tracker.take_click_checks() == []


def test_the_published_settings_track_but_less_well():
    sim = Simulated(13, content="pictures", clicks_per_min=0, kappa_deg=(3.0, 5.0))
    published, default = (
        error_deg(sim, between(run(sim, Tracker(sim.rig, settings), 25, rate_hz=20), 10))
        for settings in (TrackerSettings(kappa=PUBLISHED), TrackerSettings())
    )
    assert default < published < 5


def test_lens_distortion_and_roll_are_undone():
    rig = replace(Simulated().scenario.rig, distortion=(-0.6, 0.3, 0.004, -0.003), roll_deg=20.0)
    sim = Simulated(14, rig=rig, content="desktop", head_offset_mm=(70, 40))
    plain = replace(sim.rig, camera=replace(sim.rig.camera, distortion=(), roll_deg=0.0))
    assert error_deg(sim, between(run(sim, Tracker(sim.rig), 50), 35)) < 0.6
    assert lost(sim, run(sim, Tracker(plain), 5)) > 0.5


def test_the_posterior_is_of_fixed_size():
    sim = Simulated(15)
    tracker = Tracker(sim.rig)
    empty = {name: array.nbytes for name, array in tracker.snapshot().items() if not name.startswith("appearance")}
    run(sim, tracker, 20)
    assert empty == {name: tracker.snapshot()[name].nbytes for name in empty}


@pytest.mark.parametrize("seed", range(4))
def test_a_snapshot_keeps_the_first_seconds_of_learning(seed):
    sim = Simulated(seed, kappa_deg=(2.7, 3.0))
    tracker = Tracker(sim.rig)
    for start_s in range(8):
        run(sim, tracker, 1, start_s)
        restored = Tracker(sim.rig, snapshot=tracker.snapshot())
        assert restored.diagnostics().kappa.mean_deg == pytest.approx(tracker.diagnostics().kappa.mean_deg, abs=0.5)
