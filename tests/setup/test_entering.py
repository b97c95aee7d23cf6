"""Typing measurements into the set-up page, and the draft that keeps them. No device is needed."""

import asyncio
import threading
from contextlib import contextmanager

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from gazeedge.apps.setup.guide import Guide
from gazeedge.apps.setup.rig_file import write_rig
from gazeedge.apps.setup.screens import judge
from gazeedge.host.client import Client
from gazeedge.host.web.server import STATIC, LoopbackServer
from gazeedge.rig import Screen
from tests.host.browsers import strict_page
from tests.setup.test_form import RIG
from tools.harness.doubles import wait_for

SCREENS = [judge("TV", (1920, 1080), (160, 90), (0, 0)), judge("DP-1", (1920, 1080), (527, 296), (1920, 0))]
OTHER_RIG = replace(RIG, screen=Screen((1920, 1080), (600.0, 338.0)))


@contextmanager
def guiding(folder, start=None):
    """Gives the page's address."""
    addresses = []

    async def serve():
        guide = Guide(folder / "pairing.toml", folder / "rig.toml", start, SCREENS, print)
        async with LoopbackServer(guide.calls, STATIC / "setup.html").serving() as address:
            addresses.append(address)
            await guide.finished.wait()

    thread = threading.Thread(target=lambda: asyncio.run(serve()), daemon=True)
    thread.start()
    try:
        yield wait_for(lambda: addresses)[0]
    finally:
        with Client(addresses[0]) as client:
            client.call("finish")
        thread.join()


def test_typing_is_kept_checked_and_drawn(browser, tmp_path):
    with guiding(tmp_path) as address, strict_page(browser) as page:
        page.goto(address.url())
        page.click("#next")
        page.fill("[name=height]", "299")
        page.fill("[name=width]", "20.9")
        expect(page.locator("small.bad")).to_contain_text("“20.9 in”")  # while it still has the focus
        page.click("#next")
        expect(page.locator("[name=width]")).to_be_focused()
        page.fill("[name=width]", "531")
        for screen in ("Use TV", "Use DP-1"):
            with page.expect_response("**/track-screen"):
                page.get_by_role("button", name=screen).click()
        page.click("#next")
        expect(page.locator("#places")).to_be_visible()
        page.reload()
        expect(page.locator("#places")).to_be_visible()
        assert [page.input_value(f"[name={name}]") for name in ("width", "height")] == ["531", "299"]

        def camera_is_above():
            return (
                page.locator("#places circle.lens").bounding_box()["y"]
                < page.locator("#places rect.picture").bounding_box()["y"]
            )

        assert not camera_is_above()
        page.select_option("[name=mount]", "above")
        wait_for(camera_is_above)


def enter(folder, start=None, **changes):
    with guiding(folder, start) as address, Client(address) as client:
        client.call("enter", changes)
        return client.call("progress")


def test_an_undone_edit_leaves_no_draft(tmp_path):
    write_rig(tmp_path / "rig.toml", RIG)
    assert enter(tmp_path, width="540")["changed_from"] == {"width": "531"}
    assert not enter(tmp_path, width="53.1 cm")["drafted"]
    assert not (tmp_path / "rig-draft.toml").exists()


@pytest.mark.parametrize(("start", "width"), [(None, "540"), (OTHER_RIG, "600")])
def test_a_draft_of_version_1_goes_on_but_never_overrides_another_rig(tmp_path, start, width):
    write_rig(tmp_path / "rig.toml", RIG)
    (tmp_path / "rig-draft.toml").write_text('version = 1\n\n[entries]\nwidth = "540"\n')
    assert enter(tmp_path, start)["entries"]["width"] == width
    assert (tmp_path / "rig-draft-old.toml").exists() == bool(start)


@pytest.mark.parametrize("again", [None, OTHER_RIG])
def test_changes_to_another_rig_go_on_from_that_rig(tmp_path, again):
    write_rig(tmp_path / "rig.toml", RIG)
    enter(tmp_path, OTHER_RIG, eyes_out="650")
    entries = enter(tmp_path, again)["entries"]
    assert (entries["width"], entries["eyes_out"]) == ("600", "650")
