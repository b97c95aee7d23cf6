"""Holding gaze that a command takes straight from the companion to the same terms as an export of a recording."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gazeedge.host.recording.release import Withheld
from gazeedge.study.file import read_study
from gazeedge.study.participant_index import ParticipantIndex
from gazeedge.study.running import running_companion


@contextmanager
def live_export(output: Path | None) -> Iterator[None]:
    """Refuse while the purpose is withheld. If the block makes `output`, an erasure's receipt will name it."""
    info = running_companion() if output and not output.exists() else None
    if info and info.study and read_study(Path(info.study)).purpose_withheld:
        raise Withheld(
            f"{output}: the study's purpose is withheld, so no samples are written out before debriefing; "
            "leave out --out, and the figures still go into the recording"
        )
    try:
        yield
    finally:
        if info and output and output.exists():
            ParticipantIndex(info.participant).note("export", output)
