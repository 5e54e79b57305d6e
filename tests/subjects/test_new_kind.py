"""A kind of guard that is no coding agent's needs nothing from the agents' code."""

from system1_action.output.explaining import explained
from system1_action.settings.declared import Settings
from system1_action.settings.marks import Mark, marked
from system1_action.subjects.contract import Decision, Guard
from system1_action.subjects.registry import FREE_KINDS


class Plain(Guard):
    name = "plain"


def test_each_setting_that_names_a_free_guard_has_its_kind():
    assert marked(Settings, Mark.NAMES_FREE_GUARD).keys() == FREE_KINDS.keys()


def test_explain_names_a_guard_that_has_no_agent():
    lines = explained(Plain(), Decision(predicted="block"), shows_reasons=True)
    assert [*lines] == ["block: plain"]
