import os

import pytest

from gazeedge.device_state.folder import StateFolder
from gazeedge.errors import UserError


def test_root_may_not_write_into_the_services_folder(tmp_path, monkeypatch):
    if os.geteuid() == 0:
        os.chown(tmp_path, 12345, -1)
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    with pytest.raises(UserError, match="sudo gazeedge-device"):
        StateFolder(tmp_path)


def test_a_participant_code_cannot_name_another_file(tmp_path):
    with pytest.raises(UserError, match="participant code"):
        StateFolder(tmp_path).set_frozen("../elsewhere", True)
