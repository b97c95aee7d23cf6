"""What a researcher who is away should hear of: no gaze, a poor picture, a faulty rig, other eyes, a filling disk.

Every threshold here is a guess. A second face in view is normal, and raises nothing.
"""

from gazeedge.host.companion.outages import ASLEEP_S
from gazeedge.link.messages import DeviceStatus
from gazeedge.records import Sample

NO_GAZE_S = 3600.0
OTHER_EYES_S = 1800.0
NO_GLINTS_S = 300.0
POOR_PICTURE_S = 20.0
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
RIG_FAULT = "The rig's measurements cannot be right. {} Correct them with `gazeedge setup`."
LOW_DISK = "The disk is filling: under 1 GB is free, and an hour of recording takes about 50 MB. Free some space."
POOR_PICTURE = {
    "too_dark": "The camera's picture of the eyes is too dark. Check that both LEDs are lit and aimed at the face "
    "(for a webcam, light the room), that nothing covers the lens, and that the participant is not too far away.",
    "too_bright": "The camera's picture of the eyes is too bright. Keep sunlight and halogen lamps off the face.",
    "out_of_focus": "The camera's picture of the eyes is out of focus. Open the eye view, and focus at the "
    "participant's usual distance.",
}


class AlertMonitor:
    """Only time in which gaze is expected counts, so short daily sittings add up and a night's sleep does not."""

    def __init__(self, now_s: float) -> None:
        self._updated_s = now_s
        self._without_gaze_s = self._other_eyes_s = self._without_glints_s = 0.0
        self._unlit_pupil = False  # since the last update
        self._visitor: bool | None = None  # of the last gaze since the last update
        self._poor_picture, self._poor_picture_s = "", 0.0
        self._rig_fault: str | None = None
        self._moves: int | None = None
        self._moved_s = -float("inf")

    def see(self, sample: Sample, has_lights: bool) -> None:
        eyes = sample.features.right, sample.features.left
        if not has_lights or any(eye.glint0_px and eye.glint1_px for eye in eyes):
            self._without_glints_s, self._unlit_pupil = 0.0, False
        elif any(eye.pupil_px for eye in eyes):
            self._unlit_pupil = True
        if sample.gaze and not sample.features.other_person:  # a parent who stays does not make the profile wrong
            self._without_gaze_s, self._visitor = 0.0, sample.visitor

    def update(self, now_s: float, status: DeviceStatus | None, gaze_expected: bool) -> None:
        step_s, self._updated_s = now_s - self._updated_s, now_s
        if status:
            self._read_status(status, step_s if step_s <= ASLEEP_S else 0.0)
        if gaze_expected and step_s <= ASLEEP_S:
            self._without_glints_s += step_s * self._unlit_pupil
            if self._visitor is None:
                self._without_gaze_s += step_s
            else:
                balance_s = self._other_eyes_s + (step_s if self._visitor else -step_s)
                self._other_eyes_s = min(max(balance_s, 0.0), 1.1 * OTHER_EYES_S)
        self._visitor, self._unlit_pupil = None, False

    def note_reset(self) -> None:
        self._other_eyes_s = 0.0

    def warnings(self, free_bytes: int | None) -> list[str]:
        holds = {
            NO_GAZE: self._without_gaze_s > NO_GAZE_S,
            NO_GLINTS: self._without_glints_s > NO_GLINTS_S,
            OTHER_EYES: self._other_eyes_s > OTHER_EYES_S,
            CAMERA_MOVED: self._updated_s - self._moved_s < MOVE_SHOWN_S,
            LOW_DISK: free_bytes is not None and free_bytes < LOW_DISK_BYTES,
        }
        found = [warning for warning, held in holds.items() if held]
        if self._poor_picture_s >= POOR_PICTURE_S:
            found.append(POOR_PICTURE[self._poor_picture])
        if self._rig_fault:
            found.append(RIG_FAULT.format(self._rig_fault))
        return found

    def _read_status(self, status: DeviceStatus, step_s: float) -> None:
        if status.picture in POOR_PICTURE:
            self._poor_picture = status.picture
            self._poor_picture_s = min(self._poor_picture_s + step_s, 1.5 * POOR_PICTURE_S)
        elif status.picture == "ok":
            self._poor_picture_s = max(self._poor_picture_s - step_s, 0.0)
        if learnt := status.diagnostics:
            if self._moves is not None and learnt.camera_moves > self._moves:
                self._moved_s = self._updated_s
            self._moves, self._rig_fault = learnt.camera_moves, learnt.rig_fault
