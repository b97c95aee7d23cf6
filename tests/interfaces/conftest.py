from tests.host.conftest import own_folders  # noqa: F401
