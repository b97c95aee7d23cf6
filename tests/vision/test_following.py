import numpy as np
import pytest

from gazeedge.records import Features
from gazeedge.sim import SimRig, State
from gazeedge.vision.pipeline import open_vision
from tests.vision.scenes import RATE_HZ, middles_px, placed, portrait, shots, watch
from tools.harness.simulated import Simulated

ON_ITS_SIDE = SimRig(image_px=(640, 640), focal_px=1300.0, roll_deg=90.0, distortion=(-0.2, 0.0, 0.0, 0.0))


def run(seconds, rate_hz=RATE_HZ, **settings):
    simulated = Simulated(**{"seed": 1, "rig": "small", **settings})
    sights, runs = watch(simulated.rig, simulated.frames(seconds, rate_hz))
    sights = sights[2:]
    return sights, runs, simulated.scenario.truth(np.array([sight.features.t_s for sight in sights]))


@pytest.mark.parametrize("rig", ["small", ON_ITS_SIDE])
def test_pose_follows_the_head_with_few_network_runs(rig):
    sights, runs, truth = run(8, rig=rig, head_motion="wide", seed=2)
    heads = [sight.features.head for sight in sights]
    errors_deg = np.array([(head.yaw_deg, head.pitch_deg, head.roll_deg) for head in heads]) - truth.head_deg
    assert truth.head_deg[:, 0].std() > 3
    assert (np.abs(errors_deg - errors_deg.mean(axis=0)).mean(axis=0) < (2, 3, 2)).all()
    assert np.abs(errors_deg.mean(axis=0)[[0, 2]]).max() < 3
    assert np.linalg.norm([head.position_mm for head in heads] - truth.eye_mm, axis=1).mean() < 40
    assert runs.max() == 1
    assert runs.sum() < 25


@pytest.mark.parametrize(
    "settings",
    [{"brightness": 0.12}, {"brightness": 3}, {"defocus_px": 3}, {"head_offset_mm": (0, -60)}, {"noise": 5}],
    ids=["dim", "overexposed", "defocused", "chin out of frame", "noisy"],
)
def test_a_poor_image_still_places_the_eyes(settings):
    sights, _, truth = run(1, **settings)
    assert {sight.features.faces for sight in sights} == {1}
    assert np.abs([sight.features.head.position_mm for sight in sights] - truth.eye_mm)[:, 0].max() < 5


def test_a_childs_glints_are_found_and_give_the_distance():
    sights, _, truth = run(4, face_scale=0.72)
    has_glints = np.array([bool(sight.features.right.glint0_px) for sight in sights])
    assert has_glints[truth.state == State.FIXATION].mean() > 0.7
    assert sights[-1].features.head.position_mm[2] == pytest.approx(truth.eye_mm[-1, 2], rel=0.08)


def test_corners_move_with_the_face_between_runs_of_the_mesh():
    rig, frame = portrait(rig="small")
    steps = np.arange(24)
    shifts_px = np.column_stack([50 * (1 - np.cos(steps / 5)), 20 * (1 - np.cos(steps / 4))])
    frames = [frame] * 5 + [placed(frame, *shift) for shift in shifts_px]
    sights, runs = watch(rig, [(index / 30, image) for index, image in enumerate(frames)])
    assert runs[5:].sum() == 0
    misses_px = np.abs(middles_px(sights[5:]) - middles_px(sights[4:5]) - shifts_px)
    assert misses_px[[sight.face.is_current for sight in sights[5:]]].max() < 1
    assert misses_px.max() < 4


@pytest.mark.parametrize("gap_s", [0.0, 1.6])
def test_a_jump_is_caught_up_with_at_once(gap_s):
    rig, frame = portrait(rig="small")
    timed = shots((frame, 0.4), (placed(frame, 70, 30), 0.2))
    sights, _ = watch(rig, [(t_s + gap_s * (index >= 6), image) for index, (t_s, image) in enumerate(timed)])
    assert np.abs(middles_px(sights[6:]) - middles_px(sights[5:6]) - (70, 30)).max() < 5


def test_with_no_lights_the_mesh_is_kept_fresh_and_no_glint_is_given():
    sights, _, _ = run(1, rig="webcam")
    assert max(sight.features.t_s - sight.face.landmarks_t_s for sight in sights) < 0.15
    assert not any(sight.features.left.glint0_px or sight.features.left.glint1_px for sight in sights)


def test_eyes_are_shut_only_in_blinks():
    sights, _, truth = run(6, blinks_per_min=60)
    shut = np.array([not any(sight.face.eyes_open) for sight in sights])
    assert shut[truth.state == State.BLINK].mean() > 0.4
    assert shut[truth.state == State.FIXATION].mean() < 0.05


def test_an_empty_chair_costs_little_and_an_arrival_is_soon_seen():
    sights, runs, _ = run(9, empty_chair=((0.5, 8),))
    empty = [sight for sight in sights if 0.5 <= sight.features.t_s < 8]
    assert all(sight.face is None and sight.features == Features(sight.features.t_s, faces=0) for sight in empty)
    assert runs[2 * RATE_HZ : 8 * RATE_HZ].sum() <= 2
    assert all(sight.face for sight in sights if sight.features.t_s > 8.55)


def test_a_still_sitter_needs_few_network_runs():
    rig, frame = portrait(rig="small")
    sights, runs = watch(rig, shots((frame, 13)))
    assert all(sight.features.left.glint0_px for sight in sights[2:])
    assert 2 <= runs[RATE_HZ:].sum() <= 4


def test_a_reused_read_only_buffer_gives_the_same_digits_after_a_reset():
    simulated = Simulated(1, rig="small")
    timed = list(simulated.frames(1, RATE_HZ))
    vision = open_vision(simulated.rig)
    first = [vision.process(t_s, frame).features for t_s, frame in timed]
    vision.reset()
    buffer = np.zeros((480, 704), np.uint8)
    view = buffer[:, :640]
    view.flags.writeable = False
    for (t_s, frame), expected in zip(timed, first, strict=True):
        buffer[:, :640] = frame
        assert vision.process(t_s, view).features == expected
    assert first[-1].head


def test_a_clock_that_starts_again_is_a_fresh_start():
    rig, frame = portrait(rig="small")
    timed = shots((frame, 0.4), (np.zeros_like(frame), 0.4))
    sights, _ = watch(rig, timed + timed)
    assert sights[3].face
    assert [sight.features for sight in sights[: len(timed)]] == [sight.features for sight in sights[len(timed) :]]


def test_a_mesh_spread_over_frames_lands_where_the_moving_face_now_is():
    rig, frame = portrait(rig="small")
    shifts_px = 60 * np.sin(np.arange(255) / 9.66)  # fastest near 8 s, when the mesh is due
    sights, _ = watch(rig, [(index / 30, placed(frame, shift_px)) for index, shift_px in enumerate(shifts_px)])
    assert sights[-1].face.landmarks_t_s > 8
    is_current = [sight.face.is_current for sight in sights[5:]]
    assert np.ptp((middles_px(sights[5:])[:, 0] - shifts_px[5:])[is_current]) < 3


def test_at_120_hz_every_frame_has_its_own_eyes_and_the_networks_run_no_more_often():
    sights, runs, truth = run(0.75, rate_hz=120, blinks_per_min=0)
    pupils_px = np.array([sight.features.left.pupil_px for sight in sights])
    assert len(np.unique(pupils_px, axis=0)) == len(sights) == 88
    assert all(sight.features.left.glint0_px for sight in sights)
    assert np.abs([sight.features.head.position_mm for sight in sights] - truth.eye_mm)[:, 0].max() < 5
    assert runs.sum() <= 5
