"""Keeping a running companion to its study file: the hours, the day's file, enrolment and the end."""

import logging
from contextlib import suppress
from datetime import date
from pathlib import Path

from gazeedge.errors import UserError
from gazeedge.host.companion.core import Companion
from gazeedge.host.recording.entries import Anchor, GapReason
from gazeedge.host.state import OrderReport
from gazeedge.study.dates import StudyClock
from gazeedge.study.days import explain_absence
from gazeedge.study.file import WEEK_S, Study, day_span_utc_s, read_study
from gazeedge.study.monitoring.health import STUDY_INVALID
from gazeedge.study.participant_index import ENROLMENTS, ParticipantIndex, enrolment

BYTES_AN_HOUR = 50e6

log = logging.getLogger(__name__)


class StudyScheduler:
    """The file is read again whenever it changes. While it is missing or invalid, nothing is sensed."""

    def __init__(
        self, companion: Companion, path: Path, study: Study, dates: StudyClock, awake_since_utc_s: float
    ) -> None:
        self._companion, self.path, self.study, self._dates = companion, path, study, dates
        self._awake_since_utc_s = awake_since_utc_s
        self._index = ParticipantIndex(study.participant)
        theirs = self._index.enrolled_protocol(study.device) == study.protocol  # another may have used the code since
        self._enrolments = set(self._index.noted(ENROLMENTS[study.device]) if theirs else ())
        self._valid = True
        self._text: bytes | None = None
        self._open: tuple[date, Study] | None = None
        self._absence = GapReason.COMPANION_STOPPED
        companion.hours = self._records_at
        companion.enrolled = lambda: enrolment(self.study) in self._enrolments
        self._reset: tuple[str, OrderReport] | None = None  # for an enrolment, while it is under way
        companion.obey(study.terms)

    async def step(self) -> None:
        """Call it about once a second."""
        self._read_again()
        self._check_date()
        study, now_s = self.study, self._dates()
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
            self._enrol()
            self._check_room(now_s)

    def _records_at(self, host_s: float) -> bool:
        return self.study.records_at(host_s - self._companion.clock() + self._dates())

    def _check_date(self) -> None:
        """While the date is in doubt, recording goes on only at times that the study allows by both dates."""
        dates, companion = self._dates, self._companion
        dates.update(self.study)
        barred = dates.leap_s and not self.study.records_at(dates.wall())
        companion.suspend(GapReason.STUDY_INVALID if not self._valid else GapReason.DATE_IN_DOUBT if barred else None)
        companion.notices.pop("date", None)
        if dates.leap_s:
            companion.notices["date"] = (
                f"This computer's date has leapt to {date.fromtimestamp(dates.wall())}. The study keeps to "
                f"{date.fromtimestamp(dates())}, and records only when both dates allow. "
                "Put the date right or, if it is right, restart the computer."
            )

    def _read_again(self) -> None:
        try:
            text = self.path.read_bytes()
            study = self.study if text == self._text else read_study(self.path)
        except (UserError, OSError) as error:
            self._valid, self._text = False, None
            self._companion.notices["study"] = f"{STUDY_INVALID}: {error}"
            return
        if (study.participant, study.device) != (self.study.participant, self.study.device):
            self._valid, what = False, "participant" if study.device is self.study.device else "camera"
            raise UserError(f"{self.path}: now names another {what}; start the companion again")
        if study != self.study:
            log.info("The study file has changed.")
        self.study, self._valid, self._text = study, True, text
        self._companion.obey(study.terms)
        self._companion.notices.pop("study", None)

    async def _switch(self, path: Path | None) -> None:
        study, absence, paused = self.study, self._absence, self._paused_spans()
        self._absence = GapReason.HOST_ASLEEP  # nothing else keeps a running companion from its files

        def between(now: Anchor) -> None:
            Path(study.folder).mkdir(mode=0o700, parents=True, exist_ok=True)
            explain_absence(study, now.utc_s, self._awake_since_utc_s, absence, paused)

        try:
            await self._companion.recorder.switch(path, study.terms, between)
        except (UserError, OSError) as error:  # such as a full disk, which the recorder reports while it lasts
            log.warning("The last file could not be completed: %s", error)

    def _paused_spans(self) -> list[tuple[float, float]]:
        spool = self._companion.orders.spool
        return spool.paused_spans() if spool else []

    def _enrol(self) -> None:
        """Whatever the device learnt under this code before the start was of someone else, such as the researcher."""
        entry, companion = enrolment(self.study), self._companion
        if entry in self._enrolments or not (self._valid and (state := companion.state()).device):
            return
        report = companion.orders.refreshed(self._reset[1]) if self._reset and self._reset[0] == entry else None
        if report is None or report.state == "cancelled":
            self._reset = entry, companion.reset()
        elif report.state == "confirmed":
            self._enrolments.add(entry)
            if state.freeze_standing:
                companion.freeze(False)
            log.info("Enrolled: the next person in view is taken to be the participant.")
            with suppress(UserError, OSError):  # the next companion then enrols again
                self._index.note(ENROLMENTS[self.study.device], entry)

    def _check_room(self, now_s: float) -> None:
        free_bytes = self._companion.recorder.destination.free_bytes
        self._companion.notices.pop("room", None)
        if free_bytes is not None and free_bytes < bytes_to_come(self.study, now_s):
            self._companion.notices["room"] = "The disk may fill before the study ends. Free some space."


def bytes_to_come(study: Study, now_utc_s: float) -> float:
    weeks = max(0.0, study.end_utc_s - max(now_utc_s, study.start_utc_s)) / WEEK_S
    return weeks * study.weekly_hours.a_week * BYTES_AN_HOUR
