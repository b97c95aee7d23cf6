"""The script of docs/use/infants.md, as it is written there, on a clock that only its own sleeps move."""

import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pygame
import pytest

from gazeedge.host.presence import announce, sole_companion
from gazeedge.host.recording import schema
from gazeedge.link import commands
from tools.harness.doubles import Bench, served, stored, wait_for

PAGE = (Path(__file__).parents[2] / "docs" / "use" / "infants.md").read_text(encoding="utf-8")


@pytest.mark.filterwarnings("ignore:no fast renderer")
def test_it_teaches_only_with_attention_getters_and_records_four_trials(tmp_path, monkeypatch):
    async def switch(code):
        switched.append(code)

    def sleep(seconds):
        bench.do(lambda: bench.wait(max(1, round(seconds))))

    switched, script = [], re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(sys, "argv", ["faces.py", "B02"])
    with sole_companion(), served(Bench(tmp_path / "r.sqlite")) as bench:
        announce(bench.address)
        bench.companion.switch_participant = switch
        names = {"time": SimpleNamespace(monotonic=bench.clock, sleep=sleep), "input": print}
        exec(script.replace("import time\n", ""), names)
        names["tracker"].close()
        pygame.quit()
        wait_for(lambda: len(bench.link.of(commands.AddTarget)) == 9)
    trials = stored(tmp_path / "r.sqlite", schema.TRIALS)
    assert switched == ["B02"]
    assert [(each.conditions["face"], each.end_s - each.start_s) for each in trials[:2]] == [("left", 4), ("right", 4)]
    assert [each.on for each in bench.link.of(commands.Freeze)] == [True, False] * len(trials) == [True, False] * 4
    assert all((tmp_path / each.stimulus).exists() and f"\n{each.stimulus},face," in PAGE for each in trials)
