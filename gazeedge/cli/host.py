import logging
from functools import partial
from pathlib import Path
from typing import Any

import click

from gazeedge.cli._companion import service_options

STUDY_ENDED = 3  # the exit status, which the login unit does not take for a failure

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.option("--study", type=_FILE, help="Record as this study file says: in its hours, to a new file each day.")
@click.option("--record", type=_FILE, help="Record to this file, or continue it.")
@click.option("--participant", help="Whose learning the device loads and saves.  [default: default]")
@click.option("--monitor", help="The tracked monitor's number or name.  [default: the one chosen at set-up]")
@click.option("--pairing", type=_FILE, help="Another pairing file than the usual.")
@click.option("--browser", is_flag=True, help="Open the live page.")
@click.option("--quiet", is_flag=True, help="Write only to the log that `gazeedge status` shows. Needs --study.")
@service_options
def command(
    study: Path | None,
    record: Path | None,
    participant: str | None,
    monitor: str | None,
    pairing: Path | None,
    browser: bool,
    quiet: bool,
    **options: Any,
) -> None:
    """Run the companion: teach the paired device from this desktop, record, and serve the live page."""
    import asyncio

    from gazeedge.apps.host import Host
    from gazeedge.apps.services import Options, Running
    from gazeedge.host.desktop.choice import remembered_monitor
    from gazeedge.host.recording.entries import StudyTerms
    from gazeedge.link.commands import check_participant_code
    from gazeedge.link.pairing import default_pairing_path, load_pairing
    from gazeedge.startup.threads import use_one_thread
    from gazeedge.study.file import StudyEnded, check_sharing, read_study
    from gazeedge.study.participant_index import LOG_FORMAT

    def on_start(running: Running) -> None:
        if not quiet:
            click.echo(f"Live page: {running.address.url()}")
        if not (record or study):
            click.echo("Nothing is being recorded; give --record FILE or --study FILE to record.")
        if browser:
            running.open_in_browser()

    if study and (record or participant):
        raise click.UsageError(
            "the study file names the participant and the folder; leave out --record and --participant"
        )
    if quiet and not study:
        raise click.UsageError("--quiet is for running unattended, which needs --study FILE")
    if study:
        agreed = read_study(study)
        check_sharing(study, agreed, options)
        work = partial(Host.run_study, path=study, study=agreed)
    else:
        code = "default" if participant is None else participant  # an unset shell variable must not pool two people
        work = partial(Host.run, terms=StudyTerms(check_participant_code(code)), recording=record)
    use_one_thread()
    handler = logging.NullHandler() if quiet else logging.StreamHandler()
    handler.setFormatter(LOG_FORMAT)
    logging.basicConfig(handlers=[handler])
    logging.getLogger("gazeedge").setLevel(logging.INFO)
    pairing = pairing or default_pairing_path()
    host = Host(load_pairing(pairing), monitor or remembered_monitor(pairing), Options(**options), on_start)
    try:
        asyncio.run(work(host))
    except StudyEnded as error:
        click.echo(error, err=True)
        raise SystemExit(STUDY_ENDED) from error
