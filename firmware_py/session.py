"""The tracker of whichever participant is selected, with its saved profile."""

import math
import secrets
import time
from collections.abc import Callable

from firmware_py.notices import Notices
from firmware_py.sources.source import Frame
from gazeedge.device_state.checkpoints import DeviceMoment
from gazeedge.device_state.folder import StateFolder
from gazeedge.device_state.profiles import ProfileStore
from gazeedge.errors import UserError
from gazeedge.link.commands import AddClick, AddPointer, AddTarget, SetSaliency, Teaching
from gazeedge.records import ClickCheck, Diagnostics, Features, Saliency, Sample, Snapshot, Status
from gazeedge.rig import Rig
from gazeedge.tracker import Tracker
from gazeedge.tracking.settings import TrackerSettings
from gazeedge.vision.pipeline import Vision

NOT_SET_UP = "The device has no rig yet, so it gives no gaze. Run `gazeedge setup` on the host."


class TrackerSession:
    """It starts with a guest, who is never saved, and with no rig, and so no tracker."""

    def __init__(
        self,
        settings: TrackerSettings,
        state: StateFolder,
        notices: Notices,
        open_vision: Callable[[Rig], Vision | None],
    ) -> None:
        self.settings = settings
        self.rig: Rig | None = None
        self.why_no_rig = NOT_SET_UP
        self.participant: str | None = None
        self._state, self._notices, self._open_vision = state, notices, open_vision
        self._profiles = ProfileStore(state.profiles, notices.add)
        self._vision: Vision | None = None
        self._tracker: Tracker | None = None
        self._saliency: Saliency | None = None
        self._unsaved = False
        self._run = secrets.token_hex(4)
        self._learnt_s = -math.inf  # the device's time of the last thing that this tracker could have learnt from
        self.freeze_standing = self.freeze_leased = False
        self.host_offset_s = time.time() - time.monotonic()  # the service sets it from the host that has gaze

    def set_rig(self, rig: Rig, store: Callable[[Rig], None] = lambda _: None) -> None:
        """`store` is called once the rig is known to be usable, and before anything changes."""
        vision = self._vision if rig == self.rig else self._open_vision(rig)
        store(rig)
        if rig != self.rig:
            self.save()
            self._vision, self.rig = vision, rig
            self._load()

    def select(self, participant: str | None) -> None:
        if participant != self.participant:
            self.save()
            self._become(participant)

    def warm_up(self) -> None:
        self._ready_tracker().warm_up()

    def track(self, frame: Frame) -> tuple[Sample, list[ClickCheck]]:
        tracker = self._ready_tracker()
        content = frame.content
        if isinstance(content, Features):
            sample = tracker.process_features(content)
        else:
            sample = tracker.process_frame(frame.t_s, content)
        if sample.status is not Status.NO_FACE:
            self._note_learning(frame.t_s)
        return sample, tracker.take_click_checks()

    def measure(self, frame: Frame) -> Features | None:
        """What a frame shows, with nothing learnt from it."""
        if isinstance(frame.content, Features):
            return frame.content
        return self._vision.process(frame.t_s, frame.content).features if self._vision else None

    def teach(self, teaching: Teaching) -> None:
        match teaching:
            case AddClick(click):
                self._ready_tracker().add_click(click)
                self._note_learning(click.t_s)
            case AddPointer(pointer):
                self._ready_tracker().add_pointer(pointer)
            case AddTarget(target):
                self._ready_tracker().add_target(target)
                self._note_learning(target.end_s)
            case SetSaliency(saliency):
                self._saliency = saliency  # for a tracker made later, while the screen stays the same
                if self._tracker:
                    self._tracker.set_saliency(saliency)

    def follow_face(self, x_px: float, y_px: float) -> None:
        self._ready_tracker().follow_face(x_px, y_px)

    def freeze(self, on: bool, leased: bool = False) -> None:
        if leased:
            self.freeze_leased = on
        else:
            self.freeze_standing = on
        if self._tracker:
            self._tracker.frozen = self._frozen
        if self.participant and not leased:
            try:
                self._state.set_frozen(self.participant, on)
            except OSError as error:
                self._notices.add(f"The change to freezing will not survive a restart: {error.strerror}.")

    def reset(self) -> None:
        if self.participant:
            self._profiles.erase(self.participant)
        self._load()

    def forget(self, start_s: float, host_offset_s: float | None) -> None:
        """Go back to what had been learnt before a time on the device's clock, for everyone who was tracked since."""
        offset_s = self.host_offset_s if host_offset_s is None else host_offset_s
        rolled_back = self._profiles.forget(DeviceMoment(self._run, start_s, start_s + offset_s))
        if self.participant in rolled_back or self._learnt_s >= start_s:
            self._load()

    def erase(self, participant: str) -> None:
        try:
            self._profiles.erase(participant)
            self._state.set_frozen(participant, False)
        finally:  # even if the disk refuses, nothing of them is kept in memory or saved again
            if participant == self.participant:
                self._become(None)

    def snapshot(self) -> Snapshot:
        return self._ready_tracker().snapshot()

    def diagnostics(self) -> Diagnostics | None:
        return self._tracker.diagnostics() if self._tracker else None

    def save_if_due(self, now_s: float) -> None:
        if self._unsaved and self.participant and self.rig:
            self._profiles.save_if_due(self.participant, self.rig, self.snapshot, self._until(), now_s)

    def save_soon(self, now_s: float) -> None:
        self._profiles.hurry(now_s)

    def save(self) -> None:
        """Waits for the disk, so it is for moments when no frames are being tracked."""
        if self._unsaved and self.participant and self.rig:
            self._unsaved = not self._profiles.save(self.participant, self.rig, self.snapshot(), self._until())

    def close(self) -> None:
        self._profiles.close()

    @property
    def _frozen(self) -> bool:
        return self.freeze_standing or self.freeze_leased

    def _note_learning(self, t_s: float) -> None:
        if not self._frozen:
            self._unsaved, self._learnt_s = True, max(self._learnt_s, min(t_s, time.monotonic()))

    def _until(self) -> DeviceMoment:
        return DeviceMoment(self._run, self._learnt_s, self._learnt_s + self.host_offset_s)

    def _become(self, participant: str | None) -> None:
        self.participant, self._saliency = participant, None
        self.freeze_standing, self.freeze_leased = participant is not None and self._state.frozen(participant), False
        self._notices.begin(participant)
        self._load()

    def _load(self) -> None:
        self._unsaved, self._learnt_s = False, -math.inf
        if (rig := self.rig) is None:
            return

        def build(snapshot: Snapshot | None) -> Tracker:
            return Tracker(rig, self.settings, self._vision, snapshot)

        if self._vision:
            self._vision.reset()
        saved = self._profiles.load(self.participant, rig, build) if self.participant else None
        self._tracker = saved or build(None)
        self._tracker.frozen = self._frozen
        if self._saliency:
            self._tracker.set_saliency(self._saliency)

    def _ready_tracker(self) -> Tracker:
        if self._tracker is None:
            raise UserError(self.why_no_rig)
        return self._tracker
