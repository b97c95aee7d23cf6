"""`gazeedge export`."""

from pathlib import Path

import click


@click.command()
@click.argument("recording", type=click.Path(path_type=Path))
@click.option(
    "--format", "kind", type=click.Choice(["csv", "bids"], case_sensitive=False), default="csv", show_default=True
)
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True, help="The file or folder to write.")
@click.option(
    "--resample",
    "rate_hz",
    type=click.IntRange(1, 2000),
    metavar="HZ",
    help="Give rows at this even rate. 50 suits tools that need whole milliseconds.",
)
@click.option("--task", default="freeviewing", show_default=True, help="The task's name in BIDS file names.")
def command(recording: Path, kind: str, output: Path, rate_hz: int | None, task: str) -> None:
    """Export a RECORDING, or a folder of them, as CSV or BIDS.

    CSV is one gaze file for each recording, with any markers, gaps and clicks in NAME.events.csv beside it. BIDS is
    one folder for them all.
    """
    from gazeedge.analysis.export.bids import export_bids
    from gazeedge.analysis.export.csv_files import events_path, export_csv, export_csv_folder
    from gazeedge.host.recording.release import find_released
    from gazeedge.study.participant_index import Outputs

    sources, withheld = find_released(recording)
    for refusal in withheld:
        click.echo(f"Left out {refusal}", err=True)
    outputs = Outputs(sources)
    for path in (output, events_path(output)):
        outputs.note("begun", path)
    if kind == "bids":
        export_bids(sources, output, task, rate_hz)
    elif recording.is_dir():
        export_csv_folder(recording, sources, output, rate_hz)
    else:
        export_csv(recording, output, rate_hz)
        if events_path(output).exists():
            outputs.note("export", events_path(output))
    outputs.note("export", output)
