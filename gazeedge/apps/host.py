"""`gazeedge host`: the companion of a paired device, fed by the real desktop."""

import logging
import time
from collections.abc import Callable
from datetime import date
from functools import partial
from pathlib import Path

from gazeedge.apps.services import Options, Running, serve
from gazeedge.errors import UserError
from gazeedge.host.companion.core import Companion
from gazeedge.host.companion.recorder import Recorder
from gazeedge.host.companion.recording_file import check_folder, last_place
from gazeedge.host.desktop.watcher import Desktop
from gazeedge.host.presence import announce, sole_companion
from gazeedge.host.recording.entries import GapReason, StudyTerms
from gazeedge.host.web.calls import Nothing
from gazeedge.link.clock import HostClock
from gazeedge.link.events import StreamPosition
from gazeedge.link.host import HostLink
from gazeedge.link.pairing import Pairing
from gazeedge.study.controls import CompanionInfo, own_debts
from gazeedge.study.days import explain_absence, last_place_today
from gazeedge.study.file import Study, StudyEnded, check_not_ended
from gazeedge.study.participant_index import ParticipantIndex
from gazeedge.study.scheduler import StudyScheduler

log = logging.getLogger(__name__)


def is_played(companion: Companion) -> bool:
    """Whether the device plays the simulator or a capture, as in a rehearsal, so that its screen is no real one."""
    return (hello := companion.hello) is not None and hello.source != "camera"


class Host:
    def __init__(
        self, pairing: Pairing, monitor: str | None, options: Options, on_start: Callable[[Running], None]
    ) -> None:
        self._pairing, self._monitor, self._options, self._on_start = pairing, monitor, options, on_start

    async def run(self, terms: StudyTerms, recording: Path | None) -> None:
        """With someone at hand: no hours, and one file or none."""
        if recording:
            check_folder(recording)
        with sole_companion():
            resume = last_place(recording, terms) if recording else None
            await self._serve(self._companion(terms, recording, resume), terms.participant)

    async def run_study(self, path: Path, study: Study) -> None:
        path = path.resolve()
        awake_since_utc_s = time.time() - time.monotonic()  # at the latest: some systems leave out their sleep
        with sole_companion():
            try:
                check_not_ended(path, study, time.time())
            except StudyEnded:
                explain_absence(study, time.time(), awake_since_utc_s, GapReason.COMPANION_STOPPED)
                raise
            today = study.day_file(date.today())
            today.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            check_folder(today)
            companion = self._companion(study.terms, None, last_place_today(study, time.time()))
            keeper = StudyScheduler(companion, path, study, time.time, awake_since_utc_s)
            await self._serve(companion, study.participant, path, keeper)

    def _companion(self, terms: StudyTerms, recording: Path | None, resume: StreamPosition | None) -> Companion:
        clock = HostClock(resume.host_s if resume else 0.0)
        connect = partial(HostLink, self._pairing, participant=terms.participant, resume=resume, clock=clock)
        recorder = Recorder(
            clock, recording, terms, on_open=partial(ParticipantIndex(terms.participant).note, "recording")
        )
        self._desktop = Desktop(clock, self._monitor, lambda: terms, lambda: is_played(companion))
        companion = Companion(clock, connect, self._desktop, recorder, terms.participant, own_debts())
        return companion

    async def _serve(
        self, companion: Companion, participant: str, study: Path | None = None, keeper: StudyScheduler | None = None
    ) -> None:
        dossier, duty = (
            ParticipantIndex(participant),
            CompanionInfo(participant, self._pairing.address, str(study) if study else None),
        )

        def start(running: Running) -> None:
            running.server.calls.add("duty", Nothing, lambda _: duty)
            running.server.calls.add("stop", Nothing, lambda _: companion.stop())
            if keeper:
                running.spawn(keeper.run())
            announce(running.address)
            self._on_start(running)

        dossier.note("device", self._pairing.address)
        if study:
            dossier.note("study", study)
        with dossier.logging():
            log.info("Started.")
            try:
                if keeper:
                    await keeper.step()  # the day's file is open before any backlog arrives
                await serve(companion, self._options, start)
            except Exception as error:
                log.error("Stopped: %s", error, exc_info=not isinstance(error, UserError))
                raise
            log.info("Stopped.")
