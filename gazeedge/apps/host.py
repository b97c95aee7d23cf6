"""`gazeedge host`: the companion of a paired device or of the webcam, fed by the real desktop."""

import asyncio
import logging
import re
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, ExitStack, suppress
from datetime import date
from functools import partial
from pathlib import Path
from typing import Protocol

from msgspec.structs import asdict, replace

from gazeedge.apps.services import Options, Running, serve
from gazeedge.errors import UserError
from gazeedge.host.companion import uptime
from gazeedge.host.companion.core import TICK_S, Companion
from gazeedge.host.companion.recorder import Recorder
from gazeedge.host.companion.recording_file import check_folder, last_place
from gazeedge.host.desktop.watcher import Desktop
from gazeedge.host.presence import announce, sole_companion, state_file
from gazeedge.host.recording.entries import GapReason, StudyTerms
from gazeedge.host.web.calls import ForgetRequest, Nothing
from gazeedge.link.clock import HostClock
from gazeedge.link.commands import check_participant_code
from gazeedge.link.events import StreamPosition
from gazeedge.link.host import HostLink
from gazeedge.link.pairing import Pairing
from gazeedge.study.collection.daily_collection import DailyCollection, collect_finally
from gazeedge.study.controls import FileForgetter
from gazeedge.study.dates import StudyClock
from gazeedge.study.days import explain_absence, last_place_today
from gazeedge.study.devices import Device, own_orders, use_device
from gazeedge.study.file import Study, StudyEnded, check_device, check_not_ended, check_sharing, read_study
from gazeedge.study.monitoring.heartbeat import Heartbeat
from gazeedge.study.participant_index import ParticipantIndex
from gazeedge.study.removal.forgetting import ForgetOutcome
from gazeedge.study.running import CompanionInfo
from gazeedge.study.scheduler import StudyScheduler

log = logging.getLogger(__name__)


def is_played(companion: Companion) -> bool:
    """Whether the device plays the simulator or a capture, as in a rehearsal, so that its screen is no real one."""
    return (hello := companion.hello) is not None and hello.source != "camera"


def recording_for(first: Path, first_code: str, code: str) -> Path:
    """Another participant's file: P01.sqlite gives P02.sqlite, and pilot.sqlite gives pilot_P02.sqlite."""
    if code == first_code:
        return first
    stem, found = re.subn(rf"(?<![A-Za-z0-9]){re.escape(first_code)}(?![A-Za-z0-9])", code, first.stem)
    return first.with_name(f"{stem if found else f'{stem}_{code}'}{first.suffix}")


class HostedDevice(Protocol):
    """The device that a `Host` is given."""

    @property
    def kind(self) -> Device: ...

    @property
    def name(self) -> str: ...

    @property
    def pairing(self) -> Pairing: ...

    def running(self, participant: str) -> AbstractAsyncContextManager[None]:
        """Start it, if that is up to this computer. `participant` is the first to be tracked."""

    def check_next(self, participant: str) -> None:
        """Raise `UserError` if it cannot go on with that participant."""

    async def follow(self, companion: Companion) -> None:
        """Keep the companion's link pointed at it, until cancelled."""


class Host:
    """Runs one companion with one device, for one participant after another."""

    def __init__(
        self, device: HostedDevice, monitor: str | None, options: Options, on_start: Callable[[Running], None]
    ) -> None:
        self._device, self._monitor, self._on_start = device, monitor, on_start
        self._options = replace(options, any_screen=device.kind is Device.WEBCAM)
        self._dates = StudyClock(memory=state_file("date"))
        self._scheduler: StudyScheduler | None = None
        self._recording_for: Callable[[str], Path | None] = lambda _: None
        self._stepping = asyncio.Lock()
        self._log_file = ExitStack()

    async def run(self, terms: StudyTerms, recording: Path | None) -> None:
        """With someone at hand: no hours, and one file for each participant, or none."""
        if recording:
            check_folder(recording)
            self._recording_for = partial(recording_for, recording, terms.participant)
        with sole_companion():
            resume = last_place(recording, terms) if recording else None
            use_device(self._device.kind)
            async with self._device.running(terms.participant):
                self._assemble(terms, recording, resume, time.time)
                await self._serve()

    async def run_study(self, path: Path, study: Study) -> None:
        path = path.resolve()
        with sole_companion():
            self._dates.update(study)
            try:
                self._check_study(path, study)
            except StudyEnded:
                paused = own_orders(self._device.kind).paused_spans()
                explain_absence(study, self._dates(), self._awake_since_utc_s(), GapReason.COMPANION_STOPPED, paused)
                collect_finally(study)
                raise
            use_device(self._device.kind)
            async with self._device.running(study.participant):
                read_study(path)  # a webcam takes a while to start, and an erasure may have come meanwhile
                self._assemble(study.terms, None, last_place_today(study, self._dates()), self._dates)
                self._schedule(path, study)
                await self._serve()
            if (last := self._running_study()) and self._dates() >= last[1].end_utc_s:
                collect_finally(last[1])

    def _assemble(
        self, terms: StudyTerms, recording: Path | None, resume: StreamPosition | None, utc: Callable[[], float]
    ) -> None:
        clock = HostClock(resume.host_s if resume else 0.0, utc)
        if self._device.kind is Device.WEBCAM:
            resume = None  # its service starts with the companion, so it has no backlog, and no restart to report
        connect = partial(HostLink, self._device.pairing, participant=terms.participant, resume=resume, clock=clock)
        self._index = ParticipantIndex(terms.participant)
        recorder = Recorder(clock, recording, terms, self._utc, self._note_recording, uptime.now)
        self._desktop = Desktop(clock, self._monitor, lambda: self._companion.teaching.terms or terms, self._any_shape)
        self._files, orders = FileForgetter(clock), own_orders(self._device.kind)
        self._companion: Companion = Companion(clock, connect, self._desktop, recorder, terms.participant, orders)
        self._companion.obey(terms)
        self._companion.forgetter.elsewhere = self._files.forget
        self._companion.switch_participant, self._companion.switch_needs = self._switch, "code"

    def _any_shape(self) -> bool:
        return self._options.any_screen or is_played(self._companion)

    def _note_recording(self, path: Path) -> None:
        self._index.note("recording", path)

    def _utc(self) -> float:
        return self._dates() if self._scheduler else time.time()

    def _awake_since_utc_s(self) -> float:
        """At the latest: some systems leave their sleep out of this clock."""
        return self._dates() - time.monotonic()

    def _check_study(self, path: Path, study: Study) -> None:
        check_device(path, study, self._device.kind)
        check_not_ended(path, study, self._dates())
        today = study.day_file(date.fromtimestamp(self._dates()))
        today.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        check_folder(today)

    def _schedule(self, path: Path, study: Study) -> None:
        self._scheduler = StudyScheduler(self._companion, path, study, self._dates, self._awake_since_utc_s())
        self._companion.switch_needs = "study_file"
        self._companion.recorder.destination.used_paths |= set(map(Path, self._index.noted("recording")))
        self._companion.recorder.destination.bookmark_path = self._index.bookmark_path

    async def _serve(self) -> None:
        with self._log_file:
            self._open_index()
            try:
                await self._step()  # the day's file is open before any backlog arrives
                await serve(self._companion, self._options, self._start)
            except Exception as error:
                log.error("Stopped: %s", error, exc_info=not isinstance(error, UserError))
                raise
            log.info("Stopped.")

    def _open_index(self) -> None:
        self._log_file.close()
        self._log_file.enter_context(self._index.logging())
        log.info("Started.")
        self._index.note("device", self._device.name)
        if self._scheduler:
            self._index.note("study", self._scheduler.path)

    def _start(self, running: Running) -> None:
        running.server.calls.add("duty", Nothing, self._describe)
        running.server.calls.add("stop", Nothing, lambda _: self._companion.stop())
        running.server.calls.add("forget-everywhere", ForgetRequest, self._forget)
        running.spawn(self._desktop.watch_exclusions(self._companion.exclude))
        running.spawn(self._keep_stepping())
        running.spawn(self._device.follow(self._companion))
        running.spawn(Heartbeat(self._companion, lambda: self._scheduler.study if self._scheduler else None).run())
        running.spawn(DailyCollection(self._companion, self._running_study).run())
        announce(running.address)
        self._on_start(running)

    def _running_study(self) -> tuple[Path, Study] | None:
        return (self._scheduler.path, self._scheduler.study) if self._scheduler else None

    def _describe(self, _: Nothing) -> CompanionInfo:
        self._companion.orders.poll()
        self._companion.tick()
        study = str(self._scheduler.path) if self._scheduler else None
        return CompanionInfo(self._index.participant, self._device.name, study)

    async def _forget(self, request: ForgetRequest) -> ForgetOutcome:
        samples = 0
        with suppress(UserError):  # the outcome names what failed
            samples = await self._companion.forget(request.last_s)
        return self._files.outcome(samples, self._companion.orders)

    async def _keep_stepping(self) -> None:
        while True:
            await asyncio.sleep(TICK_S)
            await self._step()

    async def _step(self) -> None:
        async with self._stepping:
            if self._scheduler:
                await self._scheduler.step()

    async def _switch(self, who: str) -> None:
        """`who` is a study file's path, or else a participant's code. Nothing changes unless it can be used."""
        path, study = Path(who).expanduser(), None
        if path.suffix.lower() == ".toml":
            if self._scheduler and not path.is_absolute():
                path = self._scheduler.path.parent / path
            study = read_study(path := path.resolve())
            check_sharing(path, study, asdict(self._options))
            self._check_study(path, study)
        elif self._scheduler:
            raise UserError("this companion runs a study, so give the path of the next participant's study file")
        terms = study.terms if study else StudyTerms(check_participant_code(who))
        if terms.participant == self._index.participant and not study:
            return
        if terms.participant != self._index.participant:
            self._device.check_next(terms.participant)

        async def begin() -> None:
            recorder = self._companion.recorder
            try:
                await recorder.switch(None)
            except (UserError, OSError) as error:
                log.warning("The last file could not be completed: %s", error)
            log.info("Stopped, for another participant.")
            self._index = ParticipantIndex(terms.participant)
            self._companion.obey(terms)
            if study:
                self._schedule(path, study)
            with suppress(UserError, OSError):  # a full disk, which the recorder reports
                self._open_index()
            if self._scheduler:
                await self._scheduler.step()
            else:
                await recorder.switch(self._recording_for(terms.participant), terms)

        async with self._stepping:
            await asyncio.shield(self._companion.hand_over(terms.participant, begin))
