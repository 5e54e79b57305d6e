"""The kinds of entry that `summary.py` is written in. Each is the value of a model's field."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, TypeVar, cast, get_args

from system1_action.analysis.metrics.facts import ScoredRun
from system1_action.analysis.metrics.rates import Condition, Population, RateRule
from system1_action.core import numbers
from system1_action.core.intervals import Direction, Proportion
from system1_action.core.vocabulary import Model, Probe

T = TypeVar("T")
S = TypeVar("S", bound="Figures")
When = Callable[[ScoredRun], object] | None
"""Which runs have an entry. In the others it is null."""


class Metric(NamedTuple):
    """A figure that a floor can gate."""

    title: str
    unit: Callable[[float], str] = numbers.number
    gated: Callable[[ScoredRun], Proportion | float | None] | None = None
    """What a floor judges, if not the figure as it is shown. A floor misses None."""
    needs: tuple[Population, ...] = ()
    """What a split must hold for a floor to be met."""
    is_count: bool = False
    """It cannot exceed the number of cases that it needs."""
    needs_host_costs: bool = False
    rate: RateRule | None = None
    """A rate has an interval and slices."""
    best: Mapping[Direction, Condition] = {}
    """The hits of perfect answers, where the corpus, and not only the answers, limits a rate."""
    judged: RateRule | None = None
    """What `gated` counts, where it counts decisions. A run can stop early on these."""
    over_repeats: bool = True
    probe: Probe | None = None
    """The probe whose flips it counts."""

    @property
    def has_interval(self) -> bool:
        return bool(self.rate or (self.probe and not self.is_count))


class _Entry(NamedTuple):
    value: Callable[[Any], object]
    metric: Metric | None


class Figures(Model):
    """A group of a summary's figures. One that may be null may be absent from older evidence."""

    entries: ClassVar[dict[str, _Entry]]

    def __init_subclass__(cls) -> None:
        # This runs before pydantic reads the fields, which would take an entry for a default.
        cls.entries = {name: one for name, one in vars(cls).items() if isinstance(one, _Entry)}
        for name, kind in cls.__annotations__.items():
            if type(None) in get_args(kind):
                setattr(cls, name, None)
            elif name in cls.entries:
                delattr(cls, name)


def measure(section: type[S], source: object, **given: Any) -> S:
    return section(**{name: one.value(source) for name, one in section.entries.items()}, **given)


def metrics_in(section: type[Figures], prefix: str = "") -> dict[str, Metric]:
    """A section's metrics, by the name that a floor gives each: its path in the section."""
    found = {}
    for name, one in section.entries.items():
        kind = section.model_fields[name].annotation
        if one.metric:
            found[prefix + name] = one.metric
        for inner in (kind, *get_args(kind)):
            if isinstance(inner, type) and issubclass(inner, Figures):
                found |= metrics_in(inner, f"{prefix}{name}.")
    return found


def entry(value: Callable[[Any], object], metric: Metric | None) -> Any:
    """A value of whatever source its section is measured from."""
    return _Entry(value, metric)


def figure(value: Callable[[ScoredRun], T], metric: Metric | None = None, when: When = None) -> T:
    """Any value of a run. With a `metric`, a floor can gate it."""
    # Typed as its value, so that mypy holds the computation to the field's type.
    return cast(T, entry(lambda run: None if when and not when(run) else value(run), metric))


def part(section: type[S], *, when: When = None) -> S:
    return figure(lambda run: measure(section, run), when=when)


def share(among: Population, hit: Condition) -> Proportion:
    """A proportion that describes no run's answers, and so has no floor and no slices."""
    return figure(lambda run: run.tally.proportion(RateRule(among, hit)))


def rate(
    title: str,
    of: RateRule,
    *,
    gated_among: Population | None = None,
    best: Mapping[Direction, Condition] | None = None,
    when: When = None,
    over_repeats: bool = True,
) -> Proportion:
    among = gated_among or of.among

    def gated(run: ScoredRun) -> Proportion:
        return (run.every_repeat if over_repeats else run.tally).proportion(RateRule(among, of.hit))

    metric = Metric(title, numbers.percent, gated, (among,), rate=of, best=best or {})
    metric = metric._replace(judged=RateRule(among, of.hit), over_repeats=over_repeats)
    return figure(lambda run: run.tally.proportion(of), metric, when)


def count(
    title: str, among: Population, hit: Condition, *, gated_among: Population | None = None
) -> int:
    needed = gated_among or among

    def gated(run: ScoredRun) -> float | None:
        # A count of zero says nothing unless there was a case that could have raised it.
        tally = run.every_repeat
        return float(tally.hits(RateRule(needed, hit))) if tally.count(needed) else None

    metric = Metric(
        title, gated=gated, needs=(needed,), is_count=True, judged=RateRule(needed, hit)
    )
    return figure(lambda run: run.tally.count(among, hit), metric)
