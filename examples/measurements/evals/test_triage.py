"""An evaluation as a pytest test. It records only when SYSTEM1_EVAL_RECORD names a file."""

import pytest
from support_desk.models import MODELS

from system1_action.measurements import report_measurement

# Written and labelled by a model, for this example.
TICKETS = {
    "Please resend my March invoice.": "billing",
    "I was charged twice.": "billing",
    "When will my refund arrive?": "billing",
    "My payment was declined.": "billing",
    "Why did my plan get dearer?": "billing",
    "The app closes when I open it.": "technical",
    "I cannot reset my password.": "technical",
    "Exports time out.": "technical",
    "The scanner will not charge.": "technical",
    "Search finds nothing.": "technical",
}


@pytest.mark.parametrize("model", MODELS)
def test_triage_beats_one_queue_for_everything(model):
    result = report_measurement(
        task="triage",
        tool="triage_ticket",
        model=model,
        passed=sum(MODELS[model](ticket) == queue for ticket, queue in TICKETS.items()),
        total=len(TICKETS),
        notes="A pass is a ticket sent to the queue that its label names.",
    )

    assert result.rate > 0.5
