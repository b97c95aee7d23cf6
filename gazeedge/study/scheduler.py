"""Keeping a running companion to its study file: the hours, the day's file, enrolment and the end."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from pathlib import Path

from gazeedge.errors import UserError
from gazeedge.host.companion.core import TICK_S, Companion
from gazeedge.host.recording.entries import Anchor, GapReason
from gazeedge.study.days import explain_absence
from gazeedge.study.file import Study, day_span_utc_s, read_study
from gazeedge.study.participant_index import ParticipantIndex, enrolment

BYTES_AN_HOUR = 50e6
WEEK_S = 7 * 86_400.0

log = logging.getLogger(__name__)


class StudyScheduler:
    """The file is read again whenever it changes. While it is missing or invalid, nothing is sensed."""

    def __init__(
        self, companion: Companion, path: Path, study: Study, utc: Callable[[], float], awake_since_utc_s: float
    ) -> None:
        self._companion, self._path, self._study, self._utc = companion, path, study, utc
        self._awake_since_utc_s = awake_since_utc_s
        self._dossier = ParticipantIndex(study.participant)
        still_theirs = self._dossier.enrolled_protocol() == study.protocol  # another may have used the code since
        self._enrolments = set(self._dossier.noted("enrolment") if still_theirs else ())
        self._valid = True
        self._text: bytes | None = None
        self._open: tuple[date, Study] | None = None
        self._absence = GapReason.COMPANION_STOPPED
        companion.hours = self._records_at
        companion.enrolled = lambda: enrolment(self._study) in self._enrolments
        companion.teaching.use_clicks = study.store_clicks

    async def run(self) -> None:
        while True:
            await self.step()
            await asyncio.sleep(TICK_S)

    async def step(self) -> None:
        self._read_again()
        study, now_s = self._study, self._utc()
        if now_s >= study.end_utc_s:
            log.info("The study has ended: recording was agreed until %s.", study.agreed_until)
            await self._switch(None)
            self._companion.stop()
        elif now_s >= study.start_utc_s:
            today = date.fromtimestamp(now_s)
            ahead_s, (start_s, end_s) = self._companion.clock() - now_s, day_span_utc_s(today)
            self._companion.recorder.span_s = max(start_s, study.start_utc_s) + ahead_s, end_s + ahead_s
            if self._open != (today, study):
                self._open = today, study
                await self._switch(study.day_file(today))
            await self._enrol()
            self._check_room(now_s)

    def _records_at(self, host_s: float) -> bool:
        return self._valid and self._study.records_at(host_s - self._companion.clock() + self._utc())

    def _read_again(self) -> None:
        try:
            text = self._path.read_bytes()
            study = self._study if text == self._text else read_study(self._path)
        except (UserError, OSError) as error:
            self._valid, self._text = False, None
            self._companion.notices["study"] = f"Nothing is recorded until the study file is valid again: {error}"
            return
        if study.participant != self._study.participant:
            self._valid = False
            raise UserError(f"{self._path}: now names another participant; start the companion again")
        if study != self._study:
            log.info("The study file has changed.")
        self._study, self._valid, self._text = study, True, text
        self._companion.teaching.use_clicks = study.store_clicks
        self._companion.notices.pop("study", None)

    async def _switch(self, path: Path | None) -> None:
        study, absence = self._study, self._absence
        self._absence = GapReason.HOST_ASLEEP  # nothing else keeps a running companion from its files

        def between(now: Anchor) -> None:
            Path(study.folder).mkdir(mode=0o700, parents=True, exist_ok=True)
            explain_absence(study, now.utc_s, self._awake_since_utc_s, absence)

        try:
            await self._companion.recorder.switch(path, study.terms, between)
        except (UserError, OSError) as error:  # such as a full disk, which the recorder reports while it lasts
            log.warning("The last file could not be completed: %s", error)

    async def _enrol(self) -> None:
        """Whatever the device learnt under this code before the start was of someone else, such as the researcher."""
        entry = enrolment(self._study)
        if entry in self._enrolments or not (self._valid and (state := self._companion.state()).device):
            return
        with suppress(UserError, OSError):  # a reset that failed is tried again
            await self._companion.reset()
            self._enrolments.add(entry)
            if state.frozen:
                self._companion.freeze(False)
            log.info("Enrolled: the next person in view is taken to be the participant.")
            self._dossier.note("enrolment", entry)

    def _check_room(self, now_s: float) -> None:
        free_bytes = self._companion.recorder.destination.free_bytes
        self._companion.notices.pop("room", None)
        if free_bytes is not None and free_bytes < bytes_to_come(self._study, now_s):
            self._companion.notices["room"] = "The disk may fill before the study ends. Free some space."


def bytes_to_come(study: Study, now_utc_s: float) -> float:
    weeks = max(0.0, study.end_utc_s - max(now_utc_s, study.start_utc_s)) / WEEK_S
    return weeks * study.weekly_hours.a_week * BYTES_AN_HOUR
