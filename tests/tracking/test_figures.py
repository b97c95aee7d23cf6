import statistics

import pytest

from tools.score_captures import GROUPS, measure


@pytest.mark.parametrize("group", GROUPS)
def test_the_accuracy_figures_hold(shared_data, group):
    means = {limit: statistics.mean(values) for limit, values in measure(shared_data, group)}
    assert {limit: mean for limit, mean in means.items() if not limit.holds(mean)} == {}
