"""What a researcher who is away should hear of: no gaze or glints, other eyes, a moved camera, a filling disk."""

from gazeedge.host.companion.outages import ASLEEP_S
from gazeedge.records import Sample

NO_GAZE_S = 3600.0
OTHER_EYES_S = 1800.0
NO_GLINTS_S = 300.0
MOVE_SHOWN_S = 86_400.0
LOW_DISK_BYTES = 10**9

NO_GAZE = "There has been no gaze for over an hour. If the participant is there, check the aim in the eye view."
OTHER_EYES = (
    "The eyes in view have not fitted the enrolled profile for over half an hour, so their samples are flagged. "
    "If they are the participant's, someone else was enrolled: run `gazeedge study enrol`, or press Reset on the page."
)
NO_GLINTS = (
    "Pupils are in view but their two glints are not. An LED may be dead or covered: run `gazeedge-device doctor`. "
    "Otherwise check the focus, and for reflections in spectacles."
)
CAMERA_MOVED = (
    "The camera or the monitor seems to have been moved. The tracker is learning again; "
    "check the mounting, and the aim in the eye view."
)
LOW_DISK = "The disk is filling: under 1 GB is free, and an hour of recording takes about 50 MB. Free some space."


class AlertMonitor:
    """Only time in which gaze is expected counts, so short daily sittings add up and a night's sleep does not."""

    def __init__(self, now_s: float) -> None:
        self._updated_s = now_s
        self._without_gaze_s = self._other_eyes_s = self._without_glints_s = 0.0
        self._unlit_pupil = False  # since the last update
        self._visitor: bool | None = None  # of the last gaze since the last update
        self._moves: int | None = None
        self._moved_s = -float("inf")

    def see(self, sample: Sample, has_lights: bool) -> None:
        eyes = sample.features.right, sample.features.left
        if not has_lights or any(eye.glint0_px and eye.glint1_px for eye in eyes):
            self._without_glints_s, self._unlit_pupil = 0.0, False
        elif any(eye.pupil_px for eye in eyes):
            self._unlit_pupil = True
        if sample.gaze:
            self._without_gaze_s, self._visitor = 0.0, sample.visitor

    def count_moves(self, moves: int) -> None:
        if self._moves is not None and moves > self._moves:
            self._moved_s = self._updated_s
        self._moves = moves

    def update(self, now_s: float, gaze_expected: bool) -> None:
        step_s, self._updated_s = now_s - self._updated_s, now_s
        if gaze_expected and step_s <= ASLEEP_S:
            self._without_glints_s += step_s * self._unlit_pupil
            if self._visitor is None:
                self._without_gaze_s += step_s
            else:
                balance_s = self._other_eyes_s + (step_s if self._visitor else -step_s)
                self._other_eyes_s = min(max(balance_s, 0.0), 1.1 * OTHER_EYES_S)
        self._visitor, self._unlit_pupil = None, False

    def start_afresh(self) -> None:
        """The profile has been reset."""
        self._other_eyes_s = 0.0

    def warnings(self, free_bytes: int | None) -> list[str]:
        holds = {
            NO_GAZE: self._without_gaze_s > NO_GAZE_S,
            NO_GLINTS: self._without_glints_s > NO_GLINTS_S,
            OTHER_EYES: self._other_eyes_s > OTHER_EYES_S,
            CAMERA_MOVED: self._updated_s - self._moved_s < MOVE_SHOWN_S,
            LOW_DISK: free_bytes is not None and free_bytes < LOW_DISK_BYTES,
        }
        return [warning for warning, held in holds.items() if held]
