import pytest

from tools.score_captures import GROUPS, measure


@pytest.mark.parametrize("group", GROUPS)
def test_the_accuracy_figures_hold(shared_data, group):
    assert {limit: values for limit, values in measure(shared_data, group) if not limit.holds(values)} == {}
