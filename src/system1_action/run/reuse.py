"""Stored answers that today's run need not pay for again."""

from collections.abc import Iterable
from dataclasses import replace

from system1_action.core.digests import sha256
from system1_action.core.records import PrivateRecord
from system1_action.reports.documents import RedactedReport, Report
from system1_action.reports.identity import has_same_answerer
from system1_action.reports.model_names import ModelNames
from system1_action.run.meter.gate import Ask
from system1_action.run.resuming import private_records
from system1_action.run.setup import Setup


def reusable_records(
    stored: Report | RedactedReport, setup: Setup, asks: Iterable[Ask]
) -> list[PrivateRecord]:
    """Each answer to exactly the same request, decided again under today's thresholds."""
    if not has_same_answerer(stored, setup.header):
        return []
    records = private_records(stored)
    # Not all of the old run's ids come along, so its model names are checked against them now.
    names = ModelNames(records)
    answers = {(r.request_sha256, r.repeat, r.task): r for r in records if r.status == "ok"}
    thresholds = setup.settings.thresholds
    reused = []
    for ask in asks:
        request = setup.subject.request_for(ask.case, ask.probe)
        if request is None or len(request) > setup.settings.max_context_bytes:
            continue
        answer = answers.get((sha256(request), ask.repeat, ask.case.task))
        if answer and answer.probabilities:
            predicted, fallback = thresholds.decide(ask.case.task, answer.probabilities)
            reused.append(
                replace(
                    answer,
                    **ask.record_fields(),
                    predicted=predicted,
                    fallback=fallback,
                    served_model=answer.served_model and names.public(answer.served_model),
                    reused=True,
                    resent=False,
                    latency_seconds=None,
                    http_attempts=0,
                    attempts=(),
                )
            )
    return reused
