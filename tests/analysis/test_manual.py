"""The manual's examples, run as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import cv2
import polars

from gazeedge.host.recording.entries import StudyTerms
from tests.recording.made import read_table, record

MANUAL = Path(__file__).parents[2] / "docs" / "use"


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (MANUAL / page).read_text(encoding="utf-8"), re.DOTALL)


def shell(script, folder, **variables):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    stop_children = "trap 'kill $(jobs -p) 2> /dev/null || true' EXIT\n"
    return subprocess.Popen(
        ["bash", "-ec", stop_children + script], cwd=folder, env=os.environ | variables | {"PATH": path}
    )


def test_the_worked_example_gives_a_table_and_a_figure(tmp_path):
    for name, language in {"experiment.py": "python", "areas.csv": "csv"}.items():
        (tmp_path / name).write_text(code_blocks("analysis.md", language)[0])
    assert shell(code_blocks("analysis.md", "sh")[0], tmp_path).wait(600) == 0
    rows = read_table(tmp_path / "dwell.csv")
    sides = ["left", "right", "right", "left"]
    assert [(row["trial"], row["disc"], row["aoi"]) for row in rows] == [
        (str(trial), side, area) for trial, side in enumerate(sides, 1) for area in ("disc", "blank")
    ]
    assert sum(float(row["dwell_s"]) for row in rows) > 1
    assert cv2.imread(str(tmp_path / "left-heat.png")).shape == (960, 1280, 3)


def test_the_manuals_cluster_script_runs_for_two_participants_at_once(tmp_path):
    (script,) = code_blocks("batches.md", "sh")[1:]
    (tmp_path / "study").mkdir()
    for code in ("P1", "P2"):
        record(tmp_path / "study" / f"{code}.sqlite", range(30), study=StudyTerms(code))
    (tmp_path / "participants.txt").write_text("P1\nP2\n")
    jobs = [shell(script, tmp_path, SLURM_ARRAY_TASK_ID=str(task)) for task in (1, 2)]
    assert [job.wait() for job in jobs] == [0, 0]
    assert polars.read_parquet(tmp_path / "gaze")["participant"].sort().to_list() == ["P1"] * 30 + ["P2"] * 30
    assert not list(tmp_path.glob("*/_unfinished*"))
