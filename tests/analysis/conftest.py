from tests.host.conftest import browser  # noqa: F401
