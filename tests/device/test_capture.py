"""`gazeedge-device capture` in a real terminal, with a simulated builder who follows the dot."""

import csv
import math
import os
import pty
import re
import termios

import msgspec
import pytest
from click.testing import CliRunner

from firmware_py import capturing
from firmware_py.cli import main
from firmware_py.config import DeviceConfig
from firmware_py.sources.source import Frame, FrameSource
from gazeedge.cli import main as gazeedge
from gazeedge.device_state.folder import StateFolder
from gazeedge.sim import ScriptedFixation
from gazeedge.sim.render import Renderer
from tools.harness.simulated import Simulated

FPS = 15
RIG = Simulated(rig="small").rig


class Builder(FrameSource):
    name, size_px = "builder", RIG.camera.size_px

    def __init__(self):
        self.frames = 0

    def look_at(self, spot):
        look = ScriptedFixation(0, 99, *(share * side for share, side in zip(spot, RIG.screen.size_px, strict=True)))
        self.renderer = Renderer(Simulated(2, rig="small", looks=(look,), blinks_per_min=0).scenario)
        return spot

    def read(self):
        self.frames += 1
        return Frame(500 + self.frames / FPS, self.renderer.frame(self.frames / FPS))

    def start(self):
        pass

    stop = start


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_a_capture_replays_to_gaze_on_its_targets(header, tmp_path, monkeypatch):
    builder, folder = Builder(), tmp_path / "my eyes"
    monkeypatch.setattr(capturing, "open_camera", lambda _: builder)
    assert "the picture was ok" in capturing.save_capture(DeviceConfig(), RIG, folder, builder.look_at)
    assert [change.state for change in header.pin(17).states] == [False, True, False]
    result = CliRunner().invoke(gazeedge, ["replay", str(folder), "-o", str(tmp_path / "gaze.csv")])
    assert result.exit_code == 0, result.output
    targets, gaze = rows(folder / "targets.csv"), rows(tmp_path / "gaze.csv")
    assert len(targets) == 9
    assert math.dist(*([float(row["x_px"]), float(row["y_px"])] for row in (targets[-1], gaze[-3]))) < 45


def test_a_dot_is_reported_at_the_middle_of_its_character(monkeypatch, capsys):
    terminal, program = pty.openpty()
    termios.tcsetwinsize(program, (50, 200))
    monkeypatch.setattr(capturing, "STDOUT", program)
    monkeypatch.setattr(capturing.click, "confirm", lambda *_, **__: True)
    with capturing.terminal_dots() as show:
        assert show((0.1, 0.9)) == pytest.approx((20.5 / 200, 45.5 / 50))
    for end in (terminal, program):
        os.close(end)
    assert re.search(r"\x1b\[46;21HO.*\x1b\[\?25h", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("markers", "message"),
    [(["recording"], "a study is recording"), (["paused"], "resume it first"), ([], "needs one; with ssh")],
)
def test_it_is_refused_before_the_camera_is_touched(tmp_path, markers, message):
    StateFolder(tmp_path).rig_path.write_bytes(msgspec.toml.encode(RIG))
    for marker in markers:
        (tmp_path / marker).touch()
    result = CliRunner().invoke(main, ["capture", "--state", str(tmp_path), str(tmp_path / "eyes")])
    assert (result.exit_code, message in result.output) == (1, True), result.output
    assert not (tmp_path / "eyes").exists()
