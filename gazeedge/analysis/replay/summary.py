"""What a replay tells its user at the end: how much gaze there was, and why there was no more."""

from collections import Counter

from gazeedge.analysis.replay.run import ReplayStep
from gazeedge.records import Click, Diagnostics, Status

LITTLE_GAZE = 0.8  # with gaze in a smaller share of the frames, the commonest cause gets a remedy
LEAST_CLICKS = 10  # that appearance needs

REMEDIES = {
    Status.NO_FACE: "No face was found in those frames. Check that it is in view, upright and lit.",
    Status.NO_PUPIL: "The eyes were shut or hidden, or their pupils could not be found. Check the light and the focus, "
    "and for reflections on spectacles.",
    Status.NO_GLINTS: "Pupils were found without their glints. Check that both lights are on and reach the eyes.",
    Status.BAD_GEOMETRY: "Pupils and glints were found that fit no eye. Check rig.toml's positions and the order of "
    "its lights, and that the images are not mirrored.",
    Status.OFF_SCREEN: "Gaze was beyond the screen. If the person was looking at it, check rig.toml's positions.",
}


class ReplaySummary:
    """Takes every step of a replay, and returns sentences."""

    def __init__(self) -> None:
        self._frames = self._clicks = 0
        self._lost: Counter[Status] = Counter()

    def add(self, step: ReplayStep) -> None:
        self._frames += 1
        self._clicks += sum(isinstance(item, Click) for item in step.evidence)
        if step.sample.gaze is None:
            self._lost[step.sample.status] += 1

    def lines(self, diagnostics: Diagnostics) -> list[str]:
        with_gaze = self._frames - self._lost.total()
        reasons = "".join(f"; {status} in {count}" for status, count in self._lost.most_common())
        lines = [f"gaze in {with_gaze} of {self._frames} frames{reasons}"]
        if rejections := +Counter(diagnostics.rejections):
            counts = ", ".join(f"{reason} {count}" for reason, count in rejections.most_common())
            lines.append(f"Rejected {rejections.total()} of {diagnostics.pupils_seen} pupils: {counts}")
        if diagnostics.rig_fault:
            lines.append(diagnostics.rig_fault)
        elif with_gaze < LITTLE_GAZE * self._frames:
            status, count = self._lost.most_common(1)[0]
            remedy = self._untaught(diagnostics) if status is Status.UNTAUGHT else REMEDIES.get(status)
            lines += [f"{status} in {count / self._frames:.0%} of frames. {remedy}"] if remedy else []
        if diagnostics.click_error_deg is not None:
            error_deg = diagnostics.click_error_deg
            lines.append(f"Median error on recent clicks, each scored before it taught: {error_deg:.2f}°")
        return lines

    def _untaught(self, diagnostics: Diagnostics) -> str:
        learnt = diagnostics.clicks_learnt
        if learnt < LEAST_CLICKS and self._clicks < LEAST_CLICKS:
            return "Appearance learns from clicks.csv. It needs at least ten clicks, spread over the screen."
        if learnt < LEAST_CLICKS:
            return (
                f"Only {learnt} of {self._clicks} clicks taught. A click must be on the screen, and follow a steady "
                "look with open eyes and one face in view. Check that clicks.csv is on the frames' clock."
            )
        return (
            f"{learnt} clicks taught, but those frames came before them, or the eyes looked too unlike those at the "
            "clicks. Check the light and the focus, and for reflections on spectacles."
        )
