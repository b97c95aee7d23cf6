"""`gazeedge replay`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gazeedge.startup.commands import starting_up

if TYPE_CHECKING:
    from gazeedge.kappa.saliency import SaliencyMethod
    from gazeedge.tracking.settings import Method

FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("folder", metavar="CAPTURE", type=click.Path(path_type=Path))
@click.option("-o", "--output", type=FILE, default="gaze.csv", show_default=True, help="The gaze file to write.")
@click.option("--method", type=click.Choice(["fused", "kappa", "appearance"]), help="[default: fused]")
@click.option("--timing", type=FILE, help="Write the CPU time per frame as JSON.")
@click.option("--record", type=FILE, help="Also write a recording, for export, report and recompute.")
@click.option("--participant", metavar="CODE", help="Whose recording it is, for tables and BIDS subjects.")
@click.option("--plot", type=FILE, help="Draw gaze on the stimuli, and κ converging (.png, .svg or .pdf).")
@click.option("--settings", "settings_file", type=FILE, help="A TOML file of tracker settings.")
@click.option("--published", is_flag=True, help="Learn κ as Chen & Ji did, from graph-based saliency.")
@click.option("--saliency", type=click.Choice(["objects", "gbvs"]), help="[default: objects]")
def command(
    folder: Path,
    output: Path,
    method: "Method | None",
    timing: Path | None,
    record: Path | None,
    participant: str | None,
    plot: Path | None,
    settings_file: Path | None,
    published: bool,
    saliency: "SaliencyMethod | None",
) -> None:
    """Track gaze through a capture, from a cold start."""
    with starting_up():
        from msgspec.structs import replace
        from tqdm import tqdm

        from gazeedge.analysis.replay import outputs
        from gazeedge.analysis.replay.run import replay, tracker_for
        from gazeedge.analysis.replay.summary import ReplaySummary
        from gazeedge.captures.capture import open_capture
        from gazeedge.files import read_toml
        from gazeedge.kappa.settings import PUBLISHED
        from gazeedge.link.commands import check_participant_code
        from gazeedge.startup.threads import use_one_thread
        from gazeedge.tracking.settings import TrackerSettings

        if participant is not None:
            check_participant_code(participant)
        settings = read_toml(settings_file, TrackerSettings) if settings_file else TrackerSettings()
        settings = replace(settings, method=method or settings.method, kappa=PUBLISHED if published else settings.kappa)
        capture = open_capture(folder)
        outputs.check_paths(capture, [path for path in (output, timing, record, plot) if path])
        tracker = tracker_for(capture, settings)
        use_one_thread()
    summary = ReplaySummary()
    with ExitStack() as stack:
        writers = [summary.add, stack.enter_context(outputs.gaze_file(output))]
        if timing:
            writers.append(stack.enter_context(outputs.timing_file(timing)))
        if record:
            writers.append(stack.enter_context(outputs.recording(record, capture, settings, tracker, participant)))
        if plot:
            from gazeedge.analysis.replay.plot import picture

            writers.append(stack.enter_context(picture(plot, capture, tracker)))
        steps = replay(capture, tracker, saliency or ("gbvs" if published else "objects"))
        for step in stack.enter_context(tqdm(steps, total=capture.frame_count, unit=" frames", disable=None)):
            for write in writers:
                write(step)
    click.echo(f"{output}: " + "\n".join(summary.lines(tracker.diagnostics())), err=True)
