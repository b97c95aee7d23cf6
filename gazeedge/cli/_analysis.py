"""What the commands that read recordings share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from gazeedge.errors import UserError

if TYPE_CHECKING:
    from gazeedge.analysis.batch.folder import BeforePlacing
    from gazeedge.analysis.batch.sources import Selection, Source
    from gazeedge.analysis.trials import TrialSource

F = TypeVar("F", bound=Callable[..., Any])

PATH = click.Path(path_type=Path)

recordings = click.argument("recordings", nargs=-1, required=True, type=PATH, metavar="RECORDING...")
participants = click.option(
    "--participant",
    "participants",
    multiple=True,
    metavar="CODE",
    help="Only this participant. Give it again for more.",
)
jobs = click.option(
    "--jobs", type=click.IntRange(1), metavar="N", help="How many recordings at once. [default: one for each core]"
)
visitors = click.option("--visitors", is_flag=True, help="Include the gaze of people who are not the participant.")
stimuli = click.option(
    "--stimuli",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder of the pictures or films that the trials name. [default: draw on grey]",
)
fit = click.option(
    "--fit",
    type=click.Choice(["stretch", "contain", "centre"]),
    default="stretch",
    show_default=True,
    help="How a stimulus was shown: filling the screen, as large as fits, or in the middle at its own size.",
)


def output(help_: str) -> Callable[[F], F]:
    return click.option("-o", "--output", type=PATH, required=True, help=help_)


def trials(command: F) -> F:
    for option in (
        click.option(
            "--end-markers", metavar="PATTERN", help="The marker that ends a trial. [default: the next start]"
        ),
        click.option("--markers", metavar="PATTERN", help="Start a trial at markers such as 'show {stimulus}'."),
        click.option("--trials", "trial_table", type=PATH, help="A CSV of trials. [default: the recording's own]"),
    ):
        command = option(command)
    return command


def say(message: str) -> None:
    click.echo(message, err=True)


def select(paths: Sequence[Path], codes: Sequence[str]) -> "Selection":
    from gazeedge.analysis.batch import sources

    return sources.select(paths, codes, say)


def find_trials(selection: "Selection", table: Path | None, markers: str | None, ends: str | None) -> "TrialSource":
    """A pattern that fits no marker is a mistake, and not a study without trials."""
    from gazeedge.analysis.trial_table import read_trial_table
    from gazeedge.analysis.trials import TrialSource, check_pattern_fits

    if table and markers is not None:
        raise UserError("give either --trials or --markers")
    if ends is not None and markers is None:
        raise UserError("--end-markers needs --markers, which says where a trial starts")
    for pattern in (markers, ends):
        if pattern is not None:
            check_pattern_fits(pattern, selection.everyone)
    return TrialSource(markers, ends, read_trial_table(table, selection) if table else None)


def refuse_input(output_path: Path, *inputs: Path | None) -> None:
    if any(path and path.resolve() == output_path.resolve() for path in inputs):
        raise UserError(f"{output_path}: is read by this command, and would be lost; choose another name")


@contextmanager
def noted(selection: "Selection", path: Path, beside: Path | None = None) -> Iterator["BeforePlacing"]:
    """Note an output, and perhaps a second that it may have beside it, for the receipt of an erasure.

    A folder fills file by file, and a kill may stop it. So it is noted before each file, by the function that is given.
    """
    from gazeedge.study.participant_index import Outputs

    outputs = Outputs({source.code: source.path for source in selection.sources}.values())
    paths = [path, beside] if beside else [path]

    def before_placing(source: "Source", file: Path) -> None:
        for one in (one for one in paths if file.is_relative_to(one.resolve())):
            Outputs([source.path]).note("export", one)

    for one in paths:
        outputs.note("begun", one)
    yield before_placing
    for one in filter(Path.is_file, paths):
        outputs.note("export", one)
    say_left_out(selection, path)


def say_left_out(selection: "Selection", path: Path) -> None:
    if left_out := len(selection.withheld) + len(selection.unusable):
        say(f"{path} is written, without the {'recording' if left_out == 1 else f'{left_out} recordings'} named above.")
