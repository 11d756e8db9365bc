import pytest
from scipy import stats

from neuse_client.evaluation.charts import histogram, violin
from neuse_client.evaluation.statistics import Interval, change, mean_of, share_of, t_quantile

BEFORE, AFTER = [0.2, 0.5, 0.1, 0.9, 0.4], [0.6, 0.5, 0.8, 0.9, 0.7]


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 9, 30, 999])
def test_t_quantiles_agree_with_scipy(freedom):
    assert t_quantile(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-6)


def test_a_change_is_the_paired_interval_over_complete_pairs():
    found = change([*BEFORE, None], [*AFTER, 1])
    assert (found.low, found.high) == pytest.approx(tuple(stats.ttest_rel(AFTER, BEFORE).confidence_interval()))
    assert found.count == 5


@pytest.mark.parametrize(("hits", "count"), [(0, 1), (3, 10), (20, 20)])
def test_shares_have_wilsons_interval(hits, count):
    found = share_of([True] * hits + [False] * (count - hits))
    assert (found.low, found.high) == pytest.approx(tuple(stats.binomtest(hits, count).proportion_ci(method="wilson")))


def test_small_samples_claim_no_more_than_they_know():
    assert mean_of([None]) == Interval(0)
    assert mean_of([0.3]) == Interval(1, 0.3)
    assert mean_of([0.1, 0.9], 0, 1) == Interval(2, 0.5, 0, 1)


def test_a_violin_is_widest_where_the_values_are():
    shape = violin([0.8] * 9 + [-0.4])
    assert max(shape.outline) == pytest.approx((1, 0.8))
    assert sorted(y for _, y in shape.points) == [-0.4] + [0.8] * 9


def test_a_histogram_includes_both_ends():
    assert histogram([0, 0.05, 0.5, 1, None]) == [2, 0, 0, 0, 0, 1, 0, 0, 0, 1]
