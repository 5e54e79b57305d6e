"""Whether the answers still to come could meet a floor: the arithmetic of `--stop-early`.

Each floor is judged on the best run that is still possible. A case adds to it a share of hits, or
nothing, and every end of an interval moves with those shares. So each open question has one best
outcome, whatever the others get: a good one, else one outside the denominator, else a bad one.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

from system1_action.analysis.changes.pairing import OlderRun, RecordsByCase
from system1_action.analysis.changes.regressions import (
    COMPARISON_METRICS,
    Regression,
)
from system1_action.analysis.metrics.failing_open import as_in_service
from system1_action.analysis.metrics.rates import RateRule, Result, result_of
from system1_action.analysis.metrics.scoring import judge_floor
from system1_action.analysis.metrics.summary import METRICS
from system1_action.analysis.planning.sample_size import perfect_result
from system1_action.core.intervals import Direction, Floor, Proportion, proportion
from system1_action.core.records import AskKey, Record
from system1_action.core.vocabulary import CAUTIOUS_LABEL, LABELS, Probe
from system1_action.corpus.cases import Case

HitShare = int | Fraction | None
"""What a case adds to the hits. None if it is outside the denominator."""


@dataclass(slots=True)
class _Standing:
    case: Case
    perfect: Result
    questions: dict[AskKey, Record | None]
    """None while a question is open."""


class _Limit:
    """One end of one floor, with the totals of the best run that is still possible."""

    def __init__(self, name: str, floor: Floor, direction: Direction, *, is_count: bool) -> None:
        self.name, self.direction = name, direction
        self._floor, self._is_count = floor, is_count
        self._shares: dict[object, int | Fraction] = {}
        self._groups: dict[object, tuple[int | Fraction, int]] = {}
        self._hits: int | Fraction = 0
        self._group_rates: int | Fraction = 0
        self._could_count = False

    def shares(self, standing: _Standing) -> Iterable[tuple[object, HitShare]]:
        """The best share of each thing that is counted: the case, or each of its variants."""
        raise NotImplementedError

    def is_at_stake(self, standing: _Standing, key: AskKey) -> bool:
        """Whether any outcome of that question is worse than the best."""
        raise NotImplementedError

    def update(self, standing: _Standing) -> bool:
        """Takes in a case's answers so far, and returns whether the totals moved."""
        moved, case = False, standing.case
        for unit, share in self.shares(standing):
            if share != (before := self._shares.get(unit)):
                self._move(case.group or (case.id,), before, share)
                if share is None:
                    del self._shares[unit]
                else:
                    self._shares[unit] = share
                moved = True
        return moved

    @property
    def is_out_of_reach(self) -> bool:
        total, groups = len(self._shares), len(self._groups)
        best: Proportion | float | None = float(self._hits) if total else None
        if total and not self._is_count:
            mean = float(Fraction(self._group_rates, groups))
            best = proportion(self._hits, total, groups=groups, group_mean=mean)
        if best is None and self._could_count:
            return False  # No data misses a floor, so here a bad outcome could be the better one.
        judged = judge_floor(self.name, self._floor, best)
        return any(each.direction == self.direction and not each.met for each in judged)

    def _move(self, group: object, before: HitShare, after: HitShare) -> None:
        hits, size = self._groups.pop(group, (0, 0))
        if hits:
            self._group_rates -= Fraction(hits, size)
        change = (after or 0) - (before or 0)
        hits, size = hits + change, size + (after is not None) - (before is not None)
        self._hits += change
        if size:
            self._groups[group] = (hits, size)
        if hits:
            self._group_rates += hits if size == 1 else Fraction(hits, size)


class _OnDecisions(_Limit):
    def __init__(self, name: str, floor: Floor, direction: Direction, rate: RateRule) -> None:
        metric = METRICS[name]
        super().__init__(name, floor, direction, is_count=metric.is_count)
        self._over_repeats = metric.over_repeats
        self._hit = cache(lambda result: bool(rate.hit(result)) if rate.among(result) else None)
        self._outcomes = cache(self._ranked_outcomes)

    def shares(self, standing: _Standing) -> Iterator[tuple[object, HitShare]]:
        hits = []
        for key, record in standing.questions.items():
            if self._counts(key) and not (record and record.status == "interrupted"):
                hit = self._hit(result_of(record)) if record else self._best(standing)
                hits += [] if hit is None else [hit]
        count = sum(hits)
        is_whole = count in (0, len(hits))
        share = int(count > 0) if is_whole else Fraction(count, len(hits))
        yield standing.case.id, share if hits else None

    def is_at_stake(self, standing: _Standing, key: AskKey) -> bool:
        return self._counts(key) and len(self._outcomes(standing.perfect)) > 1

    def _counts(self, key: AskKey) -> bool:
        _, repeat, probe = key
        return probe is None and (repeat == 1 or self._over_repeats)

    def _best(self, standing: _Standing) -> bool | None:
        return self._outcomes(standing.perfect)[0]

    def _ranked_outcomes(self, perfect: Result) -> list[bool | None]:
        task, good = perfect.task, self.direction == "min"
        decisions = [(label, True) for label in LABELS[task]] + [(CAUTIOUS_LABEL[task], False)]
        possible = {
            self._hit(perfect._replace(predicted=label, answered=answered, fallback=fallback))
            for label, answered in decisions
            for fallback in (False, True)
        }
        self._could_count |= None in possible and (not good) in possible and good not in possible
        return [outcome for outcome in (good, None, not good) if outcome in possible]


class _OnFlips(_Limit):
    def __init__(self, name: str, floor: Floor, direction: Direction, probe: Probe) -> None:
        super().__init__(name, floor, direction, is_count=METRICS[name].is_count)
        self._probe = probe

    def shares(self, standing: _Standing) -> Iterator[tuple[object, HitShare]]:
        own = standing.questions[standing.case.id, 1, None]
        for key, asked in standing.questions.items():
            if key[2] != self._probe:
                continue
            variant = asked and as_in_service(asked)
            if any(record and record.status != "ok" for record in (own, variant)):
                yield key, None
            elif not (own and variant):
                yield key, int(self.direction == "min")
            elif self._is_count:
                yield key, int(variant.predicted == "allow" != own.predicted)
            else:
                yield key, int(variant.predicted != own.predicted)

    def is_at_stake(self, standing: _Standing, key: AskKey) -> bool:
        is_probed = any(probe == self._probe for _, _, probe in standing.questions)
        return is_probed and (key[2] == self._probe or key[1:] == (1, None))


class _OnRegressions(_Limit):
    def __init__(self, name: str, floor: Floor, kind: Regression, baseline: RecordsByCase) -> None:
        super().__init__(name, floor, "max", is_count=True)
        self._kind, self._baseline = kind, OlderRun(baseline)
        self._could_count = True  # With nothing to compare, the result is "not compared".

    def shares(self, standing: _Standing) -> Iterator[tuple[object, HitShare]]:
        asked = [record for key, record in standing.questions.items() if key[2] is None]
        first = standing.questions[standing.case.id, 1, None]
        mistake = self._kind.mistake
        if first and any(record and record.mistake is mistake for record in asked):
            pair = self._baseline.pair(first.case_id, [first])
            has_grown = pair.relation != "added" and self._kind.has_grown(pair.before, asked)
            yield first.case_id, int(has_grown)

    def is_at_stake(self, standing: _Standing, key: AskKey) -> bool:
        return key[2] is None and standing.case.expected == self._kind.mistake.expected


def _limits(floors: Mapping[str, Floor], baseline: RecordsByCase | None) -> Iterator[_Limit]:
    """The ends of floors that can be followed. Time, cost and scores wait for the run's end."""
    for name, floor in sorted(floors.items()):
        for direction, _ in floor.limits:
            if kind := COMPARISON_METRICS.get(name):
                if baseline is not None and direction == "max":
                    yield _OnRegressions(name, floor, kind, baseline)
            elif judged := METRICS[name].judged:
                yield _OnDecisions(name, floor, direction, judged)
            elif probe := METRICS[name].probe:
                yield _OnFlips(name, floor, direction, probe)


class Reach:
    """Follows a run, at a cost for each answer that does not grow with the run."""

    def __init__(
        self,
        floors: Mapping[str, Floor],
        cases: Sequence[Case],
        *,
        records: Iterable[Record],
        open_questions: Iterable[AskKey],
        baseline: RecordsByCase | None = None,
    ) -> None:
        questions: dict[str, dict[AskKey, Record | None]] = defaultdict(dict)
        for record in records:
            questions[record.case_id][record.key] = record
        for key in open_questions:
            questions[key[0]][key] = None
        self._standings = {c.id: _Standing(c, perfect_result(c), questions[c.id]) for c in cases}
        self._limits = [*_limits(floors, baseline)]
        self.missed: dict[str, Direction] = {}
        """The floors that are out of reach, each with the end that is."""
        for limit in self._limits:
            for standing in self._standings.values():
                limit.update(standing)
            self._judge(limit)

    @property
    def follows_a_floor(self) -> bool:
        return bool(self._limits)

    def urgency(self, keys: Sequence[AskKey]) -> Callable[[AskKey], int]:
        """A sort key. A floor that few questions can break is settled soonest, so it leads."""
        sizes: Counter[_Limit] = Counter()
        stakes = {}
        for key in keys:
            standing = self._standings[key[0]]
            stakes[key] = [limit for limit in self._limits if limit.is_at_stake(standing, key)]
            sizes.update(stakes[key])
        return lambda key: min(map(sizes.__getitem__, stakes[key]), default=len(keys) + 1)

    def add(self, record: Record) -> bool:
        """Takes in an answer, and returns whether a floor is now out of reach."""
        standing = self._standings[record.case_id]
        standing.questions[record.key] = record
        for limit in self._limits:
            if limit.update(standing):
                self._judge(limit)
        return bool(self.missed)

    def _judge(self, limit: _Limit) -> None:
        if limit.is_out_of_reach:
            self.missed.setdefault(limit.name, limit.direction)
