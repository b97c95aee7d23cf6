"""`gazeedge host`."""

import logging
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gazeedge.cli._companion import service_options
from gazeedge.cli._webcam import webcam_options
from gazeedge.errors import UserError
from gazeedge.study.autostart import starts
from gazeedge.study.autostart.job import STUDY_ENDED

if TYPE_CHECKING:
    from gazeedge.study.file import Study

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.option("--study", type=_FILE, help="Record as this study file says: in its hours, to a new file each day.")
@click.option("--record", type=_FILE, help="Record to this file, or continue it.")
@click.option("--participant", help="Whose learning the device loads and saves.  [default: default]")
@click.option("--monitor", help="The tracked monitor's number or name.  [default: the one chosen at set-up]")
@click.option("--pairing", type=_FILE, help="Another pairing file than the usual.")
@click.option("--browser", is_flag=True, help="Open the live page or, with a webcam, the dots to click.")
@click.option("--quiet", is_flag=True, help="Write only to the log that `gazeedge status` shows. Needs --study.")
@webcam_options
@service_options
def command(
    study: Path | None,
    record: Path | None,
    participant: str | None,
    monitor: str | None,
    pairing: Path | None,
    browser: bool,
    quiet: bool,
    webcam: bool,
    camera: int | None,
    **options: Any,
) -> None:
    """Run the companion: teach the tracker from this desktop, record, and serve the live page."""
    webcam = webcam or camera is not None
    if study and (record or participant):
        raise click.UsageError(
            "the study file names the participant and the folder; leave out --record and --participant"
        )
    if quiet and not study:
        raise click.UsageError("--quiet is for running unattended, which needs --study FILE")
    if webcam and pairing:
        raise click.UsageError("a webcam needs no pairing; leave out --pairing")
    code = "default" if participant is None else participant  # an unset shell variable must not pool two people
    with starts.failure_logged() if quiet else nullcontext():  # the imports can fail too
        from gazeedge.link.commands import check_participant_code
        from gazeedge.startup.threads import use_one_thread
        from gazeedge.study.participant_index import LOG_FORMAT

        check_participant_code(code)
        use_one_thread()
        handler = logging.NullHandler() if quiet else logging.StreamHandler()
        handler.setFormatter(LOG_FORMAT)
        logging.basicConfig(handlers=[handler])
        logging.getLogger("gazeedge").setLevel(logging.INFO)
        _run(webcam, camera, pairing, study, code, record, monitor, browser, quiet, options)


def _run(
    webcam: bool,
    camera: int | None,
    pairing: Path | None,
    study: Path | None,
    code: str,
    record: Path | None,
    monitor: str | None,
    browser: bool,
    quiet: bool,
    options: dict[str, Any],
) -> None:
    import asyncio

    from gazeedge.apps.host import Host, HostedDevice
    from gazeedge.apps.paired import PairedDevice
    from gazeedge.apps.services import Options, Running
    from gazeedge.host.desktop.choice import remembered_monitor
    from gazeedge.host.desktop.permissions import offer_permissions
    from gazeedge.host.recording.entries import StudyTerms
    from gazeedge.host.web.display.gaze_view import PRACTICE_PAGE
    from gazeedge.link.pairing import default_pairing_path
    from gazeedge.study.file import StudyEnded, read_study

    def on_start(running: Running) -> None:
        starts.clear_start_files()
        if not quiet:
            click.echo(f"Live page: {running.address.url()}")
        if webcam and not quiet:
            click.echo(f"Dots to click, and then your gaze: {running.address.url(PRACTICE_PAGE)}")
        if running.companion.orders.paused and not quiet:
            click.echo("It is paused, until `gazeedge resume`.")
        if not (record or study):
            click.echo("Nothing is being recorded; give --record FILE or --study FILE to record.")
        if browser:
            running.open_in_browser(PRACTICE_PAGE if webcam else "")

    if study:
        agreed = read_study(study)
        check_options(study, agreed, options | {"webcam": webcam, "camera": camera, "pairing": pairing})
        work, webcam = partial(Host.run_study, path=study, study=agreed), agreed.webcam
    else:
        work = partial(Host.run, terms=StudyTerms(code), recording=record)
    device: HostedDevice
    if webcam:
        from gazeedge.apps.webcam import WebcamDevice

        device = WebcamDevice(camera, monitor, look_now=not study)
        if not quiet:  # there was no set-up to do it
            offer_permissions(click.echo)
    else:
        pairing = pairing or default_pairing_path()
        device, monitor = PairedDevice(pairing), monitor or remembered_monitor(pairing)
    host = Host(device, monitor, Options(**options), on_start)
    if quiet and starts.may_ask():
        _ask_after_installing()
    try:
        asyncio.run(work(host))
    except StudyEnded as error:
        click.echo(error, err=True)
        raise SystemExit(STUDY_ENDED) from error


def check_options(path: Path, study: "Study", given: dict[str, Any]) -> None:
    """Refuse those that the study, and so its notice, does not allow for."""
    from gazeedge.study.devices import Device
    from gazeedge.study.file import check_device, check_sharing

    check_sharing(path, study, given)
    if given["webcam"] or given["camera"] is not None:
        check_device(path, study, Device.WEBCAM)
    if given["pairing"]:
        check_device(path, study, Device.PAIRED)


def _ask_after_installing() -> None:
    """Without a permission the companion still runs, and its warnings name what is missing."""
    from gazeedge.host.desktop.permissions import request_permissions

    try:
        request_permissions()
    except UserError:
        if sys.platform == "darwin":
            raise  # a permission holds only for processes started after it was given, and launchd starts another
