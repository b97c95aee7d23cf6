"""Prints each breach, and exits with status 1 if there is any. The folder is then kept, with the story and the logs."""

import argparse
import os
import shutil
import signal
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from tools.soak import wall


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--steps", type=int, default=100, help="each takes about two seconds")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its processes end with it
    root = Path(tempfile.mkdtemp(prefix="gazeedge-soak-"))
    for name in ("XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        os.environ[name] = str(root / "home" / name.lower())
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE"):
        os.environ.pop(name, None)
    wall.step(root / "clock", 0.0)
    wall.follow(root / "clock")
    from tools.soak.checks import Checks
    from tools.soak.story import Story

    with closing(Story(root, options.seed)) as story:
        story.begin()
        for _ in range(options.steps):
            story.step()
        story.end()
        checks = Checks(story)
        breaches = [
            *checks.every_second_is_data_or_a_true_gap(),
            *checks.every_order_happened_as_reported(),
            *checks.nothing_paused_or_forgotten_is_left(),
        ]
        if not breaches:  # erasing would take the evidence away
            receipt = story.erase()
            breaches = [*checks.nothing_erased_is_left()]
            breaches += [receipt] * bool(breaches)
    print(f"Seed {options.seed}: {story.ended_s - story.started_s:.0f} s, {len(checks.frames_s)} frames tracked")
    print(
        "Done:", ", ".join(f"{kind} {len(spans)}" for kind, spans in story.spans.items() if spans and "," not in kind)
    )
    print("Orders:", dict(Counter(report.state for report in story.reports.values())))
    print("\n".join([*breaches, f"See {root}"]) if breaches else "No breach.")
    if not breaches:
        shutil.rmtree(root)
    return int(bool(breaches))


if __name__ == "__main__":
    raise SystemExit(main())
