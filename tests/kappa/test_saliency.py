import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from gazeedge.kappa.saliency import saliency_of
from gazeedge.kappa.stimulus_history import WEIGHTS, StimulusHistory


def toy(at=(480, 120)):
    picture = np.random.default_rng(0).normal((90, 130, 100), 3, (480, 640, 3)).astype(np.uint8)
    cv2.circle(picture, at, 28, (30, 40, 230), -1)
    return cv2.putText(picture, "A7", (at[0] - 20, at[1] + 10), cv2.FONT_HERSHEY_SIMPLEX, 1, (255, 255, 255), 2)


@pytest.mark.parametrize("method", ["objects", "gbvs"])
@pytest.mark.parametrize("at", [(480, 120), (150, 350)])
def test_the_peak_is_on_the_one_object(method, at):
    cells = saliency_of(toy(at), 0.0, method).grid()
    row, column = np.unravel_index(cells.argmax(), cells.shape)
    assert (10 * column + 5, 10 * row + 5) == pytest.approx(at, abs=30)


@pytest.mark.parametrize("shape", [(1, 1), (20, 2000), (1920, 1080)])
def test_any_shape_of_blank_screen_teaches_nothing(shape):
    scenes = StimulusHistory(sceptical=True)
    scenes.show(saliency_of(np.full((*shape, 3), 200, np.uint8), 0.0))
    assert scenes.evidence(1.0, 1.2) is None


def test_a_picture_of_high_entropy_counts_for_nothing():
    scenes = StimulusHistory(sceptical=True)
    texture = cv2.resize(np.random.default_rng(0).integers(0, 255, (240, 320, 1), np.uint8).repeat(3, 2), (640, 480))
    scenes.show(saliency_of(texture, 0.0))
    scenes.show(saliency_of(toy(), 5.0))
    assert scenes.evidence(1.0, 1.2) is None
    assert scenes.evidence(6.0, 6.22).weight == pytest.approx(WEIGHTS["saliency"], rel=0.01)


def test_the_first_300_ms_of_a_picture_teach_nothing_unless_it_was_only_refreshed():
    scenes, first = StimulusHistory(sceptical=True), saliency_of(toy(), 1.0)
    scenes.show(first)
    scenes.show(replace(first, t_s=2.0, changed=False))
    kinds = [prior and prior.kind for prior in (scenes.evidence(t_s, t_s) for t_s in (0.9, 1.0, 1.29, 1.31, 2.1))]
    assert kinds == ["centre", None, None, "saliency", "saliency"]


def test_a_screen_that_keeps_changing_is_a_film():
    scenes = StimulusHistory(sceptical=True)
    for index in range(6):
        scenes.show(saliency_of(toy(), index / 4))
    assert scenes.evidence(1.3, 1.5).kind == "centre"
    assert scenes.evidence(3.0, 3.2).kind == "saliency"
