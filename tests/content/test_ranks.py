import pytest
from feedline.content import ranks
from feedline.store.transaction import SERIAL_BITS


def test_hot_is_the_log_of_the_score_plus_the_age():
    # Seconds since 1970, ups, downs, and sign(s)·log10(max(|s|, 1)) + seconds / 45,000.
    for seconds, ups, downs, expected in [
        (0, 0, 0, 0),
        (0, 1, 0, 0),
        (0, 0, 1, 0),
        (0, 2, 0, 0.301029996),
        (0, 1_005, 5, 3),
        (0, 5, 105, -2),
        (45_000, 7, 7, 1),
        (1_800_022_500, 10, 0, 40_001.5),
        (1_800_022_500, 0, 10**12, 39_988.5),
    ]:
        rank = ranks.hot(seconds * 1_000 << SERIAL_BITS | 123, ups, downs)
        assert rank / 1e9 == pytest.approx(expected, abs=2e-9, rel=0)


def test_best_is_the_lower_bound_of_the_wilson_interval():
    # By its definition: the share from which the observed one lies 1.28 deviations above. Found by halving.
    def bound(ups, total):
        low, high = 0, ups / total
        for _ in range(60):
            share = (low + high) / 2
            deviations = (ups / total - share) / (share * (1 - share) / total) ** 0.5
            low, high = (share, high) if deviations > 1.2815515655 else (low, share)
        return low

    for ups, downs in (1, 0), (1, 1), (10, 1), (40, 20), (1, 99), (600, 400), (2**40, 2**39):
        assert ranks.best(0, ups, downs) / 1e9 == pytest.approx(bound(ups, ups + downs), abs=1e-8)
    order = [ranks.best(0, *votes) for votes in [(10, 1), (40, 20), (1, 0), (1, 99), (0, 0), (0, 1), (0, 2)]]
    assert order == sorted(set(order), reverse=True)
