import pytest

from tools import other_eyes
from tools.score_captures import GROUPS, measure


@pytest.mark.parametrize("group", GROUPS)
def test_the_accuracy_figures_hold(shared_data, group):
    assert {limit: values for limit, values in measure(shared_data, group) if not limit.holds(values)} == {}


@pytest.mark.parametrize(("capture", "seed"), [("landscape-3", 7054), ("light-1", 5036)])
def test_the_radius_holds_for_other_eyes(shared_data, tmp_path, capture, seed):
    """One viewer looks above what stands out in landscapes; the other's pupils shift by 2° a millimetre."""
    other_eyes.main(shared_data, tmp_path, seed, 1, capture)
    figures = measure(tmp_path / "data", capture.split("-")[0] + "-*")
    assert next(min(values) for limit, values in figures if limit.figure == "covered") > 0.85
