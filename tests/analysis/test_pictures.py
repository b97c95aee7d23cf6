import subprocess
import sys

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from gazeedge.analysis.aoi.areas import read_areas
from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import Trial
from gazeedge.records import Status
from tests.analysis.looks import LEFT, RIGHT, record_looks
from tests.host.browsers import picture_of, strict_page
from tests.recording.made import UTC_S, read_table, run

BLUE = (200, 60, 20)
ODD = "<img src=x onerror=alert(1)>.png"


@pytest.fixture
def study(tmp_path):
    (tmp_path / "study").mkdir()
    (tmp_path / "stimuli").mkdir()
    cv2.imwrite(str(tmp_path / "stimuli" / "Cat.png"), np.full((90, 90, 3), BLUE, np.uint8))
    trials = [(schema.TRIALS, Trial(1, 0.0, 1.0, "cat.png")), (schema.TRIALS, Trial(2, 1.0, 2.0, ODD))]
    for day, (code, place) in enumerate([("P1", LEFT), ("P2", RIGHT)]):
        script = [(0.6, place), (0.4, Status.NO_FACE), (1, place)]
        record_looks(tmp_path / "study" / f"{code}.sqlite", script, code, trials, utc_s=UTC_S + day)
    return tmp_path / "study"


def drawn(study, name, *options, status=0):
    said = run(
        "draw", study, "--stimuli", study.with_name("stimuli"), "-o", study.with_name(name), *options, status=status
    )
    return said if status else cv2.imread(str(study.with_name(name)))


def is_bare(picture, point):
    x, y = np.multiply(point, picture.shape[1] / 1920).astype(int)
    return np.abs(picture[y, x].astype(int) - BLUE).max() < 25


@pytest.mark.parametrize("kind", ["heat", "path"])
def test_gaze_is_drawn_on_the_stimulus_where_the_chosen_people_looked(study, kind):
    both = drawn(study, "a.png", "--stimulus", "cat.png", "--kind", kind)
    one = drawn(study, "b.png", "--stimulus", "cat.png", "--kind", kind, "--participant", "P2")
    assert both.shape == (1080, 1920, 3)
    assert [[is_bare(picture, point) for point in (LEFT, (960, 900), RIGHT)] for picture in (both, one)] == [
        [False, True, False],
        [True, True, False],
    ]


def test_a_stimulus_is_placed_as_it_was_shown(study):
    for fit, covered in {"stretch": [True] * 3, "contain": [False, True, True], "centre": [False, False, True]}.items():
        picture = drawn(study, "a.png", "--trial", 1, "--fit", fit)
        assert [is_bare(picture, point) for point in ((50, 50), (960, 50), (960, 540))] == covered


def test_a_film_shows_a_film_stimulus_in_step_and_gaze_only_while_there_is_some(study):
    study.with_name("stimuli").joinpath("Cat.png").unlink()
    clip = cv2.VideoWriter(str(study.with_name("stimuli") / "clip.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 10, (64, 64))
    for colour in [(0, 0, 0)] * 3 + [BLUE] * 3:
        clip.write(np.full((64, 64, 3), colour, np.uint8))
    clip.release()
    study.with_name("trials.csv").write_text("start_s,end_s,stimulus\n0,0.8,clip\n")
    drawn(study, "a.mp4", "--participant", "P1", "--trials", study.with_name("trials.csv"))
    film = cv2.VideoCapture(str(study.with_name("a.mp4")))
    frames = [film.read()[1] for _ in range(int(film.get(cv2.CAP_PROP_FRAME_COUNT)))]
    assert [is_bare(frame, RIGHT) for frame in frames] == [False] * 9 + [True] * 15
    assert [is_bare(frame, (LEFT[0] + 30, LEFT[1])) for frame in frames[9:]] == [False] * 9 + [True] * 6


def test_what_cannot_be_drawn_is_named(study):
    study.with_name("trials.csv").write_text("start_s,stimulus\n0,cat.png\n1,../dog.png\n")
    cv2.imwrite(str(study.with_name("dog.png")), np.zeros((9, 9, 3), np.uint8))
    said = drawn(study, "a.png", "--trials", study.with_name("trials.csv"), "--trial", 2, status=1)
    assert "trials.csv, line 3: there is no picture ../dog.png" in said
    assert "choose a --stimulus" in drawn(study, "a.png", status=1)
    assert "a film shows one trial" in drawn(study, "a.mp4", "--trial", 1, status=1)
    assert "is a stimulus" in run("draw", study, "--trial", 1, "-o", study.with_name("stimuli") / "Cat.png", status=1)


@pytest.fixture
def address(study):
    command = [
        sys.executable,
        "-m",
        "gazeedge",
        "review",
        study,
        "--stimuli",
        study.with_name("stimuli"),
        "--no-browser",
    ]
    with subprocess.Popen(
        [*command, "--aois", study.with_name("aois.csv")], stdout=subprocess.PIPE, text=True
    ) as server:
        yield server.stdout.readline().strip()
        server.terminate()


def test_areas_drawn_on_the_page_give_the_commands_table(study, address, browser):
    def at(x_px, y_px):
        box = page.locator("#shapes").bounding_box()
        return box["x"] + x_px / 1920 * box["width"], box["y"] + y_px / 1080 * box["height"]

    def drag(start, end):
        page.mouse.move(*at(*start))
        page.mouse.down()
        page.mouse.move(*at(*end), steps=2)
        page.mouse.up()

    def settle():
        expect(page.locator("[aria-busy=true]")).to_have_count(0)

    areas = study.with_name("aois.csv")
    with strict_page(browser, viewport={"width": 1280, "height": 800}) as page:
        page.goto(address)
        expect(page.locator("#notices")).to_contain_text(f"there is no picture {ODD}")
        page.select_option("#stimulus", "cat.png")
        expect(page.locator("#notices")).to_be_empty()
        settle()
        heat = picture_of(page.locator("#picture"))
        assert [is_bare(heat, point) for point in (LEFT, (960, 900), RIGHT)] == [False, True, False]

        drag((300, 800), (100, 300))
        page.keyboard.type("=left")
        drag((300, 800), (600, 700))  # a corner
        drag((300, 300), (400, 300))  # an edge
        page.check("[value=polygon]")
        for corner in ((1300, 300), (1800, 400), (1450, 800), (1300, 300)):
            page.mouse.click(*at(*corner))
        areas.write_text("stimulus,name,x_px,y_px,width_px,height_px\n")
        page.click("#save")
        expect(page.locator("#notices")).to_contain_text("changed by something else")
        page.click("#save")
        expect(page.locator("#saved")).to_contain_text("Saved in")
        page.reload()
        expect(page.locator("#table tbody tr")).to_have_count(4)
        header, *cells = page.locator("#table tr").evaluate_all(
            "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
        )

        page.uncheck("#participants [value=P1]")
        expect(page.locator("#table tbody tr")).to_have_count(2)
        page.check("[value=plain]")
        expect(page.locator("#clock")).to_have_text("0.00 of 1.00 s")
        assert (
            page.evaluate("document.getElementById('gaze').getContext('2d').getImageData(1530, 500, 1, 1).data[3]") > 0
        )
        page.click("#play")
        expect(page.locator("#clock")).to_have_text("1.00 of 1.00 s, no gaze")

    assert read_areas(areas)[0].box_px() == pytest.approx((200, 300, 500, 400), abs=6)
    run("aoi", study, "--aois", areas, "-o", study.with_name("dwell.csv"))
    table = read_table(study.with_name("dwell.csv"))
    assert [{**row, "aoi": row["aoi"].lstrip("'")} for row in table] == [
        dict(zip(header, row, strict=True)) for row in cells
    ]
    assert [row["dwell_s"] for row in table] == ["0.600", "0.000", "0.000", "0.600"]
