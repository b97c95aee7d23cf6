"""A page of text on a real X display teaches the real service, through the real companion."""

import math

from gazeedge.apps.demo.device import running_device
from gazeedge.host.client import Client
from gazeedge.host.recording import schema
from gazeedge.link.pairing import default_pairing_path, save_pairing
from gazeedge.sim.capture import write_capture
from tests.host.test_commands import started
from tools.harness.doubles import stored, wait_for
from tools.harness.simulated import Simulated
from tools.harness.x11 import show, x_server

BETA_DEG = 3.0
READER = {"content": "reading", "page_s": 3600, "clicks_per_min": 0, "glances_per_min": 0, "pursuits_per_min": 0}


def test_a_page_of_text_on_the_screen_teaches_the_device(program, tmp_path, monkeypatch):
    program("Xvfb")
    sim = Simulated(seed=3, kappa_deg=(4.0, BETA_DEG), eyes="schematic", **READER)
    write_capture(sim.scenario, tmp_path / "capture", seconds=240)
    (tmp_path / "capture" / "stimuli.csv").unlink()  # the display is the only source of the page

    def kappa_once(fixations):
        diagnostics = (device := client.state().device) and device.diagnostics
        return diagnostics and diagnostics.fixations_learnt >= fixations and diagnostics.kappa

    with x_server(*sim.rig.screen.size_px) as display, running_device([f"--capture={tmp_path / 'capture'}"]) as device:
        monkeypatch.setenv("DISPLAY", display)
        save_pairing(default_pairing_path(), device.pairing)
        show(display, sim.scenario.picture(0, sim.rig.screen.size_px))
        with started("host", "--record", tmp_path / "p.sqlite") as host, Client() as client:
            for fixations in range(10, 400, 10):  # each step has its own deadline
                kappa = wait_for(lambda least=fixations: kappa_once(least))
                if kappa.sd_deg[1] < 0.4:
                    break
            host.terminate()
            host.wait()

    assert kappa.sd_deg[1] < 0.4
    assert math.dist(kappa.mean_deg, (0.0, BETA_DEG)) < 0.8  # the two eyes' α cancel
    [page] = [each for each in stored(tmp_path / "p.sqlite", schema.SALIENCY) if each.kind == "picture"]
    assert (page.content, page.rows, page.columns) == ("page", 128, 96)
