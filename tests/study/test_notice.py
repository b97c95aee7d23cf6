"""The notice is true to the rig and the study file, and prints on one page."""

import re
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from gazeedge.link.pairing import default_pairing_path
from gazeedge.study.file import read_study
from tests.host.browsers import chromium
from tests.recording.made import RIG, record, run
from tests.study.made import edit, study_file

NEW = (
    "pointer moves",
    "which direction",
    "lines of text",
    "names of the programs",
    "Signal",
    "monitor.example",
    "Every day",
)


def notice(path, *options):
    run("study", "notice", path, "-o", output := path.with_name("notice.html"), *options)
    return " ".join(output.read_text().split())


def with_everything(folder, programs=("Signal", "KeePassXC", "Thunderbird"), **changes):
    key = run("study", "keygen", folder / "lab.key").split()[0]
    changes |= {
        "heartbeat_url": "https://monitor.example/SECRET",
        "collect_folder": "out",
        "collect_public_keys": [key],
    }
    path = study_file(folder, agreed_by="guardian", assent="given", **changes)
    edit(path, "store_programs = false", "store_programs = true")
    edit(path, "share_on_network = false", "share_on_network = true")
    edit(path, "excluded_programs = []", f"excluded_programs = {list(programs)}")
    return path


def test_all_that_is_collected_or_sent_is_named_and_nothing_else(tmp_path):
    said = notice(with_everything(tmp_path))
    assert all(each in said for each in (*NEW, "encrypted so that"))
    assert not any(each in said for each in ("SECRET", "nothing to the internet"))
    (tmp_path / "old.toml").write_bytes(Path(__file__).with_name("study-0.1.toml").read_bytes())
    said = notice(tmp_path / "old.toml")
    assert not any(each in said for each in NEW)
    assert "nothing to the internet" in said


def test_it_describes_the_rig_that_there_is(tmp_path):
    path = study_file(tmp_path)
    assert "A camera near the screen measures" in notice(path)
    above = replace(RIG, camera=replace(RIG.camera, position_mm=(0.0, 165.0, 0.0)), lights=())
    default_pairing_path().parent.mkdir(parents=True)
    default_pairing_path().with_name("rig.toml").write_bytes(msgspec.toml.encode(above))
    assert "A camera above the screen measures" in (said := notice(path))
    assert "lights" not in said
    (tmp_path / "recordings").mkdir()
    record(read_study(path).day_file("2027-01-01"))
    assert "A camera under the screen, with two infrared lights," in notice(path)


@pytest.fixture(scope="module")
def browser(program):
    with chromium(program("chromium")) as browser:
        yield browser


@pytest.mark.parametrize("length", [0, 1, 12])
def test_it_prints_on_one_page(tmp_path, browser, length):
    hours = ["Monday-Friday 09:00-12:30", "Saturday,Sunday 13:30-17:00"] * length
    contact = "The Infant Studies Laboratory, Department of Psychology, telephone 0123 456 789. " * length
    programs = [f"Password Manager {number}" for number in range(4 * length)]
    path = with_everything(tmp_path, programs, hours=hours, contact=contact) if length else study_file(tmp_path)
    notice(path)
    page = browser.new_page()
    page.goto(path.with_name("notice.html").as_uri())
    for paper in ("Letter", "A4"):
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper, path=tmp_path / f"{paper}.pdf"))) == 1
