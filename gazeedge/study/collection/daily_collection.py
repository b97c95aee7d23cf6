"""Running `gazeedge collect` for a study that asks for it: after each start, each midnight and each day's hours."""

import asyncio
import logging
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import date
from pathlib import Path

from gazeedge.errors import UserError
from gazeedge.host.companion.core import Companion
from gazeedge.study.collection.collecting import collect
from gazeedge.study.file import Study
from gazeedge.study.monitoring.health import COLLECTING_FAILED

LOOK_INTERVAL_S = 1.0
SETTLING_S = 60.0  # a guess: after a start or a change, the device has answered and the last file is closed
RETRY_S = 3600.0
TIME_LIMIT_S = 3600.0  # a guess: a day's recording, about 400 MB, at 1 Mbit/s. The copies made by then are kept

log = logging.getLogger(__name__)


class DailyCollection:
    """The work is done by another process, so that a slow or hanging folder cannot hold up recording."""

    def __init__(self, companion: Companion, study: Callable[[], tuple[Path, Study] | None]) -> None:
        self._companion, self._study = companion, study

    async def run(self) -> None:
        occasion, due_s, running = None, 0.0, self._study()
        while True:
            await asyncio.sleep(LOOK_INTERVAL_S)
            before, running = running, self._study()
            switched = before and running and before[0] != running[0]
            if switched and before and before[1].collect_folder and (problem := await _collect_in_a_process(before[0])):
                log.warning("%s for the last participant: %s", COLLECTING_FAILED, problem)
            if not (running and running[1].collect_folder):
                self._companion.notices.pop("collect", None)
                continue
            path, study = running
            if (now := (study, date.today(), study.records_at(time.time()))) != occasion:
                occasion, due_s = now, self._companion.clock() + SETTLING_S
            if self._companion.clock() >= due_s:
                problem = await _collect_in_a_process(path)
                due_s = self._companion.clock() + RETRY_S if problem else float("inf")
                self._companion.notices["collect"] = problem and f"{COLLECTING_FAILED}, and is tried hourly: {problem}"


def collect_finally(study: Study) -> None:
    """For when no companion goes on with a study, so that its last hours arrive too."""
    if study.collect_folder:
        try:
            failures = collect(study.participant, study.protocol, study, Path(study.collect_folder)).failures
        except (UserError, OSError) as error:
            failures = [str(error)]
        for failure in failures:
            log.warning("%s: %s", COLLECTING_FAILED, failure)


async def _collect_in_a_process(study_path: Path) -> str:
    """Returns what went wrong, or nothing."""
    command = [sys.executable, "-P", "-m", "gazeedge", "collect", "--study", str(study_path)]
    try:
        with tempfile.TemporaryFile() as errors:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors)
            try:
                waited_s = 0.0  # counted, so that the computer's sleep is left out
                while process.poll() is None:
                    if waited_s >= TIME_LIMIT_S:
                        return "it did not finish within an hour; the folder is very slow, or does not answer"
                    await asyncio.sleep(LOOK_INTERVAL_S)
                    waited_s += LOOK_INTERVAL_S
            finally:
                process.kill()  # if it has not ended; the next collection clears up after it
            errors.seek(0)
            said = " ".join(errors.read().decode(errors="replace").removeprefix("Error: ").split())
    except OSError as error:
        return str(error)
    return (said[-500:] or f"it ended with status {process.returncode}") if process.returncode else ""
