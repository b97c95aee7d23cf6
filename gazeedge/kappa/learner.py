"""One person's posterior over κ and gain."""

import math
from collections.abc import Callable

import numpy as np

from gazeedge.eye.cyclopean import CyclopeanAxis
from gazeedge.kappa import grid
from gazeedge.kappa.accumulator import BLIND_TRUST, EvidenceAccumulator, EvidenceModel
from gazeedge.kappa.settings import EvidenceKind, KappaSettings
from gazeedge.records import KappaView, Snapshot
from gazeedge.snapshots import checked

TRUST: dict[EvidenceKind, EvidenceModel] = {
    "clicks": EvidenceModel(bias_deg=0.15, gain_bias=0.0, misleading=1e-6, memory=100),
    "saliency": EvidenceModel(bias_deg=0.25, gain_bias=0.02, misleading=1e-3, memory=1000),
    "centre": EvidenceModel(bias_deg=1.8, gain_bias=0.0, misleading=0.2, memory=2000),
    "targets": EvidenceModel(bias_deg=0.0, gain_bias=0.0, misleading=1e-6, memory=30),
}

# Logarithms of the odds that κ has changed.
ODDS_WHILE_SEATED = -5.0
ODDS_AFTER_A_BREAK = -2.5
ODDS_TO_ACT = 2.0
ODDS_TO_WARN = math.log(0.05)
LEAST_RATIO = 0.01  # with nothing settled the two sides are the same, but for rounding

# Recent evidence is settled once it is this long, and speaks for a change by less than this logarithm of a ratio.
SETTLE_AT = ((0, -3.0), (30, 0.5), (400, math.inf))
FIXATIONS_PER_REFRESH = 8  # at most; while little is known, every one counts

# A larger gain spreads the same eye movements over more of a picture. The Jacobian's power would be two if a map
# explained every fixation; this one leaves the gain unbiased on 15 people's fixations on photographs.
SPREAD_POWER = 1.3

_NO_GAIN = np.zeros(1, np.float32)


class KappaLearner:
    def __init__(self, settings: KappaSettings, snapshot: Snapshot | None = None) -> None:
        self._settings = settings
        self._gains = grid.GAINS if settings.learn_gain else _NO_GAIN
        self.channels = {
            # The centre Gaussian would shrink the gain, since no real gaze is as central as its peak.
            kind: EvidenceAccumulator(
                _NO_GAIN if kind == "centre" else self._gains, trust if settings.sceptical else BLIND_TRUST
            )
            for kind, trust in TRUST.items()
        }
        for kind, channel in self.channels.items() if snapshot is not None else ():
            channel.settled = checked(snapshot, kind, channel.settled.shape).astype(np.float32)
            channel.count = int(checked(snapshot, f"{kind}_count", ()))
        self.changed = False  # recent evidence has shown that the settled no longer holds
        self.change_radius_deg = 0.0  # how far off gaze would be if it had, while that is in question
        self._prior_odds, self._suspected = ODDS_AFTER_A_BREAK, False
        self._unrefreshed = 0
        self._chores: list[Callable[[], None]] = []
        self._prior = grid.prior(self._gains, settings.anatomical_prior, one_eyed=False)
        self._settle(self._prior_odds)

    @property
    def fixations_learnt(self) -> int:
        return self.channels["saliency"].count + self.channels["centre"].count

    @property
    def clicks_learnt(self) -> int:
        return self.channels["clicks"].count

    def assume_one_eye(self) -> None:
        self._prior = grid.prior(self._gains, self._settings.anatomical_prior, one_eyed=True)
        self._settle(self._prior_odds)

    def learn(self, kind: EvidenceKind, log_likelihood: np.ndarray, look: CyclopeanAxis, weight: float = 1.0) -> None:
        """Take one map over the look's corrections."""
        channel = self.channels[kind]
        on_grid = grid.over_kappa(weight * log_likelihood, look, channel.gains)
        if kind == "saliency":
            on_grid += SPREAD_POWER * weight * np.log1p(channel.gains)[:, None, None]
        channel.add(on_grid, self._settings.drift_deg)
        self._unrefreshed += 1
        if not self._settings.sceptical:
            self._refresh()
        elif kind in ("clicks", "targets") or self._unrefreshed >= min(FIXATIONS_PER_REFRESH, channel.count // 8):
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
        for kind, channel in self.channels.items():
            other.channels[kind].settled, other.channels[kind].count = channel.recent.copy(), channel.recent_count
            channel.drop_recent()
        other._prior = self._prior
        for learner in (self, other):
            learner._settle(ODDS_WHILE_SEATED)
        return other

    def snapshot(self) -> Snapshot:
        arrays: Snapshot = {}
        for kind, channel in self.channels.items():
            arrays[kind] = channel.settled.copy() if self.change_radius_deg else channel.settled + channel.recent
            arrays[f"{kind}_count"] = np.array(channel.count, np.int64)
        return arrays

    def view(self) -> KappaView:
        belief = self.belief
        cells = (belief.plane[::-1] * (255 / belief.plane.max())).round().astype(np.uint8).tobytes()
        return KappaView(grid.SIDE, grid.EXTENT_DEG, cells, belief.kappa_deg, belief.sd_deg, (1 + belief.gain,) * 2)

    def _refresh(self) -> None:
        self._posterior = self._prior.copy()
        for channel in self.channels.values():
            if channel.count:
                self._posterior *= channel.factor()
                self._posterior /= self._posterior.sum()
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
        # Saliency that clicks have overruled must not unseat them as soon as the clicking stops.
        saliency = self.channels["saliency"]
        overruled = float(np.sum(self._posterior / saliency.factor())) if saliency.count else 1.0
        self._saliency_misleading = min(1.0, saliency.trust.misleading * max(1.0, overruled))

    def _weigh_change(self) -> None:
        """Compare how well the settled posterior and a fresh prior predicted the recent evidence."""
        recent = np.ones_like(self._prior)
        for kind, channel in self.channels.items():
            if channel.recent_count and kind != "centre":
                misleading = self._saliency_misleading if kind == "saliency" else channel.trust.misleading
                recent *= channel.believed(channel.recent, misleading)
        fresh = recent * self._prior
        ratio = math.log(float(fresh.sum()) / float(np.vdot(recent, self._settled_posterior)))
        count = sum(channel.recent_count for channel in self.channels.values())
        if self._suspected and count < SETTLE_AT[-1][0]:
            count -= self.channels["centre"].recent_count  # it is too weak to clear anyone
        self.changed, self.change_radius_deg = self._prior_odds + ratio > ODDS_TO_ACT, 0.0
        if not self.changed and any(count >= least and ratio < most for least, most in SETTLE_AT):
            for channel in self.channels.values():
                channel.settle()
            self._begin_comparison(ODDS_WHILE_SEATED)
        elif self._suspected or (ratio > LEAST_RATIO and self._prior_odds + ratio > ODDS_TO_WARN):
            rival = grid.summarise(fresh / fresh.sum(), self._gains, at_maximum=False)
            self.change_radius_deg = math.dist(rival.kappa_deg, self.belief.kappa_deg) + rival.radius95_deg / 2
