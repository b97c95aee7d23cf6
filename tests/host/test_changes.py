"""Which screenshots are worth a map."""

import numpy as np

from gazeedge.host.desktop.changes import ScreenChanges


def picture(seed):
    return np.random.default_rng(seed).integers(256, size=(9, 16, 4), dtype=np.uint8).repeat(30, 0).repeat(30, 1)


def seen(images, step_s=0.32):
    changes = ScreenChanges()
    maps = [changes.see(image, index * step_s) for index, image in enumerate(images)]
    return [saliency and (saliency.kind, saliency.changed) for saliency in maps]


def test_a_film_is_announced_once_and_mapped_again_when_it_rests():
    new = ("picture", True)
    film, rest = seen(map(picture, (0, 1, 2, 3, 3, 4, 4, 4, 4, 4))), [None, None, new, None]
    assert film == [new, new, new, ("unknown", True), None, None, *rest]


def test_a_slide_show_is_no_film():
    assert seen(map(picture, range(6)), step_s=1.0) == [("picture", True)] * 6


def test_small_changes_are_mapped_at_every_other_look_and_none_is_lost():
    images = [picture(0) for _ in range(6)]
    for index, image in enumerate(images):
        image[:30, : 30 * min(index, 2)] ^= 128
    assert seen(images) == [("picture", True), ("picture", False), None, ("picture", False), None, None]
