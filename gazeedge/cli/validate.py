from pathlib import Path

import click


@click.command()
@click.option("--calibrate", is_flag=True, help="First teach the tracker other targets.")
@click.option("--animated", is_flag=True, help="For children: a few attention getters with sound, in place of dots.")
@click.option(
    "--look-seconds", type=click.FloatRange(0.2, 10), default=1.0, show_default=True, help="Measure each for so long."
)
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Write the samples, for ETDQualitizer.")
@click.option("--no-browser", is_flag=True, help="Only print the page's address, and wait.")
def command(calibrate: bool, animated: bool, look_seconds: float, out: Path | None, no_browser: bool) -> None:
    """Measure accuracy, precision and loss on nine targets, shown on the tracked monitor."""
    from gazeedge.cli._validate import run_validation
    from gazeedge.host.web.display.validation_page import ValidationRequest
    from gazeedge.study.live_export import live_export

    with live_export(out):
        run_validation(ValidationRequest(calibrate, look_seconds, animated), out, not no_browser, click.echo)
