"""Held-out cases are spent only on the model that answered the freeze."""

from collections.abc import Set
from dataclasses import replace

from system1_action.core.digests import is_hashed_name
from system1_action.core.records import PrivateRecord
from system1_action.paid.context import Inputs
from system1_action.paid.setup import Setup
from system1_action.runs.model_names import ModelNames, public_model_name
from system1_action.runs.publishing import evidence_of

# What a record says of the question and of its cost.
_NO_ANSWER = (
    *("case_id", "task", "expected", "family", "group", "tool", "outcomes", "drawn", "case_sha256"),
    *("request_sha256", "input_bytes", "repeat", "probe", "asked_at", "http_attempts", "resent"),
    *("request_id", "response_id", "other_ids"),
)


def frozen_models(setup: Setup, inputs: Inputs) -> Set[str]:
    """The names under which this run may be answered. Empty if any will do."""
    freeze = inputs.freeze and inputs.freeze.document
    if not (freeze and setup.settings.split.is_used_once):
        return set()
    names = {*evidence_of(freeze).served_models}
    # A name that holds a request's id is published as a hash, and is never the same twice.
    is_unstable = len(names) > 1 and any(map(is_hashed_name, names))
    return set() if is_unstable else names


def advice_if_other_model(record: PrivateRecord, frozen: Set[str], setup: Setup) -> str | None:
    served = record.served_model
    if not (frozen and served) or public_model_name(served) in frozen:
        return None
    # With less, a workflow would take the old model's stored answers, and freeze it again.
    budget = len(setup.development_asks()) * max(1, len(record.replies))
    return (
        f"The freeze was answered by {' and '.join(sorted(frozen)[:3])}, and this run by "
        f"{ModelNames([record]).public(served)}, so its answers were discarded unseen. Run "
        f"development again with `max-requests` at {budget}, on the default branch and with no "
        "`reuse`. That asks every case anew, and freezes the new model."
    )


def without_answer(record: PrivateRecord, earlier: PrivateRecord | None) -> PrivateRecord:
    """The record as if it was cut off, with its cost.

    `earlier` is its record from an earlier part.
    """
    kept = earlier.http_attempts if earlier else 0
    cut = (replace(a, error_kind=a.error_kind or "interrupted") for a in record.attempts[kept:])
    return PrivateRecord(
        **{name: getattr(record, name) for name in _NO_ANSWER},
        status="interrupted",
        error_kind="interrupted",
        attempts=(*record.attempts[:kept], *cut),
    )
