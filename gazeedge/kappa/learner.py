"""One person's posterior over κ and gain."""

import math
from collections.abc import Callable, Iterator
from functools import reduce
from operator import mul

import numpy as np

from gazeedge.eye.cyclopean import CyclopeanAxis
from gazeedge.kappa import grid, version_1
from gazeedge.kappa.accumulator import EvidenceAccumulator
from gazeedge.kappa.channels import MODELS, Channel
from gazeedge.kappa.settings import KappaSettings
from gazeedge.records import KappaView, Snapshot

# Logarithms of the odds that κ has changed. All are guesses.
ODDS_WHILE_SEATED = -5.0
ODDS_AFTER_A_BREAK = -2.5
ODDS_TO_ACT = 2.0
ODDS_TO_WARN = math.log(0.05)
STRETCH = 8  # the observations to which those odds apply
TESTING_RADIUS_DEG = 2.0  # evidence must be this sure of κ by itself to clear a suspicion
LEAST_RATIO = 0.01  # with nothing settled the two sides are the same, but for rounding

# Pairs of (least observations, greatest log Bayes factor for a change of κ). Recent evidence is merged into the
# long-term sum when any pair holds.
SETTLE_AT = ((0, -3.0), (30, 0.5), (400, math.inf))
FIXATIONS_PER_REFRESH = 10  # at most; while little is known, every one counts


class KappaLearner:
    """Takes likelihoods, and gives `belief`: κ and gain, with a radius in degrees that allows for the evidence's bias.

    It also tests the newest evidence against the older, and sets `changed` when κ is no longer the same.
    """

    def __init__(self, settings: KappaSettings, snapshot: Snapshot | None = None) -> None:
        """Raises ValueError if the snapshot is damaged, or was learnt with other settings."""
        self._settings = settings
        self._gains = grid.GAINS if settings.learn_gain else grid.NO_GAIN
        self.channels = {
            name: EvidenceAccumulator(self._gains, model if settings.sceptical else model.blind())
            for name, model in MODELS.items()
        }
        if snapshot is not None and version_1.is_version_1(snapshot):
            version_1.restore(self.channels, snapshot)
        elif snapshot is not None:
            for name, channel in self.channels.items():
                channel.restore(snapshot, name)
        self.changed = False  # recent evidence has shown that the settled no longer holds
        self.change_radius_deg = 0.0  # how far off gaze would be if it had, while that is in question
        self._prior_odds, self._suspected = ODDS_AFTER_A_BREAK, False
        self._unrefreshed = 0
        self._chores: list[Callable[[], None]] = []
        self._prior = grid.prior(settings.learn_gain, settings.anatomical_prior, one_eyed=False)
        self._settle(self._prior_odds)

    @property
    def fixations_learnt(self) -> int:
        return sum(self.channels[name].count for name in ("saliency", "reading", "browsing", "centre"))

    @property
    def clicks_learnt(self) -> int:
        return self.channels["clicks"].count

    def assume_one_eye(self) -> None:
        self._prior = grid.prior(self._settings.learn_gain, self._settings.anatomical_prior, one_eyed=True)
        self._settle(self._prior_odds)

    def learn(
        self,
        name: Channel,
        log_likelihood: np.ndarray,
        axis: CyclopeanAxis,
        weight: float = 1.0,
        layout: np.ndarray | None = None,
    ) -> None:
        """Take one map over the axis's corrections; for clicks, one for each style."""
        for channel in self.channels.values() if self._settings.drift_deg else ():
            channel.drift(self._settings.drift_deg)
        self.channels[name].add(log_likelihood, axis, weight, self.belief.gain, layout)
        self._unrefreshed += 1
        due = self._unrefreshed >= min(FIXATIONS_PER_REFRESH, self.fixations_learnt // 4)
        if not self._settings.sceptical:
            self._refresh()
        elif due or name in ("clicks", "targets"):
            self._chores = [self._refresh, self._weigh_change]

    def catch_up(self) -> bool:
        """Do one of the steps that `learn` left, so that no frame bears them all. False if none was left."""
        if not self._chores:
            return False
        self._chores.pop(0)()
        return True

    def note_break(self) -> None:
        """The eyes were away, or jumped: a change is likelier now than usual."""
        if not self.change_radius_deg:
            self._settle(ODDS_AFTER_A_BREAK)

    def suspect_change(self) -> None:
        """The eyes that came back sit a little differently: doubt κ until evidence has tested it."""
        if self._settings.sceptical:
            self._prior_odds, self._suspected = ODDS_AFTER_A_BREAK, True
            self._chores.append(self._weigh_change)

    def split_off_recent(self) -> "KappaLearner":
        """A learner that has the recent evidence alone. This one is left with the settled."""
        other = KappaLearner(self._settings)
        other.channels = {name: channel.split_off_recent() for name, channel in self.channels.items()}
        other._prior = self._prior
        for learner in (self, other):
            learner._settle(ODDS_WHILE_SEATED)
        return other

    def snapshot(self, compact: bool = True) -> Snapshot:
        """A `compact` one is for storing: it is half the size, and slower to make and to read."""
        arrays: Snapshot = {}
        for name, channel in self.channels.items():
            arrays |= channel.snapshot(name, with_recent=not self.change_radius_deg, compact=compact)
        return arrays

    def view(self) -> KappaView:
        belief = self.belief
        cells = (belief.plane[::-1] * (255 / belief.plane.max())).round().astype(np.uint8).tobytes()
        return KappaView(grid.SIDE, grid.EXTENT_DEG, cells, belief.kappa_deg, belief.sd_deg, (1 + belief.gain,) * 2)

    def _refresh(self) -> None:
        posterior = self._prior
        for channel in self.channels.values():
            if channel.count:
                posterior = posterior * channel.factor()
                posterior *= 1 / grid.total(posterior)
        self._posterior = posterior
        self.belief = grid.summarise(self._posterior, self._gains, self._settings.estimate == "maximum")
        self._unrefreshed = 0

    def _settle(self, prior_odds: float) -> None:
        for channel in self.channels.values() if self._settings.sceptical else ():
            channel.settle()
        self._refresh()
        self._begin_comparison(prior_odds)

    def _begin_comparison(self, prior_odds: float) -> None:
        self._settled_posterior, self.settled_belief = self._posterior, self.belief
        self._prior_odds, self._suspected, self.changed, self.change_radius_deg = prior_odds, False, False, 0.0
        # A channel that the others have overruled must not unseat them as soon as they fall silent.
        self._overruled: dict[Channel, float] = {
            name: min(1.0, channel.model.misleading * grid.total(self._posterior / channel.factor()))
            for name, channel in self.channels.items()
            if channel.count and name not in ("clicks", "targets", "centre")
        }

    def _weigh_change(self) -> None:
        """Compare how well the settled posterior and a fresh prior predicted the recent evidence."""
        fresh, ratio = self._prior, 0.0
        if factors := list(self._recent_factors()):
            recent = np.broadcast_to(reduce(mul, factors), self._prior.shape)
            fresh = recent * self._prior
            ratio = math.log(grid.total(fresh) / float(np.vdot(recent, self._settled_posterior)))
        count = sum(channel.recent_count for channel in self.channels.values())
        # A longer stretch of evidence has had longer for a change to fall in.
        self.changed = self._prior_odds + math.log(max(1.0, count / STRETCH)) + ratio > ODDS_TO_ACT
        self.change_radius_deg, rival = 0.0, None
        if self._suspected or (ratio > LEAST_RATIO and self._prior_odds + ratio > ODDS_TO_WARN):
            rival = grid.summarise(fresh / grid.total(fresh), self._gains, at_maximum=False)
        if self._suspected and rival and rival.radius95_deg > TESTING_RADIUS_DEG and count < SETTLE_AT[-1][0]:
            count = 0  # this evidence is too weak to clear anyone, however long it is
        if not self.changed and any(count >= least and ratio < most for least, most in SETTLE_AT):
            for channel in self.channels.values():
                channel.settle()
            self._begin_comparison(ODDS_WHILE_SEATED)
        elif rival:
            self.change_radius_deg = math.dist(rival.kappa_deg, self.belief.kappa_deg) + rival.radius95_deg / 2

    def _recent_factors(self) -> Iterator[np.ndarray]:
        for name, channel in self.channels.items():
            # One stray target is far likelier to have been ignored than to mean a change.
            if channel.recent_count > (name == "targets") and name != "centre":
                factor, overruled = channel.factor(recent_only=True), self._overruled.get(name)
                yield (1 - overruled) * factor + overruled if overruled else factor
