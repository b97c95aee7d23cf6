"""The gaze view and the validation in a real browser, on a display scaled to 150%."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from ETDQualitizer import ScreenConfiguration, compute_data_quality_from_validation
from playwright.sync_api import expect

from gazeedge.cli import main
from gazeedge.host.desktop.ribbon import shows_ribbon
from gazeedge.host.presence import announce, sole_companion
from gazeedge.host.recording import schema
from gazeedge.host.web.display import gaze_view, nine_points
from gazeedge.host.web.server import PageServer
from gazeedge.link import commands, events
from gazeedge.records import Estimate, EyeGaze, Features, Sample, Status
from tests.host.browsers import picture_of, strict_page
from tools.harness import doubles
from tools.harness.doubles import PATIENCE_S, Bench, served, stored, wait_for

SCALE = 1.5
EYE_MM = (35.0, 90.0, 640.0)


@pytest.fixture
def bench(tmp_path, monkeypatch):
    def with_displays(companion, *rest):
        server = PageServer(companion, *rest)
        gaze_view.add_gaze_view(companion, server)
        nine_points.NinePoints(companion, server)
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


def look_at(bench, point_px, rng):
    """Two seconds' frames: on the way, and then 20 px to the right. Some are blinks, and some never come."""
    for frame in range(121):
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


def follow_dots(page, bench, count, each=lambda _: None):
    """Start, and look where the browser really puts each dot. Gives those places in the panel's pixels."""
    rng, places_px = np.random.default_rng(1), []
    with page.expect_response("**/validation-drawn"):
        expect(page.locator("#start")).to_be_focused()
        page.keyboard.press("Space")
    while True:
        box = page.locator("#dot").bounding_box()
        places_px.append((SCALE * (box["x"] + box["width"] / 2), SCALE * (box["y"] + box["height"] / 2)))
        assert bench.evidence.emit is None
        each(places_px)
        if len(places_px) == count:
            bench.do(lambda: look_at(bench, places_px[-1], rng))
            return places_px
        with page.expect_response("**/validation-drawn"):
            bench.do(lambda: look_at(bench, places_px[-1], rng))


def test_a_validation_teaches_nothing_and_etdqualitizer_agrees(opened, bench, tmp_path):
    def check_the_second_picture(places_px):
        if len(places_px) == 2:
            assert centre_px((picture_of(page) != 128).any(axis=2)) == pytest.approx(places_px[-1], abs=1)

    command = bench.command("validate", "--out", tmp_path / "v.tsv")
    page = opened(nine_points.PAGE)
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
    wait_for(lambda: bench.evidence.emit)


def test_a_calibration_teaches_its_own_targets_and_is_scored_on_others(opened, bench, tmp_path):
    command = bench.command("validate", "--calibrate")
    places_px = follow_dots(opened(nine_points.PAGE), bench, 18)
    assert "Calibrated on 9 of 9 targets" in command.result(PATIENCE_S).output
    taught = [each.target for each in bench.link.of(commands.AddTarget)]
    assert np.array([(each.x_px, each.y_px) for each in taught]) == pytest.approx(np.array(places_px[:9]), abs=1)
    points = wait_for(lambda: stored(tmp_path / "r.sqlite", schema.VALIDATIONS))
    assert min(point.start_s for point in points) > stored(tmp_path / "r.sqlite", schema.TARGETS)[-1].end_s


@pytest.mark.parametrize("event", ["escape", "resize", "pause"])
def test_an_interrupted_validation_keeps_nothing(opened, bench, tmp_path, event):
    def interrupt(_):
        if event == "pause":
            return bench.do(lambda: bench.companion.pause(True))
        page.keyboard.press("Escape") if event == "escape" else page.evaluate("innerWidth = 900")
        return command.result(PATIENCE_S)

    command = bench.command("validate", "--out", tmp_path / "v.tsv")
    page = opened(nine_points.PAGE)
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
    page.keyboard.press("Escape")
    wait_for(lambda: bench.evidence.emit and not bench.companion.state().notices)
