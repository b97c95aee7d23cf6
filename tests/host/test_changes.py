"""Which screenshots are worth a map."""

import numpy as np

from gazeedge.host.desktop.changes import ScreenChanges
from tests.kappa.screens import dot, page


def picture(seed):
    return np.random.default_rng(seed).integers(256, size=(9, 16, 4), dtype=np.uint8).repeat(30, 0).repeat(30, 1)


def seen(images, step_s=0.32):
    changes = ScreenChanges()
    maps = [changes.see(image, index * step_s) for index, image in enumerate(images)]
    return [saliency and saliency.content for saliency in maps]


def test_a_film_gives_its_motion_and_is_mapped_again_when_it_rests():
    film = seen(map(picture, (0, 1, 2, 3, 4, 4, 4, 4, 4)))
    assert film == ["scene", "scene", "scene", "motion", None, None, None, "scene", None]


def test_a_busy_film_is_mapped_seldom():
    assert 3 <= seen(map(picture, range(30))).count("motion") <= 5


def test_a_small_moving_thing_is_a_film():
    assert seen(dot((300 + 60 * step, 500)) for step in range(6))[3:] == ["motion"] * 3


def test_a_slide_show_is_no_film():
    assert seen(map(picture, range(6)), step_s=1.0) == ["scene"] * 6


def test_a_scroll_is_no_film():
    assert seen(page(scroll_px=70 * step, lines=40)[0] for step in range(8)) == ["page"] * 8


def test_a_blinking_caret_is_not_mapped():
    plain = page()[0]
    with_caret = plain.copy()
    with_caret[900:930, 400:403] = 0
    assert seen([plain, with_caret, plain, with_caret]) == ["page", None, None, None]
