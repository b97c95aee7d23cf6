from pathlib import Path
from typing import Any

import click

from gazeedge.cli._companion import service_options
from gazeedge.cli._webcam import webcam_options


@click.command()
@webcam_options
@click.option("--capture", type=click.Path(path_type=Path), help="Play this capture instead of the simulator.")
@click.option("--seconds", type=click.FloatRange(0, min_open=True), help="Stop this long after the first frame.")
@click.option("--no-browser", is_flag=True, help="Do not open the live page.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Keep a recording in this new file.")
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True, help="Which simulated person.")
@service_options
def command(
    webcam: bool,
    camera: int | None,
    capture: Path | None,
    seconds: float | None,
    no_browser: bool,
    out: Path | None,
    seed: int,
    **options: Any,
) -> None:
    """Run the device's service and the companion on this computer, on a simulated person or on you."""
    from gazeedge.apps.demo.run import Demo, Plan
    from gazeedge.apps.demo.webcam import WebcamDemo
    from gazeedge.apps.services import Options
    from gazeedge.startup.threads import use_one_thread

    use_one_thread()
    plan = Plan(capture, seed, seconds, out, not no_browser, Options(**options))
    if not webcam and camera is None:
        Demo(plan, click.echo).run()
    elif capture:
        raise click.UsageError("give --capture or --webcam, not both")
    else:
        WebcamDemo(plan, camera, click.echo).run()
