"""`gazeedge report`."""

from pathlib import Path

import click


@click.command()
@click.argument("recording", type=click.Path(path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True, help="The HTML file to write.")
def command(recording: Path, output: Path) -> None:
    """Report a RECORDING's data quality in one HTML file.

    For a folder of recordings, write a table across participants instead: as CSV if the output is named *.csv.
    """
    from gazeedge.analysis.report.pages import write_report, write_table
    from gazeedge.host.recording.release import find_released
    from gazeedge.study.participant_index import Outputs

    sources, withheld = find_released(recording)
    for refusal in withheld:
        click.echo(f"Left out {refusal}", err=True)
    outputs = Outputs(sources)
    outputs.note("begun", output)
    if recording.is_dir():
        write_table(recording, sources, output, len(withheld))
    elif output.suffix.lower() == ".csv":
        write_table(recording.parent, sources, output)
    else:
        write_report(recording, output)
    outputs.note("export", output)
