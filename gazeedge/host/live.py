"""`gazeedge host`: the companion of a paired device, fed by the real desktop."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from gazeedge.host.companion import Companion
from gazeedge.host.desktop.watcher import Desktop
from gazeedge.host.destination import check_folder, last_place
from gazeedge.host.presence import announce, sole_companion, state_file
from gazeedge.host.recorder import Recorder
from gazeedge.host.recording.entries import StudyTerms
from gazeedge.host.services import Options, Running, serve
from gazeedge.link.clock import HostClock
from gazeedge.link.host import HostLink
from gazeedge.link.pairing import Pairing


async def run_host(
    pairing: Pairing,
    terms: StudyTerms,
    recording: Path | None,
    monitor: str | None,
    options: Options,
    on_start: Callable[[Running], None],
) -> None:
    if recording:
        check_folder(recording)

    def announce_and_start(running: Running) -> None:
        announce(running.address)
        on_start(running)

    with sole_companion():
        resume = last_place(recording, terms) if recording else None
        clock = HostClock(resume.host_s if resume else 0.0)
        connect = partial(HostLink, pairing, participant=terms.participant, resume=resume, clock=clock)
        recorder = Recorder(clock, recording, terms)
        companion = Companion(
            clock, connect, Desktop(clock, monitor), recorder, terms.participant, state_file("paused")
        )
        await serve(companion, options, announce_and_start)
