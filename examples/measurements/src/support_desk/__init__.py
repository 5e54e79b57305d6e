"""Chooses how to triage tickets from the measurements that this package was built with."""

from support_desk.models import MODELS
from system1_action.measurements import load_measurements


def best_model(task: str = "triage") -> str:
    """The model with the highest passed/total, leaving out figures that were tuned on."""
    results = [
        entry
        for entry in load_measurements(package="support_desk")
        if entry.task == task and not entry.tuned_on
    ]
    return max(results, key=lambda entry: entry.passed / entry.total).model


def triage(ticket: str) -> str:
    return MODELS[best_model()](ticket)
