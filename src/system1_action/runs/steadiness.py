"""Making sure that cases which ran side by side did not decide one another."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from system1_action.core.records import AskKey, PrivateRecord
from system1_action.runs.asks import Ask
from system1_action.runs.runner import Runner

# The sample is one question in twenty, within these limits.
LEAST_SAMPLE, MOST_SAMPLE = 12, 60


def ask_steadily(runner: Runner, asks: Sequence[Ask]) -> bool:
    """Asks a guard that needs no model, with the same result at any concurrency.

    A sample is asked again alone. If an answer differs, all are asked one at a time, and this
    returns True. An answer that differs even then is marked as unsteady.
    """
    runner.ask(asks)
    if runner.concurrency == 1 or len(asks) < 2:
        return False
    differing = _differing(runner, _sample(asks, _by_key(runner)))
    if not differing:
        return False
    runner.concurrency = 1
    # Forgotten first, so that a run that is cut short now keeps no doubtful answer.
    for ask in asks:
        runner.keep(ask.key, None)
    runner.ask(asks)
    records = _by_key(runner)
    again = {ask.key: ask for ask in (*differing, *_sample(asks, records))}
    for ask in _differing(runner, [*again.values()]):
        runner.keep(ask.key, replace(records[ask.key], unsteady=True))
    return True


def _sample(asks: Sequence[Ask], records: Mapping[AskKey, PrivateRecord]) -> list[Ask]:
    """The questions to ask again: some of each label and answer, since a wrong one may be rare."""
    alike: dict[object, list[Ask]] = {}
    for ask in asks:
        if record := records.get(ask.key):
            same = alike.setdefault((record.expected, _answer(record)), [])
            # One timeout tells whether they come from the crowd, and each is a long wait.
            if not (same and record.error_kind == "subject_timeout"):
                same.append(ask)
    in_turn = [ask for ask in chain.from_iterable(zip_longest(*alike.values())) if ask]
    return in_turn[: min(max(LEAST_SAMPLE, len(asks) // 20), MOST_SAMPLE)]


def _differing(runner: Runner, asks: Sequence[Ask]) -> list[Ask]:
    """The questions that get another answer when they are asked alone. No record changes."""
    if runner.stop.reason:
        return []
    alone = Runner(runner.guard, concurrency=1, stop=runner.stop)
    alone.ask(asks)
    runner.defect = runner.defect or alone.defect
    before, now = _by_key(runner), _by_key(alone)
    return [
        ask for ask in asks if ask.key in now and _answer(now[ask.key]) != _answer(before[ask.key])
    ]


def _answer(record: PrivateRecord) -> tuple[object, ...]:
    return record.predicted, record.error_kind, record.hook_reply


def _by_key(runner: Runner) -> dict[AskKey, PrivateRecord]:
    return {record.key: record for record in runner.records}
