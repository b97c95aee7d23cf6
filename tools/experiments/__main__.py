"""Rerun the experiments of Chen & Ji (2015) and of Sugano et al. (2008): print their figures, and plot them in OUT.

DATA holds `captures/`, with pictures-*, movie-* and webcam-clicks, each with its truth.csv.
"""

from pathlib import Path

import click

from gazeedge.startup.threads import use_one_thread
from tools.experiments import chen_ji, sugano

PAPERS = {"chen-ji": chen_ji.main, "sugano": sugano.main}


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@click.option("--paper", type=click.Choice(list(PAPERS)), help="Only this paper's experiments.")
def main(data: Path, out: Path, paper: str | None) -> None:
    use_one_thread()
    out.mkdir(parents=True, exist_ok=True)
    for name in [paper] if paper else PAPERS:
        PAPERS[name](data, out)


if __name__ == "__main__":
    main()
