"""Headless Chromium, for the pages' tests."""

from contextlib import contextmanager

import cv2
import numpy as np
from playwright.sync_api import expect, sync_playwright

from tools.harness.doubles import PATIENCE_S

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-gpu"]

expect.set_options(timeout=1000 * PATIENCE_S)


@contextmanager
def chromium(path):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@contextmanager
def strict_page(browser, **options):
    """A page that must raise no error and break no rule of its content security policy."""
    page, errors = browser.new_page(**options), []
    page.set_default_timeout(1000 * PATIENCE_S)
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
    yield page
    page.context.close()
    assert errors == []


def picture_of(part):
    return cv2.imdecode(np.frombuffer(part.screenshot(animations="disabled"), np.uint8), cv2.IMREAD_COLOR)
