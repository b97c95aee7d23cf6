from tests.host.conftest import own_folders, own_state  # noqa: F401
