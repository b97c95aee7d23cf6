"""`gazeedge report`."""

from pathlib import Path

import click

from gazeedge.cli import _analysis


@click.command()
@_analysis.recordings
@_analysis.output("The HTML or CSV file to write.")
@click.option("--by-hour", is_flag=True, help="In a CSV, give a row for each recording and hour of the day.")
@_analysis.participants
@_analysis.jobs
def command(
    recordings: tuple[Path, ...], output: Path, by_hour: bool, participants: tuple[str, ...], jobs: int | None
) -> None:
    """Report a RECORDING's data quality and its hours in one HTML file.

    For a folder of recordings, write a table across participants instead: as CSV if the output is named *.csv. For a
    folder that `gazeedge collect` fills, it also says which boxes have gone quiet.
    """
    from gazeedge.analysis.batch.sources import select
    from gazeedge.analysis.batch.workers import progress_bar
    from gazeedge.analysis.report.boxes import box_lines
    from gazeedge.analysis.report.pages import write_report
    from gazeedge.analysis.report.table import write_table

    as_csv = output.suffix.lower() == ".csv"
    if by_hour and not as_csv:
        raise click.UsageError("--by-hour needs an output named *.csv; the HTML report always shows the hours")
    wanted = {code.casefold() for code in participants}
    boxes = [box for box in box_lines(recordings) if not wanted or box.participant.casefold() in wanted]
    selection = select(recordings, participants, _analysis.say, required=not boxes)
    for box in boxes:
        if box.quiet:
            _analysis.say(f"{box.participant} has gone quiet. {box.quiet}")
    if encrypted := sum(box.encrypted for box in boxes):
        _analysis.say(f"{encrypted} recordings are encrypted; for their figures, run `gazeedge decrypt` first.")
    with _analysis.noted(selection, output):
        if selection.single and not as_csv:
            with progress_bar(selection.sources[0].frames):
                write_report(selection.sources[0], output)
        else:
            write_table(selection, ", ".join(path.resolve().name for path in recordings), output, boxes, by_hour, jobs)
