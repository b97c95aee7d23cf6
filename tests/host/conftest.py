import pytest

from tests.host.browsers import chromium


@pytest.fixture(scope="module")  # no wider: Playwright keeps an event loop running in the tests' thread
def browser(program):
    with chromium(program("chromium")) as browser:
        yield browser
