"""What the screen showed when, and what a fixation on it is worth."""

import math
from collections import deque

import cv2
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from gazeedge.kappa import likelihoods
from gazeedge.kappa.channels import Channel
from gazeedge.kappa.motion import FILM_CUTS, FILM_S
from gazeedge.kappa.pages import PagePrior, Role
from gazeedge.kappa.repetition import layout_features
from gazeedge.kappa.settings import EvidenceKind
from gazeedge.kappa.version_1 import SlideShowDetector
from gazeedge.records import Saliency
from gazeedge.rig import Point

# Guesses.
SETTLING_S = 0.3  # after a change, the eyes are still where the last picture left them
SCREENSHOT_S = 0.35  # a change may be this much older than the news of it
MOTION_SHARE = 0.4  # of the fixations on a film; the centre Gaussian has the rest
HISTORY = 32  # maps

# Fixations follow one another, so each tells less than an independent one would. Fitted for honest radii.
WEIGHTS: dict[Channel, float] = {"saliency": 0.7, "reading": 0.35, "browsing": 0.25, "centre": 0.15}
# Fitted to people on photographs and landscapes.
NEAR_SHARE, SACCADE_DEG = 0.85, 2.2
SCENE_POWER = 1.15
USUAL_FIXATION_S = 0.22  # longer fixations on a scene are more surely on something, and count for more
FLAT_BITS, PEAKED_BITS = 0.1, 0.4  # below the most that a map's entropy can be: worth nothing, and worth all


class Prior(Struct, frozen=True):
    """p(g | I) over the screen, scaled so that one is no better than chance."""

    kind: EvidenceKind
    channel: Channel
    density: np.ndarray
    weight: float
    layout: np.ndarray | None = None  # of a scene


class _Shown(Struct, frozen=True):
    from_s: float
    view: Prior | PagePrior | None
    since_s: float  # when this picture replaced another. A scroll or a refreshed map does not count
    quick_cuts: int = 0
    scroll: float = 0.0  # from the page before, in screen heights


class StimulusHistory:
    """Takes maps in the order of their times, and returns the prior for a recent fixation."""

    def __init__(self, sceptical: bool) -> None:
        self.screen_deg: Point = (50.0, 28.0)  # as seen from the seat; whoever knows better sets it
        self.motions: deque[Saliency] = deque(maxlen=HISTORY)  # a film's maps, until they are taken
        self._sceptical, self._slides = sceptical, SlideShowDetector()
        self._centre = Prior("centre", "centre", likelihoods.centre_density(), WEIGHTS["centre"] if sceptical else 1.0)
        self._history = deque([_Shown(-math.inf, self._centre, -math.inf)], maxlen=HISTORY)

    def show(self, saliency: Saliency) -> None:
        last, t_s = self._history[-1], saliency.t_s
        if t_s < last.from_s:
            return
        if saliency.content == "motion" and self._sceptical:
            self.motions.append(saliency)
        view = self._view(saliency)
        scroll = last.view.scroll_to(view) if isinstance(last.view, PagePrior) and isinstance(view, PagePrior) else None
        if saliency.changed and scroll is None:
            self._history.append(_Shown(t_s, view, t_s, last.quick_cuts + 1 if t_s - last.since_s < FILM_S else 0))
        else:
            self._history.append(_Shown(t_s, view, last.since_s, last.quick_cuts, scroll or 0.0))

    def showing(self, t_s: float) -> Prior | None:
        shown = self._at(t_s)
        view = shown.view if shown else None
        return _of_page("browsing", view.browsing()) if isinstance(view, PagePrior) else view

    def page(self, t_s: float) -> PagePrior | None:
        shown = self._at(t_s)
        return shown.view if shown and isinstance(shown.view, PagePrior) else None

    def evidence(self, start_s: float, end_s: float, reading: tuple[Role, bool] | None = None) -> Prior | None:
        """The prior for a fixation. `reading` is its role in the line and whether that runs rightwards."""
        shown = self._at(start_s)
        if shown is None or shown.view is None:
            return None
        view, age_s = shown.view, start_s - shown.since_s
        if isinstance(view, PagePrior):
            return self._on_page(view, start_s, end_s, reading) if age_s >= SETTLING_S else None
        if view.channel == "centre":
            return view
        if shown.quick_cuts >= FILM_CUTS and age_s < FILM_S:
            return self._centre
        if age_s < SETTLING_S or not view.weight:
            return None
        if not self._sceptical:
            return view
        weight = view.weight * min(max(math.sqrt((end_s - start_s) / USUAL_FIXATION_S), 0.6), 1.4)
        return replace(view, weight=weight)

    def _at(self, t_s: float) -> _Shown | None:
        for shown in reversed(self._history):
            if shown.from_s <= t_s:
                return shown
        return None

    def _on_page(self, page: PagePrior, start_s: float, end_s: float, reading: tuple[Role, bool] | None) -> Prior:
        for later in self._history:
            if start_s < later.from_s < end_s + SCREENSHOT_S and later.scroll and isinstance(later.view, PagePrior):
                return _of_page("browsing", page.while_scrolling_to(later.view, later.scroll))
        return _of_page("reading", page.reading(*reading)) if reading else _of_page("browsing", page.browsing())

    def _view(self, saliency: Saliency) -> Prior | PagePrior | None:
        if saliency.kind == "unknown":
            return self._centre
        if not saliency.grid().any():
            return self._centre if saliency.content == "motion" else None
        if saliency.content == "page" and self._sceptical and min(saliency.rows, saliency.columns) >= 8:
            return PagePrior(saliency.grid(), self.screen_deg)
        density = saliency.grid().astype(np.float32)
        density /= density.mean()
        if not self._sceptical:
            return Prior("saliency", "saliency", density, 1.0)
        if saliency.content == "motion":
            film = MOTION_SHARE * density + (1 - MOTION_SHARE) * likelihoods.centre_density(*density.shape)
            return Prior("saliency", "centre", film, WEIGHTS["centre"])
        bits = float(np.vdot(density, np.log2(density + likelihoods.TINY))) / density.size
        worth = min(max((bits - FLAT_BITS) / (PEAKED_BITS - FLAT_BITS), 0.0), 1.0)
        if saliency.content != "scene" and not self._slides.add(saliency):
            # It may be of text, so it is trusted no more than a page that is browsed.
            return Prior("saliency", "browsing", self._local(np.sqrt(density)), worth * WEIGHTS["saliency"])
        layout = layout_features(density)
        density **= SCENE_POWER
        density *= likelihoods.centre_density(
            saliency.rows, saliency.columns, likelihoods.PICTURE_CENTRE_SD, likelihoods.PICTURE_CENTRE_RISE
        )
        return Prior("saliency", "saliency", self._local(density), worth * WEIGHTS["saliency"], layout)

    def _local(self, density: np.ndarray) -> np.ndarray:
        """Given the last fixation, which is mostly near. A liking for one side of a picture then pulls κ less."""
        surroundings = cv2.GaussianBlur(density, (0, 0), SACCADE_DEG * density.shape[1] / self.screen_deg[0])
        return density / (NEAR_SHARE * surroundings + (1 - NEAR_SHARE) * density.mean())


def _of_page(channel: Channel, density: np.ndarray) -> Prior:
    return Prior("saliency", channel, density, WEIGHTS[channel])
