"""Text and interfaces as evidence."""

import cv2
import pytest
from msgspec.structs import replace

from gazeedge.kappa.pages import PagePrior
from gazeedge.kappa.saliency import saliency_of, scene_map
from gazeedge.kappa.stimulus_history import StimulusHistory
from gazeedge.records import Saliency
from tests.kappa.screens import DARK, dot, face, film, page
from tests.kappa.viewer import Viewer
from tools.harness.simulated import Simulated

PAGES = {
    "dark": {"theme": DARK},
    "two columns": {"columns": 2, "lines": 8},
    "right to left": {"mirrored": True},
    "code": {"theme": DARK, "code": True, "lines": 30, "pitch_px": 24, "scale": 0.5},
}


@pytest.mark.parametrize("look", PAGES.values(), ids=PAGES)
def test_reading_teaches_kappa_and_the_radius_holds_from_the_first_line(look):
    viewer, (image, spans) = Viewer(kappa_deg=(-0.7, 2.9)), page(**look)
    viewer.show(image)
    assert all(viewer.error_deg < viewer.radius_deg for _ in viewer.read(spans))
    assert viewer.error_deg < 0.7 and viewer.radius_deg < 1.6
    assert viewer.learner.channels["reading"].count > 0.8 * viewer.learner.fixations_learnt


@pytest.mark.parametrize("first", [0, 2])
def test_dwelling_on_two_lines_pulls_gaze_neither_to_the_middle_of_a_page_nor_to_its_edge(first):
    viewer, (image, spans) = Viewer(kappa_deg=(0.0, 0.0)), page()
    viewer.show(image)
    assert all(viewer.error_deg < viewer.radius_deg for _ in viewer.read(spans[first : first + 2] * 7))


def test_text_of_any_size_is_a_page_and_pictures_are_not():
    looks = [{"lines": 1}, {"scale": 2.2, "pitch_px": 130}, {"theme": (250, 190)}, {"scale": 0.45, "pitch_px": 17}]
    images = [page(**look)[0] for look in looks]
    images += [cv2.resize(images[0], size) for size in ((3840, 2160), (1280, 720), (2560, 1440))]
    assert {saliency_of(image, 0.0).content for image in images} == {"page"}
    assert {saliency_of(image, 0.0).content for image in (face()[0], dot((99, 99)), film(0, "Who is it?"))} == {"scene"}


def ink(**look):
    return PagePrior(saliency_of(page(lines=40, **look)[0], 0.0).grid(), (50.0, 28.0))


@pytest.mark.parametrize("scroll_px", [0, 30, 200, -150, 520])
def test_a_scroll_is_measured(scroll_px):
    assert ink(scroll_px=200).scroll_to(ink(scroll_px=200 + scroll_px)) == pytest.approx(scroll_px / 1080, abs=0.01)


def test_a_page_that_scrolls_goes_on_teaching():
    viewer, spans = Viewer(kappa_deg=(0.5, -3.0)), page(lines=40, code=True)[1]
    for first in range(0, 24, 2):
        viewer.show(page(lines=40, code=True, scroll_px=56 * first)[0])
        for _ in viewer.read([(a, b, y - 56 * first) for a, b, y in spans[first + 4 : first + 6]]):
            assert viewer.error_deg < viewer.radius_deg
    assert viewer.error_deg < 0.7 and viewer.learner.channels["centre"].count == 0


@pytest.mark.parametrize(("content", "channel"), [("pictures", "saliency"), ("reading", "browsing")])
def test_version_1_maps_are_trusted_only_in_a_quick_run_of_photographs(content, channel):
    stimuli = StimulusHistory(sceptical=True)
    events = Simulated(1, content=content).events(
        40, 1.0, saliency_of=lambda image, t_s: scene_map(image, t_s, "objects")
    )
    for saliency in (event for event in events if isinstance(event, Saliency)):
        stimuli.show(replace(saliency, content="unclassified"))
    assert stimuli.showing(40.0).channel == channel


def test_a_version_1_map_of_text_gives_no_confidence():
    viewer, (image, spans) = Viewer(kappa_deg=(0.0, 0.0)), page()
    cells = cv2.resize(255 - image[..., 0], (64, 36), interpolation=cv2.INTER_AREA)
    viewer.matcher.stimuli.show(Saliency(0.0, "picture", 36, 64, cells.tobytes()))
    assert all(viewer.error_deg < viewer.radius_deg for _ in viewer.read(spans[:3] * 4))
    assert viewer.learner.fixations_learnt > 100 and viewer.radius_deg > 2.5
