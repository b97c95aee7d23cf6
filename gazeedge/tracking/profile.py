"""All that is learnt of one person."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from gazeedge.appearance.gaze import AppearanceGaze
from gazeedge.eye import terms
from gazeedge.eye.binocular import EyePair
from gazeedge.eye.cyclopean import CyclopeanAxis
from gazeedge.eye.depth import ASPHERICITY_RANGE, ASPHERICITY_SD
from gazeedge.kappa.grid import RADIUS95_SD, STEP_DEG, PosteriorSummary
from gazeedge.kappa.learner import KappaLearner
from gazeedge.kappa.lesson import Lesson
from gazeedge.records import Snapshot
from gazeedge.rig import Rig
from gazeedge.snapshots import checked, nested, part
from gazeedge.tracking.audit import RadiusAudit
from gazeedge.tracking.dominance import EyeDominance
from gazeedge.tracking.personal import PersonalModel
from gazeedge.tracking.settings import TrackerSettings
from gazeedge.tracking.signature import FITTED_WINDOWS, WINDOW_S, Signature, SignatureWindow, split_values

# Guesses.
DEVIATION_DEG = 1.8  # eyes that point further apart than this disagree
DEVIATION_SD = 2.5  # or than this many SDs of their split and their noise
SLIGHT_DEVIATION_DEG = 1.2  # from here on it is asked which eye looks
STEADY_SD_DEG = 0.3  # of the split, from window to window
STEADY_TERM_SD = np.array([0.1, 0.2, 0.2])  # a pupil size, x or y that varies less than this explains little of that
WANDER_SD_DEG = 0.8  # a split that varies more than this about its fit is a squint's
# A deviation that stays steady for so many windows, and is under so many degrees, is taken for the eyes' split: an
# unusual one if none is known yet, and otherwise a changed one, as from spectacles.
FIRST_SPLIT, NEW_SPLIT = (14, 12.0), (40, 3.5)
ODD_SPLIT_DEG = 4.0  # this far from the usual, the eyes' mean κ is as unsure as one eye's
LEARNT_RADIUS_DEG = 2.0
VERSION_1_SD_DEG = 0.4  # version 1 learnt κ for a spherical cornea, at a pupil size that it did not keep

_STEADY_COLUMNS = np.array([terms.PUPIL, terms.X, terms.Y, -3, -2])  # of a window's values and geometry, end to end


class Profile:
    """Raises ValueError if the snapshot is damaged. A snapshot of version 1 has no `personal` part."""

    def __init__(self, rig: Rig, settings: TrackerSettings, snapshot: Snapshot | None = None) -> None:
        self._aim_mm, self._settings = rig.camera.looks_at_mm, settings
        self.kappa = KappaLearner(settings.kappa, part("kappa", snapshot))
        self.signature = Signature(part("signature", snapshot))
        self.appearance = AppearanceGaze(rig, settings.appearance, part("appearance", snapshot))
        self.asphericity = np.array([settings.eye_dimensions.asphericity, ASPHERICITY_SD**2])  # mean and variance
        self.one_eyed = False  # κ is not that of the mean of two ordinary eyes
        self._recent: deque[SignatureWindow] = deque(maxlen=FITTED_WINDOWS)
        self._steady_windows = 0
        current = snapshot if snapshot is not None and "right_share" not in snapshot else None
        self.personal = PersonalModel(self._aim_mm, self.signature.fit, _required("personal", current))
        self.audit = RadiusAudit(_required("audit", current))
        self.dominance = EyeDominance(_required("dominance", current))
        if current is not None:
            self.asphericity = checked(current, "asphericity", (2,)).clip(
                (ASPHERICITY_RANGE[0], 0), ASPHERICITY_RANGE[1]
            )
            if checked(current, "one_eyed", ()):
                self.assume_one_eye()
        elif snapshot is not None:
            self._adopt_version_1(float(checked(snapshot, "right_share", ())) - 0.5)

    def assume_one_eye(self) -> None:
        if not self.one_eyed:
            self.one_eyed = True
            self.kappa.assume_one_eye()

    def refresh(self) -> None:
        self.personal.refresh(self.signature.fit)

    def deviates(self, deviation_deg: complex, pair: EyePair, noise_deg: float) -> bool:
        """Whether eyes that point so far apart (θ + iφ) disagree."""
        if abs(deviation_deg) < DEVIATION_DEG:
            return False
        values = split_values(pair.pupil_mm, pair.gain_basis_theta_deg, pair.gain_basis_phi_deg)
        never_aligned = self.dominance.squinting and not self.signature.aligned_windows
        return never_aligned or not self._explains((deviation_deg.real, deviation_deg.imag), values, noise_deg)

    def see(self, window: SignatureWindow, noise_deg: float) -> None:
        """Learn how the eyes sit, and whether they squint."""
        signature, dominance, was_squinting = self.signature, self.dominance, self.dominance.squinting
        residual_deg = (window.geometry[:2] - signature.fit.weights @ window.values).tolist()
        apart_deg = math.hypot(*residual_deg)
        fits = apart_deg < DEVIATION_DEG or self._explains(residual_deg, window.values, 0.7 * noise_deg)
        self._recent.append(window)
        steady = (was_squinting or not fits) and self._steady(noise_deg)
        self._steady_windows = self._steady_windows + 1 if steady else 0
        wandering = max(signature.fit.residual_variances_deg2.tolist()) > WANDER_SD_DEG**2 + noise_deg**2 / 4
        dominance.count(WINDOW_S, bool(not fits or wandering or (was_squinting and not signature.aligned_windows)))

        least_windows, most_deg = NEW_SPLIT if signature.aligned_windows else FIRST_SPLIT
        if not fits and self._steady_windows >= least_windows and apart_deg < most_deg:
            signature.forget_split()
            self.dominance, fits = EyeDominance(), True
        elif self._steady_windows >= max(FIRST_SPLIT[0], signature.windows - FITTED_WINDOWS):
            self.dominance = EyeDominance()  # the eyes have never wandered: their split was only unusual
        elif dominance.squinting and not was_squinting and signature.aligned_windows < FITTED_WINDOWS:
            self._start_again_with_one_eye()  # what was taken for the split was a squint's angle
        signature.add(window, aligned=fits and (steady or not dominance.squinting))
        if signature.aligned_windows <= FITTED_WINDOWS:
            self.personal.urgent |= signature.windows < 4 * FITTED_WINDOWS or bool(fits and steady)
            if math.hypot(*window.geometry[:2]) > ODD_SPLIT_DEG:
                self.assume_one_eye()

    def learn(self, lesson: Lesson, belief: PosteriorSummary) -> None:
        """Take a lesson that the grid has been given. `belief` is the grid's from before it."""
        axis, personal = lesson.axis, self.personal
        if lesson.channel == "centre":  # its bias would swamp every term
            return
        believed_deg = axis.correction_deg(belief.kappa_deg, belief.gain)
        variance_deg2 = (belief.radius95_at_deg(axis) / RADIUS95_SD) ** 2 + personal.variance_deg2(axis)
        sd_deg, residual_deg2 = math.sqrt(max(variance_deg2, STEP_DEG**2)), personal.residual_variance_deg2(axis.side)
        claimed_sd_deg = math.sqrt(sd_deg**2 + residual_deg2)
        if math.hypot(axis.deviation_theta_deg, axis.deviation_phi_deg) > SLIGHT_DEVIATION_DEG:
            dominance, split_sd_deg = self.dominance, math.sqrt(self.signature.fit.covariances[:, 0, 0].mean())
            dominance.observe_lesson(lesson, believed_deg, claimed_sd_deg, split_sd_deg)
            if not axis.trust and not (dominance.sure and abs(dominance.side - axis.side) < 0.1):
                return
        lesson = self.audit.check(lesson, believed_deg, claimed_sd_deg)
        if self._settings.personal_model:
            personal.learn(lesson, believed_deg, sd_deg, math.sqrt(residual_deg2 + self.audit.sd_deg**2))

    def snapshot(self, compact: bool = True) -> Snapshot:
        parts = ("signature", "appearance", "personal", "audit", "dominance")
        arrays = {key: array for name in parts for key, array in nested(name, getattr(self, name).snapshot()).items()}
        arrays |= nested("kappa", self.kappa.snapshot(compact))
        return arrays | {"asphericity": self.asphericity.copy(), "one_eyed": np.array(self.one_eyed)}

    def _explains(self, residual_deg: Sequence[float], values: np.ndarray, noise_deg: float) -> bool:
        alpha_deg2, beta_deg2 = self.signature.fit.variances_deg2(values).tolist()
        more_deg2 = noise_deg**2 / 2 + STEADY_SD_DEG**2
        misfit = residual_deg[0] ** 2 / (alpha_deg2 + more_deg2) + residual_deg[1] ** 2 / (beta_deg2 + more_deg2)
        return misfit < DEVIATION_SD**2

    def _steady(self, noise_deg: float) -> bool:
        """Whether the split has lately changed no more than the pupil and the place on the screen explain."""
        if len(self._recent) < FITTED_WINDOWS:
            return False
        rows = np.concatenate([part for window in self._recent for part in window]).reshape(FITTED_WINDOWS, -1)
        rows = rows[:, _STEADY_COLUMNS]
        rows -= rows.sum(axis=0) / len(rows)
        products = rows.T @ rows / (len(rows) - 1)
        among_terms, with_split = products[:-2, :-2] + np.diag(STEADY_TERM_SD**2), products[:-2, -2:]
        left = products.diagonal()[-2:] - (with_split * np.linalg.solve(among_terms, with_split)).sum(axis=0)
        return bool(left.max() < STEADY_SD_DEG**2 + noise_deg**2 / 4)

    def _start_again_with_one_eye(self) -> None:
        self.signature.forget_split()
        if self.kappa.settled_belief.radius95_deg < LEARNT_RADIUS_DEG:  # from one eye alone, or by version 1
            return
        self.kappa, self.one_eyed = KappaLearner(self._settings.kappa), False
        self.personal, self.audit = PersonalModel(self._aim_mm, self.signature.fit), RadiusAudit()
        self.assume_one_eye()

    def _adopt_version_1(self, side: float) -> None:
        self.signature.assume_mean_split()
        self.audit.doubt(VERSION_1_SD_DEG)
        if side:  # its κ is that of one eye, with the usual split
            self.assume_one_eye()
            axis = CyclopeanAxis(0, 0, *self._aim_mm, 0, 0, 0, terms.USUAL_PUPIL_MM, side=side)
            self.personal.assume_shown(axis, VERSION_1_SD_DEG)
        self.refresh()


def _required(name: str, snapshot: Snapshot | None) -> Snapshot | None:
    """A part that is missing from a snapshot is empty, and so is refused as damaged."""
    return None if snapshot is None else part(name, snapshot) or {}
