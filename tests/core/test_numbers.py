import random

import pytest

from system1_action.core import numbers


@pytest.mark.parametrize(
    ("show", "value", "text"),
    [
        (numbers.percent, 0.5614970317550454, "56.1%"),
        (numbers.percent, 0, "0%"),
        (numbers.percent, 1.0, "100%"),
        (numbers.percent, 99_999 / 100_000, "99.999%"),
        (numbers.percent, None, "no data"),
        (numbers.interval, (0.4385029682449546, 1), "43.9% to 100%"),
        (numbers.points, 3 / 50, "+6.0 points"),
        (numbers.points, -1e-5, "-0.001 points"),
        (numbers.points, 0.0, "no change"),
        (numbers.points_interval, (-1, 0), "-100 to 0 points"),
        (numbers.usd, 0.000099085, "USD 0.0000991"),
        (numbers.usd, -0.5, "USD -0.50"),
        (numbers.usd, 1234.5, "USD 1,234.50"),
        (numbers.usd, 0.0, "USD 0"),
        (numbers.usd, None, "unknown"),
        (numbers.seconds, 0.00042, "0.42 ms"),
        (numbers.seconds, 0.9999, "1.00 s"),
        (numbers.number, 0.99996, "0.99996"),
        (numbers.number, 12000, "12,000"),
    ],
)
def test_reads_as(show, value, text):
    assert show(value) == text


def test_nothing_small_rounds_to_none_all_or_free():
    generator = random.Random(1)
    for _ in range(2000):
        small = 10 ** generator.uniform(-12, -0.01)
        for rate in (small, 1 - small):
            text = numbers.percent(rate)
            assert text.startswith(("under", "over")) or 0 < float(text[:-1]) < 100
        assert float(numbers.usd(small)[4:]) == pytest.approx(small, rel=0.006, abs=0)
        assert float(numbers.signed(-small)) < 0
        assert float(numbers.number(small)) > 0
