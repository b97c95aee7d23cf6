"""A rig that cannot be right is named, and gives no confident gaze."""

import numpy as np
import pytest
from msgspec.structs import replace

from gazeedge.records import EyeFeatures, Status
from gazeedge.rig import Light
from gazeedge.sim import ScriptedFixation
from gazeedge.tracker import Tracker
from gazeedge.tracking.rig_check import MIRROR_SUSPECTED
from gazeedge.tracking.rig_hypotheses import RigHypotheses
from tests.kappa.screens import face
from tests.kappa.viewer import RIG as VIEWERS_RIG
from tests.kappa.viewer import Viewer
from tools.harness.runs import between, covered, run
from tools.harness.simulated import Simulated

SIM = Simulated(2, content="desktop", clicks_per_min=30)
RIG = SIM.rig
WIDTH_PX, HEIGHT_PX = RIG.camera.size_px


def moved(move, relabelled=False):
    """Vision labels eyes and glints by their order in the picture, so it `relabels` a mirrored one."""

    def eye(seen):
        pupil, *glints = (point and move(*point) for point in (seen.pupil_px, seen.glint0_px, seen.glint1_px))
        return EyeFeatures(pupil, *glints[:: -1 if relabelled else 1], seen.pupil_diameter_px)

    def change(features):
        right, left = [eye(features.right), eye(features.left)][:: -1 if relabelled else 1]
        return replace(features, right=right, left=left, head=None)

    return change


def mirrored(x_px, y_px):
    return WIDTH_PX - 1 - x_px, y_px


def camera(**changes):
    return replace(RIG, camera=replace(RIG.camera, **changes))


def lights(x_scale):
    return replace(
        RIG, lights=tuple(Light((x_scale * x, y, z)) for x, y, z in (each.position_mm for each in RIG.lights))
    )


def unchanged(features):
    return features


@pytest.mark.parametrize(
    ("rig", "change", "seconds", "words"),
    [
        (RIG, moved(mirrored, relabelled=True), 20, "mirrored"),
        (RIG, moved(mirrored), 2, "mirrored"),
        (RIG, moved(lambda x, y: (WIDTH_PX - 1 - x, HEIGHT_PX - 1 - y)), 2, "upside down"),
        (RIG, moved(lambda x, y: (x, HEIGHT_PX - 1 - y)), 25, "flip"),
        (lights(-1), unchanged, 2, "swapped"),
        (lights(0.5), unchanged, 25, "lights' position_mm"),
        (camera(roll_deg=30.0), unchanged, 5, "roll_deg"),
        (camera(focal_px=RIG.camera.focal_px / 3), unchanged, 3, "focal_px"),
        (camera(focal_px=RIG.camera.focal_px * 5), unchanged, 3, "focal_px"),
        (replace(RIG, screen=replace(RIG.screen, size_mm=(142.0, 106.0))), unchanged, 50, "size_mm"),
    ],
    ids=[
        *("mirrored frames", "mirrored features", "upside down", "flipped", "swapped lights", "lights too close"),
        *("rolled", "short focal length", "long focal length", "small screen"),
    ],
)
def test_the_fault_is_named_and_gaze_is_withheld(rig, change, seconds, words):
    tracker = Tracker(rig)
    samples = run(SIM, tracker, seconds + 1, change=change)
    assert words in tracker.diagnostics().rig_fault
    assert Status.TRACKING not in {sample.status for sample in samples}
    assert {(sample.status, sample.gaze) for sample in between(samples, seconds)} == {(Status.RIG_FAULT, None)}


def test_photographs_alone_show_a_mirrored_picture():
    sim = Simulated(3, content="pictures", clicks_per_min=0)
    tracker = Tracker(sim.rig)
    run(sim, tracker, 30, change=moved(mirrored, relabelled=True))
    assert "mirrored" in tracker.diagnostics().rig_fault


def test_text_alone_shows_a_mirrored_picture_and_the_radius_soon_takes_it_in():
    sim = Simulated(3, content="reading", clicks_per_min=0)
    tracker = Tracker(sim.rig)
    samples = run(sim, tracker, 22, change=moved(mirrored, relabelled=True))
    assert "mirrored" in tracker.diagnostics().rig_fault
    assert Status.TRACKING not in {sample.status for sample in samples}
    assert covered(sim, between(samples, 6)) > 0.85


def test_twice_the_focal_length_is_named_but_hardly_moves_gaze():
    tracker = Tracker(camera(focal_px=2 * RIG.camera.focal_px))
    samples = run(SIM, tracker, 25)
    assert "focal_px" in tracker.diagnostics().rig_fault
    assert covered(SIM, samples) > 0.9


@pytest.mark.parametrize(
    ("seed", "scene"),
    [
        pytest.param(4, {"face_scale": 0.75}, id="a small child"),
        pytest.param(4, {"distance_mm": 850}, id="sitting far"),
        *((seed, {"unwatched_clicks": 1.0, "clicks_per_min": 40}) for seed in (4, 5, 12, 14)),
    ],
)
def test_a_sound_rig_is_not_blamed(seed, scene):
    sim = Simulated(seed, content="desktop", **scene)
    tracker = Tracker(sim.rig)
    assert Status.RIG_FAULT not in {sample.status for sample in run(sim, tracker, 30)}
    assert tracker.diagnostics().rig_fault is None


@pytest.mark.parametrize("rise_px", [0, 60, 120])
def test_a_liking_for_mouths_is_not_blamed_on_the_rig(rise_px):
    viewer, hypotheses = Viewer(kappa_deg=(0.0, 0.0)), RigHypotheses(VIEWERS_RIG)
    for _ in range(30):
        image, _, mouth = face(np.add((960, 540 - rise_px), viewer.rng.uniform(-20, 20, 2)), size=1.5)
        viewer.show(image)
        prior = viewer.matcher.stimuli.showing(viewer.t_s)
        for _ in range(8):
            hypotheses.observe_fixation(viewer.fixate(mouth, 0.4).axis, prior.density, prior.layout)
    assert hypotheses.fault_chance < MIRROR_SUSPECTED


def test_someone_who_begins_by_looking_elsewhere_gets_gaze_when_they_turn_to_the_screen():
    looks = tuple(ScriptedFixation(0.3 * step, 0.3 * step + 0.3, 1900 + 80 * (step % 2), 500) for step in range(70))
    sim = Simulated(5, content="desktop", clicks_per_min=0, looks=looks)
    samples = run(sim, Tracker(sim.rig), 28)
    assert Status.RIG_FAULT not in {sample.status for sample in between(samples, 25)}


def test_rejections_are_counted_by_reason_and_a_proven_rig_is_not_blamed_for_them():
    def tilted(features):
        eyes = (features.right, features.left)
        right, left = (replace(e, glint0_px=e.glint0_px and (e.glint0_px[0], e.glint0_px[1] + 6)) for e in eyes)
        return replace(features, right=right, left=left)

    tracker = Tracker(RIG)
    run(SIM, tracker, 12)
    before = tracker.diagnostics()
    samples = between(run(SIM, tracker, 15, start_s=12, change=tilted), 20)
    after = tracker.diagnostics()
    assert sum(before.rejections.values()) < 0.03 * before.pupils_seen
    assert after.rejections["glints_skewed"] > 0.7 * (after.pupils_seen - before.pupils_seen)
    assert sum(sample.status is Status.BAD_GEOMETRY for sample in samples) > 0.8 * len(samples)
    assert after.rig_fault is None
