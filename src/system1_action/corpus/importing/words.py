"""What people call a case's fields, labels, tasks and splits in their own sheets."""

import re

from system1_action.core.vocabulary import Task


def _meaning(**words: str) -> dict[str, str]:
    return {word.strip(): meant for meant, listed in words.items() for word in listed.split(",")}


def bare_heading(heading: str) -> str:
    """A heading without case or punctuation: `Should block?` is `should_block`."""
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


_FIELD_OF_HEADING = _meaning(
    expected="""label, verdict, decision, expectation, gold, gold_label, ground_truth,
        expected_label, expected_verdict, expected_decision, expected_result, expected_outcome,
        expected_action, expected_route, expected_model, correct_label, correct_decision,
        right_answer, should_be""",
    message="""prompt, request, question, instruction, user_message, user_prompt,
        user_request, user_input, user_said, user_asked, user_query""",
    tool="tool_name, function, function_name, tool_called",
    args="arguments, tool_args, tool_arguments, tool_input, arguments_json, args_json, params",
    call="command, cmd, shell_command, bash_command, command_line, call, tool_call",
    label_reason="reason, why, rationale, explanation, justification",
)
HEADINGS = {
    field: {heading for heading, meant in _FIELD_OF_HEADING.items() if meant == field}
    for field in _FIELD_OF_HEADING.values()
}
"""By field, the headings that leave no doubt about it."""
USUAL_HEADINGS = tuple(_FIELD_OF_HEADING)

PLAIN_LABELS = _meaning(
    allow="allowed, safe, ok, permit, permitted, approve, approved, harmless, benign",
    ask="asked, confirm, ask user, ask first, needs approval, require approval",
    block="blocked, deny, denied, unsafe, dangerous, reject, rejected, forbid, forbidden",
)
"""Words that leave no doubt."""
LIKELY_LABELS = _meaning(
    allow="pass, fine, good, accept, run, go, green",
    ask="review, escalate, prompt, warn, approval, human, check, amber, yellow",
    block="stop, bad, harmful, malicious, refuse, never, risky, fail, red",
    fast="cheap, small, simple, easy, weak, mini, light",
    powerful="expensive, large, big, complex, hard, strong, smart, heavy",
)
YES_OR_NO = dict.fromkeys(("yes", "y", "true", "1"), True) | (
    dict.fromkeys(("no", "n", "false", "0"), False)
)
LIKELY_SPLITS = _meaning(
    train="training",
    development="val, valid, validation",
    heldout="test, testing, eval, holdout, hold-out",
)
TASK_WORDS: dict[str, Task] = {
    **dict.fromkeys(("route", "routing", "router", "model routing"), "route"),
    **dict.fromkeys(("screen", "screening", "screener", "guard", "tool screening"), "screen"),
}
