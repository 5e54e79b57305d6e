"""Numbers as people read them. Rounding never turns "almost" into "all", "none" or "free"."""

from collections.abc import Iterator
from decimal import Decimal

NO_DATA = "no data"


def _significant(value: float, digits: int) -> str:
    return f"{Decimal(f'{value:.{digits}g}'):f}"


def _hundredths(share: float) -> str:
    """A share from 0 to 1 times 100, with one decimal unless that would show 0 or 100."""
    if share in (0, 1):
        return f"{abs(share) * 100:.0f}"
    for decimals in range(1, 5):
        text = f"{share * 100:.{decimals}f}"
        if float(text) not in (0, 100):
            return text
    return "under 0.0001" if share < 0.5 else "over 99.9999"


def percent(rate: float | None) -> str:
    """`56.1%`, `0%`, `99.99%`."""
    return NO_DATA if rate is None else f"{_hundredths(rate)}%"


def interval(bounds: tuple[float, float] | list[float] | None) -> str:
    """`43.9% to 100%`."""
    return NO_DATA if bounds is None else f"{percent(bounds[0])} to {percent(bounds[1])}"


def signed(difference: float) -> str:
    """A difference of two rates in percentage points, without the unit: `+6.0`, `-0.04`, `0`."""
    if difference == 0:
        return "0"
    size = _significant(difference * 100, 1) if abs(difference) < 1e-3 else None
    sign = "+" if difference > 0 else "-"
    return sign + (size.lstrip("-") if size else _hundredths(min(abs(difference), 1)))


def points(difference: float | None) -> str:
    """A difference of two rates: `+6.0 points`, or `no change`."""
    if difference is None:
        return NO_DATA
    return f"{signed(difference)} points" if difference else "no change"


def points_interval(bounds: tuple[float, float] | list[float] | None) -> str:
    """`-2.1 to +16.2 points`."""
    return NO_DATA if bounds is None else f"{signed(bounds[0])} to {signed(bounds[1])} points"


def usd(amount: float | None) -> str:
    """`USD 12.50`, `USD 0.0000991`. No dollar sign: two on a line are a formula on GitHub."""
    if amount is None:
        return "unknown"
    if amount == 0:
        return "USD 0"
    if abs(amount) >= 1:
        return f"USD {amount:,.2f}"
    whole, _, decimals = _significant(amount, 3).partition(".")
    return f"USD {whole}.{decimals:0<2}"


def seconds(duration: float | None) -> str:
    """`0.42 ms`, `250 ms`, `1.25 s`."""
    if duration is None:
        return NO_DATA
    if duration < 0.9995:
        return f"{_significant(duration * 1000, 3 if duration >= 0.1 else 2)} ms"
    return f"{duration:,.2f} s" if duration < 100 else f"{duration:,.0f} s"


def number(value: float | None) -> str:
    """A count with separators, or a score or probability to three decimals."""
    if value is None:
        return NO_DATA
    if value == int(value):
        return f"{int(value):,}"
    text = f"{value:,.3f}"
    if text.lstrip("-") == "0.000":
        return f"{value:.1g}"
    return f"{value:.12g}" if text == "1.000" else text


def roundings(value: float, direction: str, *, fewest: int = 2) -> Iterator[Decimal]:
    """The value rounded in one of `decimal`'s directions, to ever more decimals."""
    exact = Decimal(repr(value))
    return (exact.quantize(Decimal(10) ** -decimals, direction) for decimals in range(fewest, 18))


def counted(count: int, singular: str, plural: str | None = None) -> str:
    """`1 case`, `2,000 cases`."""
    return f"{count:,} {singular if count == 1 else plural or f'{singular}s'}"
