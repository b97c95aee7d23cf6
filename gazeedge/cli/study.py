"""`gazeedge study`."""

from datetime import date, datetime, time, timedelta
from pathlib import Path

import click

from gazeedge.errors import UserError

_FILE = click.Path(dir_okay=False, path_type=Path)
_DAY = click.DateTime(["%Y-%m-%d"])
_study_file = click.argument("file", type=_FILE, default="study.toml")


@click.group()
def command() -> None:
    """Write and check a study file, and print its notice.

    FILE is study.toml unless given.
    """


@command.command()
@_study_file
@click.option("--protocol", help="The ethics board's reference.")
@click.option("--participant", help="Their code.")
@click.option("--contact", default="", help="Whom the participant can ask.")
@click.option("--agreed-by", type=click.Choice(["participant", "guardian"], case_sensitive=False))
@click.option("--assent", type=click.Choice(["given", "waived"], case_sensitive=False), help="With a guardian.")
@click.option("--starts", type=click.DateTime(["%Y-%m-%d", "%Y-%m-%d %H:%M"]), help="[default: tomorrow]")
@click.option("--agreed-until", type=_DAY, metavar="DATE", help="The last day of recording.")
@click.option("--retain-until", type=_DAY, metavar="DATE", help="The last day on which the data may be kept.")
@click.option("--hours", multiple=True, help='Such as "Mon-Fri 09:00-17:00". Give it again for more.')
@click.option("--purpose-withheld", is_flag=True, help="Hold exports until debriefing.")
@click.option("--webcam", is_flag=True, help="Track with this computer's own webcam, and no paired device.")
@click.option("--folder", default="recordings", show_default=True, help="From the study file's folder.")
@click.option("--heartbeat-url", default="", help="This box's Healthchecks or Uptime Kuma address.")
@click.option("--collect-folder", default="", help="A folder that gets copies of the recordings every day.")
@click.option("--encrypt-to", "collect_public_keys", multiple=True, metavar="KEY", help="Encrypt those copies.")
def init(
    file: Path,
    starts: datetime | None,
    agreed_until: datetime | None,
    retain_until: datetime | None,
    hours: tuple[str, ...],
    **given: object,
) -> None:
    """Write a commented study file. What you do not give here is left to fill in."""
    from gazeedge.study.file import read_study, write_template

    write_template(
        file,
        starts=starts or datetime.combine(date.today() + timedelta(days=1), time.min),
        agreed_until=agreed_until and agreed_until.date(),
        retain_until=retain_until and retain_until.date(),
        hours=hours or None,
        **given,
    )
    click.echo(f"Wrote {file}.")
    try:
        read_study(file)
    except UserError as error:
        click.echo(f"It is not valid yet. {error}")
    else:
        _describe(file)


@command.command()
@_study_file
def check(file: Path) -> None:
    """Check a study file, and say what it means."""
    _describe(file)


@command.command()
@_study_file
@click.option("-o", "--output", type=_FILE, default="notice.html", show_default=True)
@click.option("--rig", "rig_path", type=_FILE, help="The rig to describe.  [default: the one last set up or recorded]")
def notice(file: Path, output: Path, rig_path: Path | None) -> None:
    """Write a one-page notice of what is collected, to print."""
    from gazeedge.rig import read_rig
    from gazeedge.study.devices import WEBCAM_NAME
    from gazeedge.study.file import read_study
    from gazeedge.study.notice import camera_place, known_rig, write_notice

    study = read_study(file)
    if output.exists() and output.samefile(file):
        raise UserError(f"{output}: is the study file; choose another name")
    if rig_path and study.webcam:
        raise UserError(f"{file}: has `webcam = true`, so there is no rig to describe; leave out --rig")
    rig = read_rig(rig_path) if rig_path else known_rig(study)
    write_notice(study, output, rig)
    lights = " with lights" if rig and rig.lights else ""
    camera = WEBCAM_NAME if study.webcam else f"a camera {camera_place(rig)} the screen{lights}"
    click.echo(f"Wrote {output}, for {camera}. Print it from a browser.")


@command.command()
@_study_file
def enrol(file: Path) -> None:
    """Start now, with the participant alone in the chair.

    This sets `starts`. What the device has learnt under their code is dropped, and the next person in view is taken to
    be the participant. Recordings stay.
    """
    from gazeedge.study.file import check_not_ended, read_study, set_start

    study, now = read_study(file), datetime.now().replace(microsecond=0)
    check_not_ended(file, study, now.timestamp())
    set_start(file, now)
    when = "now" if now.timestamp() in study.weekly_hours else "in the recording hours, which it is not now"
    click.echo(f"The study starts now. {study.participant} is the first person whom a companion sees {when}.")


@command.command()
@_study_file
@click.option("--in", "folders", type=click.Path(exists=True, file_okay=False, path_type=Path), multiple=True)
def retain(file: Path, folders: tuple[Path, ...]) -> None:
    """Give the existing recordings the study file's retention date."""
    from gazeedge.host.recording.redact import record_retention
    from gazeedge.study.file import read_study
    from gazeedge.study.removal.inventory import take_inventory

    until, found = read_study(file).retain_until, take_inventory(file, folders)
    not_reached = found.amend(lambda path: record_retention(path, until))
    click.echo(f"Recordings of {found.participant} now kept until {until}: {len(found.recordings)}.")
    for line in not_reached:
        click.echo(f"Not reached: {line}", err=True)


@command.command()
@click.argument("key_file", type=_FILE)
def keygen(key_file: Path) -> None:
    """Make the lab's key for encrypted collection.

    KEY_FILE gets the private key, which stays in the lab. The public key is printed, for each study file.
    """
    from gazeedge.study.collection.decrypting import write_key

    click.echo(write_key(key_file))
    click.echo(f"Wrote {key_file}. Back it up: without it, nothing that is encrypted can be read.", err=True)


@command.command()
@_study_file
def heartbeat(file: Path) -> None:
    """Send one heartbeat now, to try the address."""
    from gazeedge.study.file import read_study
    from gazeedge.study.monitoring.heartbeat import send_heartbeat
    from gazeedge.study.monitoring.status import find_status

    if not (url := read_study(file).heartbeat_url):
        raise UserError(f"{file}: has no `heartbeat_url`")
    health = find_status(file).health
    if problem := send_heartbeat(url, health):
        raise UserError(f"the heartbeat did not get through: {problem}")
    click.echo(f"The monitor was told that this box is {'up' if health.ok else 'down'} ({health.state}).")


def _describe(file: Path) -> None:
    from gazeedge.study.file import read_study
    from gazeedge.study.monitoring.status import describe

    study = read_study(file)
    for name, fact in describe(study).items():
        click.echo(f"{name + ':':14}{fact}")
    if datetime.now().timestamp() < study.start_utc_s:
        click.echo("To start sooner, run `gazeedge study enrol` with the participant in the chair.")
