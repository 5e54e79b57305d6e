"""The binomial distribution, and the exact interval that follows from it."""

from math import exp, lgamma, log, log1p

_BISECTIONS = 60
_NEGLIGIBLE = 1e-17


def binomial_cdf(count: int, total: int, rate: float) -> float:
    """The chance of at most `count` hits in `total` independent cases."""
    if count < 0 or (rate == 1 and count < total):
        return 0.0
    if count >= total or rate == 0:
        return 1.0
    if count > total * rate:
        return 1 - _lower_tail(total - count - 1, total, log1p(-rate), log(rate))
    return _lower_tail(count, total, log(rate), log1p(-rate))


def _lower_tail(count: int, total: int, log_hit: float, log_miss: float) -> float:
    """The chance of at most `count` hits.

    It is summed downwards, where the terms shrink, so a large sample takes few steps.
    """
    ways = lgamma(total + 1) - lgamma(count + 1) - lgamma(total - count + 1)
    tail = term = exp(ways + count * log_hit + (total - count) * log_miss)
    for hits in range(count, 0, -1):
        term *= hits / (total - hits + 1) * exp(log_miss - log_hit)
        tail += term
        if term <= tail * _NEGLIGIBLE:
            break
    return min(1.0, tail)


def clopper_pearson(count: int, total: int, confidence: float = 0.95) -> tuple[float, float]:
    """The exact two-sided interval of a rate. With no case it is 0 to 1."""
    tail = (1 - confidence) / 2
    return 1 - _upper_end(total - count, total, tail), _upper_end(count, total, tail)


def _upper_end(count: int, total: int, tail: float) -> float:
    if count == total:
        return 1.0
    low, high = count / total, 1.0
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if binomial_cdf(count, total, middle) > tail else (low, middle)
    return high
