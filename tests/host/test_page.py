"""The live page in a real browser."""

import re
import threading

import cv2
import numpy as np
import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from gazeedge.host.desktop.ribbon import shows_ribbon
from gazeedge.host.recording import schema
from gazeedge.host.web import browser as launcher
from gazeedge.link import commands
from gazeedge.link.events import Live
from gazeedge.records import ClusterView, Diagnostics, FaceBox, Features, HeadPose, KappaView, Sample, Status
from tests.host.browsers import picture_of, strict_page
from tools.harness.doubles import PATIENCE_S, Bench, served, stored, wait_for

LEARNT = Diagnostics(
    KappaView(2, 9.0, b"\x00\xff\x00\x00", (1.0, 2.0), (0.3, 0.4), (1.0, 1.0)),
    (ClusterView(HeadPose((0, 0, 600), 5, 5, 0), 9),),
    *(12, 3, 0.75, 0, False, False),
)


@pytest.fixture
def bench(tmp_path):
    with served(Bench(tmp_path / "r.sqlite")) as bench:
        yield bench


@pytest.fixture
def page(browser, bench):
    with strict_page(browser, viewport={"width": 1280, "height": 800}) as page:
        addresses = []
        page.on("request", lambda request: addresses.append(request.url))
        page.goto(bench.address.url())
        expect(page.locator("#link")).to_have_text("Connected")
        yield page
    assert all(address.startswith(f"http://127.0.0.1:{bench.address.port}/") for address in addresses)


def test_live_data_is_shown_and_the_page_is_recognised_on_screen(page, bench):
    bench.do(lambda: bench.report(diagnostics=LEARNT, frame_rate_hz=59.9, temperature_c=61.2, notices=("<i>Hot</i>",)))
    bench.do(lambda: bench.frame(480.0))
    shown = {
        "status": "Tracking",
        "radius": "1.1°, 42 px",
        "rate": "60 Hz",
        "temperature": "61 °C",
        "error-now": "0.75°",
    }
    shown |= {"kappa-spread": "± 0.50°", "cluster-count": "1", "distance": "62 cm", "notices": "<i>Hot</i>"}
    for name, text in shown.items():
        expect(page.locator(f"#{name}")).to_have_text(text)
    screen = picture_of(page.locator("#screen"))
    rows, columns = np.nonzero(screen.min(axis=2) > 250)
    width = min(screen.shape[1], screen.shape[0] * 16 / 9)
    place = 0.5 + (columns.mean() - screen.shape[1] / 2) / width, rows.mean() / screen.shape[0]
    assert place == pytest.approx((0.25, 0.5), abs=0.01)
    assert shows_ribbon(picture_of(page))
    assert bench.address.token not in page.url

    bench.do(bench.disconnect)
    expect(page.locator("#status")).to_have_text("No device")


def test_the_controls_act_and_a_marker_stays_text(page, bench):
    page.click("#freeze")
    expect(page.locator("#freeze")).to_have_text("Resume learning")
    for choice in ("Cancel", "Forget"):
        page.click("#reset")
        page.get_by_role("button", name=choice).click()
    wait_for(lambda: bench.link.of(commands.Reset))
    page.click("#pause")
    expect(page.locator("#status")).to_have_text("Paused")
    page.click("#pause")
    expect(page.locator("#pause")).to_have_text("Pause")
    assert bench.link.of(commands.Freeze | commands.Reset | commands.Pause) == [
        *(commands.Freeze(True), commands.Reset(), commands.Pause(True), commands.Pause(False))
    ]

    markup = '<img src=x onerror="document.title=1"><b>bold</b> & co'
    page.fill("#marker", markup)
    page.press("#marker", "Enter")
    expect(page.locator("#markers em")).to_have_count(0)
    expect(page.locator("#markers li")).to_contain_text(markup)
    expect(page.locator("#markers time")).to_have_text(re.compile(r"\d\d:\d\d:\d\d"))
    assert page.locator("#markers img, #markers b").count() == 0
    assert [marker.text for marker in bench.companion.markers] == [markup]


def texts_of(bench):
    return [marker.text for marker in bench.companion.markers]


def test_markers_are_stored_once_and_whole_over_a_slow_link_and_a_dropped_one(page, bench):
    held = []
    page.route("**/api/mark", lambda route: held.append(route))
    page.locator("#marker").press_sequentially("trial 1\ntrial 2\nclicked")
    page.get_by_role("button", name="Mark", exact=True).dblclick()
    expect(page.locator("#markers em")).to_have_text(["Sending…"] * 3)
    typed_by_s = bench.now_s + 30
    bench.do(lambda: bench.wait(60))
    held[0].fetch()  # it arrives, but its answer is lost
    held[0].abort()
    page.unroute("**/api/mark")
    expect(page.locator("#markers em")).to_have_count(0)
    wait_for(lambda: len(texts_of(bench)) >= 3)
    assert texts_of(bench) == ["trial 1", "trial 2", "clicked"]
    assert all(marker.t_s < typed_by_s for marker in bench.companion.markers)

    page.fill("#marker", "x" * 10_001)
    page.press("#marker", "Enter")
    assert "10000 characters" in page.evaluate("document.getElementById('marker').validationMessage")
    page.fill("#marker", "x" * 10_000)
    page.press("#marker", "Enter")
    wait_for(lambda: texts_of(bench)[3:] == ["x" * 10_000])


def test_markers_are_listed_after_a_restart_and_one_with_no_recording_is_refused(browser, tmp_path):
    with served(Bench(tmp_path / "r.sqlite")) as first:
        first.do(lambda: [first.frame(), first.companion.mark("before")])
    with strict_page(browser) as page:
        with served(Bench(tmp_path / "r.sqlite", start_s=first.now_s + 10)) as second:
            page.goto(second.address.url())
            expect(page.locator("#markers li")).to_contain_text("before")
        with served(Bench()) as unrecorded:
            page.goto(unrecorded.address.url())
            expect(page.locator("#recording")).to_have_text("Off")
            page.locator("#marker").press_sequentially("lost\n")
            expect(page.locator("#markers .refused")).to_contain_text("was not stored")
    assert len(stored(tmp_path / "r.sqlite", schema.MARKERS)) == 1


def test_orders_given_with_the_link_down_are_pending_or_refused(page, bench):
    bench.do(bench.disconnect)
    page.dblclick("#freeze")
    expect(page.locator("#freeze")).to_have_text("Freezing…")
    page.click("#reset")
    page.get_by_role("button", name="Forget").click()
    expect(page.locator("#notices")).to_contain_text("Could not reset")
    page.dblclick("#pause")
    expect(page.locator("#status")).to_have_text("Pausing…")
    page.route("**/api/pause", lambda route: route.abort())
    page.click("#pause")
    expect(page.locator("#notices")).to_contain_text("No answer came to the request to resume")
    assert not bench.link.of(commands.Reset)


def test_a_suspended_companion_is_not_shown_as_connected(page, bench):
    awake = threading.Event()
    suspended = threading.Thread(target=bench.do, args=(lambda: awake.wait(PATIENCE_S),))
    suspended.start()
    try:
        expect(page.locator("#link")).to_have_text("Unknown")
        expect(page.locator("#notices")).to_contain_text("does not answer")
        expect(page.locator("#pause")).to_be_disabled()
    finally:
        awake.set()
        suspended.join()
    expect(page.locator("#link")).to_have_text("Connected")


def test_the_pill_does_not_say_learning_while_frozen(page, bench):
    sample = Sample(Features(0.0), Status.LEARNING)
    bench.do(lambda: bench.companion.on_event(Live(bench.now_s, sample)))
    expect(page.locator("#meaning")).to_contain_text("wait for “Tracking”")
    page.click("#freeze")
    wait_for(lambda: bench.link.of(commands.Freeze))
    bench.do(lambda: bench.report(diagnostics=replace(LEARNT, frozen=True)))
    expect(page.locator("#status")).to_have_text("Frozen, coarse")


def test_the_camera_is_described_and_a_face_can_be_chosen(page, bench):
    faces = FaceBox(200, 100, 400, 400, followed=True), FaceBox(800, 500, 300, 300)
    seen = replace(LEARNT, faces=faces, rejections={"glints_reversed": 90}, pupils_seen=100, rig_fault="LEDs swapped.")
    bench.do(lambda: bench.report(diagnostics=seen, picture="too_dark"))
    expect(page.locator("#picture")).to_have_text("Too dark")
    expect(page.locator("#rejections li")).to_have_text("Glints in reverse order90 (90%)")
    expect(page.locator("#notices li", has_text="LEDs swapped.")).to_have_count(1)
    expect(page.locator("#faces button")).to_have_text(["Follow 1", "Following 2"])  # mirrored
    page.get_by_role("button", name="Follow 1").click()
    assert wait_for(lambda: bench.link.of(commands.FollowFace)) == [commands.FollowFace(950, 650)]


def test_the_participant_is_switched_from_the_page(page, bench):
    async def switch(code):
        bench.companion.participant = commands.check_participant_code(code)

    bench.companion.switch_participant, bench.companion.switch_needs = switch, "code"
    page.click("#switch")
    page.locator("#next-participant").press_sequentially("a/b\n")
    expect(page.locator("#switch-outcome")).to_contain_text("cannot be a participant code")
    page.fill("#next-participant", " P02 ")
    page.click("#switch-now")
    expect(page.locator("#participant")).to_have_text("P02")
    expect(page.locator("#switch-dialog")).to_be_hidden()


def test_the_eye_view_streams_only_while_open(page, bench):
    bench.link.payloads[commands.TakeEyeView] = cv2.imencode(".jpg", np.full((120, 200), 200, np.uint8))[1].tobytes()
    assert not bench.link.of(commands.TakeEyeView)
    page.click("#open-eyes")
    wait_for(lambda: len(bench.link.of(commands.TakeEyeView)) >= 3)
    assert np.median(picture_of(page.locator("#eyes"))) == 200
    page.keyboard.press("Escape")
    expect(page.locator("#eye-dialog")).to_be_hidden()
    taken = len(bench.link.of(commands.TakeEyeView))
    is_drawn = "canvas => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"
    wait_for(lambda: not page.locator("#eyes").evaluate(is_drawn))  # it is cleared when the page stops asking
    assert len(bench.link.of(commands.TakeEyeView)) <= taken + 1  # one may have been under way


def test_a_visitor_is_named_and_the_gaze_view_opens_with_the_token(page, bench):
    sample = Sample(Features(0.0), Status.LEARNING, visitor=True)
    bench.do(lambda: bench.companion.on_event(Live(bench.now_s, sample)))
    expect(page.locator("#company")).to_have_text("Not the enrolled participant.")
    with page.expect_popup() as opened:
        page.click("#open-gaze")
    expect(opened.value).to_have_title("gazeedge gaze view")
    assert opened.value.evaluate("sessionStorage.getItem('token')") == bench.address.token


def test_a_hidden_tab_gives_its_connection_to_a_new_one_and_goes_on_when_shown(page, bench):
    hide = "(value) => Object.defineProperty(document, 'hidden', { value, configurable: true })"
    page.evaluate(hide, True)
    with page.expect_event("requestfailed", lambda request: request.url.endswith("/updates")):
        page.evaluate("open('/') && null")
    page.evaluate(hide, False)
    bench.do(bench.disconnect)
    expect(page.locator("#status")).to_have_text("No device")


def test_nothing_overflows_a_narrow_window_and_a_long_code_is_whole(page, bench):
    bench.companion.participant = code = "infantlab-2027-wave2-condB-P0123456789"
    expect(page.locator("#participant")).to_have_text(code)
    page.set_viewport_size({"width": 380, "height": 700})
    parts = "[document.documentElement, ...document.querySelectorAll('section, dd')]"
    assert page.evaluate(f"{parts}.filter((part) => part.scrollWidth > part.clientWidth).length") == 0


def test_the_browser_gets_the_token_from_a_private_file(browser, bench, tmp_path_factory, monkeypatch):
    opened, tmp_path = [], tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(launcher.webbrowser, "open", opened.append)
    page = browser.new_page()
    page.goto(bench.address.url().partition("#")[0])
    expect(page.locator("#notices")).to_contain_text("gazeedge page")
    with launcher.opening(bench.address.url()):
        assert bench.address.token not in wait_for(lambda: opened)[0]
        page.goto(opened[0])
        expect(page.locator("#link")).to_have_text("Connected")
    page.context.close()
    assert list(tmp_path.iterdir()) == []
