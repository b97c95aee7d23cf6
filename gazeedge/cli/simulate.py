"""`gazeedge simulate`"""

from pathlib import Path
from typing import Any

import click

from gazeedge.errors import UserError

MAX_FRAMES = 10_000_000


@click.command("simulate")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--seconds", type=click.FloatRange(0, 7 * 86400, min_open=True), default=60.0, show_default=True)
@click.option("--rate", "rate_hz", type=click.FloatRange(1, 1000), default=30.0, show_default=True, help="In hertz.")
@click.option("--frames/--features", help="Render camera frames, or write pupil and glint pixels (the default).")
@click.option("--seed", type=int, help="Chooses the person, the pictures and what happens.  [default: 0]")
@click.option(
    "--content", type=click.Choice(["mixed", "pictures", "reading", "desktop", "film"]), help="[default: mixed]"
)
@click.option("--rig", help="reference (the default), small, ov9281, imx296, imx708 or webcam.")
@click.option(
    "--scenario",
    "scenario_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A TOML file of settings, such as a simulated capture's scenario.toml. Options override it.",
)
def command(
    folder: Path, seconds: float, rate_hz: float, frames: bool, scenario_path: Path | None, **options: Any
) -> None:
    """Write a simulated capture, with its truth, to a new or empty FOLDER."""
    import msgspec

    from gazeedge.files import atomic_folder, read_toml
    from gazeedge.sim import Scenario, Settings
    from gazeedge.sim.capture import write_capture

    if not seconds * rate_hz <= MAX_FRAMES:
        raise UserError(f"--seconds times --rate must be a number of frames up to {MAX_FRAMES:,}")
    settings = read_toml(scenario_path, Settings) if scenario_path else Settings()
    try:
        scenario = Scenario(msgspec.structs.replace(settings, **{k: v for k, v in options.items() if v is not None}))
    except ValueError as error:
        raise UserError(str(error)) from error
    if not frames and not scenario.rig.lights_mm:
        raise UserError("a rig with no lights has no glints to write; add --frames")

    with atomic_folder(folder, private=False) as scratch:
        write_capture(scenario, scratch, seconds, rate_hz, frames)
    click.echo(f"Wrote {seconds:g} simulated seconds to {folder}")
