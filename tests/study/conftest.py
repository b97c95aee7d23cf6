import socket

import pytest

from gazeedge.link.pairing import Pairing, default_pairing_path, new_secret, save_pairing


@pytest.fixture
def paired_with_nothing():
    """A device that never answers."""
    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        silent.bind(("127.0.0.1", 0))
        save_pairing(default_pairing_path(), Pairing(new_secret(), *silent.getsockname()))
        yield
