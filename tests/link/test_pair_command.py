"""`gazeedge pair`, against a device on loopback."""

import stat

from click.testing import CliRunner

from gazeedge.cli import main
from gazeedge.link.pairing import Pairing, load_pairing, new_secret, pairing_code
from tests.link.test_sockets import running_device
from tests.link.world import SECRET


def test_pair_stores_a_code_that_the_device_accepts_and_keeps_it_when_the_next_is_not(tmp_path):
    path = tmp_path / "config" / "pairing.toml"
    with running_device() as (device, commands):
        right, wrong = (Pairing(secret, "127.0.0.1", device.port) for secret in (SECRET, new_secret()))
        paired = CliRunner().invoke(main, ["pair", "--file", path, "--wait", "60"], input=pairing_code(right))
        refused = CliRunner().invoke(main, ["pair", pairing_code(wrong), "--file", path, "--wait", "0.3"])
        assert not device.gaze_wanted
    assert (paired.exit_code, refused.exit_code, commands) == (0, 1, [])
    assert "another pairing code" in refused.output
    assert load_pairing(path) == right
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
