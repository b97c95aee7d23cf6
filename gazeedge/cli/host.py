"""`gazeedge host`."""

import logging
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import click

from gazeedge.cli._companion import service_options
from gazeedge.cli._webcam import webcam_options
from gazeedge.errors import UserError
from gazeedge.study.autostart import starts
from gazeedge.study.autostart.job import STUDY_ENDED

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.option("--study", type=_FILE, help="Record as this study file says: in its hours, to a new file each day.")
@click.option("--record", type=_FILE, help="Record to this file, or continue it.")
@click.option("--participant", help="Whose learning the device loads and saves.  [default: default]")
@click.option("--monitor", help="The tracked monitor's number or name.  [default: the one chosen at set-up]")
@click.option("--pairing", type=_FILE, help="Another pairing file than the usual.")
@click.option("--browser", is_flag=True, help="Open the live page or, with --webcam, the dots to click.")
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
    """Run the companion: teach the paired device from this desktop, record, and serve the live page."""
    webcam = webcam or camera is not None
    if study and (record or participant):
        raise click.UsageError(
            "the study file names the participant and the folder; leave out --record and --participant"
        )
    if quiet and not study:
        raise click.UsageError("--quiet is for running unattended, which needs --study FILE")
    if webcam and study:
        raise click.UsageError(
            "a study needs a paired device, which keeps a pause; --webcam records only with --record"
        )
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
        if webcam:
            _run_webcam(camera, code, record, monitor, browser, options)
        else:
            _run_paired(pairing, study, code, record, monitor, browser, quiet, options)


def _run_webcam(
    camera: int | None, code: str, record: Path | None, monitor: str | None, browser: bool, options: dict[str, Any]
) -> None:
    from gazeedge.apps.services import Options
    from gazeedge.apps.webcam import Webcam, WebcamPlan
    from gazeedge.host.recording.entries import StudyTerms

    services = Options(**options, any_screen=True)
    Webcam(WebcamPlan(camera, StudyTerms(code), monitor, record, None, browser, services), click.echo).run()


def _run_paired(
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

    from gazeedge.apps.host import Host
    from gazeedge.apps.services import Options, Running
    from gazeedge.host.desktop.choice import remembered_monitor
    from gazeedge.host.recording.entries import StudyTerms
    from gazeedge.link.pairing import default_pairing_path
    from gazeedge.study.file import StudyEnded, check_sharing, read_study

    def on_start(running: Running) -> None:
        starts.clear_start_files()
        if not quiet:
            click.echo(f"Live page: {running.address.url()}")
        if not (record or study):
            click.echo("Nothing is being recorded; give --record FILE or --study FILE to record.")
        if browser:
            running.open_in_browser()

    if study:
        agreed = read_study(study)
        check_sharing(study, agreed, options)
        work = partial(Host.run_study, path=study, study=agreed)
    else:
        work = partial(Host.run, terms=StudyTerms(code), recording=record)
    pairing = pairing or default_pairing_path()
    host = Host(pairing, monitor or remembered_monitor(pairing), Options(**options), on_start)
    if quiet and starts.may_ask():
        _ask_after_installing()
    try:
        asyncio.run(work(host))
    except StudyEnded as error:
        click.echo(error, err=True)
        raise SystemExit(STUDY_ENDED) from error


def _ask_after_installing() -> None:
    """Without a permission the companion still runs, and its warnings name what is missing."""
    from gazeedge.host.desktop.permissions import request_permissions

    try:
        request_permissions()
    except UserError:
        if sys.platform == "darwin":
            raise  # a permission holds only for processes started after it was given, and launchd starts another
