"""`python -m tools.score_seat`: a rendered child hides for 12 s while the parent stays in view."""

import math

import click

from gazeedge.startup.threads import use_one_thread
from gazeedge.tracker import Tracker
from gazeedge.vision.pipeline import open_vision
from tools.harness.simulated import Simulated

HIDDEN_FOR_S = 12.0


@click.command()
@click.argument("seeds", nargs=-1, type=int)
@click.option("--rig", default="reference", show_default=True)
@click.option("--face-scale", default=0.8, show_default=True)
@click.option("--rate", "rate_hz", default=10.0, show_default=True)
@click.option("--hides-at", "hides_s", default=14.0, show_default=True, help="With 0, the parent is seen first.")
def main(seeds: tuple[int, ...], rig: str, face_scale: float, rate_hz: float, hides_s: float) -> None:
    """Counts unflagged gaze while the child is away, and times their return to the seat."""
    use_one_thread()
    hidden_s = hides_s, hides_s + HIDDEN_FOR_S
    for seed in seeds or (1, 2, 3):
        scene = Simulated(seed, rig=rig, face_scale=face_scale, second_face=((0, math.inf),), empty_chair=(hidden_s,))
        tracker = Tracker(scene.rig, vision=open_vision(scene.rig))
        samples = [tracker.process_frame(t_s, frame) for t_s, frame in scene.frames(hidden_s[1] + 5, rate_hz)]
        away = [sample for sample in samples if hidden_s[0] <= sample.t_s < hidden_s[1]]
        unflagged = sum(bool(sample.features.head) and not sample.visitor for sample in away)
        lost_s = max(s.t_s for s in samples if s.visitor or not s.features.head) + 1 / rate_hz - hidden_s[1]
        click.echo(f"seed {seed}: {unflagged} of {len(away)} frames unflagged; has the seat again after {lost_s:.1f} s")


if __name__ == "__main__":
    main()
