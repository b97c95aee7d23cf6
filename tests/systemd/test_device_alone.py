"""The device's whole job, from frames to gaze at a host, with none of the host's libraries to be had."""

import signal

from gazeedge.link.events import Recorded
from tools.check_platforms import FROM_APT, declared_requirements, pip_requirements
from tools.harness.service import PATIENCE_S, Host, service_process


def test_the_service_tracks_and_saves_with_only_the_devices_dependencies(tmp_path):
    on_a_pi = pip_requirements()
    absent = [name for name, line in declared_requirements().items() if line not in on_a_pi and name not in FROM_APT]
    assert "matplotlib" in absent
    for name in absent:
        (tmp_path / f"{name}.py").write_text("raise ImportError('not on a Pi')")

    state = tmp_path / "state"
    with service_process(state, "--simulate", "--rate", "15", environment={"PYTHONPATH": str(tmp_path)}) as running:
        process, port = running
        with Host(state, port, participant="P1") as host:
            host.next(Recorded, lambda event: event.sample.gaze)
            process.send_signal(signal.SIGTERM)
            assert process.wait(PATIENCE_S) == 0
    assert (state / "profiles" / "P1" / "current.profile").stat().st_size > 0
