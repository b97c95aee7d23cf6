import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazeedge.errors import UserError
from gazeedge.link.pairing import DEFAULT_PORT, Pairing, device_secret, load_pairing, pairing_code, parse_code
from tests.link.world import SECRET

PAIRING = Pairing(SECRET, "pi.local")


@given(
    st.binary(min_size=16, max_size=16),
    st.sampled_from(["pi.local", "192.0.2.7", "fe80::1%eth0"]),
    st.sampled_from([1, DEFAULT_PORT, 65535]),
)
def test_a_code_carries_the_whole_pairing(secret, address, port):
    assert parse_code(pairing_code(Pairing(secret, address, port))) == Pairing(secret, address, port)


def test_a_code_may_be_typed_loosely():
    assert parse_code(f" {pairing_code(PAIRING).replace('-', ' ').replace('O', '0').lower()}\n") == PAIRING


@pytest.mark.parametrize("code", ["", "@pi", "Z" + pairing_code(PAIRING)[1:], pairing_code(PAIRING)[1:], "é@pi"])
def test_a_mistyped_code_is_refused(code):
    with pytest.raises(UserError, match="pairing code"):
        parse_code(code)


@pytest.mark.parametrize("ending", ["", "@", "@pi:0", "@pi:70000", "@a b", "@a..b"])
def test_a_code_needs_an_address(ending):
    with pytest.raises(UserError, match="address"):
        parse_code(pairing_code(PAIRING).partition("@")[0] + ending)


def test_each_device_makes_and_keeps_its_own_private_secret(tmp_path):
    path = tmp_path / "state" / "secret.toml"
    first = device_secret(path)
    assert device_secret(path) == first != device_secret(tmp_path / "other.toml")
    assert device_secret(path, renew=True) != first
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_an_unpaired_computer_is_told_what_to_do(tmp_path):
    with pytest.raises(UserError, match="gazeedge pair CODE"):
        load_pairing(tmp_path / "pairing.toml")


def test_the_secret_stays_out_of_logs():
    assert "secret" not in repr(PAIRING)
