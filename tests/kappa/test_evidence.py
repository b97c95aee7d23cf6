"""What each kind of evidence may and may not be taken for."""

import math

import numpy as np
import pytest

from gazeedge.kappa import grid
from gazeedge.kappa.learner import KappaLearner
from gazeedge.kappa.settings import KappaSettings
from gazeedge.records import Click, Pointer, Target
from tests.kappa.screens import dot, face, film
from tests.kappa.viewer import PX_PER_DEG, Viewer


def watch_mouths(viewer, faces, size=1.0, jitter_px=0):
    for _ in range(faces):
        image, eyes, mouth = face(np.add((960, 520), viewer.rng.uniform(-jitter_px, jitter_px, 2)), size)
        viewer.show(image)
        for index in range(16):
            viewer.fixate(mouth if index % 8 else eyes[index // 8], (0.6 * size, 0.35 * size))


def anywhere(viewer):
    return viewer.rng.uniform((300, 200), (1620, 880))


def show_targets(viewer, count, ignored_every=math.inf):
    for index in range(1, count + 1):
        start_s, point = viewer.t_s, anywhere(viewer)
        looked_at = point if index % ignored_every else point + viewer.rng.normal(0, 5 * PX_PER_DEG, 2)
        for at in (anywhere(viewer), looked_at, looked_at, looked_at):
            viewer.fixate(at, 0.35)
        viewer.matcher.add(Target(start_s, viewer.t_s, *point))
        viewer.fixate(anywhere(viewer))


@pytest.mark.parametrize(("size", "jitter_px"), [(1.0, 0), (1.0, 200), (2.2, 20)], ids=["still", "moved", "large"])
def test_a_liking_for_mouths_is_not_taken_for_kappa(size, jitter_px):
    viewer = Viewer(kappa_deg=(0.5, -2.0))
    watch_mouths(viewer, 12, size, jitter_px)
    assert viewer.error_deg < viewer.radius_deg and viewer.radius_deg > 3.5


def test_targets_teach_though_some_are_ignored_and_faces_do_not_undo_them():
    viewer = Viewer()
    show_targets(viewer, 9, ignored_every=3)
    watch_mouths(viewer, 10)
    assert viewer.error_deg < 0.4 and viewer.radius_deg < 1.0 and viewer.changes == 0


def test_a_look_that_began_while_nothing_might_teach_never_teaches():
    viewer = Viewer()
    fixation = viewer.fixate((900, 500), seconds=1.0)
    viewer.matcher.forget()
    viewer.matcher.watch(viewer.t_s, fixation, fixation.axis)
    viewer.matcher.add(Target(0.0, 1.0, 900, 500))
    for _ in range(4):
        viewer.fixate((300, 300))
    assert viewer.learner.channels["targets"].count == 0


@pytest.mark.parametrize(("scatter_deg", "offset_deg"), [(0.35, 0.0), (2.0, 1.5)], ids=["tight", "loose"])
def test_clicks_are_believed_as_far_as_they_agree(scatter_deg, offset_deg):
    viewer = Viewer()
    viewer.show(np.zeros((9, 16, 3), np.uint8))
    for _ in range(40):
        point = anywhere(viewer)
        viewer.fixate(np.add(point, (offset_deg * PX_PER_DEG, 0)), scatter_deg, seconds=0.6)
        viewer.matcher.add(Click(viewer.t_s, *point))
        viewer.fixate(anywhere(viewer))
    assert viewer.error_deg < viewer.radius_deg
    assert (viewer.radius_deg < 0.7) == (scatter_deg < 1)


@pytest.mark.parametrize("moving", [True, False])
def test_a_moving_pointer_teaches_loosely_and_a_parked_one_not_at_all(moving):
    viewer = Viewer(kappa_deg=(0.0, 4.0))
    viewer.show(np.zeros((9, 16, 3), np.uint8))
    for index in range(90):
        point = anywhere(viewer) if moving else (900, 500)
        viewer.matcher.add(Pointer(viewer.t_s + 0.2, *point))
        viewer.fixate(anywhere(viewer) if index % 2 else point, 1.3, seconds=0.5)
    assert (viewer.error_deg < 2.0) == moving
    assert viewer.error_deg < viewer.radius_deg and viewer.radius_deg > 2.0


@pytest.mark.parametrize("followed", [True, False])
def test_a_lone_moving_thing_gives_kappa_and_gain_if_the_eyes_move_with_it(followed):
    viewer = Viewer(gain=0.08)
    for step in range(420):
        at = 960 + 650 * math.sin(0.5 * viewer.t_s), 540 + 330 * math.sin(0.8 * viewer.t_s)
        if step % 8 == 0:
            viewer.show(dot(at))
        viewer.pursue(at if followed else (900, 500), 0.04)
    if followed:
        assert viewer.error_deg < 0.5 and viewer.radius_deg < 1.6
        assert viewer.learner.belief.gain == pytest.approx(0.08, abs=0.025)
    else:
        assert viewer.learner.channels["pursuit"].count == 0


def test_reading_subtitles_does_not_lift_gaze():
    viewer = Viewer(kappa_deg=(0.0, 0.0))
    for frame in range(70):
        viewer.show(film(frame, "and then we all went down to the harbour"))
        on_subtitle = viewer.rng.uniform(600, 1400), 968
        viewer.fixate(on_subtitle if frame % 10 < 6 else viewer.rng.normal((960, 470), 130), seconds=0.3)
    assert viewer.error_deg < 1.5 and viewer.radius_deg > 2.5


def test_a_snapshot_keeps_the_doubt_about_one_layout():
    viewer = Viewer()
    watch_mouths(viewer, 4)
    restored = KappaLearner(KappaSettings(), viewer.learner.snapshot())
    assert restored.belief.radius95_deg == pytest.approx(viewer.radius_deg, abs=0.3)
    assert restored.fixations_learnt == viewer.learner.fixations_learnt


def test_what_version_1_learnt_from_pictures_loses_its_certainty_and_yields():
    peak = -50 * np.add.outer((grid.KAPPA_DEG - 3.5) ** 2, grid.KAPPA_DEG**2)  # as after ten minutes of reading
    saved = {name: np.zeros((13, grid.SIDE, grid.SIDE)) for name in ("clicks", "targets")}
    saved |= {"saliency": np.tile(peak, (13, 1, 1)), "centre": np.zeros((1, grid.SIDE, grid.SIDE))}
    saved |= {f"{name}_count": np.array(2000 * (name == "saliency")) for name in list(saved)}
    viewer = Viewer(kappa_deg=(0.0, 0.0))
    viewer.learner = KappaLearner(KappaSettings(), saved)
    assert 1 < viewer.error_deg < viewer.radius_deg
    show_targets(viewer, 5)
    assert viewer.error_deg < 0.5
