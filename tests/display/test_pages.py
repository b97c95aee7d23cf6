"""The gaze view and the validation in a real browser, on a display scaled to 150%."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from ETDQualitizer import ScreenConfiguration, compute_data_quality_from_validation
from msgspec.structs import replace
from playwright.sync_api import expect

from gazeedge.cli import main
from gazeedge.host.client import Client
from gazeedge.host.desktop.ribbon import shows_ribbon
from gazeedge.host.presence import announce, sole_companion
from gazeedge.host.recording import schema
from gazeedge.host.web.display import gaze_view, validation_page
from gazeedge.host.web.server import PageServer
from gazeedge.link import commands, events
from gazeedge.records import Estimate, EyeGaze, Features, Sample, Status
from tests.host.browsers import picture_of, strict_page
from tools.harness import doubles
from tools.harness.doubles import HELLO, PATIENCE_S, Bench, served, stored, wait_for

SCALE = 1.5
EYE_MM = (35.0, 90.0, 640.0)


@pytest.fixture
def bench(tmp_path, monkeypatch):
    def with_displays(companion, *rest):
        server = PageServer(companion, *rest)
        gaze_view.add_gaze_view(companion, server)
        validation_page.ValidationPage(companion, server)
        return server

    monkeypatch.setattr(doubles, "PageServer", with_displays)
    with ThreadPoolExecutor() as pool, served(Bench(tmp_path / "r.sqlite")) as bench, sole_companion():
        announce(bench.address)
        bench.command = lambda *arguments: pool.submit(CliRunner().invoke, main, list(map(str, arguments)))
        yield bench


@pytest.fixture
def opened(browser, bench):
    def open_full_screen(name, width=1280, height=720):
        window = {"viewport": {"width": width, "height": height}, "device_scale_factor": SCALE}
        page = pages.enter_context(strict_page(browser, **window))
        page.goto(bench.address.url(name))
        page.click("#enter")
        return page

    with ExitStack() as pages:
        yield open_full_screen


def centre_px(mask):
    rows, columns = np.nonzero(mask)
    return columns.mean() + 0.5, rows.mean() + 0.5


def look_at(bench, point_px, rng, frames=121):
    """A target's frames: on the way, and then 20 px to the right. Some are blinks, and some never come."""
    for frame in range(frames):
        bench.now_s += 1 / 60
        right, left = (
            EyeGaze(*(np.add(point_px, (20 if frame > 40 else 300, dy_px)) + rng.normal(0, 6, 2)).tolist(), EYE_MM)
            for dy_px in (-9, 9)
        )
        raw_px = (right.x_px + left.x_px) / 2, (right.y_px + left.y_px) / 2
        sample = Sample(Features(0.0), Status.TRACKING, Estimate(*point_px, 30.0), raw_px, None, right, left, EYE_MM)
        if frame in (70, 71, 72):
            sample = Sample(Features(0.0), Status.NO_PUPIL)
        if frame not in (90, 100, 101):
            bench.companion.on_event(events.Live(bench.now_s, sample))


def follow_dots(page, bench, count, each=lambda _: None, target="#dot", ignored=()):
    """Start, and look where the browser really puts each target. Gives those places in the panel's pixels."""
    rng, places_px = np.random.default_rng(1), []

    def look():
        point_px = (20.0, 20.0) if len(places_px) in ignored else places_px[-1]
        bench.do(lambda: look_at(bench, point_px, rng, 121 if target == "#dot" else 151))

    with page.expect_response("**/validation-drawn"):
        expect(page.locator("#start")).to_be_focused()
        page.keyboard.press("Space")
    while True:
        box = page.locator(target).bounding_box()
        places_px.append((SCALE * (box["x"] + box["width"] / 2), SCALE * (box["y"] + box["height"] / 2)))
        assert bench.evidence.emit is None
        each(places_px)
        if len(places_px) == count:
            look()
            return places_px
        with page.expect_response("**/validation-drawn"):
            look()


def test_a_validation_teaches_nothing_and_etdqualitizer_agrees(opened, bench, tmp_path):
    def check_the_second_picture(places_px):
        if len(places_px) == 2:
            assert centre_px((picture_of(page) != 128).any(axis=2)) == pytest.approx(places_px[-1], abs=1)

    command = bench.command("validate", "--out", tmp_path / "v.tsv")
    page = opened(validation_page.PAGE)
    follow_dots(page, bench, 9, check_the_second_picture)
    ended = command.result(PATIENCE_S)
    assert ended.exit_code == 0, ended.output
    assert "528 × 297 mm, 1920 × 1080 px, seen from 640.0 mm" in ended.output

    samples = pd.read_csv(tmp_path / "v.tsv", sep="\t")
    screen = ScreenConfiguration(528, 297, 1920, 1080, 640.0)
    wait_for(lambda: stored(tmp_path / "r.sqlite", schema.VALIDATIONS))
    points = stored(tmp_path / "r.sqlite", schema.VALIDATIONS)
    for eye in ("left", "right", "both"):
        renamed = samples.assign(left_x=samples[f"{eye}_x"], left_y=samples[f"{eye}_y"])
        peer = compute_data_quality_from_validation(renamed, "pixels", screen, include_data_loss=True).loc["left"]
        ours = [(p.accuracy_deg, p.rms_s2s_deg, p.std_deg, p.loss_percent) for p in points if p.eye == eye]
        assert np.array(ours) == pytest.approx(peer[["accuracy", "rms_s2s", "std", "data_loss"]].to_numpy(), abs=1e-4)
    assert peer.accuracy.mean() == pytest.approx(0.44, abs=0.03)  # 5.5 mm from about 700
    assert peer.data_loss.mean() == pytest.approx(10, abs=0.3)
    assert f"Mean, both eyes   {peer.accuracy.mean():9.2f}°{peer.rms_s2s.mean():9.2f}°" in ended.output
    assert {(p.x_px, p.y_px) for p in points} == {(x, y) for x in (192, 960, 1728) for y in (108, 540, 972)}

    expect(page.locator("#accuracy")).to_have_text(f"{peer.accuracy.mean():.2f}°")
    assert shows_ribbon(picture_of(page))
    assert not bench.link.of(commands.AddTarget)
    # No screenshot shows the companion this page, so only the page can keep its word that nothing teaches.
    expect(page.locator("#teaches")).to_contain_text("Nothing teaches")
    assert bench.evidence.emit is None and validation_page.RESULT_SHOWN in bench.companion.state().notices
    page.keyboard.press("Escape")
    expect(page.locator("#teaches")).to_contain_text("no longer holds off learning")
    wait_for(lambda: bench.evidence.emit)


def test_a_calibration_teaches_its_own_targets_and_is_scored_on_others(opened, bench, tmp_path):
    command = bench.command("validate", "--calibrate")
    places_px = follow_dots(opened(validation_page.PAGE), bench, 18)
    assert "Calibrated on 9 of 9 targets" in command.result(PATIENCE_S).output
    taught = [each.target for each in bench.link.of(commands.AddTarget)]
    assert np.array([(each.x_px, each.y_px) for each in taught]) == pytest.approx(np.array(places_px[:9]), abs=1)
    points = wait_for(lambda: stored(tmp_path / "r.sqlite", schema.VALIDATIONS))
    assert min(point.start_s for point in points) > stored(tmp_path / "r.sqlite", schema.TARGETS)[-1].end_s


def test_attention_getters_teach_and_an_ignored_one_is_shown_again_and_never_scored(opened, bench, tmp_path):
    page = opened(f"{validation_page.PAGE}?getters")
    places_px = follow_dots(page, bench, 11, target="#getter", ignored=(6, 7, 10))
    assert np.array(places_px[9:]) == pytest.approx(np.array(places_px[5:7]), abs=1)
    expect(page.locator("#counted")).to_have_text("From 3 of 4 targets, none of which taught. 5 others were taught.")
    taught = [(each.target.x_px, each.target.y_px) for each in bench.link.of(commands.AddTarget)]
    assert np.array(taught) == pytest.approx(np.array(places_px[:5]), abs=1)
    points = [p for p in wait_for(lambda: stored(tmp_path / "r.sqlite", schema.VALIDATIONS)) if p.eye == "both"]
    assert [point.accuracy_deg for point in points] == pytest.approx([0.45] * 3, abs=0.08)
    assert not {(point.x_px, point.y_px) for point in points} & set(taught)


@pytest.mark.parametrize("how", ["in a window", "by leaving the full screen"])
def test_esc_stops_a_validation_at_its_first_card(browser, bench, how):
    command = bench.command("validate")
    with strict_page(browser, viewport={"width": 1920, "height": 1080}) as page:
        page.goto(bench.address.url(validation_page.PAGE))
        page.click("#enter")
        expect(page.locator("#start")).to_be_visible()
        if how == "in a window":
            page.reload()
            page.keyboard.press("Escape")
        else:
            page.evaluate("document.exitFullscreen()")
        assert "stopped before its end" in command.result(PATIENCE_S).output
        expect(page.locator("#problem")).to_contain_text("was stopped")


@pytest.mark.parametrize("event", ["escape", "resize", "pause"])
def test_an_interrupted_validation_keeps_nothing(opened, bench, tmp_path, event):
    def interrupt(_):
        if event == "pause":
            return bench.do(lambda: bench.companion.pause(True))
        page.keyboard.press("Escape") if event == "escape" else page.evaluate("innerWidth = 900")
        return command.result(PATIENCE_S)

    command = bench.command("validate", "--out", tmp_path / "v.tsv")
    page = opened(validation_page.PAGE)
    follow_dots(page, bench, 1, interrupt)
    ended = command.result(PATIENCE_S)
    assert (ended.exit_code, "figures were not kept" in ended.output) == (1, True)
    assert ("paused" in ended.output) == (event == "pause")
    expect(page.locator("#problem")).to_contain_text("stopped")
    expect(page.locator("#dot")).to_be_hidden()
    assert not (tmp_path / "v.tsv").exists()
    bench.do(lambda: bench.companion.pause(False))
    wait_for(lambda: bench.evidence.emit)


def test_what_cannot_work_is_refused_before_anything_is_shown(bench, tmp_path):
    def refusal(*arguments):
        ended = bench.command("validate", *arguments).result(PATIENCE_S)
        assert (ended.exit_code, "http" in ended.output) == (1, False)
        return ended.output

    (tmp_path / "taken").touch()
    assert "already exists" in refusal("--out", tmp_path / "taken")
    assert "no folder" in refusal("--out", tmp_path / "none" / "v.tsv")
    bench.do(lambda: bench.companion.freeze(True))
    assert "frozen" in refusal("--calibrate")
    bench.do(bench.disconnect)
    assert "not connected" in refusal()


def test_the_gaze_view_is_in_place_and_teaches_nothing(opened, bench):
    def white_dot():
        bench.do(lambda: bench.frame(480.0))
        picture = picture_of(page)
        return (picture.min(axis=2) > 250).any() and [picture]

    assert bench.address.url(gaze_view.PAGE) in bench.command("show").result(PATIENCE_S).output
    expect(opened(gaze_view.PAGE, 1024, 576).locator("#problem")).to_contain_text("1536×864")
    assert bench.evidence.emit

    page = opened(gaze_view.PAGE)
    wait_for(lambda: gaze_view.SHOWING in bench.companion.state().notices and bench.evidence.emit is None)
    page.evaluate("performance.now = () => Infinity")  # so that a sample outlasts a slow screenshot
    [picture] = wait_for(white_dot)
    assert centre_px(picture.min(axis=2) > 250) == pytest.approx((480, 540), abs=1)
    assert shows_ribbon(picture)

    with Client() as client:
        second_view = client.stream("gaze-view", dict)
        bench.do(bench.frame)
        next(second_view)
        with page.expect_event("requestfailed"):
            page.keyboard.press("Escape")
        assert gaze_view.SHOWING in client.state().notices
        second_view.close()
    wait_for(lambda: bench.evidence.emit and not bench.companion.state().notices)


def test_a_simulated_person_is_shown_and_validated_on_any_monitor(opened, bench):
    bench.do(lambda: bench.connect(replace(HELLO, source="simulator")))
    expect(opened(gaze_view.PAGE, 800, 600).locator("#gaze")).to_be_visible()
    command = bench.command("validate")
    page = opened(validation_page.PAGE, 911, 512)
    expect(page.locator("#start")).to_be_visible()
    page.keyboard.press("Escape")
    command.result(PATIENCE_S)


def test_the_practice_teaches_its_clicks_and_leads_into_the_gaze_view(opened, bench):
    page, places_px = opened(gaze_view.PRACTICE_PAGE), []
    wait_for(lambda: gaze_view.PRACTISING in bench.companion.state().notices)
    bench.do(lambda: bench.frame(None))
    expect(page.locator("#hint")).to_contain_text("sees no face")
    page.mouse.click(2, 2)
    for _ in range(12):
        box = page.locator("#bubble").bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        page.mouse.click(x, y)
        places_px.append((SCALE * x, SCALE * y))
        wait_for(lambda: len(bench.link.of(commands.AddClick)) == len(places_px))
    clicks_px = [(each.click.x_px, each.click.y_px) for each in bench.link.of(commands.AddClick)]
    assert np.array(clicks_px) == pytest.approx(np.array(places_px), abs=2)
    assert (np.ptp(clicks_px, axis=0) > (800, 300)).all() and bench.evidence.emit is None
    page.evaluate("document.getElementById('time-left').getAnimations()[0].finish()")
    expect(page.locator("#gaze")).to_be_visible()
    wait_for(lambda: bench.companion.state().notices == (gaze_view.SHOWING,))
    page.keyboard.press("p")
    expect(page.locator("#bubble")).to_be_visible()
